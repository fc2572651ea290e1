import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from neurohdc import SpikingHDCClassifier, evaluate, read_trips, read_ts
from neurohdc.errors import InputError
from neurohdc.estimators.ridge import Moments, rates_of_pieces, validate
from neurohdc.graph import TARGETS, check_fit
from neurohdc.series.windows import Windows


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
    return SpikingHDCClassifier(n_neurons=128, **params)


def test_fit_adds_a_clock_where_order_counts():
    chosen = small(bands=False).fit(*gestures(0))
    assert chosen.encoder_.code.clock
    assert chosen.score(*gestures(1)) > 0.9
    assert small(bands=False, clock=False).fit(*gestures(0)).score(*gestures(1)) < 0.7


def test_a_search_over_settings_finds_the_clock():
    cases, labels = gestures(0)
    pipeline = make_pipeline(FunctionTransformer(np.tanh), small())
    assert cross_val_score(pipeline, cases, labels, cv=2, scoring="roc_auc").min() > 0.95
    search = GridSearchCV(small(bands=False), {"clock": [False, True]}, cv=2).fit(cases, labels)
    assert search.best_params_ == {"clock": True}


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


@pytest.mark.parametrize(("length", "bounds"), [(449, [0, 449]), (500, [0, 166, 333, 500])])
def test_long_sliding_windows_are_fitted_in_thirds(length, bounds):
    spans = np.array([[0, length], [100, 100 + length]])
    windows = Windows(np.zeros((900, 1), np.float32), np.array([0, 900]), spans)
    found = rates_of_pieces(lambda pieces: pieces.spans, windows)
    assert (found[1] - 100).tolist() == found[0].tolist() == list(map(list, pairwise(bounds)))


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
        ({"pieces": 0}, None, "pieces must be"),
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
        classifier = SpikingHDCClassifier(clock=False).fit(X, labels)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 16 * 20_000 * 2048 * 0.6  # a byte for each neuron and sample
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
