"""snnTorch as a peer of the fast backend. `calls.call` this in lava-dl's environment."""

import time

import numpy as np

from ...graph import Graph, LifLayer, Spikes
from ...graph.limits import DECAY_BITS, INPUT_SHIFT
from ...storage import State


def time_snntorch(graph: State, spikes: State, repeats: int = 3) -> State:
    """The best time for these layers in floating point, with equally long episodes as a batch."""
    import snntorch
    import torch

    inputs, stages = Spikes(**spikes), []
    for layer in Graph.from_state(graph).layers:
        assert isinstance(layer, LifLayer)
        weights = layer.synapses.to_dense() * np.float32(2 << layer.synapses.exponent)
        bias = (layer.bias * 2.0 ** (layer.bias_exponent - INPUT_SHIFT)).astype(np.float32)
        keep = 1 - layer.voltage_decay / 2**DECAY_BITS
        neurons = snntorch.Leaky(keep, layer.threshold, reset_mechanism="zero")
        stages.append((torch.from_numpy(weights), torch.from_numpy(bias), neurons))
    rows = inputs.to_raster().reshape(len(inputs.episodes) - 1, -1, inputs.n_sources)
    steps = torch.from_numpy(rows.swapaxes(0, 1).astype(np.float32, order="C"))

    seconds = []
    with torch.inference_mode():
        for _ in range(repeats):
            voltages = [torch.zeros(len(rows), len(bias)) for _, bias, _ in stages]
            started = time.perf_counter()
            for fired in steps:
                for index, (matrix, offset, neurons) in enumerate(stages):
                    current = torch.addmm(offset, fired, matrix)
                    fired, voltages[index] = neurons(current, voltages[index])
            seconds.append(time.perf_counter() - started)
    return {"seconds": min(seconds)}
