"""Comparing a backend with the fast one, spike by spike."""

from dataclasses import asdict, dataclass
from typing import Any

from ..backends import Backend, Progress, get_backend, no_progress
from ..backends.verify import LayerComparison, compare
from ..graph import Graph, Probes
from ..graph.spikes import as_spikes
from ..storage import State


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
    graph: Graph,
    spikes: Any,
    backend: str | Backend,
    progress: Progress = no_progress,
    layers: Probes = None,
) -> Verification:
    """Run the same input on ``fast`` and on ``backend``, and compare the output of every layer.

    The input is any that `simulate` takes. ``layers`` may name others, or ``"NAME.voltage"``.
    """
    spikes, probes = as_spikes(spikes, graph), graph.probes(layers)
    theirs = get_backend(backend).run(graph, spikes, probes, progress=progress)
    ours = get_backend().run(graph, spikes, probes)
    compared = [
        compare(graph, probe, own, other, spikes.episodes)
        for probe, own, other in zip(probes, ours.outputs, theirs.outputs, strict=True)
    ]
    speeds = theirs.steps_per_second, ours.steps_per_second
    return Verification(theirs.backend, graph.target, spikes.steps, compared, *speeds)
