import numpy as np
import pandas as pd
import pytest
from support.phones import WRITERS, phone_on, write_phyphox, write_sensor_logger, zipped

from neurohdc.data.reading import read_trips
from neurohdc.data.synthetic import synthetic_trips
from neurohdc.errors import InputError


@pytest.fixture(scope="module")
def phone():
    return phone_on(synthetic_trips(1, 2)[3], rate=20)


@pytest.fixture(scope="module")
def expected(phone):
    return read_trips(phone.frame())[0]


def assert_same_drive(path, expected):
    (trip,) = read_trips(path)
    assert (trip.name, trip.rate, trip.seconds) == ("drive", 10, pytest.approx(120, abs=0.2))
    assert list(trip.channels) == ["longitudinal", "lateral", "vertical", "yaw_rate", "speed"]
    for name in ("longitudinal", "lateral", "vertical", "speed"):
        error = trip.channels[name] - expected.channels[name]
        assert np.nanmean(np.abs(error)) < 0.1 * np.abs(expected.channels[name]).mean(), name
    assert np.corrcoef(trip.channels["yaw_rate"], expected.channels["yaw_rate"])[0, 1] > 0.7
    assert "48.1" not in str((trip.notes, trip.columns))
    return trip


@pytest.mark.parametrize("app", WRITERS)
def test_each_app_gives_the_same_drive_zipped_or_not(app, phone, expected, tmp_path):
    path = WRITERS[app](phone, tmp_path)
    trip = assert_same_drive(path, expected)
    assert trip.notes[0] == f"read as an export of {app}"
    assert not any("guessed" in note or "points down" in note for note in trip.notes)
    for top in ("", "drive/"):
        np.testing.assert_equal(read_trips(zipped(path, top))[0].channels, trip.channels)


@pytest.mark.parametrize("standardised", [False, True])
def test_sensor_logger_on_ios(phone, expected, tmp_path, standardised):
    assert_same_drive(write_sensor_logger(phone, tmp_path, "ios", standardised), expected)


def test_without_metadata_the_heading_tells_the_sign(phone, expected, tmp_path):
    folder = write_sensor_logger(phone, tmp_path, "ios")
    (folder / "Metadata.csv").unlink()
    assert any("points down" in note for note in assert_same_drive(folder, expected).notes)


@pytest.mark.parametrize(("separator", "decimal"), [("\t", "."), ("\t", ","), (";", ",")])
def test_phyphox_formats(phone, expected, tmp_path, separator, decimal):
    options = {"sep": separator, "decimal": decimal, "float_format": "%.9E"}
    assert_same_drive(write_phyphox(phone, tmp_path, **options), expected)


def test_a_gravity_file_is_not_taken_for_the_accelerometer(phone, expected, tmp_path):
    folder = write_phyphox(phone, tmp_path)
    table = pd.read_csv(folder / "Accelerometer.csv", index_col=0)
    (folder / "Accelerometer.csv").unlink()
    for name, values in {"Gravity": phone.gravity, "Linear Acceleration": phone.linear}.items():
        pd.DataFrame(values, table.index, table.columns).to_csv(folder / f"{name}.csv")
    assert_same_drive(folder, expected)


def test_stale_fixes_do_no_harm(phone, expected, tmp_path):
    folder = write_sensor_logger(phone, tmp_path)
    with (folder / "Location.csv").open("a") as file:
        file.write("1,-3000000,0,-1,0,0\n")
    assert_same_drive(folder, expected)


def test_a_pause_in_phyphox_is_a_gap(phone, tmp_path):
    folder = write_phyphox(phone, tmp_path)
    events = {
        "event": ["START", "PAUSE", "START", "PAUSE"],
        "experiment time": [0, 50, 50, 120],
        "system time": 1.7e9 + np.array([0, 50, 350, 420]),
    }
    pd.DataFrame(events).to_csv(folder / "meta/time.csv", index=False)
    (trip,) = read_trips(folder)
    assert trip.time[trip.stretches[1]] == pytest.approx(350)
    assert trip.seconds == pytest.approx(420, abs=0.2)


def test_sensors_that_never_answered_are_named(phone, tmp_path):
    folder = write_sensor_logger(phone, tmp_path)
    (folder / "Location.csv").write_text("")
    assert {"Location.csv is empty", "speed is missing"} <= set(read_trips(folder)[0].notes)
    (folder / "Accelerometer.csv").unlink()
    with pytest.raises(InputError, match="an accelerometer or a speed is missing"):
        read_trips(folder)


def test_units_are_guessed_aloud(phone, expected):
    frame = pd.DataFrame(np.c_[phone.time, phone.accel / 9.80665], columns=["t", "ax", "ay", "az"])
    frame[["gx", "gy", "gz"]] = phone.gyro
    (trip,) = read_trips(frame.assign(speed=phone.speed * 3.6))
    *units, sign = trip.notes
    assert [note.split("guessed ")[1].split()[0] for note in units] == ["g", "rad/s", "km/h"]
    assert "assumed to point up" in sign
    for name, values in expected.channels.items():
        np.testing.assert_allclose(trip.channels[name], values, atol=1e-6)


@pytest.mark.parametrize(
    ("path", "seconds", "hertz", "top_speed", "lacks"),
    [
        ("androsensor/drive.csv", 158.9, 9.4, 12, None),
        ("sensor-logger/android-car", 203, 59.4, 10, None),
        ("sensorlog/phone.csv", 341.9, 10, 28, None),
        ("torque/trackLog.csv", 599, 1, 29, None),
        ("sensor-logger/ios-no-gyro.zip", 4.1, 100, None, "GPS speed or a gyroscope"),
        ("sensor-logger/ios-not-a-drive", 20.6, 100, None, "the phone fixed in a car"),
        ("phyphox/semicolon", 35.3, 100, None, "the phone fixed in a car"),
        ("phyphox/tab.zip", 9.5, 100, None, "gravity is missing"),
        ("physics-toolbox/drive.csv", 1939.3, 200, None, "GPS speed or a gyroscope"),
    ],
)
def test_real_exports(real_data, path, seconds, hertz, top_speed, lacks):
    (trip,) = read_trips(real_data / "apps" / path)
    assert trip.seconds == pytest.approx(seconds, abs=0.15)
    assert trip.recorded_rate == pytest.approx(hertz, rel=0.02)
    assert trip.rate == (1 if hertz == 1 else 10)
    if lacks:
        assert not {"longitudinal", "lateral"} & set(trip.channels)
        assert any(lacks in note and note.endswith("is missing") for note in trip.notes)
    else:
        assert np.nanmax(trip.channels["speed"]) == pytest.approx(top_speed, abs=1.5)
        assert 0.4 < np.nanstd(trip.channels["longitudinal"]) < 1.2
        assert trip.handled is None or trip.handled.mean() < 0.15
    if "vertical" in trip.channels:
        assert abs(np.median(trip.channels["vertical"])) < 0.6
