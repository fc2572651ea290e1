"""Placement and limits, against nengo-loihi's own count, validator and overflow errors."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.graphs import random_graph, random_resonator_graph

from neurohdc.backends import nengo_loihi as adapter
from neurohdc.errors import GraphError
from neurohdc.graph import Core, Graph, LifLayer, Synapses, check_fit, deployed_fan_out, place

# nengo-loihi's emulator fills integer arrays with NaN before it sets them.
pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")

# nengo-loihi's names for the resources of a core.
RESOURCES = {
    "compartments": "neurons",
    "in-axons": "input_axons",
    "out-axons": "output_axons",
    "synapses": "synapse_bits",
}


def chain(*matrices, target="loihi1", exponent=0, **neurons):
    layers = [
        LifLayer(
            f"l{i}", Synapses.from_dense(w, exponent), 100, np.zeros(w.shape[1], int), **neurons
        )
        for i, w in enumerate(matrices)
    ]
    return Graph(target, layers)


def ones(sources, targets):
    return np.ones((sources, targets), np.int8)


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
    for core, block in zip(place(graph, ()), adapter.loihi_model(graph, ()).blocks, strict=True):
        assert core.use == {RESOURCES[name]: n for name, (n, _) in block.utilization().items()}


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
    unsplit = [Core(0, 0, most + 1, {}), *place(above)[2:]]
    monkeypatch.setattr(adapter, "place", lambda graph, read: unsplit)
    assert not vendor_accepts(above)
    block = next(iter(adapter.loihi_model(above).blocks))
    over = [RESOURCES[name] for name, (used, limit) in block.utilization().items() if used > limit]
    assert over == [resource]


@pytest.mark.parametrize(
    ("limit", "make", "most"),
    [("input_axons", lambda n: [ones(n, 2)], 4096), ("cores", lambda n: [ones(1, 1)] * n, 128)],
)
def test_both_sides_of_the_limits_that_splitting_cannot_mend(limit, make, most):
    below, above = chain(*make(most)), chain(*make(most + 1))
    assert check_fit(below).fits
    assert vendor_accepts(below)
    (breach,) = check_fit(above).breaches
    assert (breach.limit, breach.needed, breach.allowed) == (limit, most + 1, most)
    assert not vendor_accepts(above)


def test_every_breach_is_listed_with_a_remedy():
    fit = check_fit(chain(ones(16385, 1), *[ones(1, 1)] * 128))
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


def vendor_overflows(graph, steps=300):
    """Whether nengo-loihi's emulator overflows while every input fires."""
    pytest.importorskip("nengo_loihi")
    from nengo.exceptions import SimulationError
    from nengo_loihi.emulator import EmulatorInterface

    model = adapter.loihi_model(graph)
    for step in range(1, steps):
        next(iter(model.inputs)).add_spikes(step, np.arange(graph.n_inputs))
    try:
        type("Strict", (EmulatorInterface,), {"strict": True})(model).run_steps(steps)
    except SimulationError:
        return True
    return False


@pytest.mark.parametrize(
    ("register", "safe", "unsafe", "settings"),
    [
        ("accumulator", [127], [127, 1], {"exponent": 7}),
        ("accumulator", [-127], [-127, -2], {"exponent": 7}),
        ("current", [31], [33], {"exponent": 7, "current_decay": 255}),
    ],
)
def test_worst_case_overflow_agrees_with_the_emulator(register, safe, unsafe, settings):
    for weights, overflows in (safe, []), (unsafe, [register]):
        graph = chain(np.array(weights)[:, None], **settings)
        fit = check_fit(graph)
        assert fit.fits
        assert [overflow.limit for overflow in fit.overflows] == overflows
        assert vendor_overflows(graph) == bool(overflows)


def test_the_bias_counts_towards_the_current_on_loihi1_alone():
    graph = chain(np.array([[31]]), exponent=7, current_decay=255)
    graph = replace(graph, layers=[replace(graph.layers[0], bias=[4095], bias_exponent=7)])
    assert [overflow.limit for overflow in check_fit(graph).overflows] == ["current"]
    assert vendor_overflows(graph)
    assert check_fit(replace(graph, target="loihi2")).overflows == []


def test_extreme_graphs_are_flagged():
    assert check_fit(random_graph(1, "loihi2", extreme=True)).overflows
    bank = random_resonator_graph(0).layers[0]
    for scale, needed in (0.9, []), (1.1, [None]):
        cos, sin = (
            np.clip(part * scale, -32768, 32768).astype(int) for part in (bank.cos, bank.sin)
        )
        fit = check_fit(Graph("loihi2", [replace(bank, cos=cos, sin=sin)]))
        assert [overflow.needed for overflow in fit.overflows] == needed
