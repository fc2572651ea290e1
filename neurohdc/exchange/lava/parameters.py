"""The numbers of each stock process, as Lava's fixed-point models read them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import GraphError
from ...graph import (
    Convolution,
    DeltaLayer,
    Layer,
    LifLayer,
    ResonatorLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    Synapses,
)
from ...graph.limits import MAX_BIAS, MAX_EXPONENT, MAX_UNSIGNED_WEIGHT, MAX_WEIGHT
from .discovery import floating_point, kind_of

_STATE = ("u", "v", "sigma", "act", "residue", "error", "a_buff", "a_buf")


def is_fixed_point(process: Any) -> bool:
    """Whether a process shows that it is meant for the fixed-point models."""
    if process.model_class:
        return "floating_pt" not in process.model_class.tags
    decays = [each.init for each in process.vars.members if each.name in ("du", "dv")]
    exponents = [process.proc_params.get(name) for name in ("weight_exp", "spike_exp")]
    return (
        kind_of(process) == "RFZero"
        or any(np.max(each) > 1 for each in decays)
        or any(np.any(each) for each in exponents)
    )


class Parameters:
    """Reads the Vars of ``process``. ``note`` is told what Lava changes of them.

    Lava drops fractions, but in a network that is not known to be ``fixed`` they are refused.
    """

    def __init__(self, process: Any, fixed: bool, note: Callable[[str], None]) -> None:
        self.process, self.note, self._fixed = process, note, fixed
        for var in process.vars.members:
            if var.name in _STATE and np.any(var.init):
                raise GraphError(
                    f"its {var.name} does not start at 0, as all state of a graph does; "
                    "start from 0, and send the first value as input"
                )

    def whole(self, values: Any, name: str) -> np.ndarray:
        values = np.asarray(values)
        if not np.isfinite(values).all():
            raise GraphError(f"its {name} must be finite")
        integers = values.astype(np.int32)
        if values.dtype.kind == "f" and (fractional := values[values != integers]).size:
            if not self._fixed:
                raise floating_point(f"it has {fractional[0]:g} in its {name}")
            self.note(f"Lava drops the fractions of its {name}, such as of {fractional[0]:g}")
        return integers

    def array(self, name: str) -> np.ndarray:
        var = getattr(self.process, name)
        return np.broadcast_to(self.whole(var.init, name), var.shape)

    def one(self, name: str) -> int:
        values = np.unique(self.whole(getattr(self.process, name).init, name))
        if len(values) > 1:
            raise GraphError(f"its {name} differs by neuron; make one process for each value")
        return int(values[0])


def _lif(read: Parameters) -> dict[str, Any]:
    for name in ("du", "dv", "vth"):
        value = np.ravel(getattr(read.process, name).init)
        if value.dtype.kind == "f":  # the fixed-point model fails on these, whole or not
            raise floating_point(f"its {name} is {value[0]}")
    bias, exponent = _bias(read.array("bias_mant").astype(np.int16), read.array("bias_exp"))
    settings = {"current_decay": read.one("du"), "voltage_decay": read.one("dv")}
    return settings | {"threshold": read.one("vth"), "bias": bias, "bias_exponent": exponent}


def _bias(mantissa: np.ndarray, exponent: np.ndarray) -> tuple[np.ndarray, Any]:
    """The same bias in the chip's registers, where a shift makes it fit."""
    bias = mantissa.astype(np.int64) << np.maximum(exponent, 0) >> np.maximum(-exponent, 0)
    exponent = np.clip(exponent, 0, MAX_EXPONENT)
    for _ in range(MAX_EXPONENT):
        exact = bias % (2 << exponent) == 0
        exponent = exponent + (
            exact & (abs(bias >> exponent) > MAX_BIAS) & (exponent < MAX_EXPONENT)
        )
    return bias >> exponent, exponent if np.ptp(exponent) else int(exponent.flat[0])


def _lif_reset(read: Parameters) -> dict[str, Any]:
    interval, offset = (read.process.proc_params[f"reset_{x}"] for x in ("interval", "offset"))
    # Lava counts steps from 1.
    return _lif(read) | {"reset_interval": interval, "reset_offset": (offset - 1) % interval}


def _resonator(read: Parameters) -> dict[str, Any]:
    return {"threshold": read.one("uth"), "cos": read.array("lct"), "sin": read.array("lst")}


def _changes(read: Parameters) -> dict[str, Any]:
    cumulative, exponent = bool(read.one("cum_error")), read.one("state_exp")
    return {"threshold": read.one("vth"), "state_exponent": exponent, "cumulative": cumulative}


def _delta(read: Parameters) -> dict[str, Any]:
    return _changes(read) | {"input_exponent": read.one("spike_exp") + read.one("state_exp")}


def _sigma_delta(read: Parameters) -> dict[str, Any]:
    from lava.proc.sdn.process import ActivationMode

    relu = bool(read.process.proc_params["act_mode"] == ActivationMode.RELU)
    return _changes(read) | {"bias": read.array("bias"), "relu": relu}


LAYERS: dict[str | None, tuple[type[Layer], Callable[[Parameters], dict[str, Any]]]] = {
    "LIF": (LifLayer, _lif),
    "LIFReset": (LifLayer, _lif_reset),
    "RFZero": (ResonatorLayer, _resonator),
    "Sigma": (SigmaLayer, lambda read: {}),
    "Delta": (DeltaLayer, _delta),
    "SigmaDelta": (SigmaDeltaLayer, _sigma_delta),
}
"""By kind of process: its type of layer, and what reads that layer's settings."""


def _fits(weights: np.ndarray) -> bool:
    low, high = weights.min(initial=0), weights.max(initial=0)
    if low < 0 < high:
        return bool(low >= -MAX_WEIGHT - 1 and high <= MAX_WEIGHT)
    return bool(max(-low, high) <= MAX_UNSIGNED_WEIGHT)


def _halved(weights: np.ndarray, exponent: int) -> tuple[np.ndarray, int]:
    """A graph counts weights in twos. Even ones stay at an exponent that Loihi 1 has too."""
    if exponent > MAX_EXPONENT or (weights % 2).any():
        return weights, exponent - 1
    return weights // 2, exponent


def _matrix(read: Parameters) -> list[Any]:
    from lava.utils.weightutils import clip_weights, determine_sign_mode, truncate_weights
    from scipy.sparse import coo_matrix, issparse

    process, settings = read.process, read.process.proc_params
    given = process.weights.init
    matrix = coo_matrix(given, copy=True)
    matrix.sum_duplicates()
    whole = read.whole(matrix.data, "weights")
    signs = np.append(matrix.data if issparse(given) else whole, 0)
    mode = settings.get("sign_mode") or determine_sign_mode(signs)
    bits = settings.get("num_weight_bits", 8)
    weights = truncate_weights(clip_weights(whole, mode, num_bits=8), mode, bits)
    if (changed := np.flatnonzero(weights != whole)).size:
        worst = changed[np.abs(weights - whole)[changed].argmax()]
        read.note(
            f"Lava changes {len(changed):,} of its {len(whole):,} weights to fit {bits} bits in "
            f"the sign mode {mode.name}, at most from {whole[worst]} to {weights[worst]}"
        )
    delays, kept = np.zeros(len(weights), int), weights != 0
    if hasattr(process, "delays") and kept.any():
        given = process.delays.init
        given = given.tocsr() if issparse(given) else np.broadcast_to(given, matrix.shape)
        delays = np.asarray(given[matrix.row, matrix.col]).ravel()
        if (lost := kept & (delays >= process.a_buff.shape[-1])).any():
            read.note(f"Lava drops the {lost.sum():,} synapses whose delay is above its max_delay")
            kept &= ~lost
    weights, exponent = _halved(weights[kept], int(settings.get("weight_exp", 0)))
    lists = matrix.col[kept], matrix.row[kept], weights
    return [Synapses.from_lists(matrix.shape[::-1], *lists, exponent, delays[kept])]


def _convolution(read: Parameters) -> list[Any]:
    kernel = read.array("weight")[:, ::-1, ::-1]  # Conv flips it
    if exponent := read.one("weight_exp"):
        read.note(f"Lava's simulator ignores its weight_exp of {exponent}, and so does the graph")
    parts = [_halved(kernel, 0)]
    if not _fits(parts[0][0]):  # the simulator, unlike the chip, has a ninth bit for the sign
        parts = [_halved(part(kernel, 0), 0) for part in (np.maximum, np.minimum)]
    geometry: dict[str, Any] = {x: read.array(x) for x in ("stride", "padding", "dilation")}
    geometry |= {"input_shape": read.process.s_in.shape, "groups": read.one("groups")}
    return [Convolution(part, exponent=exponent, **geometry) for part, exponent in parts]


CONNECTIONS: dict[str | None, Callable[[Parameters], list[Any]]] = {
    **dict.fromkeys(("Dense", "DelayDense", "Sparse", "DelaySparse"), _matrix),
    "Conv": _convolution,
}
"""By kind of process: what reads the connections, as yet without a source, that add up to it."""
