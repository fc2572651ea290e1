"""A compiled model as a ``nengo.Network``, for use in a Nengo model of your own."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..compiler.rate_network import STEP_SECONDS
from ..compiler.spike_code import SpikeCode
from ..errors import GraphError, require
from ..graph import Graph, LifLayer, Spikes, SumLayer, Synapses, lower_delays, place
from ..graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_DECAY, MAX_DELAY, MAX_WEIGHT
from ..graph.placement import is_dense
from ..series.windows import Cases
from .network import SpikingNetwork
from .tensorflow_import import import_nengo_dl

_RESET_LINES = 128
"""As many of the largest weight as the accumulator holds."""
_TIME_CONSTANTS_TO_SETTLE = 6
_FULL_SCALE = MAX_WEIGHT + 0.5


def nengo_network(network: SpikingNetwork, cases: Cases | None = None) -> Any:
    """The ``loihi1`` graph as ensembles of ``LoihiLIF`` neurons, for a time step of 1 ms.

    To make it part of a network of your own, call this inside that one's ``with`` block.
    It has these attributes:

    ``input``
        A node with one element for each input source. Give it 1 for a spike, and otherwise 0.
    ``reset``
        Only where silence does not bring the first layer to rest, as in ``hdc-snn``.
        A 1, two steps before a case begins, clears that layer.
    ``idle``
        Only where neurons fire without input into a layer with a lasting current. While it is 1,
        their spikes are cancelled, so that the current comes to rest between cases.
    ``layers``, ``probe``
        The ensembles, and a probe of the output, which is ``graph.delay`` steps late. Summing
        neurons are a node on the host, with their voltage for its value; other outputs are spikes.
    ``n_steps``, ``logits``
        Only with ``cases``, which are then played to ``input``. After ``n_steps`` in a
        ``nengo_loihi.Simulator``, ``logits(sim.data[probe])`` is shaped (cases, outputs).
    """
    graph = network.graph("loihi1")
    resets = isinstance(graph.layers[0], LifLayer) and bool(graph.layers[0].bias.any())
    resets &= not isinstance(network.code, SpikeCode)
    net = _build(_with_reset_lines(graph) if resets else graph, graph.n_inputs)
    if cases is not None:
        _play(net, network, *network.encode(cases), resets)
    return net


def import_nengo_loihi() -> Any:
    """The module. It imports NengoDL where that is installed, so that is done quietly first."""
    require("nengo_loihi", "nengo-loihi")
    if find_spec("nengo_dl"):
        import_nengo_dl()
    import nengo_loihi

    return nengo_loihi


def _with_reset_lines(graph: Graph) -> Graph:
    """More inputs, which together make each neuron of the first layer fire, and so reset."""
    first: Any = graph.layers[0]
    weights = np.vstack(
        [first.synapses.to_dense(), np.full((_RESET_LINES, first.size), MAX_WEIGHT, np.int8)]
    )
    first = replace(first, synapses=Synapses.from_dense(weights, first.synapses.exponent))
    return Graph(graph.target, (first, *graph.layers[1:]))


def _build(graph: Graph, n_inputs: int) -> Any:
    nengo_loihi = import_nengo_loihi()
    import nengo

    lowering, pieces = lower_delays(graph), place(graph)
    lowered, last = lowering.graph, graph.layers[-1]
    with nengo.Network(label="neurohdc", seed=0) as net:
        # nengo-loihi reads its settings from the outermost network alone.
        outermost = nengo.Network.context[0]
        nengo_loihi.add_params(outermost)

        def sender(label: str, size: int) -> Any:
            """Only neurons can send spikes to the chip as they are."""
            ensemble = _ensemble(label, np.zeros(size), MAX_DECAY)
            outermost.config[ensemble].on_chip = False
            return ensemble

        relay = sender("input spikes", graph.n_inputs)
        net.input = nengo.Node(size_in=n_inputs, label="input")
        nengo.Connection(net.input, relay.neurons[:n_inputs], synapse=None)
        if graph.n_inputs > n_inputs:
            net.reset = nengo.Node(size_in=1, label="reset")
            ones = np.ones((graph.n_inputs - n_inputs, 1))
            nengo.Connection(net.reset, relay.neurons[n_inputs:], transform=ones, synapse=None)
        made = {graph.inputs[0].name: relay}
        if lowering.copies.size:
            copies = made[lowered.inputs[-1].name] = sender("delayed", lowering.copies.shape[1])
            nengo.Connection(_delayed(net.input, *lowering.copies), copies.neurons, synapse=None)
        silent = sender("silent", 1)
        for index, layer in enumerate(lowered.layers):
            assert isinstance(layer, LifLayer)
            if layer.name == last.name and isinstance(layer, SumLayer):
                made[layer.name] = _summing_node(layer)
                continue
            made[layer.name] = _neurons(layer)
            sizes = [piece.stop - piece.start for piece in pieces if piece.layer == index]
            shape = nengo_loihi.BlockShape((min(sizes[:-1] or sizes),), (layer.size,))
            outermost.config[made[layer.name]].block_shape = shape
            _connect(_yardstick(layer), layer, silent, made[layer.name], factor=_FULL_SCALE)
        for source, target, _, connection in lowered.edges:
            _connect(connection.expanded(), target, made[source.name], made[target.name])
        for layer in graph.layers:
            if lines := _against_idle_spikes(graph, layer):
                if not hasattr(net, "idle"):
                    net.idle = nengo.Node(size_in=1, label="idle")
                against, ones = sender("cancelling", lines.n_sources), np.ones((lines.n_sources, 1))
                nengo.Connection(net.idle, against.neurons, transform=ones, synapse=None)
                _connect(lines, layer, against, made[layer.name])
        net.layers = [made[layer.name] for layer in graph.layers]
        net.probe = nengo.Probe(getattr(net.layers[-1], "neurons", net.layers[-1]))
    return net


def _against_idle_spikes(graph: Graph, layer: Any) -> Synapses | None:
    """Lines that take back what ``layer`` gets from neurons whose bias alone always fires them."""
    total, lasts = np.zeros(layer.size, int), layer.current_decay < MAX_DECAY
    for source, target, _, connection in graph.edges:
        if target is layer and isinstance(source, LifLayer) and lasts:
            always = source.bias << source.bias_exponent > source.threshold << INPUT_SHIFT
            weights = connection.expanded().to_dense()[always].sum(axis=0)
            total -= np.rint(weights * 2.0**connection.exponent).astype(int)
    lines = -(-np.abs(total).max() // MAX_WEIGHT)
    return Synapses.from_dense((total + np.arange(lines)[:, None]) // lines) if lines else None


def _delayed(source: Any, lines: np.ndarray, delays: np.ndarray) -> Any:
    """A node that repeats those ``lines`` of the node ``source``, each so many steps later."""
    import nengo

    past = np.zeros((MAX_DELAY + 1, source.size_out))

    def repeat(seconds: float, now: np.ndarray) -> np.ndarray:
        step = round(seconds / STEP_SECONDS)
        past[step % len(past)] = now
        return past[(step - delays) % len(past), lines] * (step > delays)

    node = nengo.Node(repeat, source.size_out, len(lines), label="delays")
    nengo.Connection(source, node, synapse=None)
    return node


def _summing_node(layer: SumLayer) -> Any:
    """nengo-loihi would scale a voltage on the chip in its own way, so the host adds the spikes."""
    import nengo

    if min(layer.current_decay, layer.voltage_decay) < MAX_DECAY or layer.bias.any():
        raise GraphError(f"for Nengo, the sum {layer.name!r} must have no memory and no bias")
    return nengo.Node(lambda _, total: total, layer.size, layer.size, label=layer.name)


def _threshold_current(layer: Any) -> float:
    """Nengo's neurons have a threshold of 1, and its filters pass a steady input unchanged."""
    return float(layer.threshold * layer.voltage_decay / 2**DECAY_BITS)


def _neurons(layer: LifLayer) -> Any:
    if layer.voltage_decay == 0:
        raise GraphError(f"layer {layer.name!r} has no leak, which Nengo's LIF neurons need")
    return _ensemble(
        layer.name,
        layer.bias * 2.0 ** (layer.bias_exponent - INPUT_SHIFT) / _threshold_current(layer),
        layer.voltage_decay,
        tau_ref=(layer.refractory - 1) * STEP_SECONDS,
        min_voltage=(1 - 2**layer.floor_exponent) / (layer.threshold << INPUT_SHIFT),
    )


def _yardstick(layer: LifLayer) -> Synapses:
    """nengo-loihi scales a core's weights so that the largest is 255, and rounds them. With that
    weight from a neuron that never fires, the others keep their integers."""
    exponent = max((each.exponent for each in layer.connections), default=0)
    return Synapses.from_dense(np.ones((1, layer.size), int), exponent)


def _connect(synapses: Synapses, layer: Any, before: Any, after: Any, factor: float = 1) -> None:
    import nengo

    if not len(synapses.targets):
        return
    transform = synapses.to_dense().T * (factor * 2.0 ** (synapses.exponent + 1))
    if isinstance(after, nengo.Node):
        nengo.Connection(before.neurons, after, transform=transform * 2**INPUT_SHIFT, synapse=None)
        return
    current = 2**DECAY_BITS / (layer.current_decay + 1)
    transform *= current / _threshold_current(layer) / after.gain[:, None]
    if not is_dense(synapses):
        listed = synapses.targets, synapses.sources
        transform = nengo.Sparse(transform.shape, np.column_stack(listed), transform[listed])
    filters = layer.current_decay < MAX_DECAY
    synapse = _time_constant(layer.current_decay + 1) * STEP_SECONDS if filters else None
    nengo.Connection(before.neurons, after.neurons, transform=transform, synapse=synapse)


def _ensemble(
    label: str, bias: np.ndarray, voltage_decay: int, tau_ref: float = 0, min_voltage: float = 0
) -> Any:
    """Neurons whose spikes have a height of 1."""
    import nengo
    from nengo_loihi.neurons import LoihiLIF

    tau_rc = _time_constant(voltage_decay) * STEP_SECONDS
    return nengo.Ensemble(
        len(bias),
        dimensions=1,
        neuron_type=LoihiLIF(tau_rc, tau_ref, min_voltage, amplitude=STEP_SECONDS),
        gain=np.abs(bias) + 2,  # Nengo expects each neuron to fire at an input of 1
        bias=bias,
        label=label,
    )


def _time_constant(decay: int) -> float:
    """In steps. Nengo cannot express a decay that leaves nothing."""
    return float(-1 / np.log1p(-min(decay, MAX_DECAY - 1) / MAX_DECAY))


def _play(
    net: Any, network: SpikingNetwork, spikes: Spikes, spans: np.ndarray, resets: bool
) -> None:
    """Feed all episodes in one run, with a pause before each: the simulator cannot be reset."""
    import nengo

    graph = network.graph("loihi1")
    memory = sum(
        _time_constant(layer.voltage_decay) + _time_constant(layer.current_decay + 1)
        for layer in graph.layers[resets:]
        if isinstance(layer, LifLayer)
    )
    under_way = max(int(np.max(edge.connection.delays)) for edge in graph.edges)
    pause = max(round(_TIME_CONSTANTS_TO_SETTLE * memory), 2) + under_way
    lengths = np.diff(spikes.episodes)
    steps = np.arange(spikes.steps) + np.repeat(pause * np.arange(1, len(lengths) + 1), lengths)
    rows = dict(zip(steps.tolist(), range(spikes.steps), strict=True))
    reset_steps = set((steps[spikes.episodes[:-1]] - 2).tolist())

    def input_spikes(seconds: float) -> np.ndarray:
        values, row = np.zeros(spikes.n_sources), rows.get(round(seconds / STEP_SECONDS) - 1)
        if row is not None:
            values[spikes.sources[spikes.offsets[row] : spikes.offsets[row + 1]]] = 1
        return values

    def reset(seconds: float) -> float:
        return float(round(seconds / STEP_SECONDS) - 1 in reset_steps)

    def idle(seconds: float) -> float:
        step = round(seconds / STEP_SECONDS) - 1
        return float(step not in rows and step - 1 not in rows)

    def logits(probed: np.ndarray) -> np.ndarray:
        rows = probed[steps + graph.lags[-1]]
        rows = rows if isinstance(graph.layers[-1], SumLayer) else rows > 0
        counts = np.array([rows[start:stop].sum(axis=0) for start, stop in spans])
        return network.readout(counts, spans[:, 1] - spans[:, 0])

    with net:
        nengo.Connection(nengo.Node(input_spikes, label="cases"), net.input, synapse=None)
        if resets:
            nengo.Connection(nengo.Node(reset, label="new case"), net.reset, synapse=None)
        if hasattr(net, "idle"):
            nengo.Connection(nengo.Node(idle, label="between cases"), net.idle, synapse=None)
    net.n_steps, net.logits = int(steps[-1]) + graph.delay + 1, logits
