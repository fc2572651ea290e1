"""Counting what a spiking network does."""

from dataclasses import dataclass

import numpy as np

from ..backends import get_backend
from ..graph import Graph, ResonatorLayer, Spikes, deployed_fan_out


@dataclass(frozen=True)
class LayerActivity:
    """Totals over a run.

    ``synops`` counts every deployed synapse that a spike reaches, whatever its weight.
    """

    name: str
    spikes_in: int
    synops: int
    neuron_updates: int
    spikes: int


def count_activity(graph: Graph, spikes: Spikes) -> list[LayerActivity]:
    """What each layer does on this input, counted on the fast backend."""
    whole_run = np.array([[0, spikes.steps]])
    sent = [counts[0] for counts in get_backend().count(graph, spikes, whole_run, None).outputs]
    received = [np.bincount(spikes.sources, minlength=spikes.n_sources), *sent[:-1]]
    activity = []
    for layer, arriving, leaving in zip(graph.layers, received, sent, strict=True):
        fan_out = deployed_fan_out(layer.synapses).astype(np.int64)
        if isinstance(layer, ResonatorLayer):
            fan_out += deployed_fan_out(layer.imaginary)
        totals = (arriving.sum(), arriving @ fan_out, layer.size * spikes.steps, leaving.sum())
        activity.append(LayerActivity(layer.name, *map(int, totals)))
    return activity
