from importlib.util import find_spec

import numpy as np
import pytest

from neurohdc import NeurohdcError, Recipe
from neurohdc.evaluation.conversion import (
    Stage,
    _early_cases,
    _until_last_case,
    measure_conversion,
)
from neurohdc.models.recipe import labelled_windows


def test_the_vendors_get_the_same_cases_in_few_steps(model, trips):
    cut = labelled_windows(model.framing, trips)
    cut = cut[np.random.default_rng(0).permutation(len(cut))]
    some = _early_cases(cut.windows, cut.labels, 12)
    early = _until_last_case(cut.windows[some])
    assert np.unique(cut.labels[some], return_counts=True)[1].tolist() == [4, 4, 4]
    assert len(early.samples) == 3 * (model.framing.window_samples + 3 * model.framing.hop_samples)
    run = model.network.run
    np.testing.assert_array_equal(run(early)[0], run(cut.windows)[0][some])
    assert _early_cases(cut.windows, cut.labels, 10**6).tolist() == list(range(len(cut)))


def test_stages_pool_over_folds():
    first = Stage("lava", "loihi2", *np.array([["a", "b"], ["a", "b"], ["a", "a"]]), 10, 1)
    second = Stage("lava", "loihi2", *np.array([["b", "a"], ["b", "a"], ["b", "a"]]), 5, 0)
    assert (first + second).summary() == {
        "stage": "lava",
        "target": "loihi2",
        "windows": 4,
        "f1": pytest.approx((0.8 + 2 / 3) / 2),
        "rate_f1": 1,
        "changed": 1,
        "spikes": 15,
        "mismatches": 1,
    }


@pytest.mark.skipif(not (find_spec("nengo_dl") and find_spec("lava")), reason="needs the vendors")
def test_the_papers_snn_reaches_both_vendors_unchanged(trips):
    recipe = Recipe("hdc-snn", params={"dim": 128, "scale": 1, "hidden": 400, "epochs": 30})
    stages = measure_conversion(trips[:6], recipe, "random", vendor_cases=6)
    names = ["rate", "spiking", "quantised", "quantised", "nengo-loihi", "lava", "nengo.Network"]
    assert [stage.name for stage in stages] == names
    np.testing.assert_array_equal(stages[2].predicted, stages[3].predicted)
    for vendor in stages[4:6]:
        assert (len(vendor.truth), vendor.mismatches) == (6, 0)
        assert vendor.spikes > 1000
        np.testing.assert_array_equal(vendor.predicted, stages[-1].predicted)


def test_a_kind_without_a_conversion_is_refused(trips):
    with pytest.raises(NeurohdcError, match="not trained in NengoDL"):
        measure_conversion(trips, Recipe(), "driver")
