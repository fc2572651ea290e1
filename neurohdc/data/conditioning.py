"""Causal filters that turn a trip's channels into a model's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..series.filters import Filter, FilterBank
from ..state import UNLESS_DEFAULT
from .notes import of_kind
from .trip import Trip

MAX_TIME_CONSTANT = 30.0
"""A trip has one label, so a longer memory would score the trip rather than the window."""
LONGEST_MEMORY = 29.0
"""What a model takes by default. A chip's rounding of it stays within the limit."""


@dataclass(frozen=True)
class Feature:
    """One input of a model: a `Filter` with channels for its columns, in seconds and in Hz."""

    channel: str
    smooth: float = 0.0
    baseline: float = 0.0
    envelope: float = 0.0
    minus: str | None = None
    cap: float | None = None
    missing: float | None = None
    cutoff: float | None = None
    power: float = 1.0
    origin: float = field(default=0.0, metadata=UNLESS_DEFAULT)

    def __post_init__(self) -> None:
        if not all(0 <= tau <= MAX_TIME_CONSTANT for tau in self.time_constants):
            raise InputError(f"{self}: time constants must be from 0 to {MAX_TIME_CONSTANT:g} s")
        if self.cutoff is not None and not self.cutoff > 0:
            raise InputError(f"{self}: the cutoff must be positive")
        if self.power not in (0.5, 1, 2):
            raise InputError(f"{self}: the power must be 0.5, 1 or 2")

    @property
    def time_constants(self) -> tuple[float, float, float]:
        return self.smooth, self.baseline, self.envelope

    @property
    def name(self) -> str:
        """What it measures, whatever its filters."""
        return f"{self.channel} − {self.minus}" if self.minus else self.channel


def needed_channels(features: Sequence[Feature]) -> list[str]:
    """The channels that ``features`` read, once each."""
    names = (name for feature in features for name in (feature.channel, feature.minus))
    return list(dict.fromkeys(name for name in names if name is not None))


def filter_bank(features: Sequence[Feature], rate: float) -> FilterBank:
    """Fresh filters for samples that hold the `needed_channels`, in that order."""
    column: Mapping[str | None, int] = {name: i for i, name in enumerate(needed_channels(features))}
    return FilterBank(
        [
            Filter(
                column[f.channel],
                f.smooth * rate,
                f.baseline * rate,
                f.envelope * rate,
                column.get(f.minus, -1),
                f.cap,
                f.missing,
                (f.cutoff or rate) / rate,
                f.power,
                f.origin,
            )
            for f in features
        ]
    )


def condition(trip: Trip, features: Sequence[Feature]) -> np.ndarray:
    """A trip's features, shaped (samples, features). The filters start anew after each gap."""
    channels = needed_channels(features)
    missing = [name for name in channels if name not in trip.channels]
    if missing:
        causes = of_kind(trip.notes, "missing")
        raise InputError(
            f"{trip.name}: lacks the channels {', '.join(missing)}"
            + (f" ({'; '.join(causes)})" if causes else "")
        )
    samples = np.stack([trip.channels[name] for name in channels], axis=1, dtype=float)
    bank, stretches = filter_bank(features, trip.rate), []
    for stretch in np.split(samples, trip.stretches[1:-1]):
        stretches.append(bank.process(stretch))
        bank.reset()
    return np.concatenate(stretches)
