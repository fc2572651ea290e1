from dataclasses import replace

import numpy as np
import pytest
from support.cli import refusal, run_json
from support.trips import with_channels

from neurohdc import Recipe, StyleModel, adapt, pretrained
from neurohdc.errors import InputError
from neurohdc.models import adaptation


def accuracy(model, trips):
    prediction = model.predict(trips, abstain=False)
    return np.mean(prediction.labels == prediction.cut.labels)


def test_it_helps_on_other_trips_of_a_softer_accelerometer(uah_trips):
    soft = [with_channels(trip, longitudinal=lambda a: 0.4 * a) for trip in uah_trips]
    few, others = ([t for t in soft if (t.driver == "D2") == own] for own in (True, False))
    assert accuracy(adapt(pretrained(), few), others) > accuracy(pretrained(), others) + 0.02


def test_it_starts_from_the_models_own_head(trips, monkeypatch):
    monkeypatch.setattr(adaptation, "_PENALTY", 1e12)
    monkeypatch.setattr(adaptation, "_INTERCEPT_PENALTY", 1e12)
    old, new = (m.predict(trips).probabilities for m in (pretrained(), adapt(pretrained(), trips)))
    np.testing.assert_allclose(new, old, atol=0.01)


def test_the_users_traffic_becomes_known(trips):
    slow = [with_channels(trip, speed=lambda v: v / 3) for trip in trips]
    assert any("slow traffic" in text for text in pretrained().predict(slow).reasons)
    assert not any("slow" in text for text in adapt(pretrained(), slow).predict(slow).reasons)


def test_the_command_keeps_the_terms(trips_folder, tmp_path):
    result = run_json("adapt", trips_folder, "--sensors", "phone", "--out", tmp_path / "mine.npz")
    model = StyleModel.load(tmp_path / "mine.npz")
    assert result["licence"] == model.licence == model.network.licence == pretrained().licence
    assert (model.name, model.synthetic) == ("uah-phone-noncommercial-adapted", True)
    assert model.digest() != pretrained().digest()


def test_what_it_cannot_learn_from_is_refused(trips, trips_folder, tmp_path):
    with pytest.raises(InputError, match="add a trip of another class"):
        adapt(pretrained(), [trip for trip in trips if trip.label == "normal"])
    with pytest.raises(InputError, match="has no label"):
        adapt(pretrained(), [*trips, replace(trips[0], label=None)])
    with pytest.raises(InputError, match="only a spiking model"):
        adapt(Recipe("concat-knn").train(trips), trips)
    out = tmp_path / "mine.npz"
    assert "no class 'drowsy'" in refusal("adapt", trips_folder, "--sensors", "gps", "--out", out)
    assert not out.exists()
