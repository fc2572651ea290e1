"""A linear map of spike rates as a layer of spiking neurons."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from ..errors import InputError
from ..graph import SumLayer, Synapses
from ..graph.limits import ACCUMULATOR_BITS, INPUT_SHIFT, MAX_DECAY, MAX_WEIGHT
from ..state import UNLESS_DEFAULT

_MAX_INPUT = 2 ** (ACCUMULATOR_BITS - INPUT_SHIFT) - 1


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
