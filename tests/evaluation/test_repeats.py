import numpy as np

from neurohdc import Recipe, evaluate, synthetic_trips
from neurohdc.evaluation.repeats import Repeats

TRIPS = synthetic_trips(drivers=2, minutes=1)


def test_an_evaluation_searches_once(monkeypatch):
    searches, among = [], Repeats.among
    monkeypatch.setattr(Repeats, "among", lambda trips: searches.append(1) or among(trips))
    evaluate(TRIPS, Recipe(window=20, params={"n_neurons": 32}))
    assert len(searches) == 1


def test_leaving_trips_out_is_as_good_as_a_new_search():
    trips = [TRIPS[0], TRIPS[1], TRIPS[0].slice(0, 400), TRIPS[0].slice(200, 600)]
    repeats = Repeats.among(trips)
    np.testing.assert_array_equal(repeats.only([1, 2, 3]).origin, Repeats.among(trips[1:]).origin)
    assert repeats.only([1, 2, 3]).groups().tolist() == [0, 1, 1]
    assert repeats.only([0, 1]).origin is None
