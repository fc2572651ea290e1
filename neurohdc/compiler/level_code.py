"""One spike for each channel and sample: the input of resonators, and of format 1 models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graph import Spikes
from ..jit import njit
from ..series.filters import Filter, FilterBank
from ..series.windows import Windows
from .code import CodeStream, InputCode

_SLOWEST_BAND = 2**24


class Band(NamedTuple):
    """The difference of two exponential means, ``delay`` samples ago. All three are in samples."""

    fast: float
    slow: float
    delay: int


@dataclass(frozen=True, eq=False)
class LevelCode(InputCode):
    """Quantises each input to a level. Input i at level k is spike source ``i * levels + k``.

    The inputs are the channels, then each channel through each of ``bands``, then the clock.

    Attributes
    ----------
    edges
        Shaped (inputs, levels - 1). A value's level is the number of edges below it.
    clock
        Whether the last input is the number of samples since the series began.
    """

    edges: np.ndarray
    bands: tuple[Band, ...] = ()
    clock: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "edges", np.ascontiguousarray(self.edges, np.float32))
        object.__setattr__(self, "bands", tuple(Band(*band) for band in self.bands))
        if self.edges.ndim != 2 or self.n_channels < 1 or self.levels < 2:
            raise InputError("a level code needs at least one channel and two levels")

    def check_parts(self) -> None:
        """For one that was loaded."""
        if self.n_channels * (1 + len(self.bands)) + self.clock != self.n_inputs:
            raise InputError(f"{self.n_inputs} inputs do not fit the bands and the clock")
        for band in self.bands:
            if not (
                0 <= band.fast < band.slow <= _SLOWEST_BAND and 0 <= band.delay <= band.slow + 1
            ):
                raise InputError(f"{band} is no band-pass")

    @property
    def levels(self) -> int:
        return self.edges.shape[1] + 1

    @property
    def n_inputs(self) -> int:
        return len(self.edges)

    @property
    def n_sources(self) -> int:
        return self.n_inputs * self.levels

    @property
    def n_channels(self) -> int:
        return (self.n_inputs - self.clock) // (1 + len(self.bands))

    @property
    def footprint_bytes(self) -> int:
        return self.edges.nbytes

    def operations(self, windows: Windows) -> int:
        """A bisection for each input, and for each band two means and their difference."""
        comparisons = self.n_inputs * (self.levels - 1).bit_length()
        return len(windows.samples) * (comparisons + 5 * len(self.bands) * self.n_channels)

    def input_names(self, channels: Sequence[str]) -> list[str]:
        return [*channels] * (1 + len(self.bands)) + ["time"] * self.clock

    def encode(self, windows: Windows) -> tuple[Spikes, np.ndarray]:
        """The input spikes, one row for each sample, and the rows that each case covers."""
        if self.bands or self.clock:
            sources = np.empty((len(windows.samples), self.n_inputs), np.int32)
            for start, inputs in _input_blocks(windows, self.bands, self.clock):
                sources[start : start + len(inputs)] = self.sources(inputs)
        else:
            sources = self.sources(windows.samples)
        offsets = np.arange(len(sources) + 1) * self.n_inputs
        spikes = Spikes(self.n_sources, offsets, sources.ravel(), windows.episodes)
        return spikes, windows.spans

    def sources(self, inputs: np.ndarray) -> np.ndarray:
        """From float32 values shaped (samples, inputs) to the sources that spike."""
        if inputs.shape[1] != self.n_inputs:
            raise InputError(f"expected {self.n_inputs} inputs, not {inputs.shape[1]}")
        return _quantise(inputs, self.edges)

    def stream(self) -> CodeStream:
        return _LevelStream(self)


class _BandFilters:
    """Turns one series' samples into a level code's inputs, in blocks of any length."""

    def __init__(self, n_channels: int, bands: tuple[Band, ...], clock: bool) -> None:
        self._clock = clock
        self._delays = np.repeat([band.delay for band in bands], n_channels).astype(int)
        filters = [Filter(i, band.fast, band.slow) for band in bands for i in range(n_channels)]
        self._filters = FilterBank(filters) if filters else None
        self.reset()

    def reset(self) -> None:
        self._seen = 0
        self._past = np.zeros((self._delays.max(initial=0), len(self._delays)), np.float32)
        if self._filters:
            self._filters.reset()

    def process(self, block: np.ndarray) -> np.ndarray:
        """From float32 shaped (samples, channels) to (samples, inputs)."""
        columns = [block]
        rows = np.arange(len(block))[:, None]
        if self._filters:
            passed = np.vstack([self._past, self._filters.process(block.astype(float))])
            columns.append(np.take_along_axis(passed, rows + len(self._past) - self._delays, 0))
            self._past = passed[len(block) :]
        if self._clock:
            columns.append((rows + self._seen).astype(np.float32))
        self._seen += len(block)
        return np.hstack(columns)


class _LevelStream(_BandFilters):
    def __init__(self, code: LevelCode) -> None:
        super().__init__(code.n_channels, code.bands, code.clock)
        self._code = code

    def push(self, sample: np.ndarray) -> np.ndarray:
        return self._code.sources(self.process(sample))[0]


def _input_blocks(
    windows: Windows, bands: tuple[Band, ...], clock: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """The inputs, a series at a time so that they are never all held, each with its first row."""
    if not (bands or clock):
        yield 0, windows.samples
        return
    inputs = _BandFilters(windows.n_channels, bands, clock)
    for start, stop in pairwise(windows.episodes.tolist()):
        yield start, inputs.process(windows.samples[start:stop])
        inputs.reset()


@njit(cache=True, nogil=True)
def _quantise(inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    levels = edges.shape[1] + 1
    sources = np.empty(inputs.shape, np.int32)
    flat = edges.ravel()
    for row in range(len(inputs)):
        values, found = inputs[row], sources[row]
        for i in range(len(values)):
            found[i] = i * levels
        # A bisection without branches, of all inputs side by side so that none waits for another.
        candidates = levels
        while candidates > 1:
            half = candidates >> 1
            for i in range(len(values)):
                found[i] += half * (values[i] > flat[np.uint64(found[i] - i + half - 1)])
            candidates -= half
    return sources
