"""Placement and limits, against nengo-loihi's own count and validator."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support.graphs import chain, ones, random_network

from neurohdc.backends import nengo_loihi as adapter
from neurohdc.errors import GraphError
from neurohdc.graph import (
    Convolution,
    Direct,
    Graph,
    LifLayer,
    SumLayer,
    Synapses,
    check_fit,
    deployed_fan_out,
    place,
)
from neurohdc.report.cores import core_figure

# nengo-loihi's emulator fills integer arrays with NaN before it sets them.
pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")

# nengo-loihi's names for the resources of a core.
RESOURCES = {
    "compartments": "neurons",
    "in-axons": "input_axons",
    "out-axons": "output_axons",
    "synapses": "synapse_bits",
}


def vendor_accepts(graph):
    """Whether nengo-loihi validates the blocks, and allocates them to one chip."""
    pytest.importorskip("nengo_loihi")
    from nengo.exceptions import BuildError
    from nengo_loihi.builder.validate import validate_model
    from nengo_loihi.hardware.allocators import Greedy
    from nengo_loihi.hardware.validate import validate_board

    model = adapter.loihi_model(graph)
    try:
        validate_model(model)
        validate_board(Greedy()(model, n_chips=1))
    except (BuildError, AssertionError):
        return False
    return True


def assert_vendor_counts_the_same(graph):
    pytest.importorskip("nengo_loihi")
    # nengo-loihi does not count the axons of probes.
    blocks = adapter.loihi_model(graph, ()).blocks
    for core, block in zip(check_fit(graph, ()).cores, blocks, strict=True):
        counted = {RESOURCES[name]: n for name, (n, _) in block.utilization().items()}
        assert counted.items() <= core.use.items()


@pytest.mark.parametrize("seed", range(4))
def test_random_placements_agree_with_nengo_loihi(seed):
    rng = np.random.default_rng(seed)
    sizes = [rng.integers(50, 400), rng.integers(900, 2200), rng.integers(30, 300), 3]
    densities = rng.permutation([0.002, 0.1, 0.6, 0.95])
    shapes = zip(sizes, sizes[1:], densities, strict=False)
    graph = chain(*[(rng.random((a, b)) < density).astype(int) for a, b, density in shapes])
    assert_vendor_counts_the_same(graph)
    assert check_fit(graph).fits
    assert vendor_accepts(graph)


@pytest.mark.parametrize("seed", range(12))
def test_placements_of_any_graph_agree_with_nengo_loihi(seed):
    graph = random_network(seed, "loihi1", most_neurons=40)
    assert_vendor_counts_the_same(graph)
    assert vendor_accepts(graph)


def test_a_cycle_is_cut_until_its_output_axons_fit():
    each = np.arange(2048)
    targets = (each[:, None] + np.arange(0, 2048, 256)) % 2048
    loop = Synapses.from_lists((2048, 2048), each[:, None], targets, 1, source="loop")
    graph = Graph("loihi1", [LifLayer("loop", [loop, replace(loop, exponent=1)], 9)])
    assert len(place(graph, ())) == 2
    assert max(piece.use["output_axons"] for piece in place(graph)) <= 4096
    assert check_fit(graph).fits
    assert len(place(graph)) > 2
    assert vendor_accepts(graph)


@pytest.mark.parametrize("channels_first", [False, True])
def test_loihi1_stores_the_equal_rows_of_a_convolution_once(channels_first):
    image, kernel = ((4, 20, 20), (8, 4, 3, 3)) if channels_first else ((20, 20, 4), (8, 3, 3, 4))
    kernel = np.random.default_rng(0).integers(1, 99, kernel)
    convolution = Convolution(kernel, image, channels_first=channels_first)
    shared, listed = (
        Graph("loihi1", [LifLayer("image", each, 9)])
        for each in (convolution, convolution.expanded())
    )
    assert_vendor_counts_the_same(shared)
    assert vendor_accepts(shared)
    bits = [sum(piece.use["synapse_bits"] for piece in place(each)) for each in (shared, listed)]
    assert bits[0] < 0.6 * bits[1]


@pytest.mark.parametrize(
    ("setting", "most"), [("threshold", 7), ("voltage_decay", 31), ("floor_exponent", 1), ("", 7)]
)
def test_small_layers_share_a_core_while_it_has_parameter_sets(setting, most):
    def layer(n):
        synapses = Synapses.from_dense(ones(2, 2), exponent=0 if setting else n - 1)
        return LifLayer(
            f"l{n}", synapses, **{"threshold": 9} | ({setting: n + 1} if setting else {})
        )

    for layers, cores in (most, 1), (most + 1, 2):
        graph = Graph("loihi1", [layer(n) for n in range(layers)])
        assert len(check_fit(graph).cores) == cores
        assert vendor_accepts(graph)


def test_a_shared_core_shows_each_of_its_layers():
    fit = check_fit(chain(ones(2, 256), ones(256, 128)))
    (core,) = fit.to_json()["placement"]
    assert (core["neurons"], [piece["layer"] for piece in core["pieces"]]) == (384, ["l0", "l1"])
    bars = core_figure(fit).axes[0].patches
    assert [(bar.get_y(), bar.get_height()) for bar in bars] == [(0, 0.25), (0.25, 0.125)]


@pytest.mark.parametrize(
    ("target", "settings", "limit"),
    [
        ("loihi1", {"threshold": 0}, "threshold"),
        ("loihi1", {"reset_interval": 5, "refractory": 2}, "refractory"),
        (
            "loihi1",
            {"synapses": [Synapses.from_dense([[1]], e) for e in range(8)]},
            "synapse_formats",
        ),
        ("loihi2", {"reset_interval": 12}, "reset_interval"),
    ],
)
def test_settings_that_only_a_simulator_takes(target, settings, limit):
    layer = LifLayer("a", Synapses.from_dense([[1]]), 1, reset_interval=16)
    assert check_fit(Graph(target, [layer])).fits
    (breach,) = check_fit(Graph(target, [replace(layer, **settings)])).breaches
    assert (breach.limit, breach.layer) == (limit, "a")


def sparse_rows(sources, targets):
    """Every other synapse, which is too few for the dense format."""
    return (np.add.outer(range(sources), range(targets)) % 2).astype(np.int8)


def heard_by_five_cores(neurons):
    weights = np.zeros((neurons, 4097), np.int8)
    weights[:, ::1024] = 1
    return weights


@pytest.mark.parametrize(
    ("resource", "make", "most"),
    [
        ("neurons", lambda n: [ones(2, n)], 1024),
        ("input_axons", lambda n: [np.repeat(np.eye(n, dtype=int), 64, axis=0)], 64),
        ("synapse_bits", lambda n: [ones(2048, n)], 62),
        ("synapse_bits", lambda n: [sparse_rows(2048, n)], 66),
        ("output_axons", lambda n: [ones(1, n), heard_by_five_cores(n)], 819),
    ],
    ids=["neurons", "input axons", "dense memory", "sparse memory", "output axons"],
)
def test_a_layer_is_split_exactly_where_nengo_loihi_refuses_it(resource, make, most, monkeypatch):
    below, above = chain(*make(most)), chain(*make(most + 1))
    for graph, cores in (below, 1), (above, 2):
        assert sum(core.layer == 0 for core in place(graph)) == cores
        assert vendor_accepts(graph)
    whole = replace(place(above)[0], stop=most + 1, neurons=np.arange(most + 1))
    whole = replace(whole, use={"neurons": most + 1}, index_bits=max(most.bit_length(), 6))
    unsplit = [whole, *(replace(p, core=1 + n) for n, p in enumerate(place(above)[2:]))]
    monkeypatch.setattr("neurohdc.backends.nengo_loihi.blocks.place", lambda graph, read: unsplit)
    assert not vendor_accepts(above)
    block = next(iter(adapter.loihi_model(above).blocks))
    over = [RESOURCES[name] for name, (used, limit) in block.utilization().items() if used > limit]
    assert over == [resource]


def a_core_each(layers):
    """Layers that are too large to share a core."""
    return [np.eye(513, dtype=np.int8)] * layers


@pytest.mark.parametrize(
    ("limit", "make", "most"),
    [("input_axons", lambda n: [ones(n, 2)], 4096), ("cores", lambda n: a_core_each(n), 128)],
)
def test_both_sides_of_the_limits_that_splitting_cannot_mend(limit, make, most):
    below, above = chain(*make(most)), chain(*make(most + 1))
    assert check_fit(below).fits
    assert vendor_accepts(below)
    (breach,) = check_fit(above).breaches
    assert (breach.limit, breach.needed, breach.allowed) == (limit, most + 1, most)
    assert not vendor_accepts(above)


def test_every_breach_is_listed_with_a_remedy():
    fit = check_fit(chain(ones(16385, 1), ones(1, 513), *a_core_each(127)))
    found = [(breach.limit, breach.layer) for breach in fit.breaches]
    assert found == [("cores", None), ("input_axons", "l0"), ("synapse_bits", "l0")]
    assert json.loads(json.dumps(fit.to_json()))["fits"] is False
    with pytest.raises(GraphError, match=r"cores: 129 .* fewer neurons.*input axons.*synapse bits"):
        fit.require()


def test_loihi2_has_larger_cores_and_no_known_axon_limit():
    assert len(place(chain(ones(2, 8192), target="loihi2"))) == 1
    assert len(place(chain(ones(2, 8193), target="loihi2"))) == 2
    fit = check_fit(chain(ones(5000, 2), target="loihi2"))
    assert fit.fits
    assert "axons" in fit.to_json()["unpublished_limits"][0]


@pytest.mark.parametrize(("sizes", "cores"), [((200, 256, 200), 5), ((2560, 100), 12)])
def test_loihi2_needs_at_least_the_cores_that_intels_compiler_took(sizes, cores):
    graph = chain(*map(ones, sizes, sizes[1:]), target="loihi2")
    assert cores <= len(place(graph)) <= 1.2 * cores


# From the compiler's output in lava-dl's Oxford and PilotNet notebooks.
@pytest.mark.parametrize(
    ("sources", "neurons", "words"),
    [(10, 1, 10), (50, 10, 150), (100, 50, 1300), (2560, 9, 7253), (200, 85, 5400)],
)
def test_loihi2_memory_is_near_intels_and_never_less(sources, neurons, words):
    (core,) = place(chain(ones(sources, neurons), target="loihi2"))
    assert words <= core.use["synapse_bits"] / 64 <= words * 1.34


def pilotnet_convolutions(channels_first):
    """The shapes of lava-dl's PilotNet LIF, whose input layer holds the frame as its bias."""
    shape = (3, 66, 200) if channels_first else (200, 66, 3)
    layers = [LifLayer("frame", Direct(39_600), 1, shape=shape)]
    settings = [(24, 2, 0), (36, 2, 0), (48, 2, 0), (64, (1, 2), (0, 1)), (64, 1, 0)]
    for n, (outputs, stride, padding) in enumerate(settings):
        size = (outputs, shape[0], 3, 3) if channels_first else (outputs, 3, 3, shape[2])
        steps = (np.flip(x) if channels_first else x for x in (stride, padding))
        convolution = Convolution(np.ones(size, int), shape, *steps, channels_first=channels_first)
        layers.append(LifLayer(f"conv{n}", convolution, 1))
        shape = convolution.target_shape
    return layers


@pytest.mark.parametrize("channels_first", [False, True])
def test_pilotnet_takes_the_cores_that_intels_compiler_logs(channels_first):
    sizes = 2560, 100, 50, 10, 1
    dense = chain(*map(ones, sizes, sizes[1:]), target="loihi2").layers
    fit = check_fit(Graph("loihi2", [*pilotnet_convolutions(channels_first), *dense]))
    by_layer = np.bincount([core.pieces[0].layer for core in fit.cores])
    assert by_layer.tolist() == [13, 25, 13, 3, 3, 2, 12, 1, 1, 1]
    assert (fit.fits, len(fit.cores)) == (True, 74)
    # The first strip of the first convolution: 4 of its columns see 9 of the frame's.
    assert fit.cores[13].use["input_axons"] == 9 * 65 * 3
    assert fit.cores[13].use["synapse_bits"] == 81 * 64


def test_a_kernel_too_large_for_a_loihi2_core_is_split_by_channel():
    convolution = Convolution(np.ones((128, 3, 3, 128), int), (4, 4, 128))
    fit = check_fit(Graph("loihi2", [LifLayer("deep", convolution, 1)]))
    assert fit.fits
    assert [core.use["neurons"] for core in fit.cores] == [4 * 56, 4 * 56, 4 * 16]


@pytest.mark.parametrize(
    ("delay", "neurons", "bits"), [(0, 8192, 20), (3, 2048, 22), (62, 128, 26)]
)
def test_delays_take_bits_and_accumulators_on_loihi2(delay, neurons, bits):
    layer = LifLayer("late", Synapses.from_dense(ones(1, 8192), delays=delay), 1)
    first = place(Graph("loihi2", [layer]))[0]
    assert first.use["neurons"] == neurons
    assert first.use["synapse_bits"] == neurons // 64 * (bits + 1) * 64


def test_memory_follows_synapses():
    neurons, rng = 20_000, np.random.default_rng(0)
    targets = np.sort(rng.integers(0, neurons - 20, (neurons, 20))) + np.arange(20)
    loop = Synapses(
        neurons, np.arange(neurons + 1) * 20, targets.ravel(), ones(neurons, 20).ravel()
    )
    graph = Graph("loihi1", [LifLayer("loop", replace(loop, source="loop"), 1)])
    tracemalloc.start()
    fit = check_fit(graph, ())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.fits
    assert peak < 40 * targets.size


def test_one_neuron_may_fill_a_loihi2_core_to_its_limit():
    assert check_fit(chain(ones(12_000, 5), target="loihi2")).fits
    (breach,) = check_fit(chain(ones(12_001, 1), target="loihi2")).breaches
    assert breach.limit == "synapse_bits"


@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_each_neuron_that_is_read_takes_a_spike_counter(target):
    assert check_fit(chain(ones(2, 2700), target=target)).fits
    assert not check_fit(chain(ones(2, 2701), target=target)).fits
    graph = chain(ones(2, 4096), ones(4096, 8), target=target)
    assert check_fit(graph).fits
    (breach,) = check_fit(graph, read=None).breaches
    assert (breach.limit, breach.needed, breach.allowed) == ("spike_counters", 4104, 2700)


def test_the_outputs_are_read_and_a_voltage_takes_no_counter():
    layers = [
        LifLayer("a", Synapses.from_dense(ones(2, 30)), 1),
        LifLayer("b", Synapses.from_dense(ones(30, 7)), 1),
        SumLayer("sum", Synapses.from_dense(ones(7, 3000))),
    ]
    graph = Graph("loihi1", layers, outputs=["a", "sum"])
    assert (check_fit(graph).fits, check_fit(graph).spike_counters) == (True, 30)
    assert check_fit(graph, ["b", "b.current", "a.voltage"]).spike_counters == 7


def test_probes_take_output_axons():
    graph = chain(ones(1, 819), heard_by_five_cores(819))
    assert [core.use["output_axons"] for core in place(graph) if core.layer == 0] == [4095]
    read = [core.use["output_axons"] for core in place(graph, [0]) if core.layer == 0]
    assert read == [682 * 6, 137 * 6]
    pytest.importorskip("nengo_loihi")
    assert next(iter(adapter.loihi_model(graph, [0]).blocks)).n_neurons == 682


def test_the_zeros_of_a_dense_matrix_are_deployed():
    weights = ones(2, 10)
    weights[0, :2] = 0
    assert deployed_fan_out(Synapses.from_dense(weights)).tolist() == [10, 10]
    weights[0, 2] = 0
    assert deployed_fan_out(Synapses.from_dense(weights)).tolist() == [7, 10]
