"""A pass that replaces synaptic delays, which nengo-loihi lacks, with what it has."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..errors import GraphError
from .graph import Graph
from .limits import MAX_DELAY, MAX_NEURONS
from .nodes import Connection, Input, LifLayer, Synapses
from .spikes import Spikes

_DELAYS = MAX_DELAY + 1


@dataclass(frozen=True, eq=False)
class Lowering:
    """A ``graph`` without delays that does what the ``original`` does.

    A *sender* is a line or a neuron of the original, numbered through its inputs and then its
    layers. ``copies`` and ``relays`` are shaped (2, n): the sender whose spikes each repeats, and
    how many steps later. Copies are the lines of a new last input, which the host sends. Relays
    are the neurons of a new last layer, in a chain for each sender up to its longest delay. They
    are never reset, since a reset spares the spikes that are under way.

    If there are any, all lags are 0: the relays serve layers of every lag at once.
    """

    original: Graph
    graph: Graph
    copies: np.ndarray
    relays: np.ndarray

    def spikes(self, spikes: Spikes) -> Spikes:
        """The input of ``graph``. Each episode goes on until the original's last row is out."""
        if self.graph is self.original:
            return spikes
        bounds = self._bounds(spikes)
        rows = np.repeat(np.arange(spikes.steps), np.diff(spikes.offsets))
        episodes = np.searchsorted(spikes.episodes, rows, side="right") - 1
        rows += (bounds - spikes.episodes)[episodes]

        first = np.searchsorted(self.copies[0], np.arange(spikes.n_sources + 1))
        copied, ranks = _runs(np.diff(first)[spikes.sources])
        copies = first[spikes.sources[copied]] + ranks
        later = rows[copied] + self.copies[1][copies]
        in_time = later < bounds[episodes[copied] + 1]

        width = self.graph.n_inputs
        sent = rows * width + spikes.sources, (later * width + spikes.n_sources + copies)[in_time]
        rows, lines = np.divmod(np.sort(np.concatenate(sent)), max(width, 1))
        return Spikes(width, np.searchsorted(rows, np.arange(bounds[-1] + 1)), lines, bounds)

    def rows(self, spikes: Spikes, layer: int) -> np.ndarray:
        """Where the original's rows of ``layer`` are, among those that ``graph`` gives."""
        moved = np.repeat((self._bounds(spikes) - spikes.episodes)[:-1], np.diff(spikes.episodes))
        return np.arange(spikes.steps) + moved + self.original.lags[layer] - self.graph.lags[layer]

    def _bounds(self, spikes: Spikes) -> np.ndarray:
        added = self.original.delay - self.graph.delay
        return spikes.episodes + added * np.arange(len(spikes.episodes))


def lower_delays(graph: Graph) -> Lowering:
    """Only a ``loihi1`` graph with delays changes. Its layers keep their names and indices."""
    delayed = [edge for edge in graph.edges if np.any(edge.connection.delays)]
    if graph.target != "loihi1" or not delayed:
        return Lowering(graph, graph, *np.zeros((2, 2, 0), np.int64))
    sizes = [node.size for node in graph.nodes.values()]
    first_sender = dict(zip(graph.nodes, np.cumsum([0, *sizes]).tolist()))
    listed = {edge.connection: edge.connection.expanded() for edge in delayed}

    def taps(synapses: Synapses, source: str) -> np.ndarray:
        """Each synapse's sender and delay, in one number."""
        return (synapses.sources + first_sender[source]) * _DELAYS + synapses.delays

    used = np.unique(np.concatenate([taps(listed[e.connection], e.source.name) for e in delayed]))
    senders, delays = np.divmod(used[used % _DELAYS > 0], _DELAYS)
    from_host = senders < graph.n_inputs
    copies = np.stack([senders[from_host], delays[from_host]])
    longest = np.zeros(sum(sizes), np.int64)
    np.maximum.at(longest, senders[~from_host], delays[~from_host])
    if sum(sizes) + copies.shape[1] + longest.sum() > MAX_NEURONS:
        raise GraphError(
            f"on loihi1 the delays into {delayed[0].target.name!r} and any other layer take "
            f"{longest.sum():,} relay neurons and {copies.shape[1]:,} more input lines, but a "
            f"graph holds {MAX_NEURONS:,} in all; shorten the delays, or use loihi2"
        )
    relays = np.stack(_runs(longest))
    relays[1] += 1
    copy_name, relay_name = _new_name(graph, "delayed input"), _new_name(graph, "delay relays")

    def undelayed(connection: Connection, source: str) -> list[Connection]:
        if not np.any(connection.delays):
            return [connection]
        synapses = listed[connection]
        wanted = taps(synapses, source)
        late = wanted % _DELAYS > 0
        parts: list[Connection] = [] if late.all() else [synapses.only(~late)]
        if late.any():
            is_input = isinstance(graph.nodes[source], Input)
            name, (senders, delays) = (copy_name, copies) if is_input else (relay_name, relays)
            sources = np.searchsorted(senders * _DELAYS + delays, wanted[late])
            lists = sources, synapses.targets[late], synapses.weights[late]
            shape = len(senders), synapses.n_targets
            parts.append(Synapses.from_lists(shape, *lists, synapses.exponent, source=name))
        return parts

    feeding: dict[str, list[Connection]] = {layer.name: [] for layer in graph.layers}
    for edge in graph.edges:
        feeding[edge.target.name] += undelayed(edge.connection, edge.source.name)
    layers = [replace(layer, synapses=feeding[layer.name]) for layer in graph.layers]  # type: ignore[type-var]
    if relays.size:
        layers.append(_relay_layer(relay_name, relays, graph, first_sender))
    inputs = [*graph.inputs, *([Input(copy_name, (copies.shape[1],))] if copies.size else [])]
    lowered = replace(graph, layers=layers, inputs=inputs, lags=0)
    return Lowering(graph, lowered, copies, relays)


def _relay_layer(name: str, relays: np.ndarray, graph: Graph, first: dict[str, int]) -> LifLayer:
    """Neurons without memory, each of which fires a step after its one source."""
    senders, delays = relays
    size, later = len(senders), np.flatnonzero(delays > 1)
    feeding = []
    for layer in graph.layers:
        sources = senders - first[layer.name]
        heads = np.flatnonzero((delays == 1) & (sources >= 0) & (sources < layer.size))
        if len(heads):
            shape = layer.size, size
            feeding.append(Synapses.from_lists(shape, sources[heads], heads, 1, source=layer.name))
    if len(later):
        feeding.append(Synapses.from_lists((size, size), later - 1, later, 1, source=name))
    return LifLayer(name, feeding, threshold=1)


def _runs(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these lengths, end to end: each item's run, and its place in it."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]


def _new_name(graph: Graph, name: str) -> str:
    while name in graph.nodes:
        name += "_"
    return name
