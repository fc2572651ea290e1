"""What a table means is known by its values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neurohdc.data.meaning.leaks import without_label_copies
from neurohdc.data.notes import Note, of_kind
from neurohdc.data.reading import read_trips
from neurohdc.data.trip import Trip
from neurohdc.data.writing import write_car_frame
from neurohdc.errors import InputError

MOTION = ["longitudinal", "lateral", "yaw_rate", "speed"]
IN_G = dict.fromkeys(MOTION[:2], 1 / 9.80665)
SCALES = {
    "SI": {},
    "g": IN_G,
    "km/h": {"speed": 3.6},
    "mph": {"speed": 1 / 0.44704},
    "deg/s": {"yaw_rate": 180 / np.pi},
    "all": IN_G | {"speed": 3.6, "yaw_rate": 180 / np.pi},
}


def table_of(trip, scales=None, rows=1200):
    scaled = {name: trip.channels[name] * (scales or {}).get(name, 1) for name in MOTION}
    return pd.DataFrame({"time": trip.time, **scaled})[:rows]


def assert_motion(read, trip):
    for name in MOTION:
        expected = trip.channels[name][: len(read.time)]
        np.testing.assert_allclose(read.channels[name], expected, rtol=1e-6, atol=1e-6)


def with_channels(trip, channels):
    return replace(trip, channels={**trip.channels, **channels})


def left_out(trip):
    return {name for note in of_kind(trip.notes, "left out") for name in note.subjects}


@pytest.fixture
def noise():
    """Eight trips of two classes, whose channels tell nothing."""
    rng = np.random.default_rng(0)
    trip = np.repeat(np.arange(8), 100)
    columns = {"time": np.tile(np.arange(100), 8), "trip": trip, "a": rng.normal(size=800)}
    return pd.DataFrame(columns).assign(label=np.array(["calm", "wild"])[trip % 2])


def town_drive():
    time = np.arange(1200) / 10
    speed, yaw_rate = 8 + 2 * np.sin(time / 2), 0.1 * np.sin(time / 1.5)
    motion = [np.cos(time / 2), speed * yaw_rate, yaw_rate, speed]
    return Trip("town", 10.0, time, dict(zip(MOTION, motion, strict=True)))


@pytest.mark.parametrize("unit", [unit for unit in SCALES if unit != "mph"])
def test_bare_headers_are_checked_against_physics(unit):
    (read,) = read_trips(table_of(town_drive(), SCALES[unit]))
    assert_motion(read, town_drive())
    guessed = {name for note in of_kind(read.notes, "guessed") for name in note.subjects}
    assert guessed == set(SCALES[unit])
    assert all(isinstance(note, Note) for note in read.notes)


@pytest.mark.parametrize("scale", [1.45, 1 / 0.44704])
def test_a_speed_that_fits_no_unit_or_two_is_refused(scale):
    table = table_of(town_drive(), {"speed": scale})
    with pytest.raises(InputError, match=r"speed has no unit.*--column 'speed=speed:UNIT'"):
        read_trips(table)
    assert read_trips(table, columns={"speed": "speed:km/h"})


def test_a_phone_shows_the_unit_of_a_slow_speed():
    drive = town_drive()
    table = table_of(drive, {"speed": 3.6}).rename(columns={"yaw_rate": "gyro_z"})
    table = table.rename(columns={"longitudinal": "acc_x", "lateral": "acc_y"})
    (read,) = read_trips(table.assign(acc_z=9.81, gyro_x=0.0, gyro_y=0.0))
    np.testing.assert_allclose(read.channels["speed"], drive.channels["speed"])


@pytest.mark.parametrize("unit", SCALES)
def test_real_trips_give_si_or_a_refusal(uah_trips, unit):
    refusals = []
    for trip in uah_trips:
        table = table_of(trip, SCALES[unit], None)
        try:
            (read,) = read_trips(table)
        except InputError as error:
            refusals.append(str(error))
            continue
        for name in MOTION:
            ratio = np.nanstd(read.channels[name]) / np.nanstd(trip.channels[name])
            assert ratio == pytest.approx(1, abs=0.02)
    assert all("--column" in each for each in refusals)
    assert len(refusals) <= {"mph": 40, "km/h": 2, "all": 2}.get(unit, 0)


@pytest.mark.parametrize("scales", [{"speed": 7}, {"speed": 3.6}, IN_G, {"yaw_rate": 60}])
def test_any_values_read_back_as_written(scales, tmp_path):
    drive = town_drive()
    odd = with_channels(drive, {name: drive.channels[name] * by for name, by in scales.items()})
    write_car_frame(odd, tmp_path / "odd.csv")
    assert_motion(*read_trips(tmp_path / "odd.csv"), odd)


@pytest.mark.parametrize("name", ["x;=2+2", "=a,b", "label", "index", "time", "trip", "heading"])
def test_any_name_reads_back_and_stays_text(name, tmp_path):
    values = 1.7e9 + np.random.default_rng(0).normal(size=1200).round(3)
    headers = write_car_frame(with_channels(town_drive(), {name: values}), tmp_path / "a.csv", True)
    (read,) = read_trips(tmp_path / "a.csv")
    np.testing.assert_allclose(read.channels[name], values, rtol=1e-14)
    assert not any(cell.startswith("=") for each in headers for cell in each.split(";"))


def test_upsampled_data_keeps_its_own_rate(trips, tmp_path):
    slow = table_of(trips[0])[::10]
    (read,) = read_trips(slow.assign(time=range(120)), rate=10)
    assert (read.seconds, read.rate, read.recorded_rate) == (120, 10, 1)
    write_car_frame(read, tmp_path / "held.csv")
    interpolated = slow.reindex(range(1191)).interpolate()
    for again in read_trips([tmp_path / "held.csv", interpolated]):
        assert again.recorded_rate == pytest.approx(1)


def test_a_drive_shows_what_its_clock_counts():
    table = table_of(town_drive())
    assert_motion(*read_trips(table.assign(time=range(1200)), rate=10), town_drive())
    fast = table.set_axis(range(0, 24000, 20)).reindex(range(23981)).interpolate()
    (read,) = read_trips(fast.assign(time=5 * fast.index))
    assert read.seconds == pytest.approx(120, abs=0.2)
    stamps = [f"{second // 60:02}:{second % 60:02}" for second in range(120)]
    assert read_trips(table[::10].assign(time=stamps))[0].seconds == 120


@pytest.mark.parametrize(
    ("times", "readings"),
    [
        ([f"{n // 60:02}:{n % 60:02}" for n in range(300)], {"min": 300, "h": 18000}),
        (np.arange(300) * 5, {"ms": 1.5, "s": 1500}),
    ],
)
def test_a_clock_with_two_readings_is_refused(times, readings):
    table = pd.DataFrame({"time": times, "a": np.arange(300) % 7})
    for unit, seconds in readings.items():
        with pytest.raises(InputError, match=f"--column 'time=time:{unit}'"):
            read_trips(table)
        (read,) = read_trips(table, columns={"time": f"time:{unit}"})
        assert read.seconds == pytest.approx(seconds)


@pytest.mark.parametrize("offset", [0, 0.05])
def test_mixed_vehicles_are_told_apart(trips, offset):
    first, second = (table_of(trip) for trip in trips[:2])
    both = [first.assign(Device="A"), second.assign(Device="B", time=second.time + offset)]
    table = pd.concat(both).sort_values("time", kind="stable", ignore_index=True)
    found = read_trips(table)
    assert [trip.car for trip in found] == ["A", "B"]
    assert_motion(found[1], trips[1])
    with pytest.raises(InputError, match="--trip 'Wagen'"):
        read_trips(table.rename(columns={"Device": "Wagen"}))


@pytest.mark.parametrize("order", ["t", "Signal"])
def test_a_row_for_each_reading(order):
    readings = [("Engine", 2000, "rpm"), ("Vehicle speed", 72, "km/h"), ("Oil", 90, "°C")]
    rows = [
        (second + at / 10, name, value + second, unit)
        for second in range(30)
        for at, (name, value, unit) in enumerate(readings)
    ]
    table = pd.DataFrame(rows, columns=["t", "Signal", "Value", "Unit"])
    (read,) = read_trips(table.sort_values(order, kind="stable"))
    units = {name: read.unit(name) for name in read.channels}
    assert units == {"speed": "m/s", "engine (rpm)": "rpm", "oil (°c)": "°C"}
    np.testing.assert_allclose(read.channels["speed"], (72 + np.arange(30)) / 3.6)


def test_a_name_alone_leaves_no_measurement_out(noise):
    names = ["muscle_activity", "ReactionTime", "altimeter", "lifetime", "target_speed"]
    table = noise.assign(**dict.fromkeys(names, noise.a), upload_time=noise.time + 7.5)
    assert list(read_trips(table)[0].channels) == ["a", *map(str.lower, names)]


def test_copies_of_the_label_and_counters_are_left_out(noise):
    wild = noise.label == "wild"
    leaks = {
        "code": 7 - 4.5 * wild,
        "finer": noise.trip % 4,
        "only_if": np.where(wild, 1, np.nan),
        "n": np.arange(800),
        "rest": 99 - noise.time,
        "uptime2": np.arange(800) * 0.37 + 5,
    }
    table = noise.assign(sensor=noise.a + 50 * wild, gear=(noise.a > 0) + 2 * wild, **leaks)
    read = read_trips(table)[0]
    assert (list(read.channels), left_out(read)) == (["a", "sensor", "gear"], set(leaks))
    assert list(read_trips(table, channels=["code", "n"])[0].channels) == ["code", "n"]


def test_a_copy_of_the_label_across_files(noise):
    table = noise.assign(code=noise.trip % 2, age=noise.trip + 30)
    apart = [read_trips(rows)[0] for _, rows in table.groupby("trip")]
    read = without_label_copies(apart)[0]
    assert (list(read.channels), left_out(read)) == (["a", "age"], {"code"})


def track_of(trip):
    heading = 1 - np.cumsum(trip.channels["yaw_rate"]) / 10
    north, east = (np.cumsum(trip.channels["speed"] * f(heading)) / 10 for f in (np.cos, np.sin))
    return 48.1 + north / 111_195, 11.5 + east / 111_195 / np.cos(np.radians(48.1))


@pytest.mark.parametrize(
    ("scale", "digits", "names"),
    [(1, 6, ["gps_y", "gps_x"]), (1, 5, ["北", "東"]), (1e7, 0, ["p", "q"]), (5e4, 1, ["N", "E"])],
)
def test_positions_are_known_by_their_values(trips, scale, digits, names):
    places = [(each[:1200] * scale).round(digits) for each in track_of(trips[0])]
    table = table_of(trips[0]).assign(**dict(zip(names, places, strict=True)))
    rng = np.random.default_rng(0)
    table = table.assign(oil=90 + rng.normal(size=1200), volts=12 + rng.normal(size=1200) / 10)
    (read,) = read_trips(table)
    assert (list(read.channels), left_out(read)) == ([*MOTION, "oil", "volts"], set(names))
    with pytest.raises(InputError, match="position"):
        read_trips(table, channels=names[:1])


@pytest.mark.parametrize("rows_for_each_fix", [1, 10])
def test_positions_alone_give_speed_and_turns_causally(rows_for_each_fix):
    drive = town_drive()
    latitude, longitude = (each[::10].repeat(rows_for_each_fix) for each in track_of(drive))
    time = np.arange(len(latitude)) / rows_for_each_fix
    table = pd.DataFrame({"time": time, "Breitengrad": latitude, "Längengrad": longitude})
    (read,), (early,) = read_trips(table), read_trips(table[: len(table) // 2])
    assert list(read.channels) == MOTION
    assert np.nanmean(read.channels["speed"]) == pytest.approx(8, rel=0.02)
    turns = read.channels["yaw_rate"][::rows_for_each_fix][3:]
    assert np.corrcoef(turns, drive.channels["yaw_rate"][::10][2:-1])[0, 1] > 0.95
    for name, values in early.channels.items():
        np.testing.assert_allclose(values, read.channels[name][: len(values)])


@pytest.mark.parametrize("digits", [0, 1, 4])
def test_a_continuous_label_is_refused(noise, digits):
    with pytest.raises(InputError, match=r"different values.*labels are classes.*--label"):
        read_trips(noise.assign(label=(noise.a * 30).round(digits)))


def test_blank_labels_are_counted_or_named(noise):
    table = noise.assign(label=np.where(noise.time // 10 == 5, "fault", None))
    (note,) = of_kind(read_trips(table)[0].notes, "left out")
    assert "720 of 800 rows" in note
    assert "--blank-label" in note
    named = read_trips(table, blank_label="fine")[0]
    assert (set(named.sample_labels), named.notes) == ({"fine", "fault"}, ())


def test_acceleration_that_fits_no_unit_is_refused():
    with pytest.raises(InputError, match="longitudinal has no unit"):
        read_trips(table_of(town_drive(), dict.fromkeys(IN_G, 102)))


def test_ordinary_tables_are_not_taken_for_something_else():
    rng, time = np.random.default_rng(0), np.arange(1200)
    noise = rng.normal(size=(4, 1200))
    cruise = pd.DataFrame(dict(zip(MOTION, noise * [[0.05], [0.05], [0.002], [0.02]], strict=True)))
    (read,) = read_trips(cruise.assign(time=time / 10, speed=30 + cruise.speed))
    np.testing.assert_allclose(read.channels["lateral"], cruise.lateral)

    drifts = {"p1": 101_325 + noise[0].cumsum(), "p2": 99_325 + noise[1].cumsum()}
    log = pd.DataFrame({**drifts, "odometer": 12e4 + 20 * rng.random(1200).cumsum()})
    log = log.assign(type=np.repeat(["a", "b"], 600), value=noise[2])
    (read,) = read_trips(log.assign(time=[f"{4 + n // 60:02}:{n % 60:02}" for n in time]))
    assert (list(read.channels), read.seconds) == (["p1", "p2", "odometer", "value"], 72_000)


@pytest.mark.parametrize("names", [["a"], ["longitudinal", "lateral"]])
def test_a_time_that_counts_rows_at_a_given_rate(names):
    values = np.random.default_rng(0).normal(size=300)
    table = pd.DataFrame({"time": range(300), **dict.fromkeys(names, values)})
    (read,) = read_trips(table, rate=10)
    assert read.seconds == pytest.approx(30)
    assert "samples" in of_kind(read.notes, "guessed")[0]
    speed = {"speed (m/s)": 20 + 3 * np.sin(table.time / 9)}
    assert read_trips(table.assign(**speed), rate=10)[0].seconds == pytest.approx(300)


@pytest.mark.parametrize(
    ("step", "column"), [(2, "oil_temp"), (5, "RH (%)"), (5, "label"), (3, "b"), (2.05, "b")]
)
def test_a_slow_logger_counts_seconds(step, column):
    rows = np.arange(900)
    table = pd.DataFrame({"time": rows * step, "a": rows % 7, column: rows // 100 % 2})
    (read,) = read_trips(table)
    assert read.seconds == pytest.approx(900 * step, rel=0.03)
    assert "in s" in of_kind(read.notes, "guessed")[0]
    with pytest.raises(InputError, match="time=time:ms"):
        read_trips(table.assign(time=rows * 5, emg=rows % 3))


@pytest.mark.parametrize("unit", ["SI", "g"])
@pytest.mark.parametrize("names", [MOTION[:2], MOTION[:3]])
def test_accelerations_without_a_speed(uah_trips, names, unit):
    refusals = []
    for trip in uah_trips:
        try:
            (read,) = read_trips(table_of(trip, SCALES[unit], None)[["time", *names]])
        except InputError as error:
            refusals.append(str(error))
            continue
        np.testing.assert_allclose(read.channels["lateral"][:99], trip.channels["lateral"][:99])
    assert all("m/s²" in each and "--column" in each for each in refusals)
    assert len(refusals) <= (0 if unit == "SI" else 40 if len(names) == 2 else 10)


def test_a_speed_with_nothing_to_compare_it_with():
    table = table_of(town_drive())[["time", "yaw_rate", "speed"]]
    (read,) = read_trips(table)
    assert [note.subjects for note in of_kind(read.notes, "guessed")] == [("speed",)]
    for speed, yaw_rate in ((table.speed + 60, 0.01), (table.speed + 25, 4 * table.yaw_rate)):
        with pytest.raises(InputError, match="speed has no unit"):
            read_trips(table.assign(speed=speed, yaw_rate=yaw_rate))
    (read,) = read_trips(table.assign(speed=table.speed + 110, yaw_rate=0.01))
    np.testing.assert_allclose(read.channels["speed"], (table.speed + 110) / 3.6)
