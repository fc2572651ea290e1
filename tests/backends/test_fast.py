import numpy as np
import pytest
from support.graphs import (
    random_graph,
    random_resonator_graph,
    random_spikes,
    reference_rasters,
)

from neurohdc.backends import get_backend
from neurohdc.backends.fast import Simulation
from neurohdc.errors import GraphError, InputError
from neurohdc.graph import TARGETS, Graph, LifLayer, Spikes, Synapses


def assert_exact(graph, spikes):
    rasters = get_backend("fast").run(graph, spikes).outputs
    for found, expected in zip(rasters, reference_rasters(graph, spikes), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_lif_graphs_follow_the_written_semantics(target, extreme):
    for seed in range(12):
        assert_exact(random_graph(seed, target, extreme), random_spikes(seed))


@pytest.mark.parametrize("extreme", [False, True])
def test_resonators_follow_the_written_semantics(extreme):
    for seed in range(4):
        assert_exact(random_resonator_graph(seed, extreme), random_spikes(seed))


def test_a_hand_computed_neuron():
    # Each input adds 2 * 50 = 100 and half the voltage stays: 100, 150, 175, then 187 > 180.
    layer = LifLayer("one", Synapses.from_dense([[50]]), 180, [0], voltage_decay=2048)
    run = get_backend("fast").run(Graph("loihi2", (layer,)), Spikes.from_raster(np.ones((8, 1))))
    assert np.flatnonzero(run.outputs[0]).tolist() == [3, 7]


def test_threads_blocks_and_counts_agree_with_single_steps():
    graph, spikes = random_graph(1, "loihi1"), random_spikes(1, lengths=(7000, 3, 0, 2500, 900))
    simulation, rows = Simulation(graph), []
    for row in range(spikes.steps):
        if row in spikes.episodes:
            simulation.reset()
        rows.append(simulation.advance(spikes.offsets[row : row + 2], spikes.sources)[-1][0])
    backend = get_backend("fast", jobs=3)
    np.testing.assert_array_equal(backend.run(graph, spikes).outputs[-1], rows)

    spans = np.sort(np.random.default_rng(0).integers(0, spikes.steps + 1, (50, 2)))
    expected = [np.sum(np.array(rows)[start:stop], axis=0) for start, stop in spans]
    np.testing.assert_array_equal(backend.count(graph, spikes, spans).outputs[0], expected)


def test_input_of_the_wrong_width_is_refused():
    with pytest.raises(GraphError, match="24 inputs, not 30"):
        get_backend("fast").run(random_graph(0, "loihi2"), random_spikes(0, sources=30))


def test_an_unknown_backend_lists_the_known_ones():
    with pytest.raises(InputError, match="fast, lava, nengo-loihi"):
        get_backend("spinnaker")
