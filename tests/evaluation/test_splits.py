from dataclasses import replace

import numpy as np
import pytest

from neurohdc import Recipe, evaluate
from neurohdc.errors import InputError
from neurohdc.evaluation.splits import make_folds, strictest_split


def windows_of(trips):
    return Recipe(window=20).framing(trips).cut(trips)


@pytest.mark.parametrize("split", ["driver", "trip", "time"])
def test_each_window_is_tested_once_and_shares_no_sample_with_training(trips, split):
    cut = windows_of(trips)
    folds = make_folds(cut, split)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(cut)))
    for fold in folds:
        train, test = cut[fold.train], cut[fold.test]
        assert not (train.windows.covered & test.windows.covered).any()
        assert split == "time" or not set(train.trip) & set(test.trip)
        assert split != "driver" or not set(train.drivers) & set(test.drivers)


def test_the_default_is_the_strictest_that_the_trips_allow(trips):
    nameless = [replace(trips[0], driver=None), *trips[1:]]
    choices = [
        strictest_split(windows_of(some)) for some in (trips, nameless, trips[:6], trips[:1])
    ]
    assert choices == ["driver", "trip", "trip", "time"]
    with pytest.raises(InputError, match="has no driver"):
        make_folds(windows_of(nameless), "driver")


def test_nothing_is_learned_from_the_test_driver(trips):
    def first_fold_network(some):
        return evaluate(some, Recipe(params={"n_neurons": 32})).folds[0].model.network.to_state()

    changed = [
        replace(trip, label="drowsy", channels={k: v * 3 for k, v in trip.channels.items()})
        if trip.driver == trips[0].driver
        else trip
        for trip in trips
    ]
    np.testing.assert_equal(first_fold_network(changed), first_fold_network(trips))
