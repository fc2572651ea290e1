"""Filters that look both ways, since facts are stated after the drive."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..phone.mounting import runs


def running_median(values: np.ndarray, width: float) -> np.ndarray:
    """The median of about ``width`` samples around each one. The ends are mirrored."""
    reach = min(int(width / 2), len(values) - 1)
    windows = sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1)
    return np.sort(windows, axis=1)[:, reach]


def piecewise(
    smooth: Callable[[np.ndarray], np.ndarray], values: np.ndarray, bounds: np.ndarray, least: float
) -> np.ndarray:
    """``smooth`` each piece without NaN or gap. A piece of under ``least`` samples becomes NaN."""
    result = np.full(len(values), np.nan)
    for start, stop in pieces(~np.isnan(values), bounds):
        if stop - start >= least:
            result[start:stop] = smooth(values[start:stop])
    return result


def pieces(flags: np.ndarray, bounds: np.ndarray) -> list[list[int]]:
    """Where each run of true values starts and stops. No run crosses one of ``bounds``."""
    edges = np.union1d(runs(flags), bounds)
    return np.column_stack([edges[:-1], edges[1:]])[flags[edges[:-1]]].tolist()
