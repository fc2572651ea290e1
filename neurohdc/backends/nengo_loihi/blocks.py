"""A graph as nengo-loihi's blocks, one for each core. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np
from nengo_loihi.block import Axon, LoihiBlock, Synapse, SynapseConfig
from nengo_loihi.builder import Model
from nengo_loihi.inputs import SpikeInput
from nengo_loihi.probe import LoihiProbe
from scipy.sparse import csr_matrix

from ...graph import Connection, Convolution, Core, Edge, Graph, LifLayer, Probe, place
from ...graph.columns import BASES, is_dense
from ...graph.limits import INPUT_SHIFT, STATE_BITS
from ...graph.placement import cores_of

_SPARSE_FORMAT, _DENSE_FORMAT = 0, 3
_KEYS = {"spikes": "spiked", "current": "current", "voltage": "voltage"}


class _Home(NamedTuple):
    """Some ``neurons`` of a layer or lines of an input, as the ``span`` of a block."""

    block: Any
    span: slice
    neurons: np.ndarray
    index_bits: int = 0


class Blocks:
    """The ``model`` of a ``loihi1`` graph without delays, placed as `place` says."""

    def __init__(self, graph: Graph, probes: Sequence[Probe]) -> None:
        self.model, host = Model(), SpikeInput(graph.n_inputs)
        self._homes: dict[str, list[_Home]] = {name: [] for name in graph.nodes}
        for each in graph.inputs:
            lines = graph.lines(each)
            span = slice(lines.start, lines.stop)
            self._homes[each.name].append(_Home(host, span, np.arange(each.size)))
        for core in cores_of(graph, place(graph, probes)):
            self._add_block(graph, core)
        for edge in graph.edges:
            self._connect(edge)
        if host.axons:  # the chip's builder refuses an input that nothing hears
            self.model.add_input(host)
        for index, variable in probes:
            blocks, spans, neurons, _ = zip(*self._homes[graph.layers[index].name])
            order = np.argsort(np.concatenate(neurons))
            self.model.add_probe(LoihiProbe(blocks, _KEYS[variable], spans, reindexing=order))
        self._resetting = [x for x in graph.layers if isinstance(x, LifLayer) and x.reset_interval]

    def reset_in(self, step: int) -> list[tuple[Any, slice]]:
        """The neurons that the host must zero ahead of this step of the chip."""
        due = (x for x in self._resetting if step % x.reset_interval == x.reset_offset)
        return [(home.block, home.span) for layer in due for home in self._homes[layer.name]]

    def _add_block(self, graph: Graph, core: Core) -> None:
        label = ", ".join(f"{graph.layers[p.layer].name}[{p.start}:{p.stop}]" for p in core.pieces)
        block, stop = LoihiBlock(core.use["neurons"], label=label), 0
        neurons = block.compartment
        for name in ("decay_u", "decay_v", "refract_delay", "vth", "bias"):
            setattr(neurons, name, np.zeros(block.n_neurons, np.int32))
        neurons.scale_u = neurons.scale_v = False
        neurons.noise_exp = 1  # noise is off, but the chip's builder writes this less one
        for piece in core.pieces:
            layer, start, stop = graph.layers[piece.layer], stop, stop + len(piece.neurons)
            assert isinstance(layer, LifLayer)
            span = slice(start, stop)
            neurons.decay_u[span], neurons.decay_v[span] = layer.current_decay, layer.voltage_decay
            neurons.refract_delay[span] = layer.refractory
            neurons.vth[span] = layer.threshold << INPUT_SHIFT
            neurons.bias[span] = (layer.bias << layer.bias_exponent)[piece.neurons]
            neurons.vmin, neurons.vmax = 1 - 2**layer.floor_exponent, 2**STATE_BITS - 1
            self._homes[layer.name].append(_Home(block, span, piece.neurons, piece.index_bits))
        self.model.add_block(block)

    def _connect(self, edge: Edge) -> None:
        """Give each block of the target one axon from each source that it hears."""
        synapses, dense = edge.connection.expanded(), is_dense(edge.connection)
        values = (2 * synapses.weights.astype(np.int32)) << (INPUT_SHIFT + synapses.exponent)
        shape = synapses.n_sources, synapses.n_targets
        matrix = csr_matrix((values, synapses.targets, synapses.offsets), shape).tocsc()
        for home in self._homes[edge.target.name]:
            weights = matrix[:, home.neurons].tocsr()
            heard = (np.diff(weights.indptr) > 0) | dense
            if not heard.any():
                continue
            synapse = _synapse(edge.connection, weights[heard], home, dense)
            home.block.add_synapse(synapse)
            axon_of_source = np.where(heard, np.cumsum(heard) - 1, -1)
            for sender in self._homes[edge.source.name]:
                if heard[sender.neurons].any():
                    axons = np.full(sender.block.n_neurons, -1)
                    axons[sender.span] = axon_of_source[sender.neurons]
                    axon = Axon(int((axons >= 0).sum()))
                    axon.target = synapse
                    axon.set_compartment_axon_map(axons)
                    sender.block.add_axon(axon)


def _synapse(connection: Connection, matrix: Any, home: _Home, dense: bool) -> Any:
    """From a CSR matrix with a row for each axon."""
    if dense:
        weights = list(matrix.toarray())
        indices = [np.arange(matrix.shape[1])] * len(weights)
    else:
        weights, indices = (np.split(x, matrix.indptr[1:-1]) for x in (matrix.data, matrix.indices))
    synapse, row_of_axon, bases = Synapse(len(weights), label=home.block.label), None, None
    if isinstance(connection, Convolution):
        # The places of an image have the same rows, each moved along by its axon's base.
        bases = np.array([row[0] % BASES for row in indices])
        indices = [row - base for row, base in zip(indices, bases)]
        rows = [w.tobytes() + i.tobytes() for w, i in zip(weights, indices)]
        _, kept, row_of_axon = np.unique(np.array(rows, object), True, True)
        weights, indices = [weights[row] for row in kept], [indices[row] for row in kept]
    indices = [row + home.span.start for row in indices]
    synapse.set_population_weights(weights, indices, row_of_axon, bases, pop_type=0)
    synapse.weights = [row.astype(np.int32) for row in synapse.weights]  # it made them floats
    synapse.format(
        compression=_DENSE_FORMAT if dense else _SPARSE_FORMAT,
        weight_exp=connection.exponent,
        idx_bits=SynapseConfig.INDEX_BITS_MAP.index(home.index_bits),
    )
    return synapse
