"""Counting what a spiking network and its host do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Backend, get_backend
from ..data.conditioning import Feature
from ..graph import Graph, Spikes, deployed_fan_out
from ..network.workload import Workload
from ..series.windows import Windows

_BYTES_OF_A_NEURON = 12
"""Its current, its voltage and its bias, each held in 32 bits."""


@dataclass(frozen=True)
class LayerActivity:
    """Totals over a run.

    ``synops`` counts every deployed synapse that a spike reaches, whatever its weight;
    ``effective_acs`` only those whose weight is not zero.
    """

    name: str
    spikes_in: int
    synops: int
    neuron_updates: int
    spikes: int
    effective_acs: int


def count_activity(
    graph: Graph, spikes: Spikes, backend: str | Backend = "fast"
) -> list[LayerActivity]:
    """What each layer does on this input, counted from the spikes that ``backend`` gives."""
    run = get_backend(backend).count(graph, spikes, np.array([[0, spikes.steps]]), None)
    sent = [counts[0].astype(np.int64) for counts in run.outputs]
    received = [np.bincount(spikes.sources, minlength=spikes.n_sources), *sent[:-1]]
    return [
        LayerActivity(
            name=layer.name,
            spikes_in=int(arriving.sum()),
            synops=sum(int(arriving @ deployed_fan_out(part)) for part in layer.connections),
            neuron_updates=layer.size * spikes.steps,
            spikes=int(leaving.sum()),
            effective_acs=sum(
                int(arriving[part.sources[part.weights != 0]].sum()) for part in layer.connections
            ),
        )
        for layer, arriving, leaving in zip(graph.layers, received, sent, strict=True)
    ]


def graph_workload(graph: Graph, activity: Sequence[LayerActivity]) -> Workload:
    """NeuroBench's view of a run, in which each layer is a whole matrix of one-byte weights."""
    total = Workload()
    for layer, did in zip(graph.layers, activity, strict=True):
        weights = sum(part.n_sources * part.n_targets for part in layer.connections)
        used = sum(int(np.count_nonzero(part.weights)) for part in layer.connections)
        total += Workload(
            dense_operations=weights * did.neuron_updates // layer.size,
            effective_acs=did.effective_acs,
            neuron_updates=did.neuron_updates,
            active_outputs=did.spikes,
            weights=weights,
            zero_weights=weights - used,
            footprint_bytes=weights + _BYTES_OF_A_NEURON * layer.size,
        )
    return total


def code_workload(code: Any, windows: Windows) -> Workload:
    """What the host does, and stores, to turn conditioned ``windows`` into input spikes."""
    return Workload(
        encoder_operations=code.operations(windows), footprint_bytes=code.footprint_bytes
    )


def conditioning_operations(features: Sequence[Feature]) -> int:
    """For one sample. An exponential mean is a subtraction and a multiply-accumulate.

    Each feature also tests for a missing value. A baseline is subtracted, an envelope takes an
    absolute value, and any power and root, and a low-pass has two sections of six operations.

    >>> conditioning_operations([Feature("speed"), Feature("speed", smooth=1, baseline=20)])
    7
    """
    return sum(
        1
        + (feature.minus is not None)
        + (feature.cap is not None)
        + 12 * (feature.cutoff is not None)
        + 2 * bool(feature.smooth)
        + 3 * bool(feature.baseline)
        + (3 if feature.power == 1 else 5) * bool(feature.envelope)
        for feature in features
    )
