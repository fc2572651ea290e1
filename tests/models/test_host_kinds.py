"""What every kind that does not spike has in common."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from neurohdc import NeurohdcError, Recipe, StyleModel

_FEATURES = {"hdc": {"dim": 128, "scale": 0.5}, "concat": {}, "spect": {}}
_HEADS = {"ann": {"epochs": 30, "learning_rate": 0.02}, "svm": {}, "knn": {}}
SMALL = {
    **{f"{f}-{h}": _FEATURES[f] | _HEADS[h] for f in _FEATURES for h in _HEADS},
    "lstm": {"units": 8, "epochs": 40, "learning_rate": 0.03},
    "rate-hdc": {"n_neurons": 96},
    "minirocket": {"n_kernels": 252, "n_jobs": 1},
    "lightgbm": {"n_estimators": 20},
}
PACKAGES = {"lstm": "tensorflow", "minirocket": "aeon", "lightgbm": "lightgbm"}

CLASSES = np.array(["calm", "rough", "wavy"])
y = np.tile(CLASSES, 30)
X = np.random.default_rng(0).normal(0, 0.4, (90, 3, 16))
X[y == "rough"] += 4 + 2 * (-1) ** np.arange(16)
X[y == "wavy"] -= 2 + 3 * np.sin(np.arange(16))
TRAIN, TEST = np.arange(60), np.arange(60, 90)


@pytest.fixture(scope="module", params=SMALL)
def recipe(request):
    pytest.importorskip(PACKAGES.get(request.param, "numpy"))
    return Recipe(request.param, window=10, params=SMALL[request.param])


@pytest.fixture(scope="module")
def fitted(recipe):
    return recipe.estimator().fit(X[TRAIN], y[TRAIN])


def test_it_learns_string_labels(fitted):
    probabilities = fitted.predict_proba(X[TEST])
    assert fitted.classes_.tolist() == CLASSES.tolist()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(CLASSES[probabilities.argmax(axis=1)] == y[TEST]) > 0.85
    assert fitted.predict_proba(X[-1:]) == pytest.approx(probabilities[-1:], abs=1e-4)


def test_it_works_in_scikit_learns_tools_and_repeats_itself(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    split = [(TRAIN, TEST)]
    (score,) = cross_val_score(fitted, X, y, cv=split, scoring="neg_log_loss")
    pipeline = make_pipeline(FunctionTransformer(), clone(fitted).set_params(random_state=5))
    grid = {f"{pipeline.steps[1][0]}__random_state": [0]}
    search = GridSearchCV(pipeline, grid, cv=split, scoring="neg_log_loss", refit=False)
    assert search.fit(X, y).best_score_ == pytest.approx(score, rel=1e-4)


def test_it_saves_and_loads_and_can_go_to_a_worker(fitted, tmp_path):
    fitted.save(tmp_path / "estimator.npz")
    for copy in (type(fitted).load(tmp_path / "estimator.npz"), pickle.loads(pickle.dumps(fitted))):
        assert copy.get_params() == fitted.get_params()
        np.testing.assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))


def test_bad_input_is_refused_with_the_expected_shape(fitted):
    for bad in (X[:, :2], X[0], np.where(X > 5, np.nan, X)):
        with pytest.raises(NeurohdcError, match=r"\(cases, 3, time\)"):
            fitted.predict(bad)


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
