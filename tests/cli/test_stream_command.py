import json
import subprocess
import sys
from threading import Timer

import pandas as pd
import pytest
from support.cli import run, run_json
from support.trips import only_rows

from neurohdc.data.writing import write_car_frame


@pytest.fixture(scope="module")
def table(trips, tmp_path_factory):
    path = tmp_path_factory.mktemp("stream") / "drive.csv"
    write_car_frame(only_rows(trips[0], abs(trips[0].time - 75) > 3), path)
    return path


def decisions(text, *options):
    result = run("stream", *options, input=text)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def in_km_per_hour(frame):
    return frame.assign(speed=frame.speed * 3.6).rename(columns={"speed": "Speed (km/h)"})


def with_dates(frame):
    moments = pd.Timestamp("2024-01-31 23:59") + pd.to_timedelta(frame.time, "s").dt.round("ms")
    return frame.assign(time=moments)


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.to_json(orient="records", lines=True, double_precision=15),
        lambda frame: "\ufeff\r\n" + frame.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        lambda frame: in_km_per_hour(frame).rename(columns=str.upper).to_csv(sep="\t"),
        lambda frame: with_dates(frame).to_csv(index=False),
    ],
)
def test_the_decisions_are_those_of_predict(table, write):
    expected = run_json("predict", table)["trips"][0]["windows"]
    assert len(expected) == 4
    assert decisions(write(pd.read_csv(table))) == expected


def test_a_users_model_and_columns(trips, model, model_path):
    frame = pd.DataFrame(trips[0].channels).rename(columns={"speed": "v"})
    found = decisions(frame.to_csv(), "--model", model_path, "--column", "speed=v:m/s")
    assert found == [decision._asdict() for decision in model.predict(trips[:1]).decisions()]


HEADER = "time,longitudinal,lateral,vertical,yaw_rate,speed\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "ended before one window"),
        ("time,lateral\n0,1\n", "lacks the channels"),
        (HEADER + "0,1,2\n", "line 2: has 3 cells"),
        (HEADER + "0,1,1,1,1,fast\n", "line 2: speed is 'fast'"),
        (HEADER + ",1,1,1,1,1\n", "line 2: time must"),
        (HEADER + "5,1,1,1,1,1\n4,1,1,1,1,1\n", "line 3: time must"),
        (HEADER + "1e300,1,1,1,1,1\n1.5e308,1,1,1,1,1\n", "time must"),
        (HEADER + "".join(f"{t},1,1,1,1,1\n" for t in range(20)), "come at 1 Hz"),
        ('{"speed": 1', "line 1: is not a JSON object"),
        ("x" * (2**20 + 1), "longer than the limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_input_is_one_message(text, message):
    result = run("stream", input=text)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert "standard input" in result.stderr
    assert message in result.stderr


def test_a_decision_is_printed_while_the_input_is_still_open(table):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "neurohdc", "stream"], **pipes) as process:
        process.stdin.writelines(table.read_bytes().splitlines(keepends=True)[:601])
        process.stdin.flush()
        watchdog = Timer(120, process.kill)
        watchdog.start()
        line = process.stdout.readline()
        watchdog.cancel()
        assert json.loads(line)["end"] == 60
        assert b"non-commercial" in process.communicate()[1]


def test_a_faster_clock_by_another_name(table):
    frame = pd.read_csv(table)[:700]
    fast = frame.set_axis(range(0, 3500, 5)).reindex(range(3496)).interpolate()
    found = decisions(fast.rename(columns={"time": "ts"}).to_csv(index=False))
    assert [each["end"] for each in found] == [60, 70]
    result = run("stream", input=fast.rename(columns={"time": "uhr"}).to_csv(index=False))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "column uhr runs like a clock; name it with --time" in result.stderr


def test_rows_that_only_repeat_slower_ones_are_refused(table):
    frame = pd.read_csv(table)[:700]
    held = frame[::10].reindex(frame.index).ffill().assign(time=frame.time)
    assert "come at 1 Hz" in run("stream", input=held.to_csv(index=False)).stderr


def test_a_unit_that_shows_only_after_parking_ends_the_stream(table):
    frame = pd.read_csv(table)[:700]
    driving = frame.assign(longitudinal=frame.longitudinal / 9.81, lateral=frame.lateral / 9.81)
    both = pd.concat([0 * frame[:600], driving]).assign(time=[n / 10 for n in range(1300)])
    result = run("stream", input=both.to_csv(index=False))
    assert result.exit_code == 2
    assert "--column 'longitudinal=longitudinal:UNIT'" in result.stderr
    assert {json.loads(line)["label"] for line in result.stdout.splitlines()} == {"unknown"}
