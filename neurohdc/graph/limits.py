"""The widths of the chips' registers, the limits on a graph's size, and checks against them."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ..errors import GraphError

TARGETS = ("loihi1", "loihi2")

MAX_WEIGHT = 127
MAX_UNSIGNED_WEIGHT = 255
MIN_EXPONENT, MAX_EXPONENT = -9, 7
MAX_DELAY = 62
MAX_BIAS = 2**12 - 1
MAX_THRESHOLD = 2**17 - 1
MAX_REFRACTORY = 63
DECAY_BITS = 12
MAX_DECAY = 2**DECAY_BITS - 1
STATE_BITS = 23
"""Bits of current, voltage and graded spikes, without the sign."""
MAX_STATE = 2**STATE_BITS - 1
ACCUMULATOR_BITS = 21
"""Bits of one step's summed input, after the shift and without the sign."""
INPUT_SHIFT = 6
"""A LIF neuron's synaptic input and threshold are shifted left by this many bits."""
ROTATION_BITS = 15

MAX_NEURONS = 2**22
"""Of a whole graph, with its inputs: four Loihi 2 chips."""
MAX_SYNAPSES = 2**27
"""That one connection lists; a chip holds under 2**24."""
MAX_LAYERS = 2**10
MAX_CONNECTIONS = 2**13


def _label(node: Any, field: str) -> str:
    return f"{getattr(node, 'name', type(node).__name__)}.{field}"


def integers(node: Any, field: str, low: int, high: int) -> np.ndarray:
    """A field of a node as an array of any shape, checked against its range."""
    try:
        values = np.asarray(getattr(node, field))
    except ValueError as error:
        raise GraphError(f"{_label(node, field)} must be integers in an array") from error
    if values.size and values.dtype.kind not in "iu":
        raise GraphError(f"{_label(node, field)} must hold integers, not {values.dtype}")
    if values.size and (values.min() < low or values.max() > high):
        found = values.min() if values.min() < low else values.max()
        raise GraphError(f"{_label(node, field)} is {found}, but must be from {low} to {high}")
    return values


def set_field(node: Any, field: str, value: Any) -> None:
    """Give a field of a frozen node its final value. An array becomes read-only."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    object.__setattr__(node, field, value)


def set_integers(node: Any, field: str, low: int, high: int, dtype: Any = None) -> None:
    """Check a field, and make it a vector of ``dtype``, or without one a plain int."""
    values = integers(node, field, low, high)
    if values.ndim != (0 if dtype is None else 1):
        form = "one integer" if dtype is None else "integers in 1-D"
        raise GraphError(f"{_label(node, field)} must be {form}")
    set_field(node, field, int(values) if dtype is None else values.astype(dtype))


def set_for_each(node: Any, field: str, low: int, high: int, shape: tuple[int, ...]) -> None:
    """Check a field that is flat or broadcasts to ``shape``, and make it a flat int32 vector."""
    values = integers(node, field, low, high)
    try:
        each = values if values.shape == (prod(shape),) else np.broadcast_to(values, shape)
    except ValueError as error:
        label = _label(node, field)
        raise GraphError(f"{label} is shaped {values.shape}, which does not fit {shape}") from error
    set_field(node, field, each.astype(np.int32).ravel())


def set_shape(node: Any, field: str) -> None:
    """Check a field that is a size or a shape, and make it a tuple."""
    shape = tuple(integers(node, field, 1, MAX_NEURONS).ravel().tolist())
    if not 0 < len(shape) <= 8 or prod(shape) > MAX_NEURONS:
        raise GraphError(
            f"{_label(node, field)} must have 1 to 8 axes and at most {MAX_NEURONS:,} elements"
        )
    set_field(node, field, shape)


def set_flags(node: Any, *fields: str) -> None:
    for field in fields:
        if not isinstance(getattr(node, field), (bool, np.bool_)):
            raise GraphError(f"{_label(node, field)} must be True or False")
        set_field(node, field, bool(getattr(node, field)))


def check_name(node: Any, field: str = "name") -> None:
    name = getattr(node, field)
    if not (isinstance(name, str) and name and name.isprintable()):
        raise GraphError(f"a {type(node).__name__}'s {field} must be printable text, not {name!r}")


def check_offsets(offsets: np.ndarray, total: int, label: str) -> None:
    """Offsets cut ``total`` items into consecutive runs."""
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != total or (np.diff(offsets) < 0).any():
        raise GraphError(f"{label} must rise from 0 to {total}")


def rises_in_runs(offsets: np.ndarray, values: np.ndarray, ties: Any = None) -> bool:
    """Whether ``values`` rise strictly within each run, with ``ties`` deciding among equal ones."""
    rising = np.ones(len(values) + 1, bool)
    np.greater(values[1:], values[:-1], out=rising[1:-1])
    if np.ndim(ties):
        rising[1:-1] |= (values[1:] == values[:-1]) & (ties[1:] > ties[:-1])
    rising[offsets] = True
    return bool(rising.all())
