"""Lines that arrive one at a time, as CSV with a header or as JSON Lines."""

import csv
import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import InputError
from ..meaning.columns import Column
from ..tables.table import Table

MAX_LINE_BYTES = 2**20
_NO_VALUE = (None, "", "-", "na", "n/a", "null", "none")


class Row(NamedTuple):
    line: int
    cells: list[Any]


class LiveLines:
    """Splits lines into cells. `LiveRows` tells what those mean."""

    def __init__(self, file: IO[bytes], source: str) -> None:
        self._source = source
        self._number = self._lines_read = self._bytes_read = 0
        self._lines = self._read_lines(file)
        first = next(self._lines, None)
        if first is None:
            raise InputError(f"{source}: is empty")
        self._is_json = first.startswith("{")
        if self._is_json:
            self._headers = list(self._object(first))
            self._lines = chain([first], self._lines)
        else:
            self._separator = next((each for each in "\t;|" if each in first), ",")
            if self._separator != "," and len(self._split(first)) == 1:  # it is within quotes
                self._separator = ","
            self._headers = self._split(first)

    def error(self, problem: object) -> InputError:
        return InputError(f"{self._source}: line {self._number}: {problem}")

    def _rows(self) -> Iterator[Row]:
        for line in self._lines:
            if self._is_json:
                named = self._object(line)
                yield Row(self._number, [named.get(header) for header in self._headers])
            elif len(cells := self._split(line)) != len(self._headers):
                raise self.error(f"has {len(cells)} cells, but the header has {len(self._headers)}")
            elif cells != self._headers:  # logs repeat the header on a restart
                yield Row(self._number, cells)

    def _value(self, cell: Any, column: Column) -> float:
        is_text = isinstance(cell, str)
        try:
            decimal_comma = is_text and not self._is_json and self._separator != ","
            return float(cell.replace(",", ".") if decimal_comma else cell)
        except (TypeError, ValueError, OverflowError):
            if (cell.strip().lower() if is_text else cell) in _NO_VALUE:
                return float("nan")
        raise self.error(f"{column.header} is {str(cell)[:40]!r}, which is not a plain number")

    def _table(self, rows: Sequence[Sequence[Any]], headers: Sequence[str]) -> Table:
        def load(columns: Sequence[int], notes: list[str]) -> dict[int, pa.ChunkedArray]:
            return {at: self._text_cells([row[at] for row in rows]) for at in columns}

        return Table(self._source, "", headers, load)

    def _read_lines(self, file: IO[bytes]) -> Iterator[str]:
        while line := file.readline(MAX_LINE_BYTES + 1):
            self._number = self._lines_read = self._lines_read + 1
            self._bytes_read += len(line)
            if len(line) > MAX_LINE_BYTES:
                raise self.error(f"is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            text = line.decode("utf-8-sig", "replace").strip(" \r\n")
            if text.strip(",;\t "):
                yield text

    def _split(self, line: str) -> list[str]:
        if '"' not in line:  # the usual case, quickly
            return line.split(self._separator)
        try:
            return next(csv.reader([line], delimiter=self._separator))
        except csv.Error as error:
            raise self.error("is not a row of CSV") from error

    def _object(self, line: str) -> dict[str, Any]:
        try:
            return {**json.loads(line)}
        except (ValueError, TypeError, RecursionError) as error:
            raise self.error("is not a JSON object") from error

    def _text_cells(self, cells: Sequence[Any]) -> pa.ChunkedArray:
        """From buffers, since Arrow would import pandas to convert a list."""
        texts = [b"" if cell is None else str(cell).encode(errors="replace") for cell in cells]
        lengths = np.array([0, *map(len, texts)])
        buffers = np.packbits(lengths[1:] > 0, bitorder="little"), lengths.cumsum(), b"".join(texts)
        array = pa.Array.from_buffers(pa.large_string(), len(texts), [*map(pa.py_buffer, buffers)])
        return pa.chunked_array([array])
