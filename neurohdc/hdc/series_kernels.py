"""The inner loops of `SeriesCodebook.encode`.

Phases are in turns, so that reducing them is one rounding. Sine, cosine and arctangent are
minimax polynomials, which vectorise where the C library's functions do not. The dimensions are
taken a tile at a time, so that a window's M_t stay in the cache.
"""

import numpy as np
from numba import njit

TILE = 128

_f = np.float32
# Lowest power first. Largest errors: 6e-6 and 4e-5 within half a turn, and 2e-6 from 0 to 1.
_SINE = tuple(map(_f, (6.28305578, -41.3312128, 81.3667894, -74.477845, 32.7810788)))
_COSINE = tuple(map(_f, (0.999959791, -19.7310405, 64.6733999, -82.4033058, 45.6459812)))
_ARCTANGENT = tuple(
    map(_f, (0.999977216, -0.332622758, 0.193539916, -0.116425268, 0.0526459733, -0.0117185745))
)
_TINY = _f(1e-30)

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
def _polynomial(coefficients: tuple, x: np.float32) -> np.float32:
    total = coefficients[-1]
    for power in range(len(coefficients) - 2, -1, -1):
        total = total * x + coefficients[power]
    return total


@_kernel
def _angle(real: np.float32, imaginary: np.float32) -> np.float32:
    x, y = abs(real), abs(imaginary)
    ratio = min(x, y) / (max(x, y) + _TINY)
    angle = ratio * _polynomial(_ARCTANGENT, ratio * ratio)
    angle = _f(np.pi / 2) - angle if y > x else angle
    angle = _f(np.pi) - angle if real < 0 else angle
    return -angle if imaginary < 0 else angle


@_kernel
def encode_spans(
    samples: np.ndarray,
    spans: np.ndarray,
    cases: np.ndarray,
    sensors: np.ndarray,
    base: np.ndarray,
    time: np.ndarray,
    unit_steps: bool,
    dim: int,
    out: np.ndarray,
) -> None:
    """Encode ``cases``, which index ``spans`` and ``out``, and are sorted by their start."""
    depth = time.shape[1]
    recent = np.empty((depth, 2, TILE), np.float32)
    total = np.empty((2, TILE), np.float32)
    for tile in range(len(base)):
        first = tile * TILE
        width = min(TILE, dim - first)
        computed = 0
        for case in cases:
            start, stop = spans[case, 0], spans[case, 1]
            for row in range(max(computed, start), stop):
                slot = row % depth
                for d in range(TILE):
                    recent[slot, 0, d] = recent[slot, 1, d] = 0
                for channel in range(samples.shape[1]):
                    value = samples[row, channel]
                    for d in range(TILE):
                        phase = value * base[tile, d] + sensors[tile, channel, d]
                        phase -= np.rint(phase)
                        recent[slot, 0, d] += _polynomial(_COSINE, phase * phase)
                        recent[slot, 1, d] += phase * _polynomial(_SINE, phase * phase)
                if unit_steps:
                    for d in range(TILE):
                        x, y = recent[slot, 0, d], recent[slot, 1, d]
                        gain = _f(1) / np.sqrt(x * x + y * y + _TINY)
                        recent[slot, 0, d], recent[slot, 1, d] = x * gain, y * gain
            computed = max(computed, stop)

            total[:] = 0
            for step in range(stop - start):
                slot = (start + step) % depth
                for d in range(TILE):
                    x, y = recent[slot, 0, d], recent[slot, 1, d]
                    cos, sin = time[tile, step, 0, d], time[tile, step, 1, d]
                    total[0, d] += x * cos - y * sin
                    total[1, d] += x * sin + y * cos
            if out.shape[1] == dim:
                angles = out[case, first : first + width]
                for d in range(width):
                    angles[d] = _angle(total[0, d], total[1, d])
            else:
                out[case, first : first + width] = total[0, :width]
                out[case, dim + first : dim + first + width] = total[1, :width]
