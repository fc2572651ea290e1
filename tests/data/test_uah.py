from collections import Counter

import numpy as np
import pytest
from support.phones import zipped
from support.uah import write_uah_trip

from neurohdc.data.reading import read_trips
from neurohdc.data.synthetic import synthetic_trips
from neurohdc.data.trip import CHANNEL_UNITS
from neurohdc.errors import InputError

MOTION, GPS = "RAW_ACCELEROMETERS.txt", "RAW_GPS.txt"
VEHICLES, LANE = "PROC_VEHICLE_DETECTION.txt", "PROC_LANE_DETECTION.txt"


@pytest.fixture(scope="module")
def original():
    return synthetic_trips(1, 1.5)[2]


@pytest.fixture
def folder(original, tmp_path):
    return write_uah_trip(original, tmp_path)


def read(folder):
    (trip,) = read_trips(folder)
    return trip


def rewrite(file, change):
    rows = np.loadtxt(file)
    changed = change(rows)
    np.savetxt(file, rows if changed is None else changed, "%.5f")


def test_a_written_trip_reads_back(original, folder):
    trip = read(folder)
    assert (trip.label, trip.driver, trip.road) == ("aggressive", "D1", "motorway")
    assert trip.synthetic
    assert trip.notes == ()
    for name in set(CHANNEL_UNITS) - {"speed", "speed_limit", "yaw_rate"}:
        np.testing.assert_allclose(trip.channels[name], original.channels[name], atol=1e-4)
    np.testing.assert_allclose(trip.channels["speed"][::10], original.channels["speed"][::10], 1e-5)


@pytest.mark.parametrize(
    ("name", "label", "driver"),
    [
        ("20151110175712-16km-D4-NORMAL2-SECONDARY", "normal", "D4"),
        ("d12_drowsy", "drowsy", "D12"),
        ("to work", None, None),
        ("abnormal", None, None),
        ("normal-or-drowsy", None, None),
    ],
)
def test_the_name_gives_what_it_can(original, tmp_path, name, label, driver):
    trip = read(write_uah_trip(original, tmp_path, name))
    assert (trip.name, trip.label, trip.driver, trip.synthetic) == (name, label, driver, False)


def test_sentinels_are_no_values(folder):
    rewrite(folder / VEHICLES, lambda rows: rows[:10, 1:3].fill(-1))
    rewrite(folder / LANE, lambda rows: rows[:10, 1:4].fill(-9))
    channels = read(folder).channels
    for name in ("distance_ahead", "time_to_impact", "lane_offset", "lane_angle", "lane_width"):
        assert np.isnan(channels[name][:10]).all()


def test_yaw_wraps_without_a_turn(folder):
    def turn_through_south(rows):
        rows[:, 10] = (3 + 0.02 * rows[:, 0] + np.pi) % (2 * np.pi) - np.pi
        rows[np.diff(rows[:, 10]).argmin(), 10] = 0.63  # as the app averages across the wrap

    rewrite(folder / MOTION, turn_through_south)
    np.testing.assert_allclose(read(folder).channels["yaw_rate"][1:], 0.02, atol=1e-3)


def test_a_first_fix_at_rest_is_left_out(folder):
    rewrite(folder / GPS, lambda rows: rows[:1, 1].fill(0))
    trip = read(folder)
    assert trip.time[0] == 1
    assert trip.channels["speed"].min() > 15


def test_a_long_gap_is_kept_and_a_short_one_bridged(folder):
    rewrite(folder / MOTION, lambda rows: np.delete(rows, np.r_[100:105, 300:470], axis=0))
    trip = read(folder)
    _, cut, _ = trip.stretches
    assert trip.time[cut - 1 : cut + 1] == pytest.approx([31.9, 47], abs=0.11)
    assert np.isfinite(trip.channels["lateral"]).all()


def test_repeated_times_are_averaged_and_a_jump_back_is_left_out(original, folder):
    rewrite(folder / MOTION, lambda rows: np.vstack([rows[:50], rows[49:], rows[-100:-50] + 1]))
    trip = read(folder)
    np.testing.assert_allclose(trip.channels["vertical"], original.channels["vertical"], atol=1e-4)
    assert "50 rows that go back in time" in trip.notes[0]


def test_a_missing_sensor_is_named(folder):
    (folder / LANE).unlink()
    trip = read(folder)
    assert "lane_offset" not in trip.channels
    assert trip.notes == (f"{LANE} is missing",)
    (folder / MOTION).unlink()
    with pytest.raises(InputError, match=f"{MOTION} is missing"):
        read(folder)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[:-30], "line 90 .* cut short"),
        (lambda text: "".join(text.splitlines(True)[:20]), "ends at 19 s.* cut short"),
        (lambda text: text.replace("\n5.0", "\nfive", 1), "line 6 .* garbled"),
        (lambda text: text.replace("\n5.0", "\n1e300", 1), "line 6 .* garbled"),
        (lambda text: text.replace(".", ","), "decimal points"),
        (lambda text: text + text, "jumps back by 89 s in row 91"),
    ],
)
def test_damage_is_named_without_quoting_a_position(folder, damage, cause):
    rewrite(folder / GPS, lambda rows: rows[:, 2].fill(40.51234))
    (folder / GPS).write_text(damage((folder / GPS).read_text()))
    with pytest.raises(InputError, match=f"{GPS}: .*{cause}") as caught:
        read(folder)
    assert "51234" not in str(caught.value)


def test_other_ways_of_saving_change_nothing(folder):
    before = read(folder)
    for file in list(folder.iterdir()):
        text = file.read_text().replace(" ", "\t").replace("\n", " \r\n\r\n")
        file.unlink()
        file.with_name(file.name.lower()).write_bytes(text.encode("utf-8-sig"))
    for after in (read(folder), read(zipped(folder, f"D1/{folder.name}/"))):
        assert (after.name, after.label) == (before.name, before.label)
        np.testing.assert_equal(after.channels, before.channels)


def test_the_real_set_is_whole(uah_trips):
    assert Counter(trip.label for trip in uah_trips) == {
        "normal": 17,
        "aggressive": 11,
        "drowsy": 12,
    }
    assert {trip.driver for trip in uah_trips} == {f"D{number}" for number in range(1, 7)}
    assert sum(trip.seconds for trip in uah_trips) / 60 == pytest.approx(515, abs=15)
    assert not any(trip.synthetic for trip in uah_trips)


def test_the_real_quirks_are_mended(uah_trips):
    for trip in uah_trips:
        channels = trip.channels
        assert (np.diff(trip.time) > 0.099).all()
        assert channels["speed"][0] > 5
        assert np.abs(channels["yaw_rate"]).max() < 1.5
        assert np.nanmin(channels["distance_ahead"]) >= 0
        assert np.nanmin(channels["lane_offset"]) > -9
        assert np.isfinite([channels[name] for name in ("longitudinal", "vertical", "speed")]).all()
    assert any(len(trip.stretches) > 2 for trip in uah_trips)


def test_the_real_signs_are_forward_and_left(uah_trips):
    channels = {n: np.concatenate([t.channels[n] for t in uah_trips]) for n in CHANNEL_UNITS}
    speeding = (channels["speed"][25:] - channels["speed"][5:-20]).clip(-4, 4)
    assert np.corrcoef(speeding, channels["longitudinal"][:-25])[0, 1] > 0.25
    assert np.corrcoef(channels["yaw_rate"], channels["lateral"])[0, 1] > 0.1
