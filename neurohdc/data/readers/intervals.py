"""A table with a row for each labelled event. The time between the events has no label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from ...errors import InputError
from ..meaning.columns import Column
from ..meaning.units import factor, split_header
from ..notes import Note
from ..tables.rows import coded
from ..tables.table import Table, open_table
from ..tables.timestamps import read_clocks, read_text_times
from ..trip import Interval, Trip
from .files import AnyPath

_TIME = "(time|timestamp)?(s|secs?|seconds|ms)?"
_HEADERS = {
    "label": "label|class|event(type|name)?|activity|manoeuvre|maneuver|annotation|type|kind",
    "start": f"(time|t)?(start|begin|onset|from){_TIME}",
    "end": f"(time|t)?(end|stop|offset|to){_TIME}",
    "duration": f"duration{_TIME}",
    "recording": "(recording|file|trip|session)(name|id)?",
}
_MOST_INTERVALS = 1_000_000
_MINUTES_SECONDS = re.compile(r"\s*\d+:\d\d\s*")


def interval_columns(table: Table) -> dict[str, int]:
    """For each role, the column with the best name for it."""
    found: dict[str, int] = {}
    for role, patterns in _HEADERS.items():
        fitting = [at for at, name in enumerate(table.names) if re.fullmatch(patterns, name)]
        if fitting:
            found[role] = next((at for at in fitting if table.names[at] == role), fitting[0])
    return found


class IntervalFile:
    """``label``, ``start`` and ``end`` or ``duration``; and ``recording`` if there are several."""

    def __init__(self, file: AnyPath) -> None:
        self._table = table = open_table(file)
        self._columns = columns = interval_columns(table)
        have = columns.keys() | ({"end"} if "duration" in columns else set())
        if absent := [role for role in ("label", "start", "end") if role not in have]:
            raise InputError(
                f"{file}: labelled intervals need the columns label, start and end, but it has no "
                f"{' or '.join(absent)} (it has {', '.join(table.headers[:20])})"
            )
        if len(table) > _MOST_INTERVALS:
            raise InputError(f"{file}: has more than the limit of {_MOST_INTERVALS:,} intervals")
        names, codes = coded(Column(table, columns["label"]))
        if names[0] == "":
            raise table.bad_cell(columns["label"], int(codes.argmin()), "is no label")
        last = columns.get("end", columns.get("duration", 0))
        self._labels, self._start = names[codes], self._seconds(columns["start"])
        self._end = self._seconds(last) + (0 if "end" in columns else self._start)
        if (backwards := self._end <= self._start).any():
            raise table.bad_cell(last, int(backwards.argmax()), "is not after the interval's start")
        self._rows: dict[str, list[int]] = defaultdict(list)
        if "recording" in columns:
            names, codes = coded(Column(table, columns["recording"]))
            for row, name in enumerate(names[codes].tolist()):
                self._rows[_without_suffix(name)].append(row)
        self._only_owner: str | None = None

    def _seconds(self, column: int) -> np.ndarray:
        table, unit = self._table, split_header(self._table.headers[column])[1]
        unit = unit or ("ms" if table.names[column].endswith("ms") else None)
        if (seconds := table.numbers(column)) is None:
            seconds = read_text_times(table, column, unwrap=False)
            if all(map(_MINUTES_SECONDS.fullmatch, table.texts(column)[0])):
                seconds = seconds / 60
        elif unit and (size := factor(unit, "s")):
            seconds = seconds * size
        elif unit or np.nanmin(seconds, initial=np.inf) > 1e11:  # since 1970, in some unit
            seconds = read_clocks(table, column, unit, None)[0].seconds
        if np.isnan(seconds).any():
            raise table.bad_cell(column, int(np.isnan(seconds).argmax()), "is not a time")
        return seconds

    def label(self, trips: Sequence[Trip], recording: AnyPath) -> list[Trip]:
        """The trips of one recording, with their intervals in the place of any other labels."""
        return [self._labelled(trip, self._rows_of(trip, recording, len(trips))) for trip in trips]

    def _rows_of(self, trip: Trip, recording: AnyPath, trips: int) -> np.ndarray:
        if "recording" in self._columns:
            parts = _without_suffix(str(recording)).split("/")
            names = [trip.name.casefold()]
            if trips == 1:  # the end of its path, or its folder
                names += ["/".join(parts[at:]) for at in range(len(parts))] + parts[-2:-1]
            return np.array(next((self._rows[n] for n in names if n in self._rows), []), int)
        if trips > 1 or self._only_owner not in (None, str(recording)):
            raise InputError(
                f"{self._table.source}: does not say which of several recordings each interval is "
                "in; add a column `recording`, or name the file NAME.labels.csv after its recording"
            )
        self._only_owner = str(recording)
        return np.arange(len(self._start))

    def _labelled(self, trip: Trip, rows: np.ndarray) -> Trip:
        if len(rows) == 0:
            return trip
        rows = rows[np.argsort(self._start[rows], kind="stable")]
        table, at, tick = self._table, self._columns["start"], 1 / trip.rate
        # On the recording's own clock, or failing that from its start.
        for origin in (trip.origin, -trip.time[0] if trip.origin else 0.0):
            start, end = self._start[rows] - origin, self._end[rows] - origin
            outside = (end <= trip.time[0]) | (start >= trip.time[-1] + tick)
            if not outside.any():
                break
        else:
            span = f"{trip.time[0]:,.6g} to {trip.time[-1] + tick:,.6g} s"
            raise table.bad_cell(at, rows[outside][0], f"is outside {trip.name}, which is {span}")
        if (overlaps := start[1:] < end[:-1] - tick).any():
            problem = "starts before the interval ahead of it ends; a moment can have one label"
            raise table.bad_cell(at, rows[1:][overlaps][0], problem)
        labels = np.zeros(len(trip.time), self._labels.dtype)
        firsts, stops = np.searchsorted(trip.time, np.array([start, end]) - 1e-3 * tick)
        for first, stop, label in zip(firsts, stops, self._labels[rows], strict=True):
            labels[first:stop] = label
        columns = start.round(6).tolist(), end.round(6).tolist(), self._labels[rows].tolist()
        name = PurePosixPath(table.source.replace("\\", "/")).name
        note = Note(f"labels are the intervals in {name}; the time between them has no label")
        return replace(
            trip,
            label=None,
            sample_labels=labels,
            intervals=tuple(map(Interval, *columns)),
            notes=(*trip.notes, note),
        )


def _without_suffix(name: str) -> str:
    return re.sub(r"(\.[a-z]{2,7})+$", "", name.replace("\\", "/").casefold())
