"""A graph as the HDF5 file that lava-dl's NetX loads. Writing it needs only h5py."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...backends.terms import terms_of
from ...errors import require
from ...graph import Graph, LifLayer
from ...graph.limits import INPUT_SHIFT, MAX_BIAS, MAX_WEIGHT
from ...storage import atomic_write
from ..exporting import HOST_KEY, LICENCE_KEY, carried_layers, input_weights


def write_netx(
    graph: Graph, path: str | Path, host: str | None = None, licence: str | None = None
) -> None:
    """Write atomically. ``netx.hdf5.Network(path)`` then gives exactly the graph's spikes.

    ``host`` is text for the dataset ``neurohdc``, and the terms of use go into the dataset
    ``licence``. NetX ignores both.
    """
    layers = carried_layers(graph, "NetX", _obstacle)
    require("h5py", extra="export")
    import h5py

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for index, layer in enumerate(layers):
            _write_layer(file.create_group(f"layer/{index}"), layer)
        if host is not None:
            file[HOST_KEY] = host
        if terms := terms_of(graph, licence):
            file[LICENCE_KEY] = terms
    with atomic_write(path) as out:
        out.write(content.getvalue())


def _write_layer(group: Any, layer: LifLayer) -> None:
    group["type"], group["name"] = "dense", layer.name
    group["shape"] = [layer.size]
    group["inFeatures"], group["outFeatures"] = layer.synapses.n_sources, layer.size
    group.create_dataset("weight", data=input_weights(layer), compression="gzip")
    group["bias"] = (layer.bias << layer.bias_exponent) >> INPUT_SHIFT
    group["neuron/type"] = "CUBA"
    group["neuron/vThMant"] = layer.threshold
    group["neuron/iDecay"] = layer.current_decay + 1
    group["neuron/vDecay"] = layer.voltage_decay
    group["neuron/refDelay"] = layer.refractory


def _obstacle(layer: LifLayer) -> str | None:
    """What NetX would clip or round while it loads the layer."""
    weights = input_weights(layer)
    strongest = int(np.abs(weights).max())
    if strongest > 2 * MAX_WEIGHT:
        return f"it has a weight of {strongest:,}, and NetX holds up to {2 * MAX_WEIGHT}"
    if strongest == 0:
        return "all of its weights are zero"
    # NetX scales such a weight to -256, which Lava then clips.
    if weights.max() <= 0 and strongest & (strongest - 1) == 0:
        return f"it only inhibits, and NetX would change its strongest weight of -{strongest}"
    mantissas, rest = np.divmod(layer.bias << layer.bias_exponent, 2**INPUT_SHIFT)
    if rest.any() or np.abs(mantissas).max() > MAX_BIAS:
        return (
            f"its biases need the exponent {layer.bias_exponent}, "
            f"and NetX fixes that at {INPUT_SHIFT}"
        )
    return None
