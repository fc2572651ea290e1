"""Many drawn neurons, tuned to the training data and run on it, before a few are kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..graph.limits import DECAY_BITS, MAX_BIAS, MAX_DELAY
from ..series.windows import Windows
from .candidate_kernels import LANES, count_spikes, sample_drive
from .neurons import GAIN_BITS, Neurons
from .spike_code import SPIKE, SpikeCode

_PROBES = 512
_LEAD_IN_MEMORIES, _SHORTEST_LANE, _LONGEST_LANE, _LANES_IN_ALL = 3, 1500, 4096, 100
_GAIN_FOR_A_DECAY, _LEAST_DEVIATION = 1.5, 0.01


class _Block(NamedTuple):
    """A tape, the spans that lie on it, and their places there."""

    tape: np.ndarray
    spans: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return (self.stops - self.starts) // LANES


@dataclass(frozen=True, eq=False)
class Candidates:
    """``neurons`` that hear ``code``. `tune` them once, and then ask for their `rates`.

    In a ``chain``, a head reads the second layer alone.
    """

    code: SpikeCode
    neurons: Neurons
    chain: bool = False

    def __len__(self) -> int:
        return len(self.neurons)

    def tune(self, windows: Windows, silent_at_rest: bool, rng: np.random.Generator) -> None:
        """Set the gains and biases, in place, from a random part of ``windows``."""
        neurons, block = self.neurons, next(self._blocks(windows, _chopped(windows)[0], rng))
        first, *later = self._layers
        self._set_biases(block, first, silent_at_rest, rng)
        for second in later:
            deviations = (self._count(block, first) / block.lengths).std(axis=1) + _LEAST_DEVIATION
            gains = neurons.gains[second] / deviations[self._feeders[second]]
            # The current must stay within the range of the bias.
            largest = np.minimum(neurons.decays[second, :1] * _GAIN_FOR_A_DECAY, SPIKE)
            neurons.gains[second] = np.rint(gains * largest / np.abs(gains).max(1, keepdims=True))
            self._set_biases(block, second, silent_at_rest, rng)

    def rates(self, windows: Windows) -> np.ndarray:
        """Spikes for each step as the head hears them, in float32 shaped (cases, neurons).

        They are the graph's own, except that a long series runs in parts, each of which starts
        three memories early.
        """
        spans, firsts = _chopped(windows)
        counts = np.empty((len(spans), len(self)), np.float32)
        for block in self._blocks(windows, spans):
            for layer in self._layers:
                counts[block.spans, layer] = self._count(block, layer).T
        if len(spans) > len(windows):
            counts = np.add.reduceat(counts, firsts)
        counts /= windows.lengths[:, None].astype(np.float32)
        return counts

    def listening(self, windows: Windows, mean_rates: np.ndarray) -> np.ndarray:
        """The synaptic operations in a step that each neuron's taps cost."""
        activity = (self.code.signals(windows)[windows.covered] != 0).mean(axis=0)
        heard = np.concatenate([activity, mean_rates])[self.neurons.sources]
        return (heard * (self.neurons.gains != 0)).sum(axis=1)

    @property
    def _feeders(self) -> np.ndarray:
        return self.neurons.feeders(len(self.code.kinds))

    @property
    def _layers(self) -> list[slice]:
        first = int((~self.neurons.second).sum())
        return [slice(0, first), slice(first, None)][: 1 + (first < len(self))]

    def _taps(self, layer: slice) -> tuple[np.ndarray, ...]:
        neurons = self.neurons
        parts = neurons.sources, neurons.delays, neurons.gains, neurons.decays
        return tuple(part[layer] for part in parts)

    def _set_biases(
        self, block: _Block, layer: slice, silent_at_rest: bool, rng: np.random.Generator
    ) -> None:
        some, neurons = rng.integers(len(block.spans), size=_PROBES), self.neurons
        probes = block.starts[some] + rng.integers(block.lengths[some]) * LANES
        drive = np.sort(sample_drive(block.tape, *self._taps(layer), probes))
        edge = drive[np.arange(len(drive)), (neurons.quantile[layer] * _PROBES).astype(int)]
        if self.code.events or not silent_at_rest:
            # A drive with few values may never exceed its quantile. It then fires at its highest.
            below = np.where(drive < drive[:, -1:], drive, drive[:, :1]).max(axis=1)
            edge = np.where(edge == drive[:, -1], (edge + below) / 2, edge)
        # To a linear head, firing below an edge is as good as firing above it.
        sign = np.where((edge < 0) & silent_at_rest, -1, 1)
        neurons.gains[layer] *= sign[:, None]
        # NetX has half the range. It can carry two layers, but not the delays of a single one.
        most = MAX_BIAS // len(self._layers)
        neurons.bias[layer] = np.rint(-sign * edge / 2**GAIN_BITS).clip(-most, most)

    def _count(self, block: _Block, layer: slice) -> np.ndarray:
        rows, edges = np.arange(len(self)) + len(self.code.kinds), [block.starts, block.stops]
        rows[rows >= len(block.tape)] = -1
        if layer.start:  # the head hears the second layer one step later than the first
            edges = [np.where(edge >= LANES, edge - LANES, edge) for edge in edges]
        taps = self._taps(layer)
        return count_spikes(block.tape, *taps, self.neurons.bias[layer], rows[layer], *edges)

    def _blocks(
        self, windows: Windows, spans: np.ndarray, rng: np.random.Generator | None = None
    ) -> Iterator[_Block]:
        """Series side by side: at random, or else those of like length together."""
        signals, episodes = self.code.signals(windows), windows.episodes
        lead_in = _LEAD_IN_MEMORIES * 2**DECAY_BITS // int(self.neurons.decays.min()) + MAX_DELAY
        part = max(min(len(signals) // _LANES_IN_ALL, _LONGEST_LANE), 2 * lead_in, _SHORTEST_LANE)
        firsts = episodes[np.searchsorted(episodes, spans[:, 0], "right") - 1]
        firsts = firsts + np.maximum((spans[:, 0] - firsts - lead_in) // part, 0) * part
        firsts, lane = np.unique(firsts, return_inverse=True)
        lengths = np.zeros(len(firsts), np.int64)
        np.maximum.at(lengths, lane, spans[:, 1] - firsts[lane])
        order = rng.permutation(len(firsts)) if rng else np.argsort(lengths, kind="stable")
        firsts, lane = firsts[order], np.argsort(order)[lane]

        by_lane = np.argsort(lane, kind="stable")
        bounds = np.searchsorted(lane[by_lane], np.arange(LANES, len(firsts), LANES))
        n_signals, n_feeders = signals.shape[1], int(self._feeders.max()) + 1
        for number, own in enumerate(np.split(by_lane, bounds)):
            places = spans[own] - firsts[lane[own], None]
            rows = np.resize(firsts[number * LANES :][:LANES], LANES)
            rows = rows + np.arange(places.max())[:, None]
            tape = np.empty((n_signals + n_feeders, rows.size), np.int8)
            tape[:n_signals] = signals.take(rows.ravel(), axis=0, mode="clip").T
            yield _Block(tape, own, *np.ascontiguousarray(places.T * LANES + lane[own] % LANES))


def _chopped(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """The spans in parts that fit a lane, and the first part of each."""
    counts = -(-windows.lengths // _LONGEST_LANE)
    firsts, case = np.cumsum(counts) - counts, np.repeat(np.arange(len(windows)), counts)
    starts = windows.spans[case, 0] + (np.arange(len(case)) - firsts[case]) * _LONGEST_LANE
    stops = np.minimum(starts + _LONGEST_LANE, windows.spans[case, 1])
    return np.column_stack([starts, stops]), firsts
