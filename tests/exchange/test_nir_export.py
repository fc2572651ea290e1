from dataclasses import replace

import numpy as np
import pytest
from support.graphs import random_input, random_network, random_spikes, random_synapses

from neurohdc.backends import get_backend
from neurohdc.errors import GraphError
from neurohdc.exchange.nir import convert_nir, from_nir, to_nir, write_nir
from neurohdc.exchange.nir.layout import STEP_SECONDS
from neurohdc.graph import Convolution, Graph, Input, LifLayer, SigmaDeltaLayer, SumLayer, Synapses
from neurohdc.graph.terms import terms_of

nir = pytest.importorskip("nir")


def step_nir(synapses, neurons, rows):
    """Forward Euler on the equations in NIR's own documentation."""
    current, voltage, fired = 0, 0, []
    for drive in rows @ synapses.weight.T + synapses.bias:
        if isinstance(neurons, nir.IF):
            voltage = voltage + STEP_SECONDS * neurons.r * drive
        else:
            if isinstance(neurons, nir.CubaLIF):
                current = current + STEP_SECONDS / neurons.tau_syn * (
                    neurons.w_in * drive - current
                )
                drive = current
            tau = neurons.tau if isinstance(neurons, nir.LIF) else neurons.tau_mem
            voltage = voltage + STEP_SECONDS / tau * (neurons.v_leak - voltage + neurons.r * drive)
        fired.append(voltage > neurons.v_threshold)
        voltage = np.where(fired[-1], neurons.v_reset, voltage)
    return np.array(fired)


@pytest.mark.parametrize(
    ("current_decay", "voltage_decay", "node"),
    [(4095, 4095, "LIF"), (4095, 700, "LIF"), (4095, 0, "IF"), (1000, 700, "CubaLIF")],
)
def test_nir_equations_give_the_same_rates(current_decay, voltage_decay, node):
    rng = np.random.default_rng(1)
    bias = rng.integers(-800, 1600, 30)
    layer = LifLayer("a", random_synapses(rng, 24, 30), 300, bias, 3, current_decay, voltage_decay)
    graph, spikes = Graph("loihi2", (layer,)), random_spikes(1, [500])
    nodes = to_nir(graph).nodes
    assert type(nodes["neurons_0"]).__name__ == node
    theirs = step_nir(nodes["synapses_0"], nodes["neurons_0"], spikes.to_raster())
    (ours,) = get_backend().run(graph, spikes).outputs
    assert 0.1 < ours.mean() < 0.9
    np.testing.assert_allclose(theirs.mean(axis=0), ours.mean(axis=0), atol=0.01)


def spikes_of(graph, inputs):
    return get_backend().run(graph, inputs, graph.outputs).outputs


def carried_network(seed):
    """A random network, with a LIF layer for each one that NIR lacks."""
    graph, layers = random_network(seed, "loihi2"), []
    for layer in graph.layers:
        links = [replace(each, binary=False) for each in layer.connections]
        if isinstance(layer, LifLayer):
            decays = {
                "current_decay": max(layer.current_decay, 0),
                "voltage_decay": layer.voltage_decay or 1,
            }
            layers.append(
                replace(layer, synapses=links, reset_interval=0, reset_offset=0, **decays)
            )
        else:
            layers.append(LifLayer(layer.name, links, 200, shape=layer.shape))
    return replace(graph, layers=layers)


@pytest.mark.parametrize("seed", range(12))
def test_an_export_comes_back_with_the_same_spikes(seed, tmp_path):
    graph = carried_network(seed)
    write_nir(graph, path := tmp_path / "a.nir", licence="Research only")
    nir.read(path)  # checks the shapes
    back, inputs = from_nir(path), random_input(graph, seed)
    assert terms_of(back) == "Research only"
    for ours, theirs in zip(
        *(get_backend().run(x, inputs).outputs for x in (graph, back)), strict=True
    ):
        np.testing.assert_array_equal(theirs, ours)


def tangle(channels_first):
    """Without leaks or biases, so that floating point is exact."""
    rng = np.random.default_rng(0)

    def weights(*shape):
        return rng.integers(-60, 80, shape)

    image, kernel = ((4, 6, 5), (6, 2, 3, 3)) if channels_first else ((6, 5, 4), (6, 3, 3, 2))
    delays = rng.integers(0, 3, kernel)
    conv = Convolution(weights(*kernel), image, (2, 1), 1, 1, 2, -1, delays, channels_first, "eye")
    hidden = [
        Synapses.from_dense(weights(90, 9) // 4, 1, rng.integers(0, 4, (90, 9))),
        Synapses.from_dense(weights(3, 9), source="ear"),
        Synapses.from_dense(-weights(9, 9), source="hidden"),
        Synapses.from_dense(-weights(5, 9), source="top", delays=1),
    ]
    layers = [
        LifLayer("image", conv, 200, voltage_decay=4096),
        LifLayer("hidden", hidden, 300, voltage_decay=0),
        LifLayer("top", Synapses.from_dense(weights(9, 5)), 150, voltage_decay=4096),
        SumLayer("total", Synapses.from_dense(weights(5, 2))),
    ]
    return Graph("loihi2", layers, [Input("eye", image), Input("ear", 3)], ["top", "total"])


@pytest.mark.parametrize("channels_first", [True, False])
def test_the_nodes_alone_hold_the_network(channels_first):
    graph = tangle(channels_first)
    exported, inputs = to_nir(graph), random_input(graph, 0, [150])
    assert isinstance(exported.nodes["synapses_0"], nir.Conv2d)
    report = convert_nir(exported).compare(inputs)
    assert [layer.float_spikes > 20 for layer in report.layers if layer.float_spikes] == [True] * 3
    assert max(layer.departure for layer in report.layers) < 1e-9
    if channels_first:
        del exported.metadata["neurohdc_graph"]
        np.testing.assert_array_equal(
            *(spikes_of(x, inputs)[0] for x in (from_nir(exported), graph))
        )


@pytest.mark.parametrize("change", ["weight", "threshold", "edge", "metadata"])
def test_the_nodes_count_for_more_than_the_metadata(change):
    graph = tangle(True)
    exported, inputs = to_nir(graph), random_input(graph, 0, [150])
    (expected, _), silent = spikes_of(graph, inputs), change != "metadata"
    if change == "weight":
        exported.nodes["synapses_2"].weight *= 0
    elif change == "threshold":
        exported.nodes["neurons_2"].v_threshold += 5000
    elif change == "edge":
        exported.edges.remove(("synapses_2", "neurons_2"))
        exported.nodes["off"] = nir.Scale(np.zeros(5))
        exported.edges += [("synapses_2", "off"), ("off", "neurons_2")]
    else:
        stored = exported.metadata["neurohdc_graph"]
        stored["state"] = stored["state"].replace('"threshold": 150', '"threshold": 9')
    back = from_nir(exported)
    assert "was changed after" in back.notes[0]
    np.testing.assert_array_equal(spikes_of(back, inputs)[0], expected & (not silent))


def test_each_layer_that_nir_lacks_is_named():
    one = Synapses.from_dense([[1]])
    layers = [
        LifLayer("a", one, 1, reset_interval=4),
        SigmaDeltaLayer("b", one, 1),
        LifLayer("c", replace(one, binary=True), 1),
    ]
    with pytest.raises(
        GraphError, match=r"'a': it resets.*'b': .*sigma-delta.*'c': it takes graded"
    ):
        to_nir(Graph("loihi2", layers))
