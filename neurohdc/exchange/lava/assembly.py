"""Joins the processes of a Lava network into a graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ...backends.lava.processes import NEURONS
from ...errors import GraphError
from ...graph import Connection, Direct, Graph, Input, Layer, SigmaDeltaLayer, Synapses
from .discovery import SINK, SOURCE, LiveNetwork, kind_of
from .parameters import CONNECTIONS, LAYERS, Parameters, is_fixed_point
from .ports import Feed, feeds


def assemble(network: LiveNetwork) -> Graph:
    return _Assembly(network).graph()


class _Assembly:
    def __init__(self, network: LiveNetwork) -> None:
        self._network, self._names = network, network.names
        self._fixed = any(map(is_fixed_point, network.leaves))
        self._notes = list(network.notes)
        self._graded: dict[Any, bool] = {}
        """Whether the spikes of each source and each population carry values."""
        self._weights: dict[Any, list[Any]] = {}
        self._layers: dict[str, Layer] = {}
        self._read: set[str] = set()
        """The layers whose shape is that of a sink."""
        self._junctions: dict[Any, str] = {}
        self._unbuilt: list[Any] = []
        """The ports whose junction has a name, but no layer yet."""

    def graph(self) -> Graph:
        inputs = [self._input(process) for process in self._each(SOURCE)]
        for process in self._each(*CONNECTIONS):
            with self._reading(process) as read:
                self._weights[process] = CONNECTIONS[kind_of(process)](read)
        populations = self._each(*LAYERS)
        self._graded |= {each: LAYERS[kind_of(each)][0].graded for each in populations}
        for process in populations:
            self._add_neurons(process)
        outputs = [self._output(process) for process in self._each(SINK)]
        while self._unbuilt:
            port = self._unbuilt.pop()
            with self._reading(port.process):
                self._add_junction(self._junctions[port], self._arriving(port), port.shape)
        if not self._layers:
            raise GraphError("the Lava network has neither neurons nor a sink RingBuffer")
        if not outputs:
            outputs = [self._names[each] for each in populations[-1:]]
            self._notes.append(f"There is no sink RingBuffer, so the output is {outputs[0]!r}.")
        self._note_origin()
        notes = list(dict.fromkeys(self._notes))
        return Graph("loihi2", self._ordered(), inputs, list(dict.fromkeys(outputs)), 0, notes)

    def _each(self, *kinds: str | None) -> list[Any]:
        return [process for process in self._network.leaves if kind_of(process) in kinds]

    @contextmanager
    def _reading(self, process: Any) -> Iterator[Parameters]:
        """Notes and errors name the process."""
        label = self._network.label(process)
        try:
            yield Parameters(process, self._fixed, lambda x: self._notes.append(f"{label}: {x}."))
        except GraphError as error:
            raise GraphError(f"{label}: {error}") from error

    def _input(self, source: Any) -> Input:
        with self._reading(source) as read:
            data = read.array("data")
            listeners = [port.process for port in source.s_out.get_dst_ports()]
            listeners = [each for each in listeners if kind_of(each)]
            if not listeners:
                read.note("it reaches no process, so this input has no effect")
            graded = any(map(_takes_values, listeners)) or bool(((data < 0) | (data > 1)).any())
            self._graded[source] = graded
            return Input(self._names[source], source.s_out.shape, graded)

    def _add_neurons(self, process: Any) -> None:
        layer, settings = LAYERS[kind_of(process)]
        with self._reading(process) as read:
            ports = [self._arriving(getattr(process, name)) for name in NEURONS[layer.kind].ports]
            fields = dict(zip(layer.ports, ports, strict=True)) | settings(read)
            fields |= {"name": self._names[process], "shape": process.s_out.shape}
            self._layers[self._names[process]] = layer(**fields)

    def _output(self, sink: Any) -> str:
        """The layer that the sink records, if it is just one; or else a junction."""
        port = sink.a_in
        with self._reading(sink):
            found = feeds(port)
        if len(found) == 1 and found[0].fills(port) and kind_of(found[0].process) in LAYERS:
            layer: Any = self._layers[self._names[found[0].process]]
            if layer.name not in self._read or layer.shape == port.shape:
                self._layers[layer.name] = replace(layer, shape=port.shape)
                self._read.add(layer.name)
                return layer.name
        return self._junction(port, self._names[sink])

    def _junction(self, port: Any, name: str) -> str:
        """The name of a layer that sends on what arrives at ``port``."""
        if port not in self._junctions:
            self._junctions[port] = name
            self._unbuilt.append(port)
        return name

    def _add_junction(self, name: str, arriving: list[Any], shape: tuple[int, ...]) -> None:
        # With no threshold, a sigma-delta neuron sends on just what it got, in the same step.
        self._layers[name] = SigmaDeltaLayer(name, arriving, 0, relu=False, shape=shape)

    def _part_name(self, port: Any) -> str:
        return self._network.name(port, f"{self._names[port.process]}.{port.name}")

    def _arriving(self, port: Any) -> list[Connection]:
        arriving: list[Connection] = []
        for feed in feeds(port):
            process, places = feed
            if process in self._graded:
                arriving.append(Direct(port.size, places, self._names[process]))
                continue
            connections = self._through(process)
            if feed.fills(port):
                arriving += connections
            elif kind_of(process) != "Conv":
                arriving += [_moved(each, places, port.size) for each in connections]
            else:
                name = self._part_name(process.a_out)
                self._add_junction(name, connections, process.a_out.shape)
                arriving.append(Direct(port.size, places, name))
        return arriving

    def _through(self, process: Any) -> list[Any]:
        """What a connection process gives, as connections from inputs and layers."""
        port, weights, binary = process.s_in, self._weights[process], not _takes_values(process)
        found = feeds(port)
        if not found:
            self._notes.append(f"{self._network.label(process)}: nothing feeds it; it is left out.")
        elif not self._can_take_apart(process, found):
            source = self._junction(port, self._part_name(port))
            return [replace(each, source=source, binary=binary) for each in weights]
        return [
            replace(
                each if feed.fills(port) else _rows(each, feed.places),
                source=self._names[feed.process],
                binary=binary and self._graded[feed.process],
            )
            for feed in found
            for each in weights
        ]

    def _can_take_apart(self, process: Any, found: list[Feed]) -> bool:
        """Whether a connection for each feed gives the same as one connection on their sum."""
        if any(feed.process not in self._graded for feed in found):
            return False
        if kind_of(process) == "Conv":
            return len(found) == 1 and found[0].fills(process.s_in)
        if len(found) == 1:
            return True
        rounds = self._weights[process][0].exponent < -1
        overlap = np.bincount(np.concatenate([feed.places for feed in found])).max() > 1
        return not rounds and (_takes_values(process) or not overlap)

    def _ordered(self) -> list[Layer]:
        """Each layer after those that feed it within a step."""
        order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(self._layers, ()))
        for name, layer in self._layers.items():
            wired = [str(each.source) for each in layer.connections if not each.latency]
            order.add(name, *(source for source in wired if source in self._layers))
        try:
            return [self._layers[name] for name in order.static_order()]
        except CycleError as error:
            raise GraphError(
                f"the ports of {', '.join(map(repr, error.args[1][1:]))} are wired in a loop, on "
                "which Lava waits for ever; put a Dense into it"
            ) from None

    def _note_origin(self) -> None:
        if any(process.runtime for process in self._network.leaves):
            self._notes.append(
                "The network has run. The graph has the values that it was built with, "
                "and none that Var.set gave it since."
            )
        elif not self._fixed and self._each("LIF", "LIFReset"):
            self._notes.append(
                'The graph computes what Lava does with select_tag="fixed_pt", where du and dv '
                "count 4096ths. The floating-point models give other spikes."
            )


def _takes_values(process: Any) -> bool:
    return kind_of(process) not in CONNECTIONS or bool(np.any(process.num_message_bits.init))


def _rows(synapses: Synapses, rows: np.ndarray) -> Synapses:
    """The synapses of the sources ``rows``, which are numbered anew in that order."""
    numbers = np.full(synapses.n_sources, -1)
    numbers[rows] = np.arange(len(rows))
    kept = synapses.only(numbers[synapses.sources] >= 0)
    lists = numbers[kept.sources], kept.targets, kept.weights
    return Synapses.from_lists((len(rows), kept.n_targets), *lists, kept.exponent, kept.delays)


def _moved(synapses: Synapses, places: np.ndarray, size: int) -> Synapses:
    """The synapses, with target i at ``places[i]`` among ``size`` targets."""
    lists = synapses.sources, places[synapses.targets], synapses.weights
    rest = synapses.exponent, synapses.delays
    shape, source, binary = (synapses.n_sources, size), synapses.source, synapses.binary
    return Synapses.from_lists(shape, *lists, *rest, source=source, binary=binary)
