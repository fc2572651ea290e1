"""Which channels drove a decision, read from the encoding.

A neuron's input is a sum with one term for each channel that it listens to, and the head weighs
the neurons' rates. So the evidence for a class is traced to the neurons that fire more or less
than in training, and from each of those to the terms of its input that changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..backends import get_backend
from ..graph import LifLayer
from ..series.windows import Windows
from .network import SpikingNetwork

_STEPS_FOR_USUAL_RATES = 2**16
_FEWEST_WINDOWS = 32
_VALUES_IN_A_BLOCK = 2**21


def is_traceable(network: SpikingNetwork) -> bool:
    """Whether the encoder is a layer of the network, under a head of LIF layers."""
    layers = next(iter(network.graphs.values())).layers
    all_lif = all(isinstance(layer, LifLayer) for layer in layers)
    names = network.code.input_names([""] * network.code.n_channels)
    return bool(names) and len(layers) > 1 and all_lif


@dataclass(frozen=True, eq=False)
class UsualRates:
    """Spikes for each step in an average training window: of each input source, and each neuron."""

    sources: np.ndarray
    neurons: np.ndarray

    @classmethod
    def fit(cls, network: SpikingNetwork, windows: Windows) -> "UsualRates":
        count = max(int(_STEPS_FOR_USUAL_RATES / windows.lengths.mean()), _FEWEST_WINDOWS)
        some = windows[np.unique(np.linspace(0, len(windows) - 1, count).astype(int))]
        sources, neurons = _rates(network, some.separated(lead_in=16))[:2]
        return cls(sources.mean(axis=0), neurons.mean(axis=0))


def trace(
    network: SpikingNetwork,
    usual: UsualRates,
    channels: Sequence[str],
    windows: Windows,
    outputs: np.ndarray,
) -> dict[str, np.ndarray]:
    """For each name in ``channels``, its evidence in each window for the class in ``outputs``.

    Evidence is for that class against the others, relative to an average training window. A
    negative value speaks against it. In each window the magnitudes add up to 1.
    """
    names, layers = network.code.input_names(channels), next(iter(network.graphs.values())).layers
    sources, *rates = _rates(network, windows)

    n_outputs = len(network.readout.offset)
    pull = np.eye(n_outputs, dtype=np.float32)[outputs] - np.float32(1 / n_outputs)
    pull = np.repeat(pull, layers[-1].size // n_outputs, axis=1)
    for index in range(len(layers) - 1, 0, -1):
        if index < len(layers) - 1:
            pull *= rates[index] > 0  # a hidden neuron that is silent passes nothing on
        pull = pull @ layers[index].synapses.to_dense().T.astype(np.float32)
    by_neuron = pull * (rates[0] - usual.neurons)

    codebook = layers[0].synapses.to_dense().astype(np.float32)
    codebook = codebook.reshape(len(names), -1, layers[0].size)
    shift = (sources - usual.sources).reshape(len(windows), len(names), -1).swapaxes(0, 1)
    by_input = np.empty((len(names), len(windows)))
    block = max(_VALUES_IN_A_BLOCK // (len(names) * layers[0].size), 1)
    for first in range(0, len(windows), block):
        some = slice(first, first + block)
        change = np.square(np.ascontiguousarray(shift[:, some]) @ codebook)
        for_each_unit = by_neuron[some] / np.maximum(change.sum(axis=0), 1e-12)
        by_input[:, some] = np.einsum("iwn,wn->iw", change, for_each_unit)

    evidence = {name: by_input[np.array(names) == name].sum(axis=0) for name in names}
    total = np.maximum(np.abs(list(evidence.values())).sum(axis=0), 1e-12)
    return {name: values / total for name, values in evidence.items()}


def _rates(network: SpikingNetwork, windows: Windows) -> list[np.ndarray]:
    """Spikes for each step of the input and of each layer, each shaped (windows, sources)."""
    spikes, spans = network.encode(windows)
    arriving = [
        np.bincount(spikes.sources[first:last], minlength=spikes.n_sources)
        for first, last in spikes.offsets[spans]
    ]
    graph = next(iter(network.graphs.values()))
    counts = [np.array(arriving), *get_backend().count(graph, spikes, spans, None).outputs]
    return [np.divide(layer, np.diff(spans), dtype=np.float32) for layer in counts]
