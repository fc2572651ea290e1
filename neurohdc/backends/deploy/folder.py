"""A graph with an input and the spikes that it must give. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...graph import Graph, Probe, Spikes
from ...graph.packing import Packing
from ...storage import State, load_state, save_state
from ..hardware import Hardware
from ..interface import Progress, no_progress
from ..measurement import Measurement, graph_digest
from ..vendor.backend import VendorBackend
from ..verify import LayerComparison, compare, packed

EXPECTED_FILE = "expected.npz"

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Outcome:
    """A run of a deployment. ``recorded`` has the `packed` raster of each compared layer."""

    measurement: Measurement
    differences: list[LayerComparison]
    recorded: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Deployment:
    """The data of a deployed folder. ``expected`` has the `packed` output of each layer."""

    graph: Graph
    spikes: Spikes
    expected: list[np.ndarray]
    model: str
    data_seconds: float
    hardware: Hardware
    packing: Packing

    def save(self, folder: Path) -> None:
        self.graph.save(folder / "graph.npz")
        save_state(folder / "input.npz", "spike input", _VERSION, asdict(self.spikes))
        expected = {
            "graph": graph_digest(self.graph),
            "rasters": self.expected,
            "model": self.model,
            "data_seconds": self.data_seconds,
            "hardware": asdict(self.hardware),
            "packing": asdict(self.packing),
        }
        save_state(folder / EXPECTED_FILE, "deployment", _VERSION, expected)

    @classmethod
    def load(cls, folder: str | Path) -> Deployment:
        folder = Path(folder)
        graph = Graph.load(folder / "graph.npz")
        spikes = load_state(folder / "input.npz", "spike input", _VERSION, lambda s: Spikes(**s))

        def build(state: State) -> tuple[str, Deployment]:
            hardware, seconds = Hardware(**state["hardware"]), float(state["data_seconds"])
            rasters, packing = list(state["rasters"]), Packing(**state.get("packing", {}))
            parts = rasters, state["model"], seconds, hardware, packing
            return state["graph"], cls(graph, spikes, *parts)

        digest, deployment = load_state(folder / EXPECTED_FILE, "deployment", _VERSION, build)
        if digest != graph_digest(graph) or {len(r) for r in deployment.expected} != {spikes.steps}:
            raise InputError(f"{folder}: its files are from different deployments; deploy again")
        return deployment

    def run(
        self, backend: VendorBackend, all_layers: bool = True, progress: Progress = no_progress
    ) -> Outcome:
        """Run on ``backend``, and compare the output of every layer, or else the graph's."""
        graph = self.graph
        probes = graph.probes(None if all_layers else list(dict.fromkeys(graph.outputs)))
        recorded = {probe: np.zeros_like(self.expected[probe.layer]) for probe in probes}

        def keep(probe: Probe, row: int, raster: np.ndarray) -> None:
            recorded[probe][row : row + len(raster)] = packed(raster)

        run = backend.stream(graph, self.spikes, keep, probes, progress, self.packing)
        compared = [
            compare(graph, probe, self.expected[probe.layer], rows, self.spikes.episodes)
            for probe, rows in recorded.items()
        ]
        measurement = Measurement(
            model=self.model,
            graph=graph_digest(self.graph),
            target=self.graph.target,
            backend=run.backend,
            system=backend.hardware.system(self.graph.target) if backend.hardware else "simulator",
            steps=run.steps,
            data_seconds=self.data_seconds,
            layers=[each.name for each in compared],
            spikes=sum(each.spikes for each in compared),
            mismatches=sum(each.mismatches for each in compared),
            seconds=run.seconds,
            chip=run.chip,
        )
        by_name = {graph.layers[probe.layer].name: rows for probe, rows in recorded.items()}
        return Outcome(measurement, [each for each in compared if each.mismatches], by_name)
