"""The compiled inner loops of the fast backend.

Numba widens integer arithmetic to 64 bits. Casting each result back to int32 gives the chips'
32-bit behaviour, and lets LLVM fill its vector lanes.
"""

from __future__ import annotations

import numpy as np
from numpy import int32

from ..graph.nodes import ACCUMULATOR_BITS, DECAY_BITS, MAX_DECAY, ROTATION_BITS, STATE_BITS
from ..jit import njit

_STATE_LIMIT = 2**STATE_BITS

_kernel = njit(cache=True, nogil=True)


@_kernel
def sum_rows(rows: np.ndarray, offsets: np.ndarray, sources: np.ndarray, sums: np.ndarray) -> None:
    """Event-driven input: for each step, add the weight row of every source that spiked."""
    size = sums.shape[1]
    for step in range(len(sums)):
        total = sums[step]
        for i in range(size):
            total[i] = 0
        spike, stop = offsets[step], offsets[step + 1]
        # Four rows at a time, since loading and storing the total costs more than adding.
        while spike + 4 <= stop:
            a, b = rows[sources[spike]], rows[sources[spike + 1]]
            c, d = rows[sources[spike + 2]], rows[sources[spike + 3]]
            for i in range(size):
                total[i] += np.int16(a[i] + b[i] + c[i] + d[i])
            spike += 4
        for rest in range(spike, stop):
            a = rows[sources[rest]]
            for i in range(size):
                total[i] += a[i]


@_kernel
def sum_columns(columns: np.ndarray, raster: np.ndarray, sums: np.ndarray) -> None:
    """Input of a narrow layer: one dot product for each neuron."""
    for step in range(len(sums)):
        fired = raster[step]
        for neuron in range(len(columns)):
            column = columns[neuron]
            total = int32(0)
            for i in range(len(fired)):
                total = int32(total + int32(int32(fired[i]) * int32(column[i])))
            sums[step, neuron] = total


@_kernel
def list_spikes(raster: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and sources of a raster's spikes."""
    offsets = np.zeros(len(raster) + 1, np.int64)
    sources = np.empty(raster.size + 1, np.int32)
    count = 0
    for step in range(len(raster)):
        fired = raster[step]
        for i in range(len(fired)):
            sources[np.uint64(count)] = i  # unsigned, so that no negative index is tested for
            count += fired[i]
        offsets[step + 1] = count
    return offsets, sources


@njit(inline="always")
def _wrap(value: int, bits: int) -> int32:
    return int32(int32(value << (31 - bits)) >> (31 - bits))


@njit(inline="always")
def _decay(value: int, keep: int) -> int32:
    # Split, so that no product needs more than 32 bits.
    high, low = int32(value >> DECAY_BITS), int32(value & MAX_DECAY)
    towards_zero = int32(int32(value >> 31) & MAX_DECAY)
    return int32(int32(high * keep) + int32(int32(int32(low * keep) + towards_zero) >> DECAY_BITS))


@_kernel
def step_lif(
    sums: np.ndarray,
    state: np.ndarray,
    bias: np.ndarray,
    settings: np.ndarray,
    raster: np.ndarray,
) -> None:
    """Advance a `LifLayer` by ``len(sums)`` steps. ``state`` holds u, v and the steps of rest."""
    loihi1, scale, keep_u, keep_v = settings[0], settings[1], settings[2], settings[3]
    threshold, floor, rest = settings[4], settings[5], settings[6]
    ceiling = int32(_STATE_LIMIT - 1)
    us, vs, resting = state[0], state[1], state[2]
    for step in range(len(sums)):
        total, fired = sums[step], raster[step]
        if loihi1:
            for i in range(len(us)):
                arriving = _wrap(int32(total[i] * scale), ACCUMULATOR_BITS)
                u = _wrap(int32(_decay(us[i], keep_u) + arriving), STATE_BITS)
                us[i] = u
                drive = _wrap(int32(u + bias[i]), STATE_BITS)
                v = min(max(int32(_decay(vs[i], keep_v) + drive), floor), ceiling)
                v = int32(0) if resting[i] > 0 else v
                spiked = v > threshold
                vs[i] = int32(0) if spiked else v
                resting[i] = rest if spiked else max(int32(resting[i] - 1), int32(0))
                fired[i] = spiked
        else:
            for i in range(len(us)):
                u = int32(_decay(us[i], keep_u) + int32(total[i] * scale))
                turns = int32(int32(u <= -_STATE_LIMIT) - int32(u > _STATE_LIMIT))
                u = int32(u + int32(turns << (STATE_BITS + 1)))
                us[i] = u
                v = min(max(int32(_decay(vs[i], keep_v) + u + bias[i]), floor), ceiling)
                spiked = v > threshold
                vs[i] = int32(0) if spiked else v
                fired[i] = spiked


@njit(inline="always")
def _rotate(value: int, coefficient: int) -> int32:
    return int32(int32(value * coefficient) >> ROTATION_BITS)


@_kernel
def step_resonators(
    sums: np.ndarray,
    state: np.ndarray,
    rotation: np.ndarray,
    settings: np.ndarray,
    raster: np.ndarray,
) -> None:
    """Advance a `ResonatorLayer`. A row of ``sums`` holds the real, then the imaginary input."""
    real_scale, imaginary_scale, threshold = settings[0], settings[1], settings[2]
    us, vs, cos, sin = state[0], state[1], rotation[0], rotation[1]
    size = len(us)
    for step in range(len(sums)):
        real, imaginary, sent = sums[step, :size], sums[step, size:], raster[step]
        for i in range(size):
            u, v = us[i], vs[i]
            new_u = int32(_rotate(u, cos[i]) - _rotate(v, sin[i]) + real[i] * real_scale)
            new_v = int32(_rotate(v, cos[i]) + _rotate(u, sin[i]) + imaginary[i] * imaginary_scale)
            us[i], vs[i] = new_u, new_v
            sent[i] = new_u if (new_u > threshold) & (new_v >= 0) & (v < 0) else int32(0)


@_kernel
def add_to_bins(raster: np.ndarray, first_row: int, edges: np.ndarray, bins: np.ndarray) -> None:
    """Count spikes: ``bins[b]`` covers rows ``edges[b]:edges[b + 1]``."""
    index = np.searchsorted(edges, first_row, side="right") - 1
    for step in range(len(raster)):
        while edges[index + 1] <= first_row + step:
            index += 1
        total, fired = bins[index], raster[step]
        for i in range(len(fired)):
            total[i] += fired[i] != 0


@_kernel
def sum_bins(bins: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each span, the sum of ``bins[start + 1 : stop + 1]``. The bins are used up."""
    for index in range(1, len(bins)):
        total, before = bins[index], bins[index - 1]
        for i in range(len(total)):
            total[i] += before[i]
    counts = np.empty((len(starts), bins.shape[1]), np.int32)
    for span in range(len(starts)):
        count, first, last = counts[span], bins[starts[span]], bins[stops[span]]
        for i in range(len(count)):
            count[i] = last[i] - first[i]
    return counts
