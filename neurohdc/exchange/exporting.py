"""What the exporters share."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..errors import GraphError
from ..graph import Graph, LifLayer

HOST_KEY = "neurohdc"
"""The name under which an exported file describes what the host does."""
LICENCE_KEY = "licence"


def carried_layers(
    graph: Graph, format_name: str, obstacle: Callable[[LifLayer], str | None]
) -> list[LifLayer]:
    """The layers of ``graph``; or a `GraphError` that names each one that the format lacks."""
    layers, refusals = [], []
    for layer in graph.layers:
        reason: str | None
        if not isinstance(layer, LifLayer):
            reason = "it holds resonators with graded spikes"
        elif layer.obstacle("loihi2"):
            reason = "it has Loihi 1's refractory period or voltage floor"
        else:
            reason = obstacle(layer)
            layers.append(layer)
        if reason:
            refusals.append(f"layer {layer.name!r}: {reason}")
    if refusals:
        raise GraphError(f"{format_name} cannot carry {'; nor '.join(refusals)}")
    return layers


def input_weights(layer: LifLayer) -> np.ndarray:
    """What a spike adds to a neuron, in the threshold's units: int16 shaped (neurons, sources)."""
    return layer.synapses.to_dense().T.astype(np.int16) * np.int16(2 << layer.synapses.exponent)
