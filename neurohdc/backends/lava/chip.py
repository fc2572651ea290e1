"""What Lava simulates on a CPU but cannot put on a Loihi 2, beside what `check_fit` finds."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np

from ...errors import GraphError
from ...graph import Graph, Spikes
from ...graph.columns import keeps_kernel

CONV_INPUT_BITS = 16
"""Of a graded spike, in every published use of ``PyToN3ConvAdapter``."""


def _delta(layer: Any) -> str | None:
    if layer.input_exponent < layer.state_exponent:
        return "its input_exponent is below its state_exponent; raise it, and the threshold too"
    return None


def _direct(connection: Any) -> str:
    return "spikes reach a neuron core only through synapses; use Synapses, which take one step"


_OBSTACLES: dict[str, Callable[[Any], str | None]] = {
    "delta": _delta,
    "direct": _direct,
}


def chip_obstacles(graph: Graph) -> Iterator[str]:
    """Each node that keeps ``graph`` off the chip whatever its size, with the remedy."""
    nodes: list[tuple[str, Any]] = [(f"layer {each.name!r}", each) for each in graph.layers]
    for source, target, _, connection in graph.edges:
        nodes.append((f"the connection from {source.name!r} to {target.name!r}", connection))
    for label, node in nodes:
        if node.kind in _OBSTACLES and (reason := _OBSTACLES[node.kind](node)):
            yield f"{label}: {reason}"


def _too_wide(graph: Graph, spikes: Spikes) -> Iterator[str]:
    if spikes.values is None:
        return
    most = 2 ** (CONV_INPUT_BITS - 1)
    wide = spikes.sources[(spikes.values < -most) | (spikes.values >= most)]
    convolved = {
        edge.source
        for edge in graph.edges
        if edge.graded and keeps_kernel(edge.connection, "loihi2")
    }
    for each in graph.inputs:
        lines = graph.lines(each)
        if each in convolved and np.any((wide >= lines.start) & (wide < lines.stop)):
            yield (
                f"input {each.name!r}: the host sends a convolution values from {-most} to "
                f"{most - 1}; scale the input down"
            )


def check_for_chip(graph: Graph, spikes: Spikes) -> None:
    if reasons := [*chip_obstacles(graph), *_too_wide(graph, spikes)]:
        raise GraphError(f"Lava can simulate this, but a Loihi 2 cannot run {'. '.join(reasons)}")
