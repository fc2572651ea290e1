"""A compiled spiking model. Running it needs neither scikit-learn nor what trained it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..backends import Backend, Progress, Run, get_backend, no_progress
from ..compiler.code import InputCode, code_from_state
from ..compiler.head import Readout
from ..errors import GraphError
from ..graph import TARGETS, Graph, Layer, Spikes
from ..graph.terms import attach_terms
from ..series.windows import Cases, as_windows
from ..state import NOT_STORED, UNLESS_DEFAULT, Storable, build, check_shape, to_state
from ..storage import State
from .sums import output_sums


@dataclass(frozen=True, eq=False)
class SpikingNetwork(Storable):
    """Input code, then a graph for each target, then a sum over the last layer."""

    code: InputCode
    graphs: Mapping[str, Graph]
    readout: Readout
    origin: np.ndarray | None = field(default=None, metadata=UNLESS_DEFAULT)
    """Subtracted from each channel ahead of the code; see `Windows`."""
    licence: str | None = field(default=None, metadata=NOT_STORED)
    """That of the model which it is part of."""

    def __post_init__(self) -> None:
        if any(graph.layers[-1].size % len(self.readout.offset) for graph in self.graphs.values()):
            raise GraphError("the last layer must hold the same number of neurons for each output")
        if self.licence:
            for graph in self.graphs.values():
                attach_terms(graph, self.licence)

    def check_parts(self) -> None:
        sizes = {tuple(layer.size for layer in graph.layers) for graph in self.graphs.values()}
        if len(sizes) != 1:
            raise GraphError("a network needs one or more graphs, with layers of the same sizes")
        if any(graph.n_inputs != self.code.n_sources for graph in self.graphs.values()):
            raise GraphError(f"the graph does not take the code's {self.code.n_sources} sources")
        check_shape("the readout", self.readout.offset, len(self.readout.offset))
        if self.origin is not None:
            check_shape("origin", self.origin, self.code.n_channels)

    @classmethod
    def for_both_targets(
        cls,
        code: InputCode,
        layers: Sequence[Layer],
        readout: Readout,
        origin: np.ndarray | None = None,
    ) -> "SpikingNetwork":
        graphs = {target: Graph(target, tuple(layers)) for target in TARGETS}
        return cls(code, graphs, readout, origin)

    @property
    def sizes(self) -> tuple[int, int]:
        """The channels that it takes, and the outputs that it gives."""
        return self.code.n_channels, len(self.readout.offset)

    @property
    def n_neurons(self) -> int:
        return sum(layer.size for layer in next(iter(self.graphs.values())).layers)

    def graph(self, target: str = "loihi2") -> Graph:
        if target not in self.graphs:
            raise GraphError(f"this model runs on {' and '.join(self.graphs)}, not on {target}")
        return self.graphs[target]

    def encode(self, cases: Cases) -> tuple[Spikes, np.ndarray]:
        """The input spikes, and for each case the rows over which its output is summed."""
        return self.code.encode(as_windows(cases, self.code.n_channels, self.origin).trimmed())

    def run(
        self,
        cases: Cases,
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> tuple[np.ndarray, Run]:
        """The outputs shaped (cases, outputs), which for a classifier are logits, and the run."""
        backend = get_backend(backend)
        spikes, spans = self.encode(cases)
        graph = self.graph(target or backend.targets[0])
        run = output_sums(backend, graph, spikes, spans, progress)
        return self.readout(run.outputs[0], spans[:, 1] - spans[:, 0]), run

    def run_early(
        self,
        cases: Cases,
        confidence: float,
        backend: str | Backend = "fast",
        target: str | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each case's logits at the first check where a class has this probability, or else at its
        end; and the steps until then."""
        checks, backend = self.readout.checks(confidence), get_backend(backend)
        spikes, spans = self.encode(cases)
        starts, lengths = spans[:, 0], spans[:, 1] - spans[:, 0]
        steps = np.minimum(np.array([*checks, lengths.max()])[:, None], lengths)
        spans = np.column_stack([np.tile(starts, len(steps)), (starts + steps).ravel()])
        run = output_sums(backend, self.graph(target or backend.targets[0]), spikes, spans)
        factors = np.where(steps == lengths, 1, np.array([*checks.values(), 1])[:, None])
        logits = self.readout(run.outputs[0], steps.ravel()).reshape(*steps.shape, -1)
        logits *= factors[..., None]
        first = ((softmax(logits).max(axis=-1) >= confidence) | (steps == lengths)).argmax(axis=0)
        return logits[first, np.arange(len(first))], steps[first, np.arange(len(first))]

    def to_lava(self) -> Any:
        """The connected Lava processes of the ``loihi2`` graph, as a `LavaNetwork`."""
        from ..backends.lava import lava_network

        return lava_network(self.graph("loihi2"))

    def to_nengo(self, cases: Cases | None = None) -> Any:
        """The ``loihi1`` graph as a ``nengo.Network``, fed with ``cases`` if they are given."""
        from .to_nengo import nengo_network

        return nengo_network(self, cases)

    def to_state(self) -> State:
        code = {"type": type(self.code).__name__, "state": self.code.to_state()}
        return super().to_state() | {"code": code, "graphs": to_state([*self.graphs.values()])}

    @classmethod
    def from_state(cls, state: State) -> "SpikingNetwork":
        graphs = {graph.target: graph for graph in map(Graph.from_state, state["graphs"])}
        if len(graphs) != len(state["graphs"]):
            raise GraphError("a network has one graph for each target")
        code = code_from_state(state["code"]["type"], state["code"]["state"])
        return build(cls, state, code=code, graphs=graphs)


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    # SciPy has this, but importing it would double the time of a prediction.
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)
