"""Counting what a spiking network and its host do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..backends import Backend, get_backend
from ..data.conditioning import Feature
from ..graph import (
    Connection,
    Convolution,
    Direct,
    Edge,
    Graph,
    SumLayer,
    deployed_fan_out,
    lower_delays,
)
from ..graph.columns import whole_fan_out
from ..graph.spikes import as_spikes
from ..network.network import SpikingNetwork
from ..network.workload import Workload
from ..series.windows import Windows

_BYTES_OF_A_NEURON = 12
"""Its current, its voltage and its bias, each held in 32 bits."""


@dataclass(frozen=True)
class ConnectionActivity:
    """What the spikes of ``source`` cost in one connection, over a run.

    ``synops`` counts every deployed synapse that a spike reaches, whatever its weight. Those whose
    weight is not zero are ``effective_macs`` if the spikes are graded, or else ``effective_acs``.
    A direct connection has no synapses.
    """

    source: str
    spikes_in: int
    synops: int
    effective_acs: int
    effective_macs: int


@dataclass(frozen=True)
class LayerActivity:
    """Totals over a run, and over the layer's ``connections``."""

    name: str
    spikes_in: int
    synops: int
    neuron_updates: int
    spikes: int
    effective_acs: int
    effective_macs: int = 0
    connections: tuple[ConnectionActivity, ...] = field(default=(), compare=False)


def count_activity(
    graph: Graph, spikes: Any, backend: str | Backend = "fast"
) -> list[LayerActivity]:
    """What each layer does on this input, counted from the spikes that ``backend`` gives.

    On ``loihi1`` that is with delays lowered, so any relay neurons are one more layer, the last.
    A spike is charged its whole way as it is sent, even if the run ends before it arrives.
    """
    spikes, lowering = as_spikes(spikes, graph), lower_delays(graph)
    run = get_backend(backend).count(graph, spikes, np.array([[0, spikes.steps]]), None)
    lines = np.bincount(spikes.sources, minlength=spikes.n_sources)
    sent = np.concatenate([lines, *(counts[0] for counts in run.outputs)])
    copies, relays = sent[lowering.copies[0]], sent[lowering.relays[0]]
    sent, graph = np.concatenate([lines, copies, sent[len(lines) :], relays]), lowering.graph
    ends = np.cumsum([node.size for node in graph.nodes.values()])
    by_name = dict(zip(graph.nodes, np.split(sent, ends[:-1]), strict=True))
    feeding: dict[str, list[ConnectionActivity]] = {layer.name: [] for layer in graph.layers}
    for edge in graph.edges:
        feeding[edge.target.name].append(_carried(edge, by_name[edge.source.name], graph.target))
    return [
        LayerActivity(
            name=name,
            spikes_in=sum(int(by_name[source].sum()) for source in {each.source for each in parts}),
            synops=sum(each.synops for each in parts),
            neuron_updates=graph.nodes[name].size * spikes.steps,
            spikes=int(by_name[name].sum()),
            effective_acs=sum(each.effective_acs for each in parts),
            effective_macs=sum(each.effective_macs for each in parts),
            connections=tuple(parts),
        )
        for name, parts in feeding.items()
    ]


def _carried(edge: Edge, sent: np.ndarray, target: str) -> ConnectionActivity:
    connection, effective = edge.connection, 0
    if isinstance(connection, Convolution):
        effective = int(sent @ connection.fan_out)
    elif not isinstance(connection, Direct):
        synapses = connection.expanded()
        zeros = np.searchsorted(synapses.offsets, np.flatnonzero(synapses.weights == 0), "right")
        effective = int(sent @ synapses.fan_out - sent[zeros - 1].sum())
    synops = int(sent @ deployed_fan_out(connection, target))
    acs, macs = (0, effective) if edge.graded else (effective, 0)
    return ConnectionActivity(edge.source.name, int(sent.sum()), synops, acs, macs)


def graph_workload(graph: Graph, activity: Sequence[LayerActivity]) -> Workload:
    """NeuroBench's view of a run: each connection is a whole matrix or kernel of one-byte weights.

    Relay neurons add what they do and their state, but no matrix.
    """
    steps, total = activity[0].neuron_updates // graph.layers[0].size, Workload()
    for edge in graph.edges:
        pairs, weights, used = _matrix(edge.connection)
        total += Workload(
            dense_operations=pairs * steps,
            weights=weights,
            zero_weights=weights - used,
            footprint_bytes=weights,
        )
    for layer, did in zip(lower_delays(graph).graph.layers, activity, strict=True):
        total += Workload(
            effective_acs=did.effective_acs,
            effective_macs=did.effective_macs,
            neuron_updates=did.neuron_updates,
            active_outputs=did.spikes,
            footprint_bytes=_BYTES_OF_A_NEURON * layer.size,
        )
    return total


def _matrix(connection: Connection) -> tuple[int, int, int]:
    """The pairs of a weight and an input in a step, the weights, and those that are not zero."""
    if isinstance(connection, Direct):
        return 0, 0, 0
    if isinstance(connection, Convolution):
        kernel = connection.kernel
        return int(whole_fan_out(connection).sum()), kernel.size, int(np.count_nonzero(kernel))
    listed = connection.expanded().weights
    size = max(connection.n_sources * connection.n_targets, len(listed))
    return size, size, int(np.count_nonzero(listed))


def code_workload(code: Any, windows: Windows) -> Workload:
    """What the host does, and stores, to turn conditioned ``windows`` into input spikes."""
    return Workload(
        encoder_operations=code.operations(windows), footprint_bytes=code.footprint_bytes
    )


def host_operations(
    features: Sequence[Feature], network: SpikingNetwork, windows: Windows, output_spikes: int = 0
) -> dict[str, int]:
    """What the host does around a network for trimmed ``windows``, by stage.

    It adds up each voltage of a summing head, or else each of the ``output_spikes``, and scales
    each output of a decision.
    """
    last, steps = next(iter(network.graphs.values())).layers[-1], len(windows.samples)
    additions = steps * last.size if isinstance(last, SumLayer) else output_spikes
    return {
        "conditioning_operations": conditioning_operations(features) * steps,
        "encoder_operations": network.code.operations(windows),
        "readout_operations": additions + len(windows) * network.sizes[1],
    }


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
