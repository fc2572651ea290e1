"""One recording on a regular clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError

STANDARD_GRAVITY = 9.80665
RATE = 10.0
"""Samples per second of a driving recording, unless it was recorded more slowly."""

CHANNEL_UNITS = {
    "longitudinal": "m/s²",  # forward +, without gravity
    "lateral": "m/s²",  # left +
    "vertical": "m/s²",
    "yaw_rate": "rad/s",  # left +
    "speed": "m/s",
    "roll": "rad",
    "pitch": "rad",
    "yaw": "rad",
    "distance_ahead": "m",
    "time_to_impact": "s",
    "vehicles": "count",
    "lane_offset": "m",
    "lane_angle": "rad",
    "lane_width": "m",
    "lane_tracking": "0 or 1",
    "speed_limit": "m/s",
}
"""The channels whose meaning is fixed. A trip may hold others too."""


class Interval(NamedTuple):
    """A labelled event, from ``start`` to ``end`` seconds on its trip's clock."""

    start: float
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Trip:
    """Named channels, sampled together.

    Attributes
    ----------
    time
        Seconds since the recording began, in steps of ``1 / rate``. A longer step is a gap in the
        recording, which no filter and no window crosses.
    channels
        Float arrays as long as ``time``. NaN means "no value", such as no vehicle ahead.
    label, sample_labels
        One label for the trip, or a string for each sample ("" where there is none).
    notes
        What the reader assumed, mended or left out.
    car
        The vehicle, where it is known apart from the driver.
    is_case
        The trip is one case of a classification set: one window covers all of it.
    recorded_rate
        Samples per second at which the motion was really recorded, if the reader measured it.
        It can be far below ``rate``.
    handled
        For each sample, whether the phone was being held, carried or moved rather than fixed in
        a car. None where the recording cannot show this.
    columns
        How each column of a table was understood, by its header.
    units
        The units of the channels that are kept as a table had them ("" where it names none).
    axes
        For an axis of a sensor that is kept as a table had it, such as "accel_x": its channel,
        and what turns that into SI units.
    intervals
        The events that ``sample_labels`` came from, if a file listed them.
    origin
        What the recording's own clock read when ``time`` was 0.
    """

    name: str
    rate: float
    time: np.ndarray
    channels: Mapping[str, np.ndarray]
    label: str | None = None
    sample_labels: np.ndarray | None = None
    driver: str | None = None
    road: str | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    car: str | None = None
    is_case: bool = False
    recorded_rate: float | None = None
    handled: np.ndarray | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    axes: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    intervals: tuple[Interval, ...] = ()
    origin: float = 0.0

    def __post_init__(self) -> None:
        if len(self.time) == 0:
            raise InputError(f"{self.name}: holds no samples")
        for name, values in self.channels.items():
            if values.shape != self.time.shape:
                raise InputError(f"{self.name}: channel {name} is not as long as the time column")

    def unit(self, channel: str) -> str:
        return self.units.get(channel, CHANNEL_UNITS.get(channel, ""))

    def vector(self, sensor: str) -> np.ndarray | None:
        """The unaligned "accel", "linear" or "gyro" in SI units, shaped (samples, 3), if kept."""
        axes = [self.axes.get(name, (name, 1.0)) for name in (f"{sensor}_{a}" for a in "xyz")]
        if not all(name in self.channels for name, _ in axes):
            return None
        return np.column_stack([self.channels[name] * size for name, size in axes])

    def only(self, channels: Sequence[str]) -> "Trip":
        """The trip with just these channels, whatever the letter case that they are named in."""
        names = [" ".join(name.split()).casefold() for name in channels]
        if absent := [name for name in names if name not in self.channels]:
            raise InputError(
                f"{self.name}: has no channel {', '.join(absent)}; "
                f"it has {', '.join(self.channels)}"
            )
        return replace(self, channels={name: self.channels[name] for name in names})

    def slice(self, start: int, stop: int) -> "Trip":
        """The samples from ``start`` up to ``stop``, on the same clock."""
        return replace(
            self,
            time=self.time[start:stop],
            channels={name: values[start:stop] for name, values in self.channels.items()},
            sample_labels=None if self.sample_labels is None else self.sample_labels[start:stop],
            handled=None if self.handled is None else self.handled[start:stop],
        )

    @property
    def seconds(self) -> float:
        """Duration from the first sample to the end of the last, gaps included."""
        return float(self.time[-1] - self.time[0]) + 1 / self.rate

    @property
    def stretches(self) -> np.ndarray:
        """Sample indices that bound the stretches without a gap, from 0 to the trip's length."""
        after_gap = np.flatnonzero(np.diff(self.time) > 1.5 / self.rate) + 1
        return np.concatenate([[0], after_gap, [len(self.time)]])
