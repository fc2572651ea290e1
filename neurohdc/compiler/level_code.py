"""The host's share of the spiking encoder: each sample becomes one spike for each channel."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist

import numpy as np
from numba import njit

from ..data.conditioning import MAX_TIME_CONSTANT, Conditioner, Feature
from ..data.windows import Windows
from ..errors import InputError
from ..graph import Spikes
from ..storage import State

_OUTER_EDGE_SIGMAS = 2.4
_MOST_SAMPLES_TO_FIT = 2**16


@dataclass(frozen=True, eq=False)
class LevelCode:
    """Quantises each input to a level. Input i at level k is spike source ``i * levels + k``.

    The inputs are the channels, then each channel through each of ``bands``, then the clock.

    Attributes
    ----------
    edges
        Shaped (inputs, levels - 1). A value's level is the number of edges below it.
    bands
        Pairs of time constants in samples: the input is the difference of those two means.
    clock
        Whether the last input is the number of samples since the series began.
    """

    edges: np.ndarray
    bands: tuple[tuple[float, float], ...] = ()
    clock: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "edges", np.ascontiguousarray(self.edges, np.float32))
        object.__setattr__(self, "bands", tuple(map(tuple, self.bands)))
        if self.edges.ndim != 2 or self.n_channels < 1 or self.levels < 2:
            raise InputError("a level code needs at least one channel and two levels")

    @classmethod
    def fit(
        cls,
        windows: Windows,
        levels: int,
        bands: tuple[tuple[float, float], ...] = (),
        clock: bool = False,
    ) -> "LevelCode":
        """Put the edges at quantiles of the cases' samples, closer together in the tails."""
        rows = np.flatnonzero(windows.covered)
        rows = rows[:: len(rows) // _MOST_SAMPLES_TO_FIT + 1]
        values = np.sort(_inputs(windows, bands, clock)[rows].T)
        sigmas = _OUTER_EDGE_SIGMAS * np.linspace(-1, 1, levels + 1)[1:-1] * levels / (levels - 1)
        shares = np.tile([NormalDist().cdf(sigma) for sigma in sigmas], (len(values), 1))
        if clock:
            shares[-1] = np.arange(1, levels) / levels
        edges = np.take_along_axis(values, (shares * len(rows)).astype(int), axis=1)
        return cls(edges, bands, clock)

    @property
    def levels(self) -> int:
        return self.edges.shape[1] + 1

    @property
    def n_inputs(self) -> int:
        return len(self.edges)

    @property
    def n_channels(self) -> int:
        return (self.n_inputs - self.clock) // (1 + len(self.bands))

    def encode(self, windows: Windows) -> tuple[Spikes, np.ndarray]:
        """The input spikes, one row for each sample, and the rows that each case covers."""
        sources = self.sources(_inputs(windows, self.bands, self.clock))
        offsets = np.arange(len(sources) + 1) * self.n_inputs
        spikes = Spikes(self.n_inputs * self.levels, offsets, sources.ravel(), windows.episodes)
        return spikes, windows.spans

    def sources(self, inputs: np.ndarray) -> np.ndarray:
        """From float32 values shaped (samples, inputs) to the sources that spike."""
        if inputs.shape[1] != self.n_inputs:
            raise InputError(f"expected {self.n_inputs} inputs, not {inputs.shape[1]}")
        return _quantise(inputs, self._edges_by_level)

    @cached_property
    def _edges_by_level(self) -> np.ndarray:
        return np.ascontiguousarray(self.edges.T)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "LevelCode":
        return cls(**state)


def octave_bands(length: int) -> tuple[tuple[float, float], ...]:
    """Band-pass filters from a single sample up to a quarter of ``length``: six at most."""
    longest = max(length / 4, 2)
    taus = [0, *np.geomspace(0.7, longest, min(round(np.log2(longest)) + 1, 6)).tolist()]
    return tuple(pairwise(taus))


def _inputs(windows: Windows, bands: tuple[tuple[float, float], ...], clock: bool) -> np.ndarray:
    columns = [windows.samples]
    if bands:
        # Cases have no clock in seconds, so any rate will do that keeps the filters legal.
        rate = 2 * np.max(bands) / MAX_TIME_CONSTANT
        features = [
            Feature(str(channel), fast / rate, slow / rate)
            for fast, slow in bands
            for channel in range(windows.n_channels)
        ]
        filters = Conditioner(features, rate)
        columns.append(filters.process_stretches(windows.samples, windows.episodes))
    if clock:
        began = np.repeat(windows.episodes[:-1], np.diff(windows.episodes))
        columns.append((np.arange(len(began)) - began).astype(np.float32)[:, None])
    return np.hstack(columns) if len(columns) > 1 else windows.samples


@njit(cache=True, nogil=True)
def _quantise(inputs: np.ndarray, edges_by_level: np.ndarray) -> np.ndarray:
    levels = len(edges_by_level) + 1
    sources = np.empty(inputs.shape, np.int32)
    for row in range(len(inputs)):
        for i in range(inputs.shape[1]):
            source = i * levels
            for level in range(levels - 1):
                source += inputs[row, i] > edges_by_level[level, i]
            sources[row, i] = source
    return sources
