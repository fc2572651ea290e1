"""The spiking encoder as heads see it: draw many neurons, keep a few, and build on their layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..backends import get_backend
from ..compiler.candidates import Candidates
from ..compiler.code import InputCode
from ..compiler.drawing import delay_neurons, filter_neurons, hypervector_neurons
from ..compiler.head import Readout, compile_sum_head
from ..compiler.neurons import HYPERVECTOR
from ..compiler.spike_code import USUAL_LEVELS, SpikeCode
from ..graph import Graph, Layer, Synapses
from ..graph.limits import MAX_DELAY
from ..network.network import SpikingNetwork
from ..series.windows import Windows
from .training.selection import Budget, Costs, Standardised

CASES, WINDOWS, STEPS = "cases", "windows", "steps"
LONGEST_MEMORY = 290.0
"""In samples. A slower current would leave its weights too few values."""

_CANDIDATES = {CASES: 3000, WINDOWS: 2500, STEPS: 2000}
_FILTER_TIMES = np.array([6.0, 2.0])
_CASE_TIMES, _CASE_MEMORY, _CASE_REACH = np.array([[0, 0], [1 / 3, 0], [1, 1 / 3]]), 0.15, 0.75
_LONGEST_CASE_MEMORY = 30
_DELAYED_TAPS, _FEEDERS, _LEVEL_EVERY = 4, 3, 4
_SAMPLES_IN_A_PART = 2**20


def layout_of(windows: Windows) -> str:
    """Whole series are `CASES`, single samples `STEPS`, and all other spans sliding `WINDOWS`."""
    if windows.are_whole_series:
        return CASES
    return STEPS if windows.lengths.max() == 1 else WINDOWS


class EncoderSettings(NamedTuple):
    """As in `SpikingHDCClassifier`. None is whatever suits the layout."""

    candidates: int | None = None
    levels: int | None = None
    fan_in: int | None = None
    memory: float | None = None
    clock: bool | None = None
    longest_memory: float = LONGEST_MEMORY
    chain: bool = False
    slow_filters: float | None = None


def usual_candidates(layout: str, neurons: int) -> int:
    """Enough to choose so many ``neurons`` from."""
    return max(min(_CANDIDATES[layout], 10 * neurons), neurons * 3 // 2)


def draw_candidates(
    windows: Windows, rng: np.random.Generator, settings: EncoderSettings | None = None
) -> Candidates:
    """Fit the input code to ``windows``, and draw neurons tuned to them, without labels."""
    candidates = draw_untuned(windows, rng, settings or EncoderSettings())
    candidates.tune(windows, layout_of(windows) != CASES, rng)
    return candidates


def draw_untuned(
    windows: Windows, rng: np.random.Generator, settings: EncoderSettings
) -> Candidates:
    layout, length = layout_of(windows), float(np.median(windows.lengths))
    count, longest = settings.candidates or _CANDIDATES[layout], settings.longest_memory
    delayed = layout != WINDOWS and not settings.chain
    gated = delayed and layout == CASES and settings.clock is not False
    code = SpikeCode.fit(
        windows,
        cases=layout == CASES,
        levels=settings.levels or USUAL_LEVELS,
        level_every=_LEVEL_EVERY if layout == WINDOWS else 1,
        gated_length=length if gated else 0.0,
    )
    taps = settings.fan_in or _DELAYED_TAPS
    usual = min(_CASE_MEMORY * length, _LONGEST_CASE_MEMORY) if layout == CASES else longest
    memory = settings.memory or min(usual, longest)
    if delayed and layout == CASES:
        reach = _CASE_REACH * length
        return Candidates(code, delay_neurons(code, count, taps, _CASE_TIMES * memory, reach, rng))
    times = np.minimum(_FILTER_TIMES, longest)
    if delayed:
        count = -(-count // 2)
        first = delay_neurons(code, count, taps, times[None], min(MAX_DELAY, longest), rng)
    else:
        first = filter_neurons(code, count, times, rng)
        if settings.slow_filters and not settings.chain:
            first += filter_neurons(code, count, times * settings.slow_filters / times[0], rng)
    feeders = settings.fan_in or _FEEDERS
    second = hypervector_neurons(code, len(first), count, feeders, memory, rng)
    return Candidates(code, first + second, settings.chain)


@dataclass(frozen=True, eq=False)
class SpikingEncoder:
    """An input code and the layers that it feeds. Their neurons are numbered through the layers."""

    code: InputCode
    layers: tuple[Layer, ...]

    @classmethod
    def fit(
        cls,
        windows: Windows,
        rng: np.random.Generator,
        budget: Budget,
        settings: EncoderSettings | None = None,
        outputs: int = 0,
    ) -> "SpikingEncoder":
        """Without labels: keep the neurons that best stand in for all candidates.

        The ``budget`` includes a head in which each neuron reaches so many ``outputs``.
        """
        candidates = draw_candidates(windows, rng, settings)
        rates = Standardised(candidates.rates(windows))
        costs = Costs.of(candidates, windows, rates.mean, outputs)
        return cls.keeping(candidates, rates.select(rates.blends(rng), costs, budget).kept)

    @classmethod
    def keeping(cls, candidates: Candidates, kept: np.ndarray) -> "SpikingEncoder":
        """Of the candidates ``kept``, which rise and include all that feed them."""
        code = candidates.code
        return cls(code, candidates.neurons.only(kept, len(code.kinds)).layers(code))

    @classmethod
    def of(cls, network: SpikingNetwork, head_layers: int = 1) -> "SpikingEncoder":
        """The encoder inside a compiled network."""
        return cls(network.code, tuple(network.graph().layers[:-head_layers]))

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    @property
    def graph(self) -> Graph:
        return Graph("loihi2", self.layers)

    def rates(self, windows: Windows) -> np.ndarray:
        """Each case's hypervector: spikes for each step, as float32 shaped (cases, neurons).

        As a head hears them: the hypervector layer's come one step later than the others.
        """
        rates, graph = np.empty((len(windows), self.size), np.float32), self.graph
        for cases, part in windows.in_parts(_SAMPLES_IN_A_PART):
            spikes, spans = self.code.encode(part)
            if self._late.any():
                spans = np.vstack([spans, np.maximum(spans - 1, part.episodes[part.series, None])])
            counts = np.hstack(get_backend().count(graph, spikes, spans, None).outputs)
            heard = np.where(self._late, counts[-len(part) :], counts[: len(part)])
            rates[cases] = heard / part.lengths[:, None]
        return rates

    def raster(self, windows: Windows) -> np.ndarray:
        """The spikes as a head hears them, as bool shaped (samples, neurons)."""
        raster = np.hstack(get_backend().run(self.graph, self.code.encode(windows)[0]).outputs)
        raster[1:, self._late] = raster[:-1, self._late]
        raster[windows.episodes[:-1]] &= ~self._late
        return raster

    def connections(self, weights: np.ndarray, exponent: int = 0) -> list[Synapses]:
        """Integer ``weights`` shaped (neurons, targets), as the input of a layer on top."""
        parts = np.split(weights, np.cumsum([layer.size for layer in self.layers])[:-1])
        made = [
            Synapses.from_dense(part, exponent, source=layer.name)
            for layer, part in zip(self.layers, parts, strict=True)
        ]
        return [each for each in made if len(each.targets)] or made[:1]

    def network(
        self, on_top: Sequence[Layer], readout: Readout, origin: np.ndarray | None = None
    ) -> SpikingNetwork:
        return SpikingNetwork.for_both_targets(self.code, (*self.layers, *on_top), readout, origin)

    def summed(
        self,
        weights: np.ndarray,
        intercept: np.ndarray,
        mean_rates: np.ndarray,
        origin: np.ndarray | None = None,
    ) -> SpikingNetwork:
        """With one summing neuron for each output, which is ``rates @ weights + intercept``."""
        head, readout = compile_sum_head(weights, intercept, mean_rates, self.connections)
        return self.network([head], readout, origin)

    @property
    def _late(self) -> np.ndarray:
        late = [layer.name.startswith(HYPERVECTOR) for layer in self.layers]
        return np.repeat(late, [layer.size for layer in self.layers])
