"""Benchmark results that survive an interruption, and the facts stored beside them."""

import hashlib
import json
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .. import __version__
from ..data.trip import Trip
from ..parallel import worker_count
from ..storage import State, write_text


class Records:
    """A folder with one JSON file for each finished measurement, named by all that it depends on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def get(self, key: State, measure: Callable[[], State]) -> State:
        """The result stored under ``key``, or else that of ``measure()``, which is then stored."""
        name = hashlib.sha256(json.dumps([__version__, key], sort_keys=True).encode()).hexdigest()
        path = self.folder / f"{name[:20]}.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.loads(path.read_text("utf-8"))["result"]
        text = json.dumps({"key": key, "result": measure()})
        write_text(path, text)
        return json.loads(text)["result"]


def trips_digest(trips: Sequence[Trip]) -> str:
    """Changes whenever the trips do."""
    digest = hashlib.sha256()
    for trip in trips:
        digest.update(repr((trip.name, trip.label, trip.driver, list(trip.channels))).encode())
        for values in (trip.time, trip.sample_labels, *trip.channels.values()):
            if values is not None:
                digest.update(values.tobytes())
    return digest.hexdigest()[:16]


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
