"""An FHRR codebook as a layer of spiking neurons."""

import numpy as np

from .. import hdc
from ..graph import LifLayer, Synapses
from ..graph.limits import MAX_DECAY, MAX_WEIGHT
from .level_code import LevelCode

_FIRING_SIGMAS = 0.65


def compile_encoder(
    code: LevelCode,
    n_neurons: int,
    fan_in: int,
    memory: float,
    turns: float,
    rng: np.random.Generator,
) -> LifLayer:
    """The weight from (input i, level k) to neuron d is Re(SENSOR_i ⊗ BASE_i^(s·k))[d].

    Binding is in the weights, and bundling over inputs is the sum at the membrane. The scale s
    lets a component make up to ``turns`` turns from the lowest level to the highest. A neuron
    listens to only ``fan_in`` inputs, so that its threshold detects a conjunction of their values,
    and it forgets over ``memory`` steps. With a clock, every second neuron listens to that too.
    """
    signals = code.n_inputs - code.clock
    fan_in = min(fan_in, signals)
    draws = rng.random((code.n_inputs, n_neurons))
    # Inputs take turns as a neuron's first, so that chance leaves none of them unheard.
    draws[np.arange(n_neurons) % signals, np.arange(n_neurons)] = -1
    draws[signals:] = 2
    listens = draws.argsort(axis=0).argsort(axis=0) < fan_in
    listens[signals:, rng.permutation(n_neurons)[::2]] = True

    sensors, bases = (hdc.random_vectors(code.n_inputs, n_neurons, rng)[listens] for _ in range(2))
    powers = np.arange(code.levels) * 2 * turns / code.levels
    angles = hdc.bind(sensors, hdc.fractional_bind(bases, powers))
    weights = np.zeros((code.n_inputs, code.levels, n_neurons), np.int8)
    weights.swapaxes(0, 1)[:, listens] = np.rint(MAX_WEIGHT * np.cos(angles))
    leak = -np.expm1(-1 / memory)
    # A steady input settles at input / leak, and each cosine has a variance of one half.
    steady_sigma = 2 * MAX_WEIGHT * np.sqrt(fan_in / 2) / leak
    return LifLayer(
        "encoder",
        Synapses.from_dense(weights.reshape(-1, n_neurons)),
        threshold=round(_FIRING_SIGMAS * steady_sigma),
        bias=np.zeros(n_neurons, int),
        voltage_decay=round(leak * MAX_DECAY),
    )
