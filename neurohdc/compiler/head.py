"""A linear map of spike rates as a layer of spiking neurons."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from ..errors import InputError
from ..graph import LifLayer, SumLayer, Synapses
from ..graph.limits import ACCUMULATOR_BITS, INPUT_SHIFT, MAX_BIAS, MAX_DECAY, MAX_WEIGHT
from ..state import UNLESS_DEFAULT

_MAX_INPUT = 2 ** (ACCUMULATOR_BITS - INPUT_SHIFT) - 1
_CLIPPED_SHARES = np.array([0, 0.0005, 0.002, 0.008, 0.03])
_RUNG_COUNTS = (4, 5, 6, 8, 12, 16, 24, 32, 48, 64)
_RASTER_VALUES_AT_ONCE = 2**25


@dataclass(frozen=True, eq=False)
class Readout:
    """What the host does with the last layer: sum each output's equal share of the neurons.

    An output is ``gain`` times that sum of voltages or spikes for each step, plus its ``offset``.

    ``early`` is shaped (2, checks): the steps after which a decision may be taken ahead of time,
    and the factor by which the outputs so far become calibrated logits.
    """

    gain: float
    offset: np.ndarray
    early: np.ndarray | None = field(default=None, metadata=UNLESS_DEFAULT)

    def check_parts(self) -> None:
        if self.early is not None:
            steps, factors = self.early.reshape(len(self.early), -1 if self.early.size else 0)
            rising = (np.diff(steps, prepend=0) > 0).all() and not (steps % 1).any()
            if not (self.early.ndim == 2 and rising and (factors > 0).all()):
                raise InputError(
                    "the steps of its early decisions must rise, with positive factors"
                )

    def checks(self, confidence: float) -> dict[int, float]:
        """``early`` by step, for one who wants this ``confidence``."""
        if isinstance(confidence, bool) or not (
            isinstance(confidence, Real) and 0 < confidence < 1
        ):
            raise InputError(f"confidence must be above 0 and below 1, not {confidence!r}")
        if self.early is None:
            raise InputError(
                "this model is not calibrated for early decisions; train a spiking model anew"
            )
        return {int(steps): factor for steps, factor in self.early.T.tolist()}

    def __call__(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """From sums shaped (cases, neurons) over ``steps`` to (cases, outputs)."""
        sums = counts.reshape(len(counts), len(self.offset), -1).sum(axis=2)
        return self.gain * sums / steps[:, None] + self.offset


def compile_sum_head(
    weights: np.ndarray,
    intercept: np.ndarray,
    mean_rates: np.ndarray,
    connect: Callable[[np.ndarray], list[Synapses]],
) -> tuple[SumLayer, Readout]:
    """One neuron for each output, whose `Readout` is ``rates @ weights + intercept``.

    Its voltage is one step's input. The host adds those up, so nothing overflows and nothing needs
    a reset. ``connect`` makes its synapses from integer weights shaped (sources, outputs).
    """
    one_sign = max(np.maximum(sign * weights, 0).sum(axis=0).max() for sign in (1, -1))
    # The input is twice the weights' sum, and rounding may add a half to each weight.
    shares = np.abs(weights).max() / MAX_WEIGHT, 2 * one_sign / (_MAX_INPUT - len(weights))
    unit = float(max(*shares, np.finfo(np.float32).tiny))
    integers = np.rint(weights / unit).astype(np.int8)
    # What rounding the weights adds on average goes into the offset.
    offset = intercept + mean_rates @ (weights - integers * unit)
    layer = SumLayer("output", connect(integers), voltage_decay=MAX_DECAY)
    return layer, Readout(unit / 2 ** (INPUT_SHIFT + 1), offset)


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
