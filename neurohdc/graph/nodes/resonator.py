"""Resonate-and-fire neurons."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterator

import numpy as np

from ..limits import MAX_STATE, ROTATION_BITS, set_for_each, set_integers
from .base import Layer, Peak, optional


@dataclass(frozen=True, eq=False)
class ResonatorLayer(Layer):
    """Resonate-and-fire neurons (Lava's ``RFZero``). ``loihi2`` only.

    The state is u + iv, probed as current and voltage. ``synapses`` feed u and ``imaginary`` feeds
    v, without a shift. With ``>>`` rounding down, one step is::

        u' = (u * cos >> 15) - (v * sin >> 15) + real input
        v' = (v * cos >> 15) + (u * sin >> 15) + imaginary input

    A neuron sends the graded spike u' when u' > threshold, v' >= 0 and v < 0. Nothing resets it.
    """

    kind = "resonator"
    ports = ("synapses", "imaginary")
    graded = True

    name: str
    synapses: Any
    imaginary: Any
    threshold: int
    cos: np.ndarray
    sin: np.ndarray
    shape: tuple[int, ...] = optional(())

    def __post_init__(self) -> None:
        super().__post_init__()
        set_integers(self, "threshold", 0, MAX_STATE)
        for field in ("cos", "sin"):
            set_for_each(self, field, -(2**ROTATION_BITS), 2**ROTATION_BITS, self.shape)

    def obstacle(self, target: str) -> str | None:
        return "it holds resonators; use LIF neurons" if target == "loihi1" else None

    def peaks(self, inputs: list[np.ndarray], target: str) -> Iterator[Peak]:
        real, imaginary = (np.abs(extremes).max(axis=0) for extremes in inputs)
        rounding = 2  # each part adds two products that were rounded down
        drive = np.hypot(real + rounding, imaginary + rounding)
        leak = np.maximum(1 - np.hypot(self.cos, self.sin) / 2**ROTATION_BITS, 0)
        with np.errstate(divide="ignore"):
            peak = (drive / leak).max()
        # Above this, a state times a rotation coefficient leaves Lava's 32 bits.
        yield "resonator_state", peak, 2 ** (31 - ROTATION_BITS) - 1
