"""Which windows train and which test."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..data.framing import TripWindows
from ..data.labels import unify_labels
from ..data.summary import some
from ..data.terms import Terms, terms_for
from ..data.trip import Trip
from ..errors import InputError
from .folds import Fold
from .intervals import interval_numbers
from .repeats import Repeats

SPLITS = ("driver", "trip", "time", "random")
"""From the strictest to the loosest."""

_MOST_DRIVER_FOLDS = 10
_FOLDS = 5
_DEALS = 8
_RANDOM_TEST_SHARE = 0.33
_MOST_UNLEARNED = 0.1  # share of the test windows whose class their fold never trained on
_COPY = 0.95  # share of a trip that lies in others
_NAMED = 5

_Tests = dict[str, np.ndarray]
"""For the name of each fold, whether it tests each window."""


def count_once(
    trips: Sequence[Trip], test: Sequence[Trip] = ()
) -> tuple[list[Trip], list[Trip], list[str], Repeats]:
    """Training and test trips without copies or pieces of other trips, and a note on those.

    What is both stays test data. The `Repeats` are those that remain in both lists together.
    """
    both = unify_labels([*trips, *test]) if test else list(trips)
    repeats = Repeats.among(both)
    copies = repeats.copies(_COPY, first=len(trips))
    kept = np.setdiff1d(np.arange(len(both)), copies)
    if test and not (kept < len(trips)).any():
        raise InputError(
            f"{trips[0].name}: is also test data, and nothing else is left to train on; "
            "test on other recordings"
        )
    word = terms_for(both[0].channels if both else ()).trip
    names = some([both[index].name for index in copies], _NAMED)
    return (
        [both[index] for index in kept if index < len(trips)],
        [both[index] for index in kept if index >= len(trips)],
        [f"Left out, since other {word}s hold the same values: {names}."] * bool(copies),
        repeats.only(kept.tolist()),
    )


def held_out_fold(cut: TripWindows, training_trips: int, repeats: Repeats) -> Fold:
    """The trips after the first ``training_trips`` test, and what repeats them never trains."""
    return _fold(cut, "test", cut.trip >= training_trips, repeats)


def strictest_split(cut: TripWindows, repeats: Repeats | None = None) -> str:
    """The first split that the trips allow, and in which the tested classes can be learned.

    Labelled intervals are split by time only if there is just one recording.
    """
    repeats, drivers = repeats or Repeats.among(cut.trips), set(cut.drivers)
    allowed = ["driver"] * (len(drivers) > 1 and "" not in drivers)
    allowed += ["trip"] * (len(set(repeats.groups()[cut.trip])) > 1)
    whole = all(trip.is_case or trip.intervals for trip in cut.trips)
    allowed += ["time"] * (not allowed or not whole)
    for split in allowed:
        if unlearned_share(cut, make_folds(cut, split, repeats=repeats)) <= _MOST_UNLEARNED:
            return split
    return allowed[0]


def make_folds(
    cut: TripWindows, split: str, seed: int = 0, repeats: Repeats | None = None
) -> list[Fold]:
    """Split by driver, by trip, into blocks of time, or window by window.

    Of several ways to lay the folds, the first is taken that has every class on both sides of each;
    failing that, the one that comes nearest. No training window holds a tested sample or a repeat
    of one, except in the last split. That is the paper's protocol, and measures how well a model
    recognises a trip.
    """
    if split not in SPLITS:
        raise InputError(f"unknown split {split!r}; choose from {', '.join(SPLITS)}")
    rng = np.random.default_rng(seed)
    if split == "random":
        return _nearest(cut, _random_tests(cut, rng), None)
    repeats = repeats or Repeats.among(cut.trips)
    if split == "driver":
        return _nearest(cut, _driver_tests(cut, rng), repeats)
    ways = _trip_tests(cut, repeats, rng) if split == "trip" else _time_tests(cut)
    return _nearest(cut, ways, repeats)


def unlearned_share(cut: TripWindows, folds: list[Fold]) -> float:
    """The share of the test windows whose class is not among their fold's training windows."""
    lacking = [~np.isin(cut.labels[fold.test], cut.labels[fold.train]) for fold in folds]
    return float(np.concatenate(lacking).mean())


def class_notes(cut: TripWindows, folds: list[Fold]) -> list[str]:
    """Sentences on the classes that some fold does not train on, or does not test."""
    notes = []
    for side, outcome in (
        ("train", "without training windows, and cannot get them right"),
        ("test", "without test windows"),
    ):
        absent = [np.setdiff1d(cut.labels, cut.labels[getattr(fold, side)]) for fold in folds]
        if count := sum(len(classes) > 0 for classes in absent):
            names = some(np.unique(np.concatenate(absent)).tolist(), _NAMED)
            notes.append(
                f"Not every class can be on both sides: {count} of {len(folds)} folds leave a "
                f"class {outcome} ({names})."
            )
    return notes


def _nearest(cut: TripWindows, ways: Iterator[_Tests], repeats: Repeats | None) -> list[Fold]:
    classes, tried = len(set(cut.labels.tolist())), []
    numbers = interval_numbers(cut)
    for tests in ways:
        if numbers is not None:  # the windows of an interval stay together
            _, first, own = np.unique(numbers, return_index=True, return_inverse=True)
            tests = {name: test[first][own] for name, test in tests.items()}
        folds = [_fold(cut, name, test, repeats) for name, test in tests.items() if test.any()]
        held = [[len(set(cut.labels[side].tolist())) for side in (f.train, f.test)] for f in folds]
        if np.min(held) == classes:
            return folds
        untested = np.min(held, axis=0)[1] < classes
        tried.append(((unlearned_share(cut, folds), untested), folds))
    return min(tried, key=lambda each: each[0])[1]


def _fold(cut: TripWindows, name: str, test: np.ndarray, repeats: Repeats | None) -> Fold:
    train = ~test
    if repeats:
        tested = np.cumsum(np.append(0, repeats.spread(cut.windows[test].covered)))
        starts, stops = cut.windows.spans.T
        train = tested[starts] == tested[stops]
    return Fold(name, np.flatnonzero(train), np.flatnonzero(test))


def _terms(cut: TripWindows) -> Terms:
    return terms_for(cut.trips[0].channels)


def _driver_tests(cut: TripWindows, rng: np.random.Generator) -> Iterator[_Tests]:
    drivers, (trip, driver, _) = cut.drivers, _terms(cut)
    if not all(drivers):
        name = cut.trips[cut.trip[drivers == ""][0]].name
        raise InputError(f"{name}: has no {driver}, so the {trip}s cannot be split by {driver}")
    names = np.unique(drivers)
    if len(names) < 2:
        raise InputError(f"a split by {driver} needs two or more {driver}s, but all is {names[0]}")
    parts = np.array_split(names, min(len(names), _MOST_DRIVER_FOLDS))
    yield {", ".join(part): np.isin(drivers, part) for part in parts}
    if len(names) > _MOST_DRIVER_FOLDS:
        for parts in _deals(drivers, cut.labels, _MOST_DRIVER_FOLDS, rng):
            yield {", ".join(np.sort(part)): np.isin(drivers, part) for part in parts}


def _trip_tests(cut: TripWindows, repeats: Repeats, rng: np.random.Generator) -> Iterator[_Tests]:
    groups, trip = repeats.groups()[cut.trip], _terms(cut).trip
    if len(set(groups.tolist())) < 2:
        raise InputError(
            f"a split by {trip} needs two or more {trip}s that do not repeat each other"
        )
    for parts in _deals(groups, cut.labels, _FOLDS, rng):
        yield {f"{trip}s {number}": np.isin(groups, part) for number, part in enumerate(parts, 1)}


def _deals(
    groups: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    """Groups dealt out in the order of their labels, to ever fewer folds, so that each has all."""
    names, first_window, group = np.unique(groups, return_index=True, return_inverse=True)
    classes, label = np.unique(labels, return_inverse=True)
    holds = np.zeros((len(names), len(classes)), bool)
    holds[group, label] = True
    holders = holds.sum(axis=0)
    rarest = np.where(holds, holders, len(names) + 1).argmin(axis=1)
    most = min(len(names), most)
    dealt = names[np.lexsort([rng.random(len(names)), label[first_window]])]
    yield [dealt[number::most] for number in range(most)]
    for count in range(min(most, holders.min()), 1, -1):
        for _ in range(_DEALS):
            dealt = names[np.lexsort([rng.random(len(names)), rarest])]
            yield [dealt[number::count] for number in range(count)]


def _time_tests(cut: TripWindows) -> Iterator[_Tests]:
    """Consecutive blocks of all windows, and then of each class's own."""
    place = _place_in_class(cut.labels, np.arange(len(cut)))
    blocks = np.array_split(np.arange(len(cut)), min(len(cut), _FOLDS))
    yield {f"block {n}": np.isin(np.arange(len(cut)), block) for n, block in enumerate(blocks, 1)}
    for count in (_FOLDS, 2 * _FOLDS, 4, 3, 2):
        yield {f"block {n + 1}": (place * count).astype(int) == n for n in range(count)}


def _random_tests(cut: TripWindows, rng: np.random.Generator) -> Iterator[_Tests]:
    rank = rng.permutation(len(cut))
    yield {"random third": rank < np.ceil(_RANDOM_TEST_SHARE * len(cut))}
    yield {"random third": _place_in_class(cut.labels, rank) < _RANDOM_TEST_SHARE}


def _place_in_class(labels: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """For each window, the share of its class's windows that have a lower ``rank``."""
    place = np.zeros(len(labels))
    for name in np.unique(labels):
        own = labels == name
        place[own] = rank[own].argsort().argsort() / own.sum()
    return place
