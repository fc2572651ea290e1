"""Tell recordings from the other files in a folder, by their names alone."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .apps import SENSOR_FILES
from .comma import comma_logs
from .files import Entry, ZipEntry, contents, find
from .summary import Skipped
from .uah import is_uah_stream
from .units import squash

_FILE_KINDS = {
    ".csv": "table",
    ".tsv": "table",
    ".parquet": "table",
    ".pq": "table",
    ".ts": "ts",
    ".zip": "zip",
}
_UNKNOWN = "not a recording"
_REASONS = {
    ".mp4 .mov .avi .hevc .m4v .mkv": "a video",
    ".xlsx .xls .ods": "a spreadsheet; save it as CSV",
    ".json .jsonl .sqlite .db": "not a table; export the recording as CSV",
    ".gz .tar .tgz .7z .rar .xz .bz2": "an archive other than a zip; unpack it",
    ".txt .dat .log": "not a .csv or .tsv; name the file itself to read it as a table",
}


class Found(NamedTuple):
    """``kind`` is one of uah, comma, export, table, ts and zip."""

    entry: Entry
    kind: str


def search(entry: Entry, visited: set[Path] | None = None) -> Iterator[Found | Skipped]:
    """Everything at or under ``entry``. A file that is named itself may have any suffix."""
    named, visited = visited is None, set() if visited is None else visited
    suffix = entry.suffix.lower()
    if not named and (entry.name.startswith(".") or entry.name == "__MACOSX"):
        yield Skipped(str(entry), "hidden")
    elif entry.is_dir():
        if entry.resolve() not in visited:
            visited.add(entry.resolve())
            yield from _search_folder(entry, visited)
    elif suffix == ".zip" and isinstance(entry, ZipEntry):
        yield Skipped(str(entry), "a zip within a zip; unpack the outer one")
    elif suffix in _FILE_KINDS and (named or entry.is_file()):
        yield Found(entry, _FILE_KINDS[suffix])
    elif named and is_uah_stream(entry.name):
        yield Skipped(str(entry), "one file of a UAH-DriveSet trip; name its folder")
    elif named and (suffix in (".txt", ".dat", ".log") or _reason(entry) == _UNKNOWN):
        yield Found(entry, "table")
    else:
        yield Skipped(str(entry), _reason(entry))


def _reason(file: Entry) -> str:
    if file.name.endswith("~"):
        return "a backup"
    suffix = file.suffix.lower()
    return next((why for suffixes, why in _REASONS.items() if suffix in suffixes.split()), _UNKNOWN)


def _search_folder(folder: Entry, visited: set[Path]) -> Iterator[Found | Skipped]:
    entries = contents(folder)
    if any(map(is_uah_stream, entries)):
        yield Found(folder, "uah")
        for name, entry in entries.items():
            if entry.is_dir() or name.startswith("."):
                yield from search(entry, visited)
            elif re.fullmatch(r"(semantic|events)_.*\.txt", name):
                yield Skipped(str(entry), "DriveSafe's own output, which is never an input")
            elif not is_uah_stream(name):
                yield Skipped(str(entry), _UNKNOWN if name.endswith(".txt") else _reason(entry))
    elif entries.keys() & {"imu", "processed_log"} and comma_logs(folder) is not None:
        yield Found(folder, "comma")
    elif _is_export(folder, entries):
        yield Found(folder, "export")
        for name, entry in entries.items():
            if entry.is_dir() and name != "meta":
                yield from search(entry, visited)
            elif "meta" not in entries and name != "metadata.csv" and not _is_sensor_file(entry):
                yield Skipped(str(entry), "not a sensor that is used")
    else:
        for entry in entries.values():
            yield from search(entry, visited)


def _is_sensor_file(file: Entry) -> bool:
    is_table = file.suffix.lower() == ".csv" and not file.name.startswith(".")
    return is_table and bool(re.fullmatch(SENSOR_FILES, squash(file.stem)))


def _is_export(folder: Entry, entries: dict[str, Entry]) -> bool:
    """One file for each sensor, rather than one for each trip."""
    if "meta" in entries and find(folder, "meta/device.csv") is not None:
        return True
    sensors = sum(map(_is_sensor_file, entries.values()))
    tables = sum(name.endswith(".csv") and name[0] != "." for name in entries)
    return sensors > 0 if "metadata.csv" in entries else sensors > 1 and 3 * sensors >= tables
