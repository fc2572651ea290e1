import json

import numpy as np
import pytest

nir = pytest.importorskip("nir")

from support.nir_graphs import DT, chain, euler, graph_of, neurons  # noqa: E402

from neurohdc import simulate  # noqa: E402
from neurohdc.exchange.nir import RESETS, convert_nir, from_nir  # noqa: E402
from neurohdc.graph import Convolution, check_fit  # noqa: E402


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def affine(rng, outputs, inputs, size=0.4, bias=0.05):
    weight = rng.normal(size / 4, size, (outputs, inputs))
    return nir.Affine(weight, rng.normal(bias, bias, outputs))


def spikes(rng, *shape, steps=120):
    return rng.random((steps, *shape)) < 0.3


def departure(graph, inputs, **options):
    """Of the worst output from `euler`, which the float run must equal."""
    inputs = inputs if isinstance(inputs, dict) else {"input": inputs}
    conversion = convert_nir(graph, **options)
    expected, floats = euler(graph, inputs, conversion.reset), conversion.run_float(inputs)
    shares = []
    for name, ours in conversion.decode(
        simulate(conversion.graph, conversion.encode(inputs))
    ).items():
        theirs = expected[name]
        assert ours.shape == theirs.shape
        assert np.ptp(theirs) > 0
        assert ours.dtype != bool or 0.02 < theirs.mean() < 0.9
        np.testing.assert_allclose(floats[name], theirs, atol=1e-9)
        shares.append(np.abs(ours - theirs).sum() / np.abs(theirs).sum())
    return max(shares)


def notes_of(graph, **options):
    return " ".join(from_nir(graph, **options).notes)


@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
@pytest.mark.parametrize("kind", ["IF", "LIF", "CubaLIF", "I", "LI", "CubaLI"])
def test_each_neuron_answers_in_the_row_of_its_input(kind, target, rng):
    deep = [affine(rng, 9, 8), neurons("LIF", 9), affine(rng, 9, 9), neurons("LIF", 9)]
    graph = chain([8], *deep, affine(rng, 7, 9), neurons(kind, 7))
    inputs = spikes(rng, 8)  # only a sample tells how far an integrator must count
    assert departure(graph, inputs, target=target, sample=inputs if kind == "I" else None) < 0.02


def test_a_bias_starts_with_the_input_and_passes_through_the_current():
    relay = [nir.Linear(np.eye(1)), neurons("LIF", 1)]
    last = nir.Affine(np.zeros((1, 1)), np.array([0.3])), neurons("CubaLI", 1, keep_current=0.875)
    assert departure(chain([1], *relay, *relay, *last), np.zeros((6, 1))) < 0.001


@pytest.mark.parametrize("reset", RESETS)
@pytest.mark.parametrize("kind", ["LIF", "CubaLIF"])
def test_potentials_that_differ_by_neuron(kind, reset, rng):
    ranges = {"v_leak": (-70, -68), "v_reset": (-71, -68), "v_threshold": (-67.5, -65)}
    cells = neurons(kind, 12, **{k: rng.uniform(*x, 12) for k, x in ranges.items()})
    graph, inputs = chain([8], affine(rng, 12, 8, 1), cells), spikes(rng, 8)
    assert departure(graph, inputs, reset=reset, sample=inputs) < 0.03


@pytest.mark.parametrize("reset", RESETS)
@pytest.mark.parametrize("kind", ["IF", "LIF", "CubaLIF"])
def test_recurrence_under_each_reset(kind, reset, rng):
    first, back = (rng.integers(-3, 4, (10, n)) / 8 for n in (8, 10))
    nodes = chain([8], nir.Linear(first), neurons(kind, 10, v_threshold=1.01)).nodes
    graph = graph_of(nodes | {"back": nir.Linear(back)}, "input n0 n1 output", "n1 back n1")
    inputs = spikes(rng, 8)
    assert departure(graph, inputs, reset=reset, sample=inputs) < 0.03


def test_a_potential_that_only_meets_the_threshold_does_not_fire():
    graph = from_nir(chain([1], nir.Linear(np.ones((1, 1))), neurons("IF", 1, v_threshold=3)))
    assert np.flatnonzero(simulate(graph, np.ones(9)).output).tolist() == [3, 7]
    assert len(graph.layers[0].connections) == 1


def test_time_constants_split_a_layer_or_are_shared(rng):
    keep = rng.integers(100, 250, 20) / 256
    cells = [
        neurons("CubaLIF", 20, keep, keep[::-1]),
        affine(rng, 20, 20),
        neurons("LIF", 20, keep),
    ]
    graph, inputs = chain([8], affine(rng, 20, 8), *cells), spikes(rng, 8)
    assert departure(graph, inputs) < 0.03
    assert departure(graph, inputs, reset="subtract", sample=inputs) < 0.08
    assert "The leaks" not in notes_of(graph)
    shared = convert_nir(graph, max_groups=3)
    assert "runs as 3 layers" in shared.graph.notes[2]
    assert "The leaks of 'n1' are rounded" in shared.graph.notes[3]
    assert shared.compare(inputs).layers[0].cause == "leaks"


@pytest.mark.parametrize("kind", ["LI", "CubaLI"])
def test_neurons_that_do_not_fire_feed_others(kind, rng):
    filters = neurons(kind, 6, rng.integers(128, 230, 6) / 256)
    graph = chain([8], affine(rng, 6, 8), filters, affine(rng, 5, 6, 0.1), neurons("LI", 5))
    inputs = spikes(rng, 8)
    assert departure(graph, inputs, sample=inputs) < 0.01
    assert departure(graph, inputs) < 0.03


def conv(rng, shape, stride=1, padding=0, dilation=1, groups=1):
    kind = nir.Conv1d if len(shape) == 3 else nir.Conv2d
    weight, bias = rng.normal(0.05, 0.25, shape), rng.normal(0, 0.05, shape[0])
    return kind(None, weight, stride, padding, dilation, groups, bias)


@pytest.mark.parametrize(
    ("shape", "layers", "result", "shared"),
    [
        ((4, 9, 7), [((6, 2, 3, 2), (2, 1), (1, 0), (1, 2), 2)], (6, 5, 5), True),
        ((2, 6, 6), [((3, 2, 3, 3), 1, "same")], (3, 6, 6), True),
        ((2, 6, 6), [((3, 2, 2, 2), 1, "same")], (3, 6, 6), False),
        ((3, 11), [((4, 3, 3), 2, 1, 2)], (4, 5), True),
        ((2, 8, 8), [nir.SumPool2d, ((3, 2, 3, 3), 1, 1)], (3, 4, 4), True),
        ((2, 9, 9), [nir.SumPool2d, ((3, 2, 3, 3), 1, 1)], (3, 4, 4), False),
        ((2, 8, 8), [((3, 2, 3, 3), 1, 1), nir.AvgPool2d], (3, 4, 4), True),
    ],
)
def test_convolutions_and_pooling(shape, layers, result, shared, rng):
    pair = np.array([2, 2])
    nodes = [conv(rng, *x) if isinstance(x, tuple) else x(pair, pair, 0 * pair) for x in layers]
    graph, inputs = chain(shape, *nodes, neurons("LIF", result)), spikes(rng, *shape, steps=40)
    assert departure(graph, inputs) < 0.01
    assert departure(graph, inputs, weight_bits=8) < 0.08
    kernel, *_ = from_nir(graph, weight_bits=8).layers[-1].connections
    assert isinstance(kernel, Convolution) == shared


def test_branches_delays_and_several_ends(rng):
    nodes = {
        "left": nir.Input([2, 4]),
        "right": nir.Input([5]),
        "flat": nir.Flatten([2, 4], 0),
        "a": affine(rng, 6, 8),
        "a_cells": neurons("LIF", 6),
        "b": affine(rng, 6, 6),
        "b_cells": neurons("LIF", 6),
        "scale": nir.Scale(rng.uniform(0.3, 1, 6)),
        "c": affine(rng, 6, 5),
        "late": nir.Delay(np.array([0, 1, 2, 7, 61, 110]) * DT),
        "joined": neurons("CubaLIF", 6),
        "echo": nir.Delay(np.full(6, 3 * DT)),
        "read": affine(rng, 3, 6),
        "spikes": nir.Output([6]),
        "values": nir.Output([3]),
    }
    paths = (
        "left flat a a_cells b b_cells scale joined echo spikes",
        "right c late joined read values",
    )
    graph = graph_of(nodes, *paths, "a_cells joined")
    assert (
        departure(graph, {"left": spikes(rng, 2, 4, steps=300), "right": spikes(rng, 5, steps=300)})
        < 0.02
    )


def test_a_nested_graph_is_its_nodes(rng, tmp_path):
    first, cells, back = affine(rng, 6, 8), neurons("LIF", 6), affine(rng, 6, 6)
    ends = {"in": nir.Input([6]), "out": nir.Output([6])}
    inner = graph_of(ends | {"lif": cells, "w": back}, "in lif w lif out")
    outer = {"input": nir.Input([8]), "fc": first, "output": nir.Output([6])}
    deeper = graph_of(ends | {"rnn": inner}, "in rnn out")
    nir.write(tmp_path / "a.nir", graph_of(outer | {"block": deeper}, "input fc block output"))
    flat = graph_of(outer | {"lif": cells, "w": back}, "input fc lif w lif output")
    inputs = spikes(rng, 8)
    nested = simulate(from_nir(tmp_path / "a.nir"), inputs)["block.rnn.lif"]
    assert nested.any()
    np.testing.assert_array_equal(nested, simulate(from_nir(flat), inputs).output)


def loop_of_two(rng, *delay):
    nodes = chain(
        [8], affine(rng, 6, 8), neurons("LIF", 6), affine(rng, 6, 6), neurons("LIF", 6)
    ).nodes
    back = {"back": nir.Linear(rng.normal(0, 0.6, (6, 6)))} | dict(
        zip(["wait"], delay, strict=False)
    )
    return graph_of(nodes | back, "input n0 n1 n2 n3 output", " ".join(["n3", *back, "n1"]))


def test_a_loop_of_two_layers_is_late_unless_it_has_the_steps(rng):
    conversion, inputs = convert_nir(loop_of_two(rng)), spikes(rng, 8)
    assert "Feedback from 'n3' to 'n1' takes 2 steps, not 1" in " ".join(conversion.graph.notes)
    assert [layer.cause for layer in conversion.compare(inputs).layers] == ["delay", "delay"]
    waiting = loop_of_two(rng, nir.Delay(np.full(6, 2 * DT)))
    ours = simulate(from_nir(waiting), inputs).output
    waiting.nodes["wait"].delay -= DT  # `euler` gives the edge that goes back a step of its own
    assert np.sum(ours != euler(waiting, {"input": inputs})["output"]) < 0.02 * ours.sum()


@pytest.mark.parametrize("size", [0.001, 1, 5000])
def test_real_values_become_graded_spikes(size, rng):
    first = affine(rng, 10, 8)
    first.weight /= size
    graph, inputs = chain([8], first, neurons("LIF", 10)), rng.normal(0.3, 1, (200, 8)) * size
    assert departure(graph, inputs, sample=inputs) < 0.02
    scale = convert_nir(graph, sample=inputs).input_scales["input"]
    assert f"graded spikes: the value times {scale:.12g}" in notes_of(graph, sample=inputs)
    with pytest.raises(ValueError, match="import it with such values as the sample"):
        convert_nir(graph).encode(inputs)


def test_the_comparison_names_overflow_and_a_doubtful_reset(rng):
    graph = chain([1], nir.Linear(np.full((1, 1), 0.7)), neurons("IF", 1), neurons("I", 1))
    report = convert_nir(graph, sample=np.ones(8)).compare(np.ones(400))
    firing, summing = report.layers
    assert (firing.departure, firing.float_spikes, firing.cause) == (0, 200, None)
    assert firing.reset > 0.2
    assert summing.cause == "overflow"
    assert "can grow over many steps" in notes_of(graph, sample=np.ones(8))
    assert json.loads(json.dumps(report.summary()))["layers"][1]["cause"] == "overflow"
    assert "reset" in str(report)
    assert "reset" not in str(convert_nir(graph, reset="zero").compare(np.ones(9)))


def test_assumptions_are_noted_until_they_are_given(rng):
    nodes = affine(rng, 3, 8), nir.Delay(np.full(3, 1.3 * DT)), neurons("LIF", 3)
    notes = notes_of(chain([8], *nodes))
    for words in (
        "dt: 0.0001 is assumed",
        "how neurons reset",
        "by up to 0.3 of a step",
        "remainders",
    ):
        assert words in notes
    assert "does not say" not in notes_of(chain([8], *nodes), dt=DT, reset="zero")
    assert "does not say" not in notes_of(chain([8], *nodes, dt=DT, reset="subtract"))


def test_what_other_exporters_write():
    """Parameters without a shape, with a batch axis, in steps, or without a leak."""

    def fired(shape, *nodes, **options):
        graph = from_nir(chain(shape, *nodes), **options)
        rows = simulate(graph, np.ones((12, *shape))).output
        return np.flatnonzero(rows.reshape(12, -1)[:, 0]).tolist()

    one, weights = np.float32(1), nir.Linear(np.full((3, 2), 0.2))
    norse = nir.LIF(tau=one / 100, r=one, v_leak=0 * one, v_threshold=one / 10)
    assert fired([2], weights, norse, dt=1e-3) == [2, 5, 8, 11]
    sinabs = nir.LIF(tau=10 * one, r=one, v_leak=0 * one, v_threshold=one / 10)
    assert fired([1, 2], weights, sinabs) == [2, 5, 8, 11]
    batched = nir.IF(np.ones((4, 3)), np.ones((4, 3)))
    assert fired([2], weights, batched) == fired([2], weights, batched, dt=DT) == [2, 5, 8, 11]
    snntorch = nir.LIF(tau=one * np.inf, r=one * np.inf, v_leak=0 * one, v_threshold=one)
    assert fired([2], weights, snntorch) == [2, 5, 8, 11]
    rockpool = neurons("CubaLIF", 3, tau_mem=0.02, tau_syn=0.01, r=20 * np.exp(-0.05), w_in=1)
    assert convert_nir(chain([2], weights, rockpool)).dt == 1e-3


@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_without_a_sample_no_input_can_overflow(target, rng):
    layers = affine(rng, 30, 200), neurons("CubaLIF", 30), affine(rng, 5, 30), neurons("LI", 5)
    fit = check_fit(from_nir(chain([200], *layers), target=target))
    assert fit.breaches + fit.overflows == []
