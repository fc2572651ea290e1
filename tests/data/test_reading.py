"""Finding recordings, zips, .ts files, and garbage of every kind."""

import os
import zipfile

import numpy as np
import pytest
from support.phones import WRITERS, phone_on, zipped
from support.uah import write_uah_trip

from neurohdc.data.readers import files
from neurohdc.data.readers.ts import read_ts
from neurohdc.data.reading import read_trips, search_paths, survey
from neurohdc.data.synthetic import synthetic_trips
from neurohdc.data.trip import Trip
from neurohdc.errors import InputError

TABLE = "time,x\n0,1\n1,2\n2,3\n"
TS = "# a comment\n@problemName P\n@classLabel true Up down\n@data\n1,2,3:4,?,6:Up\n7,8:9,0:down\n"


@pytest.fixture(scope="module")
def trip():
    return synthetic_trips(1, 0.25)[0]


def test_stray_files_are_skipped_with_their_reason(trip, tmp_path):
    folder = write_uah_trip(trip, tmp_path / "D1")
    (tmp_path / "uah_driveset_reader").mkdir()
    strays = {
        folder / "drive.mp4": "a video",
        folder / "RAW_GPS.txt~": "a backup",
        folder / "SEMANTIC_ONLINE.txt": "never an input",
        tmp_path / ".DS_Store": "hidden",
        tmp_path / "._log.csv": "hidden",
        tmp_path / "uah_driveset_reader/reader.py": "not a recording",
        tmp_path / "log.ods": "save it as CSV",
        tmp_path / "README.txt": "not a table",
    }
    for path in strays:
        path.write_bytes(b"\0\1")
    (tmp_path / "D1/loop").symlink_to(tmp_path)
    assert search_paths([tmp_path, folder])[0] == [folder]
    skipped = {each.path: each.reason for each in survey(tmp_path) if not isinstance(each, Trip)}
    assert len(skipped) == len(strays)
    assert all(reason in skipped[str(path)] for path, reason in strays.items())


def test_one_bad_recording_stops_reading_but_not_a_survey(tmp_path):
    (tmp_path / "a.csv").write_text("")
    (tmp_path / "b.csv").write_text(TABLE)
    with pytest.raises(InputError, match=r"a\.csv: is empty"):
        read_trips(tmp_path)
    for path in (tmp_path, zipped(tmp_path)):
        results = sorted(survey(path), key=lambda each: isinstance(each, Trip))
        assert (results[0].reason, results[0].failed, results[1].name) == ("is empty", True, "b")


def test_trips_of_the_same_name_are_told_apart(tmp_path):
    for day in "ab":
        (tmp_path / day).mkdir()
        (tmp_path / day / "log.csv").write_text(f"time (s),x\n0,1\n1,2\n2,{ord(day)}\n")
    assert [trip.name for trip in read_trips(tmp_path)] == ["log", "log (2)"]
    assert read_trips(search_paths(tmp_path)[0][1], rate=2)[0].rate == 2


def test_paths_that_hold_nothing(tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        read_trips(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_trips(tmp_path / "absent")
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(InputError, match="not a regular file"):
        read_trips(tmp_path / "pipe.csv")


def test_oversized_input_is_refused_unread(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.csv", TABLE + "2,3\n" * 10**7)
    with pytest.raises(InputError, match="unpacks to 38 MiB; the limit"):
        read_trips(tmp_path / "bomb.zip")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 4,096 MiB"):
        read_trips(tmp_path / "huge.csv")
    with zipfile.ZipFile(tmp_path / "deep.zip", "w") as archive:
        archive.writestr("a/" * 5000 + "log.csv", TABLE)
    with pytest.raises(InputError, match="deeper than the limit"):
        read_trips(tmp_path / "deep.zip")
    monkeypatch.setattr(files, "MAX_ZIP_MEMBERS", 0)
    with pytest.raises(InputError, match="more than the limit of 0 files"):
        read_trips(tmp_path / "deep.zip")


def test_ts_cases_of_unequal_length(tmp_path):
    (tmp_path / "set.ts").write_text(TS)
    cases, labels = read_ts(tmp_path / "set.ts")
    np.testing.assert_equal(cases, [[[1, 2, 3], [4, np.nan, 6]], [[7, 8], [9, 0]]])
    assert labels.tolist() == ["Up", "down"]
    trips = read_trips(tmp_path)
    assert [(t.is_case, t.label, t.seconds) for t in trips] == [(True, "Up", 3), (True, "down", 2)]
    assert trips[1].channels["channel_2"].tolist() == [9, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TS[:-8], "line 6 does not end in one of the labels"),
        (TS + "1,2:Up\n", "line 7 has 1 channels"),
        (TS + "1,2:3:Up\n", "line 7 should hold channels of equal length"),
        ("@timeStamps true\n" + TS, "time stamps"),
        ("export const x = 1;\n", "no line @data"),
    ],
)
def test_bad_ts_files(tmp_path, text, cause):
    (tmp_path / "set.ts").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_ts(tmp_path / "set.ts")


@pytest.mark.parametrize("name", ["BasicMotions_TRAIN.ts", "JapaneseVowels_TRAIN.ts"])
def test_ts_files_read_as_in_aeon(real_data, name):
    datasets = pytest.importorskip("aeon.datasets")
    theirs, their_labels = datasets.load_from_ts_file(str(real_data / "uea" / name))
    cases, labels = read_ts(real_data / "uea" / name)
    assert type(cases) is type(theirs)
    np.testing.assert_equal(cases, theirs)
    assert np.char.lower(labels).tolist() == their_labels.tolist()


SPLINTERS = [b"", b",", b";", b"\t", b"\n", b'"', b":", b"-", b"\0", b"\xff", b"1e308", b"nan"]
SPLINTERS += [b"9" * 30, b"-1", b"0", b"(", b" ", b"\r", b"e", b".", b"time", "∞".encode()]


def garble(data, rng):
    lines = data.splitlines(keepends=True)
    how = rng.integers(6)
    if how == 0:
        return data[: int(len(data) ** rng.random())]
    if how == 1:
        return b"".join(lines[:1] + [lines[at] for at in rng.integers(len(lines), size=8)])
    if how == 2:  # one column gets one value throughout
        column, splinter = rng.integers(6), SPLINTERS[rng.integers(len(SPLINTERS))]
        rows = [line.split(b",") for line in lines[1:]]
        return lines[0] + b"".join(
            b",".join([*r[:column], splinter, *r[column + 1 :]]) for r in rows
        )
    for _ in range(rng.integers(1, 4)):
        at = int(len(data) ** rng.random()) if how == 3 else rng.integers(len(data))
        at = len(data) - at if how == 3 and rng.random() < 0.5 else at
        splinter = SPLINTERS[rng.integers(len(SPLINTERS))]
        data = data[:at] + splinter + data[at + rng.choice([len(splinter), 0, 9]) :]
    return data


def write_sample(kind, trip, folder):
    phone = phone_on(trip, rate=20)
    if kind in WRITERS:
        return WRITERS[kind](phone, folder)
    if kind == "zip":
        return zipped(WRITERS["Sensor Logger"](phone, folder))
    if kind == "uah":
        return write_uah_trip(trip, folder)
    if kind == "comma":
        for name, values in {"IMU/accelerometer": phone.accel, "CAN/speed": phone.speed}.items():
            (folder / name).mkdir(parents=True)
            for file, array in {"t": phone.time, "value": values}.items():
                with (folder / name / file).open("wb") as stream:
                    np.save(stream, array)
        return folder
    path = folder / f"log.{kind}"
    frame = phone.frame().assign(trip=phone.time // 8, label=phone.time // 3, load=phone.time)
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "ts": lambda p: p.write_text(TS)}
    writers[kind](path)
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [*WRITERS, "zip", "uah", "comma", "csv", "parquet", "ts"])
def test_garbled_files_are_read_or_refused(kind, trip, tmp_path):
    """NEUROHDC_FUZZ sets the number of rounds, for a longer search."""
    path = write_sample(kind, trip, tmp_path)
    assert read_trips(path)
    targets = [file for file in sorted(path.rglob("*")) or [path] if file.is_file()]
    targets = [file for file in targets if file.stat().st_size]
    for seed in range(int(os.environ.get("NEUROHDC_FUZZ", "40"))):
        rng = np.random.default_rng(seed)
        file = targets[rng.integers(len(targets))]
        whole = file.read_bytes()
        file.write_bytes(garble(whole, rng))
        try:
            found, message = read_trips(path), ""
        except InputError as error:
            found, message = [], str(error)
        assert found or (str(tmp_path) in message and "\n" not in message), (seed, message)
        for each in found:
            assert (np.diff(each.time) > 0).all()
            assert each.channels, seed
            assert not any(np.isinf(values).any() for values in each.channels.values()), seed
        file.write_bytes(whole)
