import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from support.graphs import every_probe, random_graph, random_input, random_network

from neurohdc import simulate
from neurohdc.errors import GraphError, InputError
from neurohdc.graph import (
    TARGETS,
    Convolution,
    Direct,
    Graph,
    Input,
    LifLayer,
    SigmaLayer,
    SumLayer,
    Synapses,
)
from neurohdc.storage import save_state


def wire(source=None, **options):
    return Synapses.from_dense([[60]], source=source, **options)


def relay(name, *connections):
    return LifLayer(name, connections, threshold=100)


def test_a_lag_is_the_shortest_path_from_an_input():
    layers = [relay("a", wire()), relay("b", wire()), relay("c", wire(), wire("input", delays=9))]
    graph = Graph("loihi2", layers)
    assert (graph.lags, graph.delay) == ((1, 2, 1), 2)
    pulse = np.eye(12, 1)
    assert np.flatnonzero(simulate(graph, pulse).output).tolist() == [2, 9]
    assert np.flatnonzero(simulate(replace(graph, lags=0), pulse).output).tolist() == [3, 10]


def test_a_graph_can_run_without_input():
    clock = LifLayer("clock", [], threshold=25, bias=10, voltage_decay=0, shape=1)
    assert np.flatnonzero(simulate(Graph("loihi2", [clock]), 7).output).tolist() == [2, 5]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph("loihi2", [relay("a", wire("b"))]), "listens to 'b'"),
        (lambda: Graph("loihi2", [relay("a", wire())] * 2), "different name"),
        (lambda: Graph("loihi2", [relay("a", wire())], outputs="b"), "no layer 'b'"),
        (lambda: Graph("loihi2", [relay("a", wire())], lags=2), "depend on later input"),
        (lambda: Graph("loihi2", [SumLayer("a", wire()), relay("b", wire())]), "sends no spikes"),
        (lambda: Graph("loihi2", [relay("a", Direct(1, source="a"))]), "must come before"),
        (lambda: Graph("loihi1", [relay("a", Direct(1))]), "to 'a' runs only on loihi2.*Synapses"),
        (lambda: Graph("loihi1", [SigmaLayer("a", wire())]), "'a' runs only on loihi2.*LIF"),
        (lambda: Graph("loihi1", [relay("a", wire())], [Input("x", 1, True)]), "'x' runs only"),
        (lambda: Graph("loihi2", [relay(f"n{i}", wire()) for i in range(1100)]), "at most 1,024"),
        (lambda: LifLayer("a", [], 1, shape=(2**20, 2**20)), "at most 4,194,304"),
        (lambda: LifLayer("a", [], 1), "needs a shape"),
        (lambda: LifLayer("a", np.ones((2, 2)), 1), "from_dense"),
        (lambda: LifLayer("a", wire(), 1, reset_interval=4, reset_offset=4), "below"),
        (lambda: wire(delays=63), "from 0 to 62"),
        (lambda: Synapses.from_lists((1, 1), 0, 0, [1, 2]), "listed twice"),
        (lambda: Convolution(np.ones((4, 3, 3, 2), int), (8, 8, 3)), "channels_first"),
        (lambda: Convolution(np.ones((4, 3, 3, 2), int), (2, 8, 2)), "output"),
    ],
)
def test_a_malformed_graph_is_refused_with_its_cause(build, message):
    with pytest.raises(GraphError, match=message):
        build()


def test_sparse_matrices_give_the_same_synapses():
    rng = np.random.default_rng(0)
    weights, delays = rng.integers(-1, 2, (6, 9)), rng.integers(0, 3, (6, 9))
    listed = Synapses.from_dense(sparse.coo_matrix(weights), delays=sparse.csc_matrix(delays))
    np.testing.assert_array_equal(listed.to_dense(), weights)
    np.testing.assert_array_equal(listed.delays, delays[weights != 0])


def test_a_convolution_counts_the_synapses_that_it_stands_for():
    graphs = (random_network(seed, "loihi2") for seed in range(20))
    kernels = [e.connection for g in graphs for e in g.edges if e.connection.kind == "convolution"]
    assert len(kernels) > 15
    for each in kernels:
        np.testing.assert_array_equal(each.fan_out, each.expanded().fan_out)


@pytest.mark.parametrize("target", TARGETS)
def test_a_graph_file_gives_the_same_run(target, tmp_path):
    for seed in range(12):
        graph = replace(random_network(seed, target), notes=["kept"])
        graph.save(tmp_path / "graph.npz")
        again, spikes = Graph.load(tmp_path / "graph.npz"), random_input(graph, seed)
        runs = [simulate(each, spikes, record=every_probe(graph)) for each in (graph, again)]
        np.testing.assert_equal(runs[0].recorded, runs[1].recorded)
        assert (again.outputs, again.notes) == (graph.outputs, ("kept",))


def test_a_chain_is_stored_as_in_format_1():
    """Driver profiles and measurements know their graph by a digest of this."""
    state = random_graph(0, "loihi2").to_state()
    assert list(state) == ["target", "layers"]
    assert list(state["layers"][0]["synapses"]) == [
        "n_targets",
        "offsets",
        "targets",
        "weights",
        "exponent",
    ]
    assert len(state["layers"][0]) == 10


def test_a_damaged_graph_file_is_refused_or_runs(tmp_path):
    rng, path, refused = np.random.default_rng(0), tmp_path / "graph.npz", 0
    graph = random_network(4, "loihi2", most_neurons=8)
    text = json.dumps(graph.to_state(), default=np.ndarray.tolist)
    for _ in range(300):
        node = state = json.loads(text)
        while True:
            key = list(node)[rng.integers(len(node))] if isinstance(node, dict) else len(node) // 2
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85):
                break
            node = node[key]
        node[key] = [None, -1, 0, 7, 2**40, 0.5, "layer1", [], [1, 2], {}, True][rng.integers(11)]
        save_state(path, "graph", 2, state)
        try:
            simulate(Graph.load(path), 3, record=None)
        except InputError:
            refused += 1
    assert 150 < refused < 300
