"""The host's share of the paper's SNN: the FHRR encoder, and one LIF neuron for each dimension."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..graph import Spikes
from ..jit import njit
from ..series.scaling import Scaling
from ..series.windows import Windows
from .code import InputCode
from .host_encoder import HostEncoder
from .rate_network import leak, lif_rate

MEMBRANE, TYPICAL_RATE = 20.0, 0.1
"""Nengo's default of 20 ms, and the paper's 100 Hz at an input of 1, at 1 ms a step."""
MOST_STEPS = 1000

_REST = 2.0
_GAIN = 1 / leak(MEMBRANE / (1 / TYPICAL_RATE - _REST)) - 1
_CASES_AT_ONCE = 1024


def input_rates(vectors: np.ndarray) -> np.ndarray:
    """Spikes for each step of the input neurons, which are silent up to an input of 0."""
    rates = np.zeros(vectors.shape, np.float32)  # NumPy casts what `out` holds, and warns of NaN
    return lif_rate(1 + _GAIN * vectors, MEMBRANE, _REST, 0.0, out=rates)


@dataclass(frozen=True, eq=False)
class RateCode(InputCode):
    """Shows each case's standardised hypervector to the input neurons for ``steps`` steps.

    Their input is constant, so they are not stepped: each fires evenly, as often as its rate
    says to the nearest spike, and at a phase of its own. Each case is an episode.
    """

    encoder: HostEncoder
    scaling: Scaling
    steps: int

    def __post_init__(self) -> None:
        if not 1 <= self.steps <= MOST_STEPS or self.scaling.mean.shape != (self.encoder.width,):
            raise InputError(f"a rate code needs 1 to {MOST_STEPS} steps and a scaling of its size")

    @property
    def n_channels(self) -> int:
        return self.encoder.n_channels

    @property
    def n_sources(self) -> int:
        return self.encoder.width

    @property
    def footprint_bytes(self) -> int:
        return self.encoder.footprint_bytes + 2 * self.scaling.mean.nbytes

    def operations(self, windows: Windows) -> int:
        """The encoder's work, the scaling, and one update of each input neuron in each step."""
        neurons = len(windows) * self.encoder.width
        return self.encoder.operations(windows) + neurons * (1 + self.steps)

    def rates(self, windows: Windows) -> np.ndarray:
        """Of the input neurons, shaped (cases, neurons)."""
        return input_rates(self.scaling(self.encoder(windows)))

    def encode(self, windows: Windows) -> tuple[Spikes, np.ndarray]:
        """The input spikes, and the rows of each case."""
        counts = np.empty((len(windows), self.encoder.width), np.int16)
        for start in range(0, len(windows), _CASES_AT_ONCE):
            cases = slice(start, start + _CASES_AT_ONCE)
            counts[cases] = np.rint(self.rates(windows[cases].trimmed()) * self.steps)
        episodes = np.arange(len(windows) + 1) * self.steps
        offsets, sources = _fire_evenly(counts, self.steps)
        spikes = Spikes(self.encoder.width, offsets, sources, episodes)
        return spikes, np.column_stack([episodes[:-1], episodes[1:]])


@njit(cache=True, nogil=True)
def _fire_evenly(counts: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and sources of spikes, such that each neuron fires its count in each case."""
    offsets = np.zeros(len(counts) * steps + 1, np.int64)
    sources = np.empty(counts.sum() + 1, np.int32)
    phases = np.arange(counts.shape[1]) % steps
    total = 0
    for case in range(len(counts)):
        for step in range(steps):
            for neuron in range(len(phases)):
                # A whole number of turns in each case brings the phases back to their start.
                phase = phases[neuron] + counts[case, neuron]
                fires = phase >= steps
                phases[neuron] = phase - steps * fires
                sources[total] = neuron
                total += fires
            offsets[case * steps + step + 1] = total
    return offsets, sources[:total]
