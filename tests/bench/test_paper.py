import numpy as np
import pytest

from neurohdc.bench.paper.plan import PRESETS, plan
from neurohdc.bench.paper.trials import BLOCKS, Trial, run_trial, trial_folds, trial_windows
from neurohdc.bench.speed.encoder import encoder_speed


@pytest.mark.parametrize("preset", ["short", "full"])
def test_the_plan_has_every_published_score(preset):
    cells = plan(PRESETS[preset])
    tables = [cell.table for cell in cells if cell.published]
    counts = {table: tables.count(table) for table in tables}
    assert counts == {"I, per trip": 42, "I, over all trips": 42, "II": 15, "III": 60}
    assert len({(cell.table, cell.row, cell.column) for cell in cells}) == len(cells)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_trial_has_valid_settings_and_unseen_drivers_are_never_scaled_per_trip(preset):
    for cell in plan(PRESETS[preset]):
        cell.trial.recipe.estimator()
        assert not (cell.table == "drivers" and cell.trial.per_trip)


def test_per_trip_standardisation(trips):
    cut = trial_windows(trips, Trial("hdc-ann"))[1]
    last = cut.windows.samples[-len(trips[-1].time) :]
    assert last.mean(axis=0) == pytest.approx(0, abs=1e-3)
    assert last[:, :3].std(axis=0) == pytest.approx(1, abs=1e-3)


def test_the_blocks_cover_each_window_once_and_follow_the_drivers(uah_trips):
    cut = trial_windows(uah_trips, Trial("hdc-ann", per_trip=False))[1]
    tests = [trial_folds(cut, Trial("hdc-ann", split=block))[0].test for block in BLOCKS]
    assert sorted(np.concatenate(tests)) == list(range(len(cut)))
    assert np.isin(cut.drivers[tests[0]], ["D1", "D2"]).mean() > 0.9


def test_a_share_thins_the_training_windows_only(trips):
    cut = trial_windows(trips, Trial("hdc-ann"))[1]
    whole, fifth = (trial_folds(cut, Trial("hdc-ann", share=share))[0] for share in (1, 0.2))
    assert len(fifth.train) == pytest.approx(len(whole.train) / 5, abs=1)
    assert set(fifth.train) < set(whole.train)
    assert (fifth.test == whole.test).all()


def test_the_random_split_scores_well_on_labels_that_mean_nothing(uah_trips, tmp_path):
    def f1(split):
        trial = Trial("hdc-knn", {"dim": 256, "time": "none"}, split, "secondary", shuffled=True)
        return run_trial(uah_trips, tmp_path, trial)["f1"]

    assert f1("random") > 0.85
    assert f1("driver") < 0.5


@pytest.mark.environments
def test_all_encoders_in_the_speed_comparison_compute_the_same():
    pytest.importorskip("tensorflow")
    result = encoder_speed(windows=8, peer_windows=2, repeats=1)
    assert set(result["peers"]) == {"numpy", "tensorflow", "torchhd"}
    for one in (result, *result["peers"].values()):
        assert one["share_within_a_milliradian"] > 0.99


def test_a_missing_peer_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("NEUROHDC_LAVA_DL", str(tmp_path))
    result = encoder_speed(windows=8, peer_windows=2, repeats=1)
    assert "not installed" in result["missing"]["torchhd"]
    assert set(result["windows_per_second"]) == {"separate", "whole_trips"}
