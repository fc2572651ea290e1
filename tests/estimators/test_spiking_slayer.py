import numpy as np
import pytest
from support.cli import refusal, run_json

from neurohdc import Recipe, SlayerClassifier
from neurohdc.errors import InputError
from neurohdc.graph import check_fit
from neurohdc.lava_dl import FOLDER_VARIABLE
from neurohdc.models.export import export


def rough_and_calm(seed, cases):
    """Cases of unequal length, some longer than SLAYER sees at once."""
    rng, y = np.random.default_rng(seed), np.tile(["calm", "rough"], cases // 2)
    spreads = np.where(y == "calm", 1, 3)
    return [rng.normal(size=(2, rng.integers(20, 200))) * spread for spread in spreads], y


@pytest.mark.environments
def test_it_matches_the_default_head_on_an_unseen_driver(uah_trips, tmp_path, monkeypatch):
    """`fit` itself compares the graph with SLAYER, spike by spike."""
    pytest.importorskip("nir")
    train = [trip for trip in uah_trips if trip.driver != "D5"]
    test = [trip for trip in uah_trips if trip.driver == "D5"]
    slayer, default = (Recipe(kind).train(train) for kind in ("spiking-slayer", "spiking"))
    slayer.save(tmp_path / "slayer.npz")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "absent"))
    loaded = type(slayer).load(tmp_path / "slayer.npz")
    ours, theirs = (each.predict(test, abstain=False) for each in (loaded, default))
    truth = ours.cut.labels
    assert np.mean(ours.labels == truth) >= np.mean(theirs.labels == truth) - 0.02
    confidence = ours.probabilities.max(axis=1).mean()
    assert confidence == pytest.approx(np.mean(ours.labels == truth), abs=0.15)
    assert run_json("check", "--model", tmp_path / "slayer.npz", "--target", "loihi1")["fits"]
    for format_name in ("nir", "netx"):
        export(slayer, tmp_path / format_name, format_name)


@pytest.mark.environments
def test_separate_cases_of_which_only_some_fit_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("neurohdc.estimators.slayer._MOST_RASTER_VALUES", 2**18)
    settings = {"neurons_per_class": 3, "updates": 40, "encoder": {"levels": 8}}
    classifier = SlayerClassifier(64, **settings).fit(*rough_and_calm(0, 60))
    X, y = rough_and_calm(1, 40)
    assert classifier.score(X, y) >= 0.95
    graph = classifier.network_.graph()
    *encoder, hidden, output = (layer.size for layer in graph.layers)
    assert (sum(encoder), hidden, output) == (62, 6, 2)
    assert classifier.network_.code.levels == 8
    assert not check_fit(graph).overflows
    classifier.save(tmp_path / "slayer.npz")
    loaded = SlayerClassifier.load(tmp_path / "slayer.npz")
    np.testing.assert_array_equal(loaded.predict_proba(X), classifier.predict_proba(X))


def test_without_the_environment_it_says_how_to_build_it(trips_folder, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    message = refusal("train", trips_folder, "--kind", "spiking-slayer", "--out", tmp_path / "m")
    assert "python -m neurohdc.lava_dl" in message


@pytest.mark.parametrize(
    "settings",
    [{"updates": 0}, {"neurons_per_class": 2.5}, {"encoder": {"colour": 1}}, {"encoder": "big"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must be"):
        SlayerClassifier(**settings).fit(*rough_and_calm(0, 4))
