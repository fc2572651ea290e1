import numpy as np
import pandas as pd
import pytest
from support.cli import refusal, run, run_json

from neurohdc import DnaRecipe, FleetTotals, Profile, predict
from neurohdc.dna.profile import Verdict


def log(driver, trip, stops):
    """Ten minutes at 20 m/s and 1 Hz, with this many stops from 4 m/s²."""
    push = np.zeros(600)
    for start in range(50, 50 + 100 * stops, 100):
        push[start : start + 5], push[start + 10 : start + 30] = -4, 1
    speed = 20 + np.cumsum(push)
    return pd.DataFrame({"driver": driver, "trip": trip, "time": range(600), "speed (m/s)": speed})


def test_a_log_that_no_model_can_judge_has_its_facts_everywhere(tmp_path):
    frame, table = log("ann", "a", 2), tmp_path / "log.csv"
    frame["speed (m/s)"] = (frame["speed (m/s)"] - 8).clip(0)  # too slow for any model
    frame.to_csv(table, index=False)
    files = "--report", tmp_path / "r.html", "--events", tmp_path / "e.csv"
    (trip,) = run_json("predict", table, *files)["trips"]
    assert (trip["label"], bool(trip["reason"])) == ("unknown", True)
    assert trip["distance_km"] == pytest.approx(frame["speed (m/s)"].sum() / 1000, abs=0.02)
    events = [[e[key] for key in ("kind", "start", "end", "peak")] for e in trip["events"]]
    assert events == [["braking", 49, 52, 4], ["braking", 149, 152, 4]]
    assert [list(event[:4]) for event in predict(frame)[0].events] == events
    assert pd.read_csv(tmp_path / "e.csv").iloc[:, 5:9].to_numpy().tolist() == events
    for text in (run("predict", table).stdout, (tmp_path / "r.html").read_text("utf-8")):
        assert (
            text.index(f"{trip['distance_km']:.2f} km")
            < text.index("4.0 m/s²")
            < text.index("Style: unknown")
        )


def test_a_speed_without_a_unit_is_not_guessed_at():
    (result,) = predict(pd.DataFrame({"time": range(600), "speed": 60 + np.sin(range(600))}))
    assert (result.label, result.distance_km, result.events) == ("unknown", None, ())
    assert "--column speed=" in result.reason


def test_a_fleet_has_totals_and_a_row_for_each_driver(tmp_path):
    frames = [log("ann", "a", 0), log("=bob", "b", 3), log("ann", "c", 1)]
    pd.concat(frames).to_csv(tmp_path / "fleet.csv", index=False)
    arguments = "predict", tmp_path / "fleet.csv", "--out", tmp_path / "out"
    first, again = run_json(*arguments), run_json(*arguments)
    bob, ann = first["drivers"]
    assert (bob["driver"], bob["braking"], ann["trips"], ann["events"]) == ("=bob", 3, 2, 1)
    assert ann["events_per_100_km"] == pytest.approx(100 / 23.65, abs=0.1)
    assert first["totals"]["distance_km"] == pytest.approx(34.6, abs=0.1)
    assert (again["reused"], again["drivers"]) == (3, first["drivers"])
    assert FleetTotals(predict(tmp_path / "fleet.csv")).drivers == first["drivers"]
    assert pd.read_csv(tmp_path / "out/drivers.csv")["driver"].tolist() == ["'=bob", "ann"]
    assert pd.read_csv(tmp_path / "out/trips.csv")["braking"].tolist() == [0, 3, 1]


def test_passenger_trips_are_left_out_of_the_totals(trips, trips_folder, tmp_path, monkeypatch):
    embedder = DnaRecipe(neurons=64).train(trips)
    embedder.save(tmp_path / "dna.npz")
    Profile(tmp_path / "profiles", "D1", embedder).enroll([t for t in trips if t.driver == "D1"])
    options = "--profiles", tmp_path / "profiles", "--embedder", tmp_path / "dna.npz"

    def classify(profile, trips, dna):
        return [Verdict(t.name, "passenger" if t.label == "drowsy" else "driver") for t in trips]

    monkeypatch.setattr(Profile, "classify", classify)
    result = run_json("predict", trips_folder, *options)
    kept = [trip for trip in result["trips"] if trip["role"] != "passenger"]
    counts = [result["totals"][f"{key}trips"] for key in ("", "passenger_", "undecided_")]
    assert (len(kept), counts) == (16, [16, 2, 12])
    assert result["totals"]["distance_km"] == pytest.approx(sum(t["distance_km"] for t in kept))
    assert "--embedder" in refusal("predict", trips_folder, *options[:2])
    assert "no profile of 'zoe'" in refusal("predict", trips_folder, *options, "--user", "zoe")
