"""Both kinds that NengoDL trains."""

import pickle
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from neurohdc import HDCSNNClassifier, NengoDLClassifier, NeurohdcError, Recipe
from neurohdc.compiler.rate_code import input_rates
from neurohdc.compiler.rate_network import RateNeurons
from neurohdc.estimators.nengo_dl.training import Examples, Schedule, train_rate_network
from neurohdc.evaluation.conversion import _until_last_case, conversion_stages
from neurohdc.evaluation.scoring import weighted_f1
from neurohdc.graph import TARGETS, check_fit
from neurohdc.models.recipe import labelled_windows
from neurohdc.network.network import softmax
from neurohdc.network.to_nengo import import_nengo_loihi
from neurohdc.series.windows import as_windows

if not find_spec("nengo_dl"):  # importing it here would let TensorFlow print
    pytest.skip("NengoDL is not installed", allow_module_level=True)

SMALL = {
    "hdc-snn": HDCSNNClassifier(dim=256, scale=0.5, hidden=100, epochs=30, learning_rate=0.003),
    "spiking-nengo-dl": NengoDLClassifier(n_neurons=128, clock=False, hidden=16, updates=100),
}

CLASSES = np.array(["calm", "rough", "wavy"])
y = np.tile(CLASSES, 30)
X = np.random.default_rng(0).normal(0, 0.4, (90, 3, 32))
X[y == "rough", 0] += 3 + 2 * (-1) ** np.arange(32)
X[y == "wavy", 1] += 3 + 2 * np.sin(np.arange(32))
TRAIN, TEST = np.arange(60), np.arange(60, 90)


@pytest.fixture(scope="module", params=SMALL)
def fitted(request):
    return clone(SMALL[request.param]).fit(X[TRAIN], y[TRAIN])


def relative_error(logits, reference):
    return np.std(logits - reference) / np.std(reference)


@pytest.mark.parametrize("neurons", [RateNeurons(20.0), RateNeurons(4.0, softness=0.2)])
def test_the_rate_network_is_the_one_that_nengo_dl_ran(neurons):
    rng = np.random.default_rng(0)
    rates, labels = rng.random((20, 3, 12), np.float32), np.arange(20) % 4
    mean, scale = rng.random(12, np.float32), rng.uniform(2, 6, 12).astype(np.float32)
    examples = Examples(labels, lambda cases: rates[cases], mean, scale)
    standing_still = Schedule("SGD", 0.0, 20, batches_per_epoch=1, epochs=50, patience=2)
    network, losses = train_rate_network(examples, 4, 10, neurons, 0.1, standing_still, rng)
    logits = network.logits(rates.reshape(60, 12)).reshape(20, 3, 4).mean(axis=1)
    assert log_loss(labels, softmax(logits)) == pytest.approx(losses[0], rel=1e-4)
    assert len(losses) < 10


def test_every_stage_learns_the_classes_and_stays_close_to_the_rate_network(fitted):
    rate, spiking = fitted.float_logits(X[TEST]), fitted.float_logits(X[TEST], spiking=True)
    for logits in (rate, spiking, fitted.decision_function(X[TEST])):
        assert CLASSES[logits.argmax(axis=1)].tolist() == y[TEST].tolist()
    assert 0 < relative_error(fitted.decision_function(X[TEST]), rate) < 0.15
    assert fitted.predict_proba(X[-1:]) == pytest.approx(fitted.predict_proba(X)[-1:])


def test_both_chips_get_the_same_layers_and_one_sum_for_each_class(fitted):
    first, second = (fitted.network_.graph(target) for target in TARGETS)
    assert first.layers == second.layers
    assert [layer.name for layer in first.layers][-2:] == ["hidden", "output"]
    assert (first.layers[-1].kind, first.layers[-1].size) == ("sum", 3)
    assert check_fit(first).fits
    assert check_fit(second).fits


def test_the_rate_network_is_saved_too_and_checks_its_input(fitted, tmp_path):
    fitted.save(tmp_path / "estimator.npz")
    for copy in (type(fitted).load(tmp_path / "estimator.npz"), pickle.loads(pickle.dumps(fitted))):
        assert copy.losses_ == fitted.losses_
        np.testing.assert_array_equal(copy.float_logits(X), fitted.float_logits(X))
    with pytest.raises(NotFittedError):
        clone(fitted).float_logits(X)
    with pytest.raises(NeurohdcError, match=r"\(cases, 3, time\)"):
        fitted.float_logits(X[:, :2])


def test_cases_may_differ_in_length(fitted):
    cases = [case[:, : 24 + index % 9] for index, case in enumerate(X[TEST])]
    assert fitted.score(cases, y[TEST]) > 0.9


@pytest.mark.parametrize("kind", SMALL)
@pytest.mark.parametrize(
    "setting", [{"hidden": 0}, {"hidden": 10**6}, {"dropout": 1}, {"learning_rate": "fast"}]
)
def test_bad_settings_are_refused_by_name(kind, setting):
    with pytest.raises(NeurohdcError, match=next(iter(setting))):
        clone(SMALL[kind]).set_params(**setting).fit(X, y)


def test_the_nengo_network_of_a_loaded_model_gives_the_graphs_logits(fitted, tmp_path):
    fitted.save(tmp_path / "estimator.npz")
    net = type(fitted).load(tmp_path / "estimator.npz").network_.to_nengo(X[TEST])
    with import_nengo_loihi().Simulator(net, target="sim", progress_bar=False) as simulator:
        simulator.run_steps(net.n_steps)
    logits = net.logits(simulator.data[net.probe])
    assert CLASSES[logits.argmax(axis=1)].tolist() == y[TEST].tolist()
    assert relative_error(logits, fitted.decision_function(X[TEST])) < 0.05


def test_the_nengo_network_takes_spikes_from_a_model_of_the_users_own(fitted):
    nengo_loihi = import_nengo_loihi()
    import nengo

    network = fitted.network_
    raster = network.encode(X[1:2])[0].to_raster().astype(float)
    with nengo.Network() as own:
        nengo_loihi.add_params(own)
        ours = network.to_nengo()
        source = nengo.Node(nengo.processes.PresentInput(raster, 0.001))
        nengo.Connection(source, ours.input, synapse=None)
    delay = network.graph().delay
    with nengo_loihi.Simulator(own, target="sim", progress_bar=False) as simulator:
        simulator.run_steps(len(raster) + delay)
    counts = simulator.data[ours.probe][delay:].sum(axis=0, keepdims=True)
    logits = network.readout(counts, np.array([len(raster)]))
    # The simulator rounds the weights anew, which moves a few of one short case's spikes.
    assert relative_error(logits, fitted.decision_function(X[1:2])) < 0.1


def test_the_default_model_of_a_recording_runs_as_a_nengo_network(model, trips):
    windows = _until_last_case(model.framing.cut(trips[:1]).windows[:6])
    net = model.network.to_nengo(windows)
    with import_nengo_loihi().Simulator(net, target="sim", progress_bar=False) as simulator:
        simulator.run_steps(net.n_steps)
    logits = net.logits(simulator.data[net.probe])
    assert relative_error(logits, model.network.run(windows)[0]) < 0.05


def test_the_lava_processes_hold_the_graphs_weights(fitted):
    pytest.importorskip("lava")
    hidden = fitted.network_.to_lava().layers[-2]
    layer = fitted.network_.graph().layers[-2]
    assert hidden.neurons.vth.init == layer.threshold
    weights = hidden.connections[0].weights.init
    np.testing.assert_array_equal(weights, 2 * layer.connections[0].to_dense().T.astype(int))


def test_the_input_neurons_are_the_papers():
    import nengo

    values, lif = np.linspace(-2, 4, 61), nengo.LIF()
    hertz = lif.rates(values, *lif.gain_bias([100], [0])).ravel()
    assert 1000 * input_rates(values) == pytest.approx(hertz, abs=1e-3)


@pytest.mark.parametrize("fitted", ["hdc-snn"], indirect=True)
@pytest.mark.parametrize("steps", [1, 30, 77])
def test_each_input_neuron_fires_as_often_as_its_rate_says(fitted, steps):
    code, windows = replace(fitted.network_.code, steps=steps), as_windows(X[:5])
    spikes, spans = code.encode(windows)
    counts = spikes.to_raster().reshape(5, steps, -1).sum(axis=1)
    np.testing.assert_array_equal(counts, np.rint(code.rates(windows) * steps))
    assert spans.tolist() == [[case * steps, (case + 1) * steps] for case in range(5)]


@pytest.mark.parametrize("fitted", ["hdc-snn"], indirect=True)
def test_a_saved_network_predicts_without_tensorflow_or_scikit_learn(fitted, tmp_path):
    (tmp_path / "state").write_bytes(pickle.dumps((fitted.network_.to_state(), X[:3])))
    script = (
        "import pickle, sys; from neurohdc.network.network import SpikingNetwork;"
        "state, X = pickle.load(open(sys.argv[1], 'rb'));"
        "print(SpikingNetwork.from_state(state).run(X)[0].argmax(axis=1),"
        "{'tensorflow', 'nengo', 'sklearn'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "state"], text=True)
    assert printed == "[0 1 2] set()\n"


def test_on_an_unseen_real_driver_it_matches_the_default_head_and_converts_well(uah_trips):
    recipe = Recipe("spiking-nengo-dl")
    cut = labelled_windows(recipe.framing(uah_trips), uah_trips)
    training, test = cut[cut.drivers != "D1"], cut[cut.drivers == "D1"]
    stages = conversion_stages(recipe.fit_estimator(training), test.windows, test.labels, 0)
    rate, *_, ported = (stage.summary() for stage in stages)
    default = weighted_f1(test.labels, Recipe().fit_estimator(training).predict(test.windows))
    assert ported["changed"] < 0.02 * len(test)
    # One driver's few hundred windows are too few for the 0.01 that holds over all six.
    assert ported["f1"] > max(rate["f1"] - 0.015, default - 0.03)
