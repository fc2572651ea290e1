import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support.cli import refusal, run, run_json

from neurohdc import Recipe, evaluate, read_trips

STARTS = range(5, 115, 10)
LABELS = "label,start,end\n" + "".join(
    f"{['knock', 'hum'][at % 2]},{start},{start + 4.5}\n" for at, start in enumerate(STARTS)
)


def write(folder, seed=0, labels=LABELS, origin=0):
    folder.mkdir(parents=True, exist_ok=True)
    time, level = np.arange(1200) / 10, np.random.default_rng(seed).normal(0, 0.2, 1200)
    for at, start in enumerate(STARTS):
        level[(time >= start) & (time < start + 4.5)] += [2, -2][at % 2]
    pd.DataFrame({"time": time + origin, "level": level}).to_csv(folder / "pump.csv", index=False)
    (folder / "labels.csv").write_text(labels)
    return folder


@pytest.fixture(scope="module")
def pumps(tmp_path_factory):
    root = tmp_path_factory.mktemp("pumps")
    for seed in range(3):
        write(root / f"day{seed}", seed)
    return root


def test_labels_are_found_however_the_recording_is_named(pumps, tmp_path):
    folder = pumps / "day0"
    zipped = shutil.make_archive(tmp_path / "all", "zip", pumps, "day0")
    for data in (folder, folder / "pump.csv", sorted(folder.iterdir()), zipped):
        trips = read_trips(data)
        (trip,) = trips
        assert (trip.name, trip.intervals[1], trips.skipped) == ("day0/pump", (15, 19.5, "hum"), [])
        assert trip.sample_labels[[49, 50, 94, 95]].tolist() == ["", "knock", "knock", ""]
    (tmp_path / "mine.csv").write_text("Event;Start (ms);Duration (ms)\nLeak;1500;2000\n")
    assert read_trips(folder, intervals=tmp_path / "mine.csv")[0].intervals == ((1.5, 3.5, "Leak"),)


@pytest.mark.parametrize("times", ["1700000065,1700000070", "65,70", "1:05,1:10"])
def test_times_are_on_the_recordings_clock_or_from_its_start(tmp_path, times):
    (trip,) = read_trips(write(tmp_path, labels=f"label,start,end\na,{times}\n", origin=17e8))
    assert trip.intervals == ((65, 70, "a"),)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("label,start,end\na,5,4\n", "not after"),
        ("label,start,end\na,5,9\nb,7,12\n", "starts before"),
        ("label,start,end\na,5000,9000\n", "is outside"),
        ("label,start,end\na,5,9\nb,,12\n", "not a time"),
        ("label,start,end\na,5,9\n,10,12\n", "no label"),
        ("label,start\na,5\n", "no end"),
    ],
)
def test_a_fault_stops_training_but_not_prediction(tmp_path, labels, cause):
    message = refusal("evaluate", write(tmp_path, labels=labels))
    assert "labels.csv" in message
    assert cause in message
    assert cause in run("inspect", tmp_path).stdout


def test_one_file_for_several_recordings_must_say_which(tmp_path):
    (write(tmp_path, 1) / "pump.csv").rename(tmp_path / "fan.csv")
    assert "several recordings" in refusal("evaluate", write(tmp_path))
    write(tmp_path, labels="file,label,start,end\nfan.csv,a,1,2\nPump,b,3,4\n")
    assert [trip.intervals for trip in read_trips(tmp_path)] == [((1, 2, "a"),), ((3, 4, "b"),)]


def test_each_event_is_scored_once_on_recordings_apart(pumps):
    evaluation = evaluate(read_trips(pumps), Recipe("spect-knn"))
    scores = evaluation.summary()
    assert (scores["split"], scores["scored"], np.sum(scores["confusion"])) == (
        "trip",
        "events",
        33,
    )
    assert [len(set(fold.prediction.cut.trip)) for fold in evaluation.folds] == [1, 1, 1]
    assert scores["accuracy"] == np.mean([e.label == e.predicted for e in evaluation.events])
    alone = evaluate(read_trips(pumps / "day0"), Recipe("spect-knn"))
    tested = [set(fold.prediction.cut.start // 10) for fold in alone.folds]
    assert (alone.split, len(alone.events), sum(map(len, tested))) == ("time", 11, 11)


def test_an_event_too_brief_for_a_window_counts_as_wrong(tmp_path):
    write(tmp_path / "a", 0), write(tmp_path / "b", 1, LABELS + "hum,117,117.2\n")
    events = evaluate(read_trips(tmp_path), Recipe("spect-knn")).events
    assert (len(events), events[-1].predicted) == (23, "unknown")


def test_no_output_on_other_data_speaks_of_driving(pumps, tmp_path):
    model, pages = tmp_path / "model.npz", [tmp_path / f"{n}.html" for n in range(3)]
    scores = run_json("evaluate", pumps)
    assert scores["accuracy"] > 0.9
    results = [
        run("evaluate", pumps, "--report", pages[0]),
        run("train", pumps, "--out", model),
        run("predict", pumps, "--model", model, "--report", pages[1]),
        run("predict", pumps / "day0", "--model", model, "--report", pages[2]),
    ]
    assert [result.exit_code for result in results] == [0] * 4
    assert pages[0].read_text("utf-8").count("<img") == 2
    texts = [
        re.sub('<style>.*</style>|base64,[^"]*', "", p.read_text("utf-8"), flags=re.S)
        for p in pages
    ]
    for text in [*texts, *(result.stdout for result in results), *scores["notes"]]:
        assert not re.search("style|driv|trip", text, re.IGNORECASE), text


def test_the_default_model_learns_real_manoeuvres_from_few_events(real_data):
    """At 50 Hz. Always giving the commonest class gets 12 of the 53, and 35 can be learned."""
    scores = evaluate(read_trips(real_data / "events")).summary()
    assert scores["accuracy"] >= 19 / 53
