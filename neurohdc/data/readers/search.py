"""Tell recordings from the other files in a folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..summary import Skipped
from . import READERS, TEXT_TABLE, Reader
from .files import AnyPath, ZipPath, contents, is_compressed, plain_name
from .label_files import labels_for, lists_intervals
from .uah import is_uah_stream

INTERVALS = "a list of labelled intervals; name the recording that it belongs to"
_UNKNOWN = "not a recording"
_REASONS = {
    ".mp4 .mov .avi .hevc .m4v .mkv": "a video",
    ".xls .xlsb .ods .numbers": "a spreadsheet of another kind; save it as CSV or .xlsx",
    ".json .jsonl .sqlite .db": "not a table; export the recording as CSV",
    ".tar .tgz .7z .rar .zst .lz4": "an archive other than a zip; unpack it",
}


class Found(NamedTuple):
    """Unless ``certain``, it may well be no recording. ``labels`` lists its intervals."""

    entry: AnyPath
    reader: Reader
    certain: bool = True
    labels: AnyPath | None = None


def search(entry: AnyPath, visited: set[Path] | None = None) -> Iterator[Found | Skipped]:
    """Everything at or under ``entry``. A file that is named itself may have any suffix."""
    named, visited = visited is None, set() if visited is None else visited
    if not named and _is_hidden(entry):
        yield Skipped(str(entry), "hidden")
    elif not entry.is_dir():
        found = _search_file(entry, named)
        if named and isinstance(found, Found) and isinstance(entry, Path):
            beside = (f"{plain_name(entry).stem}{mark}labels.csv" for mark in "._-")
            files = (entry.with_name(name) for name in (*beside, "labels.csv"))
            found = found._replace(labels=labels_for(entry, filter(lists_intervals, files)))
        yield found
    elif entry.resolve() not in visited:
        visited.add(entry.resolve())
        yield from _search_folder(entry, visited)


def _is_hidden(entry: AnyPath) -> bool:
    return entry.name.startswith((".", "~$")) or entry.name == "__MACOSX"


def _search_file(file: AnyPath, named: bool) -> Found | Skipped:
    suffix = plain_name(file).suffix.lower()
    reader = next((each for each in READERS if suffix in each.suffixes.split()), None)
    if suffix == ".zip" and (isinstance(file, ZipPath) or is_compressed(file)):
        return Skipped(str(file), "a zip within a zip; unpack the outer one")
    if is_uah_stream(file.name):
        return Skipped(str(file), "one file of a UAH-DriveSet trip; name its folder")
    if lists_intervals(file):
        return Skipped(str(file), INTERVALS)
    if named and (reader or _reason(file) == _UNKNOWN):
        return Found(file, reader or TEXT_TABLE)
    if reader is None or not file.is_file():
        return Skipped(str(file), _reason(file))
    if not reader.looks_right(file):
        return Skipped(str(file), "not a table with headers")
    return Found(file, reader, not reader.doubtful)


def _reason(file: AnyPath) -> str:
    if file.name.endswith("~"):
        return "a backup"
    suffix = plain_name(file).suffix.lower()
    return next((why for suffixes, why in _REASONS.items() if suffix in suffixes.split()), _UNKNOWN)


def _search_folder(folder: AnyPath, visited: set[Path]) -> Iterator[Found | Skipped]:
    entries = contents(folder)
    lists = list(filter(lists_intervals, entries.values()))
    entries = {name: entry for name, entry in entries.items() if entry not in lists}
    for reader in READERS:
        if reader.leftovers and (leftovers := reader.leftovers(folder, entries)) is not None:
            yield Found(folder, reader, labels=labels_for(folder, lists))
            for entry, reason in leftovers.items():
                if entry.is_dir() or _is_hidden(entry):
                    yield from search(entry, visited)
                else:
                    yield Skipped(str(entry), reason or _reason(entry))
            return
    unused = set(lists)
    for entry in entries.values():
        for found in search(entry, visited):
            if lists and isinstance(found, Found) and found.entry is entry and not found.labels:
                found = found._replace(labels=labels_for(entry, lists))
                unused -= {found.labels}
            yield found
    yield from (Skipped(str(file), INTERVALS) for file in lists if file in unused)
