"""Worst-case register overflow, against the errors of nengo-loihi's emulator."""

from dataclasses import replace

import numpy as np
import pytest
from support.graphs import chain, ones, random_graph, random_resonator_graph

from neurohdc.backends import nengo_loihi as adapter
from neurohdc.graph import (
    Convolution,
    Graph,
    Input,
    LifLayer,
    SigmaDeltaLayer,
    SumLayer,
    Synapses,
    check_fit,
)
from neurohdc.report.cores import fit_text

# nengo-loihi's emulator fills integer arrays with NaN before it sets them.
pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")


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


def test_a_convolution_overflows_like_its_synapses():
    kernel = np.random.default_rng(0).integers(60, 128, (2, 3, 3, 30))
    convolution = Convolution(kernel, (4, 4, 30))
    shared, listed = (
        check_fit(Graph("loihi2", [LifLayer("a", each, 1)])).overflows
        for each in (convolution, convolution.expanded())
    )
    assert shared == listed != []


def test_graded_input_is_named_and_not_warned_about():
    weights = Synapses.from_dense(127 * ones(300, 300))
    layers = [SigmaDeltaLayer("changes", weights, 1), SumLayer("sum", weights)]
    fit = check_fit(Graph("loihi2", layers, [Input("frame", 300, graded=True)]))
    assert (fit.overflows, fit.graded_input) == ([], ["changes", "sum"])
    assert "No input can overflow" not in fit_text(fit)


def test_extreme_graphs_are_flagged():
    assert check_fit(random_graph(1, "loihi2", extreme=True)).overflows
    bank = random_resonator_graph(0).layers[0]
    for scale, needed in (0.9, []), (1.1, [None]):
        cos, sin = (
            np.clip(part * scale, -32768, 32768).astype(int) for part in (bank.cos, bank.sin)
        )
        fit = check_fit(Graph("loihi2", [replace(bank, cos=cos, sin=sin)]))
        assert [overflow.needed for overflow in fit.overflows] == needed
