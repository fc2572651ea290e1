"""The main job, on the real recordings."""

import pytest

from neurohdc import Recipe, evaluate
from neurohdc.bench.accuracy import f1_after_resets
from neurohdc.evaluation.verification import verify


@pytest.fixture(scope="module", params=[6.4, 60])
def evaluation(request, uah_trips):
    return evaluate(uah_trips, Recipe(window=request.param))


def test_unseen_drivers_and_their_cost(evaluation):
    scores = evaluation.summary()
    assert (scores["split"], len(scores["folds"]), scores["trips"]) == ("driver", 6, 40)
    assert scores["f1"] >= {6.4: 0.78, 60: 0.88}[scores["window"]]
    assert scores["trips_right"] >= 38
    assert scores["synops_per_second"] <= 16_000


def test_resetting_the_network_two_seconds_before_each_window_changes_little(evaluation):
    assert abs(f1_after_resets(evaluation) - evaluation.f1) < 0.005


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
    assert [(layer.mismatches, layer.spikes > 10_000) for layer in result.layers] == [(0, True)] * 2
