"""Sigma-delta neurons, which send the changes of a value as graded spikes. ``loihi2`` only."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..limits import MAX_EXPONENT, MAX_STATE, set_flags, set_for_each, set_integers
from .base import Layer, optional


class _GradedLayer(Layer):
    graded = True

    def obstacle(self, target: str) -> str | None:
        return "it sends graded spikes; use LIF neurons" if target == "loihi1" else None


@dataclass(frozen=True, eq=False)
class SigmaLayer(_GradedLayer):
    """Sums changes back into a value (Lava's ``Sigma``): v += input, and it always sends v."""

    kind = "sigma"
    variables = ("voltage",)

    name: str
    synapses: Any
    shape: tuple[int, ...] = optional(())


@dataclass(frozen=True, eq=False)
class DeltaLayer(_GradedLayer):
    """Sends the changes of its input (Lava's ``Delta``).

    With the voltage v, and a residue r and an error e, one step is::

        v' = input << input_exponent
        change = v' - v + r
        e = e + change if cumulative else change
        sent = change if |e| >= threshold else 0
        r = change - sent;  e = 0 if sent != 0

    The graded spike is ``sent >> state_exponent``, rounded down.
    """

    kind = "delta"
    variables = ("voltage",)

    name: str
    synapses: Any
    threshold: int
    input_exponent: int = 0
    state_exponent: int = 0
    cumulative: bool = False
    shape: tuple[int, ...] = optional(())

    def __post_init__(self) -> None:
        super().__post_init__()
        set_integers(self, "threshold", 0, MAX_STATE)
        set_integers(self, "input_exponent", 0, 2 * MAX_EXPONENT)
        set_integers(self, "state_exponent", 0, MAX_EXPONENT)
        set_flags(self, "cumulative")


@dataclass(frozen=True, eq=False)
class SigmaDeltaLayer(_GradedLayer):
    """A rate neuron that receives and sends only changes (Lava's ``SigmaDelta``).

    With the current u, one step is ``u += input`` and ``v' = u + bias``, not below 0 if ``relu``.
    The change of v is then sent as in `DeltaLayer`. ``threshold`` and ``bias`` are in the units of
    u and v: Lava's constructor shifts its own by ``spike_exp + state_exp``.
    """

    kind = "sigma-delta"

    name: str
    synapses: Any
    threshold: int
    bias: Any = 0
    relu: bool = True
    state_exponent: int = 0
    cumulative: bool = False
    shape: tuple[int, ...] = optional(())

    def __post_init__(self) -> None:
        super().__post_init__()
        set_integers(self, "threshold", 0, MAX_STATE)
        set_for_each(self, "bias", -MAX_STATE - 1, MAX_STATE, self.shape)
        set_integers(self, "state_exponent", 0, MAX_EXPONENT)
        set_flags(self, "relu", "cumulative")
