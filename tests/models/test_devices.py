import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.cli import run
from support.trips import with_channels

import neurohdc
from neurohdc import Recipe, Stream, StyleModel, pretrained
from neurohdc.bench.devices import (
    labels_of_normal_trips,
    real_vibrations,
    with_gyroscope_noise,
    with_vibration,
)
from neurohdc.data.vibration import shaken


@pytest.fixture(scope="module")
def normal(uah_trips):
    return [trip for trip in uah_trips if trip.label == "normal"]


@pytest.mark.parametrize("sensors", ["all", "phone"])
def test_normal_trips_stay_normal_on_other_devices(real_data, normal, sensors):
    shaking = real_vibrations(real_data).values()
    devices = [[with_vibration(trip, each) for trip in normal] for each in shaking]
    for trips in [*devices, with_gyroscope_noise(normal, 0.01)]:
        assert labels_of_normal_trips(pretrained(sensors), trips)["normal"] >= 15


@pytest.mark.parametrize("size", [0.02, 0.05])
def test_a_much_noisier_gyroscope_is_unknown_and_not_drowsy(normal, size):
    prediction = pretrained().predict(with_gyroscope_noise(normal, size))
    assert set(prediction.trip_labels.values()) == {"unknown"}
    assert "yaw_rate is much noisier" in prediction.why_unknown(0)


def test_a_mild_minute_of_another_device_is_not_aggressive(real_data):
    prediction = pretrained().predict(neurohdc.read_trips(real_data / "comma2k19"))
    assert prediction.probabilities[0, prediction.classes.index("aggressive")] < 0.6


def test_shaking_keeps_the_motion_and_the_missing_values(trips):
    trip = with_channels(trips[0], yaw_rate=lambda x: np.where(np.arange(len(x)) < 50, np.nan, x))
    other = shaken(trip, np.random.default_rng(0))
    added = other.channels["yaw_rate"] - trip.channels["yaw_rate"]
    assert np.isnan(added).tolist() == np.isnan(trip.channels["yaw_rate"]).tolist()
    assert 0 < np.abs(added[50:1050].reshape(-1, 50).mean(axis=1)).max() < 0.01
    assert other.channels["lane_offset"] is trip.channels["lane_offset"]


def test_only_the_driving_sensor_sets_are_shaken(trips):
    for sensors, same in (("phone", False), ("paper", True)):
        recipe = Recipe(sensors=sensors)
        cut = recipe.framing(trips).cut(trips)
        assert np.array_equal(recipe.examples(cut).windows.samples, cut.windows.samples) == same


def test_a_near_tie_and_a_withheld_class_are_no_verdict():
    limits = replace(pretrained().limits, withheld=("c",))
    chances = np.array([[0.45, 0.4, 0.15], [0.6, 0.3, 0.1], [0.1, 0.1, 0.8]])
    tie, clear, withheld = limits.doubts(("a", "b", "c"), chances)
    assert (tie, clear) == ("a near tie between a and b", "")
    assert withheld.startswith("perhaps c")


def test_a_trip_of_a_withheld_class_is_not_named_after_its_other_windows(uah_trips):
    drowsy = [trip for trip in uah_trips if trip.label == "drowsy"]
    model = replace(pretrained(), limits=replace(pretrained().limits, withheld=("drowsy",)))
    for old, new in zip(*(neurohdc.predict(drowsy, m) for m in (pretrained(), model)), strict=True):
        assert "drowsy" not in {window.label for window in new.windows}
        assert new.label == "unknown" or old.label != "drowsy"


@pytest.mark.parametrize("sensors", ["phone", "gps"])
def test_a_stream_declines_the_same_windows(normal, sensors):
    model = pretrained(sensors)
    trip = model.framing.at_rate(with_gyroscope_noise(normal[:1], 0.015)[0])
    expected, stream = model.predict([trip]).decisions(), Stream(model)
    rows = zip(trip.time, *(trip.channels[name] for name in stream.channels), strict=True)
    assert [found for time, *row in rows if (found := stream.push(row, time))] == expected
    assert len({decision.reason for decision in expected}) > 1


def test_a_gps_model_trains_on_faster_trips_and_keeps_their_labels(trips, tmp_path):
    by_row = [
        replace(trip, label=None, sample_labels=np.full(len(trip.time), trip.label))
        for trip in trips
    ]
    Recipe(sensors="gps", params={"candidates": 200}).train(by_row).save(tmp_path / "gps.npz")
    model = StyleModel.load(tmp_path / "gps.npz")
    assert (model.framing.rate, model.framing.channels) == (1, ["speed"])
    assert set(model.predict(by_row[:1]).cut.labels) == {trips[0].label}


def test_faster_rows_stream_as_the_gps_model_predicts_them(tmp_path):
    time, path = np.arange(1500) / 10, tmp_path / "drive.csv"
    pd.DataFrame({"time": time, "speed (m/s)": 25 + 3 * np.sin(time / 4)}).to_csv(path, index=False)
    lines = run("stream", input=path.read_text()).stdout.splitlines()
    assert list(map(json.loads, lines)) == neurohdc.predict(path)[0].to_json()["windows"]
    assert len(lines) == 10


def gentle_drive(path, header, middle, others=("heading",)):
    time = np.arange(300)
    speed = middle + 2 * np.sin(time / 20)
    columns = {"time": time, header: speed.round(2)} | dict.fromkeys(others, 90 + time / 10)
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("middle", [30, 80])  # m/s or km/h; km/h or mph
def test_a_speed_of_doubtful_unit_gets_no_label(tmp_path, middle):
    path = gentle_drive(tmp_path / "drive.csv", "speed", middle)
    (result,) = neurohdc.predict(path)
    assert (result.label, result.coverage) == ("unknown", 0)
    assert "--column 'speed=speed:km/h'" in result.reason
    lines = run("stream", input=path.read_text()).stdout.splitlines()
    assert {json.loads(line)["reason"] for line in lines} == {result.reason}


def test_nor_does_a_bare_speed_alone(tmp_path):
    path = gentle_drive(tmp_path / "drive.csv", "speed", 30, others=())
    assert "--column" in neurohdc.predict(path, pretrained("gps"))[0].reason
    lines = run("stream", input=path.read_text()).stdout.splitlines()
    assert {json.loads(line)["label"] for line in lines} == {"unknown"}


@pytest.mark.parametrize(("header", "middle"), [("speed (m/s)", 30), ("speed", 110)])
def test_a_speed_whose_unit_has_no_rival_is_judged(tmp_path, header, middle):
    assert neurohdc.predict(gentle_drive(tmp_path / "drive.csv", header, middle))[0].coverage > 0.5
