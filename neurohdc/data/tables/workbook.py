"""Excel workbooks. Each sheet is understood as its cells would be in a text file."""

import csv
import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, time
from io import BytesIO, StringIO
from typing import Any

import openpyxl

from ...errors import InputError
from ..meaning.columns import recognise
from ..notes import Note
from ..options import ReadOptions
from ..readers.files import AnyPath, open_file, plain_name, refuse_oversized
from ..readers.sensor_files import are_sensors, sensor_names
from ..readers.sensor_tables import merge_sensors
from ..readers.table import read_table_trips
from ..trip import Trip
from .delimited import find_layout
from .table import Table, text_table
from .text import in_memory

MAX_CELLS = 20_000_000
_MAX_FILE_BYTES = 1 << 28

_Rows = list[list[str]]


def read_workbook(file: AnyPath, options: ReadOptions) -> list[Trip]:
    """Sheets are recordings of their own, unless they are named after sensors."""
    stem, sheets = plain_name(file).stem, _sheets(file)
    if not sheets:
        raise InputError(f"{file}: is empty")
    if len(sheets) == 1:
        return read_table_trips(_table(str(file), stem, *sheets.values()), options)
    sensors = dict(zip(sheets, sensor_names([*sheets]), strict=True))
    trips: list[Trip] = []
    unread = {}
    if are_sensors([*sensors.values()]):
        tables = [
            _table(f"{file}: sheet {title}", sensor, sheets[title])
            for title, sensor in sensors.items()
            if sensor
        ]
        app = recognise(tables)
        trips.append(merge_sensors(tables, stem, str(file), options, app, app.sign))
        unread = {title: "not a sensor that is used" for title in sheets if not sensors[title]}
    else:
        for title, rows in sheets.items():
            source = f"{file}: sheet {title}"
            try:
                trips += read_table_trips(_table(source, f"{stem}/{title}", rows), options)
            except InputError as error:
                unread[title] = str(error).removeprefix(f"{source}: ")
    if not trips:
        title = max(unread, key=lambda title: len(sheets[title]))
        raise InputError(f"{file}: sheet {title}: {unread[title]}")
    notes = [Note(f"sheet {title} is left out: {why}", "left out") for title, why in unread.items()]
    return [replace(trip, notes=(*trip.notes, *notes)) for trip in trips]


def _sheets(file: AnyPath) -> dict[str, _Rows]:
    """The text of the sheets that hold any. A formula gives the value that was saved with it."""
    with open_file(file, _MAX_FILE_BYTES) as stream:
        content = stream.read()
    sheets: dict[str, _Rows] = {}
    cells = 0
    try:
        refuse_oversized(file, zipfile.ZipFile(BytesIO(content)).infolist(), len(content))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about styles, and what saving would lose
            book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                rows, width = [], 1
                for row in sheet.iter_rows(values_only=True):
                    width = max(width, len(row))
                    cells += width if row else 1
                    if cells > MAX_CELLS:
                        raise InputError(f"{file}: has more than the limit of {MAX_CELLS:,} cells")
                    if any(texts := [*map(_text, row)]):
                        rows.append(texts)
                if rows:
                    sheets[sheet.title] = rows
    except InputError:
        raise
    except Exception as error:  # openpyxl raises many kinds on a garbled file
        raise InputError(f"{file}: is not an Excel workbook, or is damaged or locked") from error
    return sheets


def _text(value: Any) -> str:
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="milliseconds")
    return "" if value is None else " ".join(str(value).split())


def _table(source: str, stem: str, rows: _Rows) -> Table:
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    text = in_memory(
        source, _as_tsv([row[at] if at < len(row) else "" for at in used] for row in rows)
    )
    return text_table(text, stem, find_layout(text, "\t"))


def _as_tsv(rows: Iterable[list[str]]) -> BytesIO:
    out = StringIO()
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(rows)
    return BytesIO(out.getvalue().encode())
