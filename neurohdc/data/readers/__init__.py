"""The formats that are read. A new one is a module and a line in `READERS`."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from ..options import ReadOptions
from ..trip import Trip
from .comma2k19 import comma_leftovers, comma_logs, read_comma_trip
from .files import Entry, Leftovers, folder_name
from .sensor_files import export_leftovers
from .ts import read_ts_trips
from .uah import read_uah_trip, uah_leftovers

Read = Callable[[Entry, ReadOptions], list[Trip]]


class Reader(NamedTuple):
    """How to know a format, and how to read it.

    Attributes
    ----------
    read
        None for a zip, which is searched like a folder.
    leftovers
        For a recording that is a folder: None if the folder is something else.
    doubtful
        Such files often lie beside recordings without being one. Unless the user names one, it
        does not stop the others when it cannot be read.
    looks_right
        Unless the user names the file, it is skipped if this is false.
    """

    read: Read | None
    suffixes: str = ""
    leftovers: Callable[[Entry, Mapping[str, Entry]], Leftovers | None] | None = None
    doubtful: bool = False
    looks_right: Callable[[Entry], bool] = lambda file: True


def _lazy(module: str, name: str) -> Callable[..., Any]:
    """Whatever reads tables is slow to import."""
    return lambda *values: getattr(import_module(module, __package__), name)(*values)


def _table(module: str, opener: str) -> Read:
    open_table, read = _lazy(module, opener), _lazy(".table", "read_table_trips")
    return lambda file, options: read(open_table(file), options)


def _fixed(read: Callable[[Entry], list[Trip]]) -> Read:
    """For a format whose columns need no options."""
    return lambda entry, options: [
        trip.only(options.channels) if options.channels else trip for trip in read(entry)
    ]


def _uah(folder: Entry) -> list[Trip]:
    return [read_uah_trip(folder, folder_name(folder))]


def _comma(folder: Entry) -> list[Trip]:
    return [read_comma_trip(comma_logs(folder) or folder, folder_name(folder))]


TEXT_TABLE = Reader(_table("..tables.table", "open_table"), ".csv .tsv")
_is_table = _lazy("..tables.delimited", "looks_like_table")

READERS = (
    Reader(_fixed(_uah), leftovers=uah_leftovers),
    Reader(_fixed(_comma), leftovers=comma_leftovers),
    Reader(_lazy(".sensor_folder", "read_export"), leftovers=export_leftovers),
    TEXT_TABLE,
    Reader(TEXT_TABLE.read, ".txt .dat .log .tab", doubtful=True, looks_right=_is_table),
    Reader(_table("..tables.table", "open_parquet"), ".parquet .pq"),
    Reader(_lazy("..tables.workbook", "read_workbook"), ".xlsx .xlsm", doubtful=True),
    Reader(_table("..tables.gpx", "open_gpx"), ".gpx", doubtful=True),
    Reader(_fixed(read_ts_trips), ".ts"),
    Reader(None, ".zip"),
)
"""The first that fits is used."""
