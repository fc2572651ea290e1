import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from neurohdc import SpikingHDCClassifier, evaluate, read_trips, read_ts
from neurohdc.errors import InputError
from neurohdc.estimators.training.ridge import Moments, validate
from neurohdc.evaluation.operations import count_activity
from neurohdc.graph import TARGETS, check_fit


def gestures(seed, count=60):
    """A bump on each of two channels, far apart. Only their order tells the classes apart."""
    rng = np.random.default_rng(seed)
    labels = np.tile(["left-right", "right-left"], count // 2)
    cases = rng.normal(0, 0.1, (count, 2, 60))
    for case, label in zip(cases, labels, strict=True):
        for channel, start in enumerate((10, 40) if label == "left-right" else (40, 10)):
            case[channel, start + rng.integers(-3, 4) :][:5] += 2
    return cases, labels


def small(**params):
    return SpikingHDCClassifier(**{"n_neurons": 128, "candidates": 400} | params)


def shifted(seed):
    """The same bump, early or late. Nothing but the time since the start tells which."""
    rng, labels = np.random.default_rng(seed), np.tile(["early", "late"], 30)
    cases = rng.normal(0, 0.1, (60, 1, 300))
    for case, label in zip(cases, labels, strict=True):
        case[0, (80 if label == "early" else 170) + rng.integers(-3, 4) :][:5] += 2
    return cases, labels


def synops_per_step(classifier, cases):
    spikes = classifier.network_.encode(cases)[0]
    activity = count_activity(classifier.network_.graph(), spikes)
    return sum(layer.synops for layer in activity) / spikes.steps


def test_the_clock_tells_when_something_happened():
    assert small(memory=2).fit(*shifted(0)).score(*shifted(1)) > 0.9
    assert small(memory=2, clock=False).fit(*shifted(0)).score(*shifted(1)) < 0.7


def test_it_works_in_a_pipeline_and_in_a_search():
    cases, labels = gestures(0)
    pipeline = make_pipeline(FunctionTransformer(np.tanh), small())
    assert cross_val_score(pipeline, cases, labels, cv=2, scoring="roc_auc").min() > 0.95
    search = GridSearchCV(small(memory=2), {"clock": [False, True]}, cv=2).fit(*shifted(0))
    assert search.best_params_ == {"clock": True}


@pytest.mark.parametrize(("neurons", "operations"), [(20, 1000), (128, 15)])
def test_the_budget_is_kept_and_used(neurons, operations):
    cases, labels = gestures(0)
    classifier = SpikingHDCClassifier(neurons, operations=operations).fit(cases, labels)
    spent = classifier.network_.n_neurons / neurons, synops_per_step(classifier, cases) / operations
    assert 0.8 < max(spent) < 1.05
    assert classifier.network_.n_neurons <= neurons
    assert classifier.network_.graph().layers[-1].size == 2


def test_events_go_straight_in():
    (train, labels), (test, truth) = gestures(0), gestures(1)
    classifier = small(clock=False).fit(train > 1, labels)
    raster = classifier.network_.encode(test > 1)[0].to_raster()
    np.testing.assert_array_equal(raster, np.concatenate((test > 1).transpose(0, 2, 1)))
    assert classifier.score(test > 1, truth) > 0.9


def test_one_wild_value_in_training_costs_nothing():
    cases, labels = gestures(0)
    cases[0, :, 5] = 1e9
    assert small().fit(cases, labels).score(*gestures(1)) > 0.9


def ramps(seed):
    """Each step is labelled by whether the wave rises, except where it is nearly flat."""
    rng = np.random.default_rng(seed)
    phase = np.arange(120) / rng.uniform(4, 7, (12, 1)) + rng.uniform(0, 7, (12, 1))
    labels = np.where(abs(np.cos(phase)) < 0.5, -1, np.cos(phase) > 0)
    return np.sin(phase)[:, None] + rng.normal(0, 0.02, (12, 1, 120)), labels


def test_labels_for_each_step_get_answers_for_each_step(tmp_path):
    small().fit(*ramps(0), groups=np.arange(12) // 4).save(tmp_path / "steps")
    classifier, (cases, labels) = SpikingHDCClassifier.load(tmp_path / "steps"), ramps(1)
    found = classifier.predict(cases)
    assert classifier.classes_.tolist() == [0, 1]
    assert classifier.predict_proba(cases).shape == (12, 120, 2)
    assert classifier.score(cases, labels) == (found == labels)[labels >= 0].mean() > 0.95
    # No answer depends on a later sample.
    uneven = classifier.predict([cases[0, :, :50], cases[1]])
    np.testing.assert_array_equal(np.concatenate(uneven), np.append(found[0, :50], found[1]))
    assert classifier.partial_fit(cases, labels).score(*ramps(2)) > 0.95
    with pytest.raises(InputError, match="one for each step"):
        classifier.score(cases, labels[:, :7])


def test_a_decision_comes_as_soon_as_the_evidence_is_enough():
    classifier, (cases, labels) = small().fit(*gestures(0)), gestures(1)
    found, steps = classifier.predict_early(cases, 0.9)
    assert (found == labels).mean() > 0.9
    assert 8 < np.median(steps) <= 30  # the first bump, near step 10, settles it
    found, steps = classifier.predict_early(cases, 1 - 1e-12)
    assert (found == classifier.predict(cases)).all()
    assert np.median(steps) == 60


def test_labels_that_only_recognise_the_group_earn_no_confidence():
    rng, groups = np.random.default_rng(0), np.arange(120) // 4
    cases = rng.normal(size=(30, 2, 20))[groups] + rng.normal(0, 0.05, (120, 2, 20))
    labels, unseen = rng.permutation(30)[groups] % 2, rng.normal(size=(100, 2, 20))
    assert small().fit(cases, labels, groups).predict_proba(unseen).max(axis=1).mean() < 0.62
    assert small().fit(cases, labels).predict_proba(unseen).max(axis=1).mean() > 0.7


def test_partial_fit_learns_a_late_class_after_saving_and_loading(tmp_path):
    cases, labels = gestures(0)
    early = labels == "left-right"
    small(clock=True).partial_fit(cases[early], labels[early], np.unique(labels)).save(
        tmp_path / "model"
    )
    loaded = SpikingHDCClassifier.load(tmp_path / "model")
    assert loaded.score(*gestures(1)) == 0.5
    assert loaded.partial_fit(cases[~early], labels[~early]).score(*gestures(1)) > 0.9
    with pytest.raises(InputError, match="'up' is not among"):
        loaded.partial_fit(cases[:1], ["up"])


def test_the_head_is_ridge_regression_on_standardised_rates():
    rng = np.random.default_rng(0)
    rates, labels = rng.random((90, 12)) * rng.uniform(1, 9, 12), rng.permutation(90) % 3
    halves = Moments.of(rates[:40], labels[:40], 3) + Moments.of(rates[40:], labels[40:], 3)
    weights, intercept = halves.solve(0.5)
    scaled = rates / rates.std(axis=0)
    expected = Ridge(alpha=0.5 * 90).fit(scaled, np.eye(3)[labels]).predict(scaled)
    np.testing.assert_allclose(rates @ weights + intercept, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("counts", "outputs"),
    [((50, 30, 20), (0.45, 0.35, 0.2 * 1.25**0.5)), ((80, 10, 10), (0.8, 0.2, 0.2))],
)
def test_without_evidence_the_outputs_are_the_evened_shares(counts, outputs):
    moments = Moments.of(np.zeros((100, 2)), np.repeat([0, 1, 2], counts), 3)
    np.testing.assert_allclose(moments.solve(1)[1], outputs)


@pytest.mark.parametrize("neurons", [12, 400])
def test_validation_fits_pieces_and_scores_whole_cases_of_unseen_groups(neurons):
    labels, groups = np.arange(90) % 3, np.arange(90) // 30
    rates = np.random.default_rng(0).normal(labels[:, None, None] / 4, 1, (90, 2, neurons)) + 7
    found, targets = validate(rates.astype(np.float32), labels, groups, 3, 0.5), np.eye(3)[labels]
    outputs = np.empty((90, 3))
    for held in groups == np.arange(3)[:, None]:
        ridge = make_pipeline(StandardScaler(), Ridge(alpha=0.5 * 120))
        ridge.fit(rates[~held].reshape(120, -1), targets[~held].repeat(2, axis=0))
        outputs[held] = ridge.predict(rates[held].mean(axis=1))
    errors = softmax(found.sharpness * outputs, axis=1) - targets
    assert found.loss == pytest.approx(np.square(errors).sum(axis=1).mean(), rel=1e-3)


@pytest.mark.parametrize("shape", [(2, 1, 1), (4, 300, 5), (6, 1, 3000)])
def test_extreme_shapes_and_constant_channels_train(shape):
    labels = np.arange(shape[0]) % 2
    cases = np.zeros(shape)
    cases[:, 0] = labels[:, None]
    assert small().fit(cases, labels).score(cases, labels) == 1


@pytest.mark.parametrize(
    ("params", "labels", "message"),
    [
        ({}, ["a"] * 60, "two or more classes"),
        ({}, ["a", "b"], r"labels shaped \(60,\)"),
        ({}, np.linspace(0, 1, 60), "continuous"),
        ({}, ["a", None] * 30, "none missing"),
        ({}, [1, np.nan] * 30, "NaN"),
        ({"clock": "off"}, None, "clock must be True or False"),
        ({"random_state": -1}, None, "random_state must be"),
        ({"operations": 0}, None, "operations must be"),
        ({"operations": 1e-9}, None, "budget pays for no neuron"),
        ({"n_neurons": 2}, None, "n_neurons must be over 2"),
        ({"levels": 1}, None, "levels must be"),
        ({"memory": "long"}, None, "memory must be"),
        ({"penalty": "high"}, None, "penalty must be"),
    ],
)
def test_bad_labels_and_settings_are_named(params, labels, message):
    cases, own_labels = gestures(0)
    with pytest.raises(InputError, match=message):
        small(**params).fit(cases, own_labels if labels is None else labels)


def test_long_cases_are_fitted_without_holding_all_their_spikes():
    labels = np.arange(16) % 2
    X, unseen = (
        np.random.default_rng(0).normal(size=(2, 16, 1, 20_000)) * (1 + labels)[:, None, None]
    )
    small().fit(X[..., :50], labels)  # compiling the kernels takes memory too
    tracemalloc.start()
    try:
        classifier = SpikingHDCClassifier(64, candidates=512).fit(X, labels)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 16 * 20_000 * 512 * 0.6  # a byte for each neuron and sample
    assert classifier.score(unseen, labels) == 1


@pytest.mark.parametrize(
    ("name", "minirocket"),
    [("BasicMotions", 1.0), ("RacketSports", 0.855), ("JapaneseVowels", 0.982)],
)
def test_defaults_keep_up_with_minirocket_on_the_uea_archive(real_data, name, minirocket):
    train, test = (read_ts(real_data / "uea" / f"{name}_{part}.ts") for part in ("TRAIN", "TEST"))
    classifier = SpikingHDCClassifier().fit(*train)
    assert classifier.score(*test) >= minirocket - 0.03
    assert all(check_fit(classifier.network_.graph(target)).fits for target in TARGETS)


def test_a_rare_class_is_not_drowned(real_data):
    trips = read_trips(real_data / "mafalda", label="drivingStyle", rate=1)
    assert evaluate(trips).summary()["macro_f1"] > 0.62
