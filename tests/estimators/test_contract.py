"""What every public estimator promises."""

import copy
import json
import pickle
from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support.estimators import (
    CLASSES,
    EVERY_ESTIMATOR,
    KINDS,
    NAMES,
    TEST,
    TRAIN,
    X,
    answer,
    fitted,
    require_package,
    tiny,
    y,
)

import neurohdc
from neurohdc.errors import InputError
from neurohdc.estimators import ESTIMATORS
from neurohdc.models import kinds
from neurohdc.series.windows import as_windows

assert_same = np.testing.assert_array_equal


@pytest.fixture(params=EVERY_ESTIMATOR)
def name(request):
    require_package(request.param)
    return request.param


def stored(estimator):
    """All that it learned, in a form that `==` compares."""
    return json.dumps(estimator.to_state(), default=lambda value: value.tolist())


def accuracy(estimator, offset=0):
    if is_classifier(estimator):
        return estimator.score(X[TEST] + offset, y[TEST])
    head = RidgeClassifier().fit(np.cos(estimator.transform(X[TRAIN] + offset)), y[TRAIN])
    return head.score(np.cos(estimator.transform(X[TEST] + offset)), y[TEST])


def test_no_public_estimator_is_left_out():
    public = [getattr(neurohdc, name) for name in neurohdc.__all__]
    estimators = {
        c.__name__ for c in public if isinstance(c, type) and issubclass(c, BaseEstimator)
    }
    assert estimators == {type(tiny(name)).__name__ for name in NAMES} == set(ESTIMATORS)
    assert set(KINDS) == set(kinds.KINDS)


def test_it_learns_and_each_case_is_answered_alone(name):
    estimator = fitted(name)
    before, answers = stored(estimator), answer(estimator)
    assert accuracy(estimator) > 0.85
    if is_classifier(estimator):
        assert estimator.classes_.tolist() == CLASSES.tolist()
        assert answers.sum(axis=1) == pytest.approx(1)
        assert_same(estimator.predict(X[TEST]), CLASSES[answers.argmax(axis=1)])
    assert answer(estimator, X[-1:]) == pytest.approx(answers[-1:], abs=1e-4)
    assert answer(estimator, list(X[TEST])[::-1])[::-1] == pytest.approx(answers, abs=1e-4)
    assert stored(estimator) == before


def test_a_clone_has_the_settings_and_is_not_fitted(name, tmp_path):
    fresh = clone(fitted(name))
    assert vars(fresh) == vars(tiny(name))
    for call in (partial(answer, fresh), partial(fresh.save, tmp_path / "unfitted")):
        with pytest.raises(NotFittedError):
            call()


def test_it_saves_and_loads_and_can_go_to_a_worker(name, tmp_path):
    estimator = fitted(name)
    estimator.save(tmp_path / "saved")
    for twin in (type(estimator).load(tmp_path / "saved"), pickle.loads(pickle.dumps(estimator))):
        assert twin.get_params() == estimator.get_params()
        assert_same(answer(twin), answer(estimator))


def test_bad_input_is_refused_with_the_expected_shape(name):
    for bad in (X[:, :2], X[0], X[:0], np.where(X > 5, np.nan, X)):
        with pytest.raises(InputError, match=r"\(cases, 3, time\)"):
            answer(fitted(name), bad)


def test_numpy_scalars_in_a_search_repeat_the_result_of_plain_settings(name, tmp_path):
    def scalar(value):
        return value if value is None else np.array(value)[()]

    grid = {f"ours__{key}": [scalar(value)] for key, value in tiny(name).get_params().items()}
    pipeline = make_pipeline(FunctionTransformer())
    pipeline.steps.append(("ours", type(tiny(name))(random_state=5)))
    found = []

    def keep(pipeline, *_):
        found.append(pipeline[-1])
        return 0

    search = GridSearchCV(pipeline, grid, scoring=keep, cv=[(TRAIN, TEST)], refit=False)
    search.set_params(error_score="raise").fit(X, y)
    found[0].save(tmp_path / "saved")
    assert isinstance(found[0].random_state, np.integer)
    for twin in (found[0], type(found[0]).load(tmp_path / "saved")):
        assert answer(twin) == pytest.approx(answer(fitted(name)), abs=1e-4)


def test_a_large_offset_costs_nothing_and_a_random_state_is_saved_as_its_seed(name, tmp_path):
    """Both in one, since a fit of some kinds takes seconds."""
    offset, state = np.array([1.7e9, 0, -3e12])[:, None], np.random.RandomState(0)
    estimator = tiny(name).set_params(random_state=state).fit(X[TRAIN] + offset, y[TRAIN])
    assert estimator.random_state is state
    assert accuracy(estimator, offset) >= accuracy(fitted(name)) - 1 / len(TEST)
    estimator.save(tmp_path / "saved")
    loaded, cases = type(estimator).load(tmp_path / "saved"), X[TEST] + offset
    assert loaded.random_state == estimator.seed_ is not None
    assert_same(answer(loaded, cases), answer(estimator, cases))
    assert np.median(abs(answer(loaded, as_windows(cases)) - answer(estimator, cases))) < 1e-3
    if hasattr(loaded, "network_") and is_classifier(loaded):
        assert_same(loaded.network_.run(cases)[0], estimator.decision_function(cases))


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng, int])
@pytest.mark.parametrize("name", ["spiking", "hdc-ann", "FHRREncoder", "ResonatorEncoder"])
def test_the_seed_alone_decides_the_result(name, make):
    first, again, other = (tiny(name).set_params(random_state=make(s)).fit(X, y) for s in (1, 1, 2))
    assert_same(answer(again), answer(first))
    assert_same(answer(type(first).from_state(first.to_state()).fit(X, y)), answer(first))
    assert not np.array_equal(answer(other), answer(first))


def test_unscaled_values_keep_their_meaning_far_from_zero():
    far = X[:4] + 1.7e9
    encoder = neurohdc.FHRREncoder(64, 0.5, "none", 1, "complex", False, standardise=False)
    plain = clone(encoder).fit(X).encoder_.codebook
    exact = np.exp(1j * (plain.sensors[:, None] + far[..., None] * plain.base)).sum(axis=(1, 2))
    found = encoder.fit_transform(far)
    assert found == pytest.approx(np.hstack([exact.real, exact.imag]), abs=0.02)


def test_a_fit_that_fails_leaves_the_estimator_as_it_was(name):
    estimator, settings = copy.copy(fitted(name)), tiny(name).get_params()
    before, expected = stored(estimator), answer(estimator)
    wrong = next(
        key for key in ("n_neurons", "dim", "units", "n_kernels", "n_estimators") if key in settings
    )
    wrong = "hidden" if "hidden" in settings else wrong
    for victim in (estimator, fresh := tiny(name)):
        with pytest.raises(InputError, match=wrong):
            victim.set_params(**{wrong: -1}).fit(X[:, :2] + 1e9, np.arange(len(X)) % 4)
        victim.set_params(**settings)
    assert stored(estimator) == before
    assert_same(answer(estimator), expected)
    assert vars(fresh) == vars(tiny(name))


@pytest.mark.parametrize(
    ("name", "late_step"),
    [
        ("spiking", "spiking_encoder.compile_sum_head"),
        ("rate-hdc", "training.ridge.solve"),
        ("hdc-ann", "baselines.ann.Adam.step"),
        ("hdc-knn", "baselines.paper.replace"),
        ("lstm", "baselines.lstm._training_step"),
    ],
)
def test_an_interrupted_partial_fit_leaves_the_estimator_as_it_was(name, late_step, monkeypatch):
    estimator = copy.copy(fitted(name))
    before = stored(estimator)
    module, *path = late_step.split(".")
    real = getattr(neurohdc.estimators, module)
    for part in path:
        real = getattr(real, part)

    def interrupted(*arguments, **options):
        real(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(f"neurohdc.estimators.{late_step}", interrupted)
    with pytest.raises(KeyboardInterrupt):
        estimator.partial_fit(X[TEST], y[TEST])
    assert stored(estimator) == before


def test_a_subclass_saves_and_loads(name, tmp_path):
    estimator, path = copy.copy(fitted(name)), tmp_path / "saved"
    ours, settings = type(estimator), estimator.get_params()

    class Tagged(ours):
        def __init__(self, tag="none"):
            super().__init__(**settings)
            self.tag = tag

    estimator.__class__, estimator.tag = Tagged, "mine"
    estimator.save(path)
    as_subclass, as_ours = Tagged.load(path), ours.load(path)
    assert (type(as_subclass), as_subclass.tag) == (Tagged, "mine")
    assert (type(as_ours), as_ours.get_params()) == (ours, settings)
    as_ours.save(path)
    for loaded in (as_subclass, as_ours, Tagged.load(path)):
        assert_same(answer(loaded), answer(fitted(name)))
    estimator.tag = print
    with pytest.raises(InputError, match="tag cannot be saved"):
        estimator.save(path)


@pytest.mark.parametrize("named", ["Workers", "cli", "os.system", "FHRREncoder"])
def test_a_file_can_name_no_other_class(named):
    state = fitted("spiking").to_state() | {"type": named}
    with pytest.raises(InputError, match=f"holds a {named}, not"):
        neurohdc.SpikingHDCClassifier.from_state(state)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.arange(1001), "at most 1,000 classes"), ((np.arange(60) / 7).astype(str), "continuous")],
)
def test_a_measurement_is_refused_as_labels(name, labels, message):
    with pytest.raises(InputError, match=message):
        tiny(name).fit(np.zeros((len(labels), 1, 4)), labels)
