from dataclasses import replace

import numpy as np
import pytest
from support.trips import with_channels

from neurohdc import Recipe, StyleModel, Trip, pretrained, read_trips
from neurohdc.evaluation.splits import make_folds
from neurohdc.models.abstention import AbstentionLimits
from neurohdc.storage import load_state, save_state


@pytest.fixture(scope="module")
def drive(uah_trips):
    return next(trip for trip in uah_trips if trip.name.endswith("D1-NORMAL-MOTORWAY"))


def stopping(speed):
    return np.where(np.arange(len(speed)) % 600 < 150, 0, speed)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"speed": lambda v: 0 * v}, "parked"),
        ({"speed": lambda v: 0 * v + 1.4}, "walking"),
        ({"speed": lambda v: v / 3}, "slow traffic"),
        ({"speed": lambda v: stopping(0 * v + 20)}, "stop and go"),
        ({"speed": lambda v: v + 40}, "too fast"),
        ({"speed": lambda v: v * np.nan}, "speed has no value"),
        ({"longitudinal": lambda a: 50 * a}, "longitudinal varies far more"),
        ({"yaw_rate": np.degrees}, "unlike the training data: yaw_rate"),
        ({"longitudinal": lambda a: 0 * a}, "longitudinal hardly varies"),
    ],
)
def test_driving_that_the_model_does_not_know_gets_a_reason(drive, changes, reason):
    prediction = pretrained().predict([with_channels(drive, **changes)])
    assert np.mean([reason in text for text in prediction.reasons]) > 0.9
    assert prediction.trip_labels == {0: "unknown"}
    unknown = [decision for decision in prediction.decisions() if decision.reason]
    assert {(each.label, each.confidence, each.probabilities) for each in unknown} == {
        ("unknown", None, None)
    }


def test_only_the_windows_with_the_phone_in_hand_are_unknown(drive):
    handled = (drive.time > 200) & (drive.time < 230)
    prediction = pretrained().predict([replace(drive, handled=handled)])
    overlap = np.minimum(prediction.cut.end, 230) - np.maximum(prediction.cut.start, 200)
    held, undisturbed = overlap > 1.3, pretrained().predict([drive]).reasons
    assert set(prediction.reasons[held]) == {"the phone is being held or moved"}
    assert prediction.reasons[~held].tolist() == undisturbed[~held].tolist()
    assert prediction.trip_labels == {0: "normal"}


def test_a_slow_recording_is_named_even_when_resampled(drive):
    reasons = pretrained().predict([replace(drive, recorded_rate=2.0)]).reasons
    assert set(reasons) == {"sampled at 2 Hz, but the model needs 7.5 Hz or more"}


def test_abstention_can_be_turned_off(drive):
    parked = [with_channels(drive, speed=lambda v: 0 * v)]
    labels = pretrained().predict(parked, abstain=False).labels
    assert labels.tolist() == pretrained().predict(parked).likeliest.tolist()
    assert "unknown" not in labels


@pytest.mark.parametrize("sensors", ["all", "phone"])
def test_unseen_uah_drivers_keep_their_windows(uah_trips, sensors):
    framing = Recipe(sensors=sensors).framing(uah_trips)
    cut = framing.cut(uah_trips)
    for fold in make_folds(cut, "driver"):
        assert (
            np.mean(AbstentionLimits.fit(framing, cut[fold.train]).reasons(cut[fold.test]) == "")
            > 0.9
        )


def test_the_limits_come_from_the_training_windows_alone(model, trips):
    wild = with_channels(trips[-1], speed=lambda v: 9 * v, yaw_rate=lambda a: 99 * a)
    cut = model.framing.cut([*trips, wild])
    training = cut[cut.trip < len(trips)]
    limits = AbstentionLimits.fit(model.framing, training, Recipe().examples(training))
    np.testing.assert_equal(limits.to_state(), model.limits.to_state())


@pytest.mark.parametrize("name", ["BasicMotions", "JapaneseVowels", "RacketSports"])
def test_cases_like_the_training_cases_are_judged(real_data, name):
    train, test = (read_trips(real_data / "uea" / f"{name}_{s}.ts") for s in ("TRAIN", "TEST"))
    framing = Recipe().framing(train)
    limits = AbstentionLimits.fit(framing, framing.cut(train))
    assert set(limits.reasons(framing.cut(test))) == {""}
    huge = with_channels(test[0], **dict.fromkeys(test[0].channels, lambda x: 1000 * x))
    assert limits.reasons(framing.cut([huge]))[0].startswith("unlike the training data")


@pytest.mark.parametrize("seed", range(5))
def test_no_training_window_of_a_table_is_refused(seed):
    rng, rows = np.random.default_rng(seed), 400
    channels = {
        "constant": np.full(rows, 1e6 + 0.1),
        "rare": (rng.random(rows) < 0.003) * 1.0,
        "heavy": rng.standard_cauchy(rows),
        "sparse": np.where(rng.random(rows) < 0.9, np.nan, 1.0),
        "speed": np.zeros(rows),
    }
    trip = Trip("pump", 1.0, np.arange(rows, dtype=float), channels, handled=rng.random(rows) < 0.5)
    framing = Recipe(window=10).framing([trip])
    cut = framing.cut([trip])
    assert set(AbstentionLimits.fit(framing, cut).reasons(cut)) == {""}


def test_the_limits_survive_the_file_and_are_few(model, model_path, trips):
    slow = [trips[0], with_channels(trips[1], speed=lambda v: v / 10)]
    reasons = StyleModel.load(model_path).predict(slow).reasons
    assert reasons.tolist() == model.predict(slow).reasons.tolist()
    assert "" in reasons
    assert len(set(reasons)) > 1
    assert sum(map(np.size, model.limits.to_state().values())) < 8 * len(model.framing.features)


def test_limits_that_do_not_fit_the_model_are_damage(model_path, tmp_path):
    state = load_state(model_path, "model", 2, dict)
    state["domain"]["means"] = np.zeros((2, 1))
    save_state(tmp_path / "bad.npz", "model", 2, state)
    with pytest.raises(ValueError, match="is damaged"):
        StyleModel.load(tmp_path / "bad.npz")
