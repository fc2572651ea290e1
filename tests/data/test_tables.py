import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.phones import zipped

from neurohdc.data.reading import read_trips
from neurohdc.errors import InputError

TIMES = pd.Timestamp("2024-02-01 23:59:50") + pd.to_timedelta(np.arange(40) / 2, "s")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Time": np.arange(40) / 2,
            "Speed (km/h)": (50 + rng.normal(size=40)).round(3),
            "Load": rng.normal(size=40).round(3),
            "Style": ["calm"] * 25 + ["Hard braking"] * 15,
        }
    )


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        file = tmp_path / "log.csv"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_trips(file, **options)

    return read_text


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def assert_is(trips, frame):
    (trip,) = trips
    assert trip.rate == 2
    assert list(trip.channels) == ["speed", "load"]
    np.testing.assert_allclose(trip.time, np.arange(40) / 2)
    np.testing.assert_allclose(trip.channels["speed"], frame["Speed (km/h)"] / 3.6)
    np.testing.assert_allclose(trip.channels["load"], frame["Load"])
    assert np.char.lower(trip.sample_labels).tolist() == frame["Style"].str.lower().tolist()


def insert(text, at, line):
    lines = text.splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]]) + "\n"


SAVED = {
    "clean": csv,
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "byte-order mark": lambda f: "\ufeff" + csv(f),
    "CRLF": lambda f: csv(f, lineterminator="\r\n"),
    "CR": lambda f: csv(f, lineterminator="\r"),
    "upper case": lambda f: csv(f).upper(),
    "empty rows": lambda f: insert(insert(insert(csv(f), 9, ""), 5, ",,,"), 20, "  ") + "\n\n",
    "title": lambda f: "Monday, to work\n\n" + csv(f),
    "padded title": lambda f: "sep=;\nTo work;;;\n;;;\n" + csv(f, sep=";"),
    "comments": lambda f: "# rate: 2\n# " + insert(csv(f), 7, "# paused"),
    "spaces": lambda f: csv(f).replace(",", " , "),
    "all quoted": lambda f: csv(f, quoting=1),
    "rows end in a separator": lambda f: csv(f).replace("\n", ",\n").replace("Style,", "Style"),
    "header ends in a separator": lambda f: csv(f).replace("Style", "Style,"),
    "repeated header": lambda f: insert(csv(f), 20, csv(f).splitlines()[0]),
    "row of units": lambda f: insert(csv(f).replace(" (km/h)", ""), 1, "s,km/h,,"),
    "index column": lambda f: csv(f, index=True),
    "newest first": lambda f: csv(f[::-1]),
    "shuffled": lambda f: csv(f.sample(frac=1, random_state=0)),
    "minus signs": lambda f: csv(f).replace("-", "−"),
    "last row cut short": lambda f: csv(f) + "20.0,5",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_trip(read, frame, save):
    assert_is(read(save(frame)), frame)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S.%f +0530",
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d.%m.%y %H:%M:%S,%f",
        "%d-%b-%Y %H:%M:%S.%f",
        "%d-févr.-%Y %H:%M:%S.%f",
        "%a %b %d %H:%M:%S.%f GMT+08:00 %Y",
        "%Y%m%dT%H%M%S.%f",
        "%H:%M:%S:%f",
        "%I:%M:%S.%f %p",
        "%M:%S.%f",
        "%Y-%m-%d %H:%M:%S",  # two rows for each time
    ],
)
def test_dates_in_any_spelling_cross_midnight(read, frame, spelling):
    assert_is(read(csv(frame.assign(Time=TIMES.strftime(spelling)))), frame)


@pytest.mark.parametrize("per_second", [1, 1e3, 1e6, 1e9])
def test_the_size_of_an_epoch_tells_its_unit(read, frame, per_second):
    assert_is(read(csv(frame.assign(Time=(frame.Time + 1.7e9) * per_second))), frame)


def test_a_clock_in_ms_needs_its_unit_or_the_rate(read, frame):
    text = csv(frame.assign(Time=frame.Time * 1000))
    with pytest.raises(InputError, match="steps by 500 and has no unit"):
        read(text)
    assert_is(read(text, columns={"time": "time:ms"}), frame)
    assert_is(read(text, rate=2), frame)
    assert_is(read(text.replace("Time", "time_ms")), frame)
    counted = csv(frame.assign(Time=range(40)))
    assert_is(read(counted, rate=2), frame)
    assert_is(read(counted, rate=2, columns={"time": "time:samples"}), frame)


def test_a_table_without_times_needs_the_rate(read, frame):
    text = csv(frame.drop(columns="Time"))
    with pytest.raises(InputError, match=r"time column is missing.*--rate"):
        read(text)
    assert_is(read(text, rate=2), frame)
    dated = frame.drop(columns="Time").assign(Date="2024-05-31", Driver=None)
    assert_is(read(csv(dated), rate=2), frame)


@pytest.mark.parametrize("times", [TIMES, TIMES.tz_localize("Asia/Tokyo"), TIMES - TIMES[0]])
def test_parquet_and_data_frames(frame, tmp_path, times):
    typed = frame.assign(Time=times, Style=frame.Style.astype("category"))
    typed.to_parquet(tmp_path / "log.parquet")
    assert_is(read_trips(tmp_path), frame)
    assert_is(read_trips(typed), frame)
    assert_is(read_trips([typed.set_index("Time").rename_axis(None)]), frame)


def test_reading_leaves_a_data_frame_as_it_was(frame):
    before = frame.copy(deep=True)
    read_trips(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_mixed_rows_of_several_trips(read, frame):
    trips = [
        frame.assign(Who=who, Run=run, Style=style, Load=load)
        for load, (who, run, style) in enumerate(
            [("Ann", 1, "Calm"), ("Bo", 1, "calm "), (" ann", 2, "Calm"), ("Ann", 3, "HARD")]
        )
    ]
    text = csv(pd.concat(trips).sort_values("Time", kind="stable"))
    found = read(text, driver="who", trip="RUN")
    assert [(t.name, t.driver, t.label, *set(t.channels["load"])) for t in found] == [
        ("Ann/1", "Ann", "Calm", 0),
        ("Bo/1", "Bo", "Calm", 1),
        ("2", "Ann", "Calm", 2),
        ("3", "Ann", "HARD", 3),
    ]


def test_labels_are_one_across_files(frame, tmp_path):
    for name, style in zip("abc", ["Calm", " CALM", "Calm"], strict=True):
        frame.assign(Style=style, Load=frame.Load + ord(name)).to_csv(tmp_path / f"{name}.csv")
    assert [trip.label for trip in read_trips(tmp_path)] == ["Calm"] * 3


def test_a_clock_that_starts_again_starts_a_trip(read, frame):
    first, second = read(csv(pd.concat([frame, frame])))
    assert (first.name, second.name) == ("log/1", "log/2")
    assert_is([second], frame)


def test_gaps_are_not_filled(read, frame):
    (trip,) = read(csv(frame.assign(Time=frame.Time + 86400 * (frame.index >= 10))))
    assert trip.stretches.tolist() == [0, 10, 40]
    assert trip.seconds == 86420


def test_times_ids_positions_and_labels_are_no_channels(read, frame):
    never = ["GPS Time", "row_id", "DeviceID", "index", "class_id", "target", "Date"]
    positions = ["Lat", "lng", "GPS Altitude (m)", "Longitude (°)", "carLat", "carLon"]
    usual = ["humid", "lat_acc", "long_acc", "AltitudeVariation", "time_to_impact"]
    (trip,) = read(csv(frame.assign(**dict.fromkeys(never + positions + usual, 48.1371))))
    assert list(trip.channels) == ["speed", "time_to_impact", "load", *map(str.lower, usual[:-1])]
    assert all("position" in trip.columns[header] for header in positions)
    assert "48.1" not in str((trip.notes, trip.columns))


def test_options_choose_and_convert_columns(read, frame):
    text = csv(frame.assign(Right=0.5, Lat=1.0))
    (trip,) = read(text, columns={"lateral": "right:-g"}, channels=["LOAD", "Right"])
    assert list(trip.channels) == ["load", "lateral"]
    np.testing.assert_allclose(trip.channels["lateral"], -4.903325)
    for options, cause in [
        ({"channels": ["Lat"]}, "is a position"),
        ({"channels": ["Style"]}, "it is the label"),
        ({"channels": ["yaw_rate"]}, "has no channel yaw_rate"),
        ({"label": "Mood"}, "no column 'Mood' for the label; it has Time, Speed"),
        ({"columns": {"speed": "Load:kg"}}, "'kg' is not a unit of speed"),
        ({"columns": {"sped": "Load"}}, "cannot be read as 'sped'"),
        ({"columns": {"accel_x": "Load"}}, "no column is given for accel_y, accel_z"),
        ({"rate": 0}, "the rate must be"),
        ({"rate": 1e5}, "would make .* samples"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(text, **options)


def test_nothing_is_guessed_about_a_table_that_is_not_a_drive(read):
    values = {"speed": 3000.0, "heading": 5.0, "torque": np.arange(500.0)}
    (trip,) = read(csv(pd.DataFrame({"t": np.arange(500) / 128, **values}).drop(columns="heading")))
    assert (trip.rate, trip.channels["speed"][0], trip.unit("speed")) == (128, 3000, "")
    np.testing.assert_array_equal(trip.channels["torque"], values["torque"])


def test_speed_and_heading_give_the_car_frame(read):
    time = np.arange(60.0)
    track = {"time": time, "speed": 70 + 1.8 * time, "heading": (20 - 3 * time) % 360}
    (trip,) = read(csv(pd.DataFrame(track)))
    assert trip.rate == 1
    assert any("guessed km/h" in note for note in trip.notes)
    speed, left = track["speed"][1:] / 3.6, np.radians(3)
    np.testing.assert_allclose(trip.channels["longitudinal"][1:], 0.5)
    np.testing.assert_allclose(trip.channels["yaw_rate"][1:], left)
    np.testing.assert_allclose(trip.channels["lateral"][1:], speed * left)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("time,x\n", "only one line"),
        ("1,2\n3,4\n", "row of headers"),
        ("time,x\n0,1\n1,2\n2,oops\n", "column x, row 3 below the header: 'oops'"),
        ('time,x\n0,"1,234"\n1,"2,500"\n', "decimal or in thousands"),
        ("time,x\n0,1\n1\n2,3\n3,4\n", "row 2 below the header has 1 cells"),
        ("time,x\n0,1\n1,2\n2,3,4\n", "row 3 below the header has 3 cells"),
        ('time,x,note\n0,1,a\n1,2,"b\n' + "2,3,c\n" * 9, "quotation mark is not closed"),
        ("time,x,X\n0,1,2\n1,2,3\n", "several columns are called"),
        ("time,x\n10:00:00,1\nnoon-ish,2\n", "'noon-ish' is not a date or a time"),
        ("time (s),x\n0,1\n1,1\n1e12,2\n", "times span .* days"),
        ("time,x\n1970-01-01 00:00:00,1\n2024-01-01 00:00:00,2\n", "times span 19,723 days"),
        (
            "time,x\n" + "".join(f"{t},1\n" for t in [*range(50), *range(30, 60)]),
            "jumps back by 19",
        ),
        ("time,x\n5,1\n5,2\n", "only one moment"),
        ("time,lat,lon\n0,1,2\n1,1,2\n", "no column of numbers"),
        ("time,x,trip\n0,1,a\n1,1,\n", "row 2 .* is no trip"),
    ],
)
def test_bad_tables_get_their_cause(read, text, cause):
    with pytest.raises(InputError, match=f"log.csv: .*{cause}"):
        read(text)


def test_reading_a_csv_does_without_pandas_and_scipy(frame, tmp_path):
    frame.assign(Time=TIMES, Load="-").to_csv(tmp_path / "log.csv", sep=";", decimal=",")
    script = (
        "import sys, neurohdc; neurohdc.read_trips(sys.argv[1]); "
        "print(*{'pandas', 'scipy.signal'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b""


@pytest.mark.parametrize("pack", [lambda path: path, zipped], ids=["plain", "zipped"])
def test_the_process_ends_after_an_early_error_in_a_long_file(tmp_path, pack):
    rows = "".join(f"{second},1\n" for second in range(1000))
    (tmp_path / "log.csv").write_text("time,x\n" + rows + "1,2,3\n" + rows * 4000)
    script = "from neurohdc.cli.main import main; main()"
    command = [sys.executable, "-c", script, "inspect", pack(tmp_path / "log.csv")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert "row 1001" in result.stderr


def test_real_tables(real_data):
    trips = read_trips(real_data / "drivers")
    raw = pd.read_csv(real_data / "drivers/RandomSample_5_10.csv")
    assert (len(trips), len({trip.driver for trip in trips})) == (50, 5)
    ours = np.concatenate([trip.channels["longitudinal"] for trip in trips])
    assert raw.Acceleration.corr(pd.Series(ours)) > 0.9
    assert max(trip.channels["speed"].max() for trip in trips) == pytest.approx(137 / 3.6)

    corsa, _ = read_trips(real_data / "mafalda", label="drivingStyle", rate=1)
    raw = pd.read_csv(real_data / "mafalda/opel_corsa_01.csv", sep=";", decimal=",")
    assert len(corsa.channels) == 14
    assert corsa.sample_labels.tolist() == raw.drivingStyle.tolist()
    np.testing.assert_allclose(corsa.channels["enginerpm"], raw.EngineRPM)
