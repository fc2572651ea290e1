"""A trip as a CSV file that reads back as the same trip."""

import csv
import io
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..storage import write_text
from .notes import of_kind
from .trip import CHANNEL_UNITS, Trip

_CAR_FRAME = ("longitudinal", "lateral", "yaw_rate", "speed", "vertical")


def write_car_frame(trip: Trip, path: str | Path, everything: bool = False) -> list[str]:
    """Write time and the motion channels, or ``everything``, and return the headers."""
    names = [n for n in _CAR_FRAME if n in trip.channels and trip.unit(n) == CHANNEL_UNITS[n]]
    if everything:
        names += [name for name in trip.channels if name not in names]
    if not names:
        causes = of_kind(trip.notes, "missing")
        hint = "say which columns hold it with --column, as in speed=HEADER:km/h"
        raise InputError(
            f"{trip.name}: has no motion in the car's frame ({'; '.join(causes) or hint})"
        )
    # A spreadsheet would run a header that starts like a formula.
    headers = ["time", *(f"'{name}" if name.startswith(tuple("=+-@")) else name for name in names)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(headers)
    row = ",".join(["%.12g"] + ["%.7g"] * len(names)) + "\n"
    rows = np.column_stack([trip.time, *(trip.channels[name] for name in names)]).tolist()
    text.write("".join(row % tuple(values) for values in rows).replace("nan", ""))
    write_text(path, text.getvalue())
    return headers
