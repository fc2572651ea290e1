"""Counts against cases worked by hand, and against the vendors' simulators."""

import numpy as np
import pytest
from support.chips import VENDORS, vendor_backend
from support.graphs import (
    random_graph,
    random_input,
    random_network,
    random_resonator_graph,
    random_spikes,
)
from support.reference import reference_rasters

from neurohdc import Recipe, evaluate, synthetic_trips
from neurohdc.compiler.level_code import LevelCode
from neurohdc.data.conditioning import Feature
from neurohdc.evaluation.operations import (
    LayerActivity,
    code_workload,
    conditioning_operations,
    count_activity,
    graph_workload,
)
from neurohdc.evaluation.work_counts import count_work
from neurohdc.graph import Direct, Graph, LifLayer, Spikes, Synapses, lower_delays
from neurohdc.network.workload import Workload
from neurohdc.series.windows import as_windows


def memoryless(name, synapses):
    """Fires in a step whose weights sum to more than 5."""
    return LifLayer(name, synapses, threshold=10, bias=np.zeros(synapses.n_targets, int))


def test_a_graph_worked_by_hand():
    hidden = Synapses.from_dense(np.array([[9, 0, 0], [3, 9, 0], [0, -9, 1]]))
    # Hidden neuron 0 reaches both outputs, one with a listed weight of zero.
    output = Synapses(2, offsets=[0, 2, 3, 3], targets=[0, 1, 1], weights=[9, 0, 9])
    graph = Graph("loihi1", (memoryless("hidden", hidden), memoryless("output", output)))
    rows = [[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 0]]  # hidden answers 100, 110, 000, 000

    activity = count_activity(graph, Spikes.from_raster(np.array(rows)))

    assert activity == [
        LayerActivity("hidden", 5, synops=1 + 3 + 4, neuron_updates=12, spikes=3, effective_acs=8),
        LayerActivity("output", 3, synops=2 + 3, neuron_updates=8, spikes=3, effective_acs=1 + 2),
    ]
    assert graph_workload(graph, activity) == Workload(
        dense_operations=4 * (9 + 6),
        effective_acs=11,
        neuron_updates=20,
        active_outputs=6,
        weights=15,
        zero_weights=4 + 4,
        footprint_bytes=15 + 5 * 12,
    )


def test_the_zeros_of_a_matrix_that_is_deployed_whole_are_synaptic_operations():
    weights = np.ones((2, 10), int)
    weights[0, 0] = 0
    graph = Graph("loihi1", (memoryless("layer", Synapses.from_dense(weights)),))
    (layer,) = count_activity(graph, Spikes.from_raster(np.array([[1, 0], [1, 1]])))
    assert (layer.synops, layer.effective_acs) == (30, 28)


@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
@pytest.mark.parametrize("seed", range(6))
def test_any_graph_is_charged_for_each_synapse_that_a_spike_reaches(seed, target):
    graph = random_network(seed, target, most_neurons=20)
    spikes = random_input(graph, seed, (20, 5))
    rasters = reference_rasters(graph, spikes, [f"{each.name}.spikes" for each in graph.layers])
    sent = {each.name: spikes.to_raster()[:, graph.lines(each)] for each in graph.inputs}
    sent |= {layer.name: raster for layer, raster in zip(graph.layers, rasters, strict=True)}
    wanted = np.zeros((len(graph.layers), 2), int)
    for edge in (edge for edge in graph.edges if not isinstance(edge.connection, Direct)):
        synapses = edge.connection.expanded()
        reached = sent[edge.source.name][:, synapses.sources[synapses.weights != 0]]
        wanted[graph.index(edge.target), int(edge.graded)] += np.count_nonzero(reached)

    activity = count_activity(graph, spikes)

    assert [[x.effective_acs, x.effective_macs] for x in activity[:5]] == wanted.tolist()
    assert all(x.synops >= x.effective_acs + x.effective_macs for x in activity)
    assert graph_workload(graph, activity).effective_macs == wanted[:, 1].sum()


def test_loihi1_is_charged_what_the_lowered_graph_does():
    first = Synapses.from_dense([[9, 9, 0], [0, 9, 9]], delays=[[4, 0, 0], [0, 2, 2]])
    second = Synapses.from_dense([[9, 9], [9, 0], [0, 9]], delays=[[2, 5], [0, 0], [0, 1]])
    graph = Graph("loihi1", [memoryless("a", first), memoryless("b", second)], lags=0)
    raster = np.random.default_rng(0).random((40, 2)) < 0.5
    spikes, lowering = Spikes.from_raster(np.pad(raster, ((0, 15), (0, 0)))), lower_delays(graph)

    activity = count_activity(graph, spikes)

    assert activity == count_activity(lowering.graph, lowering.spikes(spikes))
    assert [each.source for each in activity[1].connections] == ["a", "delay relays"]
    assert activity[2].synops == activity[2].spikes > 0


def test_resonators_are_charged_for_both_of_their_matrices():
    graph, spikes = random_resonator_graph(0), random_spikes(0)
    matrices = graph.layers[0].synapses.to_dense(), graph.layers[0].imaginary.to_dense()
    pairs = sum((spikes.to_raster().astype(int) @ (matrix != 0)).sum() for matrix in matrices)
    (bank,) = count_activity(graph, spikes)
    assert bank.effective_acs == pairs
    assert bank.spikes == np.count_nonzero(reference_rasters(graph, spikes)[0]) > 0


@pytest.mark.parametrize("name", VENDORS)
def test_counts_agree_with_the_spikes_of_a_vendors_simulator(name, model, trips):
    graph = model.network.graph(VENDORS[name])
    spikes = model.network.encode(model.framing.cut(trips[:1]).windows)[0].cut(0, 300)
    rasters = [spikes.to_raster(), *vendor_backend(name).run(graph, spikes).outputs]

    counted = count_activity(graph, spikes)

    sent = dict(zip(graph.nodes, rasters, strict=True))
    assert [did.spikes for did in counted] == [*(raster.sum() for raster in rasters[1:-1]), 0]
    for layer, did in zip(graph.layers, counted, strict=True):
        assert did.neuron_updates == sent[layer.name].size
        for connection, carried in zip(layer.connections, did.connections, strict=True):
            before, used = sent[connection.source].astype(int), connection.to_dense() != 0
            deployed = np.ones_like(used) if used.mean() >= 0.9 else used
            assert carried.spikes_in == before.sum() > 0
            assert carried.effective_acs == (before @ used).sum()
            assert carried.synops == (before @ deployed).sum()


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_counts_like_the_same_matrices_in_a_rate_network(seed):
    graph, spikes = random_graph(seed, "loihi2"), random_spikes(seed)
    rasters = [spikes.to_raster(), *reference_rasters(graph, spikes)]
    wanted = Workload()
    for layer, before, after in zip(graph.layers, rasters, rasters[1:], strict=False):
        wanted += Workload.of_connections(layer.synapses.to_dense(), before.astype(int))
        wanted += Workload.of_neurons(after, np.zeros((3, layer.size), np.int32))
    assert graph_workload(graph, count_activity(graph, spikes)) == wanted


@pytest.mark.parametrize(
    ("inputs", "macs", "acs"), [([[1, -1], [0, 1]], 0, 5), ([[1, 0.5], [0, 1]], 5, 0)]
)
def test_only_inputs_of_minus_one_zero_and_one_make_accumulates(inputs, macs, acs):
    work = Workload.of_connections(np.array([[2, 0], [3, 4]], np.float32), np.array(inputs))
    assert (work.effective_macs, work.effective_acs, work.dense_operations) == (macs, acs, 8)
    assert (work.weights, work.zero_weights, work.footprint_bytes) == (4, 1, 16)


def test_the_hosts_share_worked_by_hand():
    feature = Feature("speed", smooth=1, baseline=5, envelope=9, minus="speed_limit", cap=3)
    assert conditioning_operations([feature]) == 1 + 1 + 1 + 2 + 3 + 3
    code = LevelCode(np.tile([0.0, 1.0, 2.0], (2, 1)))
    work = code_workload(code, as_windows(np.zeros((4, 2, 5))))
    assert work == Workload(encoder_operations=20 * 2 * 2, footprint_bytes=6 * 4)


def test_totals_cover_every_test_sample_once_however_the_windows_overlap(trips):
    recipe = Recipe(window=20, hop=5, params={"n_neurons": 32, "levels": 4})
    evaluation = evaluate(trips, recipe, target="loihi1")
    counts = count_work(evaluation.folds)
    samples, inputs = sum(len(trip.time) for trip in trips), len(recipe.framing(trips).features)
    assert counts["steps"] == samples == pytest.approx(10 * counts["seconds"])
    assert counts["decisions"] == len(evaluation.truth)
    tested = [(fold.model.network, fold.prediction.cut.windows) for fold in evaluation.folds]
    sent = sum(len(network.encode(windows)[0].sources) for network, windows in tested)
    assert 0 < counts["input_spikes"] == sent < samples * inputs
    assert counts["encoder_operations"] == sum(n.code.operations(w.trimmed()) for n, w in tested)
    assert counts["readout_operations"] == 3 * (samples + counts["decisions"])
    assert counts["synops"] / counts["seconds"] == pytest.approx(evaluation.synops_per_second)
    assert counts["chip"]["busiest_cores"][0]["neuron_updates"] == 32 * samples
    assert (counts["chip"]["cores"], counts["chip"]["steps_to_answer"]) == (1, 3)


def counts_of(kind, **params):
    trips = synthetic_trips(drivers=2, minutes=0.5)
    recipe = Recipe(kind, window=6.4, params=params)
    return count_work(evaluate(trips[:6], recipe, test=trips[6:], target="loihi1").folds)


def test_a_rate_networks_work_adds_up_over_trips_but_its_weights_do_not():
    counts = counts_of("hdc-ann", dim=32, hidden=5, epochs=1)
    weights = 32 * 5 + 5 * 3
    assert counts["dense_operations"] == weights * counts["decisions"]
    assert counts["neuron_updates"] == (5 + 3) * counts["decisions"]
    one_time_vector_for_each_sample = 4 * 32 * 64
    assert 0 < counts["footprint_bytes"] - 4 * weights < 2 * one_time_vector_for_each_sample
    assert (counts["synops"], "chip" in counts) == (0, False)


def test_the_rate_network_of_our_size_has_the_same_host_and_first_layer():
    rate, spiking = (counts_of(kind, n_neurons=32) for kind in ("rate-hdc", "spiking"))
    for name in ("conditioning_operations", "encoder_operations", "seconds", "decisions"):
        assert rate[name] == spiking[name] > 0
    assert rate["neuron_updates"] == (32 - 3) * spiking["steps"] + 3 * rate["decisions"]


def test_the_papers_snn_is_charged_for_every_step_of_every_window():
    pytest.importorskip("nengo_dl")
    counts = counts_of("hdc-snn", dim=32, hidden=8, steps=30, epochs=1)
    assert counts["steps"] == 30 * counts["decisions"]
    assert counts["chip"]["steps_to_answer"] == 30 + 2
    assert counts["chip"]["cores"] == 1
    assert counts["chip"]["busiest_cores"][0]["synops"] == counts["synops"]
    assert counts["synops"] == 8 * counts["input_spikes"] + 3 * counts["spikes"] > 0
    assert counts["encoder_operations"] > 32 * counts["steps"]
