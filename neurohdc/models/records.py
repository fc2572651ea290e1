"""Benchmark results that survive an interruption, and the facts stored beside them."""

import json
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .. import __version__
from ..data.trip import Trip
from ..parallel import worker_count
from ..storage import State, digest, write_text


class Records:
    """A folder with a JSON file for each finished measurement, named by all that it depends on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def find(self, key: State) -> State | None:
        """The result stored under ``key``, if there is a whole one."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.loads(self._path(key).read_text("utf-8"))["result"]
        return None

    def store(self, key: State, result: State) -> State:
        """Store ``result``, and return it as `find` will."""
        text = json.dumps({"key": key, "result": result})
        write_text(self._path(key), text)
        return json.loads(text)["result"]

    def get(self, key: State, measure: Callable[[], State]) -> State:
        """The result stored under ``key``, or else that of ``measure()``, which is then stored."""
        found = self.find(key)
        return self.store(key, measure()) if found is None else found

    def _path(self, key: State) -> Path:
        name = digest([__version__, key])
        return self.folder / f"{name[:20]}.json"


def trips_digest(trips: Sequence[Trip]) -> str:
    """Changes whenever the trips do."""
    parts = []
    for trip in trips:
        parts.append(repr((trip.name, trip.label, trip.driver, list(trip.channels))).encode())
        arrays = trip.time, trip.sample_labels, *trip.channels.values()
        parts += [values.tobytes() for values in arrays if values is not None]
    return digest(*parts)[:16]


def machine(*packages: str) -> State:
    """The processor, and the versions of Python, our core and those ``packages`` that are there."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).split(": ")[1]
    versions = {"python": platform.python_version(), "neurohdc": __version__}
    for package in ("numpy", "numba", "scikit-learn", *packages):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {"processor": processor, "cores": worker_count(), "versions": versions}


def save_json(path: str | Path, results: State) -> None:
    write_text(path, json.dumps(results, indent=1, allow_nan=False) + "\n")
