"""Real weights, in a neuron's integer units, as connections of 8 bits."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ....errors import GraphError
from ....graph import Connection, Convolution, Synapses
from ....graph.limits import MAX_EXPONENT, MAX_WEIGHT
from ..network import Window


def split_weights(weights: np.ndarray, least: int, count: int) -> list[tuple[np.ndarray, int]]:
    """Up to ``count`` pairs of mantissas and exponent, each for what the earlier ones left."""
    parts = []
    for left in reversed(range(count)):
        needed = np.log2(max(np.abs(weights).max(initial=0), 1e-30) / (MAX_WEIGHT + 0.49)) - 1
        exponent = int(np.clip(np.ceil(needed), least, MAX_EXPONENT))
        unit = 2.0 ** (exponent + 1)
        mantissas = (weights / unit).round()
        if left and exponent - least <= MAX_WEIGHT.bit_length():
            # A remainder of the weight's own sign adds nothing to the worst case of a fit.
            finest = 2.0 ** (least + 1)
            weights = (weights / finest).round() * finest
            mantissas = np.trunc(weights / unit)
        mantissas = mantissas.clip(-MAX_WEIGHT, MAX_WEIGHT)
        if not mantissas.any():
            break
        parts.append((mantissas.astype(np.int8), exponent))
        weights = weights - mantissas * unit
    return parts


def value_of(parts: list[tuple[np.ndarray, int]]) -> Any:
    return sum(mantissas * 2.0 ** (exponent + 1) for mantissas, exponent in parts)


def with_shared_kernel(synapses: Synapses, window: Window | None) -> Connection:
    """The `Convolution` in ``window`` that has exactly these synapses, or else the synapses."""
    if window is None or synapses.exponent not in (-1, 0) or np.ndim(synapses.delays):
        return synapses
    image, channels, extent, stride, padding = window
    shape = channels, image[0], *extent
    if prod(shape) > 2**24:
        return synapses
    settings: dict[str, Any] = {
        "exponent": synapses.exponent,
        "delays": synapses.delays,
        "source": synapses.source,
        "channels_first": True,
    }
    try:
        outline = Convolution(np.zeros(shape, np.int8), image, stride, padding, **settings)
    except GraphError:
        return synapses
    if (outline.n_sources, outline.n_targets) != (synapses.n_sources, synapses.n_targets):
        return synapses
    output, *place = np.unravel_index(synapses.targets, outline.target_shape)
    channel, *pixel = np.unravel_index(synapses.sources, image)
    taps = [(pixel[a] - place[a] * stride[a] + padding[a]).clip(0, extent[a] - 1) for a in (0, 1)]
    kernel = np.zeros(shape, np.int8)
    kernel[output, channel, taps[0], taps[1]] = synapses.weights
    shared = Convolution(kernel, image, stride, padding, **settings)
    if shared.fan_out.sum() != len(synapses.targets):
        return synapses
    listed = shared.expanded()
    fields = "offsets", "targets", "weights"
    same = all(np.array_equal(getattr(listed, x), getattr(synapses, x)) for x in fields)
    return shared if same else synapses
