"""The one cache: results and models that survive an interruption, and facts to go with them."""

import json
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .. import __version__
from ..data.conditioning import needed_channels
from ..data.framing import Framing, TripWindows
from ..data.trip import Trip
from ..parallel import worker_count
from ..storage import State, digest, write_text
from .recipe import Recipe
from .style import StyleModel


class Records:
    """A folder with a JSON file for each finished measurement, named by all that it depends on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def find(self, key: State) -> State | None:
        """The result stored under ``key``, if there is a whole one."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.loads(self.path(key).read_text("utf-8"))["result"]
        return None

    def store(self, key: State, result: State) -> State:
        """Store ``result``, and return it as `find` will."""
        text = json.dumps({"key": key, "result": result})
        write_text(self.path(key), text)
        return json.loads(text)["result"]

    def get(self, key: State, measure: Callable[[], State]) -> State:
        """The result stored under ``key``, or else that of ``measure()``, which is then stored."""
        found = self.find(key)
        return self.store(key, measure()) if found is None else found

    def path(self, key: State, suffix: str = ".json") -> Path:
        return self.folder / f"{digest([__version__, key])[:20]}{suffix}"


@dataclass(frozen=True)
class StoredRecipe(Recipe):
    """A `Recipe` that loads a model from the `Records` in ``folder`` if it has fitted it before.

    A stored spiking model loads without the packages that trained it.
    """

    folder: str | Path = "models"

    def path(self, framing: Framing, cut: TripWindows) -> Path:
        """The model's file, named by the settings and by the training windows."""
        windows = cut.windows.trimmed()
        framed = needed_channels(framing.features), framing.rate, framing.window, framing.hop
        key = {"recipe": [self.kind, self.seed, dict(self.params)], "framing": framed}
        key["windows"] = windows.samples, windows.spans, cut.labels, cut.drivers
        return Records(self.folder).path(key, ".npz")

    def fit(self, framing: Framing, cut: TripWindows) -> StyleModel:
        if not (path := self.path(framing, cut)).exists():
            super().fit(framing, cut).save(path)
        return StyleModel.load(path)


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
