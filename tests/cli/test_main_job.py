import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support.cli import refusal, run, run_json
from support.uah import write_uah_trip

from neurohdc import StyleModel, errors, synthetic_trips
from neurohdc.backends.fast import FastBackend
from neurohdc.evaluation.verification import verify
from neurohdc.storage import load_state, save_state


@pytest.fixture
def trip_folder(trips, tmp_path):
    return write_uah_trip(trips[0], tmp_path / "data")


def test_a_trained_model_labels_a_trip_that_has_no_label_in_its_name(trips_folder, trips, tmp_path):
    trained = run_json("train", trips_folder, "--out", tmp_path / "model")
    assert (trained["classes"], trained["synthetic"]) == (["aggressive", "drowsy", "normal"], True)
    nameless = write_uah_trip(trips[2], tmp_path, "monday")
    result = run_json("predict", nameless, "--model", tmp_path / "model")
    (trip,) = result["trips"]
    assert (result["backend"], trip["trip"], trip["label"]) == ("fast", "monday", trips[2].label)
    np.testing.assert_allclose(np.diff([window["end"] for window in trip["windows"]]), 10)


def test_one_file_serves_both_targets(model, model_path, trips):
    expected = model.predict(trips).probabilities
    for target in ("loihi1", "loihi2"):
        found = StyleModel.load(model_path).predict(trips, target=target).probabilities
        np.testing.assert_array_equal(found, expected)


def test_verify_reports_what_really_ran(trip_folder, model_path):
    pytest.importorskip("nengo_loihi")
    result = run_json("verify", trip_folder, "--model", model_path, "--backend", "nengo-loihi")
    assert (result["backend"], result["target"], result["mismatches"]) == (
        "nengo-loihi",
        "loihi1",
        0,
    )
    assert result["spikes"] > result["steps"] > 1000


def test_verify_notices_a_single_wrong_spike(model, trips):
    class Faulty(FastBackend):
        def run(self, *arguments, **options):
            result = super().run(*arguments, **options)
            result.outputs[1][5, 2] ^= True
            return result

    spikes, _ = model.network.encode(model.framing.cut(trips[:1]).windows)
    result = verify(model.network.graph(), spikes, Faulty())
    assert [layer.mismatches for layer in result.layers] == [0, 1, 0]


def test_a_missing_extra_gives_its_install_command(trip_folder, model_path, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    message = refusal("verify", trip_folder, "--model", model_path, "--backend", "lava")
    assert 'pip install ".[lava]"' in message


def test_an_empty_folder(tmp_path, model_path):
    assert "holds no recordings" in refusal("train", tmp_path, "--out", tmp_path / "model")
    assert str(tmp_path) in refusal("predict", tmp_path, "--model", model_path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: text[:900] + b"\xff\0" + text, "garbled"),
    ],
)
def test_a_damaged_recording(trip_folder, model_path, damage, cause):
    path = trip_folder / "RAW_ACCELEROMETERS.txt"
    path.write_bytes(damage(path.read_bytes()))
    message = refusal("predict", trip_folder, "--model", model_path)
    assert str(path) in message
    assert cause in message


def test_a_missing_sensor(trips_folder, model_path, tmp_path):
    trip_folder = write_uah_trip(synthetic_trips(1, minutes=2, seed=9)[0], tmp_path)
    (trip_folder / "PROC_LANE_DETECTION.txt").unlink()
    assert "PROC_LANE_DETECTION" in refusal("predict", trip_folder, "--model", model_path)
    assert "lane_offset" in refusal("train", trips_folder, trip_folder, "--out", tmp_path / "model")


def test_a_trip_shorter_than_a_window(tmp_path, model_path):
    short = write_uah_trip(synthetic_trips(1, minutes=0.5)[0], tmp_path)
    (trip,) = run_json("predict", short, "--model", model_path)["trips"]
    assert (trip["label"], trip["distance_km"] > 0) == ("unknown", True)
    assert "shorter than one window of 60 s" in trip["reason"]


def test_a_single_class(trips, tmp_path):
    for trip in trips:
        write_uah_trip(replace(trip, label="normal"), tmp_path / trip.name)
    assert "two or more classes" in refusal("train", tmp_path, "--out", tmp_path / "model")
    assert "two or more classes" in refusal("evaluate", tmp_path)


def test_a_damaged_or_newer_model(trip_folder, model_path, tmp_path):
    path, state = tmp_path / "model", load_state(model_path, "model", 2, dict)
    path.write_bytes(model_path.read_bytes()[:5000])
    assert f"{path}: is damaged" in refusal("predict", trip_folder, "--model", path)
    save_state(path, "model", 3, state)
    assert "newer neurohdc" in refusal("predict", trip_folder, "--model", path)
    state["network"]["graphs"][0]["layers"][0]["synapses"][0]["targets"][0] = 10**6
    save_state(path, "model", 2, state)
    assert "is damaged" in refusal("predict", trip_folder, "--model", path)


def test_an_interrupted_train_leaves_the_earlier_model(
    trips_folder, model_path, tmp_path, monkeypatch
):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    out = shutil.copy(model_path, tmp_path / "model")
    monkeypatch.setattr(os, "fsync", interrupt)
    result = run("train", trips_folder, "--out", out, "--seed", 1)
    assert (result.exit_code, result.stderr) == (130, "Interrupted.\n")
    assert out.read_bytes() == model_path.read_bytes()
    assert list(tmp_path.iterdir()) == [out]


def test_help_imports_no_heavy_package():
    command = [sys.executable, "-X", "importtime", "-m", "neurohdc", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "pandas", "sklearn", "matplotlib", "rich"}
