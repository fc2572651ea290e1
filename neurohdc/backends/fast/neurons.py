"""One step of each type of neuron, for `LANES` neurons at a time, and the constants that it needs.

A kernel takes its input from ``sums`` and leaves zeros there, and writes its spikes to ``sent``.
The rows of ``state`` begin with the layer's `variables`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...graph.limits import (
    ACCUMULATOR_BITS,
    DECAY_BITS,
    INPUT_SHIFT,
    MAX_DECAY,
    MAX_STATE,
    ROTATION_BITS,
    STATE_BITS,
)
from .lanes import LANES, load, moved, store, where, words_at, zeros
from .operations import helper, routine

_LIF, _RESONATOR, _SIGMA_DELTA = range(3)
_SUMS, _SENDS_CHANGES, _RELU, _CUMULATIVE = 1, 2, 4, 8


class KernelSetup(NamedTuple):
    """A layer for the kernels: which one, its rows of state and of constants, and its settings."""

    kernel: int
    state_rows: int
    constants: list[np.ndarray]
    settings: list[int]
    first_variable: int = 0


def _lif(layer: Any, target: str) -> KernelSetup:
    settings = [
        target == "loihi1",
        MAX_DECAY - layer.current_decay,
        MAX_DECAY + 1 - layer.voltage_decay,
        layer.threshold << INPUT_SHIFT,
        1 - 2**layer.floor_exponent,
        layer.refractory - 1,
        layer.reset_interval,
        layer.reset_offset,
    ]
    return KernelSetup(_LIF, 3, [layer.bias << layer.bias_exponent], settings)


def _delta(layer: Any, target: str) -> KernelSetup:
    mode = _SENDS_CHANGES + _CUMULATIVE * layer.cumulative
    settings = [mode, layer.input_exponent, layer.threshold, layer.state_exponent]
    return KernelSetup(_SIGMA_DELTA, 4, [np.zeros(layer.size)], settings, first_variable=1)


def _sigma_delta(layer: Any, target: str) -> KernelSetup:
    mode = _SUMS + _SENDS_CHANGES + _RELU * layer.relu + _CUMULATIVE * layer.cumulative
    return KernelSetup(
        _SIGMA_DELTA, 4, [layer.bias], [mode, 0, layer.threshold, layer.state_exponent]
    )


NEURONS: dict[str, Callable[[Any, str], KernelSetup]] = {
    "lif": _lif,
    "sum": _lif,
    "resonator": lambda layer, _: KernelSetup(
        _RESONATOR, 2, [layer.cos, layer.sin], [layer.threshold]
    ),
    "sigma": lambda layer, _: KernelSetup(
        _SIGMA_DELTA, 1, [np.zeros(layer.size)], [_SUMS, 0, 0, 0]
    ),
    "delta": _delta,
    "sigma-delta": _sigma_delta,
}


@helper
def update(op: Any, sums: Any, state: Any, sent: Any, step: int) -> None:
    if op.which == _LIF:
        _step_lif(op, sums, state, sent, step)
    elif op.which == _RESONATOR:
        _step_resonators(op, sums, state, sent)
    else:
        _step_sigma_delta(op, sums, state, sent)


@helper
def _taken(sums: Any, i: int) -> Any:
    total = load(sums, i, LANES)
    store(sums, i, zeros(32, LANES))
    return total


@helper
def _wrap(value: Any, bits: int) -> Any:
    return (value << (31 - bits)) >> (31 - bits)


@helper
def _decay(value: Any, keep: int) -> Any:
    # Split, so that no product needs more than 32 bits.
    towards_zero = (value >> 31) & MAX_DECAY
    return (value >> DECAY_BITS) * keep + (
        ((value & MAX_DECAY) * keep + towards_zero) >> DECAY_BITS
    )


@routine
def _step_lif(op: Any, sums: Any, us: Any, sent: Any, step: int) -> None:
    settings, bias = words_at(op.settings), words_at(op.weights)
    loihi1, keep_u, keep_v, threshold = settings[0], settings[1], settings[2], settings[3]
    floor, rest, interval = settings[4], settings[5], settings[6]
    start, stop, vs, resting = op.start, op.stop, moved(us, op.size), moved(us, 2 * op.size)
    if interval and step % interval == settings[7]:
        keep_u = keep_v = np.int32(0)
        for i in range(start, stop, LANES):
            store(resting, i, zeros(32, LANES))
    for i in range(start, stop, LANES):
        u = _taken(sums, i) << INPUT_SHIFT
        if loihi1:
            u = _wrap(u, ACCUMULATOR_BITS)
        if keep_u:
            u = u + _decay(load(us, i, LANES), keep_u)
        if loihi1:
            u = _wrap(u, STATE_BITS)
            drive = _wrap(u + load(bias, i, LANES), STATE_BITS)
        else:
            turned = where(u > MAX_STATE + 1, u - (2 << STATE_BITS), u)
            u = where(u < -MAX_STATE, u + (2 << STATE_BITS), turned)
            drive = u + load(bias, i, LANES)
        store(us, i, u)
        v = _decay(load(vs, i, LANES), keep_v) + drive
        v = where(v < floor, floor, v)  # one above the ceiling fires anyway
        if rest:
            left = load(resting, i, LANES)
            v = where(left > 0, 0, v)
            store(resting, i, where(v > threshold, rest, where(left > 0, left - 1, 0)))
        store(vs, i, where(v > threshold, 0, v))
        store(sent, i, v > threshold)


@routine
def _step_resonators(op: Any, sums: Any, us: Any, sent: Any) -> None:
    size, rotation, threshold = op.size, words_at(op.weights), words_at(op.settings)[0]
    imaginary = moved(sums, op.segment)
    for i in range(op.start, op.stop, LANES):
        u, v = load(us, i, LANES), load(us, size + i, LANES)
        cos, sin = load(rotation, i, LANES), load(rotation, size + i, LANES)
        new_u = (u * cos >> ROTATION_BITS) - (v * sin >> ROTATION_BITS) + _taken(sums, i)
        new_v = (v * cos >> ROTATION_BITS) + (u * sin >> ROTATION_BITS) + _taken(imaginary, i)
        store(us, i, new_u)
        store(us, size + i, new_v)
        store(sent, i, where((new_u > threshold) & (new_v >= 0) & (v < 0), new_u, 0))


@routine
def _step_sigma_delta(op: Any, sums: Any, state: Any, sent: Any) -> None:
    size, bias, settings = op.size, words_at(op.weights), words_at(op.settings)
    mode, input_exponent, threshold, exponent = settings[0], settings[1], settings[2], settings[3]
    vs, residues, errors = moved(state, size), moved(state, 2 * size), moved(state, 3 * size)
    for i in range(op.start, op.stop, LANES):
        v = _taken(sums, i) << input_exponent
        if mode & _SUMS:
            v = v + load(state, i, LANES)
            store(state, i, v)
        if not mode & _SENDS_CHANGES:
            store(sent, i, v)
            continue
        v = v + load(bias, i, LANES)
        if mode & _RELU:
            v = where(v < 0, 0, v)
        error = change = v - load(vs, i, LANES) + load(residues, i, LANES)
        store(vs, i, v)
        if mode & _CUMULATIVE:
            error = change + load(errors, i, LANES)
        spike = where(where(error < 0, 0 - error, error) >= threshold, change, 0)
        if mode & _CUMULATIVE:
            store(errors, i, where(spike != 0, 0, error))
        store(residues, i, change - spike)
        store(sent, i, spike >> exponent)
