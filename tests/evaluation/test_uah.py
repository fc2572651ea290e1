"""The main job, on the real recordings."""

from dataclasses import replace

import numpy as np
import pytest

from neurohdc import Recipe, evaluate
from neurohdc.evaluation.scoring import weighted_f1
from neurohdc.evaluation.verification import verify


@pytest.fixture(scope="module", params=[6.4, 60])
def evaluation(request, uah_trips):
    return evaluate(uah_trips, Recipe(window=request.param))


def test_unseen_drivers_and_their_cost(evaluation):
    scores = evaluation.summary()
    assert (scores["split"], len(scores["folds"]), scores["trips"]) == ("driver", 6, 40)
    assert scores["f1"] >= {6.4: 0.85, 60: 0.905}[scores["window"]]
    assert scores["trips_right"] >= 38
    assert scores["neurons"] <= 300
    assert scores["synops_per_second"] <= 2000
    assert scores["host_operations_per_second"] <= 700


def test_resetting_the_network_two_minutes_before_each_window_changes_little(evaluation):
    labels = []
    for fold in evaluation.folds:
        cut = fold.prediction.cut
        reset = replace(cut, windows=cut.windows.separated(lead_in=1200))
        labels.append(fold.model.predict_windows(reset).labels)
    assert abs(weighted_f1(evaluation.truth, np.concatenate(labels)) - evaluation.f1) < 0.01


@pytest.mark.parametrize(
    ("backend", "package", "target"),
    [("lava", "lava", "loihi2"), ("nengo-loihi", "nengo_loihi", "loihi1")],
)
def test_vendors_match_every_spike_of_a_whole_trip(uah_trips, backend, package, target):
    pytest.importorskip(package)
    model = Recipe().train(uah_trips[7:])
    spikes, _ = model.network.encode(model.framing.cut(uah_trips[:1]).windows)
    result = verify(model.network.graph(target), spikes, backend)
    assert (result.backend, result.steps) == (backend, len(uah_trips[0].time))
    assert [layer.mismatches for layer in result.layers] == [0] * 3
    assert min(layer.spikes for layer in result.layers[:2]) > 10_000
