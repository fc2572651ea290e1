import csv
import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from support.cli import refusal, run, run_json
from support.trips import only_rows, with_channels
from support.uah import write_uah_trip

from neurohdc import Recipe, StyleModel, predict, read_trips
from neurohdc.data.writing import write_car_frame


@pytest.fixture(scope="module")
def folder(trips, tmp_path_factory):
    return write_uah_trip(trips[0], tmp_path_factory.mktemp("one"))


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_holds_the_decisions_of_the_model(folder, model, model_path):
    result = run_json("predict", folder, "--model", model_path)
    prediction = model.predict(read_trips(folder))
    (trip,) = result["trips"]
    assert (result["backend"], result["synthetic"], result["licence"]) == ("fast", True, None)
    assert result["steps_per_second"] > 0
    assert (trip["trip"], trip["label"]) == (folder.name, prediction.trip_labels[0])
    assert [window["label"] for window in trip["windows"]] == prediction.labels.tolist()
    assert [(w["start"], w["end"]) for w in trip["windows"][:2]] == [(0, 60), (10, 70)]
    assert predict(folder, model_path)[0].to_json()["windows"] == trip["windows"]


def test_the_terminal_shows_style_over_time_and_the_licence(trips, tmp_path):
    halting = with_channels(trips[0], speed=lambda speed: speed * (trips[0].time < 90))
    one = run("predict", write_uah_trip(halting, tmp_path)).stdout
    assert all(text in one for text in ("0:00", "2:30", "parked", "non-commercial", "synthetic"))
    write_uah_trip(trips[1], tmp_path)
    marks = {"unknown": ".", "normal": "N", "drowsy": "D", "aggressive": "A"}
    for result in predict(tmp_path):
        assert "".join(marks[w.label] for w in result.windows) in run("predict", tmp_path).stdout


def test_no_abstain_gives_every_window_a_style(trips, tmp_path):
    parked = write_uah_trip(with_channels(trips[0], speed=lambda speed: 0 * speed), tmp_path)
    assert run_json("predict", parked)["trips"][0]["reason"].startswith("parked")
    assert run_json("predict", parked, "--no-abstain")["trips"][0]["coverage"] == 1


def test_sensors_picks_the_packaged_model(folder, model_path):
    result = run_json("predict", folder, "--sensors", "phone")
    assert result["trips"][0]["model"] == "uah-phone-noncommercial"
    assert "--model" in refusal("predict", folder, "--sensors", "phone", "--model", model_path)


def test_a_missing_channel_or_a_short_trip_is_named(trips, model_path, tmp_path):
    table = tmp_path / "drive.csv"
    write_car_frame(with_channels(trips[0], speed=None), table)
    assert "lacks the channels speed" in run_json("predict", table)["trips"][0]["reason"]
    assert f"{table}: lacks the channels speed" in refusal("predict", table, "--model", model_path)
    write_car_frame(only_rows(trips[0], slice(100)), table)
    (short,) = run_json("predict", table)["trips"]
    assert short["reason"].startswith("shorter than one window")
    assert short["distance_km"] == pytest.approx(trips[0].channels["speed"][:100].sum() / 1e4, 0.02)
    assert predict(only_rows(trips[0], slice(100)), model_path)[0].reason == short["reason"]


def test_csv_keeps_users_text_as_text(trips, model, tmp_path):
    names = ["=1+1", "@a", "x;-2", 'ünï,"code"']
    frames = [pd.DataFrame({"trip": n, "time": trips[0].time, **trips[0].channels}) for n in names]
    pd.concat(frames).to_csv(tmp_path / "trips.csv", index=False)
    replace(model, classes=("+a", "-b", "=c")).save(tmp_path / "model.npz")
    out = tmp_path / "windows.csv"
    result = run_json(
        "predict", tmp_path / "trips.csv", "--model", tmp_path / "model.npz", "--csv", out
    )
    rows = read_csv(out)
    assert list(dict.fromkeys(row["trip"] for row in rows)) == ["'=1+1", "'@a", "x;'-2", names[3]]
    windows = [window for trip in result["trips"] for window in trip["windows"]]
    assert [row["label"] for row in rows] == [f"'{window['label']}" for window in windows]
    assert [float(row["p_=c"]) for row in rows] == [w["probabilities"]["=c"] for w in windows]


def test_no_output_overwrites_an_input_or_a_strangers_file(trips, model, tmp_path):
    table, model_path = tmp_path / "drive.csv", tmp_path / "model.npz"
    write_car_frame(trips[0], table, everything=True)
    model.save(model_path)
    (tmp_path / "trips.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "belongs to the input" in refusal("predict", table, "--csv", table)
    assert "the input" in refusal("predict", table, "--model", model_path, "--report", model_path)
    assert "not an earlier result" in refusal("predict", table, "--out", tmp_path)
    assert "use --csv" in refusal("predict", table, "--out", tmp_path / "a.csv")
    assert "cannot be written" in refusal("predict", table, "--json", "--report", table / "a.html")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_model_that_does_not_spike_abstains_too(trips, tmp_path):
    model = Recipe("spect-knn", "phone").train(trips[:6])
    model.save(tmp_path / "model.npz")
    parked = with_channels(trips[0], speed=lambda speed: 0 * speed)
    driven, stood = predict([trips[0], parked], StyleModel.load(tmp_path / "model.npz"))
    assert (driven.backend, driven.coverage, stood.label) == ("cpu", 1, "unknown")


def test_a_warm_run_imports_little_and_compiles_nothing(folder):
    run_json("predict", folder)
    script = """
import json, sys
from numba.core import event
from neurohdc.cli.main import main
with event.install_recorder("numba:compile") as compiled:
    main(["predict", sys.argv[1]], standalone_mode=False)
print(json.dumps([len(compiled.buffer), list(sys.modules)]))
"""
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, check=True)
    compiled, modules = json.loads(done.stdout.splitlines()[-1])
    # Numba itself imports scipy.linalg.
    heavy = {"sklearn", "pandas", "matplotlib", "joblib", "scipy.signal", "scipy.stats"}
    assert (compiled, heavy & set(modules)) == (0, set())
