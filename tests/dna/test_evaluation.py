from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, precision_score, roc_auc_score

from neurohdc import read_trips
from neurohdc.data.trip import Trip
from neurohdc.dna.profile import Profile
from neurohdc.dna.recipe import DnaRecipe
from neurohdc.errors import InputError
from neurohdc.evaluation.dna.identify import evaluate_identification
from neurohdc.evaluation.dna.passenger import PassengerEvaluation, ProfileTrial, evaluate_passengers


@pytest.fixture
def trained_on(monkeypatch):
    """The trips that each fold's embedder and background model were given."""
    calls, fit = [], DnaRecipe.fit
    monkeypatch.setattr(
        DnaRecipe,
        "fit",
        lambda self, framing, trips: calls.append(trips) or fit(self, framing, trips),
    )
    return calls


@pytest.fixture(scope="module")
def evaluation(fleet):
    return evaluate_passengers(fleet[:32], DnaRecipe(neurons=64), folds=1)


def test_users_and_passengers_are_unseen(fleet, trained_on):
    result = evaluate_passengers(fleet[:32], DnaRecipe(neurons=64), folds=2)
    assert [sorted(set(fold.drivers)) for fold in result.folds] == [["D1", "D2"], ["D3", "D4"]]
    assert [sorted({t.driver for t in trips}) for trips in trained_on] == [
        ["D3", "D4"],
        ["D1", "D2"],
    ]


def test_a_history_trip_is_never_tested(evaluation):
    for count, name in enumerate(["clean", "1 passenger trip", "2 passenger trips"]):
        sizes = {
            (len(t.history_scores), len(t.own), len(t.others)) for t in evaluation.trials(name)
        }
        assert sizes == {(7 + count, 1, 8 - count)}


def test_scores_are_scikit_learns_at_one_passenger_trip_in_five(evaluation):
    truth = np.repeat([0, 1], [80, 20])
    scores = np.random.default_rng(0).normal(truth * 2)
    table = np.tile(scores[:, None], 3)
    trial = ProfileTrial("ann", "clean", np.ones(3), table[:0], table[:80], table[80:], table[:0])
    summary = PassengerEvaluation([replace(evaluation.folds[0], trials=[trial])], {}).summary()
    assert summary["auc"] == pytest.approx(roc_auc_score(truth, scores))
    assert summary["precision"] == pytest.approx(precision_score(truth, scores > 1))
    assert summary["accuracy"] == pytest.approx(accuracy_score(truth, scores > 1))


def test_too_few_drivers_or_trips_are_refused(fleet):
    with pytest.raises(InputError, match="at least 4 drivers"):
        evaluate_passengers(fleet[:24])
    with pytest.raises(InputError, match="not enough trips"):
        evaluate_passengers(fleet[::2])


def pedal_trips(rate, seconds, trips_each):
    """Three drivers who move a pedal by different amounts, in a table with no motion."""
    rng, time = np.random.default_rng(0), np.arange(round(seconds * rate)) / rate
    steps = np.arange(len(time))
    return [
        Trip(
            f"{driver}-{number}",
            rate,
            time,
            {
                "pedal": size * np.sin(steps / 3 + rng.uniform(0, 6))
                + rng.normal(0, 0.1, len(time)),
                "stuck": np.zeros(len(time)),
            },
            driver=driver,
        )
        for driver, size in (("a", 1), ("b", 3), ("c", 9))
        for number in range(trips_each)
    ]


@pytest.mark.parametrize(
    ("rate", "seconds", "trips_each"), [(50.0, 10, 3), (0.1, 900, 2), (2.0, 400, 1)]
)
def test_identification_takes_any_rate_length_and_channels(rate, seconds, trips_each, trained_on):
    trips = pedal_trips(rate, seconds, trips_each)
    summary = evaluate_identification(trips, DnaRecipe(neurons=64), folds=3).summary()
    assert summary["trip_accuracy"] == 1
    assert summary["split_in_time"] == (["a", "b", "c"] if trips_each == 1 else [])
    total = 15 if trips_each == 1 else len(trips)
    assert [total - len(t) for t in trained_on] == [fold["trips"] for fold in summary["folds"]]


def test_unseen_uah_drivers_are_told_apart(uah_trips):
    summary = evaluate_passengers(uah_trips, folds=3).summary()
    assert (summary["history"], summary["no_verdict"] < 0.1) == ("1 passenger trip", True)
    assert summary["auc"] > 0.85
    assert not summary["cars_are_shared"]


def test_an_embedder_from_another_fleet_gives_no_verdict(uah_trips, real_data, tmp_path):
    profile = Profile(tmp_path, "D1", DnaRecipe().train(read_trips(real_data / "drivers")))
    profile.enroll([trip for trip in uah_trips if trip.driver == "D1"])
    verdicts = profile.classify([trip for trip in uah_trips if trip.driver == "D2"])
    assert {(verdict.role, verdict.scores) for verdict in verdicts} == {("cannot tell", None)}


def test_real_drivers_are_named_without_rpm(real_data):
    summary = evaluate_identification(read_trips(real_data / "drivers")).summary()
    assert (summary["trips"], "rpm" in summary["channels"]) == (50, False)
    assert summary["trip_accuracy"] >= 0.85
