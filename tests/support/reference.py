"""A slow, literal reading of the docstrings in `neurohdc.graph.nodes`, on the chip's own clock."""

from collections import defaultdict

import numpy as np

from neurohdc.graph import Convolution, Direct


def wrap(values, bits):
    return (values + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def decay(values, amount):
    return np.sign(values) * (np.abs(values) * (4096 - amount) // 4096)


def correlate(c, kernel, sent):
    image = sent.reshape(c.input_shape)
    if c.channels_first:
        image, kernel = image.transpose(1, 2, 0), kernel.transpose(0, 2, 3, 1)
    image = np.pad(image, [(c.padding[0],) * 2, (c.padding[1],) * 2, (0, 0)])
    total = np.zeros(c.output_image, np.int64)
    rows, columns, outputs = total.shape
    for output, i, j in np.ndindex(kernel.shape[:3]):
        first = output // (outputs // c.groups) * kernel.shape[3]
        seen = image[i * c.dilation[0] :: c.stride[0], j * c.dilation[1] :: c.stride[1]]
        seen = seen[:rows, :columns, first : first + kernel.shape[3]]
        total[:, :, output] += seen @ kernel[output, i, j].astype(np.int64)
    return (total.transpose(2, 0, 1) if c.channels_first else total).ravel()


def carried(c, sent):
    """Yield the steps until it arrives, and what arrives."""
    sent = (sent != 0).astype(np.int64) if c.binary else sent
    total = np.zeros(c.n_targets, np.int64)
    if isinstance(c, Direct):
        np.add.at(total, np.arange(len(sent)) if c.targets is None else c.targets, sent)
        yield 0, total
        return
    for delay in np.unique(c.delays).tolist():
        if isinstance(c, Convolution):
            total = correlate(c, c.kernel * (c.delays == delay), sent)
        else:
            total = np.zeros(c.n_targets, np.int64)
            np.add.at(total, c.targets, sent[c.sources] * c.weights * (c.delays == delay))
        shift = c.exponent + 1
        weights = c.kernel if isinstance(c, Convolution) else c.weights
        bits = 31 if (weights < 0).any() and (weights > 0).any() else 32
        total = wrap(total, 32) << shift if shift > 0 else wrap(total, bits) >> -shift
        undelayed_kernel = isinstance(c, Convolution) and not np.any(c.delays)
        yield 1 + delay, wrap(total, 24) if undelayed_kernel else total


def step_lif(layer, target, state, step, arriving):
    if layer.reset_interval and step % layer.reset_interval == layer.reset_offset:
        state.clear()
    loihi1 = target == "loihi1"
    a = wrap(arriving * 64, 22 if loihi1 else 32)
    u = wrap(decay(state["current"], layer.current_decay + 1) + a, 24 if loihi1 else 32)
    if not loihi1:
        u = np.select([u > 2**23, u <= -(2**23)], [u - 2**24, u + 2**24], u)
    drive = wrap(u + layer.bias * 2**layer.bias_exponent, 24 if loihi1 else 32)
    total = wrap(decay(state["voltage"], layer.voltage_decay) + drive, 32)
    v = np.clip(total, 1 - 2**layer.floor_exponent, 2**23 - 1) * (state["resting"] == 0)
    spiked = v > layer.threshold * 64
    resting = np.where(spiked, layer.refractory - 1, np.maximum(state["resting"] - 1, 0))
    state.update(current=u, voltage=v * ~spiked, resting=resting)
    return spiked.astype(np.int64)


def step_resonator(layer, target, state, step, real, imaginary):
    u, v, cos, sin = state["current"], state["voltage"], layer.cos, layer.sin
    new_u = wrap((wrap(u * cos, 32) >> 15) - (wrap(v * sin, 32) >> 15) + real, 32)
    new_v = wrap((wrap(v * cos, 32) >> 15) + (wrap(u * sin, 32) >> 15) + imaginary, 32)
    state.update(current=new_u, voltage=new_v)
    return new_u * (new_u > layer.threshold) * (new_v >= 0) * (v < 0)


def step_sigma(layer, target, state, step, arriving):
    state["voltage"] = wrap(state["voltage"] + arriving, 32)
    return state["voltage"]


def send_change(layer, state, v):
    change = wrap(v - state["voltage"] + state["residue"], 32)
    error = wrap(state["error"] + change, 32) if layer.cumulative else change
    sent = change * (wrap(np.abs(error), 32) >= layer.threshold)
    state.update(voltage=v, residue=change - sent, error=error * (sent == 0))
    return sent >> layer.state_exponent


def step_delta(layer, target, state, step, arriving):
    return send_change(layer, state, wrap(arriving << layer.input_exponent, 32))


def step_sigma_delta(layer, target, state, step, arriving):
    state["current"] = wrap(state["current"] + arriving, 32)
    v = wrap(state["current"] + layer.bias, 32)
    return send_change(layer, state, np.maximum(v, 0) if layer.relu else v)


STEPS = {
    "lif": step_lif,
    "sum": step_lif,
    "resonator": step_resonator,
    "sigma": step_sigma,
    "delta": step_delta,
    "sigma-delta": step_sigma_delta,
}


def reference_rasters(graph, spikes, wanted=None):
    """What `Backend.run` must give."""
    probes = graph.probes(wanted)
    rasters = [[] for _ in probes]
    for rows in np.split(spikes.to_raster().astype(np.int64), spikes.episodes[1:-1]):
        states = [defaultdict(lambda n=each.size: np.zeros(n, np.int64)) for each in graph.layers]
        pending = defaultdict(int)
        for step, row in enumerate(np.pad(rows, ((0, graph.delay), (0, 0)))):
            for node in graph.nodes.values():
                if node in graph.inputs:
                    sent = row[graph.lines(node)]
                else:
                    state, nothing = states[graph.index(node)], np.zeros(node.size, np.int64)
                    ports = range(len(node.ports))
                    inputs = [wrap(nothing + pending.pop((node, p, step), 0), 32) for p in ports]
                    sent = STEPS[node.kind](node, graph.target, state, step, *inputs)
                    state["spikes"] = sent
                for edge in (edge for edge in graph.edges if edge.source is node):
                    for later, total in carried(edge.connection, sent):
                        pending[edge.target, edge.port, step + later] += total
            for raster, (layer, variable) in zip(rasters, probes, strict=True):
                if 0 <= step - graph.lags[layer] < len(rows):
                    raster.append(states[layer][variable])
    return [np.array(raster) for raster in rasters]
