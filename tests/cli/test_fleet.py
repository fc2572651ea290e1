import csv
import os
import zipfile
from dataclasses import replace

import pytest
from support.cli import refusal, run, run_json
from support.dask_cluster import local_cluster
from support.trips import only_rows

from neurohdc.data.writing import write_car_frame
from neurohdc.models import fleet as fleet_module
from neurohdc.models.fleet import predict_fleet


@pytest.fixture
def fleet(trips, tmp_path):
    """Four good recordings, a garbled one and one without times."""
    folder = tmp_path / "fleet"
    for number, trip in enumerate(trips[:4]):
        write_car_frame(only_rows(trip, slice(800)), folder / f"{number}.csv", everything=True)
    (folder / "1b.csv").write_bytes(b"\x01\x00garbled")
    (folder / "2b.csv").write_text("a,b\n1,2\n3,4\n")
    return folder


def test_bad_trips_are_reported_and_the_rest_finish(fleet, tmp_path):
    result = run_json("predict", fleet, "--out", tmp_path / "out")
    assert [trip["trip"] for trip in result["trips"]] == list("0123")
    assert [each["source"] for each in result["failed"]] == [str(fleet / f"{n}b.csv") for n in "12"]
    with (tmp_path / "out" / "trips.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["trip"] for row in rows] == ["0", "1", "", "2", "", "3"]
    assert "a time column is missing" in rows[4]["error"]
    assert [line.count("b.csv") for line in run("predict", fleet).stderr.splitlines()] == [1, 1]


def test_one_bad_member_does_not_spoil_a_zip(fleet, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in fleet.iterdir():
            archive.write(path, path.name)
    result = run_json("predict", tmp_path / "all.zip")
    assert (len(result["trips"]), len(result["failed"])) == (4, 2)


def test_when_every_trip_is_bad_there_is_one_message_and_no_table(fleet, tmp_path):
    message = refusal(
        "predict", *sorted(fleet.glob("*b.csv")), "--json", "--csv", tmp_path / "a.csv"
    )
    assert "1b.csv" in message
    assert "all 2 failed" in message
    assert not (tmp_path / "a.csv").exists()


def test_a_rerun_skips_what_is_done_even_inside_the_fleet(fleet, monkeypatch):
    first = run_json("predict", fleet, "--out", fleet / "results")
    table, read = (fleet / "results" / "windows.csv").read_bytes(), []
    survey = fleet_module.survey
    monkeypatch.setattr(fleet_module, "survey", lambda path: read.append(path) or survey(path))
    again = run_json("predict", fleet, "--out", fleet / "results")
    assert (first["reused"], again["reused"], again["steps_per_second"]) == (0, 4, None)
    assert (again["trips"], again["failed"]) == (first["trips"], first["failed"])
    assert (fleet / "results" / "windows.csv").read_bytes() == table
    assert read == [fleet / "1b.csv", fleet / "2b.csv"]  # what could not be read is tried again


def test_a_rerun_never_serves_a_stale_result(fleet, model, tmp_path):
    model_path, out = tmp_path / "model.npz", tmp_path / "out"

    def reused(*options):
        arguments = "predict", fleet, "--model", model_path, *options
        result = run_json(*arguments, "--out", out)
        assert result["trips"] == run_json(*arguments)["trips"]
        return result["reused"]

    model.save(model_path)
    assert (reused(), reused()) == (0, 4)
    edited, before = fleet / "0.csv", (fleet / "0.csv").stat()
    edited.write_text(edited.read_text().replace("lateral", "LATERAL"))  # the same size
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reused() == 3
    for options in (["--no-abstain"], ["--target", "loihi1"], ["--column", "speed=speed:mph"]):
        assert reused(*options) == 0
    replace(model, classes=model.classes[::-1]).save(model_path)
    assert reused() == 0
    for record in (out / ".done").iterdir():
        record.write_text(record.read_text()[:100])
    assert reused() == 0


def test_recordings_are_read_as_they_are_needed_and_kept_as_they_finish(trips, tmp_path):
    for number in range(40):
        write_car_frame(only_rows(trips[0], slice(600)), tmp_path / f"{number:02}.csv")
    outcomes = predict_fleet(tmp_path, keep=tmp_path / ".done")
    next(outcomes), next(outcomes)
    (tmp_path / "39.csv").write_text("changed before it is read")
    assert "39.csv" in list(outcomes)[-1].error
    assert all(each.reused for each in list(predict_fleet(tmp_path, keep=tmp_path / ".done"))[:39])


def test_processes_and_a_dask_cluster_give_the_same_results(fleet, trips_folder, tmp_path):
    evaluation = "evaluate", trips_folder, "--set", "n_neurons=32"
    alone, scores = run_json("predict", fleet), run_json(*evaluation)
    with local_cluster() as address:
        assert run_json(*evaluation, "--scheduler", address) == scores
        for where in (["--scheduler", address], ["--jobs", 2]):
            spread = run_json("predict", fleet, *where, "--out", tmp_path / where[0][2:])
            assert (spread["trips"], spread["failed"]) == (alone["trips"], alone["failed"])
