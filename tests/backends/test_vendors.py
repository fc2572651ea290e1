"""Lava and nengo-loihi against the written semantics, spike by spike."""

import subprocess
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest
from support.chips import VENDORS, needs, vendor_backend
from support.graphs import random_graph, random_resonator_graph, random_spikes
from support.reference import reference_rasters

from neurohdc.backends import get_backend
from neurohdc.errors import GraphError
from neurohdc.graph import Graph, LifLayer, Spikes, Synapses, place


def assert_exact(run, graph, spikes):
    for got, wanted in zip(run.outputs, reference_rasters(graph, spikes), strict=True):
        assert wanted.any()
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("name", VENDORS)
@pytest.mark.parametrize(("seed", "extreme"), [(0, False), (1, True), (2, True)])
def test_random_graphs_are_exact_and_quiet(name, seed, extreme, capfd):
    graph, spikes = random_graph(seed, VENDORS[name], extreme), random_spikes(seed, (90, 1, 0, 40))
    reports = []
    run = vendor_backend(name).run(graph, spikes, progress=lambda *done: reports.append(done))
    assert_exact(run, graph, spikes)
    assert (run.backend, run.steps, run.chip, run.outputs[0].dtype) == (name, 131, None, bool)
    assert run.seconds > 0
    assert reports == sorted(reports)
    assert reports[-1] == (131, 131)
    assert capfd.readouterr() == ("", "")


def test_overflowing_resonators_are_exact():
    graph, spikes = random_resonator_graph(0, extreme=True), random_spikes(0)
    run = vendor_backend("lava").run(graph, spikes)
    assert_exact(run, graph, spikes)
    assert run.outputs[0].dtype == np.int32


@pytest.mark.parametrize("name", VENDORS)
def test_sparse_dense_and_empty_layers_split_over_cores_are_exact(name):
    rng = np.random.default_rng(3)
    sparse = rng.integers(-127, 128, (24, 1300)) * (rng.random((24, 1300)) < 0.2)
    sparse[5] = 0
    dense = rng.integers(-127, 128, (1300, 100))
    layers = [
        LifLayer("sparse", Synapses.from_dense(sparse), 400, np.zeros(1300, int)),
        LifLayer("dense", Synapses.from_dense(dense), 900, np.zeros(100, int), voltage_decay=900),
        LifLayer("empty", Synapses.from_dense(np.zeros((100, 2), int)), 9, [4, 2], voltage_decay=0),
    ]
    graph, spikes = Graph(VENDORS[name], layers), random_spikes(3, (20, 9))
    assert [core.layer for core in place(replace(graph, target="loihi1"))] == [0, 0, 1, 1, 2]
    assert_exact(vendor_backend(name).run(graph, spikes), graph, spikes)


@pytest.mark.parametrize("name", VENDORS)
def test_counts_over_a_long_episode_and_many_short_ones(name):
    graph, spikes = random_graph(4, VENDORS[name]), random_spikes(4, (1100, *[3] * 30))
    spans = np.array([[0, 1190], [1000, 1050], [7, 7], [1099, 1104], [1189, 1190]])
    run = vendor_backend(name).count(graph, spikes, spans, layers=(-1, 0, 0))
    rasters = reference_rasters(graph, spikes)
    for counts, layer in zip(run.outputs, (-1, 0, 0), strict=True):
        wanted = [rasters[layer][start:stop].sum(axis=0) for start, stop in spans]
        np.testing.assert_array_equal(counts, wanted)


@pytest.mark.parametrize("name", VENDORS)
def test_no_input_gives_empty_rasters(name):
    graph = random_graph(0, VENDORS[name])
    run = vendor_backend(name).run(graph, Spikes.from_raster(np.zeros((0, 24))), layers=[1])
    assert run.outputs[0].shape == (0, graph.layers[1].size)


def test_the_other_target_is_refused():
    needs("lava")
    with pytest.raises(GraphError, match="runs loihi2, not loihi1"):
        get_backend("lava").run(random_graph(0, "loihi1"), random_spikes(0))


def test_a_script_without_a_main_guard_uses_the_backend_and_then_the_processes(tmp_path):
    """The start method is fixed first, as numba and joblib fix it."""
    needs("lava")
    script = f"""
        import multiprocessing, sys
        multiprocessing.get_start_method()
        sys.path[:] = {sys.path!r}
        import numpy as np
        from support.graphs import random_graph, random_spikes
        from neurohdc.backends import get_backend
        from neurohdc.backends.lava import lava_network

        graph, spikes = random_graph(0, "loihi2"), random_spikes(0, (20,))
        expected = get_backend("lava").run(graph, spikes).outputs[-1]
        network = lava_network(graph)

        from lava.magma.core.run_conditions import RunSteps
        from lava.magma.core.run_configs import Loihi2SimCfg
        from lava.proc.io import sink, source

        player = source.RingBuffer(data=spikes.to_raster().T)
        recorder = sink.RingBuffer(shape=network.s_out.shape, buffer=23)
        network.connect_from(player.s_out)
        network.s_out.connect(recorder.a_in)
        player.run(RunSteps(23), Loihi2SimCfg(select_tag="fixed_pt"))
        recorded = recorder.data.get().T[3:]
        player.stop()
        print(expected.any() and np.array_equal(recorded, expected))
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert result.stdout == "True\n", result.stderr
