"""Seeded random graphs and input."""

from math import prod

import numpy as np

from neurohdc.graph import (
    Convolution,
    DeltaLayer,
    Direct,
    Graph,
    Input,
    LifLayer,
    ResonatorLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    Spikes,
    SumLayer,
    Synapses,
)


def random_synapses(rng, sources, targets, exponent=0, low=-127, high=127):
    weights = rng.integers(low, high + 1, (sources, targets))
    return Synapses.from_dense(
        weights * (rng.random(weights.shape) < rng.uniform(0.3, 1)), exponent
    )


def random_graph(seed, target, extreme=False):
    """A LIF chain. An extreme one overflows its accumulators, currents and voltages."""
    rng = np.random.default_rng(seed)
    sizes = [24, rng.integers(20, 90), rng.integers(17, 40), rng.integers(2, 12)]
    layers = []
    for index in range(3):
        signs = [(-127, 127), (-127, 127), (0, 127), (-60, 127)][rng.integers(4)]
        exponent = rng.integers(3, 8) if extreme else rng.integers(0, 2)
        loihi1 = {"refractory": rng.integers(1, 4), "floor_exponent": rng.choice([0, 14, 23])}
        layers.append(
            LifLayer(
                f"layer{index}",
                random_synapses(rng, sizes[index], sizes[index + 1], exponent, *signs),
                threshold=rng.integers(60_000, 131_072) if extreme else rng.integers(200, 2000),
                bias=rng.integers(-4095, 4096, sizes[index + 1]),
                bias_exponent=7 if extreme else rng.integers(0, 5),
                current_decay=rng.choice([0, 10, 300] if extreme else [900, 2500, 4095]),
                voltage_decay=rng.choice([0, 1, 300, 2048, 4095]),
                **(loihi1 if target == "loihi1" else {}),
            )
        )
    return Graph(target, tuple(layers))


def random_resonator_graph(seed, extreme=False):
    """One resonator layer. An extreme one overflows its 32-bit products."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0.05, 3, 30)
    real, imaginary = (random_synapses(rng, 24, 30, 6 if extreme else 0) for _ in range(2))
    cos, sin = ((part(angles) * 32_700).astype(int) for part in (np.cos, np.sin))
    return Graph("loihi2", (ResonatorLayer("bank", real, imaginary, 50, cos, sin),))


def random_spikes(seed, lengths=(90, 1, 40), sources=24):
    raster = np.random.default_rng(seed).random((sum(lengths), sources)) < 0.3
    return Spikes.from_raster(raster, np.cumsum([0, *lengths]))


def _random_weights(rng, shape, loihi2):
    ranges = [(-128, 127), (-127, 127), (-60, 127), (0, 255), (-255, 0)]
    low, high = ranges[rng.integers(5 if loihi2 else 3)]
    return rng.integers(low, high + 1, shape) * (rng.random(shape) < rng.choice([0.03, 0.4, 1]))


def _random_delays(rng, shape):
    return [0, 0, rng.integers(5), rng.integers(0, 4, shape), rng.choice([0, 1, 9, 62], shape)][
        rng.integers(5)
    ]


def _random_convolution(rng, shape, loihi2, **sender):
    first = bool(rng.integers(2))
    channels, image = (shape[0], shape[1:]) if first else (shape[2], shape[:2])
    groups = channels if rng.random() < 0.3 else 1
    extents = [int(rng.integers(1, min(n, 3) + 1)) for n in image]
    outputs, inputs = groups * int(rng.integers(1, 4)), channels // groups
    size = (outputs, inputs, *extents) if first else (outputs, *extents, inputs)
    padding = rng.integers(0, 2, 2)
    dilation = [
        1 + (2 * k - 1 <= n and rng.integers(2)) for k, n in zip(extents, image, strict=True)
    ]
    delays = _random_delays(rng, size) if rng.random() < 0.3 else 0
    kernel, stride = _random_weights(rng, size, loihi2), rng.integers(1, 3, 2)
    options = {"exponent": rng.integers(-1, 1), "delays": delays, "channels_first": first}
    return Convolution(kernel, shape, stride, padding, dilation, groups, **options, **sender)


def _random_matrix(rng, shape, loihi2, extreme, **sender):
    exponent = rng.integers(3, 8) if extreme else rng.integers(-4 if loihi2 else -1, 2)
    weights, delays = _random_weights(rng, shape, loihi2), _random_delays(rng, shape)
    once = Synapses.from_dense(weights, exponent, delays, **sender)
    if rng.random() < 0.8 or np.max(once.delays) > 50:
        return once
    twice = [[once.delays + 0 * once.targets], [once.delays + 0 * once.targets + 4]]
    lists = once.sources, once.targets, once.weights
    return Synapses.from_lists(shape, *lists, exponent, np.concatenate(twice), **sender)


def _random_layer(rng, kind, name, ports, shape, target, extreme):
    size, common = prod(shape), {"shape": shape}
    if kind is ResonatorLayer:
        angles = rng.uniform(0.05, 3, size)
        cos, sin = ((part(angles) * 32_000).astype(int) for part in (np.cos, np.sin))
        return kind(name, ports[::2], ports[1::2], 50, cos, sin, **common)
    if kind is SigmaLayer:
        return kind(name, ports, **common)
    if kind in (DeltaLayer, SigmaDeltaLayer):
        common |= {"state_exponent": rng.integers(7), "cumulative": bool(rng.integers(2))}
        own = [rng.integers(-900, 900, size), bool(rng.integers(2))]
        own = [rng.integers(4)] if kind is DeltaLayer else own
        return kind(name, ports, rng.integers(3000), *own, **common)
    interval = rng.choice([0, 0, 0, 8, 13])
    common |= {
        "bias": rng.integers(-4095, 4096, size),
        "bias_exponent": 7 if extreme else rng.integers(0, 5, size if rng.integers(2) else None),
        "current_decay": rng.choice([0, 10, 300] if extreme else [900, 2500, 4095]),
        "voltage_decay": rng.choice([0, 1, 300, 2048, 4095 + (target == "loihi2")]),
        "reset_interval": interval,
        "reset_offset": rng.integers(max(interval, 1)),
    }
    if kind is SumLayer:
        return kind(name, ports, **common)
    if target == "loihi1":
        common |= {"refractory": rng.integers(1, 4), "floor_exponent": rng.choice([0, 14, 23])}
    threshold = rng.integers(60_000, 131_072) if extreme else rng.integers(100, 2000)
    return kind(name, ports, threshold, **common)


def random_network(seed, target, extreme=False, layers=5, most_neurons=70):
    """Any topology, with every node that the target has. An extreme one overflows."""
    rng, loihi2 = np.random.default_rng(seed), target == "loihi2"
    inputs = [Input("image", (4, 5, 2)), Input("lines", 7, graded=loihi2 and bool(seed % 2))]
    graded = [ResonatorLayer, SigmaLayer, DeltaLayer, SigmaDeltaLayer] if loihi2 else []
    kinds = [*rng.permutation([LifLayer] * layers + graded)[: layers - 1], SumLayer]
    shapes, feeding = {each.name: each.shape for each in inputs}, []
    for index in range(layers):
        source = list(shapes)[rng.integers(len(shapes)) if index else 0]
        before, choice = shapes[source], rng.random()
        if len(before) == 3 and choice < 0.7:
            first = _random_convolution(rng, before, loihi2, source=source)
        elif loihi2 and choice > 0.75:
            size = prod(before)
            first = Direct(size, rng.permutation(size) if choice > 0.9 else None, source)
        else:
            shape = prod(before), rng.integers(1, most_neurons)
            first = _random_matrix(rng, shape, loihi2, extreme, source=source)
        shapes[f"layer{index}"] = first.target_shape
        feeding.append([first])
    built = []
    for index, (kind, ports) in enumerate(zip(kinds, feeding, strict=True)):
        name = f"layer{index}"
        for source in rng.choice(list(shapes)[:-1], rng.integers(3)).tolist():
            sender = {"source": source, "binary": bool(rng.random() < 0.2)}
            shape = prod(shapes[source]), prod(shapes[name])
            ports.append(_random_matrix(rng, shape, loihi2, extreme, **sender))
        built.append(_random_layer(rng, kind, name, ports, shapes[name], target, extreme))
    outputs = ["layer1", built[-1].name]
    return Graph(target, built, inputs, outputs, lags=0 if seed % 3 == 0 else None)


def random_input(graph, seed, lengths=(80, 1, 20)):
    rng, parts = np.random.default_rng(seed), []
    for each in graph.inputs:
        shape = sum(lengths), each.size
        values = rng.integers(-40, 40, shape) if each.graded else 1
        parts.append(values * (rng.random(shape) < 0.3))
    return Spikes.from_raster(np.hstack(parts), np.cumsum([0, *lengths]))


def every_probe(graph):
    return [f"{each.name}.{name}" for each in graph.layers for name in ("spikes", *each.variables)]


def chain(*matrices, target="loihi1", exponent=0, **neurons):
    layers = [
        LifLayer(
            f"l{i}", Synapses.from_dense(w, exponent), 100, np.zeros(w.shape[1], int), **neurons
        )
        for i, w in enumerate(matrices)
    ]
    return Graph(target, layers)


def ones(sources, targets):
    return np.ones((sources, targets), np.int8)
