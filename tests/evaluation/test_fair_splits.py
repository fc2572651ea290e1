"""Classes on both sides of each fold, and no recording on both."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.cli import refusal, run, run_json
from support.trips import only_rows

from neurohdc import Recipe, Trip, evaluate
from neurohdc.errors import InputError
from neurohdc.evaluation.repeats import Repeats, without_repeats
from neurohdc.evaluation.splits import class_notes, make_folds, strictest_split

SMALL = Recipe(window=20, params={"n_neurons": 32})
OPTIONS = "--label", "mood", "--set", "n_neurons=32"


def noise(seed, label=None, rows=200, **facts):
    a, b = np.random.default_rng(seed).normal(size=(2, rows))
    return Trip(f"t{seed}", 1.0, np.arange(rows, dtype=float), {"a": a, "b": b}, label, **facts)


def cut_of(trips):
    return SMALL.framing(trips).cut(trips)


def write(trip, path):
    path.parent.mkdir(exist_ok=True)
    labels = trip.label or trip.sample_labels
    frame = pd.DataFrame({"time": trip.time, **trip.channels, "mood": labels})
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.round(4).to_csv(
        path, index=False
    )
    return path


def rounded(trip, digits):
    return replace(trip, channels={k: v.round(digits) for k, v in trip.channels.items()})


@pytest.mark.parametrize(
    ("split", "trips"),
    [
        ("time", [noise(0, rows=1200, sample_labels=np.repeat(list("wxyz"), 300))]),
        ("trip", [noise(n, "xy"[n > 2]) for n in range(12)]),
        ("trip", [noise(n, sample_labels=np.repeat(["x", "yz"[n > 1]], 100)) for n in range(9)]),
        ("driver", [noise(n, "xy"[n > 11], driver=f"d{n:02}") for n in range(24)]),
        ("random", [noise(0, "x", 2000), noise(1, "y", 30)]),
    ],
)
def test_every_class_is_on_both_sides_of_each_fold(split, trips):
    cut = cut_of(trips)
    for seed in range(5):
        folds = make_folds(cut, split, seed)
        assert class_notes(cut, folds) == []
        for fold in folds:
            train, test = cut[fold.train], cut[fold.test]
            assert set(train.labels) == set(test.labels) == set(cut.labels)
            assert split == "random" or not (train.windows.covered & test.windows.covered).any()


def test_a_table_sorted_by_class_is_learned(tmp_path):
    trip = noise(0, rows=600, sample_labels=np.repeat(["calm", "keen", "wild"], 200))
    trip.channels["a"] += np.repeat([0, 3, 6], 200)
    scores = run_json("evaluate", write(trip, tmp_path / "sorted.csv"), *OPTIONS)
    assert scores["macro_f1"] > 0.85
    assert f"The window is {scores['window']:g} s" in scores["notes"][0]


def test_what_is_impossible_is_said():
    trips = [noise(n, "xy"[n % 2]) for n in range(12)] + [noise(20, "rare")]
    scores = evaluate(trips, SMALL)
    assert scores.split == "trip"
    assert "without training windows, and cannot get them right (rare)" in scores.notes[0]
    one_each = evaluate([noise(n, name) for n, name in enumerate("xyz")], SMALL)
    assert one_each.split == "time"
    assert "recognising the recording may raise these scores" in one_each.notes[0]


@pytest.mark.parametrize("seed", range(10))
def test_a_rounded_piece_is_found_where_it_came_from(seed, trips):
    rng = np.random.default_rng(seed)
    source, start = int(rng.integers(len(trips))), int(rng.integers(1000))
    piece = rounded(only_rows(trips[source], slice(start, start + 300)), 4)
    repeats = Repeats.among([*trips, piece])
    assert (repeats.origin[-300:] == repeats.bounds[source] + start + np.arange(300)).all()
    assert (repeats.origin[:-300] == np.arange(repeats.bounds[-2])).all()


def test_recordings_that_are_only_alike_are_not_repeats(trips):
    wave = np.sin(np.arange(400) * 2 * np.pi / 8)
    alike = [noise(n, rows=400) for n in range(6)]
    for trip in alike:
        trip.channels.update(a=wave + 0.05 * trip.channels["a"], b=np.zeros(400))
    assert Repeats.among([*alike, *trips]).origin is None


def test_real_recordings_of_one_route_are_not_repeats(uah_trips):
    assert Repeats.among(uah_trips).origin is None


@pytest.mark.parametrize("split", ["driver", "trip", "time"])
def test_overlapping_recordings_never_lie_on_both_sides(split):
    wholes = [noise(n, "xy"[n % 2], 400) for n in range(6)]
    trips = [
        replace(only_rows(whole, rows), driver=f"d{(n + at) % 3}")
        for at, rows in enumerate([slice(300), slice(100, None)])
        for n, whole in enumerate(wholes)
    ]
    cut, values = cut_of(trips), np.concatenate([trip.channels["a"] for trip in trips])
    for fold in make_folds(cut, split):
        train, test = (set(values[cut.windows[side].covered]) for side in (fold.train, fold.test))
        assert train
        assert not train & test


def test_rows_pasted_twice_into_one_table_never_lie_on_both_sides():
    once = noise(0, rows=500)
    twice = {name: np.tile(values, 2) for name, values in once.channels.items()}
    cut = cut_of([replace(once, time=np.arange(1000.0), channels=twice, label="x")])
    assert strictest_split(cut) == "time"
    for fold in make_folds(cut, "time"):
        train, test = (
            set(twice["a"][cut.windows[side].covered]) for side in (fold.train, fold.test)
        )
        assert not train & test


def test_copies_in_another_format_count_once(tmp_path):
    for n in range(8):
        for suffix in ("csv", "parquet"):
            write(noise(n, ["calm", "wild"][n % 2]), tmp_path / f"{suffix}{n}.{suffix}")
    scores = run_json("evaluate", tmp_path, *OPTIONS)
    assert scores["trips"] == 8
    assert "hold the same values" in scores["notes"][0]


def test_test_data_is_never_trained_on(tmp_path):
    trips = [noise(n, ["calm", "wild"][n % 2]) for n in range(6)]
    for n, trip in enumerate(trips):
        write(trip, tmp_path / ("test" if n > 3 else "") / f"{n}.csv")
    write(only_rows(trips[5], slice(50, 180)), tmp_path / "piece.csv")
    scores = run_json("evaluate", tmp_path, "--test", tmp_path / "test", *OPTIONS)
    apart = run_json("evaluate", *tmp_path.glob("?.csv"), "--test", tmp_path / "test", *OPTIONS)
    assert scores["windows"] == apart["windows"]
    assert [each["path"][-5:] for each in scores["skipped"]] == ["4.csv", "5.csv"]
    assert scores["notes"] == ["Left out, since other recordings hold the same values: piece."]
    assert "is also test data" in refusal("evaluate", tmp_path, "--test", tmp_path, *OPTIONS)

    def network(training):
        return evaluate(training, SMALL, test=trips[4:]).folds[0].model.network.to_state()

    np.testing.assert_equal(network(trips), network(trips[:4]))
    with pytest.raises(InputError, match="is also test data"):
        evaluate(trips, SMALL, test=[rounded(trip, 3) for trip in trips])


def test_of_trips_that_share_a_stretch_the_longest_is_kept():
    whole, other = noise(0, rows=400), noise(1)
    piece = replace(only_rows(whole, slice(90, 300)), name="piece")
    assert without_repeats([piece, whole, other]) == ([whole, other], ["piece"])
    narrow = replace(whole.only(["a"]), name="narrow")
    assert without_repeats([narrow, whole]) == ([whole], ["narrow"])


def test_scores_stand_beside_those_of_the_commonest_class(tmp_path):
    labels = np.tile(np.repeat(["calm", "wild"], [360, 40]), 2)
    for n in range(3):
        write(noise(n, rows=800, sample_labels=labels), tmp_path / f"{n}.csv")
    arguments = "evaluate", tmp_path, *OPTIONS, "--window", 10, "--hop", 10
    scores, text = run_json(*arguments), run(*arguments).stdout
    f1 = 2 * 0.9 / 1.9
    expected = {"class": "calm", "accuracy": 0.9, "macro_f1": f1 / 2, "f1": 0.9 * f1}
    assert scores["baseline"] == pytest.approx(expected)
    assert [row["windows"] for row in scores["per_class"]] == [216, 24]
    assert scores["macro_f1"] == pytest.approx(np.mean([row["f1"] for row in scores["per_class"]]))
    assert (scores["trip_accuracy"], scores["channels"]) == (None, ["a", "b"])
    assert "trips right" not in text
    assert "commonest class, calm, scores weighted F1 0.853, macro F1 0.474" in text
    assert "Channels used: a, b" in text
