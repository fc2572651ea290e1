from dataclasses import replace

import numpy as np
import pytest
from support.cli import refusal, run, run_json
from support.trips import with_channels

from neurohdc import Recipe, Trip, evaluate, synthetic_trips

SMALL = "--set", "n_neurons=64"


def test_scores_on_unseen_drivers(trips_folder):
    scores = run_json("evaluate", trips_folder, *SMALL)
    confusion = np.array(scores["confusion"])
    assert (scores["split"], scores["synthetic"], scores["backend"]) == ("driver", True, "fast")
    assert [fold["name"] for fold in scores["folds"]] == ["D1", "D2", "D3"]
    assert scores["accuracy"] == pytest.approx(np.trace(confusion) / confusion.sum())
    assert min(scores["f1"], scores["trip_accuracy"], scores["coverage"]) > 0.5
    assert scores["synops_per_second"] > 0
    assert "Every window is scored" in run("evaluate", trips_folder, *SMALL).stdout


def test_every_window_is_scored_and_coverage_is_apart(trips):
    others = synthetic_trips(drivers=1, minutes=2.5, seed=9)
    parked = [with_channels(trip, speed=lambda speed: 0 * speed) for trip in others[:2]]
    shouting = [replace(trip, label=trip.label.upper()) for trip in trips[:6]]
    recipe = Recipe(params={"n_neurons": 64})
    scores = evaluate(trips[6:], recipe, test=[*shouting, *parked]).summary()
    driving = evaluate(trips[6:], recipe, test=trips[:6]).summary()
    assert driving["coverage"] > 0.5
    assert (scores["windows"], scores["coverage"]) == (
        80,
        pytest.approx(0.75 * driving["coverage"]),
    )
    assert scores["classes"] == ["aggressive", "drowsy", "normal"]
    assert scores["covered_f1"] == driving["covered_f1"]


def test_a_split_that_the_data_does_not_allow_is_refused(trips_folder):
    assert "two or more drivers" in refusal("evaluate", trips_folder / "D1", "--split", "driver")
    assert "not both" in refusal(
        "evaluate", trips_folder, "--split", "trip", "--test", trips_folder
    )


@pytest.mark.parametrize(("rows", "window"), [(1, 2), (7, 5), (13, 10), (500, 60)])
def test_the_default_window_fits_the_briefest_class(rows, window):
    labels = np.array((["calm"] * 600 + ["hard"] * rows) * 3 + ["calm", "hard", ""])
    time = np.arange(len(labels), dtype=float)
    trip = Trip("table", 1.0, time, {"x": time}, sample_labels=labels)
    assert Recipe().framing([trip]).window == window
    assert Recipe(window=30).framing([trip]).window == 30


def test_a_real_table_with_a_label_on_each_row(real_data, tmp_path):
    data = real_data / "mafalda", "--label", "drivingStyle", "--rate", 1
    scores = run_json("evaluate", *data)
    assert scores["classes"] == ["AggressiveStyle", "EvenPaceStyle"]
    assert scores["macro_f1"] > 0.52  # always answering the common class gives 0.47
    assert scores["coverage"] > 0.85  # on another car
    run_json("train", *data, "--out", tmp_path / "model.npz")
    result = run_json("predict", data[0], "--rate", 1, "--model", tmp_path / "model.npz")
    assert [trip["coverage"] for trip in result["trips"]] == [1, 1]
