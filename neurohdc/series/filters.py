"""Causal filters over the columns of a series. Time is in samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit import njit


class Filter(NamedTuple):
    """With e(x, τ) an exponential mean over τ samples, and e(x, 0) = x:

    1. x is ``column``, less the column ``minus`` if there is one, less ``origin``, and at most
       ``cap``.
    2. Where x has no value it is ``missing``, or if that is None its last value (0 at first).
       With a ``cutoff`` below 0.5 cycles a sample, x then passes a 4th-order Butterworth low-pass.
    3. y = e(x, smooth), less e(x, baseline) if there is a ``baseline``.
    4. The output is y, or with an ``envelope`` e(abs(y)^power, envelope)^(1/power). The ``power``
       is 0.5, 1 or 2.
    """

    column: int
    smooth: float = 0.0
    baseline: float = 0.0
    envelope: float = 0.0
    minus: int = -1
    cap: float | None = None
    missing: float | None = None
    cutoff: float = 0.5
    power: float = 1.0
    origin: float = 0.0


class FilterBank:
    """The running filters of one series. How the samples are cut into blocks does not matter."""

    def __init__(self, filters: Sequence[Filter]) -> None:
        columns = np.array([[f.column, f.minus] for f in filters]).T
        constants = np.array([[f.cap, f.missing, f.power, f.origin] for f in filters], float).T
        cutoffs = np.array([f.cutoff for f in filters])
        warped = np.where(cutoffs < 0.5, np.tan(np.pi * cutoffs), 0)
        taus = np.array([[f.smooth, f.baseline, f.envelope] for f in filters], float).T.copy()
        with np.errstate(divide="ignore"):
            self._settings = columns, constants, warped, -np.expm1(-1 / taus), taus > 0
        self._state = np.zeros((8, len(filters)))
        self._seen = 0

    def reset(self) -> None:
        self._state[:] = 0
        self._seen = 0

    def process(self, block: np.ndarray) -> np.ndarray:
        """From float64 shaped (samples, columns) to float32 shaped (samples, filters)."""
        out = np.empty((len(block), self._state.shape[1]), np.float32)
        _filter(block, *self._settings, self._state, self._seen, out)
        self._seen += len(block)
        return out


@njit(cache=True, nogil=True, inline="always")
def _low_pass(value: float, warped: float, state: np.ndarray, index: int, first: bool) -> float:
    """Two state-variable sections, in rows 4 to 7 of ``state``. They start at rest on ``value``."""
    for row, damping in ((4, 2 * np.cos(np.pi / 8)), (6, 2 * np.cos(3 * np.pi / 8))):
        slope, level = state[row, index], value if first else state[row + 1, index]
        band = (slope + warped * (value - level)) * (1 / (1 + warped * (warped + damping)))
        value = level + warped * band
        state[row, index], state[row + 1, index] = 2 * band - slope, 2 * value - level
    return value


@njit(cache=True, nogil=True, inline="always")
def _raise(value: float, power: float) -> float:
    return value if power == 1 else value * value if power == 2 else np.sqrt(value)


@njit(cache=True, nogil=True)
def _filter(
    block: np.ndarray,
    columns: np.ndarray,
    constants: np.ndarray,
    warped: np.ndarray,
    gains: np.ndarray,
    used: np.ndarray,
    state: np.ndarray,
    seen: int,
    out: np.ndarray,
) -> None:
    last, smooth, baseline, envelope = state[0], state[1], state[2], state[3]
    for row in range(len(block)):
        # A filter starts as a plain mean, so that its first sample does not linger.
        least_gain = 1 / (seen + row + 1)
        for index in range(out.shape[1]):
            value = block[row, columns[0, index]]
            if columns[1, index] >= 0:
                value -= block[row, columns[1, index]]
            value -= constants[3, index]
            cap, missing = constants[0, index], constants[1, index]
            if not np.isfinite(value):
                value = last[index] if np.isnan(missing) else missing
            elif value > cap:
                value = cap
            last[index] = value
            if warped[index] > 0:
                value = _low_pass(value, warped[index], state, index, seen + row == 0)
            smooth[index] += max(gains[0, index], least_gain) * (value - smooth[index])
            result = smooth[index]
            if used[1, index]:
                baseline[index] += max(gains[1, index], least_gain) * (value - baseline[index])
                result -= baseline[index]
            if used[2, index]:
                power = constants[2, index]
                size = _raise(abs(result), power)
                envelope[index] += max(gains[2, index], least_gain) * (size - envelope[index])
                result = _raise(envelope[index], 1 / power)
            out[row, index] = result
