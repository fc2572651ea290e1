"""Lowered delays against the delays themselves."""

import numpy as np
import pytest
from support.graphs import every_probe, random_graph, random_input, random_network
from support.reference import reference_rasters

from neurohdc.backends import get_backend
from neurohdc.errors import GraphError
from neurohdc.graph import Graph, LifLayer, Synapses, check_fit, lower_delays
from neurohdc.graph.fit import DelayCost


def on_fast(graph, spikes, probes):
    return get_backend().run(graph, spikes, probes).outputs


def assert_same_rows(graph, spikes, run=on_fast):
    lowering, probes = lower_delays(graph), graph.probes(every_probe(graph))
    assert not any(np.any(edge.connection.delays) for edge in lowering.graph.edges)
    lowered = on_fast(lowering.graph, lowering.spikes(spikes), probes)
    for probe, got, wanted in zip(probes, lowered, run(graph, spikes, probes), strict=True):
        np.testing.assert_array_equal(got[lowering.rows(spikes, probe.layer)], wanted)


@pytest.mark.parametrize("extreme", [False, True])
def test_random_networks_keep_their_rows(extreme):
    for seed in range(50):
        graph = random_network(seed, "loihi1", extreme, most_neurons=20)
        assert_same_rows(graph, random_input(graph, seed, (80, 0, 1, 20)))


def test_lags_that_take_the_delays_out_are_kept():
    layers = [
        LifLayer(name, Synapses.from_dense([[60, 60], [0, 60]], delays=[3, 5]), 100)
        for name in ("delayed input", "delay relays")
    ]
    graph = Graph("loihi1", layers, lags=[4, 8])
    assert_same_rows(graph, random_input(graph, 0, (30, 9)), reference_rasters)


def test_only_the_sources_and_delays_that_need_it_are_paid_for():
    first = Synapses.from_dense([[9, 9, 9], [9, 9, 0]], delays=[[40, 40, 7], [0, 0, 0]])
    second = Synapses.from_dense([[9, 9], [9, 0], [0, 9]], delays=[[2, 5], [0, 0], [0, 1]])
    graph = Graph("loihi1", [LifLayer("a", first, 1), LifLayer("b", second, 1)])
    lowering = lower_delays(graph)
    assert lowering.copies.tolist() == [[0, 0], [7, 40]]
    assert lowering.relays.tolist() == [[2, 2, 2, 2, 2, 4], [1, 2, 3, 4, 5, 1]]
    # "a" and "b" each hear one more source, and each relay hears one.
    assert check_fit(graph).delay_cost == DelayCost(6, 2, 1 + 1 + 6, 0, 3.0, 2.0)


@pytest.mark.parametrize("graph", [random_graph(0, "loihi1"), random_network(0, "loihi2")])
def test_other_graphs_are_left_alone(graph):
    assert lower_delays(graph).graph is graph
    assert check_fit(graph).delay_cost is None


def test_too_many_relays_are_refused_before_they_are_made():
    each = np.arange(70_000)
    loop = Synapses.from_lists((len(each),) * 2, each, each, 1, delays=62, source="loop")
    with pytest.raises(GraphError, match=r"'loop' .* 4,340,000 relay neurons .* use loihi2"):
        lower_delays(Graph("loihi1", [LifLayer("loop", loop, 1)]))
