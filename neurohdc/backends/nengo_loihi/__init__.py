"""Loihi 1 through nengo-loihi. NumPy, nengo-loihi and Python 3.8 only: it travels to chip hosts."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ...errors import GraphError, require
from ...graph import Core, Graph, LifLayer, place
from ...graph.limits import INPUT_SHIFT, STATE_BITS
from ...graph.placement import is_dense
from ..vendor.backend import VendorBackend

_SPARSE_FORMAT, _DENSE_FORMAT = 0, 3


class NengoLoihiBackend(VendorBackend):
    """nengo-loihi's integer emulator of Loihi 1, or the chip."""

    name = "nengo-loihi"
    targets = ("loihi1",)
    package = "nengo_loihi"
    runner = f"{__name__}.runner"
    sdk = ("nxsdk", "NxSDK")


def loihi_model(graph: Graph, layers: Sequence[int] = (-1,)) -> Any:
    """A ``nengo_loihi.builder.Model`` with one integer block for each core of a ``loihi1`` graph.

    It has one ``SpikeInput``, and a spike probe for each of ``layers``. Give it to an
    ``EmulatorInterface`` or a ``HardwareInterface``: a ``Simulator`` would discretise it again.
    """
    if graph.target != "loihi1":
        raise GraphError(f"nengo-loihi runs loihi1 graphs, not {graph.target}")
    require("nengo_loihi", extra="nengo-loihi")
    from nengo_loihi.builder import Model
    from nengo_loihi.inputs import SpikeInput
    from nengo_loihi.probe import LoihiProbe
    from scipy.sparse import csr_matrix

    model, cores, source = Model(), place(graph, layers), SpikeInput(graph.n_inputs)
    model.add_input(source)
    senders = [source]
    blocks_by_layer = []
    for index, layer in enumerate(graph.layers):
        assert isinstance(layer, LifLayer)
        synapses = layer.synapses
        values = (2 * synapses.weights.astype(np.int32)) << (INPUT_SHIFT + synapses.exponent)
        shape = synapses.n_sources, synapses.n_targets
        weights = csr_matrix((values, synapses.targets, synapses.offsets), shape).tocsc()
        blocks = []
        for core in (core for core in cores if core.layer == index):
            blocks.append(_block(layer, core))
            _connect(senders, blocks[-1], layer, weights[:, core.start : core.stop].tocsr())
            model.add_block(blocks[-1])
        blocks_by_layer.append(blocks)
        senders = blocks
    for index in layers:
        model.add_probe(LoihiProbe(target=blocks_by_layer[index], key="spiked"))
    return model


def _block(layer: LifLayer, core: Core) -> Any:
    from nengo_loihi.block import LoihiBlock

    size = core.stop - core.start
    block = LoihiBlock(size, label=f"{layer.name}[{core.start}:{core.stop}]")
    neurons = block.compartment
    neurons.decay_u = np.full(size, layer.current_decay, np.int32)
    neurons.decay_v = np.full(size, layer.voltage_decay, np.int32)
    neurons.scale_u = neurons.scale_v = False
    neurons.refract_delay = np.full(size, layer.refractory, np.int32)
    neurons.vth = np.full(size, layer.threshold << INPUT_SHIFT, np.int32)
    neurons.bias = layer.bias[core.start : core.stop] << layer.bias_exponent
    neurons.vmin, neurons.vmax = 1 - 2**layer.floor_exponent, 2**STATE_BITS - 1
    neurons.noise_exp = 1  # noise is off, but the chip's builder writes this less one
    return block


def _connect(senders: list[Any], block: Any, layer: LifLayer, weights: Any) -> None:
    """Give ``block`` one axon from each source that has a synapse in the CSR matrix ``weights``."""
    from nengo_loihi.block import Axon, Synapse

    dense = is_dense(layer.synapses)
    heard = (np.diff(weights.indptr) > 0) | dense
    if not heard.any():
        return
    synapse = Synapse(int(heard.sum()), label=block.label)
    synapse.set_weights(weights.toarray() if dense else weights[heard])
    # `set_weights` makes floats, and marks even sparse rows as dense, which has no indices.
    synapse.weights = [row.astype(np.int32) for row in synapse.weights]
    synapse.format(
        compression=_DENSE_FORMAT if dense else _SPARSE_FORMAT, weight_exp=layer.synapses.exponent
    )
    block.add_synapse(synapse)

    axon_of_source = np.where(heard, np.cumsum(heard) - 1, -1)
    ends = np.cumsum([sender.n_neurons for sender in senders])
    for sender, axons in zip(senders, np.split(axon_of_source, ends[:-1])):
        if (axons >= 0).any():
            axon = Axon(int((axons >= 0).sum()))
            axon.target = synapse
            axon.set_compartment_axon_map(axons)
            sender.add_axon(axon)
