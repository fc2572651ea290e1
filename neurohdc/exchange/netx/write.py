"""A graph as the HDF5 file that lava-dl's NetX loads. Writing it needs only h5py."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import GraphError, require
from ...graph import (
    Convolution,
    DeltaLayer,
    Direct,
    Edge,
    Graph,
    Layer,
    LifLayer,
    SigmaDeltaLayer,
    SigmaLayer,
)
from ...graph.limits import INPUT_SHIFT, MAX_BIAS, MAX_DECAY, STATE_BITS
from ...graph.terms import terms_of
from ...storage import MAX_STORED_BYTES, atomic_write
from ..exporting import HOST_KEY, LICENCE_KEY
from ..hdf5 import Tree
from .chain import as_chain
from .connections import flattened
from .entries import STATE_EXPONENT
from .read import GRAPH_KEY, NetxOptions
from .weights import HIGHEST, as_loaded, spare_bits

_INSTEAD = (
    "Export it as NIR, or run it in Lava with to_lava() or deploy; "
    "a spiking model fits NetX if it is trained with chain=True"
)


def write_netx(
    graph: Graph, path: str | Path, host: str | None = None, licence: str | None = None
) -> None:
    """Write atomically. With `load_options`, lava-dl then gives exactly the graph's spikes.

    ``host`` is a JSON object for the dataset ``neurohdc``, which also gets the graph's names and
    lags. The terms of use go into the dataset ``licence`` too. NetX ignores both.
    """
    terms, graph = terms_of(graph, licence), as_chain(graph)
    groups = _Writer(graph).groups()
    require("h5py", extra="export")
    import h5py

    description = {**json.loads(host or "{}"), GRAPH_KEY: _description(graph)}
    entries = {f"layer/{i}/{key}": x for i, group in enumerate(groups) for key, x in group.items()}
    if terms:
        entries[LICENCE_KEY] = description[LICENCE_KEY] = terms
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for key, value in {**entries, HOST_KEY: json.dumps(description)}.items():
            file.create_dataset(key, data=value, compression="gzip" if np.ndim(value) > 1 else None)
    with atomic_write(path) as out:
        out.write(content.getvalue())


def load_options(graph: Graph) -> dict[str, int]:
    """The arguments that ``netx.hdf5.Network`` needs for the graph's file, beside its defaults."""
    options = {}
    if any(each.graded for each in graph.inputs) and not _is_input_layer(graph.layers[0]):
        options["input_message_bits"] = STATE_BITS + 1
    exponents = [NetxOptions.spike_exp + STATE_EXPONENT]
    for index, layer in reversed(list(enumerate(graph.layers))):
        if isinstance(layer, LifLayer) and layer.reset_interval:
            options["reset_interval"] = layer.reset_interval
            options["reset_offset"] = (layer.reset_offset - index) % layer.reset_interval
        elif isinstance(layer, SigmaDeltaLayer):
            exponents.append(spare_bits(layer.bias | layer.threshold, exponents[0]))
        elif isinstance(layer, DeltaLayer):
            exponents = [layer.input_exponent]
    if (spike_exp := max(min(exponents) - STATE_EXPONENT, 0)) != NetxOptions.spike_exp:
        options["spike_exp"] = spike_exp
    return options


def _description(graph: Graph) -> dict[str, Any]:
    return {
        "options": load_options(graph) | {"channels_first": _is_channels_first(graph)},
        "input": {"name": graph.inputs[0].name, "shape": graph.inputs[0].shape},
        "layers": [{"name": x.name, "shape": x.shape, "output": x.output} for x in graph.layers],
        "outputs": graph.outputs,
        "lags": graph.lags,
        "notes": graph.notes,
    }


def _is_channels_first(graph: Graph) -> bool:
    kernels = [edge.connection for edge in graph.edges if isinstance(edge.connection, Convolution)]
    return bool(kernels) and kernels[0].channels_first


def _is_input_layer(layer: Layer) -> bool:
    return any(isinstance(each, Direct) for each in layer.connections)


class _Writer:
    """Makes the file's groups. Each method raises the reason for what NetX cannot carry."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.options = graph, NetxOptions(**load_options(graph))  # type: ignore[arg-type]
        self.channels_first = _is_channels_first(graph)
        self.order = slice(None, None, 1 if self.channels_first else -1)
        self.image: tuple[int, ...] | None = None
        """The shape of the layer before, as NetX knows it."""

    def groups(self) -> list[Tree]:
        groups, refusals = [], [f"the further input {x.name!r}" for x in self.graph.inputs[1:]]
        for index, layer in enumerate(self.graph.layers):
            try:
                neurons = self._neurons(layer, index)
                *before, group = self._connections(layer, index)
                groups += [*before, self._with_bias(group, neurons)]
            except GraphError as error:
                refusals.append(f"layer {layer.name!r}: {error}")
                self.image = layer.shape
        if refusals:
            raise GraphError(f"NetX cannot carry {'; nor '.join(refusals)}. {_INSTEAD}")
        return groups

    def _with_bias(self, group: Tree, neurons: Tree) -> Tree:
        bias = neurons.pop("bias", np.zeros(1))
        if bias.any():
            if group["type"] == "input":
                raise GraphError("it is fed directly and has a bias, but NetX's input is the bias")
            bias = bias.reshape(self.image)
            group["bias"] = bias.T if self.channels_first else bias
        return group | {f"neuron/{key}": value for key, value in neurons.items()}

    def _neurons(self, layer: Layer, index: int) -> Tree:
        is_input = _is_input_layer(layer)
        if isinstance(layer, LifLayer):
            if is_input and layer.current_decay != MAX_DECAY:
                raise GraphError("it is fed directly, and NetX's input has no lasting current")
            return self._lif(layer, index)
        if not isinstance(layer, (DeltaLayer, SigmaDeltaLayer, SigmaLayer)):
            raise GraphError("it holds resonators with graded spikes")
        if is_input != isinstance(layer, DeltaLayer):
            raise GraphError("NetX feeds delta neurons directly, and other sigma-delta ones not")
        if isinstance(layer, SigmaLayer):
            return {"type": "SDNN", "vThMant": 0, "sigma_output": True}
        exponent = self.options.spike_exp + STATE_EXPONENT
        bias = getattr(layer, "bias", np.zeros(1, int))
        if layer.cumulative or not getattr(layer, "relu", True):
            raise GraphError("NetX's sigma-delta neurons have a relu, and no cumulative error")
        if (
            layer.state_exponent != STATE_EXPONENT
            or getattr(layer, "input_exponent", exponent) != exponent
            or spare_bits(bias | layer.threshold, exponent) < exponent
        ):
            raise GraphError(
                f"NetX needs a state_exponent of {STATE_EXPONENT}, any input_exponent to be "
                f"{exponent}, and a threshold and biases that are multiples of {2**exponent}"
            )
        threshold = layer.threshold >> exponent
        return {
            "type": "SDNN",
            "activation": "relu",
            "vThMant": threshold,
            "bias": bias >> exponent,
        }

    def _lif(self, layer: LifLayer, index: int) -> Tree:
        if layer.obstacle("loihi2"):
            raise GraphError("it has Loihi 1's refractory period or voltage floor")
        interval = self.options.reset_interval or 0
        offset = (self.options.reset_offset + index) % (interval or 1)
        if (layer.reset_interval, layer.reset_offset) != (interval, offset):
            raise GraphError(
                f"NetX resets all layers alike, each a step after the one before, so it needs a "
                f"reset_interval of {interval} and a reset_offset of {offset}"
            )
        bias, rest = np.divmod(layer.bias << layer.bias_exponent, 2**INPUT_SHIFT)
        if rest.any() or np.abs(bias).max() > MAX_BIAS:
            exponents = " and ".join(map(str, np.unique(layer.bias_exponent)))
            raise GraphError(
                f"its biases need the exponent {exponents}, and NetX fixes that at {INPUT_SHIFT}"
            )
        decays = {"iDecay": layer.current_decay + 1, "vDecay": layer.voltage_decay}
        return {"type": "CUBA", "vThMant": layer.threshold, "refDelay": 1, "bias": bias, **decays}

    def _connections(self, layer: Layer, index: int) -> list[Tree]:
        """The layer's group, after any that prepares its input."""
        before: Any = self.graph.layers[index - 1] if index else next(iter(self.graph.inputs), None)
        edges = [edge for edge in self.graph.edges if edge.target is layer]
        forward = [edge for edge in edges if edge.source is not layer]
        if not forward or any(edge.source is not before for edge in forward):
            raise GraphError("a NetX layer listens to the one before, and else only to itself")
        if any(edge.source.graded and edge.graded != before.graded for edge in edges):
            raise GraphError("NetX takes all spikes of a layer as graded, if those before are")
        first = edges[0].connection
        if _is_input_layer(layer):
            if index or len(edges) > 1 or getattr(first, "targets", None) is not None:
                raise GraphError("NetX has a direct connection only from the input, line by line")
            self.image = layer.shape
            return [{"type": "input", "shape": layer.shape[self.order]}]
        if isinstance(first, Convolution):
            return self._convolution(first, edges)
        return self._dense(layer, forward, [edge for edge in edges if edge.source is layer])

    def _convolution(self, first: Convolution, edges: list[Edge]) -> list[Tree]:
        def geometry(edge: Edge) -> Any:
            keys = ("input_shape", "stride", "padding", "dilation", "groups", "channels_first")
            kernel = getattr(edge.connection, "kernel", ())
            return edge.source, np.shape(kernel), [getattr(edge.connection, k, 0) for k in keys]

        if any(geometry(edge) != geometry(edges[0]) for edge in edges):
            raise GraphError("a NetX convolution has no second connection")
        if any(np.any(edge.connection.delays) for edge in edges):
            raise GraphError("NetX has no delays in a convolution")
        if first.channels_first != self.channels_first or self.image not in (
            None,
            first.input_shape,
        ):
            raise GraphError("its image is not that of the layer before, and NetX cannot reshape")
        parts: list[Any] = [edge.connection for edge in edges]
        kernel = sum(each.kernel.astype(np.int16) << (each.exponent + 1) for each in parts)
        group = {
            "type": "conv",
            "shape": first.target_shape[self.order],
            "weight": kernel if self.channels_first else np.transpose(kernel, (0, 3, 2, 1)),
            "groups": first.groups,
            **{key: getattr(first, key)[self.order] for key in ("stride", "padding", "dilation")},
        }
        opening = [] if self.image else [{"type": "input", "shape": first.input_shape[self.order]}]
        self.image = first.target_shape
        return [*opening, group]

    def _dense(self, layer: Layer, forward: list[Edge], back: list[Edge]) -> list[Tree]:
        weights, delays = _matrices(forward)
        image, self.image = self.image or (weights.shape[1],), (layer.size,)
        if len(image) not in (1, 3):
            raise GraphError("NetX flattens only images of 3 axes")
        columns = np.argsort(flattened(image, self.channels_first))
        group: Tree = {"type": "dense", "shape": [layer.size], "weight": weights[:, columns]}
        group |= {"inFeatures": weights.shape[1], "outFeatures": layer.size}
        if back:
            if any(np.any(edge.connection.delays) for edge in forward + back):
                raise GraphError("lava-dl mishandles delays in a recurrent layer")
            group |= {"type": "dense_rec", "weight_rec": _matrices(back)[0]}
        elif delays.any():
            group["delay"] = delays[:, columns]
        _check_loading([group[key] for key in ("weight", "weight_rec") if key in group])
        return [{"type": "flatten", "shape": [weights.shape[1]]}] * (len(image) > 1) + [group]


def _matrices(edges: list[Edge]) -> tuple[np.ndarray, np.ndarray]:
    """What a spike adds to a neuron, and its delay, shaped (neurons, sources)."""
    shape = edges[0].target.size, edges[0].source.size
    if 8 * shape[0] * shape[1] > MAX_STORED_BYTES:
        raise GraphError(f"NetX stores dense matrices, and one shaped {shape} is too large")
    weights, delays = np.zeros(shape, np.int32), np.zeros(shape, np.int8)
    for edge in edges:
        synapses = edge.connection.expanded()
        synapses = synapses.only(synapses.weights != 0)
        places = synapses.targets, synapses.sources
        values = synapses.weights * 2.0 ** (synapses.exponent + 1)
        if (values % 1).any():
            raise GraphError("its weights have fractions, and NetX holds whole numbers")
        earlier = np.where(weights[places] != 0, delays[places], synapses.delays)
        delays[places] = synapses.delays
        if (delays[places] != synapses.delays).any() or (earlier != synapses.delays).any():
            raise GraphError("a source reaches a neuron with two delays, and NetX holds one")
        weights[places] += values.astype(np.int32)
    return weights, delays


def _check_loading(matrices: list[np.ndarray]) -> None:
    loaded, shift = as_loaded(matrices)
    strongest = max(int(np.abs(each).max()) for each in matrices)
    if strongest == 0:
        raise GraphError("all of its weights are zero")
    for before, after in zip(matrices, loaded, strict=True):
        if np.array_equal(before << shift, after):
            continue
        if strongest > HIGHEST:
            raise GraphError(f"it has a weight of {strongest:,}, and NetX holds up to {HIGHEST}")
        sign = "inhibits" if before.max() <= 0 else "excites"
        raise GraphError(f"it only {sign}, and NetX would change weights of up to {strongest}")
