"""Find recordings under the paths that a user names, and read them."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from .trip import Trip
from .uah import is_uah_trip, read_uah_trip

Paths = str | Path | Iterable[str | Path]


def find_recordings(paths: Paths) -> list[Path]:
    """Every recording at or under ``paths``, once each, in a fixed order. Nothing is parsed."""
    found: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.exists():
            raise InputError(f"{path}: does not exist")
        recordings = _search(path, set())
        if not recordings:
            raise InputError(f"{path}: holds no recordings")
        found.update({recording.resolve(): recording for recording in recordings})
    return list(found.values())


def _search(path: Path, visited: set[Path]) -> list[Path]:
    if not path.is_dir() or path.resolve() in visited:
        return []
    visited.add(path.resolve())
    if is_uah_trip(path):
        return [path]
    return [found for child in sorted(path.iterdir()) for found in _search(child, visited)]


def read_recording(path: Path) -> list[Trip]:
    """The trips of one recording found by `find_recordings`."""
    try:
        return [read_uah_trip(path)]
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})") from error


def read_trips(paths: Paths) -> list[Trip]:
    """Read every trip at or under ``paths``. One that cannot be read raises `InputError`."""
    return [trip for path in find_recordings(paths) for trip in read_recording(path)]
