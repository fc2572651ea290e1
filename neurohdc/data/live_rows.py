"""Rows that arrive one at a time, as CSV with a header or as JSON Lines."""

import csv
import json
from collections.abc import Iterator, Sequence
from datetime import timezone
from itertools import chain
from typing import IO, Any

from dateutil.parser import isoparse

from ..errors import InputError
from .apps import PLAIN
from .columns import Column, candidates, given_columns, time_column
from .options import QUANTITY_UNITS, ReadOptions
from .tables import Table
from .units import factor, known_units

MAX_LINE_BYTES = 2**20
_NO_VALUE = (None, "", "-", "na", "n/a", "null", "none")


class LiveRows:
    """Headers are understood as in a file, but no unit is guessed: a column without one is SI."""

    def __init__(self, file: IO[bytes], source: str, options: ReadOptions) -> None:
        self._source, self._rate, self._number = source, options.rate, 0
        self._lines = self._read_lines(file)
        first = next(self._lines, None)
        if first is None:
            raise InputError(f"{source}: is empty")
        self._is_json = first.startswith("{")
        if self._is_json:
            self._headers = list(self._object(first))
            self._lines = chain([first], self._lines)
        else:
            self._separator = next((each for each in "\t;" if each in first), ",")
            self._headers = self._split(first)
        table = Table(source, "", self._headers, lambda columns, notes: {})
        given = given_columns([table], options)
        self._clock = time_column(table, PLAIN, options)
        as_they_are = {h.casefold(): Column(table, at) for at, h in enumerate(table.headers)}
        understood = {name: found[0] for name, found in candidates([table], PLAIN).items()}
        self._columns = as_they_are | understood | given

    @property
    def channels(self) -> list[str]:
        return list(self._columns)

    def read(self, channels: Sequence[str]) -> Iterator[tuple[float | None, list[float]]]:
        """Each row's time in seconds, or None if that is not known, and its ``channels``."""
        if absent := [name for name in channels if name not in self._columns]:
            raise InputError(
                f"{self._source}: lacks the channels {', '.join(absent)}; its first line must name "
                f"them, but has {', '.join(self._headers)[:200]} (`convert` writes such rows)"
            )
        wanted = [
            (self._columns[name], self._factor(name, self._columns[name])) for name in channels
        ]
        tick = self._factor("time", self._clock) if self._clock else 1.0
        for count, cells in enumerate(self._rows()):
            time = count / self._rate if self._rate else None
            if self._clock:
                time = self._seconds(cells[self._clock.number], self._clock, tick)
            yield time, [self._value(cells[each.number], each) * size for each, size in wanted]

    def error(self, problem: object) -> InputError:
        return InputError(f"{self._source}: line {self._number}: {problem}")

    def _read_lines(self, file: IO[bytes]) -> Iterator[str]:
        while line := file.readline(MAX_LINE_BYTES + 1):
            self._number += 1
            if len(line) > MAX_LINE_BYTES:
                raise self.error(f"is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            text = line.decode("utf-8-sig", "replace").strip(" \r\n")
            if text.strip(",;\t "):
                yield text

    def _rows(self) -> Iterator[list[Any]]:
        for line in self._lines:
            if self._is_json:
                named = self._object(line)
                yield [named.get(header) for header in self._headers]
            elif len(cells := self._split(line)) != len(self._headers):
                raise self.error(f"has {len(cells)} cells, but the header has {len(self._headers)}")
            elif cells != self._headers:  # logs repeat the header on a restart
                yield cells

    def _split(self, line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=self._separator))
        except csv.Error as error:
            raise self.error("is not a row of CSV") from error

    def _object(self, line: str) -> dict[str, Any]:
        try:
            return {**json.loads(line)}
        except (ValueError, TypeError, RecursionError) as error:
            raise self.error("is not a JSON object") from error

    def _factor(self, name: str, column: Column) -> float:
        si = QUANTITY_UNITS.get(name)
        if si is None or column.unit in (None, si):
            return 1.0
        if (size := factor(column.unit or "", si)) is None:
            raise InputError(
                f"{self._source}: column {column.header}: {column.unit!r} is not a unit of {name} "
                f"({known_units(si)})"
            )
        return size

    def _value(self, cell: Any, column: Column) -> float:
        is_text = isinstance(cell, str)
        try:
            decimal_comma = is_text and not self._is_json and self._separator != ","
            return float(cell.replace(",", ".") if decimal_comma else cell)
        except (TypeError, ValueError, OverflowError):
            if (cell.strip().lower() if is_text else cell) in _NO_VALUE:
                return float("nan")
        raise self.error(f"{column.header} is {str(cell)[:40]!r}, which is not a plain number")

    def _seconds(self, cell: Any, column: Column, tick: float) -> float:
        if not (isinstance(cell, str) and ":" in cell):
            return self._value(cell, column) * tick
        try:
            moment = isoparse(cell.strip())
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
        except (ValueError, OverflowError) as error:
            raise self.error(
                f"time {cell[:40]!r} is neither seconds nor an ISO 8601 date"
            ) from error
