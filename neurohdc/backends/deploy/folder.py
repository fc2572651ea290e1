"""A graph with an input and the spikes that it must give. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...graph import Graph, Layer, Probe, Spikes
from ...storage import State, load_state, save_state
from ..hardware import Hardware
from ..interface import Progress, no_progress
from ..measurement import Measurement, graph_digest
from ..vendor.backend import VendorBackend

EXPECTED_FILE = "expected.npz"

_VERSION = 1
_MOST_DELAY = 4
_ROWS_AT_ONCE = 4096


def packed(raster: np.ndarray) -> np.ndarray:
    """Binary spikes as eight neurons to a byte; graded spikes as they are."""
    return np.packbits(raster, axis=1) if raster.dtype == bool else raster


def unpacked(rows: np.ndarray, layer: Layer) -> np.ndarray:
    binary = layer.dtype(layer.output).kind == "b"
    return np.unpackbits(rows, axis=1, count=layer.size) if binary else rows


@dataclass(frozen=True)
class Difference:
    """How the spikes of a layer differ from the expected ones.

    ``delay`` is set when they are the same spikes, only that many steps late (or early, below 0).
    """

    layer: str
    mismatches: int
    first_row: int
    delay: int | None

    def __str__(self) -> str:
        text = f"layer {self.layer!r}: {self.mismatches:,} mismatches from row {self.first_row} on"
        if self.delay is None:
            return text
        late = "late" if self.delay > 0 else "early"
        return f"{text}; the first episode has the expected spikes, {late} by {abs(self.delay)}"


@dataclass(frozen=True, eq=False)
class Outcome:
    """A run of a deployment. ``recorded`` has the `packed` raster of each compared layer."""

    measurement: Measurement
    differences: list[Difference]
    recorded: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Deployment:
    """The data of a deployed folder. ``expected`` has the `packed` raster of each layer."""

    graph: Graph
    spikes: Spikes
    expected: list[np.ndarray]
    model: str
    data_seconds: float
    hardware: Hardware

    def save(self, folder: Path) -> None:
        self.graph.save(folder / "graph.npz")
        save_state(folder / "input.npz", "spike input", _VERSION, asdict(self.spikes))
        expected = {
            "graph": graph_digest(self.graph),
            "rasters": self.expected,
            "model": self.model,
            "data_seconds": self.data_seconds,
            "hardware": asdict(self.hardware),
        }
        save_state(folder / EXPECTED_FILE, "deployment", _VERSION, expected)

    @classmethod
    def load(cls, folder: str | Path) -> Deployment:
        folder = Path(folder)
        graph = Graph.load(folder / "graph.npz")
        spikes = load_state(folder / "input.npz", "spike input", _VERSION, lambda s: Spikes(**s))

        def build(state: State) -> tuple[str, Deployment]:
            hardware, seconds = Hardware(**state["hardware"]), float(state["data_seconds"])
            rasters = list(state["rasters"])
            return state["graph"], cls(graph, spikes, rasters, state["model"], seconds, hardware)

        digest, deployment = load_state(folder / EXPECTED_FILE, "deployment", _VERSION, build)
        if digest != graph_digest(graph) or {len(r) for r in deployment.expected} != {spikes.steps}:
            raise InputError(f"{folder}: its files are from different deployments; deploy again")
        return deployment

    def run(
        self, backend: VendorBackend, all_layers: bool = True, progress: Progress = no_progress
    ) -> Outcome:
        """Run on ``backend``, and compare the spikes of every layer, or else of the last."""
        indices = range(len(self.graph.layers))[0 if all_layers else -1 :]
        recorded = {index: np.zeros_like(self.expected[index]) for index in indices}

        def keep(probe: Probe, row: int, raster: np.ndarray) -> None:
            recorded[probe.layer][row : row + len(raster)] = packed(raster)

        run = backend.stream(self.graph, self.spikes, keep, indices, progress)
        differences = [self._difference(index, recorded[index]) for index in indices]
        names = {index: self.graph.layers[index].name for index in indices}
        measurement = Measurement(
            model=self.model,
            graph=graph_digest(self.graph),
            target=self.graph.target,
            backend=run.backend,
            system=backend.hardware.system(self.graph.target) if backend.hardware else "simulator",
            steps=run.steps,
            data_seconds=self.data_seconds,
            layers=list(names.values()),
            spikes=sum(self._count(index, self.expected[index]) for index in indices),
            mismatches=sum(difference.mismatches for difference in differences if difference),
            seconds=run.seconds,
            chip=run.chip,
        )
        by_name = {names[index]: rows for index, rows in recorded.items()}
        return Outcome(measurement, [found for found in differences if found], by_name)

    def _count(self, index: int, rows: np.ndarray) -> int:
        pieces = (rows[row : row + _ROWS_AT_ONCE] for row in range(0, len(rows), _ROWS_AT_ONCE))
        layer = self.graph.layers[index]
        return sum(int(np.count_nonzero(unpacked(piece, layer))) for piece in pieces)

    def _difference(self, index: int, recorded: np.ndarray) -> Difference | None:
        wrong = recorded ^ self.expected[index]
        if not wrong.any():
            return None
        # The chips' input and output may add steps that the simulators do not have.
        first_end = self.spikes.episodes[self.spikes.episodes > 0][0]
        rows = np.arange(_MOST_DELAY, first_end - _MOST_DELAY)
        expected = self.expected[index][rows]
        delays = sorted(range(-_MOST_DELAY, _MOST_DELAY + 1), key=abs) if expected.any() else []
        delay = next((d for d in delays if np.array_equal(recorded[rows + d], expected)), None)
        name, first_row = self.graph.layers[index].name, int(wrong.any(axis=1).argmax())
        return Difference(name, self._count(index, wrong), first_row, delay or None)
