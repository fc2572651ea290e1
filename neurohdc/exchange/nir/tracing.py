"""From NIR's nodes to populations, with the linear nodes between them multiplied out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from math import prod

import numpy as np
from scipy import sparse

from ...errors import InputError
from ...graph.limits import MAX_CONNECTIONS, MAX_LAYERS, MAX_NEURONS
from .linear import LinearMap, check_weights, joined, linear_map
from .network import ONE, FloatNetwork, Link, Population
from .neurons import neuron_shape, population
from .nodes import NEURONS, NirNode, Shape

MAX_DELAY_ROWS = 1000
_MOST_PRODUCTS = 2**33


def trace(
    nodes: dict[str, NirNode], sources: dict[str, list[str]], dt: float, notes: list[str]
) -> FloatNetwork:
    """The network that forward Euler at ``dt`` makes of the nodes."""
    shapes, maps = _shapes(nodes, sources)
    senders = [name for name in shapes if name not in maps]
    values = {name: [Link(name, 0, _identity(shapes[name]))] for name in senders}
    try:
        order = list(TopologicalSorter({name: sources[name] for name in maps}).static_order())
    except CycleError as error:
        raise InputError(f"has a loop without neurons, through {error.args[1][0]!r}") from None

    def arriving(name: str) -> list[Link]:
        return _summed([link for source in sources[name] for link in values[source]], name)

    weights = 0
    for name in (name for name in order if name in maps):
        links = _through(maps[name], arriving(name), name)
        if nodes[name].kind == "Delay":
            links = _summed(list(_delayed(nodes[name], shapes[name], links, dt, notes)), name)
        values[name] = links
        weights += sum(link.weights.nnz for link in links) * (maps[name].weights is not None)
        check_weights(weights, name)

    neurons = [name for name in senders if nodes[name].kind in NEURONS]
    found = {name: population(nodes[name], shapes[name], arriving(name), dt) for name in neurons}
    outputs = {}
    for name in (name for name, node in nodes.items() if node.kind == "Output"):
        shape = _output_shape(nodes[name], shapes[name], notes)
        outputs[name] = _shown_whole(values[name], shape, found) or name
        if outputs[name] == name:
            found[name] = Population.memoryless(name, shape, tuple(values[name]))
    inputs = {name: shapes[name] for name, node in nodes.items() if node.kind == "Input"}
    return FloatNetwork(inputs, _in_order(found), outputs)


def _identity(shape: Shape) -> sparse.csr_matrix:
    return sparse.identity(prod(shape), format="csr")


def _shapes(
    nodes: dict[str, NirNode], sources: dict[str, list[str]]
) -> tuple[dict[str, Shape], dict[str, LinearMap]]:
    """The shape that each node gives, in the order in which input reaches them."""
    for kind in ("Input", "Output"):
        if not any(node.kind == kind for node in nodes.values()):
            raise InputError(f"has no {kind} node")
    listeners: dict[str, list[str]] = {name: [] for name in nodes}
    for name, node in nodes.items():
        if node.kind == "Input" and sources[name]:
            raise node.error(f"is fed by {sources[name][0]!r}")
        for source in sources[name]:
            listeners[source].append(name)
    shapes = {name: node.shape() for name, node in nodes.items() if node.kind == "Input"}
    maps: dict[str, LinearMap] = {}
    first: dict[str, str] = {}
    reached, weights, elements = list(shapes), 0, 0
    for source in reached:
        elements += prod(shapes[source])
        if elements > 4 * MAX_NEURONS or len(shapes) - len(maps) > MAX_LAYERS // 2:
            raise InputError(
                f"is too large: at most {MAX_LAYERS // 2} nodes of neurons, and "
                f"{4 * MAX_NEURONS:,} values in all nodes, can be imported"
            )
        for name in listeners[source]:
            other = first.setdefault(name, source)
            if prod(shapes[other]) != prod(shapes[source]):
                raise nodes[name].error(
                    f"gets values shaped {shapes[other]} from {other!r}, "
                    f"but {shapes[source]} from {source!r}"
                )
            if name in shapes:
                continue
            reached.append(name)
            if nodes[name].kind in NEURONS:
                shapes[name] = neuron_shape(nodes[name], shapes[source])
                continue
            maps[name] = linear_map(nodes[name], shapes[source])
            shapes[name] = maps[name].shape
            weights += getattr(maps[name].weights, "nnz", 0)
            check_weights(weights, name)
    for name in sorted(nodes.keys() - shapes.keys()):
        raise nodes[name].error("is reached by no Input; connect it or remove it")
    return shapes, maps


def _summed(links: list[Link], name: str) -> list[Link]:
    """One link for each source and delay."""
    merged: dict[tuple[str, int], Link] = {}
    for link in links:
        earlier = merged.get(key := (link.source, link.rows))
        merged[key] = replace(link, weights=link.weights + earlier.weights) if earlier else link
    if len(merged) > MAX_CONNECTIONS:
        raise InputError(f"node {name!r} gets more than {MAX_CONNECTIONS:,} sources and delays")
    check_weights(sum(link.weights.nnz for link in merged.values()), name)
    return [link for link in merged.values() if link.weights.count_nonzero()]


def _through(linear: LinearMap, links: list[Link], name: str) -> list[Link]:
    if linear.weights is None:
        return links
    fan_out = np.bincount(linear.weights.indices, minlength=linear.weights.shape[1]).astype(float)
    result = []
    for link in links:
        products = fan_out @ np.diff(link.weights.indptr)
        check_weights(min(products, prod(linear.shape) * link.weights.shape[1]), name)
        if products > _MOST_PRODUCTS:
            raise InputError(f"the linear nodes up to {name!r} are too large to multiply out")
        window = None if link.source == ONE else joined(link.window, linear.window)
        result.append(replace(link, weights=linear.weights @ link.weights, window=window))
    if linear.bias is not None:
        result.append(Link(ONE, 0, sparse.csr_matrix(linear.bias[:, None])))
    return _summed(result, name)


def _delayed(
    node: NirNode, shape: Shape, links: list[Link], dt: float, notes: list[str]
) -> Iterator[Link]:
    steps = node.for_each("delay", shape) / dt
    rows = steps.round()
    longest = rows.max() + max((link.rows for link in links), default=0)
    if steps.min() < 0 or longest > MAX_DELAY_ROWS:
        raise node.error(
            f"delays by {steps.min() if steps.min() < 0 else longest:g} steps of {dt:g}, but only "
            f"0 to {MAX_DELAY_ROWS:,} are possible; is that the right dt?"
        )
    if (error := np.abs(steps - rows).max()) > 1e-3:
        notes.append(f"The delays of {node.name!r} are rounded, by up to {error:.2g} of a step.")
    if len(links) * len(np.unique(rows)) > 8 * MAX_CONNECTIONS:
        raise node.error("gives too many different delays")
    for delay in np.unique(rows):
        chosen = sparse.diags((rows == delay).astype(float), format="csr")
        for link in links:
            yield replace(link, rows=link.rows + int(delay), weights=chosen @ link.weights)


def _output_shape(node: NirNode, arriving: Shape, notes: list[str]) -> Shape:
    try:
        declared = node.shape()
    except InputError:  # exporters leave it open
        return arriving
    if prod(declared) == prod(arriving):
        return declared
    notes.append(f"Output {node.name!r} is shaped {arriving} like its source, not {declared}.")
    return arriving


def _shown_whole(links: list[Link], shape: Shape, found: dict[str, Population]) -> str | None:
    """The population that the links only repeat, if there is one."""
    if len(links) != 1 or links[0].rows or links[0].source not in found:
        return None
    (link,) = links
    same = found[link.source].shape == shape and (link.weights != _identity(shape)).nnz == 0
    return link.source if same else None


def _in_order(found: dict[str, Population]) -> tuple[Population, ...]:
    """Sources first. A link that closes a loop without a delay takes one step."""
    listeners: dict[str, list[str]] = {name: [] for name in found}
    for each in found.values():
        for link in each.links:
            if link.rows == 0 and link.source in found:
                listeners[link.source].append(each.name)
    seen: set[str] = set()
    finished: list[str] = []
    closing: set[tuple[str, str]] = set()
    for root in found:
        path = {} if root in seen else {root: iter(listeners[root])}
        seen.add(root)
        while path:
            name = next(reversed(path))
            listener = next(path[name], None)
            if listener is None:
                finished.append(path.popitem()[0])
            elif listener in path:
                closing.add((name, listener))
            elif listener not in seen:
                seen.add(listener)
                path[listener] = iter(listeners[listener])

    def opened(each: Population) -> Population:
        links = (
            replace(link, rows=link.rows or 1) if (link.source, each.name) in closing else link
            for link in each.links
        )
        return replace(each, links=tuple(links))

    return tuple(opened(found[name]) for name in reversed(finished))
