"""The three kinds of neuron that an encoder is drawn from. Time is in steps."""

import numpy as np

from .. import hdc
from ..graph.limits import MAX_DELAY
from .neurons import GAIN_BITS, Neurons
from .spike_code import GATES, LEVEL, SPIKE, SpikeCode

_WHOLE = 2**GAIN_BITS
_CHANGE_QUANTILES, _LEVEL_QUANTILES = (0.55, 0.8, 0.93, 0.985), (0.55, 0.7, 0.85, 0.95)
_TAP_GAIN, _SLOWEST_AT_FULL_GAIN = 80, 8
_TWO_CHANNELS, _ON_CHANGES, _BALANCED, _GATED = 0.5, 0.5, 0.75, 0.35
"""Shares of the neurons."""
_TOP_QUANTILE, _TOP_CHANGE_QUANTILE = 0.95, 0.8


def filter_neurons(
    code: SpikeCode, most: int, times: np.ndarray, rng: np.random.Generator
) -> Neurons:
    """One tap each: every signal with both signs, at four thresholds.

    A current that sums changes and leaks is a high-pass, and the voltage's leak is a low-pass.
    """
    table = np.array(
        [
            (signal, gain, quantile)
            for signal, kind in enumerate(code.kinds)
            for gain in (_WHOLE, -_WHOLE)
            for quantile in (_LEVEL_QUANTILES if kind == LEVEL else _CHANGE_QUANTILES)
        ]
    )
    if len(table) > most:
        table = table[np.sort(rng.permutation(len(table))[:most])]
    return Neurons.of(table[:, :1], 0, table[:, 1:2], times, table[:, 2])


def delay_neurons(
    code: SpikeCode,
    count: int,
    taps: int,
    times: np.ndarray,
    reach: float,
    rng: np.random.Generator,
) -> Neurons:
    """Each bundles values of one or two channels, bound to their time by delays up to ``reach``.

    ``times`` lists pairs of time constants. Where the code has gates, some neurons listen to one,
    and so count only during a part of the case.
    """
    channels = code.n_channels
    gains, highest = rng.normal(size=(count, taps)), np.full(count, _TOP_QUANTILE)
    if code.events:
        sources = rng.integers(channels, size=(count, taps))
    else:
        first = rng.integers(channels, size=(count, 1))
        other = (first + rng.integers(1, max(channels, 2), (count, 1))) % channels
        paired = (rng.random((count, 1)) < _TWO_CHANNELS) & (np.arange(taps) % 2 == 1)
        sources, on_levels = np.where(paired, other, first), rng.random((count, 1)) >= _ON_CHANGES
        # Weights that sum to zero see a channel's shape, whatever its offset.
        same = sources[:, :, None] == sources[:, None]
        balanced = on_levels & (rng.random((count, 1)) < _BALANCED) & (same.sum(axis=2) > 1)
        gains -= balanced * (same * gains[:, None]).sum(axis=2) / same.sum(axis=2)
        sources += channels * on_levels
        highest[~on_levels[:, 0]] = _TOP_CHANGE_QUANTILE
    times = times[rng.integers(len(times), size=count)]
    # A slow current must stay within the range of the bias.
    scale = _SLOWEST_AT_FULL_GAIN / np.maximum(times[:, :1], _SLOWEST_AT_FULL_GAIN)
    gains *= _TAP_GAIN * scale / np.abs(gains).max(axis=1, keepdims=True)
    delays, quantile = _delays(count, taps, reach, rng), rng.uniform(0.5, highest)
    if code.gated_length:
        gated, gate = rng.random(count) < _GATED, rng.integers(len(GATES), size=count)
        sources = np.column_stack([sources, len(code.kinds) - len(GATES) + gate])
        gains = np.column_stack([gains, -_WHOLE * scale[:, 0] * gated])
        delays = np.pad(delays, [(0, 0), (0, 1)])
        quantile = 1 - (1 - quantile) * np.where(gated, np.diff(GATES)[gate, 0], 1)
    return Neurons.of(sources, delays, gains, times, quantile)


def _delays(count: int, taps: int, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Different ones for each tap, from 0 to a span that is log-uniform up to ``reach``."""
    reach = float(np.clip(reach, 1, MAX_DELAY))
    span = np.exp(rng.uniform(np.log(min(taps, reach)), np.log(reach), (count, 1))).astype(int)
    beyond = np.arange(MAX_DELAY + 1) >= np.maximum(span + 1, taps)
    delays = np.argsort(rng.random(beyond.shape) + beyond)[:, :taps]
    return delays - delays.min(axis=1, keepdims=True)


def hypervector_neurons(
    code: SpikeCode, n_feeders: int, count: int, taps: int, memory: float, rng: np.random.Generator
) -> Neurons:
    """Each first-layer neuron has an FHRR role vector. Neuron d sums the real part of component d
    of a few of them, in a current that leaks over ``memory`` steps."""
    taps = min(taps, n_feeders)
    feeders = rng.random((count, n_feeders), np.float32).argpartition(taps - 1)[:, :taps]
    roles = np.cos(hdc.random_vectors(n_feeders, count, rng)[feeders, np.arange(count)[:, None]])
    gains = np.copysign(np.maximum(np.abs(roles) * SPIKE, 1), roles)
    quantile = rng.uniform(0.4, 0.92, count)
    return Neurons.of(len(code.kinds) + feeders, 0, gains, (memory, 0), quantile, second=True)
