"""A trained network with one hidden layer of LIF neurons, in floating point and as integers.

Time is in steps, and rates are in spikes for each step.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import GraphError
from ..graph import LifLayer, Spikes, Synapses
from ..graph.limits import (
    ACCUMULATOR_BITS,
    DECAY_BITS,
    INPUT_SHIFT,
    MAX_BIAS,
    MAX_DECAY,
    MAX_THRESHOLD,
    MAX_WEIGHT,
    STATE_BITS,
)
from ..jit import njit, vectorize

STEP_SECONDS = 0.001
"""Nengo's time step. It only sets the units in which Nengo is told rates and time constants."""

CHIP_REST = 0.5
"""A chip's neuron loses its overshoot when it resets. On average that is half a step of rest."""


@vectorize(cache=True)
def lif_rate(current: float, membrane: float, rest: float, softness: float) -> float:
    """The steady rate of a LIF neuron with threshold 1: Nengo's ``LIFRate``, or ``SoftLIFRate``."""
    above = max(current - 1, 0.0)
    if softness > 0:
        above += softness * math.log1p(math.exp(-min(abs(current - 1) / softness, 500)))
    return (above > 0) / (rest + membrane * math.log1p(1 / max(above, 1e-300)))


def leak(time_constant: float) -> float:
    """The share of its state that a filter loses in one step."""
    return -math.expm1(-1 / time_constant) if time_constant else 1.0


@dataclass(frozen=True)
class RateNeurons:
    """Time constants of the ``membrane`` and of the ``synapse`` before it (0: no filter).

    ``softness`` rounds off the rate curve at the threshold, as the noise of spikes does.
    """

    membrane: float
    synapse: float = 0.0
    softness: float = 0.0


@dataclass(frozen=True, eq=False)
class RateNetwork:
    """``logits = lif_rate(input rates @ weights + bias) @ decoders + intercept``."""

    neurons: RateNeurons
    weights: np.ndarray
    bias: np.ndarray
    decoders: np.ndarray
    intercept: np.ndarray

    def __post_init__(self) -> None:
        for name in ("weights", "bias", "decoders", "intercept"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float32))
        sizes = (*self.weights.shape[1:], *self.intercept.shape)
        if self.decoders.shape != sizes or self.bias.shape != sizes[:1]:
            raise GraphError("the parts of a rate network differ in size")

    def logits(self, rates: np.ndarray) -> np.ndarray:
        """From steady input rates shaped (cases, sources) to (cases, classes)."""
        currents = rates @ self.weights + self.bias
        hidden = lif_rate(currents, self.neurons.membrane, CHIP_REST, self.neurons.softness)
        return hidden @ self.decoders + self.intercept

    def mean_logits(self, spikes: Spikes, spans: np.ndarray, spiking: bool) -> np.ndarray:
        """The mean over each span, with ``spikes`` fed to rate neurons or to spiking ones."""
        if spikes.n_sources != len(self.weights):
            raise GraphError(f"the network has {len(self.weights)} inputs, not {spikes.n_sources}")
        neurons = self.neurons
        totals = _running_totals(
            (spikes.episodes, spikes.offsets, spikes.sources),
            (self.weights, self.bias, self.decoders),
            (leak(neurons.synapse), leak(neurons.membrane)),
            (float(neurons.membrane), CHIP_REST, float(neurons.softness)),
            spiking,
        )
        starts, stops = spans.T
        return (totals[stops] - totals[starts]) / (stops - starts)[:, None] + self.intercept

    def hidden_layer(self, connect: Callable[[np.ndarray], Any] = Synapses.from_dense) -> LifLayer:
        """The hidden neurons as integers, at the finest scale at which nothing can overflow.

        They have no refractory period and no floor, so the layer runs on both targets.
        ``connect`` makes its synapses from integer weights shaped (sources, neurons).
        """
        current_decay = round(leak(self.neurons.synapse) * 2**DECAY_BITS) - 1
        voltage_decay = min(round(leak(self.neurons.membrane) * 2**DECAY_BITS), MAX_DECAY)
        # With weights times `scale`, a current of 1 is `scale * unit`, and the threshold follows.
        unit = 2 * 2**DECAY_BITS / (current_decay + 1)
        threshold = unit * 2**DECAY_BITS / voltage_decay
        bias = self.bias * unit
        most = max(np.maximum(sign * self.weights, 0).sum(axis=0).max() for sign in (1, -1))
        room = 0.97  # for what rounding adds to a sum of weights
        scale = 1 / max(
            np.abs(self.weights).max() / MAX_WEIGHT,
            np.abs(bias).max() / MAX_BIAS,
            threshold / MAX_THRESHOLD,
            2 * most / (room * 2 ** (ACCUMULATOR_BITS - INPUT_SHIFT)),
            (unit * most + np.abs(bias).max()) / (room * 2 ** (STATE_BITS - INPUT_SHIFT)),
        )
        return LifLayer(
            "hidden",
            connect(np.rint(self.weights * scale).astype(np.int8)),
            threshold=round(threshold * scale),
            bias=np.rint(bias * scale).astype(int),
            current_decay=current_decay,
            voltage_decay=voltage_decay,
        )


@njit(cache=True, nogil=True)
def _running_totals(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray],
    parameters: tuple[np.ndarray, np.ndarray, np.ndarray],
    leaks: tuple[float, float],
    curve: tuple[float, float, float],
    spiking: bool,
) -> np.ndarray:
    """Row t holds the decoded output, summed over the steps before t."""
    (episodes, offsets, sources), (weights, bias, decoders) = spikes, parameters
    totals = np.zeros((len(offsets), decoders.shape[1]))
    arriving = np.empty(len(bias), np.float32)
    for episode in range(len(episodes) - 1):
        filtered, voltage = np.zeros(len(bias)), np.zeros(len(bias))
        for step in range(episodes[episode], episodes[episode + 1]):
            arriving[:] = 0
            for source in sources[offsets[step] : offsets[step + 1]]:
                row = weights[source]
                for i in range(len(row)):
                    arriving[i] += row[i]
            totals[step + 1] = totals[step]
            for i in range(len(bias)):
                filtered[i] += leaks[0] * (arriving[i] - filtered[i])
                current = filtered[i] + bias[i]
                if spiking:
                    voltage[i] += leaks[1] * (current - voltage[i])
                    if voltage[i] <= 1:
                        continue
                    output, voltage[i] = 1.0, 0.0
                else:
                    output = lif_rate(current, curve[0], curve[1], curve[2])
                for k in range(decoders.shape[1]):
                    totals[step + 1, k] += output * decoders[i, k]
    return totals
