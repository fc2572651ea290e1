"""Loihi 2 through Lava. NumPy and Lava only: it travels to chip hosts."""

from __future__ import annotations

import multiprocessing
import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from ...errors import GraphError, require
from ...graph import Graph, Layer, LifLayer, Synapses
from ...graph.placement import is_dense
from ..vendor.backend import VendorBackend

_SETS_START_METHOD = "lava.magma.runtime.message_infrastructure.multiprocessing"


class LavaBackend(VendorBackend):
    """Lava's fixed-point simulation of Loihi 2, or the chip."""

    name = "lava"
    targets = ("loihi2",)
    package = "lava"
    runner = f"{__name__}.runner"
    sdk = ("lava.utils.loihi2_profiler", "Lava extension for Loihi")


@dataclass(frozen=True)
class LavaLayer:
    """The stock processes of one layer.

    ``neurons`` is a ``LIF`` or an ``RFZero``. ``connections`` holds the ``Sparse`` or ``Dense``
    that feeds it; an ``RFZero`` has two, for its real and its imaginary input.
    """

    connections: tuple[Any, ...]
    neurons: Any

    def connect_from(self, port: Any) -> None:
        for connection in self.connections:
            port.connect(connection.s_in)


@dataclass(frozen=True)
class LavaNetwork:
    """The connected processes of a graph, by layer. Each layer delays its input by one step."""

    layers: tuple[LavaLayer, ...]

    def connect_from(self, port: Any) -> None:
        """Feed the network from a Lava ``OutPort`` with one element for each input."""
        self.layers[0].connect_from(port)

    @property
    def s_out(self) -> Any:
        """The ``OutPort`` of the last layer."""
        return self.layers[-1].neurons.s_out


def import_lava() -> None:
    """Make Lava importable after numba or joblib have fixed multiprocessing's start method.

    Lava sets that method to ``fork`` when it is first imported, and fails if it is already set.
    """
    require("lava", extra="lava")
    if _SETS_START_METHOD not in sys.modules:
        multiprocessing.set_start_method(None, force=True)
        import_module(_SETS_START_METHOD)


def lava_network(graph: Graph) -> LavaNetwork:
    """The Lava processes of a ``loihi2`` graph, for use in a Lava model of your own.

    On a CPU they give the graph's spikes under ``Loihi2SimCfg(select_tag="fixed_pt")``.
    """
    if graph.target != "loihi2":
        raise GraphError(f"Lava runs loihi2 graphs, not {graph.target}")
    import_lava()
    layers = [
        LavaLayer(tuple(map(_connection, layer.connections)), _neurons(layer))
        for layer in graph.layers
    ]
    for layer in layers:
        inputs = ("a_in",) if len(layer.connections) == 1 else ("u_in", "v_in")
        for connection, port in zip(layer.connections, inputs):
            connection.a_out.connect(getattr(layer.neurons, port))
    for before, after in zip(layers, layers[1:]):
        after.connect_from(before.neurons.s_out)
    return LavaNetwork(tuple(layers))


def _connection(synapses: Synapses) -> Any:
    from lava.proc.dense.process import Dense
    from lava.proc.sparse.process import Sparse
    from lava.utils.weightutils import SignMode
    from scipy.sparse import csc_matrix

    shape = synapses.n_targets, synapses.n_sources
    values = 2 * synapses.weights.astype(np.int32)
    weights = csc_matrix((values, synapses.targets, synapses.offsets), shape)
    encoding = {"weight_exp": synapses.exponent, "num_weight_bits": 8, "sign_mode": SignMode.MIXED}
    if is_dense(synapses):
        return Dense(weights=weights.toarray(), **encoding)
    return Sparse(weights=weights.tocsr(), **encoding)


def _neurons(layer: Layer) -> Any:
    from lava.proc.lif.process import LIF
    from lava.proc.resfire.process import RFZero

    if isinstance(layer, LifLayer):
        return LIF(
            shape=(layer.size,),
            du=layer.current_decay,
            dv=layer.voltage_decay,
            bias_mant=layer.bias.copy(),
            bias_exp=layer.bias_exponent,
            vth=layer.threshold,
            name=layer.name,
        )
    neurons = RFZero(shape=(layer.size,), freqs=0.0, decay_tau=1.0, uth=layer.threshold)
    # Its constructor takes frequencies, and would round them to coefficients in its own way.
    neurons.lct.init, neurons.lst.init = layer.cos.copy(), layer.sin.copy()
    neurons.name = layer.name
    return neurons
