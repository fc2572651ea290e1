"""Leaky integrate-and-fire neurons, and those that only sum."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Iterator

import numpy as np

from ...errors import GraphError
from ..limits import (
    ACCUMULATOR_BITS,
    DECAY_BITS,
    INPUT_SHIFT,
    MAX_BIAS,
    MAX_DECAY,
    MAX_EXPONENT,
    MAX_REFRACTORY,
    MAX_STATE,
    MAX_THRESHOLD,
    STATE_BITS,
    set_for_each,
    set_integers,
)
from .base import Layer, Peak, optional


@dataclass(frozen=True, eq=False)
class LifLayer(Layer):
    """Leaky integrate-and-fire neurons with a current u and a voltage v.

    With ``decay(x, d) = x * (4096 - d) / 4096`` rounded towards zero, step t is, in order:

    ====  =========================================  ==========================================
    step  ``loihi2`` (Lava's ``LIF``, ``LIFReset``)  ``loihi1`` (nengo-loihi's emulator)
    ====  =========================================  ==========================================
    0     if t % reset_interval == reset_offset,     the same, and no neuron is refractory
          u = v = 0
    1     a = input << 6, in 32 bits                 the same, then wrapped to 22 bits
    2     u = decay(u, current_decay + 1) + a        the same
    3     if u > 2**23, subtract 2**24;              wrap u to 24 bits
          if u <= -2**23, add 2**24
    4     d = u + (bias << bias_exponent)            the same, then wrapped to 24 bits
    5     v = decay(v, voltage_decay) + d            the same
    6     clip v to ±(2**23 - 1)                     clip v to 1 - 2**floor_exponent .. 2**23 - 1
    7                                                v = 0 for refractory - 1 steps after a spike
    8     if v > threshold << 6: spike, and v = 0    the same
    ====  =========================================  ==========================================

    ``bias`` and ``bias_exponent`` may differ by neuron. A ``reset_interval`` of 0 never resets.
    With the default ``refractory`` and ``floor_exponent``, which are all that ``loihi2`` allows,
    both targets give the same spikes unless something overflows.
    """

    kind = "lif"

    name: str
    synapses: Any
    threshold: int
    bias: Any = 0
    bias_exponent: Any = INPUT_SHIFT
    current_decay: int = MAX_DECAY
    voltage_decay: int = MAX_DECAY
    refractory: int = 1
    floor_exponent: int = STATE_BITS
    reset_interval: int = optional(0)
    reset_offset: int = optional(0)
    shape: tuple[int, ...] = optional(())

    def __post_init__(self) -> None:
        super().__post_init__()
        set_integers(self, "threshold", 0, MAX_THRESHOLD)
        set_for_each(self, "bias", -MAX_BIAS - 1, MAX_BIAS, self.shape)
        if np.ndim(self.bias_exponent):
            set_for_each(self, "bias_exponent", 0, MAX_EXPONENT, self.shape)
        else:
            set_integers(self, "bias_exponent", 0, MAX_EXPONENT)
        # One past the registers' ends, as lava-dl writes them: a whole current, and no voltage.
        set_integers(self, "current_decay", -1, MAX_DECAY)
        set_integers(self, "voltage_decay", 0, MAX_DECAY + 1)
        set_integers(self, "refractory", 1, MAX_REFRACTORY)
        set_integers(self, "floor_exponent", 0, STATE_BITS)
        set_integers(self, "reset_interval", 0, 2**30)
        set_integers(self, "reset_offset", 0, 2**30)
        if self.reset_offset >= max(self.reset_interval, 1):
            raise GraphError(f"{self.name}.reset_offset must be below its reset_interval")

    def obstacle(self, target: str) -> str | None:
        if target == "loihi2" and (self.refractory, self.floor_exponent) != (1, STATE_BITS):
            return "Lava has no refractory period and no voltage floor; leave both at the default"
        if target == "loihi1" and (self.current_decay < 0 or self.voltage_decay > MAX_DECAY):
            return f"its decays must be from 0 to {MAX_DECAY}"
        if target == "loihi1" and self.bias.min() < -MAX_BIAS:
            return f"its biases must be from {-MAX_BIAS}"
        return None

    def peaks(self, inputs: list[np.ndarray], target: str) -> Iterator[Peak]:
        """The voltage is left out: it saturates, and does not wrap."""
        arriving = inputs[0] * 2.0**INPUT_SHIFT
        yield "accumulator", np.abs(arriving).max(), 2**ACCUMULATOR_BITS - 1
        currents = self._settled(arriving, self.current_decay + 1)
        if target == "loihi1":
            currents = np.vstack([currents, currents + (self.bias << self.bias_exponent)])
        yield "current", np.abs(currents).max(), MAX_STATE

    def _settled(self, added: np.ndarray, decay: int) -> np.ndarray:
        """What a state comes to, at most, if it gets this much at every step."""
        steps = min(2**DECAY_BITS / decay if decay else np.inf, self.reset_interval or np.inf)
        return np.multiply(added, steps, out=np.zeros_like(added), where=added != 0)


@dataclass(frozen=True, eq=False)
class SumLayer(LifLayer):
    """An output that sums its input without firing. The host reads its voltage.

    It is a `LifLayer` with the highest threshold, and by default without a leak: the voltage is
    64 times the input so far. Above 2**23 - 64 it overflows to 0, so a long run needs a leak or a
    periodic reset.
    """

    kind = "sum"
    output = "voltage"

    threshold: int = field(default=MAX_THRESHOLD, init=False)
    voltage_decay: int = 0

    def peaks(self, inputs: list[np.ndarray], target: str) -> Iterator[Peak]:
        yield from super().peaks(inputs, target)
        currents = self._settled(inputs[0] * 2.0**INPUT_SHIFT, self.current_decay + 1)
        voltages = self._settled(currents + (self.bias << self.bias_exponent), self.voltage_decay)
        yield "sum", np.abs(voltages).max(), MAX_THRESHOLD << INPUT_SHIFT
