from dataclasses import replace

import numpy as np
import pytest
from support.cli import refusal, run_json
from support.phones import WRITERS, phone_on, zipped
from support.trips import only_rows, with_channels

import neurohdc
from neurohdc.data.sensors import SENSOR_SETS
from neurohdc.models import pretrained as package
from neurohdc.models.pretrained import pretrained


def test_one_command_rebuilds_the_packaged_models(uah_folder, uah_trips, tmp_path, monkeypatch):
    monkeypatch.setattr(package, "unreliable_classes", lambda *_: ("a class",))  # 18 more fits
    files = run_json("pretrain", uah_folder, "--out", tmp_path)["models"]
    for sensors, file in zip(package.SENSORS, files, strict=True):
        packaged, rebuilt = pretrained(sensors), neurohdc.StyleModel.load(file)
        assert packaged.framing == rebuilt.framing, "run: neurohdc pretrain"
        assert rebuilt.limits.withheld == ("a class",)
        assert packaged.framing.features == SENSOR_SETS[sensors]
        # Another processor may round a weight the other way.
        old, new = (model.predict(uah_trips[::4]).probabilities for model in (packaged, rebuilt))
        assert np.abs(old - new).mean() < 0.01, "run: neurohdc pretrain"


def test_a_class_that_cannot_be_told_is_withheld(uah_trips):
    three = [trip for trip in uah_trips if trip.driver in ("D1", "D2", "D3")]
    recipe = neurohdc.Recipe(sensors="gps", params={"candidates": 300})
    assert {"drowsy", "normal"} <= set(package.unreliable_classes(recipe, three))
    assert "calm" not in package.unreliable_classes(recipe, package.labelled_for("gps", three))


def test_an_obd_log_gets_the_model_for_speed_alone(real_data):
    (result,) = neurohdc.predict(real_data / "apps" / "torque")
    assert (result.model, result.classes) == ("uah-gps-noncommercial", ("aggressive", "calm"))
    assert result.coverage > 0.2


def test_other_data_cannot_replace_them(trips_folder, tmp_path):
    assert "UAH-DriveSet has 40 real trips" in refusal("pretrain", trips_folder, "--out", tmp_path)
    assert not list(tmp_path.iterdir())


def test_they_are_small_and_carry_their_licence():
    assert sum(path.stat().st_size for path in package.FOLDER.glob("*.npz")) < 200_000
    assert "non-commercial" in (package.FOLDER / "LICENSE.md").read_text("utf-8")
    assert {pretrained(sensors).licence for sensors in package.SENSORS} == {package.LICENCE}


@pytest.mark.parametrize(
    ("changes", "sensors"),
    [
        ({}, "all"),
        ({"time_to_impact": lambda x: x * np.nan}, "all"),  # an empty road
        ({"lane_offset": lambda x: x * np.nan}, "phone"),
        ({"speed_limit": None}, "phone"),
        ({"yaw_rate": None}, "gps"),
    ],
)
def test_the_channels_pick_the_model(trips, changes, sensors):
    assert package.pretrained_for(with_channels(trips[0], **changes)) is pretrained(sensors)


def test_recordings_that_are_not_drives_get_no_style(real_data):
    apps = real_data / "apps"
    result = run_json("predict", apps / "phyphox", *(apps / "sensor-logger").glob("ios*"))
    assert [trip["label"] for trip in result["trips"]] == ["unknown"] * 4
    assert all("speed" in trip["reason"] and not trip["windows"] for trip in result["trips"])


@pytest.mark.parametrize(
    ("recording", "reason"),
    [("sensorlog/car.csv", "slow traffic"), ("sensor-logger/android-car", "slow traffic")],
)
def test_real_drives_that_the_model_does_not_know(real_data, recording, reason):
    (result,) = neurohdc.predict(real_data / "apps" / recording)
    assert (result.label, result.confidence, result.coverage) == ("unknown", None, 0)
    assert reason in result.reason


def agreement(original, rewritten):
    labels = {window.start: window.label for window in rewritten.windows}
    return [window.label == labels.get(window.start) for window in original.windows]


def test_uah_trips_keep_their_labels_on_a_phone_in_any_position(uah_trips):
    same = []
    for seed, trip in enumerate(uah_trips[::3]):
        trip = replace(trip, time=trip.time - trip.time[0])
        (rewritten,) = neurohdc.predict(phone_on(trip, seed=seed).frame())
        assert rewritten.model == "uah-phone-noncommercial"
        same += agreement(neurohdc.predict(trip, pretrained("phone"))[0], rewritten)
    assert np.mean(same) >= 0.9


def test_a_zip_from_an_app_just_works(uah_trips, tmp_path):
    trip = next(each for each in uah_trips if each.name.endswith("D2-AGGRESSIVE-SECONDARY"))
    archive = zipped(WRITERS["Sensor Logger"](phone_on(only_rows(trip, slice(2400))), tmp_path))
    result = run_json("predict", archive)
    assert result["trips"][0]["label"] == "aggressive"
    assert "non-commercial" in result["licence"]
