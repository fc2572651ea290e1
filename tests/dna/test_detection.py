import numpy as np
import pytest
from scipy.stats import norm
from sklearn.ensemble import IsolationForest as ReferenceForest
from sklearn.mixture import GaussianMixture

from neurohdc.dna.detectors.background import Background
from neurohdc.dna.detectors.detection import (
    DETECTORS,
    RULES,
    Detector,
    margins,
    threshold,
)
from neurohdc.dna.detectors.forest import IsolationForest
from neurohdc.dna.detectors.mixture import Mixture
from neurohdc.errors import InputError


def test_forest_scores_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 4))
    queries = rng.normal(size=(200, 4)) * rng.uniform(0.2, 3, (200, 1))
    ours = IsolationForest.grow(rows, np.arange(400) // 10).scores(queries)
    theirs = -ReferenceForest(max_samples=200, random_state=0).fit(rows).score_samples(queries)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.98
    assert np.abs(ours - theirs).mean() < 0.02


def test_a_training_trip_does_not_vouch_for_itself():
    rows = np.random.default_rng(0).normal(size=(120, 3))
    trip = np.arange(120) // 30
    rows[trip == 3] = 6 + rows[trip == 3] / 10
    forest = IsolationForest.grow(rows, trip)
    assert (
        forest.scores(rows, trip)[trip == 3].mean() > forest.scores(rows)[trip == 3].mean() + 0.05
    )


def test_mixture_likelihood_is_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(300, 5)) * [1, 2, 3, 4, 5]
    theirs = GaussianMixture(3, covariance_type="diag", random_state=0).fit(rows)
    ours = Mixture(theirs.weights_, theirs.means_, theirs.covariances_)
    np.testing.assert_allclose(ours.log_likelihood(rows), theirs.score_samples(rows))
    np.testing.assert_allclose(ours.statistics(rows)[:, 0], theirs.predict_proba(rows).sum(axis=0))


def test_adaptation_follows_reynolds_and_adds_up_across_trips():
    population = Mixture(np.array([0.5, 0.5]), np.array([[0.0], [100.0]]), np.ones((2, 1)))
    rows = np.full((16, 1), 2.0)
    user = population.adapted(population.statistics(rows[:5]) + population.statistics(rows[5:]))
    np.testing.assert_allclose(user.means, [[1], [100]])  # 16 rows weigh as much as the prior
    np.testing.assert_allclose(user.weights, np.array([0.75, 0.5]) / 1.25)
    assert user.variances is population.variances


@pytest.mark.parametrize(("rows", "components"), [(30, 1), (450, 4), (14000, 128)])
def test_components_grow_with_the_data(rows, components):
    rng = np.random.default_rng(0)
    assert len(Mixture.fit(rng.normal(size=(rows, 2)), rng).weights) == components


def test_threshold_is_the_inflection_of_the_smoothed_density():
    scores = norm.ppf(np.linspace(0.001, 0.999, 999), scale=0.3)
    assert threshold(scores, 0.45) == pytest.approx(np.hypot(0.3, 0.45), abs=0.02)
    assert threshold(np.append(scores, np.full(200, 4)), 0.45) == pytest.approx(0.54, abs=0.02)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(30, 50))
    return [[centre + rng.normal(size=(6, 50)) / 2 for _ in range(12)] for centre in centres]


@pytest.fixture(scope="module")
def background(people):
    return Background.fit([t for trips in people[2:] for t in trips], np.random.default_rng(0))


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_finds_passengers_in_an_unlabelled_history(people, background, rule):
    detector = Detector(background, people[0][:9] + people[1][:1])
    new = detector.scores(people[0][9:] + people[1][9:])
    assert (margins(new, detector.thresholds, rule) > 0).tolist() == [False] * 3 + [True] * 3
    assert margins(detector.history_scores, detector.thresholds, rule).argmax() == 9


def test_either_means_the_forest_or_the_mixture():
    flagged = margins(np.eye(len(DETECTORS)), np.full(len(DETECTORS), 0.5), "either") > 0
    assert np.array(DETECTORS)[flagged].tolist() == ["forest", "mixture"]


def test_identical_trips_give_finite_scores(people, background):
    detector = Detector(background, [np.zeros((1, 50))] * 4)
    assert np.isfinite([*detector.scores(people[0][:1])[0], *detector.thresholds]).all()


def test_a_short_history_is_refused(people, background):
    with pytest.raises(InputError, match="not enough trips"):
        Detector(background, people[0][:3])


def test_a_passenger_trip_in_the_history_does_not_vouch_for_its_driver(people, background):
    detector = Detector(background, people[0][:4] + people[1][:1])
    flagged = margins(detector.scores(people[0][4:] + people[1][4:]), detector.thresholds, RULES[0])
    assert (flagged > 0).tolist() == [False] * 8 + [True] * 8


def test_a_remote_fleet_needs_a_background_of_its_own(people, background):
    assert Detector(background, people[0][:8]).can_tell
    remote = [[3 + trip / 4 for trip in trips] for trips in people]
    assert not Detector(background, remote[0][:8]).can_tell
    fitted = Background.fit_anew([trips[0] for trips in remote], np.random.default_rng(0))
    detector = Detector(fitted, remote[0][1:8])
    flagged = margins(detector.scores(remote[0][8:] + remote[1][8:]), detector.thresholds, RULES[0])
    assert detector.can_tell
    assert (flagged > 0).tolist() == [False] * 4 + [True] * 4


def test_a_history_of_everyone_cannot_tell(people, background):
    assert not Detector(background, [trips[0] for trips in people]).can_tell
