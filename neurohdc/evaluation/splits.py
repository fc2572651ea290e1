"""Which windows train and which test."""

from dataclasses import dataclass

import numpy as np

from ..data.framing import TripWindows
from ..errors import InputError

SPLITS = ("driver", "trip", "time", "random")
"""From the strictest to the loosest."""

_MOST_DRIVER_FOLDS = 10
_FOLDS = 5
_RANDOM_TEST_SHARE = 0.33


@dataclass(frozen=True, eq=False)
class Fold:
    """Indices of windows."""

    name: str
    train: np.ndarray
    test: np.ndarray


def strictest_split(cut: TripWindows) -> str:
    drivers = set(cut.drivers)
    if len(drivers) > 1 and "" not in drivers:
        return "driver"
    return "trip" if len(set(cut.trip)) > 1 else "time"


def make_folds(cut: TripWindows, split: str, seed: int = 0) -> list[Fold]:
    """Split by driver, by trip, into consecutive blocks of time, or window by window.

    The last is the paper's protocol. Test windows then overlap training windows, so it measures
    how well a model recognises a trip.
    """
    rng = np.random.default_rng(seed)
    if split == "driver":
        return _driver_folds(cut)
    if split == "trip":
        return _trip_folds(cut, rng)
    if split == "time":
        return _time_folds(cut)
    if split == "random":
        test = rng.permutation(len(cut)) < np.ceil(_RANDOM_TEST_SHARE * len(cut))
        return [_fold("random third", test)]
    raise InputError(f"unknown split {split!r}; choose from {', '.join(SPLITS)}")


def _fold(name: str, test: np.ndarray) -> Fold:
    return Fold(name, np.flatnonzero(~test), np.flatnonzero(test))


def _driver_folds(cut: TripWindows) -> list[Fold]:
    drivers = cut.drivers
    if not all(drivers):
        name = cut.trips[cut.trip[drivers == ""][0]].name
        raise InputError(f"{name}: has no driver, so the trips cannot be split by driver")
    names = np.unique(drivers)
    if len(names) < 2:
        raise InputError(f"a split by driver needs two or more drivers, but all is {names[0]}")
    parts = np.array_split(names, min(len(names), _MOST_DRIVER_FOLDS))
    return [_fold(", ".join(part), np.isin(drivers, part)) for part in parts]


def _trip_folds(cut: TripWindows, rng: np.random.Generator) -> list[Fold]:
    trips, first_window = np.unique(cut.trip, return_index=True)
    if len(trips) < 2:
        raise InputError("a split by trip needs two or more trips")
    # Dealt out in the order of their labels, so that each fold has some of each.
    dealt = trips[np.lexsort([rng.random(len(trips)), cut.labels[first_window]])]
    count = min(len(trips), _FOLDS)
    return [_fold(f"trips {n + 1}", np.isin(cut.trip, dealt[n::count])) for n in range(count)]


def _time_folds(cut: TripWindows) -> list[Fold]:
    starts, stops = cut.windows.spans.T
    folds = []
    for number, test in enumerate(np.array_split(np.arange(len(cut)), min(len(cut), _FOLDS)), 1):
        apart = (stops <= starts[test[0]]) | (starts >= stops[test[-1]])
        folds.append(Fold(f"block {number}", np.flatnonzero(apart), test))
    return folds
