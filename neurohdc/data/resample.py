"""Irregular samples onto a regular clock, using only the past."""

import numpy as np

from ..errors import InputError

MAX_SECONDS = 7 * 24 * 3600
_CLOCK_TOLERANCE = 1e-6


def regular_clock(start: float, stop: float, rate: float, source: object) -> np.ndarray:
    """The multiples of ``1 / rate`` from ``start`` to ``stop``."""
    if stop - start > MAX_SECONDS:
        raise InputError(
            f"{source}: its times span {(stop - start) / 86400:,.0f} days; "
            f"the limit for one trip is {MAX_SECONDS // 86400}"
        )
    first, last = np.ceil(start * rate - _CLOCK_TOLERANCE), np.floor(stop * rate + _CLOCK_TOLERANCE)
    return np.arange(first, last + 1) / rate


def hold(time: np.ndarray, values: np.ndarray, clock: np.ndarray, max_age: float) -> np.ndarray:
    """The latest value at each tick, or NaN where that is over ``max_age`` seconds old."""
    latest = np.searchsorted(time, clock + _CLOCK_TOLERANCE) - 1
    return np.where((latest >= 0) & (clock - time[latest] <= max_age), values[latest], np.nan)


def average(time: np.ndarray, values: np.ndarray, clock: np.ndarray, max_age: float) -> np.ndarray:
    """The mean of the samples since the previous tick, or the held value where there are none."""
    tick = np.searchsorted(clock + _CLOCK_TOLERANCE, time)
    counts = np.bincount(tick, minlength=len(clock))[: len(clock)]
    sums = np.bincount(tick, values, minlength=len(clock))[: len(clock)]
    counts[:1] = 0  # the first tick has no previous one
    return np.divide(sums, counts, out=hold(time, values, clock, max_age), where=counts > 0)
