"""Any `loihi1` graph on nengo-loihi's emulator, and on a stand-in for the chip."""

from dataclasses import replace

import numpy as np
import pytest
from support.chips import use_stand_ins, vendor_backend
from support.graphs import every_probe, random_input, random_network

from neurohdc.backends import get_backend
from neurohdc.errors import GraphError
from neurohdc.graph import Convolution, Graph, LifLayer, SumLayer, Synapses, check_fit


def assert_exact(backend, graph, spikes):
    probes = every_probe(graph)
    theirs, ours = (each.run(graph, spikes, probes).outputs for each in (backend, get_backend()))
    for probe, got, wanted in zip(probes, theirs, ours, strict=True):
        np.testing.assert_array_equal(got, wanted, probe)
    assert any(raster.dtype == bool and raster.any() for raster in ours)


def side_by_side(graphs):
    """Several random networks on the same input, since each child takes seconds to start."""
    layers, inputs = [], {each.name for each in graphs[0].inputs}
    for number, graph in enumerate(graphs):
        for layer in graph.layers:
            feeding = [
                each if each.source in inputs else replace(each, source=f"{each.source}-{number}")
                for each in layer.connections
            ]
            layers.append(replace(layer, name=f"{layer.name}-{number}", synapses=feeding))
    lags = [lag for graph in graphs for lag in graph.lags]
    return Graph("loihi1", layers, graphs[0].inputs, lags=lags)


@pytest.mark.parametrize("extreme", [False, True])
def test_random_networks_are_exact(extreme):
    graphs = [random_network(seed, "loihi1", extreme, most_neurons=25) for seed in range(8)]
    graph = side_by_side(graphs)
    assert_exact(vendor_backend("nengo-loihi"), graph, random_input(graph, 0, (80, 1, 0, 20)))


def convolutions(channels_first):
    rng = np.random.default_rng(0)
    image, kernel = ((2, 14, 20), (6, 2, 3, 3)) if channels_first else ((20, 14, 2), (6, 3, 3, 2))
    first = Convolution(rng.integers(-90, 128, kernel), image, channels_first=channels_first)
    pooling = Convolution.pooling(first.target_shape, 2, 40, channels_first)
    bias = rng.integers(-20, 20, first.n_targets)
    layers = [LifLayer("edges", first, 500, bias), SumLayer("pooled", pooling, reset_interval=4)]
    return Graph("loihi1", layers)


@pytest.mark.parametrize(("channels_first", "hardware"), [(False, False), (True, True)])
def test_an_image_on_several_cores_is_exact(channels_first, hardware, monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path)
    graph = convolutions(channels_first)
    assert [len(core.pieces) for core in check_fit(graph).cores] == [1, 2]
    backend = vendor_backend("nengo-loihi", hardware=hardware)
    assert_exact(backend, graph, random_input(graph, 0, (12,)))


def test_the_chips_registers_give_the_same_rows(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path)
    graph = side_by_side([random_network(s, "loihi1", s == 2, most_neurons=12) for s in (0, 1, 2)])
    layers = [replace(x, refractory=1) if x.reset_interval else x for x in graph.layers]
    graph = replace(graph, layers=layers)
    fit = check_fit(graph)
    assert fit.delay_cost.relay_neurons * fit.delay_cost.input_lines > 0
    assert max(len(core.pieces) for core in fit.cores) > 2
    assert any(layer.reset_interval for layer in layers)
    assert_exact(vendor_backend("nengo-loihi", hardware=True), graph, random_input(graph, 0, (70,)))


def test_a_graph_without_input_runs():
    graph = Graph("loihi1", [LifLayer("clock", [], 9, [4, 2], voltage_decay=0, shape=2)])
    assert_exact(vendor_backend("nengo-loihi"), graph, 12)


def test_the_chip_refuses_to_reset_refractory_neurons(monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path)
    layer = LifLayer("slow", Synapses.from_dense([[9]]), 1, refractory=3, reset_interval=8)
    with pytest.raises(GraphError, match=r"'slow', refractory: 3 .* set it to 1"):
        vendor_backend("nengo-loihi", hardware=True).run(Graph("loihi1", [layer]), 5)
    assert events() == []
