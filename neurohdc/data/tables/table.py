"""A table from a text file, a Parquet file or a DataFrame, and its columns as numbers or text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ..meaning.units import is_unit, split_header, squash
from ..notes import Note
from ..readers.files import AnyPath, plain_name, reading
from .arrow import arrow_mask, floats, is_text, mask
from .delimited import Layout, find_layout, read_cells
from .numerals import (
    SAMPLE_ROWS,
    BadCell,
    may_be_thousands,
    parse_numbers,
    unit_in_cells,
    without_unit,
)
from .text import Text, as_it_is, utf8_text

MAX_PARQUET_CELLS = 500_000_000
_LARGEST_VALUE = 1e30  # models compute in float32
_MOST_ROWS_FOR_A_UNIT = 10_000

_Cells = dict[int, pa.ChunkedArray]


class Table:
    """Headers at once, and cells when first needed. Columns are addressed by their number."""

    def __init__(
        self,
        source: str,
        stem: str,
        headers: Sequence[str],
        load: Callable[[Sequence[int], list[str]], _Cells],
        decimal_comma: bool = False,
    ) -> None:
        self.source, self.stem = source, stem
        self.headers = [" ".join(header.split()) for header in headers]
        self.names = [split_header(header)[0] for header in self.headers]
        self.notes: list[str] = []
        self._load, self._decimal_comma = load, decimal_comma
        self._written_headers = list(self.headers)
        self._cell_units: dict[int, str] = {}
        self.point_in_doubt = False
        self._loaded: _Cells = {}
        self._wanted: Sequence[int] = range(len(headers))

    def take_unit(self, column: int, first_cells: Iterable[str]) -> None:
        """A unit that follows the numbers, as in 110km/h, counts as the header's."""
        if (unit := unit_in_cells(first_cells)) is None:
            return
        own = split_header(self.headers[column])[1]
        if own is None and self.headers[column]:
            self.headers[column] += f" ({unit})"
        if own is None or squash(own) == squash(unit):
            self._cell_units[column] = unit

    def load_only(self, columns: Iterable[int]) -> None:
        """Call this before any cell is used."""
        self._wanted = sorted(set(columns))

    @property
    def _cells(self) -> _Cells:
        if not self._loaded:
            self._loaded = self._without_idle_rows(self._load(self._wanted, self.notes))
        return self._loaded

    def _without_idle_rows(self, cells: _Cells) -> _Cells:
        unwanted = np.zeros(len(next(iter(cells.values()))), bool)
        if all(column.null_count for column in cells.values()):
            unwanted = np.all([mask(column.is_null()) for column in cells.values()], axis=0)
        # Logs repeat the header when they start again.
        repeated = [
            mask(pc.ends_with(column, self._written_headers[at]))
            for at, column in list(cells.items())[:3]
            if is_text(column) and self.headers[at]
        ]
        if len(repeated) > 1:
            unwanted |= np.all(repeated, axis=0)
        if unwanted.all():
            raise InputError(f"{self.source}: has no rows below its header")
        if unwanted.any():
            return {at: column.filter(arrow_mask(~unwanted)) for at, column in cells.items()}
        return cells

    def __len__(self) -> int:
        return len(next(iter(self._cells.values())))

    def cells(self, column: int) -> pa.ChunkedArray:
        return self._cells[column]

    def numbers(self, column: int) -> np.ndarray | None:
        """Floats, with NaN where there is no value, or None if the column holds something else."""
        cells = self._cells[column]
        if is_text(cells):
            parsed = self._parse_numbers(column, cells)
            if parsed is None:
                return None
            cells = parsed
        try:
            values = floats(cells.cast(pa.float64(), safe=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        values[(values > _LARGEST_VALUE) | (values < -_LARGEST_VALUE)] = np.nan
        return values

    def _parse_numbers(self, column: int, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        if unit := self._cell_units.get(column):
            cells = without_unit(cells, unit)
        try:
            parsed = parse_numbers(cells, self._decimal_comma)
        except BadCell as bad:
            if unit and not is_unit(unit):  # nothing depends on it, so it may pass for text
                return None
            raise self.bad_cell(column, bad.row, bad.problem) from None
        if self.point_in_doubt and may_be_thousands(cells):
            header = self.headers[column]
            text = f"{header}: values such as 1.234 are taken for decimals, not for thousands"
            if text not in self.notes:
                self.notes.append(Note(text, "guessed", [header]))
        return parsed

    def texts(self, column: int) -> tuple[list[str], np.ndarray]:
        """The distinct texts of a column, and for each row the index of its own."""
        try:
            text = self._cells[column].cast(pa.large_string()).combine_chunks()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"{self.source}: column {self.headers[column]} is not text") from error
        coded = text.dictionary_encode(null_encoding="encode")
        distinct = [each or "" for each in coded.dictionary.to_pylist()]
        return distinct, np.from_dlpack(coded.indices)

    def bad_cell(self, column: int, row: int, problem: str) -> InputError:
        value = str(self._cells[column][row].as_py() or "").partition("\n")[0][:40]
        return InputError(
            f"{self.source}: column {self.headers[column]}, row {row + 1} below the header: "
            f"{value!r} {problem}"
        )


def open_table(file: AnyPath) -> Table:
    """A table of text."""
    text = utf8_text(file)
    layout = find_layout(text)
    table = text_table(text, plain_name(file).stem, layout)
    if not text.encoding.startswith("utf"):
        note = "the text is not Unicode, and was read as Windows' Western European"
        table.notes.append(Note(note, "guessed"))
    return table


def text_table(text: Text, stem: str, layout: Layout) -> Table:
    def load(columns: Sequence[int], notes: list[str]) -> _Cells:
        return read_cells(text, layout, columns, notes)

    table = Table(text.source, stem, layout.headers, load, layout.decimal_comma)
    table.point_in_doubt = layout.point_in_doubt
    rows = [row for row in layout.first_rows if len(row) == len(layout.headers)]
    for column, cells in enumerate(zip(*rows, strict=True)):
        table.take_unit(column, cells)
    return table


def open_parquet(file: AnyPath) -> Table:
    import pyarrow.parquet

    with reading(file), as_it_is(file).open() as stream:
        try:
            parquet = pyarrow.parquet.ParquetFile(stream)
            if parquet.metadata.num_rows * parquet.metadata.num_columns > MAX_PARQUET_CELLS:
                raise InputError(f"{file}: has more than the limit of {MAX_PARQUET_CELLS:,} cells")
            table = parquet.read(use_threads=False)
            table.validate(full=True)
            return arrow_table(str(file), plain_name(file).stem, table.column_names, table.columns)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{file}: is not a Parquet file, or is damaged") from error


def frame_table(frame: Any) -> Table:
    """A pandas DataFrame. An index that has a name, or holds times, counts as a column."""
    if any(frame.index.names) or frame.index.dtype.kind in "mM":
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for _, series in frame.items():
        try:
            cells = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # of mixed types
            cells = pa.array(series.astype(str))
        columns.append(pa.chunked_array(cells if isinstance(cells, pa.ChunkedArray) else [cells]))
    return arrow_table("DataFrame", "DataFrame", [str(name) for name in frame.columns], columns)


def arrow_table(
    source: str, stem: str, headers: list[str], columns: list[pa.ChunkedArray]
) -> Table:
    if not columns:
        raise InputError(f"{source}: has no columns")
    for at, cells in enumerate(columns):
        if pa.types.is_dictionary(cells.type):
            columns[at] = cells.cast(cells.type.value_type)
        elif pa.types.is_temporal(cells.type) and headers[at] in ("index", "__index_level_0__"):
            headers[at] = "time"
    table = Table(source, stem, headers, lambda wanted, notes: {at: columns[at] for at in wanted})
    for at, cells in enumerate(columns):
        if is_text(cells):
            first = cells[:_MOST_ROWS_FOR_A_UNIT].drop_null()[:SAMPLE_ROWS]
            table.take_unit(at, map(str.strip, first.to_pylist()))
    return table
