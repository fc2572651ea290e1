"""A table from a text file, a Parquet file or a DataFrame, and its columns as numbers or text."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .delimited import arrow_file, find_layout, read_cells
from .files import Entry
from .units import split_header

MAX_PARQUET_CELLS = 500_000_000
PARQUET_SUFFIXES = (".parquet", ".pq")
_LARGEST_VALUE = 1e30  # models compute in float32
_NO_VALUE = (
    r"(?i)^(|-+|–|—|\?|n\.?a\.?|#?n/a|<na>|nat|null|none|nil|[-+]?(nan|∞|inf|infinity)|#.*[!?])$"
)
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# "1,234.5", "(0.5)" and "12.5 km/h" are numbers to a reader, so they must not pass for text.
_DRESSED_NUMBER = (
    r"^\s*([-+]?\d{1,3}([ ',.\x{a0}\x{202f}]\d{3})+([.,]\d+)?|\([\d.,]+\)|[\d.,]+-|"
    r"[-+]?[\d.,]+( [\pL°/²]{1,6}| ?%))\s*$"
)
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(%s\d{3})+$"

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
        self._loaded: _Cells = {}
        self._wanted: Sequence[int] = range(len(headers))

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
            unwanted = np.all([_mask(column.is_null()) for column in cells.values()], axis=0)
        # Logs repeat the header when they start again.
        repeated = [
            _mask(pc.ends_with(column, self.headers[at]))
            for at, column in list(cells.items())[:3]
            if _is_text(column) and self.headers[at]
        ]
        if len(repeated) > 1:
            unwanted |= np.all(repeated, axis=0)
        if unwanted.all():
            raise InputError(f"{self.source}: has no rows below its header")
        if unwanted.any():
            return {at: column.filter(_arrow_mask(~unwanted)) for at, column in cells.items()}
        return cells

    def __len__(self) -> int:
        return len(next(iter(self._cells.values())))

    def cells(self, column: int) -> pa.ChunkedArray:
        return self._cells[column]

    def numbers(self, column: int) -> np.ndarray | None:
        """Floats, with NaN where there is no value, or None if the column holds something else."""
        cells = self._cells[column]
        if _is_text(cells):
            parsed = self._parse_numbers(column, cells)
            if parsed is None:
                return None
            cells = parsed
        try:
            values = _floats(cells.cast(pa.float64(), safe=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        values[(values > _LARGEST_VALUE) | (values < -_LARGEST_VALUE)] = np.nan
        return values

    def _parse_numbers(self, column: int, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        if not self._decimal_comma and (plain := _cast(cells)) is not None:
            return plain
        self._refuse_ambiguous_separator(column, cells)
        text = pc.replace_substring(cells, ",", ".")
        if (plain := _cast(text)) is not None:
            return plain
        text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
        text = pc.replace_substring_regex(text, "(?i)^true$", "1")
        text = pc.replace_substring_regex(text, "(?i)^false$", "0")
        is_number = _matches(text, _NUMBER)
        wrong = ~(is_number | _matches(text, _NO_VALUE) | _mask(text.is_null()))
        if wrong.sum() > is_number.sum() and not _matches(cells, _DRESSED_NUMBER)[wrong].all():
            return None
        if wrong.any():
            raise self.bad_cell(column, int(wrong.argmax()), "is not a plain number")
        return _cast(pc.if_else(_arrow_mask(is_number), text, pa.nulls(len(text), text.type)))

    def _refuse_ambiguous_separator(self, column: int, cells: pa.ChunkedArray) -> None:
        """1,234 is a decimal only if some other cell shows that the table writes them so."""
        unusual = "." if self._decimal_comma else ","
        has_it = _mask(pc.match_substring(cells, unusual))
        if has_it.any() and _matches(cells, _THOUSANDS % re.escape(unusual))[has_it].all():
            problem = (
                "may be a decimal or in thousands; save the table without thousands separators"
            )
            raise self.bad_cell(column, int(has_it.argmax()), problem)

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


def open_table(file: Entry) -> Table:
    if file.suffix.lower() in PARQUET_SUFFIXES:
        return _open_parquet(file)
    layout = find_layout(file)

    def load(columns: Sequence[int], notes: list[str]) -> _Cells:
        return read_cells(file, layout, columns, notes)

    return Table(str(file), file.stem, layout.headers, load, layout.decimal_comma)


def _open_parquet(file: Entry) -> Table:
    import pyarrow.parquet

    with arrow_file(file) as stream:
        try:
            parquet = pyarrow.parquet.ParquetFile(stream)
            if parquet.metadata.num_rows * parquet.metadata.num_columns > MAX_PARQUET_CELLS:
                raise InputError(f"{file}: has more than the limit of {MAX_PARQUET_CELLS:,} cells")
            table = parquet.read(use_threads=False)
            table.validate(full=True)
            return _in_memory(str(file), file.stem, table.column_names, table.columns)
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
    return _in_memory("DataFrame", "DataFrame", [str(name) for name in frame.columns], columns)


def _in_memory(source: str, stem: str, headers: list[str], columns: list[pa.ChunkedArray]) -> Table:
    if not columns:
        raise InputError(f"{source}: has no columns")
    for at, cells in enumerate(columns):
        if pa.types.is_dictionary(cells.type):
            columns[at] = cells.cast(cells.type.value_type)
        elif pa.types.is_temporal(cells.type) and headers[at] in ("index", "__index_level_0__"):
            headers[at] = "time"
    return Table(source, stem, headers, lambda wanted, notes: {at: columns[at] for at in wanted})


def _is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def _cast(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        text[:100].cast(pa.float64())  # Arrow is slow to fail on a whole column
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(text, pattern))


# Arrow's own conversions to and from NumPy import pandas, which takes longer than most tables.


def _floats(cells: pa.ChunkedArray) -> np.ndarray:
    chunks = [np.from_dlpack(chunk) for chunk in cells.drop_null().chunks if len(chunk)]
    known = np.concatenate([np.empty(0), *chunks])
    if cells.null_count == 0:
        return known
    values = np.full(len(cells), np.nan)
    values[_mask(cells.is_valid())] = known
    return values


def _mask(flags: pa.ChunkedArray) -> np.ndarray:
    """Null counts as false."""
    if flags.null_count:
        flags = pc.and_kleene(flags, flags.is_valid())
    chunks = [np.from_dlpack(chunk) for chunk in flags.cast(pa.uint8()).chunks if len(chunk)]
    return np.concatenate([np.empty(0, np.uint8), *chunks]).view(bool)


def _arrow_mask(flags: np.ndarray) -> pa.Array:
    bits = pa.py_buffer(np.packbits(flags, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, bits])
