"""From trips to the windows that a model decides on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from ..errors import InputError
from ..storage import State
from .conditioning import Feature, condition
from .trip import Trip
from .windows import Windows

DEFAULT_WINDOW = 60.0
MAX_WINDOW = 3600.0
_LONGEST_DEFAULT_HOP = 10.0


def default_hop(window: float) -> float:
    """Half a window, and at most 10 s."""
    return min(window / 2, _LONGEST_DEFAULT_HOP)


@dataclass(frozen=True, eq=False)
class TripWindows:
    """The windows of some trips. Each array has one entry for each window.

    ``trip`` indexes ``trips``; ``start`` and ``end`` are seconds on that trip's clock; ``labels``
    is "" where there is none.
    """

    trips: Sequence[Trip]
    windows: Windows
    trip: np.ndarray
    start: np.ndarray
    end: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, cases: np.ndarray) -> "TripWindows":
        parts = (self.trip, self.start, self.end, self.labels)
        return TripWindows(self.trips, self.windows[cases], *(part[cases] for part in parts))


@dataclass(frozen=True)
class Framing:
    """Which features are computed at which rate, and the window and hop in seconds."""

    features: tuple[Feature, ...]
    rate: float
    window: float
    hop: float

    def __post_init__(self) -> None:
        if not (self.features and self.rate > 0):
            raise InputError("a model needs at least one channel and a positive sample rate")
        for name, seconds in (("window", self.window), ("hop", self.hop)):
            if not 0.5 / self.rate <= seconds <= MAX_WINDOW:
                raise InputError(
                    f"the {name} must be from {1 / self.rate:g} to {MAX_WINDOW:g} s, not {seconds:g}"
                )

    @property
    def window_samples(self) -> int:
        return max(round(self.window * self.rate), 1)

    @property
    def hop_samples(self) -> int:
        return max(round(self.hop * self.rate), 1)

    def starts(self, trip: Trip) -> np.ndarray:
        """The first sample of each window of ``trip``. No window crosses a gap."""
        if not np.isclose(trip.rate, self.rate):
            raise InputError(
                f"{trip.name}: is sampled at {trip.rate:g} Hz, but the model needs {self.rate:g} Hz"
            )
        bounds = trip.stretches
        longest = np.diff(bounds).max()
        if longest < self.window_samples:
            raise InputError(
                f"{trip.name}: is shorter than one window of {self.window:g} s "
                f"(it has {longest / self.rate:g} s without a gap)"
            )
        return np.concatenate(
            [
                np.arange(first, stop - self.window_samples + 1, self.hop_samples)
                for first, stop in zip(bounds, bounds[1:], strict=False)
            ]
        )

    def cut(self, trips: Sequence[Trip]) -> TripWindows:
        """Condition ``trips`` and lay the windows over them."""
        if not trips:
            raise InputError("there are no trips")
        samples = np.concatenate([condition(trip, self.features) for trip in trips])
        starts = [self.starts(trip) for trip in trips]
        offsets = np.cumsum([0] + [len(trip.time) for trip in trips])
        trip_index = np.repeat(np.arange(len(trips)), [len(own) for own in starts])
        first = np.concatenate(starts) + offsets[trip_index]
        episodes = [[0]] + [t.stretches[1:] + at for t, at in zip(trips, offsets, strict=False)]
        spans = np.column_stack([first, first + self.window_samples])
        start = np.concatenate([trip.time for trip in trips])[first]
        labels = [self._labels(trip, own) for trip, own in zip(trips, starts, strict=True)]
        return TripWindows(
            trips,
            Windows(samples, np.concatenate(episodes), spans),
            trip_index,
            start,
            start + self.window_samples / self.rate,
            np.concatenate(labels),
        )

    def _labels(self, trip: Trip, starts: np.ndarray) -> np.ndarray:
        """The trip's label, or else the commonest label in each window."""
        if trip.sample_labels is None:
            return np.full(len(starts), trip.label or "")
        names, codes = np.unique(trip.sample_labels.astype(str), return_inverse=True)
        votes = [np.bincount(codes[at : at + self.window_samples]).argmax() for at in starts]
        return names[votes]

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Framing":
        features = tuple(Feature(**feature) for feature in state["features"])
        return cls(features, state["rate"], state["window"], state["hop"])
