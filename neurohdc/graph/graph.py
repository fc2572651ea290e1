"""Layers and connections in any topology, with their inputs, outputs and timing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Sequence, Union

import numpy as np

from ..errors import GraphError
from ..storage import State, load_state, save_state
from .limits import (
    MAX_CONNECTIONS,
    MAX_LAYERS,
    MAX_NEURONS,
    TARGETS,
    set_field,
    set_for_each,
)
from .nodes import Connection, Input, Layer
from .stored import node_from_state, node_to_state
from .terms import attach_terms, terms_of

FORMAT, VERSION = "graph", 2

_MOST_LAG = 2**13


class Edge(NamedTuple):
    """A connection, from ``source`` to the port with index ``port`` of ``target``."""

    source: Input | Layer
    target: Layer
    port: int
    connection: Connection

    @property
    def graded(self) -> bool:
        """Whether the values of spikes multiply the weights."""
        return self.source.graded and not self.connection.binary


class Probe(NamedTuple):
    """The ``"spikes"``, ``"current"`` or ``"voltage"`` of the layer with index ``layer``."""

    layer: int
    variable: str


Probes = Union[Sequence[Union[int, str, Probe]], str, None]
"""Layers by index or name, for their output, or ``"NAME.VARIABLE"``. None is every layer."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Layers with the arithmetic of ``target``. Each names the sources of its own connections.

    Attributes
    ----------
    inputs
        Their lines come one after another in a row of input. By default there is one binary
        input, named ``"input"`` and shaped as its first connection expects.
    outputs
        The names of the layers that the host reads. By default, the last.
    lags
        A connection takes a step, so a deep layer answers late. Backends take that out: row t of a
        layer is the chip's step t + its lag. By default a lag is the fewest steps in which input
        reaches the layer, synaptic delays aside. With ``lags=0`` rows are the chip's own steps.
    notes
        Sentences that travel with the graph, such as what its import approximated.

    Examples
    --------
    >>> from neurohdc.graph import LifLayer, Synapses
    >>> feedback = Synapses.from_dense([[60]], delays=2, source="echo")
    >>> graph = Graph("loihi2", [LifLayer("echo", [Synapses.from_dense([[60]]), feedback], 100)])
    >>> [edge.source.name for edge in graph.edges], graph.lags
    (['input', 'echo'], (1,))
    """

    target: str
    layers: Sequence[Layer]
    inputs: Sequence[Input] = ()
    outputs: Sequence[str] = ()
    lags: Any = None
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise GraphError(f"unknown target {self.target!r}; choose {' or '.join(TARGETS)}")
        for field, kind in (("layers", Layer), ("inputs", Input), ("outputs", str), ("notes", str)):
            given = getattr(self, field)
            items = tuple(given) if isinstance(given, (list, tuple)) else (given,)
            if not all(isinstance(item, kind) for item in items):
                raise GraphError(f"a graph's {field} must be a list of {kind.__name__}")
            set_field(self, field, items)
        if not self.layers:
            raise GraphError("a graph needs at least one layer")
        set_field(self, "inputs", self.inputs or self._usual_inputs())
        set_field(self, "outputs", self.outputs or (self.layers[-1].name,))
        self._check_size()
        self.probes(self.outputs)
        for edge in self.edges:
            self._check_edge(edge)
        self._check_target()
        set_field(self, "lags", self._usual_lags() if self.lags is None else self.lags)
        set_for_each(self, "lags", 0, _MOST_LAG, (len(self.layers),))
        set_field(self, "lags", tuple(self.lags.tolist()))
        for edge in self.edges:
            if (
                not 0
                <= self.rows_to_arrive(edge) + int(np.min(edge.connection.delays))
                <= _MOST_LAG
            ):
                raise GraphError(
                    f"the lag of {edge.target.name!r} is longer than its input from "
                    f"{edge.source.name!r} takes, so its rows would depend on later input"
                )

    @cached_property
    def nodes(self) -> dict[str, Input | Layer]:
        """The inputs and then the layers, by name."""
        nodes: list[Input | Layer] = [*self.inputs, *self.layers]
        return {node.name: node for node in nodes}

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        """Every connection, in the order of the layers that they feed."""
        edges = []
        for index, layer in enumerate(self.layers):
            before = self.layers[index - 1 : index] if index else self.inputs[:1]
            for port, field in enumerate(layer.ports):
                for connection in layer.connections_at(field):
                    name = connection.source or before[0].name
                    if name not in self.nodes:
                        raise GraphError(
                            f"layer {layer.name!r} listens to {name!r}, "
                            f"but the graph has {', '.join(self.nodes)}"
                        )
                    edges.append(Edge(self.nodes[name], layer, port, connection))
        return tuple(edges)

    @property
    def n_inputs(self) -> int:
        """The lines of all inputs."""
        return sum(each.size for each in self.inputs)

    @property
    def delay(self) -> int:
        """Steps from the last row of input to the last row of every layer: the longest lag."""
        return max(self.lags)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {layer.name: index for index, layer in enumerate(self.layers)}

    def index(self, node: Input | Layer) -> int:
        """Where a layer is in ``layers``; -1 for an input."""
        return self._indices.get(node.name, -1)

    def lag(self, node: Input | Layer) -> int:
        return self.lags[self.index(node)] if node.name in self._indices else 0

    def lines(self, sender: Input) -> range:
        """The part of a row of input that belongs to ``sender``."""
        start = sum(each.size for each in self.inputs[: list(self.inputs).index(sender)])
        return range(start, start + sender.size)

    def rows_to_arrive(self, edge: Edge) -> int:
        """From the row of a spike to the row in which it counts, before its synapse's delay."""
        return self.lag(edge.source) + edge.connection.latency - self.lag(edge.target)

    def probes(self, wanted: Probes = None) -> list[Probe]:
        """What `Probes` stand for."""
        if wanted is None:
            return [Probe(index, layer.output) for index, layer in enumerate(self.layers)]
        several = np.iterable(wanted) and not isinstance(wanted, (str, Probe))
        return [self._probe(each) for each in (wanted if several else [wanted])]

    def probe_name(self, probe: Probe) -> str:
        return f"{self.layers[probe.layer].name}.{probe.variable}"

    def _probe(self, wanted: Any) -> Probe:
        count, variable = len(self.layers), None
        if isinstance(wanted, Probe):
            wanted, variable = wanted
        elif isinstance(wanted, str) and wanted not in self._indices and "." in wanted:
            wanted, _, variable = wanted.rpartition(".")
        index = self._indices.get(wanted) if isinstance(wanted, str) else wanted
        if not (isinstance(index, Integral) and -count <= int(index) < count):
            raise GraphError(
                f"there is no layer {wanted!r}; the layers are {', '.join(self._indices)}, "
                f"or the indices from {-count} to {count - 1}"
            )
        layer = self.layers[int(index)]
        if variable not in (None, "spikes", *layer.variables):
            known = ", ".join(("spikes", *layer.variables))
            raise GraphError(f"layer {layer.name!r} has no {variable!r}; it has {known}")
        return Probe(int(index) % count, variable or layer.output)

    def _usual_inputs(self) -> tuple[Input, ...]:
        name = "input"
        while name in self._indices:
            name += "_"
        listeners = [each for each in self.layers[0].connections if each.source is None]
        listeners += [c for layer in self.layers for c in layer.connections if c.source == name]
        return tuple(Input(name, each.source_shape) for each in listeners[:1])

    def _usual_lags(self) -> tuple[int, ...]:
        """A layer that no input reaches gets the longest lag, which suits whatever it feeds."""
        lags = {each.name: 0 for each in self.inputs}
        changed = True
        while changed:
            changed = False
            for source, target, _, connection in self.edges:
                arrives = lags.get(source.name, np.inf) + connection.latency
                if arrives < lags.get(target.name, np.inf):
                    lags[target.name], changed = int(arrives), True
        latest = max(lags.values(), default=0)
        return tuple(lags.get(layer.name, latest) for layer in self.layers)

    def _check_size(self) -> None:
        if len(self.nodes) < len(self.inputs) + len(self.layers):
            raise GraphError("a graph needs a different name for each layer and input")
        for what, count, most in (
            ("layers and inputs", len(self.nodes), MAX_LAYERS),
            ("connections", sum(len(layer.connections) for layer in self.layers), MAX_CONNECTIONS),
            ("neurons and inputs", sum(node.size for node in self.nodes.values()), MAX_NEURONS),
        ):
            if count > most:
                raise GraphError(f"a graph holds at most {most:,} {what}, not {count:,}")

    def _check_edge(self, edge: Edge) -> None:
        source, target, _, connection = edge
        if connection.n_sources != source.size:
            raise GraphError(
                f"layer {target.name!r} expects {connection.n_sources} sources, "
                f"but {source.name!r} has {source.size}"
            )
        if getattr(source, "output", "spikes") != "spikes":
            raise GraphError(f"layer {source.name!r} sends no spikes for {target.name!r} to hear")
        if connection.latency == 0 and self.index(source) >= self.index(target):
            raise GraphError(
                f"{source.name!r} feeds {target.name!r} directly, so it must come before it"
            )

    def _check_target(self) -> None:
        (other,) = set(TARGETS) - {self.target}
        parts: list[tuple[str, Any]] = [(repr(name), node) for name, node in self.nodes.items()]
        for edge in self.edges:
            label = f"the connection from {edge.source.name!r} to {edge.target.name!r}"
            parts.append((label, edge.connection))
        for label, part in parts:
            if reason := part.obstacle(self.target):
                raise GraphError(f"{label} runs only on {other}: {reason}")

    def to_state(self) -> State:
        """Whatever is as usual is left out, so that a chain is stored as in format 1."""
        usual = {
            "inputs": [node_to_state(each) for each in self._usual_inputs()],
            "outputs": [self.layers[-1].name],
            "lags": list(self._usual_lags()),
            "notes": [],
        }
        parts: State = {name: list(getattr(self, name)) for name in usual}
        parts["inputs"] = [node_to_state(each) for each in self.inputs]
        state = {"target": self.target, "layers": [node_to_state(each) for each in self.layers]}
        return {**state, **{name: part for name, part in parts.items() if part != usual[name]}}

    @classmethod
    def from_state(cls, state: State) -> Graph:
        if len(state["layers"]) > MAX_LAYERS:
            raise GraphError(f"a graph holds at most {MAX_LAYERS:,} layers")
        nodes = {
            key: list(map(node_from_state, state.get(key, ()))) for key in ("layers", "inputs")
        }
        return cls(**{**state, **nodes})

    def save(self, path: str | Path) -> None:
        """Write a graph file atomically, with any terms of use."""
        terms = {"licence": terms_of(self)} if terms_of(self) else {}
        save_state(path, FORMAT, VERSION, {**self.to_state(), **terms})

    @classmethod
    def load(cls, path: str | Path) -> Graph:
        """Read a file written by `save`. No code in it is run."""

        def build(state: State) -> Graph:
            terms = str(state.pop("licence", ""))
            graph = cls.from_state(state)
            attach_terms(graph, terms)
            return graph

        return load_state(path, FORMAT, VERSION, build)
