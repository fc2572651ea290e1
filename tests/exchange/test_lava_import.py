"""Lava networks, imported and run on the fast simulator, against Lava's own runs."""

import logging
import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.chips import needs

from neurohdc.backends.lava import import_lava
from neurohdc.errors import GraphError, InputError
from neurohdc.exchange.lava import from_lava
from neurohdc.graph import Graph
from neurohdc.simulation import simulate

SCRIPT = Path(__file__).parents[1] / "support" / "lava_users" / "networks.py"
NETWORKS = [
    "recurrent", "sign_modes", "convolutional", "sigma_delta", "resonators", "joined",
    "hierarchical", "blocks",
]  # fmt: skip


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each network was imported twice before Lava ran it, so the import left it whole."""
    needs("lava")
    folder = tmp_path_factory.mktemp("lava")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, SCRIPT, folder]
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as script:
        try:
            assert script.wait(timeout=240) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
    return folder


def recorded(runs, name, side):
    with np.load(runs / f"{name}.npz") as data:
        return {key.split()[1]: data[key] for key in data if key.startswith(side)}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_sink_is_met_step_for_step(runs, name):
    run = simulate(Graph.load(runs / f"{name}.graph"), recorded(runs, name, "input"))
    sinks = recorded(runs, name, "output").values()
    for ours, lavas in zip(run.outputs.values(), sinks, strict=True):
        assert np.ptp(lavas) > 0
        assert ours.shape == lavas.shape
        np.testing.assert_array_equal(ours, lavas)


def test_a_network_that_has_run_is_imported_too(runs):
    graph = Graph.load(runs / "after the run.graph")
    inputs = {key: x for name in NETWORKS for key, x in recorded(runs, name, "input").items()}
    sinks = [x for name in NETWORKS for x in recorded(runs, name, "output").values()]
    *outputs, _ = simulate(graph, inputs).outputs.values()
    for ours, lavas in zip(outputs, sinks, strict=True):
        np.testing.assert_array_equal(ours, lavas)
    assert "Var.set" in graph.notes[-1]


def test_layers_have_the_names_of_their_processes(runs):
    names = [[x.name for x in Graph.load(runs / f"{n}.graph").layers] for n in NETWORKS]
    assert names[0] == ["hidden", "out"]
    assert names[-2] == ["first.lif", "first_2.lif"]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("recurrent", "Dense 'clipped': Lava changes"),
        ("recurrent", "DelayDense 'back': Lava drops the"),
        ("sign_modes", "Dense 'fractions': Lava drops the fractions of its weights"),
        ("convolutional", "Conv 'conv': Lava's simulator ignores its weight_exp of 2"),
    ],
)
def test_what_lava_changes_is_noted(runs, name, note):
    assert any(each.startswith(note) for each in Graph.load(runs / f"{name}.graph").notes)


@pytest.fixture
def lava(monkeypatch):
    needs("lava")
    import_lava()
    monkeypatch.setattr(logging.getLogger(), "handlers", [])  # each process adds one
    classes = {}
    for module in ("lif", "dense", "monitor", "rf", "sdn"):
        classes |= vars(import_module(f"lava.proc.{module}.process"))
    source, sink = (import_module(f"lava.proc.io.{x}").RingBuffer for x in ("source", "sink"))
    return SimpleNamespace(**classes, Source=source, Sink=sink)


def fed(lava, neurons, weight=2, **settings):
    source = lava.Source(data=np.ones((2, 5), int))
    dense = lava.Dense(weights=np.eye(2) * weight, name="synapses", **settings)
    source.s_out.connect(dense.s_in)
    dense.a_out.connect(neurons.in_ports.members[0])
    return dense


def test_concatenated_ports_keep_their_places(lava):
    """Lava 0.10 builds these, but cannot run them."""
    rng = np.random.default_rng(0)
    data = [rng.integers(0, 2, (2, columns, 9)) for columns in (1, 3)]
    left, right = (lava.Source(data=each) for each in data)
    weights = 2 * rng.integers(-50, 50, (3, 8))
    dense, sink = lava.Dense(weights=weights), lava.Sink(shape=(11,), buffer=9)
    joined = left.s_out.concat_with(right.s_out, axis=1).flatten()
    joined.connect(dense.s_in)
    both = lava.Sigma(shape=(8,))
    joined.connect(both.a_in)
    dense.a_out.concat_with(both.s_out, axis=0).connect(sink.a_in)

    inputs = {x.name: np.moveaxis(x.data.init, -1, 0) for x in (left, right)}
    output = simulate(from_lava(dense), inputs).output
    rows = np.concatenate(data, axis=1).reshape(8, 9).T
    np.testing.assert_array_equal(output[1:, :3], rows[:-1] @ weights.T)
    np.testing.assert_array_equal(output[:, 3:], rows.cumsum(axis=0))


def test_an_exact_network_has_no_notes_and_runs_on_either_target(lava):
    lif, sink = lava.LIF(shape=(2,), du=4095, dv=0, vth=3), lava.Sink(shape=(2,), buffer=5)
    lif.s_out.connect(sink.a_in)
    graph = from_lava(fed(lava, lif))
    assert (graph.notes, graph.outputs, graph.lags) == ((), (lif.name,), (0,))
    assert Graph("loihi1", graph.layers, graph.inputs).n_inputs == 2


def test_neurons_alone_run_without_input(lava):
    graph = from_lava(lava.LIF(shape=(1,), bias_mant=3, bias_exp=6, vth=10, name="clock"))
    assert np.flatnonzero(simulate(graph, 8).output).tolist() == [3, 7]
    assert "the output is 'clock'" in graph.notes[0]
    assert "fixed_pt" in graph.notes[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"du": 0.1}, "LIF 'cells': its du is 0.1, so this is a floating-point network; scale"),
        ({"vth": 1.0}, "its vth is 1.0, so this is a floating-point"),
        ({"bias_mant": 0.5}, "it has 0.5 in its bias_mant, so this is a floating-point"),
        ({"v": [0, 3]}, "LIF 'cells': its v does not start at 0"),
        ({"vth": np.array([3, 4])}, "its vth differs by neuron; make one process for each"),
        ({"vth": 2**17}, "LIF 'cells': .*threshold is 131072, but must be from 0 to 131071"),
    ],
)
def test_neurons_that_a_graph_cannot_hold_are_refused(lava, settings, message):
    with pytest.raises(GraphError, match=message):
        from_lava(fed(lava, lava.LIF(shape=(2,), name="cells", **settings)))


def test_other_processes_are_refused_by_name(lava):
    class Adaptive(lava.LIF):
        pass

    watched = lava.LIF(shape=(2,))
    lava.Monitor().probe(watched.v, 5)
    rule = import_module("lava.proc.learning_rules.stdp_learning_rule").STDPLoihi(1, 1, -1, 9, 9)
    learning = lava.LearningDense(weights=np.eye(2), learning_rule=rule, name="plastic")
    for neurons, message in [
        (Adaptive(shape=(2,), name="own"), "Adaptive 'own': build it from LIF, LIFReset"),
        (lava.TernaryLIF(shape=(2,), name="three"), "TernaryLIF 'three'"),
        (lava.RF(shape=(2,), period=7, alpha=0.1), "RF 'Process_.*use RFZero"),
        (watched, "Monitor 'Process_.*record="),
        (learning, "LearningDense 'plastic': a graph does not learn"),
    ]:
        with pytest.raises(GraphError, match=message):
            from_lava(fed(lava, neurons))


def test_fractional_weights_loops_of_wires_and_other_objects_are_refused(lava):
    with pytest.raises(GraphError, match=r"Dense 'synapses': it has 0\.25 in its weights"):
        from_lava(fed(lava, lava.LIF(shape=(2,)), weight=0.25))
    lif = lava.LIF(shape=(2,), name="self")
    lif.s_out.connect(lif.a_in)
    with pytest.raises(GraphError, match="'self' are wired in a loop"):
        from_lava(lif)
    with pytest.raises(InputError, match="not OutPort"):
        from_lava(lif.s_out)
