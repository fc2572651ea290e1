"""How long a segment is, and how much driving a trip holds."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..data.trip import Trip
from .features import MOTION

SEGMENT_SECONDS, HOP_SECONDS = 240.0, 60.0
LEAST_DRIVING_SECONDS = 60
_CRAWL = 1.0  # m/s


def is_parked(trip: Trip, channels: Iterable[str]) -> bool:
    """Whether it has too little driving, and so lacks a channel: a parked car has no heading."""
    return driving_seconds(trip) < LEAST_DRIVING_SECONDS and not _held(trip) >= set(channels)


def without_parked(trips: Sequence[Trip]) -> list[Trip]:
    """One such trip would otherwise take a channel from the whole fleet."""
    driven = [_held(trip) for trip in trips if driving_seconds(trip) >= LEAST_DRIVING_SECONDS]
    common = set(MOTION).intersection(*driven) if driven else ()
    return [trip for trip in trips if not is_parked(trip, common)]


def _held(trip: Trip) -> set[str]:
    return {name for name, values in trip.channels.items() if np.isfinite(values).any()}


def driving_seconds(trip: Trip) -> float:
    """The time in which the car moved and the phone lay still, as far as the recording shows."""
    idle = np.zeros(len(trip.time), bool) if trip.handled is None else trip.handled
    if "speed" in trip.channels:
        idle = idle | (trip.channels["speed"] < _CRAWL)
    return float(np.count_nonzero(~idle) / trip.rate)
