import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from scipy.spatial.transform import Rotation
from support.phones import phone_on, random_rotation

from neurohdc.data.phone.mounting import moving_mean
from neurohdc.data.reading import read_trips
from neurohdc.data.resample import resample
from neurohdc.data.synthetic import synthetic_trips

ACCEL = [f"accel_{axis} (m/s2)" for axis in "xyz"]
GYRO = [f"gyro_{axis} (rad/s)" for axis in "xyz"]
SPEED, HEADING = ["speed (m/s)"], ["heading (deg)"]
DELAY = 0.1  # of the anti-alias filter, less the half tick that a sample looks ahead


@pytest.fixture(scope="module")
def truth():
    return synthetic_trips(1, 6)[3]


@pytest.fixture(scope="module")
def phone(truth):
    return phone_on(truth, rate=50)


def read(phone, without=()):
    frame = phone.frame().drop(columns=list(without))
    axes = {name.split()[0]: name for name in ACCEL}
    return read_trips(frame, columns=axes)[0]


def correlation(first, second):
    """Both smoothed over 1 s."""
    return np.corrcoef(moving_mean(first, 10), moving_mean(second, 10))[0, 1]


def agreement(trip, truth, names=("longitudinal", "lateral")):
    fixed = ~trip.handled
    times = trip.time[fixed] - DELAY
    return min(
        correlation(trip.channels[n][fixed], np.interp(times, truth.time, truth.channels[n]))
        for n in names
    )


@pytest.mark.parametrize(
    "without", [[], HEADING, GYRO, GYRO + HEADING, SPEED + HEADING], ids=lambda names: str(names)
)
def test_any_one_witness_tells_forward(phone, truth, without):
    trip = read(phone, without)
    assert not trip.handled.any()
    assert agreement(trip, truth) > 0.98


def test_without_gravity_speed_and_heading_tell_all_axes(phone, truth):
    weightless = replace(phone, gravity=0 * phone.gravity)
    assert agreement(read(weightless), truth, ["longitudinal", "lateral", "yaw_rate"]) > 0.95
    trip = read(weightless, HEADING)
    assert agreement(trip, truth, ["longitudinal"]) > 0.95
    assert "lateral" not in trip.channels


def test_an_accelerometer_alone_gives_no_sign(phone):
    trip = read(phone, GYRO + SPEED + HEADING)
    assert not {"longitudinal", "lateral"} & set(trip.channels)
    assert "forward cannot be told: GPS speed or a gyroscope is missing" in trip.notes


@pytest.mark.parametrize("seed", range(8))
def test_the_gps_of_another_drive_gives_no_sign(phone, seed):
    other = phone_on(synthetic_trips(1, 6, seed + 1)[seed % 6], rate=50)
    trip = read(replace(phone, speed=other.speed, heading=other.heading), GYRO)
    assert "longitudinal" not in trip.channels


@pytest.mark.parametrize("without", [[], GYRO])
@pytest.mark.parametrize(
    ("about", "degrees"), [("level", 30), ("level", 100), ("up", 60), ("up", 180)]
)
def test_a_moved_phone_is_aligned_anew(phone, truth, about, degrees, without):
    up = phone.gravity[0] / np.linalg.norm(phone.gravity[0])
    axis = (
        up if about == "up" else np.cross(up, [1, 2, 3]) / np.linalg.norm(np.cross(up, [1, 2, 3]))
    )
    trip = read(phone.turned(Rotation.from_rotvec(axis * np.radians(degrees)), 200), without)
    assert "the phone had 2 positions, each aligned by itself" in trip.notes
    assert np.abs(trip.time[trip.handled] - 200).max() < 20
    assert agreement(trip, truth) > 0.95


def test_a_phone_in_the_hand_is_noticed(phone, truth):
    held = (phone.time > 100) & (phone.time < 130)
    sway = 0.15 * np.sin(np.outer(phone.time - 100, [2.1, 1.3, 2.9])) * held[:, None]
    turn = Rotation.from_rotvec(-sway)
    trip = read(
        replace(
            phone,
            linear=turn.apply(phone.linear),
            gravity=turn.apply(phone.gravity),
            gyro=phone.gyro + np.gradient(sway, phone.time, axis=0),
        )
    )
    assert trip.handled[1010:1290].all()
    assert not trip.handled[np.r_[:950, 1350:3590]].any()
    assert agreement(trip, truth) > 0.98


def test_walking_is_noticed_without_a_gyroscope(phone):
    steps = phone.gravity * 0.25 * np.sin(2 * np.pi * 1.8 * phone.time)[:, None]
    assert read(replace(phone, linear=phone.linear + steps), GYRO).handled.all()


def test_only_the_rotation_looks_ahead(phone):
    """A shock later in the trip may turn the axes a little, but cannot change earlier lengths."""

    def lengths(trip):
        forward, left, up = (trip.channels[n] for n in ("longitudinal", "lateral", "vertical"))
        return np.sqrt(forward**2 + left**2 + (up + 9.80665) ** 2)

    before = read(phone)
    after = read(replace(phone, linear=phone.linear + 0.5 * (phone.time > 200.05)[:, None]))
    np.testing.assert_allclose(lengths(after)[:2001], lengths(before)[:2001], rtol=1e-9)
    assert not np.allclose(lengths(after)[:2003], lengths(before)[:2003], rtol=1e-9)


def test_the_filter_is_a_butterworth():
    values = np.r_[0, np.random.default_rng(0).normal(size=2000)]
    ours = resample(np.arange(2001) / 100, values, np.arange(200) / 10, 10, 0.01)
    theirs = signal.sosfilt(signal.butter(6, 4.5, fs=100, output="sos"), values)[4::10]
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("rate", [59.4, 100, 400])
@pytest.mark.parametrize(("hertz", "gain"), [(1, 1), (3, 1), (10.3, 0), (19.5, 0), (27, 0)])
def test_vibration_does_not_fold_into_slow_motion(rate, hertz, gain):
    time = np.arange(0, 60, 1 / rate)
    out = resample(time, np.sin(2 * np.pi * hertz * time), np.arange(600) / 10, 10, 1 / rate)
    assert out[20:].std() * np.sqrt(2) == pytest.approx(gain, abs=0.06)


def test_against_the_cars_own_record(real_data):
    folder = real_data / "apps/sensorlog"
    (trip,) = read_trips(folder / "phone.csv")
    car = pd.read_csv(folder / "car.csv", parse_dates=["Time"])
    start = pd.Timestamp(pd.read_csv(folder / "phone.csv", nrows=1).iloc[0, 0])
    time = (car.Time - start).dt.total_seconds()
    forward, right = (np.interp(trip.time, time, car[c]) for c in ("Acceleration Gs", "Lateral Gs"))
    assert correlation(trip.channels["longitudinal"], forward) > 0.92
    assert correlation(trip.channels["lateral"], -right) > 0.87


def test_against_comma2k19(real_data):
    folder = real_data / "comma2k19"
    (trip,) = read_trips(folder)
    time = trip.time + np.load(folder / "IMU/accelerometer/t")[0]
    speed, steering = (
        np.interp(time, np.load(folder / f"CAN/{n}/t"), np.load(folder / f"CAN/{n}/value").ravel())
        for n in ("speed", "steering_angle")
    )
    assert correlation(trip.channels["longitudinal"], np.gradient(speed)) > 0.88
    assert correlation(trip.channels["lateral"], steering * speed**2) > 0.8
    assert correlation(trip.channels["yaw_rate"], steering * speed) > 0.88


def test_turning_the_axes_of_a_real_recording_changes_nothing(real_data, tmp_path):
    source = real_data / "apps/sensor-logger/android-car"
    for name in ("Location.csv", "Metadata.csv"):
        shutil.copy(source / name, tmp_path)
    for name in ("TotalAcceleration.csv", "Gyroscope.csv"):
        table = pd.read_csv(source / name)
        table[["x", "y", "z"]] = random_rotation(5).apply(
            table[["x", "y", "z"]].to_numpy(copy=True)
        )
        table.to_csv(tmp_path / name, index=False)
    before, after = read_trips([source, tmp_path])
    for name, values in before.channels.items():
        np.testing.assert_allclose(after.channels[name], values, atol=1e-9)


def test_real_trips_rewritten_as_phones_are_recovered(uah_trips):
    for seed, trip in enumerate(uah_trips[::4]):
        original = replace(trip, time=trip.time - trip.time[0])
        assert agreement(read(phone_on(trip, 50, seed)), original) > 0.97, trip.name
