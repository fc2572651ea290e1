import tracemalloc

import numpy as np
import pytest
from support.graphs import (
    every_probe,
    random_graph,
    random_input,
    random_network,
    random_resonator_graph,
    random_spikes,
)
from support.reference import reference_rasters

from neurohdc.backends import fast, get_backend
from neurohdc.backends.fast import Stepper
from neurohdc.bench.speed.networks import recurrent
from neurohdc.errors import GraphError, InputError
from neurohdc.graph import (
    TARGETS,
    Convolution,
    Graph,
    Input,
    LifLayer,
    SigmaLayer,
    Spikes,
    SumLayer,
    Synapses,
)


def assert_exact(graph, spikes, jobs=1):
    probes = every_probe(graph)
    rasters = get_backend("fast", jobs=jobs).run(graph, spikes, probes).outputs
    expected = reference_rasters(graph, spikes, probes)
    for name, found, wanted in zip(probes, rasters, expected, strict=True):
        np.testing.assert_array_equal(found, wanted, name)


@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_any_topology_follows_the_written_semantics(target, extreme):
    for seed in range(60):
        graph = random_network(seed, target, extreme)
        assert_exact(graph, random_input(graph, seed, (70 if seed % 4 == 0 else 20, 1, 5)))


@pytest.mark.parametrize("jobs", [2, 3])
def test_a_team_of_threads_gives_the_same(jobs, monkeypatch):
    monkeypatch.setattr(fast, "_WORK_FOR_A_TEAM_MEMBER", 1)
    for seed in range(10):
        graph = random_network(seed, "loihi2", most_neurons=300)
        assert_exact(graph, random_input(graph, seed, (25, 6)), jobs)


def test_a_run_in_short_pieces_gives_the_same(monkeypatch):
    monkeypatch.setattr(fast, "_WORK_BETWEEN_REPORTS", 4000)
    graph = random_network(1, "loihi2")
    assert_exact(graph, random_input(graph, 1, (40, 0, 3, 17)))


@pytest.mark.parametrize("weight", [-128, 127, 255, -255])
def test_a_thousand_spikes_at_once_do_not_overflow_the_sum(weight):
    layer = SigmaLayer("sum", Synapses.from_dense(np.full((1000, 170), weight)))
    run = get_backend().run(Graph("loihi2", [layer]), np.ones((1, 1000)))
    assert (run.outputs[0] == 2000 * weight).all()


@pytest.mark.parametrize("channels", [3, 300])
def test_a_convolution_wraps_to_24_bits(channels):
    pooling = Convolution.pooling((2, 2, channels), 2, weight=100)
    graph = Graph("loihi2", [SigmaLayer("sum", pooling)], [Input("x", (2, 2, channels), True)])
    run = get_backend().run(graph, np.full((1, 4 * channels), 11_000))
    assert (run.outputs[0] == 4 * 200 * 11_000 - 2**24).all()


def test_delays_reach_across_a_very_wide_layer():
    size, delays = 2**18, [0, 31, 32, 62]
    synapses = Synapses.from_lists((1, size), 0, size - 1, [1, 2, 3, 4], delays=delays)
    simulation = Stepper(Graph("loihi2", [SumLayer("wide", synapses, voltage_decay=4096)]))
    voltages = np.array([simulation.step([step == 0])[-1] for step in range(70)])
    assert np.flatnonzero(voltages).tolist() == delays
    assert voltages[delays].tolist() == [128, 256, 384, 512]


def test_it_equals_a_recording_from_a_loihi_2(real_data):
    recording = np.loadtxt(real_data / "networks" / "lif_lava_loihi_fixed.csv", delimiter=",")
    inputs, voltages, spikes = recording.T
    layer = LifLayer("lif", Synapses.from_dense([[5]]), threshold=25, voltage_decay=163)
    graph = Graph("loihi2", [layer], lags=0)
    fired, ours = get_backend().run(graph, inputs[:, None], ["lif", "lif.voltage"]).outputs
    assert spikes.sum() == 4
    np.testing.assert_array_equal(fired[:, 0], spikes)
    # In the step of a spike, the recording does not hold the voltage after the reset.
    np.testing.assert_array_equal(ours[spikes == 0, 0], voltages[spikes == 0])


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
    simulation, rows, raster = Stepper(graph), [], spikes.to_raster()
    for row in range(spikes.steps):
        if row in spikes.episodes:
            simulation.reset()
        rows.append(simulation.step(raster[row]))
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


def test_memory_follows_synapses():
    """100,000 neurons with 100 synapses each, whose dense matrix would take 10 GB."""
    tracemalloc.start()
    try:
        network = recurrent(100_000, 100, 40)
        tracemalloc.reset_peak()
        fired = get_backend().run(network.graph, network.spikes).outputs[0]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fired.any()
    assert peak < 2**29
