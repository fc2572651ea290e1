"""The nodes of a process graph, and their exact meaning on each target.

A graph is a chain of layers. The first receives the input spikes, each later one the spikes of
the layer before it. "Exact" for a backend means agreement with the docstrings in this module.

**Delay.** All state starts at zero, and every layer is updated at every step from step 0. A
spike sent at step t arrives at step t + 1, so layer i (from 0) answers input row t at step
t + i + 1. Backends take that delay out: row t of every raster is the answer to input row t.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Union

import numpy as np

from ..errors import GraphError
from ..storage import State

TARGETS = ("loihi1", "loihi2")

MAX_WEIGHT = 127
MAX_EXPONENT = 7
MAX_BIAS = 2**12 - 1
MAX_THRESHOLD = 2**17 - 1
MAX_REFRACTORY = 63
DECAY_BITS = 12
MAX_DECAY = 2**DECAY_BITS - 1
STATE_BITS = 23
"""Bits of current and voltage, without the sign."""
ACCUMULATOR_BITS = 21
"""Bits of one step's summed input, after the shift and without the sign."""
INPUT_SHIFT = 6
"""Synaptic input and thresholds are shifted left by this many bits."""
ROTATION_BITS = 15
MAX_WEIGHT_MATRIX = 2**28
"""Most sources times targets of one layer; a chip holds under 2**24 synapses."""


def set_integers(node: Any, field: str, low: int, high: int, dtype: Any = None) -> None:
    """Check a field of a frozen node against its range, and give it its final type.

    With a ``dtype`` the field is a read-only vector, and without one a plain int.
    """
    values = np.asarray(getattr(node, field))
    label = f"{getattr(node, 'name', type(node).__name__)}.{field}"
    if values.ndim != (0 if dtype is None else 1) or (
        values.size and values.dtype.kind not in "iu"
    ):
        raise GraphError(f"{label} must be {'an integer' if dtype is None else 'integers in 1-D'}")
    if values.size and (values.min() < low or values.max() > high):
        found = values.min() if values.min() < low else values.max()
        raise GraphError(f"{label} is {found}, but must be from {low} to {high}")
    if dtype is not None:
        values = values.astype(dtype)
        values.flags.writeable = False
    object.__setattr__(node, field, int(values) if dtype is None else values)


def check_offsets(offsets: np.ndarray, total: int, label: str) -> None:
    """Offsets cut ``total`` items into consecutive runs."""
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != total or (np.diff(offsets) < 0).any():
        raise GraphError(f"{label} must rise from 0 to {total}")


@dataclass(frozen=True, eq=False)
class Synapses:
    """Sparse weights, by source: source s owns entries ``offsets[s]:offsets[s + 1]``.

    Both chips spend one of their 8 bits on the sign and keep only even values. So the *input* of
    a neuron in one step is ``2 * 2**exponent`` times the sum of the weights whose source spiked.
    Every listed synapse is deployed and counted, even with weight 0.
    """

    n_targets: int
    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    exponent: int = 0

    def __post_init__(self) -> None:
        set_integers(self, "n_targets", 1, MAX_WEIGHT_MATRIX)
        set_integers(self, "offsets", 0, MAX_WEIGHT_MATRIX, np.int32)
        set_integers(self, "targets", 0, self.n_targets - 1, np.int32)
        set_integers(self, "weights", -MAX_WEIGHT, MAX_WEIGHT, np.int8)
        set_integers(self, "exponent", 0, MAX_EXPONENT)
        check_offsets(self.offsets, len(self.targets), "Synapses.offsets")
        if not 0 < self.n_sources * self.n_targets <= MAX_WEIGHT_MATRIX:
            raise GraphError(f"sources times targets must be from 1 to {MAX_WEIGHT_MATRIX:,}")
        if len(self.weights) != len(self.targets):
            raise GraphError("Synapses need one weight for each target")
        if (np.diff(self.sources * self.n_targets + self.targets) <= 0).any():
            raise GraphError("the targets of each source must rise strictly")

    @classmethod
    def from_dense(cls, weights: np.ndarray, exponent: int = 0) -> Synapses:
        """Keep the non-zero entries of an integer matrix shaped (sources, targets)."""
        weights = np.asarray(weights)
        sources, targets = np.nonzero(weights)
        offsets = np.searchsorted(sources, np.arange(len(weights) + 1))
        return cls(weights.shape[1], offsets, targets, weights[sources, targets], exponent)

    @property
    def n_sources(self) -> int:
        return len(self.offsets) - 1

    @property
    def fan_out(self) -> np.ndarray:
        """Synaptic operations that one spike of each source costs."""
        return np.diff(self.offsets)

    @property
    def sources(self) -> np.ndarray:
        """The source of each synapse."""
        return np.repeat(np.arange(self.n_sources), self.fan_out)

    def to_dense(self) -> np.ndarray:
        """The int8 matrix shaped (sources, targets)."""
        dense = np.zeros((self.n_sources, self.n_targets), np.int8)
        dense[self.sources, self.targets] = self.weights
        return dense


@dataclass(frozen=True, eq=False)
class LifLayer:
    """Leaky integrate-and-fire neurons with a current u and a voltage v.

    With ``decay(x, d) = x * (4096 - d) / 4096`` rounded towards zero, one step is, in order:

    ====  =========================================  ==========================================
    step  ``loihi2`` (Lava's fixed-point ``LIF``)    ``loihi1`` (nengo-loihi's emulator)
    ====  =========================================  ==========================================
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

    Wrapping is two's complement. With the default ``refractory`` and ``floor_exponent``, which
    are all that ``loihi2`` allows, both targets give the same spikes unless something overflows.
    """

    name: str
    synapses: Synapses
    threshold: int
    bias: np.ndarray
    bias_exponent: int = INPUT_SHIFT
    current_decay: int = MAX_DECAY
    voltage_decay: int = MAX_DECAY
    refractory: int = 1
    floor_exponent: int = STATE_BITS

    def __post_init__(self) -> None:
        set_integers(self, "threshold", 1, MAX_THRESHOLD)
        set_integers(self, "bias", -MAX_BIAS, MAX_BIAS, np.int32)
        set_integers(self, "bias_exponent", 0, MAX_EXPONENT)
        set_integers(self, "current_decay", 0, MAX_DECAY)
        set_integers(self, "voltage_decay", 0, MAX_DECAY)
        set_integers(self, "refractory", 1, MAX_REFRACTORY)
        set_integers(self, "floor_exponent", 0, STATE_BITS)
        if len(self.bias) != self.size:
            raise GraphError(f"layer {self.name!r} needs {self.size} biases, not {len(self.bias)}")

    @property
    def size(self) -> int:
        return self.synapses.n_targets

    @property
    def targets(self) -> tuple[str, ...]:
        """The targets that can run this layer."""
        plain = self.refractory == 1 and self.floor_exponent == STATE_BITS
        return TARGETS if plain else ("loihi1",)


@dataclass(frozen=True, eq=False)
class ResonatorLayer:
    """Resonate-and-fire neurons (Lava's ``RFZero``): ``loihi2`` only, and last in a graph.

    The state is u + iv. ``synapses`` feed u and ``imaginary`` feeds v, without a shift. With
    products wrapped to 32 bits and ``>>`` rounding down, one step is::

        u' = (u * cos >> 15) - (v * sin >> 15) + real input
        v' = (v * cos >> 15) + (u * sin >> 15) + imaginary input

    A neuron sends the graded spike u' when u' > threshold, v' >= 0 and v < 0. Nothing resets it.
    """

    name: str
    synapses: Synapses
    imaginary: Synapses
    threshold: int
    cos: np.ndarray
    sin: np.ndarray

    def __post_init__(self) -> None:
        set_integers(self, "threshold", 0, 2**STATE_BITS - 1)
        for field in ("cos", "sin"):
            set_integers(self, field, -(2**ROTATION_BITS), 2**ROTATION_BITS, np.int32)
        sizes = {self.size, self.imaginary.n_targets, len(self.cos), len(self.sin)}
        if len(sizes) > 1 or self.imaginary.n_sources != self.synapses.n_sources:
            raise GraphError(f"the parts of layer {self.name!r} differ in size")

    @property
    def size(self) -> int:
        return self.synapses.n_targets

    @property
    def targets(self) -> tuple[str, ...]:
        """The targets that can run this layer."""
        return ("loihi2",)


Layer = Union[LifLayer, ResonatorLayer]
_LAYER_TYPES = {"lif": LifLayer, "resonator": ResonatorLayer}


@dataclass(frozen=True, eq=False)
class Graph:
    """A chain of layers, with the arithmetic of ``target``."""

    target: str
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if self.target not in TARGETS:
            raise GraphError(f"unknown target {self.target!r}; choose {' or '.join(TARGETS)}")
        if not self.layers or len({layer.name for layer in self.layers}) < len(self.layers):
            raise GraphError("a graph needs at least one layer, and a different name for each")
        for layer in self.layers:
            if self.target not in layer.targets:
                raise GraphError(f"layer {layer.name!r} runs only on {layer.targets[0]}")
        for before, after in zip(self.layers, self.layers[1:]):
            if isinstance(before, ResonatorLayer):
                raise GraphError(f"resonator layer {before.name!r} must be the last layer")
            if after.synapses.n_sources != before.size:
                raise GraphError(
                    f"layer {after.name!r} expects {after.synapses.n_sources} sources, "
                    f"but {before.name!r} has {before.size} neurons"
                )

    @property
    def n_inputs(self) -> int:
        return self.layers[0].synapses.n_sources

    @property
    def delay(self) -> int:
        """Steps from an input spike to the last layer's answer."""
        return len(self.layers)

    def to_state(self) -> State:
        names = {kind: name for name, kind in _LAYER_TYPES.items()}
        layers = [{"type": names[type(layer)], **asdict(layer)} for layer in self.layers]
        return {"target": self.target, "layers": layers}

    @classmethod
    def from_state(cls, state: State) -> Graph:
        layers = []
        for stored in state["layers"]:
            parts: State = {
                name: Synapses(**value) if isinstance(value, dict) else value
                for name, value in stored.items()
            }
            layers.append(_LAYER_TYPES[parts.pop("type")](**parts))
        return cls(state["target"], tuple(layers))
