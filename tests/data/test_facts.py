import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neurohdc import Trip, drive_facts, read_trips

TIME = np.arange(2000) / 10


def during(start, end, value):
    return value * ((start <= TIME) & (end > TIME))


PUSH = during(20, 26, 3.0) + during(60, 64, -4.0) + during(150, 162, -1.0)
SPEED = 10 + np.cumsum(PUSH) / 10
LATERAL = during(100, 105, 3.5) + during(120, 126, -1.5)
EVENTS = [("acceleration", 20, 26, 3.0), ("braking", 60, 64, 4.0), ("cornering", 100, 105, 3.5)]


def drive(*names, every=1, **changes):
    channels = {
        "longitudinal": PUSH,
        "lateral": LATERAL,
        "yaw_rate": LATERAL / np.maximum(SPEED, 1),
        "speed": SPEED.clip(0)[::10].repeat(10),
    } | changes
    kept = {name: channels[name][::every] for name in names or channels}
    return Trip("drive", 10 / every, TIME[::every], kept)


def assert_events(facts, expected, seconds=0.3):
    assert [event.kind for event in facts.events] == [kind for kind, *_ in expected]
    for event, (_, start, end, peak) in zip(facts.events, expected, strict=True):
        assert (event.start, event.end) == pytest.approx((start, end), abs=seconds)
        assert event.peak == pytest.approx(peak, abs=0.15)


def test_a_drive_with_every_sensor():
    facts = drive_facts(drive())
    assert_events(facts, EVENTS)
    assert facts.distance_km == pytest.approx(SPEED.clip(0).sum() / 1e4, rel=0.005)
    assert (facts.moving_seconds, facts.idle_seconds) == pytest.approx((161.5, 38.5), abs=1)
    assert (facts.stops, facts.top_speed_kmh) == (1, pytest.approx(28 * 3.6))
    assert facts.events[1].speed_kmh == pytest.approx(28 * 3.6, abs=2)


@pytest.mark.parametrize("every", [1, 10])
def test_speed_alone_shows_braking_and_acceleration(every):
    facts = drive_facts(drive("speed", every=every))
    assert_events(facts, EVENTS[:2], seconds=1)
    assert "cornering" not in facts.counts


def test_one_sample_a_second_shows_all_three_and_a_slow_log_none():
    assert_events(drive_facts(drive(every=10)), EVENTS, seconds=1)
    slow = drive_facts(drive(every=100))
    assert (slow.events, slow.hardest, slow.events_per_100_km) == ((), {}, None)
    assert slow.distance_km == pytest.approx(SPEED.clip(0).sum() / 1e4, rel=0.03)


@pytest.mark.parametrize("unit", ["m/s2", "g", None])
def test_an_accelerometer_alone_in_any_position_shows_manoeuvres(unit):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    force = (
        np.column_stack([PUSH, LATERAL, 0 * TIME + 9.81]) @ turn / (1 if unit == "m/s2" else 9.81)
    )
    headers = [f"accel_{axis}" + (f" ({unit})" if unit else "") for axis in "xyz"]
    (trip,) = read_trips(pd.DataFrame(force, columns=headers).assign(time=TIME))
    facts = drive_facts(trip)
    assert_events(facts, [("manoeuvre", *event[1:]) for event in EVENTS])
    assert facts.distance_km is None


def test_a_phone_that_tilts_in_its_holder_makes_no_manoeuvre():
    tilt = during(50, 56, 0.3) + during(120, 200, 0.28)
    force = {"accel_x": 9.81 * np.sin(tilt), "accel_y": 0 * tilt, "accel_z": 9.81 * np.cos(tilt)}
    facts = drive_facts(Trip("tilts", 10, TIME, force))
    assert (facts.events, list(facts.hardest)) == ((), ["manoeuvre"])


def test_an_emergency_stop_is_not_taken_for_handling():
    push = PUSH + during(60, 63.5, -3.0) + during(70, 80, 1.05)
    up = np.random.default_rng(0).normal(9.81, 0.1, len(TIME))
    columns = {"accel_x (m/s2)": push, "accel_y (m/s2)": LATERAL, "accel_z (m/s2)": up}
    speed = (10 + np.cumsum(push) / 10).clip(0)
    (trip,) = read_trips(pd.DataFrame({"time": TIME, "speed (m/s)": speed, **columns}))
    facts = drive_facts(trip)
    assert facts.handling == ()
    assert facts.hardest["braking"] == pytest.approx(7, abs=0.3)


def test_potholes_offsets_and_handling_are_no_events():
    jolts = during(40, 40.3, 12.0) + during(41, 41.2, -15.0)
    unseen_tilt, in_hand = during(80, 84, -4.0), during(130, 140, 1.0)
    shaken = jolts + unseen_tilt + in_hand * 6 * np.sin(TIME)
    trip = drive(longitudinal=PUSH + shaken, lateral=LATERAL + shaken + during(0, 50, 4.0))
    facts = drive_facts(replace(trip, handled=in_hand > 0))
    assert_events(facts, EVENTS)
    assert (facts.handling, facts.handling_seconds) == (((130, 140),), 10)


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize(
    "fault",
    [
        during(0, 3, -20),  # the first fixes read 0
        during(50, 58, -20),  # as in a tunnel
        during(50, 51, 40),
        during(50, 52, -7),
        during(50, 51, 4) + during(51, 52, -4),
        during(199, 200, 30),
        np.where(during(50, 65, 1), np.nan, 0),
    ],
)
def test_faults_of_a_gps_change_nothing(fault, every):
    speed = 20 + 0.1 * np.sin(TIME // 1) * (fault == 0) + fault
    facts = drive_facts(drive("speed", every=every, speed=speed))
    assert (facts.events, facts.stops) == ((), 0)
    assert facts.top_speed_kmh < 73
    assert facts.distance_km == pytest.approx(4, rel=0.015)


def test_a_gap_is_no_event_and_a_long_one_no_distance():
    rows = (TIME < 50) | (TIME >= 150)
    speed = np.where(TIME < 50, 30.0, 10.0)[rows]
    facts = drive_facts(Trip("gap", 10, TIME[rows], {"speed": speed}))
    assert (facts.events, facts.distance_km) == ((), pytest.approx(2, rel=0.02))
    assert "no speed" in facts.caveats[0]


def test_other_data_has_no_facts():
    assert drive_facts(Trip("heart", 10, TIME, {"pulse": PUSH})) is None
    assert drive_facts(replace(drive("speed"), units={"speed": "rpm"})) is None


def test_labelled_manoeuvres_on_the_earths_axes(real_data):
    found = {True: [], False: []}
    for trip in read_trips(real_data / "events"):
        events = drive_facts(trip).events
        for start, end, label in trip.intervals:
            found[label == "calm"].append(any(e.start < end and e.end > start for e in events))
    assert (len(found[False]), len(found[True])) == (42, 11)
    assert sum(found[False]) >= 36
    assert sum(found[True]) <= 1


def test_a_phone_agrees_with_the_cars_own_record(real_data):
    facts = drive_facts(read_trips(real_data / "apps/sensorlog/phone.csv")[0])
    car = pd.read_csv(real_data / "apps/sensorlog/car.csv")
    assert facts.distance_km == pytest.approx(np.ptp(car["Distance (Miles)"]) * 1.609344, rel=0.02)
    time, forward = car["Seconds"] - car["Seconds"][0], car["Acceleration Gs"] * 9.81
    pushes = {"braking": -forward, "acceleration": forward}
    pushes["cornering"] = car["Lateral Gs"].abs() * 9.81
    for kind, push in pushes.items():
        own = [event for event in facts.events if event.kind == kind]
        for event in own:
            assert event.peak == pytest.approx(push[time.between(*event[1:3])].max(), abs=0.6)
        assert all(any(e.start <= at <= e.end for e in own) for at in time[push > 3])
    assert facts.counts == {"braking": 1, "acceleration": 1, "cornering": 2}


def test_uah_distances_are_those_in_the_names_and_aggression_shows(uah_trips):
    km, events = {}, {}
    for trip in uah_trips:
        facts = drive_facts(trip)
        assert facts.distance_km == pytest.approx(int(re.search(r"(\d+)km", trip.name)[1]), abs=0.8)
        km[trip.label] = km.get(trip.label, 0) + facts.distance_km
        events[trip.label] = events.get(trip.label, 0) + len(facts.events)
    assert events["aggressive"] / km["aggressive"] > 2 * events["normal"] / km["normal"]


def test_what_is_no_drive_has_no_events(real_data):
    apps = real_data / "apps"
    trips = read_trips([apps / "phyphox", *(apps / "sensor-logger").glob("ios*")])
    assert [(drive_facts(t).events, drive_facts(t).hardest) for t in trips] == [((), {})] * 4
