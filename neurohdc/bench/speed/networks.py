"""The networks that simulators are timed on, with input that keeps every layer firing."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.trip import Trip
from ...exchange.importing import import_graph
from ...graph import Convolution, Graph, LifLayer, Spikes, Synapses
from ...models.recipe import Recipe

_INPUT_RATE = 0.1
_STEPS_FOR_AN_IMAGE = 16
# Output channels, stride and padding of PilotNet's 3 × 3 convolutions, and its dense layers.
_PILOTNET_KERNELS = ((24, 2, 0), (36, 2, 0), (48, 2, 0), (64, (2, 1), (1, 0)), (64, 1, 0))
_PILOTNET_DENSE = (100, 50, 10)


class TimedNetwork(NamedTuple):
    """``vendor_steps`` is how much of the input a slow simulator gets."""

    name: str
    graph: Graph
    spikes: Spikes
    vendor_steps: int


def trained(trips: Sequence[Trip], vendor_steps: int) -> list[TimedNetwork]:
    """The default model on one trip, and on all."""
    model = Recipe().train(trips)
    graph = model.network.graph()
    spikes, _ = model.network.encode(model.framing.cut(trips).windows)
    inputs = {"one trip": spikes.cut(0, spikes.episodes[1]), f"{len(trips)} trips": spikes}
    return [
        TimedNetwork(f"default model, {name}", graph, some, vendor_steps)
        for name, some in inputs.items()
    ]


def imported(path: Path, neuron_steps: int) -> TimedNetwork:
    graph = import_graph(path)
    steps = int(np.clip(neuron_steps // sum(layer.size for layer in graph.layers), 20, 50_000))
    return TimedNetwork(path.name, graph, seeded_input(graph, steps), steps // 10)


def chain(neurons: int, steps: int) -> TimedNetwork:
    """240 inputs each reach a twelfth of the neurons, and those all of 24 outputs."""
    rng = np.random.default_rng(0)
    weights = rng.integers(-127, 128, (240, neurons)) * (rng.random((240, neurons)) < 1 / 12)
    hidden = LifLayer("hidden", Synapses.from_dense(weights), 500, voltage_decay=600)
    output = LifLayer("output", Synapses.from_dense(rng.integers(-60, 61, (neurons, 24))), 300)
    graph, name = Graph("loihi2", [hidden, output]), f"chain, {neurons:,} neurons"
    return TimedNetwork(name, graph, seeded_input(graph, steps), steps // 10)


def recurrent(neurons: int, synapses: int, steps: int) -> TimedNetwork:
    """64 inputs reach all neurons, and each neuron so many others. About 3% fire in a step."""
    rng = np.random.default_rng(0)
    spread = np.sort(rng.integers(0, neurons - synapses + 1, (neurons, synapses)))
    targets, weights = spread + np.arange(synapses), rng.integers(-30, 25, spread.shape)
    sources, shape = np.arange(neurons)[:, None], (neurons, neurons)
    feedback = Synapses.from_lists(shape, sources, targets, weights, source="hidden")
    feed = Synapses.from_dense(rng.integers(-20, 40, (64, neurons)))
    layer = LifLayer("hidden", [feed, feedback], 2500, current_decay=3000, voltage_decay=100)
    graph, name = Graph("loihi2", [layer]), f"recurrent, {neurons:,} neurons"
    return TimedNetwork(name, graph, seeded_input(graph, steps), steps // 10)


def convolutional(image: tuple[int, ...], steps: int) -> TimedNetwork:
    """PilotNet's layers with random weights. About 10% fire in a step."""
    rng, shape = np.random.default_rng(0), image
    layers: list[LifLayer] = []

    def add(connection: Convolution | Synapses, fan_in: int) -> tuple[int, ...]:
        threshold = round(9 * np.sqrt(fan_in))
        layers.append(LifLayer(f"layer{len(layers)}", connection, threshold, voltage_decay=1024))
        return layers[-1].shape

    for channels, stride, padding in _PILOTNET_KERNELS:
        kernel = rng.integers(-20, 21, (channels, 3, 3, shape[2]))
        shape = add(Convolution(kernel, shape, stride, padding), kernel[0].size)
    for size in _PILOTNET_DENSE:
        weights = rng.integers(-20, 21, (layers[-1].size, size))
        add(Synapses.from_dense(weights), len(weights))
    graph = Graph("loihi2", layers)
    name = f"convolutional, {sum(layer.size for layer in layers):,} neurons"
    return TimedNetwork(name, graph, seeded_input(graph, steps), steps // 10)


def seeded_input(graph: Graph, steps: int) -> Spikes:
    """Random spikes, or for a graded input random images that are each held for some steps."""
    rng = np.random.default_rng(1)
    if not graph.inputs[0].graded:
        return Spikes.from_raster(rng.random((steps, graph.n_inputs), np.float32) < _INPUT_RATE)
    images = rng.integers(0, 64, (steps // _STEPS_FOR_AN_IMAGE + 1, graph.n_inputs), np.int8)
    return Spikes.from_raster(images.repeat(_STEPS_FOR_AN_IMAGE, axis=0)[:steps])
