"""From trips to the windows that a model decides on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..errors import InputError
from ..parallel import batched
from ..series.windows import Windows
from ..state import NOT_STORED, UNLESS_DEFAULT, Storable
from .conditioning import Feature, condition, needed_channels
from .resample import covering_clock, hold, longest_step, resample
from .trip import Trip

MAX_WINDOW = 3600.0
_LONGEST_DEFAULT_HOP = 10.0
_SAMPLES_AT_ONCE = 2**19
_MOST_SAMPLES_IN_A_WINDOW = 2**27
_SLOWEST_SHARE_OF_RATE = 0.8


def default_hop(window: float) -> float:
    """Half a window, and at most 10 s."""
    return min(window / 2, _LONGEST_DEFAULT_HOP)


@dataclass(frozen=True, eq=False)
class TripWindows:
    """The windows of some trips. Each array has one entry for each window.

    ``trip`` indexes ``trips``; ``start`` and ``end`` are seconds on that trip's clock; ``labels``
    is "" where there is none. ``features`` made the windows' samples from the trips.
    """

    trips: Sequence[Trip]
    windows: Windows
    trip: np.ndarray
    start: np.ndarray
    end: np.ndarray
    labels: np.ndarray
    features: tuple[Feature, ...] = ()

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def drivers(self) -> np.ndarray:
        """The driver of each window, or "" where that is not known."""
        return np.array([trip.driver or "" for trip in self.trips])[self.trip]

    def __getitem__(self, cases: np.ndarray) -> "TripWindows":
        parts = (self.trip, self.start, self.end, self.labels)
        trip, start, end, labels = (part[cases] for part in parts)
        return TripWindows(self.trips, self.windows[cases], trip, start, end, labels, self.features)


@dataclass(frozen=True)
class Framing(Storable):
    """Which features are computed at which rate, and the window and hop in seconds.

    A trip that is a single case, as in a ``.ts`` file, is one window whatever its length.

    With ``segments``, shorter and faster recordings are taken too: the windows are spread evenly
    over each stretch, about a hop apart, and a shorter stretch is one window if it is at least half
    as long as the trip's longest. A model's task decides this, so it is not stored.

    One that ``resamples`` brings faster recordings down to its rate.
    """

    features: tuple[Feature, ...]
    rate: float
    window: float
    hop: float
    segments: bool = field(default=False, metadata=NOT_STORED)
    resamples: bool = field(default=False, metadata=UNLESS_DEFAULT)

    def __post_init__(self) -> None:
        if not (self.features and self.rate > 0):
            raise InputError("a model needs at least one channel and a positive sample rate")
        for name, span in (("window", self.window), ("hop", self.hop)):
            if not 0.5 / self.rate <= span <= MAX_WINDOW:
                raise InputError(
                    f"the {name} must be from {1 / self.rate:g} to {MAX_WINDOW:g} s, not {span:g}"
                )

    def check_parts(self) -> None:
        if max(self.window_samples, self.hop_samples) > _MOST_SAMPLES_IN_A_WINDOW:
            raise InputError(f"a window cannot be sampled at {self.rate:g} Hz")

    @property
    def channels(self) -> list[str]:
        """Those that the features read."""
        return needed_channels(self.features)

    @property
    def window_samples(self) -> int:
        return max(round(self.window * self.rate), 1)

    @property
    def hop_samples(self) -> int:
        return max(round(self.hop * self.rate), 1)

    def spans(self, trip: Trip) -> np.ndarray:
        """The first sample of each window, and the one after its last. None crosses a gap."""
        if self.segments:
            return self._segment_spans(trip.stretches)
        if self.resamples:
            trip = self.at_rate(trip)
        if not np.isclose(trip.rate, self.rate):
            raise InputError(
                f"{trip.name}: is sampled at {trip.rate:g} Hz, but the model needs {self.rate:g} Hz"
            )
        if trip.is_case:
            return np.array([[0, len(trip.time)]])
        bounds, length = trip.stretches, self.window_samples
        if np.diff(bounds).max() < length:
            raise InputError(
                f"{trip.name}: is shorter than one window of {self.window:g} s "
                f"(it has {np.diff(bounds).max() / self.rate:g} s without a gap)"
            )
        starts = [np.arange(a, b - length + 1, self.hop_samples) for a, b in pairwise(bounds)]
        return np.concatenate(starts)[:, None] + [0, length]

    def _segment_spans(self, bounds: np.ndarray) -> np.ndarray:
        shortest = min(self.window_samples, np.diff(bounds).max()) / 2
        spans = []
        for start, stop in pairwise(bounds):
            length = min(self.window_samples, stop - start)
            if length >= shortest:
                count = round((stop - start - length) / self.hop_samples) + 1
                starts = np.linspace(start, stop - length, count, dtype=int)
                spans.append(starts[:, None] + [0, length])
        return np.concatenate(spans)

    def cut(self, trips: Sequence[Trip]) -> TripWindows:
        """Condition ``trips`` and lay the windows over them."""
        if not trips:
            raise InputError("there are no trips")
        if self.segments or self.resamples:
            trips = [self.at_rate(trip) for trip in trips]
        samples = np.concatenate([condition(trip, self.features) for trip in trips])
        own_spans = [self.spans(trip) for trip in trips]
        offsets = np.cumsum([0] + [len(trip.time) for trip in trips])
        trip_index = np.repeat(np.arange(len(trips)), [len(spans) for spans in own_spans])
        spans = np.concatenate(own_spans) + offsets[trip_index, None]
        episodes = [[0]] + [t.stretches[1:] + at for t, at in zip(trips, offsets, strict=False)]
        windows = Windows(samples, np.concatenate(episodes), spans)
        start = np.concatenate([trip.time for trip in trips])[spans[:, 0]]
        labels = np.concatenate(list(map(_window_labels, trips, own_spans)))
        end = start + windows.lengths / self.rate
        return TripWindows(trips, windows, trip_index, start, end, labels, self.features)

    def batches(self, trips: Sequence[Trip]) -> Iterator[tuple[int, TripWindows]]:
        """`cut` a few trips at a time, so that a fleet fits in memory; with the first's index."""
        for batch in batched([len(trip.time) for trip in trips], _SAMPLES_AT_ONCE):
            yield batch.start, self.cut(trips[batch])

    def at_rate(self, trip: Trip) -> Trip:
        if np.isclose(trip.rate, self.rate):
            return trip
        if trip.rate < _SLOWEST_SHARE_OF_RATE * self.rate:
            raise InputError(
                f"{trip.name}: is sampled at {trip.rate:g} Hz, but the "
                f"{'embedder' if self.segments else 'model'} needs {self.rate:g} Hz; "
                "train one on trips like this"
            )
        step = 1 / trip.rate
        clock = covering_clock(trip.time, self.rate, longest_step(step), trip.name)

        def sampled(values: np.ndarray) -> np.ndarray:
            if self.segments:
                return resample(trip.time, values, clock, self.rate, step)
            # As the readers take a speed, so that a stream gets the same.
            return hold(trip.time, values, clock + 0.5001 / self.rate, 2 / self.rate)

        channels = {n: sampled(trip.channels[n]) for n in self.channels if n in trip.channels}
        rows = np.searchsorted(trip.time, clock - step / 2).clip(max=len(trip.time) - 1)
        labels, handled = (
            None if each is None or self.segments else each[rows]
            for each in (trip.sample_labels, trip.handled)
        )
        changes = {"channels": channels, "sample_labels": labels, "handled": handled}
        return replace(trip, rate=self.rate, time=clock, **changes)  # type: ignore[arg-type]


def _window_labels(trip: Trip, spans: np.ndarray) -> np.ndarray:
    """The trip's label, or else the commonest label in each window."""
    if trip.sample_labels is None:
        return np.full(len(spans), trip.label or "")
    names, codes = np.unique(trip.sample_labels.astype(str), return_inverse=True)
    return names[[np.bincount(codes[start:stop]).argmax() for start, stop in spans]]
