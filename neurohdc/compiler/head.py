"""A linear map of spike rates as a layer of spiking neurons."""

from dataclasses import dataclass

import numpy as np

from ..graph import LifLayer, Synapses
from ..graph.nodes import MAX_BIAS, MAX_WEIGHT

_CLIPPED_SHARE = 0.002
_FEWEST_RUNGS, _MOST_RUNGS = 4, 64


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
        Typical rows of the sources' spikes, from training data. They set the ladder's range.
    steps, tolerance
        A ladder gets enough rungs for an RMS error of ``tolerance`` over a window of ``steps``.
    """
    values = raster.astype(np.float32) @ weights.astype(np.float32) + intercept
    low, high = np.quantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    span = max(high - low, tolerance)
    rungs = int(
        np.clip(np.ceil(span / tolerance / np.sqrt(12 * steps)), _FEWEST_RUNGS, _MOST_RUNGS)
    )
    # Rung r of an output fires when the weighted spikes exceed needed[output, r].
    needed = low + span * (np.arange(rungs) + 0.5) / rungs - intercept[:, None]

    # The input is twice the weights' sum, and the bias must be able to hold the rest.
    scale = 1 / max(
        np.abs(weights).max() / MAX_WEIGHT, np.abs(needed).max() / (MAX_BIAS - 1), 1e-12
    )
    integers = np.rint(weights * scale).astype(np.int8)
    # What rounding the weights adds on average goes into the bias.
    drift = raster.mean(axis=0) @ (integers - weights * scale)
    bias = np.clip(np.rint(1 - needed * scale - drift[:, None]), -MAX_BIAS, MAX_BIAS)
    layer = LifLayer(
        "output",
        Synapses.from_dense(np.repeat(integers, rungs, axis=1)),
        threshold=2,
        bias=bias.astype(int).ravel(),
        bias_exponent=7,
    )
    return layer, Readout(float(span / rungs), np.full(len(intercept), low, float))
