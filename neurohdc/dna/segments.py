"""From trips of any rate and length to 4-minute segments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..data.conditioning import needed_channels
from ..data.framing import Framing, TripWindows
from ..data.resample import covering_clock, longest_step, resample
from ..data.trip import Trip
from ..errors import InputError

SEGMENT_SECONDS, HOP_SECONDS = 240.0, 60.0
_SAMPLES_AT_ONCE = 2**19
_SLOWEST_SHARE_OF_RATE = 0.8
_CRAWL = 1.0  # m/s


@dataclass(frozen=True)
class Segmenting(Framing):
    """A `Framing` that takes shorter and faster recordings too."""

    @property
    def channels(self) -> list[str]:
        return needed_channels(self.features)

    def spans(self, trip: Trip) -> np.ndarray:
        """Segments spread evenly over each stretch, about a hop apart.

        A shorter stretch is one segment, if it is at least half as long as the trip's longest.
        """
        bounds = trip.stretches
        shortest = min(self.window_samples, np.diff(bounds).max()) / 2
        spans = []
        for start, stop in pairwise(bounds):
            length = min(self.window_samples, stop - start)
            if length >= shortest:
                count = round((stop - start - length) / self.hop_samples) + 1
                spans.append(np.linspace(start, stop - length, count, dtype=int)[:, None])
                spans[-1] = spans[-1] + [0, length]
        return np.concatenate(spans)

    def cut(self, trips: Sequence[Trip]) -> TripWindows:
        return super().cut([self.at_rate(trip) for trip in trips])

    def batches(self, trips: Sequence[Trip]) -> Iterator[tuple[int, TripWindows]]:
        """`cut` a few trips at a time, so that a fleet fits in memory; with the first's index."""
        batch: list[Trip] = []
        samples = 0
        for done, trip in enumerate(trips, 1):
            batch.append(trip)
            samples += len(trip.time)
            if samples >= _SAMPLES_AT_ONCE or done == len(trips):
                yield done - len(batch), self.cut(batch)
                batch, samples = [], 0

    def at_rate(self, trip: Trip) -> Trip:
        if np.isclose(trip.rate, self.rate):
            return trip
        if trip.rate < _SLOWEST_SHARE_OF_RATE * self.rate:
            raise InputError(
                f"{trip.name}: is sampled at {trip.rate:g} Hz, but the embedder needs "
                f"{self.rate:g} Hz; train one on trips like this"
            )
        step = 1 / trip.rate
        clock = covering_clock(trip.time, self.rate, longest_step(step), trip.name)
        channels = {
            name: resample(trip.time, trip.channels[name], clock, self.rate, step)
            for name in self.channels
            if name in trip.channels
        }
        changes = {"channels": channels, "sample_labels": None, "handled": None}
        return replace(trip, rate=self.rate, time=clock, **changes)  # type: ignore[arg-type]


def driving_seconds(trip: Trip) -> float:
    """The time in which the car moved and the phone lay still, as far as the recording shows."""
    idle = np.zeros(len(trip.time), bool) if trip.handled is None else trip.handled
    if "speed" in trip.channels:
        idle = idle | (trip.channels["speed"] < _CRAWL)
    return float(np.count_nonzero(~idle) / trip.rate)
