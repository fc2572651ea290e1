"""A graph as connected Lava processes."""

from __future__ import annotations

import multiprocessing
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any, Callable, NamedTuple

from ...errors import GraphError, require
from ...graph import Edge, Graph, Probe
from .processes import GRADED_SPIKE_BITS, LINKS, NEURONS

_SETS_START_METHOD = "lava.magma.runtime.message_infrastructure.multiprocessing"


@dataclass(frozen=True)
class LavaLayer:
    """The stock processes of one layer: its ``neurons``, and the ``connections`` that feed them.

    ``state`` has every Var of theirs that changes in a run.
    """

    connections: tuple[Any, ...]
    neurons: Any
    state: tuple[Any, ...]


class Listener(NamedTuple):
    """An ``InPort`` that hears a node. ``arrange`` turns the node's port into one that fits it."""

    port: Any
    arrange: Callable[[Any], Any]

    def connect_from(self, port: Any) -> None:
        self.arrange(port).connect(self.port)


@dataclass(frozen=True)
class LavaNetwork:
    """The connected processes of ``graph``, by layer. A layer answers late by its lag."""

    graph: Graph
    layers: tuple[LavaLayer, ...]
    listeners: dict[str, list[Listener]]
    """By the name of the input."""

    def connect_from(self, port: Any, name: str | None = None) -> None:
        """Feed the input ``name``, or the only one, from a Lava ``OutPort`` of its size."""
        if name is None and len(self.listeners) == 1:
            (name,) = self.listeners
        if name not in self.listeners:
            names = ", ".join(self.listeners) or "it has none"
            raise GraphError(f"name one of the graph's inputs to connect: {names}")
        size = self.graph.nodes[name].size
        if port.size != size:
            raise GraphError(f"input {name!r} has {size} lines, but the port has {port.size}")
        for listener in self.listeners[name]:
            listener.connect_from(port)

    @cached_property
    def s_out(self) -> Any:
        """The ``OutPort`` of the graph's first output, which by default is the last layer.

        For a layer that only sums, it is that of a twin on the CPU, which sends the voltage.
        """
        index, variable = self.graph.probes(self.graph.outputs)[0]
        neurons = self.layers[index].neurons
        if variable == "spikes":
            return neurons.s_out
        from .sums import VoltageSender

        twin = VoltageSender(neurons)
        for port in neurons.a_in.in_connections:
            port.connect(twin.a_in)
        for listeners in self.listeners.values():
            listeners += [x._replace(port=twin.a_in) for x in listeners if x.port is neurons.a_in]
        return twin.s_out

    def probed(self, probe: int | str | Probe) -> Any:
        """The ``OutPort`` of a layer's spikes, or the ``Var`` of ``"NAME.voltage"`` and so on."""
        ((index, variable),) = self.graph.probes([probe])
        names = {"spikes": "s_out", **NEURONS[self.graph.layers[index].kind].probed}
        return getattr(self.layers[index].neurons, names[variable])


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
    feeding = defaultdict(list)
    for edge in graph.edges:
        feeding[edge.target].append(edge)
    listeners: dict[str, list[Listener]] = {name: [] for name in graph.nodes}
    layers = tuple(_layer(each, feeding[each], listeners) for each in graph.layers)
    for layer, built in zip(graph.layers, layers):
        for listener in listeners.pop(layer.name):
            listener.connect_from(built.neurons.s_out)
    return LavaNetwork(graph, layers, listeners)


def _layer(layer: Any, edges: list[Edge], listeners: dict[str, list[Listener]]) -> LavaLayer:
    """Build and join the processes, and add their open ends to the ``listeners`` of the sources."""
    kind = NEURONS[layer.kind]
    neurons = kind.build(layer)
    neurons.name = layer.name
    links, wires = [], defaultdict(list)
    for edge in edges:
        port, connection = getattr(neurons, kind.ports[edge.port]), edge.connection
        if not connection.latency:
            wires[edge.source.name, port].append(edge)
            continue
        for link in LINKS[connection.kind](connection, GRADED_SPIKE_BITS if edge.graded else 0):
            links.append(link)
            s_in, a_out = link.process.s_in, link.process.a_out
            arrange = partial(reshaped, shape=s_in.shape)
            if link.channels_first:
                arrange = partial(_channels_last, shape=connection.source_shape)
                a_out = a_out.transpose((2, 0, 1))
            reshaped(a_out, port.shape).connect(port)
            listeners[edge.source.name].append(Listener(s_in, arrange))
    # Lava keeps one channel between two ports, so all wires between them must share it.
    for (source, port), direct in wires.items():
        listeners[source].append(Listener(port, partial(_wired, edges=direct, shape=port.shape)))
    state = [getattr(neurons, name) for name in (*kind.probed.values(), *kind.hidden)]
    state += [link.buffer for link in links]
    return LavaLayer(tuple(link.process for link in links), neurons, tuple(state))


def reshaped(port: Any, shape: tuple[int, ...]) -> Any:
    return port if port.shape == shape else port.reshape(shape)


def _channels_last(port: Any, shape: tuple[int, ...]) -> Any:
    return reshaped(port, shape).transpose((1, 2, 0))


def _wired(port: Any, edges: list[Any], shape: tuple[int, ...]) -> Any:
    first = edges[0]
    if len(edges) == 1 and first.connection.targets is None and first.graded == first.source.graded:
        return reshaped(port, shape)
    from .host import WiringPort

    return WiringPort(port, [edge.connection for edge in edges], shape)
