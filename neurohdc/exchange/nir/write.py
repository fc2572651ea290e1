"""A graph in the Neuromorphic Intermediate Representation.

NIR's neurons are real-valued and continuous in time. The constants here are such that one forward
Euler step of `STEP_SECONDS` is one step of the graph, but for the chip's rounding and overflow.
"""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...backends.terms import terms_of
from ...errors import require
from ...graph import Graph, LifLayer
from ...graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_DECAY
from ...storage import atomic_write
from ..exporting import HOST_KEY, LICENCE_KEY, carried_layers, input_weights

STEP_SECONDS = 1e-4
"""NIR has no time step of its own, and snnTorch's importer assumes this one."""


def to_nir(graph: Graph, host: str | None = None, licence: str | None = None) -> Any:
    """A ``nir.NIRGraph``, in which layer i is the nodes ``synapses_i`` and ``neurons_i``.

    Its metadata holds the time step as ``dt``, the text ``host`` as ``neurohdc``, and any terms
    of use as ``licence``.
    """
    layers = carried_layers(graph, "NIR", _obstacle)
    require("nir", extra="export")
    import nir

    nodes = {"input": nir.Input(np.array([graph.n_inputs]))}
    for index, layer in enumerate(layers):
        nodes[f"synapses_{index}"], nodes[f"neurons_{index}"] = _nodes(nir, layer)
    nodes["output"] = nir.Output(np.array([layers[-1].size]))
    names = list(nodes)
    metadata = {"dt": STEP_SECONDS, **({} if host is None else {HOST_KEY: host})}
    if terms := terms_of(graph, licence):
        metadata[LICENCE_KEY] = terms
    return nir.NIRGraph(nodes, list(zip(names, names[1:])), metadata=metadata)


def write_nir(
    graph: Graph, path: str | Path, host: str | None = None, licence: str | None = None
) -> None:
    """Write `to_nir` of the graph atomically."""
    converted, content = to_nir(graph, host, licence), io.BytesIO()
    import nir

    nir.write(content, converted)
    with atomic_write(path) as out:
        out.write(content.getvalue())


def _nodes(nir: Any, layer: LifLayer) -> tuple[Any, Any]:
    def each(value: float) -> np.ndarray:
        return np.full(layer.size, value, float)

    current_leak = (layer.current_decay + 1) / 2**DECAY_BITS
    voltage_leak = layer.voltage_decay / 2**DECAY_BITS
    # The chip adds its bias to the voltage. Here it is the value at which the current settles.
    bias = layer.bias * 2.0 ** (layer.bias_exponent - INPUT_SHIFT) * current_leak
    synapses = nir.Affine(input_weights(layer).astype(np.float32), bias.astype(np.float32))
    # Half of the voltage's last bit higher, so that no importer's > or >= meets a tie.
    threshold = each(layer.threshold + 2.0 ** -(INPUT_SHIFT + 1))
    common = {"v_threshold": threshold, "metadata": {"name": layer.name}}
    if voltage_leak == 0:
        return synapses, nir.IF(r=each(1 / STEP_SECONDS), **common)
    common.update(r=each(1 / voltage_leak), v_leak=each(0))
    tau = each(STEP_SECONDS / voltage_leak)
    if current_leak == 1:
        return synapses, nir.LIF(tau=tau, **common)
    current = {"tau_syn": each(STEP_SECONDS / current_leak), "w_in": each(1 / current_leak)}
    return synapses, nir.CubaLIF(tau_mem=tau, **current, **common)


def _obstacle(layer: LifLayer) -> str | None:
    if layer.voltage_decay == 0 and layer.current_decay != MAX_DECAY:
        return "it has a lasting current but no leak, and NIR has no such neuron"
    return None
