"""Imported networks against snnTorch, Lava and the traces of the NIR paper."""

import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from neurohdc import simulate
from neurohdc.exchange.nir import convert_nir, from_nir
from neurohdc.lava_dl.calls import call

pytest.importorskip("h5py")
needs_lava = pytest.mark.skipif(not find_spec("lava"), reason="needs Lava")


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "nir_import.py"))


def test_the_single_lif_fires_with_the_exact_solution(real_data):
    inputs, _, exact = np.loadtxt(real_data / "networks" / "lif_exact.csv", delimiter=",").T
    fired = simulate(from_nir(real_data / "networks" / "lif_norse.nir"), inputs).output
    assert np.flatnonzero(fired).tolist() == np.flatnonzero(exact).tolist() != []


def test_the_papers_networks_open_with_the_defaults(real_data):
    graphs = {path.stem: from_nir(path) for path in (real_data / "networks").glob("*.nir")}
    shapes = {name: (x.inputs[0].shape, x.nodes[x.outputs[0]].shape) for name, x in graphs.items()}
    assert shapes == {
        "braille_noDelay_bias_zero": ((12,), (7,)),
        "braille_noDelay_noBias_subtract": ((12,), (7,)),
        "cnn_sinabs": ((2, 34, 34), (10,)),
        "lif_norse": ((1,), (1,)),
    }


@pytest.mark.environments
@pytest.mark.parametrize(
    ("name", "events", "cases", "reset", "share"),
    [
        ("cnn_sinabs", "moving_digit_events", 30, None, 0.9),
        ("braille_noDelay_bias_zero", "touch_events", 300, "zero", 0.95),
        ("braille_noDelay_noBias_subtract", "touch_events", 300, "subtract", 0.75),
    ],
)
def test_the_class_is_that_of_snntorch(name, events, cases, reset, share, benchmark, real_data):
    path = real_data / "networks" / f"{name}.nir"
    result = benchmark["agreement"](path, benchmark[events], cases, reset, {"no sample": {}})
    assert np.count_nonzero(result["wins"]) >= 6
    assert result["same_class"]["no sample"] >= share * cases
    # snnTorch subtracts otherwise than the float run after an overshoot of two thresholds.
    assert not reset or result["same_class_as_our_float_run"]["no sample"] >= 0.85 * cases


@pytest.mark.environments
@needs_lava
def test_a_network_trained_in_snntorch_keeps_its_accuracy_on_lava(benchmark, real_data):
    data = real_data / "sensors" / "qtdb.npz"
    result = benchmark["heartbeats"](data, updates=12, cases=30, steps=200, lava_cases=1)
    accuracy, on_lava = result["accuracy"], result["first_cases"]
    assert accuracy["float"] == pytest.approx(accuracy["snntorch"], abs=0.002)
    assert accuracy["fast"] == pytest.approx(accuracy["snntorch"], abs=0.01)
    assert "lava" in on_lava
    assert on_lava["values_that_differ_on_fast"] == 0


@needs_lava
def test_reset_by_subtraction_runs_on_lava(real_data, benchmark):
    path = real_data / "networks" / "braille_noDelay_noBias_subtract.nir"
    graph, spikes = from_nir(path, reset="subtract"), benchmark["touch_events"](0, 1, 40)
    lava, fast = (simulate(graph, spikes, backend).output for backend in ("lava", "fast"))
    assert fast.any()
    np.testing.assert_array_equal(lava, fast)


@pytest.mark.environments
def test_a_file_of_snntorchs_exporter_gives_snntorchs_spikes(tmp_path):
    script = Path(__file__).parents[1] / "support" / "snntorch_export.py"
    path, spikes = tmp_path / "a.nir", np.random.default_rng(0).random((200, 2, 8, 8)) < 0.3
    theirs = call(script, "run_and_export", path=str(path), spikes=spikes)["fired"]
    conversion = convert_nir(path, reset="subtract-next")
    assert 0.05 < theirs.mean() < 0.8
    np.testing.assert_array_equal(conversion.run_float(spikes)["output"], theirs)
    ours = simulate(conversion.graph, spikes).output
    np.testing.assert_allclose(ours.mean(axis=0), theirs.mean(axis=0), atol=0.03)
