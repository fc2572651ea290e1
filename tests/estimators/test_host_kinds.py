"""What every kind that does not spike has in common."""

from copy import deepcopy

import numpy as np
import pytest
from support.estimators import CLASSES, HOST_KINDS, TEST, TRAIN, X, require_package, y

from neurohdc import NeurohdcError, Recipe, StyleModel


@pytest.fixture(scope="module", params=HOST_KINDS)
def recipe(request):
    require_package(request.param)
    return Recipe(request.param, window=10, params=HOST_KINDS[request.param])


def test_partial_fit_learns_a_class_that_comes_later(recipe):
    estimator = recipe.estimator()
    if recipe.kind in ("minirocket", "lightgbm") or recipe.kind.endswith("svm"):
        assert not hasattr(estimator, "partial_fit")
        return
    # The first batch is typical, but none of it is labelled wavy.
    estimator.partial_fit(X[:12], np.where(y == "wavy", "calm", y)[:12], classes=CLASSES)
    assert "wavy" not in estimator.predict(X[TEST])
    with pytest.raises(NeurohdcError, match="'new' is not among"):
        estimator.partial_fit(X[:1], ["new"])
    estimator = type(estimator).from_state(deepcopy(estimator.to_state()))
    assert estimator.partial_fit(X[12:60], y[12:60]).score(X[TEST], y[TEST]) > 0.85


def test_two_classes_of_unequal_lengths(recipe):
    cases = [case[:, : 12 + index % 3] for index, case in enumerate(X[TRAIN])]
    labels = y == "rough"
    estimator = recipe.estimator().fit(cases, labels[TRAIN])
    longer_and_shorter = [case[:, : 11 + index % 5] for index, case in enumerate(X[TEST])]
    assert estimator.score(longer_and_shorter, labels[TEST]) > 0.85


def test_a_model_over_trips_saves_and_loads(recipe, trips, tmp_path):
    model = Recipe(recipe.kind, "phone", window=2, hop=20, params=recipe.params).train(trips[:3])
    model.save(tmp_path / "model.npz")
    loaded = StyleModel.load(tmp_path / "model.npz")
    expected = model.predict(trips[3:4]).probabilities
    np.testing.assert_array_equal(loaded.predict(trips[3:4]).probabilities, expected)
