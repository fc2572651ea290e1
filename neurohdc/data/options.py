"""What a user can say about the columns of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from .trip import CHANNEL_UNITS

MIN_RATE, MAX_RATE = 1e-5, 1e6

VECTOR_UNITS = {
    "accel": "m/s²",  # with gravity, on the phone's own axes; it points up when at rest
    "linear": "m/s²",  # without gravity
    "gravity": "m/s²",
    "gyro": "rad/s",
}
QUANTITY_UNITS = {
    "time": "s",
    "heading": "rad",  # clockwise, as on a compass
    **{f"{vector}_{axis}": unit for vector, unit in VECTOR_UNITS.items() for axis in "xyz"},
    **CHANNEL_UNITS,
}
"""What a column can be understood as, and the unit that it is converted to."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Headers match whatever their letter case.

    Attributes
    ----------
    label, driver, trip, time
        The headers of those columns, where the usual names do not find them.
    channels
        The channels to keep, by header or by name. By default every column of numbers is one,
        except times, ids, positions and labels.
    rate
        Rows per second of a table without times, or else the rate to resample to.
    columns
        From a name in `QUANTITY_UNITS` to ``"HEADER"`` or ``"HEADER:UNIT"``. A minus before the
        unit reverses the sign.
    blank_label
        The class of the rows whose label is blank. By default they have none.
    intervals
        A table of labelled intervals, in the place of any ``labels.csv`` beside the recordings.
    """

    label: str | None = None
    driver: str | None = None
    trip: str | None = None
    time: str | None = None
    channels: Sequence[str] | None = None
    rate: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    blank_label: str | None = None
    intervals: str | Path | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not MIN_RATE <= self.rate <= MAX_RATE:
            raise InputError(
                f"the rate must be from {MIN_RATE:g} to {MAX_RATE:g} Hz, not {self.rate}"
            )
        if isinstance(self.channels, str):
            object.__setattr__(self, "channels", self.channels.split(","))
        if self.channels is not None and not all(map(str.strip, self.channels or [""])):
            raise InputError("the list of channels has an empty name")
        if self.blank_label is not None and not self.blank_label.strip():
            raise InputError("the class of blank labels needs a name")
        if self.intervals is not None:
            object.__setattr__(self, "intervals", str(self.intervals))
        columns = {name.strip().lower(): header for name, header in self.columns.items()}
        object.__setattr__(self, "columns", columns)
        for name in columns.keys() - QUANTITY_UNITS.keys():
            raise InputError(
                f"a column cannot be read as {name!r}; choose from {', '.join(QUANTITY_UNITS)}"
            )
