"""The formats that are read. A new one is a module and a line in `READERS`."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from ..options import ReadOptions
from ..trip import Trip
from .comma2k19 import comma_leftovers, read_comma_trip
from .files import AnyPath, Leftovers
from .sensor_files import export_leftovers
from .ts import read_ts_trips
from .uah import read_uah_trip, uah_leftovers

Read = Callable[[AnyPath, ReadOptions], list[Trip]]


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
    leftovers: Callable[[AnyPath, Mapping[str, AnyPath]], Leftovers | None] | None = None
    doubtful: bool = False
    looks_right: Callable[[AnyPath], bool] = lambda file: True


def _lazy(module: str, name: str) -> Callable[..., Any]:
    """Whatever reads tables is slow to import."""
    return lambda *values: getattr(import_module(module, __package__), name)(*values)


def _table(module: str, opener: str) -> Read:
    open_table, read = _lazy(module, opener), _lazy(".table", "read_table_trips")
    return lambda file, options: read(open_table(file), options)


def _fixed(read: Callable[[AnyPath], list[Trip]]) -> Read:
    """For a format whose columns need no options."""
    return lambda entry, options: [
        trip.only(options.channels) if options.channels else trip for trip in read(entry)
    ]


TEXT_TABLE = Reader(_table("..tables.table", "open_table"), ".csv .tsv")
_is_table = _lazy("..tables.delimited", "looks_like_table")

READERS = (
    Reader(_fixed(lambda folder: [read_uah_trip(folder)]), leftovers=uah_leftovers),
    Reader(_fixed(lambda folder: [read_comma_trip(folder)]), leftovers=comma_leftovers),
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
