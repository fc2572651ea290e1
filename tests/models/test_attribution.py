from dataclasses import replace

import numpy as np
import pytest

from neurohdc import Recipe, Trip
from neurohdc.estimators.spiking_encoder import SpikingEncoder
from neurohdc.graph import LifLayer, Synapses


def planted(rng, label, is_case):
    """Noise in three channels. Each class but "calm" shifts the channel that it is named after."""
    rows = 30 if is_case else 300
    channels = {name: rng.normal(2.0 * (name == label), 1, rows) for name in ("a", "b", "c")}
    return Trip(label, 1.0, np.arange(rows, dtype=float), channels, label, is_case=is_case)


@pytest.mark.parametrize("is_case", [False, True])
def test_the_channel_that_makes_a_class_gets_the_credit(is_case):
    rng = np.random.default_rng(0)
    labels = ["a", "b", "calm"] * (12 if is_case else 6)
    train, test = ([planted(rng, label, is_case) for label in labels] for _ in range(2))
    model = Recipe(window=30, params={"n_neurons": 256}).train(train)
    prediction = model.predict(test)
    evidence = model.evidence(prediction)

    np.testing.assert_allclose(np.abs(list(evidence.values())).sum(axis=0), 1, rtol=1e-5)
    for name in ("a", "b"):
        shares = {key: values[prediction.labels == name].mean() for key, values in evidence.items()}
        assert shares[name] > 0.5
        assert abs(shares["c"]) < 0.1


@pytest.mark.parametrize(("bias", "passed"), [(200, 1), (-200, 0)])
def test_a_hidden_layer_passes_the_evidence_on_unless_it_is_silent(model, trips, bias, passed):
    network, encoder = model.network, SpikingEncoder.of(model.network)
    head, same = network.graph().layers[-1], 100 * np.eye(encoder.size, dtype=np.int8)
    relay = LifLayer("relay", encoder.connections(same), 100, bias)
    weights = Synapses.from_dense(np.vstack([each.to_dense() for each in head.connections]))
    deeper = encoder.network([relay, replace(head, synapses=weights)], network.readout)
    prediction = model.predict(trips[:2])
    expected = np.array(list(model.evidence(prediction).values()))
    found = replace(model, classifier=deeper).evidence(prediction)
    np.testing.assert_allclose(list(found.values()), passed * expected, atol=1e-4)
