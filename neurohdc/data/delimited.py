"""Where a text table starts, what separates its cells, and the cells themselves."""

import codecs
import csv
import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from .files import Entry, ZipEntry, open_file, reading
from .units import is_unit

MAX_COLUMNS = 5000
_HEAD_BYTES = 1 << 18
_HEAD_LINES = 100
_LONGEST_NUMBER = 40
_SEPARATORS = "\t;,|"  # a comma may be a decimal one, so the others go first
_WORD = re.compile(r"(?!(nan?|n/a|null|none|inf|true|false)$)[^\w+-]*[^\W\d]", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+−]?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    headers: list[str]
    separator: str

    bytes_above: int
    decimal_comma: bool  # some cell near the top can be nothing else


def find_layout(file: Entry) -> Layout:
    with open_file(file) as stream:
        head = stream.read(_HEAD_BYTES)
    if b"\0" in head.rstrip(b"\0"):
        raise _not_utf8(file)
    raw = head.splitlines(keepends=True)[: -1 if len(head) == _HEAD_BYTES else None][:_HEAD_LINES]
    lines = [line.decode("utf-8-sig", "replace").strip("\r\n") for line in raw]
    if not head.strip(b"\xef\xbb\xbf \t\r\n"):
        raise InputError(f"{file}: is empty")
    if sum(bool(line.strip()) for line in lines) == 1 and len(head) < _HEAD_BYTES:
        raise InputError(f"{file}: has only one line, but a table needs a header and rows")
    present = [(each, 2) for each in _SEPARATORS if any(each in line for line in lines)]
    for separator, least_width in [*present, ("\t", 1)]:
        try:
            rows = [
                [" ".join(cell.split()) for cell in next(csv.reader([line], delimiter=separator))]
                for line in lines
            ]
        except csv.Error:
            continue
        found = _find_header(rows, least_width)
        if found:
            headers, above = found
            if len(headers) > MAX_COLUMNS:
                raise InputError(f"{file}: has more than the limit of {MAX_COLUMNS:,} columns")
            comma = any(_DECIMAL_COMMA.fullmatch(cell) for row in rows[above:] for cell in row)
            return Layout(headers, separator, sum(map(len, raw[:above])), comma)
    raise InputError(
        f"{file}: is not a table with a row of headers above rows of numbers, "
        "separated by commas, semicolons or tabs"
    )


def _find_header(rows: list[list[str]], least_width: int) -> tuple[list[str], int] | None:
    """The header is the first of the wordiest rows that are as wide as the data."""
    filled = {at: row for at, row in enumerate(rows) if any(row)}
    words = {at: sum(bool(_WORD.match(cell)) for cell in row) for at, row in filled.items()}
    data = [at for at, row in filled.items() if words[at] < sum(map(bool, row))]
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
    if not has_number and len(units) == width and any(map(is_unit, units)):
        pairs = zip(headers, units, strict=True)
        return [f"{name} ({unit})" if unit else name for name, unit in pairs], header + 2
    return headers, header + 1


def _used_width(row: list[str]) -> int:
    return max(at for at, cell in enumerate(row) if cell) + 1


def arrow_file(file: Entry) -> pa.NativeFile:
    """Arrow reads ahead on a thread of its own, which on a Python file can hang the exit."""
    with open_file(file) as stream:
        if not isinstance(file, ZipEntry):
            return pa.OSFile(os.fsencode(file))
        unpacked = pa.BufferOutputStream()
        shutil.copyfileobj(stream, unpacked)
        return pa.BufferReader(unpacked.getvalue())


def read_cells(
    file: Entry, layout: Layout, columns: Sequence[int], notes: list[str]
) -> dict[int, pa.ChunkedArray]:
    """The text of some columns. An empty cell is null."""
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
    with reading(file), arrow_file(file) as source:
        source.seek(layout.bytes_above)
        try:
            # Arrow cannot hand `on_uneven_row` a row that is not UTF-8, so that is checked first.
            for _ in codecs.iterdecode(iter(lambda: source.read(1 << 20), b""), "utf-8"):
                pass
            source.seek(layout.bytes_above)
            pa.enable_signal_handlers(False)  # setting them up scans Python's whole heap
            table = pyarrow.csv.read_csv(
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
            )
        except UnicodeDecodeError:
            raise _not_utf8(file) from None
        except pa.ArrowInvalid:
            # Arrow's own message quotes the row, which may hold a position.
            if short:
                raise _uneven(file, short[0]) from None
            raise InputError(f"{file}: is garbled, or has a row of over 1 MiB") from None
        finally:
            pa.enable_signal_handlers(True)
    if short and short[0].number < table.num_rows + skipped:
        raise _uneven(file, short[0])
    if short:
        notes.append(f"{file.name}: the last row is cut short, and left out")
    cells = {column: table[names[column]] for column in columns}
    for column in cells.values():
        if (pc.max(pc.binary_length(column)).as_py() or 0) > _LONGEST_NUMBER:
            swallowed = pc.match_substring_regex(column, f"\n[^\n]*[{layout.separator}][^\n]*\n")
            if pc.any(swallowed).as_py():
                raise InputError(f"{file}: a quotation mark is not closed, and swallows whole rows")
    return cells


def _not_utf8(file: Entry) -> InputError:
    return InputError(f"{file}: is not UTF-8 text; save the table as CSV in UTF-8")


def _uneven(file: Entry, row: pyarrow.csv.InvalidRow) -> InputError:
    return InputError(
        f"{file}: row {row.number} below the header has {row.actual_columns} cells, "
        f"but the others have {row.expected_columns}"
    )
