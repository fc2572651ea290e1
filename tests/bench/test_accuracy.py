import numpy as np
import pytest
from sklearn.base import clone

from neurohdc import Recipe, evaluate
from neurohdc.bench.ablation import DEFAULT, VARIANTS
from neurohdc.bench.accuracy import calibration_error, case_scores, driving_scores
from neurohdc.models.recipe import labelled_windows


def small(variant):
    return clone(VARIANTS[variant]).set_params(n_neurons=64)


def test_driving_scores_are_those_of_evaluate(trips):
    found = driving_scores(trips, Recipe(seed=3), small(DEFAULT), details=True)
    expected = evaluate(trips, Recipe(params={"n_neurons": 64}, seed=3)).summary()
    assert found["most_neurons"] == expected["neurons"] <= 64
    for key in ("f1", "synops_per_second", "host_operations_per_second"):
        assert found[key] == pytest.approx(expected[key])
    assert found["constant_synops_per_second"] < found["synops_per_second"] / 4


def test_each_ablation_lacks_its_part(trips):
    cut = labelled_windows(Recipe().framing(trips), trips[:6])
    fitted = {name: small(name).fit(cut.windows, cut.labels) for name in VARIANTS}
    layers = {name: each.encoder_.layers for name, each in fitted.items()}
    assert [layer.name for layer in layers["no hypervector neurons"]] == ["filter"]
    assert layers["no filter neurons"][0].current_decay == 4095 > layers[DEFAULT][0].current_decay
    bundling = layers["one input for each"][1]
    assert len(bundling.connections[0].targets) == bundling.size
    assert fitted["no selection"].network_.n_neurons <= 64
    assert len(fitted["no selection"].read_) < len(fitted[DEFAULT].read_)


def test_cases_are_scored_on_the_test_data():
    labels = np.arange(12) % 2
    cases = np.random.default_rng(0).normal(size=(12, 1, 20)) + 9 * labels[:, None, None]
    assert case_scores((cases, labels), (cases, 1 - labels), small(DEFAULT), 0)["accuracy"] == 0


def test_the_calibration_error_is_the_mean_gap_over_bins():
    confidence, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 1])
    assert calibration_error(confidence, right) == pytest.approx(0.45)
