"""One drive in every format, encoding and spelling of numbers."""

import bz2
import gzip
import json
import lzma
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from support.phones import START, phone_on, write_sensor_logger, zipped

from neurohdc.cli.main import main
from neurohdc.data.notes import Note
from neurohdc.data.readers.ts import read_ts
from neurohdc.data.reading import read_trips, survey
from neurohdc.data.summary import ReadSummary
from neurohdc.data.synthetic import synthetic_trips
from neurohdc.data.tables import workbook
from neurohdc.data.tables.gpx import open_gpx
from neurohdc.errors import InputError


@pytest.fixture(scope="module")
def phone():
    return phone_on(synthetic_trips(1, 1)[3], rate=10)


@pytest.fixture(scope="module")
def frame(phone):
    wave = np.sin(phone.time).round(4)
    return pd.DataFrame(
        {
            "Time (s)": phone.time.round(1),
            "lateral (m/s²)": wave,
            "yaw_rate (°/s)": 2 * wave,
            "Speed (km/h)": (3.6 * phone.speed).round(2),
            "driver": "José Œ",
        }
    )


def assert_same(trip, expected, tolerance=0):
    assert (trip.rate, trip.driver) == (expected.rate, expected.driver)
    assert list(trip.channels) == list(expected.channels)
    for name, values in expected.channels.items():
        np.testing.assert_allclose(trip.channels[name], values, atol=tolerance, err_msg=name)


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def read_text(folder, content, **options):
    (folder / "log.csv").write_text(content, encoding="utf-8")
    return read_trips(folder / "log.csv", **options)[0]


SAVED = {
    "log.csv": lambda f: text(f, sep=";", decimal=",").encode("cp1252"),
    "log.txt": lambda f: text(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "log.tsv": lambda f: ("\ufeff" + text(f, sep="\t")).encode("utf-16-be"),
    "log.dat": lambda f: text(f).encode(),
    "log.csv.gz": lambda f: gzip.compress(text(f).encode()),
    "log.txt.bz2": lambda f: bz2.compress(text(f).encode("cp1252")),
    "log.CSV.XZ": lambda f: lzma.compress(text(f).encode()),
    "log.parquet.gz": lambda f: gzip.compress(f.to_parquet()),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_is_found_and_gives_the_same_trip(name, frame, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / name).write_bytes(SAVED[name](frame))
    for path in (tmp_path / "in", zipped(tmp_path / "in")):
        (trip,) = read_trips(path)
        assert trip.name == "log/José Œ"
        assert_same(trip, read_trips(frame)[0])


def test_one_accent_far_down_a_long_file(tmp_path):
    rows = "".join(f"{at},{at % 7 / 3},a\n" for at in range(40_000))
    (tmp_path / "log.csv").write_bytes(f"time,x,label\n{rows}40000,1,süß\n".encode("cp1252"))
    assert read_trips(tmp_path)[0].sample_labels[-1] == "süß"


@pytest.mark.parametrize("encoding", ["cp850", "mac_roman"])
def test_degrees_in_other_code_pages(tmp_path, encoding):
    (tmp_path / "log.csv").write_bytes("time,yaw_rate (°/s)\n0,18\n1,18\n".encode(encoding))
    assert read_trips(tmp_path)[0].channels["yaw_rate"] == pytest.approx([np.pi / 10] * 2)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_bombs_and_cut_archives_are_refused(tmp_path, suffix, module):
    path = tmp_path / f"log.csv.{suffix}"
    path.write_bytes(module.compress(b"0,1\n" * 2**18) * 40)
    with pytest.raises(InputError, match="unpacks to more than the limit of 32 MiB"):
        read_trips(path)
    path.write_bytes(module.compress(b"time,x\n0,1\n1,2\n")[:-9])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_trips(path)


def test_workbooks(frame, tmp_path, monkeypatch):
    path, expected = tmp_path / "log.xlsx", read_trips(frame)[0]
    dated = frame.rename(columns={"Time (s)": "Time"})
    dated["Time"] = START + pd.to_timedelta(dated["Time"], "s")
    dated.to_excel(path, index=False, startrow=2, startcol=1)
    assert_same(read_trips(tmp_path)[0], expected, 1e-6)

    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["two drives"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="out", index=False)
        frame[:300].to_excel(book, sheet_name="back", index=False)
    out, back = read_trips(path)
    assert (out.name, back.name, back.seconds) == ("log/out/José Œ", "log/back/José Œ", 30)
    assert "sheet Notes is left out" in out.notes[-1]
    assert_same(out, expected, 1e-9)

    monkeypatch.setattr(workbook, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="more than the limit of 100 cells"):
        read_trips(path)


def test_a_stray_file_is_named_and_does_not_stop_the_others(frame, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    openpyxl.Workbook().save(tmp_path / "plan.xlsx")
    (tmp_path / "fuel.txt").write_text("litres,price\n40,1.7\n35,1.8\n")
    (tmp_path / "README.txt").write_text("Drives of May, by José.\nAsk first.\n")
    trips = read_trips(tmp_path)
    assert [trip.name.partition("/")[0] for trip in trips] == ["log"]
    reasons = [each.reason for each in trips.skipped]
    for reason, cause in zip(reasons, ["not a table", "time column", "is empty"], strict=True):
        assert cause in reason
    (tmp_path / "log.csv").unlink()
    with pytest.raises(InputError, match=r"fuel\.txt: a time column"):
        read_trips(tmp_path)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("950|980|1.010|1.040", [950, 980, 1010, 1040]),
        ("-|951|987|1.013", [np.nan, 951, 987, 1013]),
        (" 950| 980| 1.010", [950, 980, 1010]),
        ("950|980|1,010|12,040", [950, 980, 1010, 12040]),
        ("980,5|1.010,25|1.200", [980.5, 1010.25, 1200]),
        ("980.5|1,010.25|1,200", [980.5, 1010.25, 1200]),
        ("5|1.200|1.200.300", [5, 1200, 1200300]),
        ("5,5|1\u202f200|1 200,5", [5.5, 1200, 1200.5]),
        ("5.5|1'200.5", [5.5, 1200.5]),
        ("0|1.010|999|1.040", [0, 1.01, 999, 1.04]),
        ("100|101.125|102|99.875", [100, 101.125, 102, 99.875]),
        ("950|980|1.01|1.040", [950, 980, 1.01, 1.04]),
    ],
)
def test_thousands(tmp_path, cells, values):
    rows = "".join(f"{at};{cell}\n" for at, cell in enumerate(cells.split("|")))
    np.testing.assert_equal(read_text(tmp_path, f"time;rpm\n{rows}").channels["rpm"], values)


def test_a_point_that_may_mark_thousands_is_a_guess(tmp_path):
    notes = read_text(tmp_path, "time;rpm\n0;1.010\n1;1.040\n").notes
    assert ("guessed", ("rpm",)) in [(note.kind, note.subjects) for note in notes]
    notes = read_text(tmp_path, "time;rpm\n0.5;1.010\n1.5;1.040\n").notes
    assert not any("rpm" in note.subjects for note in notes)


def test_units_in_cells(tmp_path):
    content = "time;SPEED;LOAD;gear\n0s;-;25,14%;2nd\n1s;36mph;3%;3rd\n2s;18 MPH;4,5%;3rd\n"
    frame = pd.DataFrame([row.split(";") for row in content.split("\n")[1:-1]])
    frame.columns = ["time", "SPEED", "LOAD", "gear"]
    for trip in (read_text(tmp_path, content), read_trips(frame)[0]):
        assert list(trip.channels) == ["speed", "load (%)"]
        assert trip.channels["speed"][1:] == pytest.approx([16.09344, 8.04672])
        assert trip.channels["load (%)"] == pytest.approx([25.14, 3, 4.5])
    with pytest.raises(InputError, match="row 3 below the header: '18 km/h'"):
        read_text(tmp_path, content.replace("MPH", "km/h"))
    with pytest.raises(InputError, match="column SPEED"):
        read_text(tmp_path, content.replace("SPEED", "SPEED (m/s)"))


@pytest.mark.parametrize("units", ["-,-,-,", "s,km/h,%,-", ",,%,"])
def test_a_row_of_units_may_hold_dashes(tmp_path, units):
    trip = read_text(tmp_path, f"time,speed (km/h),load,driver\n{units}\n0,36,1,a\n1,72,2,a\n")
    assert trip.channels["speed"] == pytest.approx([10, 20])


def gpx(*tracks, prolog=""):
    point = '<trkpt lat="{}" lon="11.5"><ele>3</ele><time>2024-05-01T08:{:02}:{:02}Z</time></trkpt>'
    body = "".join(
        "<trk><trkseg>"
        + "".join(point.format(48 + at * 2e-4, *divmod(at, 60)) for at in seconds)
        + "</trkseg></trk>"
        for seconds in tracks
    )
    start = '<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>'
    return f"{prolog}{start}{body}</gpx>"


def test_gpx_is_a_table_of_times_and_positions(tmp_path):
    path = tmp_path / "way.gpx"
    path.write_text(gpx(range(3), range(60, 62)), encoding="utf-16")
    table = open_gpx(path)
    assert table.headers == ["time", "latitude", "longitude", "trip"]
    assert table.numbers(1) == pytest.approx([48, 48.0002, 48.0004, 48.012, 48.0122])
    assert table.texts(3)[0] == ["way/1", "way/2"]
    path.write_text(gpx(range(30)))
    (trip,) = read_trips(tmp_path)
    assert np.nanmean(trip.channels["speed"]) == pytest.approx(22.24, abs=0.01)
    assert not {"latitude", "longitude"} & set(trip.channels)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gpx(range(3), prolog='<!DOCTYPE gpx [<!ENTITY a "b">]>'), "declares XML entities"),
        (gpx(range(3), prolog='<!DOCTYPE gpx [<!ENTITY a SYSTEM "way.gpx">]>'), "XML entities"),
        (gpx(range(3))[:-9], "cut short"),
        (gpx(range(3)).replace("48.0002", "48,0002"), "track point 2"),
        (gpx(), "no track points"),
    ],
)
def test_bad_gpx(tmp_path, content, cause):
    (tmp_path / "way.gpx").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_trips(tmp_path)


def sensor_frames(phone, clock):
    def vector(values):
        return pd.DataFrame({"timestamp": clock} | dict(zip("xyz", values.T, strict=True)))

    fixes = {"timestamp": clock, "speed (m/s)": phone.speed, "heading (deg)": phone.heading}
    return vector(phone.accel), vector(phone.gyro), pd.DataFrame(fixes)


@pytest.mark.parametrize(
    "names",
    [
        "accel.csv gyro.csv gps.csv",
        "run7_acc.csv run7_gyr.csv run7_location.csv",
        "accelerometer_data.csv.gz raw_gyro.txt speed.csv",
    ],
)
def test_a_folder_with_a_file_for_each_sensor(phone, tmp_path, names):
    clock = START + pd.to_timedelta(phone.time, "s")
    for name, table in zip(names.split(), sensor_frames(phone, clock), strict=True):
        table.to_csv(tmp_path / name, index=False)
    (trip,) = read_trips(tmp_path)
    assert_same(trip, read_trips(phone.frame())[0], 1e-4)


def test_sensors_without_units_are_checked_against_each_other(phone, tmp_path):
    """At a third of the speed, km/h looks like m/s."""
    speed, linear = phone.speed / 3, phone.linear / 3
    accel = pd.DataFrame(linear + phone.gravity, columns=[*"xyz"]).assign(time=phone.time)
    accel.assign(mood="calm", driver="Ann").to_csv(tmp_path / "accel.csv", index=False)
    fixes = pd.DataFrame({"time": phone.time, "speed": 3.6 * speed})
    fixes[::10].to_csv(tmp_path / "gps.csv", index=False)
    (trip,) = read_trips(tmp_path, label="mood")
    assert trip.channels["speed"].mean() == pytest.approx(speed.mean(), rel=0.02)
    assert (trip.label, trip.driver) == ("calm", "Ann")


def test_a_sensor_folder_with_positions_but_no_speed(phone, tmp_path):
    sensor_frames(phone, phone.time)[0].to_csv(tmp_path / "accel.csv", index=False)
    latitude = 48 + np.cumsum(phone.speed) / 10 / 111_195
    fixes = pd.DataFrame({"time": phone.time, "lat": latitude, "lon": 11.5})
    fixes[::10].to_csv(tmp_path / "gps.csv", index=False)
    (trip,) = read_trips(tmp_path)
    assert np.nanmean(trip.channels["speed"]) == pytest.approx(phone.speed.mean(), rel=0.02)
    assert not {"lat", "lon"} & set(trip.channels)


def test_a_workbook_with_a_sheet_for_each_sensor(phone, tmp_path):
    tables = sensor_frames(phone, phone.time)
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        for name, table in zip(["Accelerometer", "Gyroscope", "Location"], tables, strict=True):
            table.to_excel(book, sheet_name=name, index=False)
    (trip,) = read_trips(tmp_path)
    assert_same(trip, read_trips(phone.frame())[0], 1e-6)


def test_sensors_with_clocks_of_their_own_are_refused(phone, tmp_path):
    accel, _, fixes = sensor_frames(phone, phone.time)
    accel.to_csv(tmp_path / "accel.csv", index=False)
    fixes.assign(timestamp=phone.time + 1.7e9).to_csv(tmp_path / "gps.csv", index=False)
    with pytest.raises(InputError, match="must share a clock"):
        read_trips(tmp_path)


def test_phyphox_stock_location_export(phone, tmp_path):
    columns = {
        "Time (s)": phone.time,
        "Latitude (°)": 48.1,
        "Longitude (°)": 11.5,
        "Altitude (m)": 500,
        "Speed (m/s)": phone.speed,
        "Direction (°)": phone.heading,
        "Distance (km)": phone.time / 50,
        "Horizontal Accuracy (m)": 4,
        "Vertical Accuracy (m)": 3,
        "Satellites": 9,
    }
    trip = read_text(tmp_path, text(pd.DataFrame(columns)[::10]))
    assert set(trip.channels) == {"longitudinal", "lateral", "yaw_rate", "speed"}
    assert trip.channels["speed"] == pytest.approx(phone.speed[::10])


def test_sensor_loggers_negative_fixes_are_invalid(phone, tmp_path):
    folder, trips = write_sensor_logger(phone, tmp_path), []
    fixes = pd.read_csv(folder / "Location.csv")
    for marks in ([np.nan, np.nan], [-1.0003, -57.3]):
        fixes.loc[[0, 20, 21], ["speed", "bearing"]] = marks
        fixes.to_csv(folder / "Location.csv", index=False)
        trips += read_trips(folder)
    assert_same(*trips)


def test_ts_classes_are_as_declared(tmp_path):
    path = tmp_path / "set.ts"
    path.write_text("@classLabel true a A b\n@data\n1,2:a\n3,4:A\n5,6:A\n7,8:b\n")
    assert read_ts(path)[1].tolist() == ["a", "A", "A", "b"]
    assert [trip.label for trip in read_trips(path)] == ["a", "A", "A", "b"]


def test_a_recording_counts_once(frame, tmp_path):
    (folder := tmp_path / "in").mkdir()
    frame.to_csv(folder / "a.csv", index=False)
    frame[:-1].to_csv(folder / "b.csv", index=False)
    shutil.move(zipped(folder), folder / "z.zip")
    frame.to_parquet(folder / "c.parquet")
    trips = read_trips(folder)
    assert [trip.name.partition("/")[0] for trip in trips] == ["a", "b"]
    assert [each.reason[-5:] for each in trips.skipped] == ["a.csv", "a.csv", "b.csv"]
    assert len(read_trips(folder, keep_repeats=True)) == 5
    assert ["repeats" in str(trip.notes) for trip in survey(folder)] == [0, 0, 1, 1, 1]


def test_test_data_is_kept_apart(frame, tmp_path):
    (tmp_path / "test").mkdir()
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame[:-1].to_csv(tmp_path / "test/b.csv", index=False)
    trips = read_trips(tmp_path, apart_from=tmp_path / "test/../test")
    assert [trip.name.partition("/")[0] for trip in trips] == ["a"]
    assert trips.skipped[0][:2] == (
        str(tmp_path / "test/b.csv"),
        "test data, which is never trained on",
    )
    with pytest.raises(InputError, match="nothing else is left to train on"):
        read_trips(tmp_path / "test", apart_from=tmp_path)


def test_the_summary_of_many_trips_is_short():
    summary = ReadSummary()
    for at in range(40):
        unit = Note(f"guessed {'g' if at else 'm/s²'}", "guessed", ["accel"])
        summary.add(f"t{at}", ["speed"], [unit, Note(f"{at} s left out", "left out", ["time"])])
    assert summary.lines() == [
        "Read 40 trips with speed",
        "Guessed (t1, t2, t3 and 36 more): guessed g",
        "Guessed (t0): guessed m/s²",
        "Note (t0, and likewise 39 more): 0 s left out",
    ]


def test_a_command_names_its_guesses_and_what_it_skipped(frame, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "log.csv").write_bytes(text(frame).encode("cp1252"))
    (folder / "film.mp4").touch()
    convert = ["convert", str(folder), "--out", str(tmp_path / "out.csv")]
    shown = CliRunner().invoke(main, convert).stdout
    for part in ("Read 1 trip with", "Guessed: the text", "Skipped 1 (a video): film.mp4"):
        assert part in shown
    facts = json.loads(CliRunner().invoke(main, ["inspect", str(folder), "--json"]).stdout)
    assert facts["skipped"][0]["reason"] == "a video"
    assert any("not Unicode" in guess["text"] for guess in facts["guesses"])
