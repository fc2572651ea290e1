"""A trip as a CSV file that reads back as the same trip."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..storage import as_text, write_text
from .meaning.units import AS_IS, is_unit
from .notes import of_kind
from .options import ReadOptions
from .readers.table import read_table_trips
from .tables.table import Table
from .trip import CHANNEL_UNITS, Trip

_STREAM_SECONDS = 59.85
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
    # Other channels may be large numbers that differ only in their last digits.
    row = (
        ",".join(["%.12g", *("%.7g" if name in CHANNEL_UNITS else "%.15g" for name in names)])
        + "\n"
    )
    values = np.column_stack([trip.time, *(trip.channels[name] for name in names)])
    headers = _headers(trip, names, values)
    text = io.StringIO()
    # Quotes keep a name whole, whichever separator a reader tries.
    quoted = re.search(r"[;|\t]", "".join(headers))
    csv.writer(
        text, lineterminator="\n", quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
    ).writerow(headers)
    text.write("".join(row % tuple(each) for each in values.tolist()).replace("nan", ""))
    write_text(path, text.getvalue())
    return headers


def _headers(trip: Trip, names: list[str], values: np.ndarray) -> list[str]:
    """Bare names, but with their units where the values would suggest something else."""
    plain = ["time", *map(as_text, names)]
    exact = ["time (s)"]
    for name in names:
        unit = CHANNEL_UNITS.get(name)
        if unit == trip.unit(name):
            exact.append(f"{name} ({unit.replace('²', '2')})" if is_unit(unit) else name)
        else:
            exact.append(f"{as_text(name)} [{AS_IS}]")
    others = {name for name in names if name not in CHANNEL_UNITS}
    for marked in (set(), {"speed"}, {"time"}, others):
        pairs = zip(["time", *names], plain, exact, strict=True)
        headers = [second if name in marked else first for name, first, second in pairs]
        if _reads_back(headers, names, values):
            return headers
    return exact


def _reads_back(headers: list[str], names: list[str], values: np.ndarray) -> bool:
    """Both as a whole, and by its first minute, which is what `stream` goes by."""
    first_minute = values[values[:, 0] < values[0, 0] + _STREAM_SECONDS]
    for rows in (values, first_minute) if 1 < len(first_minute) < len(values) else (values,):
        cells = dict(enumerate(_arrow(column) for column in rows.T))
        table = Table("", "", headers, lambda *_, cells=cells: cells)
        try:
            trips = read_table_trips(table, ReadOptions())
        except InputError:
            return False
        back = trips[0]
        if len(trips) > 1 or len(back.time) != len(rows) or back.sample_labels is not None:
            return False
        for name, written in zip(names, rows.T[1:], strict=True):
            known = ~np.isnan(written)
            read = back.channels.get(name, np.full(len(rows), np.nan))
            if not np.allclose(read[known], written[known], atol=0):
                return False
    return True


def _arrow(values: np.ndarray) -> pa.ChunkedArray:
    buffer = pa.py_buffer(np.ascontiguousarray(values, float))
    array = pa.Array.from_buffers(pa.float64(), len(values), [None, buffer])
    return pa.chunked_array([array])
