"""Files that a release wrote must open, and answer as they did. Never rewrite them.

They were trained on synthetic driving. `expected.json` holds that release's answers.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from neurohdc import DnaModel, Profile, Recipe, SpikingHDCClassifier, StyleModel, Trip

FOLDER = Path(__file__).parent / "version-1"
CASES = np.sin(np.arange(4 * 2 * 20).reshape(4, 2, 20)) * [[[1]], [[3]], [[1]], [[3]]]


def weaving():
    """Not from the generator, which is free to change."""
    time = np.arange(2400) / 10
    channels = {
        "speed": 25 + 3 * np.sin(time / 9),
        "longitudinal": np.cos(time / 9) / 3 + 0.1 * np.sin(2.3 * time),
        "lateral": 0.5 * np.sin(time / 2),
        "yaw_rate": 0.02 * np.sin(time / 2),
    }
    return [Trip("weaving", 10, time, channels)]


@pytest.fixture(params=["version-1", "version-2"])
def folder(request):
    return FOLDER.with_name(request.param)


def answers(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_a_style_model(folder, target):
    expected = answers(folder)
    found = StyleModel.load(folder / "style.npz").predict(weaving(), target=target)
    np.testing.assert_allclose(found.probabilities, expected[target], atol=1e-3)


def test_an_estimator_predicts_and_goes_on_learning(folder):
    estimator, expected = SpikingHDCClassifier.load(folder / "estimator.npz"), answers(folder)
    np.testing.assert_allclose(estimator.predict_proba(CASES), expected["estimator"], atol=1e-3)
    labels = ["calm", "rough"] * 2
    assert estimator.partial_fit(CASES, labels).score(CASES, labels) == 1


def test_a_dna_model_and_a_profile_made_with_it():
    expected = answers(FOLDER)
    profile = Profile(FOLDER, "ann", DnaModel.load(FOLDER / "dna.npz"))
    assert profile.trip_names() == expected["trips"]
    (verdict,) = profile.classify(weaving())
    assert (profile.model.name, verdict.role) == ("spiking-83f07dab585aced5", "passenger")
    dna = profile.model.embed(weaving())[0].values[0, :4]
    np.testing.assert_allclose(dna, [-7.5747, 16.3763, -8.5282, -2.2117], atol=1e-3)
    # Likeness is not in the files, and is now worked out so that it resists passenger trips.
    assert verdict.scores == pytest.approx(expected["scores"] | {"likeness": 0.8515}, rel=0.01)


def test_a_dna_model_with_a_background_from_another_fleet():
    folder = FOLDER.with_name("version-2")
    expected = json.loads((folder / "dna.json").read_text())
    model = DnaModel.load(folder / "dna.npz")
    assert model.name == expected["embedder"]
    np.testing.assert_allclose(model.embed(weaving())[0].values[0, :8], expected["dna"], atol=1e-3)
    (verdict,) = Profile(folder, "ann", model).classify(weaving())
    assert verdict.role == expected["role"]
    assert verdict.scores["mixture"] == pytest.approx(0.246, abs=0.005)


HEADS = FOLDER / "heads"
OF_HEADS = json.loads((HEADS / "expected.json").read_text())


def load(kind):
    return type(Recipe(kind).estimator()).load(HEADS / f"{kind}-estimator.npz")


@pytest.mark.parametrize("kind", OF_HEADS)
def test_an_estimator_with_another_head_keeps_its_answers_and_is_saved_again(kind, tmp_path):
    first, expected = load(kind), OF_HEADS[kind]
    first.save(tmp_path / "again.npz")
    for estimator in (first, type(first).load(tmp_path / "again.npz")):
        np.testing.assert_allclose(estimator.predict_proba(CASES), expected["estimator"], atol=1e-4)
        if "float_logits" in expected:
            logits = estimator.float_logits(CASES)
            np.testing.assert_allclose(logits, expected["float_logits"], atol=1e-4)


@pytest.mark.parametrize("kind", ["rate-hdc", "spiking-nengo-dl"])
def test_a_model_with_another_head_keeps_its_answers(kind):
    found = StyleModel.load(HEADS / f"{kind}-model.npz").predict(weaving())
    np.testing.assert_allclose(found.probabilities, OF_HEADS[kind]["model"], atol=1e-3)


def test_the_rate_network_goes_on_learning():
    labels = ["calm", "rough"] * 2
    estimator = load("rate-hdc").partial_fit(CASES, labels)
    assert estimator.moments_.class_counts.tolist() == [17, 17]
    assert estimator.score(CASES, labels) == 1
