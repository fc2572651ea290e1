"""A linear map of spike rates as a layer of spiking neurons."""

from dataclasses import dataclass

import numpy as np

from ..graph import LifLayer, Synapses
from ..graph.limits import ACCUMULATOR_BITS, INPUT_SHIFT, MAX_BIAS, MAX_WEIGHT

_MAX_INPUT = 2 ** (ACCUMULATOR_BITS - INPUT_SHIFT) - 1
_CLIPPED_SHARES = np.array([0, 0.0005, 0.002, 0.008, 0.03])
_RUNG_COUNTS = (4, 5, 6, 8, 12, 16, 24, 32, 48, 64)
_RASTER_VALUES_AT_ONCE = 2**25


@dataclass(frozen=True, eq=False)
class Readout:
    """What the host does with the last layer: sum each output's equal share of the neurons.

    An output is ``gain`` times that sum for each step, plus its ``offset``.
    """

    gain: float
    offset: np.ndarray

    def __call__(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """From spike counts shaped (cases, neurons) over ``steps`` to (cases, outputs)."""
        sums = counts.reshape(len(counts), len(self.offset), -1).sum(axis=2)
        return self.gain * sums / steps[:, None] + self.offset


def compile_head(
    weights: np.ndarray, intercept: np.ndarray, raster: np.ndarray, steps: float, tolerance: float
) -> tuple[LifLayer, Readout]:
    """A layer whose `Readout` over a window is ``rates @ weights + intercept``.

    A spiking integrator would lose its overshoot at every reset. Instead each output is a ladder
    of memoryless neurons with the same weights and evenly spaced biases, so that the number that
    fire is that step's value, rounded. Over a window the rounding averages out.

    Parameters
    ----------
    weights
        Shaped (sources, outputs).
    raster
        The sources' spikes in some training windows, one after another.
    steps, tolerance
        The ladder is the shortest whose RMS error on ``raster``, over windows of ``steps``, is
        within ``tolerance``.
    """
    blocks = np.array_split(raster, raster.size // _RASTER_VALUES_AT_ONCE + 1)
    products = [block.astype(np.float32) @ weights.astype(np.float32) for block in blocks]
    values = np.concatenate(products) + intercept
    low, span, rungs = _shortest_ladder(values, round(steps), tolerance)
    # Rung r of an output fires when the weighted spikes exceed needed[output, r].
    needed = low + span * (np.arange(rungs) + 0.5) / rungs - intercept[:, None]

    scale = _largest_scale(weights, needed)
    integers = np.rint(weights * scale).astype(np.int8)
    # What rounding the weights adds on average goes into the bias.
    drift = raster.mean(axis=0) @ (integers - weights * scale)
    bias = np.clip(np.rint(1 - 2 * (needed * scale + drift[:, None])), -MAX_BIAS, MAX_BIAS)
    synapses = Synapses.from_dense(np.repeat(integers, rungs, axis=1))
    layer = LifLayer("output", synapses, threshold=1, bias=bias.astype(int).ravel())
    return layer, Readout(float(span / rungs), np.full(len(intercept), low, float))


def _largest_scale(weights: np.ndarray, needed: np.ndarray) -> float:
    """At which weights and biases fit, and no pattern of spikes overflows the accumulator."""
    one_sign = max(np.maximum(sign * weights, 0).sum(axis=0).max() for sign in (1, -1))
    # The input is twice the weights' sum, and rounding may add a half to each weight.
    shares_of_limits = (
        np.abs(weights).max() / MAX_WEIGHT,
        2 * np.abs(needed).max() / (MAX_BIAS - 1),
        2 * one_sign / (_MAX_INPUT - len(weights)),
    )
    return float(1 / max(*shares_of_limits, np.finfo(np.float32).tiny))


def _shortest_ladder(values: np.ndarray, steps: int, tolerance: float) -> tuple[float, float, int]:
    """Its lowest value, its span and its rungs. Clipping rare extremes leaves finer rungs."""
    steps = min(steps, len(values))
    windows = values[: len(values) // steps * steps].reshape(-1, steps, values.shape[1])
    lows, highs = np.quantile(values, [_CLIPPED_SHARES, 1 - _CLIPPED_SHARES])
    ranges = list(zip(lows.tolist(), np.maximum(highs - lows, tolerance).tolist(), strict=True))
    for rungs in _RUNG_COUNTS:
        errors = []
        for low, span in ranges:
            fired = np.clip(np.rint((windows - low) * (rungs / span)), 0, rungs)
            errors.append(np.square((low + fired * (span / rungs) - windows).mean(axis=1)).mean())
        if min(errors) <= tolerance**2:
            break
    return *ranges[np.argmin(errors)], rungs
