"""The sum C = Σ_t M_t ⊗ TIME^t as a bank of resonate-and-fire neurons, one for each dimension.

A neuron's complex state follows z' = μ z + input. If μ turns it by -θ for each sample, where θ is
its angle of TIME, then z ends as C turned back by a known angle.

A neuron fires only if it turns forwards, and reliably only at up to a quarter turn a step. So a
sample lasts four steps of (2π - |θ|) / 4 each, which come to -|θ|. A neuron with a negative θ
works on the complex conjugate.
"""

from dataclasses import dataclass, field

import numpy as np

from .. import hdc
from ..errors import InputError
from ..graph import Graph, ResonatorLayer, Spikes, Synapses
from ..graph.limits import MAX_WEIGHT, ROTATION_BITS
from ..hdc.series import SeriesCodebook
from ..series.windows import Windows
from .level_code import LevelCode

STEPS_PER_SAMPLE = 4
READOUT_STEPS = 16
"""Two turns of the slowest neuron."""
STATE_LIMIT = 2 ** (31 - ROTATION_BITS) - 1
"""Above this, Lava's product of a state and a rotation coefficient wraps without a word."""

_LONGEST_BLOCK = 256  # the rounding of μ then adds up to under 0.03 rad
_WEAKEST_WEIGHTS = 16
_CLIPPED_SHARE, _NARROWEST_SIGMAS = 0.001, 3
_MOST_SYNAPSES = 2**25
_ROUNDING_NOISE = 3
"""What the floor in each step adds to a state over the read-out, roughly."""


@dataclass(frozen=True, eq=False)
class ResonatorBank:
    """The graph, and what the host does on both sides of it.

    Attributes
    ----------
    code
        The levels of the standardised channels.
    time
        The angles of TIME.
    amplitude
        The length of the complex weight that stands for a unit phasor.
    block
        The most samples in one episode. No input of that length can overflow the state.
    """

    code: LevelCode
    graph: Graph = field(metadata={"key": "layer"})
    time: np.ndarray
    amplitude: int
    block: int

    def check_parts(self) -> None:
        """For one that was loaded."""
        fits = self.layer.synapses.n_sources == self.code.n_sources
        in_range = 1 <= self.block <= _LONGEST_BLOCK and 1 <= self.amplitude <= MAX_WEIGHT
        if not (fits and in_range and self.time.shape == (self.layer.size,)):
            raise InputError("the parts of a resonator bank do not fit each other")

    @property
    def layer(self) -> ResonatorLayer:
        (layer,) = self.graph.layers
        if not isinstance(layer, ResonatorLayer):
            raise InputError("a resonator bank needs a layer of resonators")
        return layer

    def blocks(self, windows: Windows) -> tuple[Windows, np.ndarray]:
        """The cases cut into pieces that the bank can hold, and the case that each comes from."""
        counts = -(-windows.lengths // self.block)
        case = np.repeat(np.arange(len(windows)), counts)
        number = np.arange(len(case)) - (np.cumsum(counts) - counts)[case]
        starts = windows.spans[case, 0] + number * self.block
        stops = np.minimum(starts + self.block, windows.spans[case, 1])
        return Windows(windows.samples, windows.episodes, np.column_stack([starts, stops])), case

    def encode(self, blocks: Windows) -> Spikes:
        """One episode for each block: a sample at every fourth step, then the read-out."""
        if blocks.lengths.max() > self.block:
            raise InputError(
                f"{blocks.lengths.max()} samples could overflow resonators that hold {self.block}"
            )
        apart = blocks.separated()
        episodes = STEPS_PER_SAMPLE * apart.episodes + READOUT_STEPS * np.arange(len(blocks) + 1)
        idle_before = np.repeat(READOUT_STEPS * np.arange(len(blocks)), blocks.lengths)
        ends = STEPS_PER_SAMPLE * np.arange(1, len(apart.samples) + 1) + idle_before
        offsets = self.code.n_inputs * np.bincount(ends, minlength=episodes[-1] + 1).cumsum()
        sources = self.code.sources(apart.samples).ravel()
        return Spikes(self.graph.n_inputs, offsets, sources, episodes)

    def decode(self, raster: np.ndarray, episodes: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Each episode's share of C, from its graded spikes. ``first`` is its first sample's t."""
        states = self._states(raster[episodes[1:, None] + np.arange(-READOUT_STEPS, 0)])
        states = np.where(self.time < 0, states.conj(), states) / (2 * self.amplitude)
        lengths = (np.diff(episodes) - READOUT_STEPS) // STEPS_PER_SAMPLE
        last, which = np.unique(first + lengths - 1, return_inverse=True)
        return states * np.exp(1j * hdc.fractional_bind(self.time, last))[which]

    def _states(self, sent: np.ndarray) -> np.ndarray:
        """The z before the read-out, by least squares, from spikes shaped (episodes, steps, dim).

        A spike k steps later carries Re(z μ^k), so two at different phases fix z. Its timing says
        only that z μ^k has crossed the real axis within the last step. That settles the rest when
        a neuron's period is a whole number of steps.
        """
        turn = (self.layer.cos + 1j * self.layer.sin) / 2**ROTATION_BITS
        powers = turn ** np.arange(1, READOUT_STEPS + 1)[:, None]
        fired, values = (sent != 0).astype(float), sent.astype(float)

        def total(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
            return np.einsum("ekd,kd->ed", weights, np.ascontiguousarray(terms))

        # The values are exact to a few units, and the timing to a share of the state's size.
        peaks = values.max(axis=1) ** 2
        trust_in_timing = _ROUNDING_NOISE**2 / (peaks + peaks.mean(axis=1, keepdims=True) + 1)
        # The normal equation is a z + conj(b z) = c.
        a = total(fired, np.abs(powers) ** 2) * (1 + trust_in_timing)
        b = total(fired, (powers**2).real) + 1j * total(fired, (powers**2).imag)
        b *= 1 - trust_in_timing * turn.conj()
        c = 2 * (total(values, powers.real) - 1j * total(values, powers.imag))
        determinant = np.where(a > 0, a**2 - np.abs(b) ** 2, 1)
        return (a * c - (b * c).conj()) / determinant


def compile_resonators(
    codebook: SeriesCodebook, windows: Windows, levels: int | None = None
) -> ResonatorBank:
    """The bank for a ``power`` codebook. The standardised ``windows`` set the levels' range."""
    centres = _level_centres(codebook, windows.samples[windows.covered], levels)
    amplitude, block = _amplitude_and_block(windows.n_channels, int(windows.lengths.max()))
    time = hdc.fractional_bind(codebook.time[0], 1)
    angles = codebook.sensors[:, None] + centres[:, :, None] * codebook.base
    angles = angles.reshape(-1, codebook.dim) * np.where(time < 0, -1, 1)
    real, imaginary = (
        Synapses.from_dense(np.rint(amplitude * part(angles)).astype(np.int8))
        for part in (np.cos, np.sin)
    )
    turn = (2 * np.pi - np.abs(time)) / STEPS_PER_SAMPLE
    cos, sin = (np.rint(2**ROTATION_BITS * part(turn)).astype(int) for part in (np.cos, np.sin))
    layer = ResonatorLayer("resonators", real, imaginary, threshold=0, cos=cos, sin=sin)
    code = LevelCode((centres[:, :-1] + centres[:, 1:]) / 2)
    return ResonatorBank(code, Graph("loihi2", (layer,)), time, amplitude, block)


def _level_centres(codebook: SeriesCodebook, samples: np.ndarray, levels: int | None) -> np.ndarray:
    """Evenly spaced, shaped (channels, levels). By default BASE turns a quarter a level at most."""
    low, high = np.quantile(samples, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], axis=0)
    low, high = np.minimum(low, -_NARROWEST_SIGMAS), np.maximum(high, _NARROWEST_SIGMAS)
    half_turns = float((high - low).max()) * np.abs(codebook.base).max() / np.pi
    fewest = int(np.ceil(half_turns)) + 1
    if levels is None:
        levels = 2 * fewest - 1
    elif not isinstance(levels, int | np.integer) or levels < fewest:
        raise InputError(
            f"levels must be an integer of at least {fewest}, not {levels!r}: with fewer, the "
            "values alias at this scale"
        )
    if 2 * len(low) * int(levels) * codebook.dim > _MOST_SYNAPSES:
        raise InputError(
            f"{len(low)} channels of {levels:,} levels in {codebook.dim:,} dimensions need more "
            f"than {_MOST_SYNAPSES:,} synapses; lower dim or scale"
        )
    return np.linspace(low, high, levels, axis=1)


def _amplitude_and_block(channels: int, longest: int) -> tuple[int, int]:
    """The longest block that leaves usable weights, and the strongest weights that it allows."""
    for block in range(min(longest, _LONGEST_BLOCK), 0, -1):
        steps = STEPS_PER_SAMPLE * block + READOUT_STEPS
        # Rounding can make |μ| exceed 1 by a last bit, z grow by 3 a step, and a weight by 1.
        room = STATE_LIMIT / (1 + 2**-ROTATION_BITS) ** steps - 3 * steps
        amplitude = int(room / (2 * channels * block)) - 1
        if amplitude >= _WEAKEST_WEIGHTS:
            return min(amplitude, MAX_WEIGHT), block
    raise InputError(f"a single sample of {channels:,} channels could overflow the resonators")
