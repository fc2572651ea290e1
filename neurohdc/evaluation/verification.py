"""Comparing a backend with the fast one, spike by spike."""

from dataclasses import asdict, dataclass

import numpy as np

from ..backends import Backend, Progress, get_backend, no_progress
from ..graph import Graph, Spikes
from ..storage import State


@dataclass(frozen=True)
class LayerComparison:
    name: str
    spikes: int
    mismatches: int


@dataclass(frozen=True)
class Verification:
    """``spikes`` are the fast backend's; a mismatch is one neuron in one step that differs."""

    backend: str
    target: str
    steps: int
    layers: list[LayerComparison]
    steps_per_second: float
    fast_steps_per_second: float

    @property
    def spikes(self) -> int:
        return sum(layer.spikes for layer in self.layers)

    @property
    def mismatches(self) -> int:
        return sum(layer.mismatches for layer in self.layers)

    def summary(self) -> State:
        return asdict(self) | {"spikes": self.spikes, "mismatches": self.mismatches}


def verify(
    graph: Graph, spikes: Spikes, backend: str | Backend, progress: Progress = no_progress
) -> Verification:
    """Run the same input on ``fast`` and on ``backend``, and compare every layer."""
    theirs = get_backend(backend).run(graph, spikes, progress=progress)
    ours = get_backend().run(graph, spikes)
    layers = [
        LayerComparison(layer.name, int(np.count_nonzero(own)), int(np.count_nonzero(own != other)))
        for layer, own, other in zip(graph.layers, ours.outputs, theirs.outputs, strict=True)
    ]
    speeds = theirs.steps_per_second, ours.steps_per_second
    return Verification(theirs.backend, graph.target, spikes.steps, layers, *speeds)
