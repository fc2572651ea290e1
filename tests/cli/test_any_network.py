"""`simulate`, and the commands that take any network as their model."""

import json

import numpy as np
import pytest
from support.cli import refusal, run, run_json
from support.graphs import random_input, random_network

from neurohdc import SpikingHDCClassifier, read_ts, simulate
from neurohdc.backends.deploy.folder import Deployment

pytest.importorskip("h5py")

GRAPH = random_network(1, "loihi2")
ROWS = random_input(GRAPH, 1, (60,)).to_raster()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    GRAPH.save("graph")
    np.save("in.npy", ROWS)
    return tmp_path


def test_simulate_saves_the_output_and_what_is_recorded(here):
    cases = ROWS.reshape(3, 20, -1)
    np.savez("in.npz", image=cases[..., :40], lines=cases[..., 40:], labels=[1, 2, 3])
    arguments = "simulate graph --input in.npz --out out.npz --plot a.png --record 0,layer4.current"
    summary = run_json(*arguments.split())
    expected, saved = simulate(GRAPH, cases, record=[0, "layer4.current"]), np.load("out.npz")
    for name, probe in (("output", GRAPH.outputs[0]), ("0", 0), ("layer4.current",) * 2):
        np.testing.assert_array_equal(saved[name], expected[probe])
    assert (summary["backend"], summary["steps"]) == ("fast", 60)
    assert summary["spikes"] == expected.spikes > 0
    assert summary["steps_per_second"] > 0
    assert "no input for labels" in summary["notes"][0]
    assert (here / "a.png").read_bytes().startswith(b"\x89PNG")


def test_bad_input_gets_one_message_and_writes_nothing(here):
    np.save("objects.npy", np.array([{}]), allow_pickle=True)
    np.save("narrow.npy", ROWS[:, :5])
    np.save("empty.npy", ROWS[:0])
    (here / "cut.npy").write_bytes((here / "in.npy").read_bytes()[:200])
    (here / "text.npy").write_text("0,1")
    for arguments, message in {
        "--input objects.npy": "objects.npy: is no .npy or .npz file of numbers",
        "--input cut.npy": "cut.npy: is no .npy",
        "--input text.npy": "text.npy: is no .npy",
        "--input absent.npy": "absent.npy: cannot be read",
        "--input narrow.npy": "narrow.npy: the graph has 47 inputs, not 5",
        "--input empty.npy": "empty.npy: has no steps",
        "--input in.npy --record nothing": "there is no layer 'nothing'",
        "--input in.npy --dt 0": "graph: is a graph file, which takes no --dt",
        "--input in.npy --compare": "is no NIR file",
        "--input in.npy --target loihi1": "runs only on loihi2",
    }.items():
        assert message in refusal("simulate", "graph", "--out", "out.npz", *arguments.split())
    assert not (here / "out.npz").exists()
    assert "belongs to the input" in refusal(
        "simulate", "graph", "--input", "in.npy", "--out", "in.npy"
    )
    (here / "trip.csv").write_text("time,x\n0,1\n")
    assert "only input spikes" in refusal(*["deploy", "trip.csv", "--model", "graph", "--out", "f"])


def test_a_netx_file_goes_through_every_command(real_data, here):
    folder = real_data / "networks"
    model = ["--model", folder / "oxford.net", "--reset-interval", 16]
    np.save("in.npy", np.load(folder / "oxford-spikes.npz")["input"][:40])
    assert run_json("check", *model)["fits"]
    assert run_json("deploy", "in.npy", *model, "--out", "f", "--timeout", 77)["steps"] == 40
    assert Deployment.load(here / "f").hardware.timeout == 77
    exported = run_json("export", *model, "--format", "netx", "--out", "again")
    assert exported["load_options"] == {"reset_interval": 16, "reset_offset": 0}
    pytest.importorskip("lava")
    result = run_json("verify", "in.npy", "--model", "again", "--backend", "lava")
    assert (result["mismatches"], result["steps"], result["spikes"] > 0) == (0, 40, True)


def test_a_nir_file_shows_its_notes_and_fires_with_the_exact_trace(real_data, here):
    folder = real_data / "networks"
    trace = np.loadtxt(folder / "lif_exact.csv", delimiter=",")
    np.save("in.npy", trace[:, :1])
    arguments = ["--input", "in.npy", "--out", "out.npz", "--dt", "1e-4", "--compare", "--json"]
    result = run("simulate", folder / "lif_norse.nir", *arguments)
    summary = json.loads(result.stdout)
    assert summary["comparison"]["layers"]
    assert result.stderr.splitlines() == [f"Note: {note}" for note in summary["notes"]] != []
    fired = np.flatnonzero(np.load("out.npz")["output"])
    np.testing.assert_allclose(fired, np.flatnonzero(trace[:, 2]), atol=1)


def test_a_saved_estimator_reads_a_ts_file_or_its_cases(real_data, here):
    (path,) = (real_data / "uea").rglob("RacketSports_TEST.ts")
    X, y = read_ts(path)
    fitted = SpikingHDCClassifier(n_neurons=32).fit(X, y)
    fitted.save("estimator")
    np.save("cases.npy", X)
    for data in (path, "cases.npy"):
        summary = run_json("deploy", data, "--model", "estimator", "--out", "f")
        assert summary["steps"] == fitted.network_.encode(X)[0].steps
        assert summary["data_seconds"] == X.shape[0] * X.shape[2]
    assert "channels" in refusal(
        "deploy", next((real_data / "uea").rglob("ERing_TRAIN.ts")), "--model", "estimator",
        "--out", "g",
    )  # fmt: skip
