"""Where a text table starts, what separates its cells, and the cells themselves."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError
from ..meaning.units import split_header
from ..notes import Note
from ..readers.files import AnyPath, decode, open_file, reading
from .numerals import looks_like_unit
from .text import Text, in_memory

MAX_COLUMNS = 5000
_HEAD_BYTES = 1 << 18
_HEAD_LINES = 100
_LONGEST_NUMBER = 40
_SEPARATORS = "\t;,|"  # a comma may be a decimal one, so the others go first
_WORD = re.compile(r"(?!(nan?|n/a|null|none|inf|true|false)$)[^\w+-]*[^\W\d]", re.IGNORECASE)
_DECIMAL = (
    r"[-+−]?(0{0}\d+|\d{{4,}}{0}\d+|\d+{0}(\d\d?|\d{{4,}}))([eE][-+]?\d+| ?[%°a-zA-Z][^\d]*)?"
)
_DECIMAL_COMMA, _DECIMAL_POINT = (re.compile(_DECIMAL.format(mark)) for mark in (",", r"\."))
# ² and ° in units, as they arrive from DOS, old Macs, and UTF-8 that a spreadsheet saved again.
_GARBLED_SIGNS = {"m/sý": "m/s²", "(ø": "(°", "(¡": "(°", "Â²": "²", "Â°": "°"}


@dataclass(frozen=True)
class Layout:
    headers: list[str]
    separator: str
    bytes_above: int
    first_rows: list[list[str]]

    @property
    def decimal_comma(self) -> bool:
        """Some cell near the top can have nothing else."""
        return self._has(_DECIMAL_COMMA)

    @property
    def point_in_doubt(self) -> bool:
        """Semicolons come from where 1.234 is a thousand, and no cell near the top denies it."""
        return self.separator == ";" and not (self.decimal_comma or self._has(_DECIMAL_POINT))

    def _has(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, set().union(*self.first_rows)))


def looks_like_table(file: AnyPath) -> bool:
    try:
        with open_file(file) as stream:
            head, _ = decode(stream.read(_HEAD_BYTES))
        find_layout(in_memory(str(file), BytesIO(head.encode())))
    except InputError:
        return False
    return True


def find_layout(text: Text, separators: str = _SEPARATORS) -> Layout:
    file, head = text.source, text.head(_HEAD_BYTES)
    if b"\0" in head.rstrip(b"\0"):
        raise InputError(f"{file}: is not UTF-8 or other known text; save it as CSV in UTF-8")
    raw = head.splitlines(keepends=True)[: -1 if len(head) == _HEAD_BYTES else None][:_HEAD_LINES]
    lines = [line.decode("utf-8-sig", "replace").strip("\r\n") for line in raw]
    if not head.strip(b"\xef\xbb\xbf \t\r\n"):
        raise InputError(f"{file}: is empty")
    if sum(bool(line.strip()) for line in lines) == 1 and len(head) < _HEAD_BYTES:
        raise InputError(f"{file}: has only one line, but a table needs a header and rows")
    present = [(each, 2) for each in separators if any(each in line for line in lines)]
    for separator, least_width in [*present, ("\t", 1)]:
        try:
            rows = [_cells(line, separator) for line in lines]
        except csv.Error:
            continue
        found = _find_header(rows, least_width)
        if found:
            headers, above = found
            if len(headers) > MAX_COLUMNS:
                raise InputError(f"{file}: has more than the limit of {MAX_COLUMNS:,} columns")
            for garbled, sign in _GARBLED_SIGNS.items():
                headers = [header.replace(garbled, sign) for header in headers]
            return Layout(headers, separator, sum(map(len, raw[:above])), rows[above:])
    raise InputError(
        f"{file}: is not a table with a row of headers above rows of numbers, "
        "separated by commas, semicolons or tabs"
    )


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator))
    is_plain = " " not in line and line.replace(separator, "").isprintable()
    return cells if is_plain else [" ".join(cell.split()) for cell in cells]


def _find_header(rows: list[list[str]], least_width: int) -> tuple[list[str], int] | None:
    """The header is the first of the wordiest rows that are as wide as the data."""
    filled = {at: row for at, row in enumerate(rows) if any(row)}
    words = {at: len([*filter(_WORD.match, row)]) for at, row in filled.items()}
    data = [at for at, row in filled.items() if words[at] < len(row) - row.count("")]
    if not data:
        return None
    width = Counter(len(rows[at]) for at in data).most_common(1)[0][0]
    # Some apps end only the header, or only the data, with a separator.
    used = max(_used_width(rows[at]) for at in data if len(rows[at]) == width)
    fitting = [
        at
        for at, row in filled.items()
        if _used_width(row) <= width and (len(row) == width or len(row) >= max(used, width - 1))
    ]
    if width < least_width or not fitting:
        return None
    header = max(fitting, key=words.__getitem__)
    below = [at for at in data if at > header]
    if not below or words[header] <= min(words[at] for at in below):
        return None
    headers = [*rows[header], ""][:width]
    headers[0] = headers[0].lstrip("# ")
    units = [cell.strip("()[]") for cell in rows[header + 1]]
    has_number = any(re.match(r"[-+.]?\d", cell) for cell in units)
    if not has_number and width - 1 <= len(units) <= width and _are_units(units):
        pairs = zip(headers, [*units, ""], strict=False)
        return [_with_unit(name, unit) for name, unit in pairs], header + 2
    return headers, header + 1


def _are_units(cells: list[str]) -> bool:
    """A dash stands for no unit."""
    return any(map(looks_like_unit, cells)) or {*cells} - {""} == {"-"}


def _with_unit(header: str, unit: str) -> str:
    return header if unit in ("", "-") or split_header(header)[1] else f"{header} ({unit})"


def _used_width(row: list[str]) -> int:
    return len(row) if row[-1] else max(at for at, cell in enumerate(row) if cell) + 1


def read_cells(
    text: Text, layout: Layout, columns: Sequence[int], notes: list[str]
) -> dict[int, pa.ChunkedArray]:
    """The text of some columns. An empty cell is null."""
    file = Path(text.source)
    short: list[pyarrow.csv.InvalidRow] = []
    skipped = 0

    def on_uneven_row(row: pyarrow.csv.InvalidRow) -> str:
        nonlocal skipped
        skipped += 1
        if row.text.strip(f' "\0{_SEPARATORS}') and not row.text.startswith("#"):
            short.append(row)
            if len(short) > 1 or row.actual_columns > row.expected_columns or "\n" in row.text:
                return "error"
        return "skip"

    names = [str(column) for column in range(len(layout.headers))]
    with reading(file), text.open() as source:
        source.seek(layout.bytes_above)
        try:
            table = pyarrow.csv.open_csv(  # `read_csv` scans Python's whole heap each time
                source,
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_uneven_row,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[column] for column in columns],
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            ).read_all()
        except pa.ArrowInvalid:
            # Arrow's own message quotes the row, which may hold a position.
            if short:
                raise _uneven(file, short[0]) from None
            raise InputError(f"{file}: is garbled, or has a row of over 1 MiB") from None
    if short and short[0].number < table.num_rows + skipped:
        raise _uneven(file, short[0])
    if short:
        notes.append(Note(f"{file.name}: the last row is cut short, and left out", "left out"))
    cells = {column: table[names[column]] for column in columns}
    for column in cells.values():
        if (pc.max(pc.binary_length(column)).as_py() or 0) > _LONGEST_NUMBER:
            swallowed = pc.match_substring_regex(column, f"\n[^\n]*[{layout.separator}][^\n]*\n")
            if pc.any(swallowed).as_py():
                raise InputError(f"{file}: a quotation mark is not closed, and swallows whole rows")
    return cells


def _uneven(file: AnyPath, row: pyarrow.csv.InvalidRow) -> InputError:
    return InputError(
        f"{file}: row {row.number} below the header has {row.actual_columns} cells, "
        f"but the others have {row.expected_columns}"
    )
