"""Find recordings under the paths that a user names, and read them."""

import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..storage import digest
from .labels import unify_labels
from .meaning.leaks import without_label_copies
from .notes import Note
from .options import ReadOptions
from .readers.files import AnyPath, open_zip, reading
from .readers.label_files import owner
from .readers.search import INTERVALS, Found, search
from .summary import Skipped
from .trip import Trip

Paths = str | Path | Iterable[str | Path]


class Trips(list[Trip]):
    """A list of trips. ``skipped`` has the ``path`` and ``reason`` of each unread file."""

    skipped: Sequence[Skipped] = ()


def search_paths(paths: Paths) -> tuple[list[Path], list[Skipped]]:
    """Every recording at or under ``paths``, once each and in a fixed order, and all other files.

    Nothing is parsed, and no zip is opened.
    """
    results = _search_all(paths)
    recordings = [Path(str(each.entry)) for each in results if isinstance(each, Found)]
    return recordings, [each for each in results if isinstance(each, Skipped)]


def read_trips(
    data: Any,
    *,
    apart_from: Paths = (),
    keep_repeats: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Trips:
    """Read every trip at or under some paths, or in pandas DataFrames.

    The result is a list, whose ``skipped`` names each file that was not read, and why. A recording
    that cannot be read raises `InputError`.

    Parameters
    ----------
    apart_from
        Paths of test data. Their recordings are skipped.
    keep_repeats
        Keep a recording that holds just what an earlier one holds, such as a copy in a zip.
    options
        Those of `ReadOptions`: ``label``, ``driver``, ``trip``, ``time``, ``channels``, ``rate``,
        ``columns`` and ``intervals``.
    """
    settings = ReadOptions(**options)
    items = [data] if isinstance(data, str | Path) or _is_frame(data) else list(data)
    results = _without(_search_all([item for item in items if not _is_frame(item)]), apart_from)
    labeller = _Labeller(settings, strict=True)
    trips: list[Trip] = []
    skipped, originals = [], _Originals(keeps=True)
    for each in _read_all(results, settings, labeller, False, progress):
        if isinstance(each, Skipped):
            skipped.append(each)
        elif not keep_repeats and (original := originals.of(each)):
            skipped.append(Skipped(each.path, f"a repeat of another recording: {original}"))
        else:
            trips += each.trips
    for frame in filter(_is_frame, items):
        from .readers.table import read_table_trips
        from .tables.table import frame_table

        trips += labeller(read_table_trips(frame_table(frame), settings), Path("DataFrame"), None)
    if not trips and (failure := next((each for each in skipped if each.failed), None)):
        raise InputError(f"{failure.path}: {failure.reason}")
    read = Trips(_distinctly_named(without_label_copies(unify_labels(trips), settings.channels)))
    read.skipped = skipped
    return read


def survey(
    paths: Paths, *, progress: Callable[[int, int], None] | None = None, **options: Any
) -> Iterator[Trip | Skipped]:
    """Every trip at or under ``paths``, and every file that is not one or cannot be read.

    A repeated recording is kept, with a note.
    """
    settings, names, originals = ReadOptions(**options), Counter[str](), _Originals(keeps=False)
    for each in _read_all(_search_all(paths), settings, _Labeller(settings, False), True, progress):
        if isinstance(each, Skipped):
            yield each
            continue
        trips = each.trips
        if originals.of(each):
            note = Note("repeats another recording; training and scoring count it once")
            trips = [replace(trip, notes=(*trip.notes, note)) for trip in trips]
        yield from _distinctly_named(trips, names)


class _Read(NamedTuple):
    path: str
    trips: list[Trip]


class _Labeller:
    """Gives trips the intervals of their file of labels, which it reads once.

    Unless ``strict``, a fault in that file is only a note, since nothing will be trained.
    """

    def __init__(self, options: ReadOptions, strict: bool) -> None:
        self._options, self._strict = options, strict
        self._files: dict[str, Any] = {}

    def __call__(self, trips: list[Trip], entry: AnyPath, beside: AnyPath | None) -> list[Trip]:
        if self._options.intervals:
            file: AnyPath = Path(self._options.intervals)
        elif beside is None or self._options.label:
            return trips
        else:
            file = beside
        from .readers.intervals import IntervalFile

        try:
            if str(file) not in self._files:
                self._files[str(file)] = IntervalFile(file)
            trips = self._files[str(file)].label(trips, entry)
        except InputError as error:
            if self._strict:
                raise
            note = Note(f"the labels are not used: {error}", "left out", ["label"])
            trips = [replace(trip, notes=(*trip.notes, note)) for trip in trips]
        if file is beside and not owner(file) and not entry.is_dir():
            # With a folder for each recording, the files tend to have one name.
            folder = entry.resolve().parent.name
            trips = [replace(trip, name=f"{folder}/{trip.name}") for trip in trips]
        return trips


class _Originals:
    """Knows a recording by its values and labels, whatever its name, format or compression.

    Where the caller ``keeps`` the trips anyway, one that is alone in its length needs no checksum.
    """

    def __init__(self, keeps: bool) -> None:
        self._keeps = keeps
        self._paths: dict[str, str] = {}
        self._waiting: dict[int, _Read | None] = {}

    def of(self, read: _Read) -> str | None:
        """The path of an earlier recording that holds the same."""
        length = sum(len(trip.time) for trip in read.trips)
        if self._keeps and self._waiting.setdefault(length, read) is read:
            return None
        if first := self._waiting.get(length):
            self._paths[_checksum(first.trips)], self._waiting[length] = first.path, None
        original = self._paths.setdefault(_checksum(read.trips), read.path)
        return None if original == read.path else original


def _checksum(trips: list[Trip]) -> str:
    """A CRC of each array is many times quicker than a `digest` of it."""
    parts: list[Any] = [[t.label, t.driver, t.rate, list(t.channels)] for t in trips]
    for trip in trips:
        arrays = (
            each for each in (trip.sample_labels, *trip.channels.values()) if each is not None
        )
        parts.append([zlib.crc32(np.ascontiguousarray(each).data) for each in arrays])
    return digest(parts)


def _without(results: list[Found | Skipped], test: Paths) -> list[Found | Skipped]:
    held_out = {path.resolve() for path in search_paths(test)[0]}
    kept = [
        Skipped(str(each.entry), "test data, which is never trained on")
        if isinstance(each, Found) and held_out and each.entry.resolve() in held_out
        else each
        for each in results
    ]
    if kept != results and not any(isinstance(each, Found) for each in kept):
        first = next(each.entry for each in results if isinstance(each, Found))
        raise InputError(
            f"{first}: is also test data, and nothing else is left to train on; "
            "give --test other recordings"
        )
    return kept


def _is_frame(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _distinctly_named(trips: Iterable[Trip], seen: Counter[str] | None = None) -> list[Trip]:
    seen = Counter() if seen is None else seen
    named = []
    for trip in trips:
        seen[trip.name] += 1
        count = seen[trip.name]
        named.append(trip if count == 1 else replace(trip, name=f"{trip.name} ({count})"))
    return named


def _search_all(paths: Paths) -> list[Found | Skipped]:
    everything: dict[Path | str, Found | Skipped] = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        with reading(path):
            if not path.exists():
                raise InputError(f"{path}: does not exist")
            for each in _search_some(path):
                key = each.entry.resolve() if isinstance(each, Found) else each.path
                everything.setdefault(key, each)
    found = [each for each in everything.values() if isinstance(each, Found)]
    if not found and everything:
        raise InputError(f"{next(iter(everything))}: cannot be read: it is {INTERVALS}")
    used = {str(each.labels) for each in found}
    return [each for key, each in everything.items() if key not in used]


def _search_some(root: AnyPath) -> list[Found | Skipped]:
    results = list(search(root))
    skipped = [each for each in results if isinstance(each, Skipped)]
    if len(skipped) < len(results) or skipped == [Skipped(str(root), INTERVALS)]:
        return results
    if not root.is_dir():
        raise InputError(f"{root}: cannot be read: it is {skipped[0].reason}")
    examples = "; ".join(f"{Path(path).name}: {why}" for path, why, _ in skipped[:3])
    raise InputError(f"{root}: holds no recordings" + (f" ({examples})" if examples else ""))


def _read_all(
    results: Sequence[Found | Skipped],
    options: ReadOptions,
    labeller: _Labeller,
    go_on: bool,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[_Read | Skipped]:
    """With ``go_on``, or where a file may well be no recording, a failure is not raised."""
    for done, each in enumerate(results):
        if progress:
            progress(done, len(results))
        if isinstance(each, Skipped):
            yield each
            continue
        if options.intervals and each.entry.resolve() == Path(options.intervals).resolve():
            continue
        try:
            if each.reader.read is None:
                assert isinstance(each.entry, Path)
                with open_zip(each.entry) as root:
                    yield from _read_all(_search_some(root), options, labeller, go_on)
            else:
                trips = each.reader.read(each.entry, options)
                yield _Read(str(each.entry), labeller(trips, each.entry, each.labels))
        except InputError as error:
            if each.certain and not go_on:
                raise
            yield Skipped(str(each.entry), str(error).removeprefix(f"{each.entry}: "), True)
    if progress:
        progress(len(results), len(results))
