"""What abstention measures in a window, alike for a whole trip and for a stream."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..data.conditioning import filter_bank
from ..data.framing import Framing, TripWindows
from ..data.trip import Trip
from ..jit import njit

STATISTICS = 5
_WHITE_WINDOWS = 32
_NOISE_LAG_SECONDS, _NOISE_PARTS = 0.5, 4
_MOST_NOISE_IN_BAND = 0.5
"""Of the unfiltered channel's, from sample to sample. Any more is the driving's own."""


class WindowStatistics(NamedTuple):
    """Names for the parts of what `summarise` gives."""

    handled: np.ndarray
    missing: np.ndarray
    channel_means: np.ndarray
    lulls: np.ndarray
    overflows: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, summary: np.ndarray, n_features: int) -> "WindowStatistics":
        missing, means, spreads, lulls, noise = np.moveaxis(summary, -2, 0)
        channels = [part[..., n_features:-1] for part in (missing, means, lulls)]
        features = [part[..., :n_features] for part in (missing, means, spreads, noise)]
        return cls._make([means[..., -1], *channels, *features])


def noise_settings(framing: Framing, with_noise: bool) -> tuple[np.ndarray, int]:
    """The last two arguments of `summarise`."""
    features = framing.features if with_noise else ()
    unfiltered = [len(features) + framing.channels.index(each.channel) for each in features]
    return np.array(unfiltered, np.int64), max(round(_NOISE_LAG_SECONDS * framing.rate), 1)


def noise_of_white(framing: Framing, feature: int, size: float) -> float:
    """A feature's usual noise, if its channel is nothing but white noise of this size."""
    white = np.random.default_rng(0).normal(0, size, (_WHITE_WINDOWS * framing.window_samples, 1))
    filtered = filter_bank([framing.features[feature]], framing.rate).process(white)
    lag = noise_settings(framing, False)[1]
    return float(np.mean([_unrest(each, lag) for each in filtered.reshape(_WHITE_WINDOWS, -1)]))


def summarise_trips(framing: Framing, cut: TripWindows, with_noise: bool) -> np.ndarray:
    channels, n_features = framing.channels, len(framing.features)
    summary = np.empty((len(cut), STATISTICS, n_features + len(channels) + 1))
    for trip, own, first in by_trip(cut):
        signals = np.zeros((len(trip.time), summary.shape[2]), np.float32)
        signals[:, :n_features] = cut.windows.samples[first : first + len(signals)]
        with np.errstate(over="ignore"):
            for column, name in enumerate(channels, n_features):
                signals[:, column] = trip.channels[name]
        if trip.handled is not None:
            signals[:, -1] = trip.handled
        summary[own] = summarise(
            signals, cut.windows.spans[own] - first, *noise_settings(framing, with_noise)
        )
    return summary


def by_trip(cut: TripWindows) -> Iterator[tuple[Trip, np.ndarray, int]]:
    """Each trip that has windows, their indices, and the row at which its samples begin."""
    firsts = np.cumsum([0] + [len(trip.time) for trip in cut.trips])
    order = cut.trip.argsort(kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(cut.trip[order])) + 1):
        yield cut.trips[cut.trip[own[0]]], own, firsts[cut.trip[own[0]]]


@njit(cache=True, nogil=True, error_model="numpy")
def summarise(
    signals: np.ndarray, spans: np.ndarray, unfiltered: np.ndarray, lag: int
) -> np.ndarray:
    """Five statistics of each column in each span, shaped (spans, 5, columns).

    A float32 row of ``signals`` holds the features, their channels, and the handled flag. The
    statistics are the share without a value, the mean, the standard deviation, the lull and the
    noise. The lull is the mean less the deviation, which shows a stop. Only features whose column
    is given in ``unfiltered`` get a noise: their `_unrest`, as far as that column is restless too.
    Each span is summed on its own, so a stream gets the very same numbers as a whole trip.
    """
    width = signals.shape[1]
    summary = np.zeros((len(spans), STATISTICS, width))
    for span in range(len(spans)):
        counts, sums, squares = summary[span, 0], summary[span, 1], summary[span, 2]
        start, stop = spans[span, 0], spans[span, 1]
        # Sums run from the first value, or a large offset would swallow a small spread.
        origin = np.zeros(width)
        for i in range(width):
            if np.isfinite(signals[start, i]):
                origin[i] = signals[start, i]
        for row in range(start, stop):
            values = signals[row]
            for i in range(width):
                known = abs(values[i]) < np.inf
                value = values[i] - origin[i] if known else 0.0
                counts[i] += known
                sums[i] += value
                squares[i] += value * value
        for i in range(width):
            mean = sums[i] / counts[i]
            squares[i] = np.sqrt(max(squares[i] / counts[i] - mean * mean, 0.0))
            sums[i] = origin[i] + mean
            summary[span, 3, i] = sums[i] - squares[i]
            counts[i] = 1 - counts[i] / (stop - start)
        for i, column in enumerate(unfiltered):
            noise = _unrest(signals[start:stop, i], lag)
            most = _MOST_NOISE_IN_BAND * _unrest(signals[start:stop, column], 1)
            summary[span, 4, i] = most if most < noise else noise
    return summary


@njit(cache=True, nogil=True)
def _unrest(values: np.ndarray, lag: int) -> float:
    """The mean size of the second difference, where it is least: noise, unlike driving, never
    pauses."""
    rows, least = (len(values) - 2 * lag) // _NOISE_PARTS, np.inf
    if rows < 1:
        return 0.0
    for part in range(_NOISE_PARTS):
        total = 0.0
        for row in range(part * rows, (part + 1) * rows):
            total += abs(values[row] - 2.0 * values[row + lag] + values[row + 2 * lag])
        if total < least:
            least = total
    return least / rows
