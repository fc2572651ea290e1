import numpy as np
import pandas as pd
import pytest
from support.cli import refusal, run, run_json
from support.phones import phone_on, write_sensor_logger, zipped

from neurohdc.data.reading import read_trips
from neurohdc.data.synthetic import synthetic_trips


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    phone = phone_on(synthetic_trips(1, 2)[3], rate=20)
    return zipped(write_sensor_logger(phone, tmp_path_factory.mktemp("drive")))


@pytest.fixture
def table(tmp_path):
    rows = [f"{run};{second};{36 + second};=1;{second % 2}" for run in "ab" for second in range(9)]
    (tmp_path / "log.csv").write_text("\n".join(["Run;Clock;V;Mood;=Load", *rows]))
    return [tmp_path / "log.csv", "--trip", "run", "--time", "clock", "--column", "speed=V:km/h"]


def test_inspect_says_what_was_read_and_skipped(drive):
    result = run_json("inspect", drive)
    (trip,) = result["trips"]
    assert (trip["trip"], trip["seconds"], trip["recorded_rate"]) == ("drive", 119.9, 20)
    assert trip["channels"] == ["longitudinal", "lateral", "vertical", "yaw_rate", "speed"]
    assert trip["units"]["speed"] == "m/s"
    assert trip["columns"]["Location: latitude"] == "not read: a position"
    assert [each["path"] for each in result["skipped"]] == [f"{drive}/Annotation.csv"]
    text = run("inspect", drive).stdout
    assert "Gravity: z  ->  gravity_z, in m/s²" in text
    assert "Skipped 1 (not a sensor that is used): Annotation.csv" in text


def test_inspect_takes_the_column_options(table):
    trips = run_json("inspect", *table, "--label", "mood", "--channels", "V")["trips"]
    assert [(t["trip"], t["label"], t["channels"]) for t in trips] == [
        ("a", "=1", ["speed"]),
        ("b", "=1", ["speed"]),
    ]
    assert "NAME=HEADER" in refusal("inspect", *table, "--column", "speed")
    assert "log.csv: a time column is missing" in refusal("inspect", table[0])


def test_inspect_goes_on_past_a_bad_file(drive, table):
    assert "Cannot be read: " in run("inspect", table[0], drive).stdout


def test_convert_writes_what_reads_back_as_the_same_trip(drive, tmp_path):
    result = run_json("convert", drive, "--out", tmp_path / "car.csv")
    headers = ["time", "longitudinal", "lateral", "yaw_rate", "speed", "vertical"]
    assert result["columns"] == list(pd.read_csv(tmp_path / "car.csv")) == headers
    before, after = read_trips([drive, tmp_path / "car.csv"])
    assert after.notes == ()
    np.testing.assert_allclose(after.time, before.time)
    for name, values in before.channels.items():
        np.testing.assert_allclose(after.channels[name], values, rtol=1e-6)


def test_convert_takes_one_trip_and_keeps_its_input(table, tmp_path):
    out = tmp_path / "car.csv"
    assert "holds 2 trips (a, b)" in refusal("convert", *table, "--out", out)
    assert "belongs to the input" in refusal("convert", *table, "--out", table[0])
    assert "has no motion" in refusal("convert", *table[:-2], "--select", "b", "--out", out)
    assert not out.exists()
    run_json("convert", *table, "--select", "B", "--all", "--out", out)
    assert out.read_text().splitlines()[:2] == ["time,speed,'=load", "0,10,0"]


def test_real_apps_and_tables(real_data):
    result = run_json("inspect", real_data / "apps")
    assert len(result["trips"]) == 10
    assert not any(each["failed"] for each in result["skipped"])
