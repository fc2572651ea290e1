"""A graph loaded for the kernels: its operations, in stages, and the state from which it starts.

One pass through the operations gives one row of every layer. Layers run in the order of their lags,
each at its own step of the chip, and each then sends its spikes on to the rings of its listeners.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from weakref import WeakKeyDictionary

import numpy as np

from ...errors import GraphError
from ...graph import Graph, Input, Layer, Probe
from . import kernels
from .lanes import LANES
from .memory import Memory, Ring, aligned, padded, shares
from .neurons import NEURONS, KernelSetup
from .operations import BLOCK, OPERATION, Opcode
from .wiring import Parts, wire

NO_EPISODES = np.array([-1])


@dataclass(frozen=True)
class _Place:
    """Where a node's words are in the state."""

    values: int
    state: int = 0
    rings: Sequence[Ring] = ()


class Program:
    """``parts`` threads can share each of its steps.

    The first ``lasting`` words of a state are all that one step leaves to the next.
    """

    def __init__(self, graph: Graph, parts: int) -> None:
        self.parts, self._memory = parts, Memory()
        self._layers = graph.layers
        self._neurons = {layer.name: _neurons(layer, graph.target) for layer in graph.layers}
        self._places = {layer.name: self._place(layer, graph) for layer in graph.layers}
        self.lasting = self._memory.words
        self._stages: list[list[Parts]] = [[]]
        senders = {each.name: self._load(each, graph) for each in graph.inputs}
        nodes: list[Input | Layer] = [*graph.inputs, *sorted(graph.layers, key=graph.lag)]
        for node in nodes:
            edges = [edge for edge in graph.edges if edge.source is node]
            if isinstance(node, Layer):
                self._update(node, graph.lag(node))
                senders[node.name] = self._list(node) if edges else {}
            if edges:
                self._stages.append([])
            for edge in edges:
                ring, rows = (
                    self._places[edge.target.name].rings[edge.port],
                    graph.rows_to_arrive(edge),
                )
                sender = senders[node.name] | {"graded": edge.graded}
                for run, in_shares in wire(
                    edge.connection, ring, rows, sender, self._memory, parts
                ):
                    self._stages += [self._stages.pop() + run] if in_shares else [run, []]
        self._tables: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}

        # Until the first input reaches it, each layer runs on its bias and on earlier layers'.
        self.loaded = aligned(self._memory.words, np.int32)
        silence, team = np.zeros(graph.delay + 1, np.int64), self.new_team()
        memory = self.addresses(self.loaded, silence, silence, None, team=team)
        kernels.run(*self.operations(), memory, 0, graph.delay, -graph.delay, 0)

    def new_state(self) -> np.ndarray:
        state = aligned(len(self.loaded), np.int32)
        state[: self.lasting] = self.loaded[: self.lasting]
        return state

    def new_team(self) -> np.ndarray:
        return aligned(self.parts * kernels.TEAM_WORDS, np.int64)

    def words(self, probe: Probe) -> slice:
        """Where a probe's values are in a state."""
        layer = self._layers[probe.layer]
        place = self._places[layer.name]
        start = place.values
        if probe.variable != "spikes":
            row = self._neurons[layer.name].first_variable + layer.variables.index(probe.variable)
            start = place.state + row * _row(layer)
        return slice(start, start + layer.size)

    def views(self, state: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        """Each layer's ``sent``, its rows of ``state``, and by port and slot its ``pending``."""
        views = {}
        for layer in self._layers:
            place, rows = self._places[layer.name], self._neurons[layer.name].state_rows
            ring = place.rings[0]
            shapes = {
                "sent": (place.values, _row(layer)),
                "state": (place.state, rows, _row(layer)),
                "pending": (ring.start, len(place.rings), ring.slots, ring.width),
            }
            views[layer.name] = {
                name: state[start : start + prod(shape)].reshape(shape)[..., : layer.size]
                for name, (start, *shape) in shapes.items()
            }
        return views

    def operations(
        self, probes: Sequence[Probe] = (), counting: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shaped (parts, operations), with those that record ``probes``; and the stages' bounds."""
        key = (*probes, counting)
        if key not in self._tables:
            recording = [self._record(each, index, counting) for index, each in enumerate(probes)]
            stages = [each for each in (*self._stages[:-1], self._stages[-1] + recording) if each]
            flat = [operation for stage in stages for operation in stage]
            rows = [
                [tuple(each[part].get(name, 0) for name in OPERATION.names or ()) for each in flat]
                for part in range(self.parts)
            ]
            bounds = np.cumsum([0, *map(len, stages)]) if self.parts > 1 else [0, len(flat)]
            self._tables[key] = np.array(rows, OPERATION), np.array(bounds, np.int64)
        return self._tables[key]

    def addresses(
        self,
        state: np.ndarray,
        offsets: np.ndarray,
        sources: np.ndarray,
        values: np.ndarray | None,
        episodes: np.ndarray = NO_EPISODES,
        bins: np.ndarray | None = None,
        team: np.ndarray | None = None,
        destinations: np.ndarray | None = None,
    ) -> np.ndarray:
        """The ``memory`` of `kernels.run`. The caller keeps the arrays alive."""
        arrays = state, self.loaded, None, offsets, sources, values, episodes, bins, team
        memory = [0 if each is None else each.ctypes.data for each in (*arrays, destinations)]
        memory[2] = self.lasting
        return np.array(memory, np.int64)

    def _place(self, layer: Layer, graph: Graph) -> _Place:
        size, edges = _row(layer), [edge for edge in graph.edges if edge.target is layer]
        delays = [graph.rows_to_arrive(edge) + np.max(edge.connection.delays) for edge in edges]
        # A layer takes its input before it sends, so a step's delay to itself needs no second slot.
        delays = [
            int(delay) - (edge.source is layer) for delay, edge in zip(delays, edges, strict=True)
        ]
        slots = 1 << max(delays, default=0).bit_length()
        width = size
        if any(np.ndim(edge.connection.delays) for edge in edges):
            width = 1 << (size - 1).bit_length()  # so that a mask takes a synapse round the ring
        rings = [
            Ring(self._memory.reserve(slots * width), layer.size, width, slots) for _ in layer.ports
        ]
        state = self._memory.reserve(self._neurons[layer.name].state_rows * size)
        return _Place(self._memory.reserve(size), state, rings)

    def _load(self, sender: Input, graph: Graph) -> dict[str, int]:
        fields = {"spikes": self._memory.reserve(sender.size + 1), "segments": 1}
        fields["values"] = self._memory.reserve(sender.size * sender.graded)
        lines = {"start": graph.lines(sender).start, "stop": graph.lines(sender).stop}
        load = fields | lines | {"kind": Opcode.LOAD, "graded": sender.graded}
        self._stages[-1].append([load, *[{}] * (self.parts - 1)])
        return fields

    def _update(self, layer: Layer, lag: int) -> None:
        neurons, place, size = (
            self._neurons[layer.name],
            self._places[layer.name],
            _row(layer),
        )
        constants = np.pad(neurons.constants, ((0, 0), (0, size - layer.size)))
        fields = place.rings[0].fields(lag) | {
            "kind": Opcode.UPDATE,
            "which": neurons.kernel,
            "values": place.values,
            "state": place.state,
            "size": size,
            "segment": place.rings[-1].start - place.rings[0].start,
            "weights": self._memory.table(constants),
            "settings": self._memory.table(neurons.settings),
        }
        self._stages[-1].append([fields | part for part in shares(layer.size, self.parts)])

    def _list(self, layer: Layer) -> dict[str, int]:
        ranges = shares(layer.size, self.parts)
        segment = padded(max(part["stop"] - part["start"] for part in ranges) + LANES)
        fields = {"values": self._places[layer.name].values, "segment": segment}
        start = self._memory.reserve(segment * self.parts)
        self._stages[-1].append(
            [
                fields | part | {"kind": Opcode.LIST, "spikes": start + index * segment}
                for index, part in enumerate(ranges)
            ]
        )
        return fields | {"spikes": start, "segments": self.parts}

    def _record(self, probe: Probe, index: int, counting: bool) -> Parts:
        layer = self._layers[probe.layer]
        kind = (
            Opcode.RECORD_BITS if layer.dtype(probe.variable).kind == "b" else Opcode.RECORD_WORDS
        )
        fields = {"kind": Opcode.COUNT if counting else kind, "which": index, "size": layer.size}
        fields["values"] = self.words(probe).start
        return [fields | part for part in shares(layer.size, self.parts)]


def _row(layer: Layer) -> int:
    """Words for one variable. Rows a multiple of 4 KiB apart would make loads wait for stores."""
    words = padded(layer.size)
    return words + 3 * BLOCK * (words % 1024 == 0)


def _neurons(layer: Layer, target: str) -> KernelSetup:
    if layer.kind not in NEURONS:
        raise GraphError(
            f"the fast backend has no kernel for the {layer.kind} layer {layer.name!r}"
        )
    return NEURONS[layer.kind](layer, target)


_LOADED: WeakKeyDictionary[Graph, dict[int, Program]] = WeakKeyDictionary()


def loaded(graph: Graph, parts: int = 1) -> Program:
    """Laying out the weights takes longer than a short run, so it is done once for each graph."""
    programs = _LOADED.setdefault(graph, {})
    if parts not in programs:
        programs[parts] = Program(graph, parts)
    return programs[parts]
