"""`train` for the kinds that NengoDL trains, and the later commands on its model."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support.cli import refusal, run, run_json
from support.hosts import simulate_on_a_fresh_host
from support.uah import write_uah_set

SMALL = ["--kind", "spiking-nengo-dl", "--window", "20", "--set", "updates=200"]
LAYERS = ["filter", "hypervector", "hidden", "output"]

needs_vendors = pytest.mark.skipif(
    not (find_spec("nengo_dl") and find_spec("lava")), reason="needs NengoDL and Lava"
)


@pytest.fixture(scope="module")
def trained(trips, tmp_path_factory):
    """In a process of its own, since TensorFlow prints past Python, and only on import."""
    folder = tmp_path_factory.mktemp("nengo-dl")
    seen, unseen = write_uah_set(trips[:12], folder / "a"), write_uah_set(trips[12:], folder / "b")
    arguments = [seen, "--out", folder / "model.npz", "--test", unseen, "--vendor-windows", "2"]
    command = [sys.executable, "-m", "neurohdc", "train", *arguments, *SMALL, "--json"]
    # Importing TensorFlow in an earlier test has set its log level for all child processes.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout), unseen


@needs_vendors
def test_train_scores_each_stage_on_the_test_data(trained):
    result, unseen = trained
    conversion = result["conversion"]
    rate, spiking, _, ported, *vendors = conversion["stages"]
    assert [layer["name"] for layer in result["layers"]] == LAYERS
    assert (conversion["scored_on"], conversion["synthetic"]) == ("test", True)
    assert rate["f1"] > 0.5
    assert spiking["changed"] < 0.15 * spiking["windows"]
    assert ported["changed"] < 0.1 * ported["windows"]
    assert [(v["stage"], v["windows"], v["mismatches"]) for v in vendors] == [
        ("nengo-loihi", 2, 0),
        ("lava", 2, 0),
    ]
    predicted = run_json("predict", unseen, "--model", result["model"])["trips"]
    assert sum(len(trip["windows"]) for trip in predicted) == rate["windows"]


@needs_vendors
@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_the_model_fits_each_chip(trained, target):
    assert run_json("check", "--model", trained[0]["model"], "--target", target)["fits"]


@needs_vendors
@pytest.mark.environments
@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_its_deployed_folder_needs_only_its_requirements(trained, target, tmp_path):
    result, unseen = trained
    options = "--model", result["model"], "--target", target, "--max-windows", "1"
    run_json("deploy", next(unseen.glob("*/*")), *options, "--out", tmp_path / "job")
    measurement = simulate_on_a_fresh_host(tmp_path / "job", target, tmp_path)
    assert measurement.layers == LAYERS
    assert (measurement.mismatches, measurement.spikes > 1000) == (0, True)


@needs_vendors
def test_scores_on_the_training_data_are_called_that(trips_folder, tmp_path):
    result = run("train", trips_folder, "--out", tmp_path / "m.npz", *SMALL, "--vendor-windows", 0)
    assert result.exit_code == 0
    assert "F1 after each stage, on synthetic training windows" in result.stdout
    assert "The model has seen these windows" in result.stdout
    assert "lava" not in result.stdout


def test_test_data_is_refused_for_a_kind_without_stages(trips_folder, tmp_path):
    message = refusal("train", trips_folder, "--out", tmp_path / "m.npz", "--test", trips_folder)
    assert "evaluate --test" in message
    assert not (tmp_path / "m.npz").exists()
