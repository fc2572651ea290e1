"""Find recordings under the paths that a user names, and read them."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from .comma import comma_logs, read_comma_trip
from .files import Entry, ZipEntry, open_zip, reading
from .labels import unify_labels
from .options import ReadOptions
from .search import Found, Skipped, search
from .trip import Trip
from .ts import read_ts_trips
from .uah import read_uah_trip

Paths = str | Path | Iterable[str | Path]
Progress = Callable[[int, int], None]


def find_recordings(paths: Paths) -> list[Path]:
    """Every recording at or under ``paths``, once each, in a fixed order. Nothing is parsed."""
    return [Path(str(each.entry)) for each in _search_all(paths) if isinstance(each, Found)]


def read_recording(path: str | Path, **options: Any) -> list[Trip]:
    """The trips of one recording found by `find_recordings`. ``options`` are `ReadOptions`."""
    found = next(each for each in _search_all(path) if isinstance(each, Found))
    return list(_read(found, ReadOptions(**options), None))


def read_trips(data: Any, *, progress: Progress | None = None, **options: Any) -> list[Trip]:
    """Read every trip at or under some paths, or in pandas DataFrames.

    ``options`` are those of `ReadOptions`: ``label``, ``driver``, ``trip``, ``time``,
    ``channels``, ``rate`` and ``columns``. A recording that cannot be read raises `InputError`.
    """
    settings = ReadOptions(**options)
    items = [data] if isinstance(data, str | Path) or _is_frame(data) else list(data)
    trips: list[Trip] = []
    for found in _counted(_search_all([item for item in items if not _is_frame(item)]), progress):
        if isinstance(found, Found):
            trips += _read(found, settings, None)
    for frame in filter(_is_frame, items):
        from .table_trips import read_table_trips
        from .tables import frame_table

        trips += read_table_trips(frame_table(frame), settings)
    return _distinctly_named(unify_labels(trips))


def survey(
    paths: Paths, *, progress: Progress | None = None, **options: Any
) -> Iterator[Trip | Skipped]:
    """Every trip at or under ``paths``, and every file that is not one or cannot be read."""
    settings, names = ReadOptions(**options), Counter[str]()
    for found in _counted(_search_all(paths), progress):
        skipped = [found] if isinstance(found, Skipped) else []
        if isinstance(found, Found):
            yield from _distinctly_named(_read_or_skip(found, settings, skipped), names)
        yield from skipped


def _counted(
    results: list[Found | Skipped], progress: Progress | None
) -> Iterator[Found | Skipped]:
    for done, result in enumerate(results, 1):
        yield result
        if progress:
            progress(done, len(results))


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
    return list(everything.values())


def _search_some(root: Entry) -> list[Found | Skipped]:
    results = list(search(root))
    skipped = [each for each in results if isinstance(each, Skipped)]
    if len(skipped) < len(results):
        return results
    if not root.is_dir():
        raise InputError(f"{root}: cannot be read: it is {skipped[0].reason}")
    examples = "; ".join(f"{Path(path).name}: {why}" for path, why, _ in skipped[:3])
    raise InputError(f"{root}: holds no recordings" + (f" ({examples})" if examples else ""))


def _read_or_skip(found: Found, options: ReadOptions, skipped: list[Skipped] | None) -> list[Trip]:
    """Unless ``skipped`` is None, a failure is added to it rather than raised."""
    try:
        return _read(found, options, skipped)
    except InputError as error:
        if skipped is None:
            raise
        skipped.append(Skipped(str(found.entry), str(error).removeprefix(f"{found.entry}: "), True))
        return []


def _read(found: Found, options: ReadOptions, skipped: list[Skipped] | None) -> list[Trip]:
    entry, kind = found
    if kind == "zip":
        assert isinstance(entry, Path)
        with open_zip(entry) as root:
            trips = []
            for member in _search_some(root):
                if isinstance(member, Found):
                    trips += _read_or_skip(member, options, skipped)
                elif skipped is not None:
                    skipped.append(member)
            return trips
    # The readers of tables are slow to import.
    if kind == "table":
        from .table_trips import read_table_trips
        from .tables import open_table

        return read_table_trips(open_table(entry), options)
    is_zip = isinstance(entry, ZipEntry) and entry.suffix.lower() == ".zip"
    name = entry.stem if is_zip else entry.resolve().name
    if kind == "export":
        from .exports import read_export

        trips = [read_export(entry, name, options)]
    elif kind == "comma":
        trips = [read_comma_trip(comma_logs(entry) or entry, name)]
    else:
        trips = read_ts_trips(entry) if kind == "ts" else [read_uah_trip(entry, name)]
    return [trip.only(options.channels) for trip in trips] if options.channels else trips
