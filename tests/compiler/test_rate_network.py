from dataclasses import replace

import numpy as np
import pytest

from neurohdc.backends import get_backend
from neurohdc.compiler.rate_network import RateNetwork, RateNeurons, lif_rate
from neurohdc.errors import GraphError
from neurohdc.graph import TARGETS, Graph, Spikes, check_fit
from neurohdc.network.tensorflow_import import import_nengo_dl
from neurohdc.network.to_nengo import import_nengo_loihi

NEURONS = [RateNeurons(20.0), RateNeurons(4.0, synapse=12.0, softness=0.2)]


def random_network(rng, neurons, sources=200, hidden=16, spread=0.3):
    """Its outputs are the hidden neurons' rates."""
    weights = rng.normal(0, spread, (sources, hidden))
    return RateNetwork(
        neurons, weights, rng.normal(1.5, 1, hidden), np.eye(hidden), np.zeros(hidden)
    )


def test_the_rate_curves_are_nengos():
    nengo_dl = pytest.importorskip("tensorflow") and import_nengo_dl()
    import nengo

    currents = np.linspace(-5, 30, 351)
    for softness, theirs in (
        (0.0, nengo.LIFRate(tau_rc=0.02, tau_ref=0.002)),
        (0.2, nengo_dl.SoftLIFRate(sigma=0.2, tau_rc=0.02, tau_ref=0.002)),
    ):
        hertz = theirs.rates(currents, gain=[1], bias=[0]).ravel()
        assert 1000 * lif_rate(currents, 20.0, 2.0, softness) == pytest.approx(hertz, abs=1e-4)


@pytest.mark.parametrize("neurons", NEURONS)
def test_the_spiking_stage_fires_as_nengo_loihis_neurons_do(neurons):
    nengo = pytest.importorskip("nengo")
    lif = import_nengo_loihi().LoihiLIF(neurons.membrane / 1000, 0, -np.inf, amplitude=0.001)
    rng = np.random.default_rng(0)
    network, raster = random_network(rng, neurons), rng.random((600, 200)) < 0.1
    with nengo.Network() as net:
        source = nengo.Node(nengo.processes.PresentInput(raster.astype(float), 0.001))
        gain = np.full(16, 10)
        hidden = nengo.Ensemble(16, 1, neuron_type=lif, gain=gain, bias=network.bias)
        synapse = neurons.synapse / 1000 or None
        nengo.Connection(source, hidden.neurons, transform=network.weights.T / 10, synapse=synapse)
        probe = nengo.Probe(hidden.neurons)
    with nengo.Simulator(net, progress_bar=False) as simulator:
        simulator.run_steps(600)
    ours = network.mean_logits(Spikes.from_raster(raster), np.array([[0, 600]]), spiking=True)[0]
    assert ours.sum() > 0.3
    # Nengo's synapse adds a step of delay, and its membrane's decay is rounded to 12 bits.
    assert 600 * ours == pytest.approx(simulator.data[probe].sum(axis=0), abs=2.01)


@pytest.mark.parametrize("neurons", NEURONS)
def test_steady_input_gives_the_steady_answer_in_each_episode(neurons):
    rng = np.random.default_rng(1)
    network, rows = random_network(rng, neurons), rng.random((2, 200)) < 0.1
    spikes = Spikes.from_raster(rows.repeat(300, axis=0), np.array([0, 300, 600]))
    spans, steady = np.array([[200, 300], [500, 600]]), network.logits(rows.astype(np.float32))
    assert network.mean_logits(spikes, spans, spiking=False) == pytest.approx(steady, abs=1e-4)
    alone = network.mean_logits(spikes.cut(300, 600), np.array([[0, 9]]), spiking=True)
    assert network.mean_logits(spikes, np.array([[300, 309]]), True) == pytest.approx(alone)


@pytest.mark.parametrize("seed", range(12))
def test_the_integer_layer_follows_the_float_one_and_cannot_overflow(seed):
    rng = np.random.default_rng(seed)
    sources = int(rng.choice([20, 500, 3000]))
    neurons = RateNeurons(rng.uniform(2, 30), synapse=rng.choice([0, 3, 24]))
    network = random_network(rng, neurons, sources, spread=rng.uniform(1, 5) / np.sqrt(sources))
    spikes, spans = Spikes.from_raster(rng.random((800, sources)) < 0.1), np.array([[0, 800]])
    wanted = network.mean_logits(spikes, spans, spiking=True)
    assert wanted.mean() > 0.01
    for target in TARGETS:
        graph = Graph(target, (network.hidden_layer(),))
        assert check_fit(graph).overflows == []
        rates = get_backend().count(graph, spikes, spans).outputs[0] / 800
        assert np.abs(rates - wanted).mean() < 0.05 * wanted.mean()


def test_parts_that_do_not_fit_together_are_refused():
    network = random_network(np.random.default_rng(0), NEURONS[0])
    with pytest.raises(GraphError, match="differ in size"):
        replace(network, bias=np.zeros(3))
    with pytest.raises(GraphError, match="200 inputs, not 7"):
        network.mean_logits(Spikes.from_raster(np.ones((4, 7))), np.array([[0, 4]]), True)
