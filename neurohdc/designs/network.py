"""A compiled design, with or without a head. Running it needs no scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Backend, Progress, Run, get_backend, no_progress
from ..compiler.head import Readout
from ..errors import GraphError
from ..graph import TARGETS, Graph, Input, Layer, Spikes, SumLayer, Synapses
from ..graph.limits import ACCUMULATOR_BITS, INPUT_SHIFT, MAX_THRESHOLD, MAX_WEIGHT
from ..network.network import SpikingNetwork
from ..network.sums import output_sums
from ..state import check_shape, from_state
from ..storage import State
from .codebook import Codebook
from .compiler import INPUT, RESULT, compile_design
from .phases import phasors

_SOURCES_OF_A_SUM = 1024
"""With a few dozen classes, about what one core's synapses and axons hold."""
_MOST_INPUT = 2 ** (ACCUMULATOR_BITS - INPUT_SHIFT) - 1


@dataclass(frozen=True, eq=False)
class DesignNetwork(SpikingNetwork):
    """Its outputs are a head's logits, or without a head how often each phase occurs."""

    code: Codebook

    @classmethod
    def compile(
        cls, book: Codebook, weights: np.ndarray | None = None, intercept: np.ndarray | None = None
    ) -> "DesignNetwork":
        """The head, if any, computes ``mean_phasors(...) @ weights + intercept``."""
        encoder, lags = compile_design(book)
        layers: list[Layer] = [*encoder]
        readout = Readout(1.0, np.zeros(book.dim * book.phases))
        if weights is not None and intercept is not None:
            lags = [*lags, lags[-1] + 1]
            head, gain = _head(book, weights, lags[-1])
            layers, readout = [*layers, head], Readout(gain, intercept)
        inputs = [Input(INPUT, (book.n_sources,))]
        graphs = {target: Graph(target, layers, inputs, lags=lags) for target in TARGETS}
        return cls(book, graphs, readout)

    @classmethod
    def from_fitted(cls, fitted: State) -> "DesignNetwork":
        """From what a saved estimator learned. The graph follows from that, and is not stored."""
        book = Codebook.from_state(fitted["codebook"])
        if "weights" not in fitted:
            return cls.compile(book)
        weights, intercept = (
            from_state(np.ndarray, fitted[x], x) for x in ("weights", "intercept")
        )
        check_shape("the head", weights, 2 * book.dim, intercept.size)
        return cls.compile(book, weights, intercept.ravel())

    def encode(self, cases: Any) -> tuple[Spikes, np.ndarray]:
        return self.code.encode(cases)

    def run(
        self,
        cases: Any,
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> tuple[np.ndarray, Run]:
        """The outputs shaped (cases, outputs), and the run with each neuron's totals."""
        return self.run_spikes(self.encode(cases)[0], backend, target, progress)

    def run_spikes(
        self,
        spikes: Spikes,
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> tuple[np.ndarray, Run]:
        """`run`, from the input spikes. Each episode is a case."""
        backend = get_backend(backend)
        graph, bounds = self.graph(target or backend.targets[0]), spikes.episodes
        spans = np.column_stack([bounds[:-1], bounds[1:]])
        run = output_sums(backend, graph, spikes, spans, progress)
        by_class = run.outputs[0].reshape(len(bounds) - 1, -1, len(self.readout.offset))
        return self.readout(by_class.sum(axis=1), np.diff(bounds)), run

    def to_nengo(self, cases: Any = None) -> Any:
        raise GraphError(
            "a nengo.Network has no synaptic delays; run a design with backend='nengo-loihi'"
        )

    def to_state(self) -> State:
        raise GraphError("save the estimator, which compiles anew when loaded, or graph() alone")


def _head(book: Codebook, weights: np.ndarray, lag: int) -> tuple[SumLayer, float]:
    """Neurons shaped (groups, classes), and the logit of a unit of their voltage.

    Each group sums some of the components, since no core could hear them all. The sums start anew
    before any input could overflow them, so a case may have any length.
    """
    real, imaginary = weights.reshape(2, book.dim, 1, -1)
    turns = phasors(book.phases)[:, None]
    exact = (real * turns.real + imaginary * turns.imag).reshape(-1, weights.shape[1])
    firsts, classes = np.arange(0, len(exact), _SOURCES_OF_A_SUM), exact.shape[1]

    def heaviest(values: np.ndarray) -> float:
        return max(np.add.reduceat(np.maximum(s * values, 0), firsts).max() for s in (1, -1))

    # Rounding may add a half to each weight.
    shares = np.abs(exact).max() / MAX_WEIGHT, heaviest(exact) / (_MOST_INPUT - _SOURCES_OF_A_SUM)
    unit = float(max(*shares, np.finfo(np.float32).tiny))
    integers = np.rint(exact / unit).astype(np.int32)
    interval = 2 ** int(np.log2(MAX_THRESHOLD / max(heaviest(integers), 1)))
    sources, outputs = np.nonzero(integers)
    targets = sources // _SOURCES_OF_A_SUM * classes + outputs
    shape = len(exact), len(firsts) * classes
    synapses = Synapses.from_lists(
        shape, sources, targets, integers[sources, outputs], exponent=-1, source=RESULT
    )
    layer = SumLayer(
        "output",
        synapses,
        reset_interval=interval,
        reset_offset=lag % interval,
        shape=(len(firsts), classes),
    )
    return layer, unit / 2**INPUT_SHIFT
