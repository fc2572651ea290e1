"""A pass that makes a chain of a graph in which a layer also hears the one before the one before.

Relay neurons in the skipped layer repeat the spikes. They must share that layer's leaks, so where
its current lasts, each spike is taken back a step later. A pair of neurons has only one weight and
one delay in NetX, so the senders get twins that carry the rest.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...graph import Graph, LifLayer, Synapses
from ...graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_DECAY, MAX_DELAY, MAX_WEIGHT

_MOST_TWINS = 8


def as_chain(graph: Graph) -> Graph:
    """The graph itself, unless its first three layers are as the default model's on recordings.

    Then the first two get more neurons after their own, and all later ones answer a step later.
    """
    if not _has_shortcut(graph):
        return graph
    first, second, third, *later = layers = list[Any](graph.layers)
    if (pulse := _pulse(second)) is None:
        return graph
    weights, delays, relay_bias = pulse
    shortcuts = [each for each in third.connections if each.source == first.name]
    relayed = np.unique(np.concatenate([each.sources for each in shortcuts]))
    relays = second.size + np.arange(len(relayed))

    originals = np.append(np.arange(first.size), np.tile(relayed, len(weights) - 1))
    senders = np.append(relayed, np.arange(first.size, len(originals))).reshape(len(weights), -1)
    sizes = len(originals), second.size + len(relays), third.size

    def moved(synapses: Synapses, shape: Any, sources: Any, wait: int = 0) -> Synapses:
        lists = sources, synapses.targets, synapses.weights, synapses.exponent
        return Synapses.from_lists(shape, *lists, synapses.delays + wait)

    into_second = [moved(each, sizes[:2], each.sources) for each in second.connections]
    into_second += [
        Synapses.from_lists(sizes[:2], twins, relays, weight, 0, delay)
        for twins, weight, delay in zip(senders, weights, delays, strict=True)
    ]
    into_third = [
        moved(each, sizes[1:], relays[np.searchsorted(relayed, each.sources)])
        if each in shortcuts
        else moved(each, sizes[1:], each.sources, wait=1)
        for each in third.connections
    ]
    relay_biases = np.full(len(relays), relay_bias >> second.bias_exponent)
    layers[:3] = (
        replace(
            first,
            synapses=[_to_twins(each, originals) for each in first.connections],
            bias=first.bias[originals],
            shape=(),
        ),
        replace(second, synapses=into_second, bias=np.append(second.bias, relay_biases), shape=()),
        replace(third, synapses=into_third),
    )
    note = (
        f"For NetX, the last {len(relays)} neurons of {second.name!r} relay spikes of "
        f"{first.name!r}, which has {len(originals) - first.size} more neurons to drive them."
    )
    if any(np.any(getattr(layer, "bias", 0)) for layer in (third, *later)):
        note += f" From {third.name!r} on, biases act for one more step before the input arrives."
    return replace(graph, layers=layers, lags=None, notes=[*graph.notes, note])


def _has_shortcut(graph: Graph) -> bool:
    start = graph.layers[:3]
    if len(start) < 3 or graph.lags != replace(graph, lags=None).lags:
        return False
    plain = all(
        isinstance(layer, LifLayer)
        and not (layer.reset_interval or np.ndim(layer.bias_exponent))
        and all(
            isinstance(each, Synapses) and np.max(each.delays) < MAX_DELAY
            for each in layer.connections
        )
        for layer in start
    )
    steps = {(graph.index(edge.source), graph.index(edge.target)) for edge in graph.edges}
    return plain and steps == {(0, 2), *((index - 1, index) for index in range(len(graph.layers)))}


def _pulse(layer: LifLayer) -> tuple[list[int], list[int], int] | None:
    """The weights and delays of a relay's synapses, and its bias as it is added to the voltage."""
    if layer.voltage_decay < MAX_DECAY or layer.current_decay < 0:
        return None
    leak = (layer.current_decay + 1) / 2**DECAY_BITS
    for twins in range(1, _MOST_TWINS + 1):
        given = twins * MAX_WEIGHT
        taken = round(given * (1 - leak))
        # What is left of all earlier spikes lies between 0 and this, give or take the rounding.
        left = (given * (1 - leak) - taken) / leak
        slack = 1 + 2 ** -(INPUT_SHIFT + 1) / leak + 2**layer.bias_exponent / 2**INPUT_SHIFT
        if abs(left) + 2 * slack < given:
            back = [-part for part in map(len, np.array_split(np.empty(taken), twins)) if part]
            bias = round((layer.threshold - given - left) * 2**INPUT_SHIFT)
            return [MAX_WEIGHT] * twins + back, [0] * twins + [1] * len(back), bias
    return None


def _to_twins(synapses: Synapses, originals: np.ndarray) -> Synapses:
    """Neuron i gets the synapses of the neuron ``originals[i]``."""
    kept, targets = np.nonzero(synapses.targets[:, None] == originals)
    delays = np.broadcast_to(synapses.delays, synapses.targets.shape)[kept]
    lists = synapses.sources[kept], targets, synapses.weights[kept], synapses.exponent, delays
    shape = synapses.n_sources, len(originals)
    return Synapses.from_lists(shape, *lists, source=synapses.source, binary=synapses.binary)
