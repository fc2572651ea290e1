"""Seeded random graphs, and a slow, literal reading of the semantics in `neurohdc.graph.nodes`."""

import numpy as np

from neurohdc.graph import Graph, LifLayer, ResonatorLayer, Spikes, Synapses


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


def wrap(values, bits):
    return (values + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def decay(values, amount):
    return np.sign(values) * (np.abs(values) * (4096 - amount) // 4096)


def summed_input(synapses, fired):
    return fired @ synapses.to_dense().astype(np.int64) * 2 * 2**synapses.exponent


def step_lif(layer, target, state, fired):
    u, v, resting = state
    loihi1 = target == "loihi1"
    a = wrap(summed_input(layer.synapses, fired) * 64, 22 if loihi1 else 32)
    u[:] = wrap(decay(u, layer.current_decay + 1) + a, 24 if loihi1 else 32)
    if not loihi1:
        u[:] = np.select([u > 2**23, u <= -(2**23)], [u - 2**24, u + 2**24], u)
    drive = wrap(u + layer.bias * 2**layer.bias_exponent, 24 if loihi1 else 32)
    total = wrap(decay(v, layer.voltage_decay) + drive, 32)
    v[:] = np.clip(total, 1 - 2**layer.floor_exponent, 2**23 - 1)
    v[resting > 0] = 0
    spiked = v > layer.threshold * 64
    v[spiked] = 0
    resting[:] = np.where(spiked, layer.refractory - 1, np.maximum(resting - 1, 0))
    return spiked.astype(np.int64)


def step_resonator(layer, target, state, fired):
    u, v, _ = state.copy()
    cos, sin = layer.cos, layer.sin
    state[0] = (wrap(u * cos, 32) >> 15) - (wrap(v * sin, 32) >> 15)
    state[1] = (wrap(v * cos, 32) >> 15) + (wrap(u * sin, 32) >> 15)
    state[0] += summed_input(layer.synapses, fired)
    state[1] += summed_input(layer.imaginary, fired)
    return state[0] * (state[0] > layer.threshold) * (state[1] >= 0) * (v < 0)


def reference_rasters(graph, spikes):
    """Each layer's raster, stepping all layers together with their true one-step delays."""
    rasters = [[] for _ in graph.layers]
    for rows in np.split(spikes.to_raster().astype(np.int64), spikes.episodes[1:-1]):
        states = [np.zeros((3, layer.size), np.int64) for layer in graph.layers]
        sent = [np.zeros(layer.synapses.n_sources, np.int64) for layer in graph.layers]
        for step, row in enumerate(np.pad(rows, ((0, graph.delay), (0, 0)))):
            outputs = []
            for index, layer in enumerate(graph.layers):
                update = step_lif if isinstance(layer, LifLayer) else step_resonator
                outputs.append(update(layer, graph.target, states[index], sent[index]))
                if 0 <= step - index - 1 < len(rows):
                    rasters[index].append(outputs[-1])
            sent = [row, *outputs[:-1]]
    return [np.array(raster) for raster in rasters]
