"""A graph as NIR's nodes and edges, in plain data.

NIR's neurons are real-valued and continuous in time. The constants here are such that one forward
Euler step of `STEP_SECONDS` is one step of the graph, but for the chip's rounding and overflow.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ...errors import GraphError
from ...graph import Convolution, Edge, Graph, Layer, LifLayer, SigmaLayer, SumLayer
from ...graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_DECAY
from ..hdf5 import Tree

STEP_SECONDS = 1e-4
"""NIR has no time step of its own, and snnTorch assumes this one."""
TIE = 2.0 ** -(INPUT_SHIFT + 1)
"""Exported thresholds are half of the voltage's last bit higher, so that > and >= agree."""

_MOST_ENTRIES = 2**26


class Placed(NamedTuple):
    """An input or a layer in NIR: its node, its shape, and the neuron that each element is."""

    node: str
    shape: tuple[int, ...]
    order: np.ndarray


def arrangement(graph: Graph) -> dict[str, Placed]:
    """NIR cannot give a flat vector a shape. So only what is reached by kernels stays an image."""
    images: dict[str, tuple[tuple[int, ...], bool]] = {}
    for source, target, _, c in graph.edges:
        if isinstance(c, Convolution):
            images.setdefault(source.name, (c.source_shape, c.channels_first))
            images.setdefault(target.name, (c.target_shape, c.channels_first))

    def as_image(name: str) -> tuple[tuple[int, ...], np.ndarray]:
        shape, channels_first = images[name]
        order = np.arange(prod(shape)).reshape(shape)
        order = order if channels_first else np.moveaxis(order, 2, 0)
        return order.shape, order.ravel()

    def is_kernel(edge: Edge) -> bool:
        c = edge.connection
        return (
            isinstance(c, Convolution)
            and images.get(edge.source.name) == (c.source_shape, c.channels_first)
            and images.get(edge.target.name) == (c.target_shape, c.channels_first)
            # The nir package takes a kernel's height for its width too.
            and len(set(c.channels_last(c.kernel).shape[1:3])) == 1
        )

    unreached = _unreached(graph)
    for layer in (layer for layer in graph.layers if layer.name in images):
        shape, order = as_image(layer.name)
        by_channel = np.ptp(_bias(layer)[order].reshape(shape[0], -1), axis=1).max() == 0
        if not (by_channel and layer.connections) or layer.name in unreached:
            del images[layer.name]
    while flat := {x.target.name for x in graph.edges if not is_kernel(x)} & images.keys():
        images = {name: image for name, image in images.items() if name not in flat}
    nodes = _numbered("input", len(graph.inputs))
    nodes += [f"neurons_{index}" for index in range(len(graph.layers))]
    placed = {}
    for node, (name, each) in zip(nodes, graph.nodes.items(), strict=True):
        shape = (each.size,) if isinstance(each, Layer) else each.shape
        placed[name] = Placed(
            node, *(as_image(name) if name in images else (shape, np.arange(each.size)))
        )
    return placed


def nir_layout(graph: Graph) -> tuple[dict[str, Tree], list[tuple[str, str]]]:
    """The fields of each node, with its ``type``, and the edges."""
    _check_carried(graph)
    placed, unreached = arrangement(graph), _unreached(graph)
    nodes = {placed[x.name].node: _end("Input", placed[x.name]) for x in graph.inputs}
    edges: list[tuple[str, str]] = []

    def after(source: str, name: str, fields: Tree) -> str:
        if name not in nodes:
            nodes[name] = fields
            edges.append((source, name))
        return name

    entries = 0
    for index, layer in enumerate(graph.layers):
        here, bias = placed[layer.name], _bias(layer)[placed[layer.name].order]
        incoming = list(_incoming(graph, layer, placed))
        if layer.name in unreached or not incoming:  # NIR finds shapes by following the input
            incoming.append((graph.inputs[0].name, 0, []))
        for count, (sender, rows, parts) in enumerate(incoming):
            there = placed[sender]
            name, shape = there.node, there.shape
            if len(here.shape) == 1 and len(shape) > 1:
                flat = {"input_type": np.array(shape), "start_dim": 0, "end_dim": -1}
                name, shape = (
                    after(name, f"{name}_flat", flat | {"type": "Flatten"}),
                    (prod(shape),),
                )
            if rows > (sender == layer.name):  # a layer's own spikes take one step in any importer
                delay = {"type": "Delay", "delay": np.full(shape, rows * STEP_SECONDS)}
                name = after(name, f"{name}_delayed_{rows}", delay)
            if len(here.shape) > 1:
                fields = _kernel(*parts[0], there, bias * (count == 0))
            else:
                entries += layer.size * len(there.order)
                if entries > _MOST_ENTRIES:
                    raise GraphError(
                        f"NIR cannot carry layer {layer.name!r}: its matrices are dense, and would "
                        f"have more than {_MOST_ENTRIES:,} entries"
                    )
                fields = _matrix(parts, there, layer.size, bias if count == 0 else None)
            name = after(name, f"synapses_{index}" + f"_{count}" * (count > 0), fields)
            edges.append((name, here.node))
        nodes[here.node] = _neurons(layer, here.shape) | {"metadata": {"name": layer.name}}
    for node, name in zip(_numbered("output", len(graph.outputs)), graph.outputs, strict=True):
        output = placed[graph.layers[graph.probes([name])[0].layer].name]
        after(output.node, node, _end("Output", output))
    return nodes, edges


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}_{index}" for index in range(count)]


def _end(kind: str, placed: Placed) -> Tree:
    return {"type": kind, "shape": np.array(placed.shape)}


def _unreached(graph: Graph) -> set[str]:
    left = {layer.name for layer in graph.layers}
    while reached := {x.target.name for x in graph.edges if x.source.name not in left} & left:
        left -= reached
    return left


def _incoming(
    graph: Graph, layer: Layer, placed: dict[str, Placed]
) -> Iterator[tuple[str, int, list[tuple[Any, int]]]]:
    """Each sender and delay in rows, with the connections and synaptic delays that have them."""
    grouped: dict[tuple[str, int, int], list[tuple[Any, int]]] = {}
    for count, edge in enumerate(edge for edge in graph.edges if edge.target is layer):
        apart = count if len(placed[layer.name].shape) > 1 else 0
        for delay in np.unique(edge.connection.delays).tolist():
            key = edge.source.name, graph.rows_to_arrive(edge) + delay, apart
            grouped.setdefault(key, []).append((edge.connection, delay))
    for (sender, rows, _), parts in grouped.items():
        yield sender, rows, parts


def _matrix(parts: list[tuple[Any, int]], source: Placed, size: int, bias: Any) -> Tree:
    weight, place = np.zeros((size, len(source.order)), np.float32), np.argsort(source.order)
    for connection, delay in parts:
        synapses = connection.expanded()
        synapses = synapses.only(synapses.delays == delay) if np.ndim(synapses.delays) else synapses
        values = synapses.weights * 2.0 ** (synapses.exponent + 1)
        weight[synapses.targets, place[synapses.sources]] += values
    if bias is None:
        return {"type": "Linear", "weight": weight}
    return {"type": "Affine", "weight": weight, "bias": bias.astype(np.float32)}


def _kernel(c: Convolution, delay: int, source: Placed, bias: np.ndarray) -> Tree:
    """Groups are written out with zeros, since the nir package's check of shapes ignores them."""
    kernel = np.moveaxis(c.channels_last(c.kernel * (c.delays == delay)), 3, 1)
    outputs, inputs = kernel.shape[:2]
    weight = np.zeros((outputs, c.groups, *kernel.shape[1:]), np.float32)
    weight[np.arange(outputs), np.arange(outputs) // (outputs // c.groups)] = kernel
    return {
        "type": "Conv2d",
        "input_shape": source.shape[1:],
        "weight": weight.reshape(outputs, c.groups * inputs, *kernel.shape[2:])
        * 2 ** (c.exponent + 1),
        "stride": c.stride,
        "padding": c.padding,
        "dilation": c.dilation,
        "groups": 1,
        "bias": bias.reshape(outputs, -1)[:, 0].astype(np.float32),
    }


def _bias(layer: Layer) -> np.ndarray:
    """The chip adds its bias to the voltage. Here it is the value at which the current settles."""
    if not isinstance(layer, LifLayer):
        return np.zeros(layer.size)
    current_leak = (layer.current_decay + 1) / 2**DECAY_BITS
    return layer.bias * 2.0 ** (layer.bias_exponent - INPUT_SHIFT) * current_leak


def _neurons(layer: Layer, shape: tuple[int, ...]) -> Tree:
    kind, fields = "I", {"r": 1 / STEP_SECONDS}
    if isinstance(layer, LifLayer):
        current_leak = (layer.current_decay + 1) / 2**DECAY_BITS
        if leak := layer.voltage_decay / 2**DECAY_BITS:
            kind, fields = "LI", {"r": 1 / leak, "v_leak": 0, "tau": STEP_SECONDS / leak}
        if current_leak < 1:
            kind, fields["tau_mem"] = "CubaLI", fields.pop("tau")
            fields |= {"tau_syn": STEP_SECONDS / current_leak, "w_in": 1 / current_leak}
        if not isinstance(layer, SumLayer):
            kind, fields = kind + "F", fields | {"v_threshold": layer.threshold + TIE, "v_reset": 0}
    return {"type": kind} | {name: np.full(shape, x, float) for name, x in fields.items()}


def _check_carried(graph: Graph) -> None:
    reasons = {layer.name: _obstacle(graph, layer) for layer in graph.layers}
    if refusals := [f"layer {name!r}: {reason}" for name, reason in reasons.items() if reason]:
        raise GraphError(f"NIR cannot carry {'; nor '.join(refusals)}")
    if not graph.inputs:
        raise GraphError("NIR cannot carry a graph without an input")


def _obstacle(graph: Graph, layer: Layer) -> str | None:
    if any(x.target is layer and x.source.graded and not x.graded for x in graph.edges):
        return "it takes graded spikes as 1, and NIR has no such connection"
    if isinstance(layer, SigmaLayer):
        return None
    if not isinstance(layer, LifLayer):
        neurons = "resonators" if layer.kind == "resonator" else f"{layer.kind} neurons"
        return f"it holds {neurons} with graded spikes"
    if layer.obstacle("loihi2"):
        return "it has Loihi 1's refractory period or voltage floor"
    if layer.reset_interval:
        return "it resets at intervals, and NIR has no such neuron"
    if layer.current_decay < 0 or (layer.voltage_decay == 0 and layer.current_decay != MAX_DECAY):
        return "it has a lasting current but no leak, and NIR has no such neuron"
    return None
