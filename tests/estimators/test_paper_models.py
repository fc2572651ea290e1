"""The paper's models and the peers, each against an outside statement of it."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsClassifier

from neurohdc import (
    LightGBMClassifier,
    LSTMClassifier,
    MiniRocketClassifier,
    NeurohdcError,
    PaperClassifier,
    RateHDCClassifier,
    SpikingHDCClassifier,
    hdc,
)
from neurohdc.estimators.baselines.ann import Adam, Ann, AnnTrainer
from neurohdc.estimators.baselines.lstm import keras_network
from neurohdc.estimators.baselines.peers import window_statistics
from neurohdc.network.tensorflow_import import import_tensorflow
from neurohdc.series.windows import Windows, as_windows

rng = np.random.default_rng(0)
X, y = rng.normal(size=(60, 9, 64)), np.tile([0, 1, 2], 20)
STARTS = np.r_[0:250:10, 300:550:10]
SLIDING = Windows(
    rng.normal(size=(600, 3)).astype(np.float32),
    np.array([0, 300, 600]),
    np.column_stack([STARTS, STARTS + 40]),
)


@pytest.fixture(scope="module")
def keras():
    pytest.importorskip("tensorflow")
    return import_tensorflow().keras


@pytest.fixture(scope="module")
def lstm(keras):
    return LSTMClassifier(epochs=1).fit(X, y)


def test_the_ann_trains_as_keras_does(keras):
    inputs, ann = X[:, 0].astype(np.float32), Ann.draw(64, 7, 3, np.random.default_rng(0))
    layers = [keras.layers.Dense(7, "relu"), keras.layers.Dense(3, "softmax")]
    network = keras.Sequential([keras.Input((64,)), *layers])
    network.set_weights([array.copy() for array in ann.arrays])
    network.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    trainer, adam = AnnTrainer(ann, inputs, y, 0, len(y), np.random.default_rng(0)), Adam()
    for _ in range(20):
        trainer.epoch(adam, 0.01)
        network.train_on_batch(inputs, y)
    for ours, theirs in zip(ann.arrays, network.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_shared_dropout_masks_give_the_expected_gradient_of_separate_ones():
    rng = np.random.default_rng(0)
    inputs, ann = X[:, 0, :12].astype(np.float32), Ann.draw(12, 5, 3, rng)
    steps = []

    class Recorder:
        def step(self, arrays, gradients, rate):
            steps.append(gradients[0])

    trainer = AnnTrainer(ann, inputs, y, 0.75, len(y), rng)
    for _ in range(1500):
        trainer.epoch(Recorder(), 0)
    repeated = np.tile(inputs, (1500, 1))
    dropped = repeated * (rng.random(repeated.shape) < 0.25) * 4
    expected = ann.gradients(dropped, np.eye(3)[np.tile(y, 1500)])[0] / len(dropped)
    assert np.linalg.norm(np.mean(steps, axis=0) - expected) < 0.1 * np.linalg.norm(expected)


def test_hdc_ann_has_the_papers_size_and_counts_its_work():
    estimator = PaperClassifier(epochs=1).fit(X, y)
    assert sum(array.size for array in estimator.head_.arrays) == 82_083
    work = estimator.workload(as_windows(X[:2]))
    assert work.dense_operations == 2 * (2048 * 40 + 40 * 3)
    assert 2 * 2048 * 40 * 0.99 < work.effective_macs < work.dense_operations
    assert work.encoder_operations > 2 * (2 * 64 * 9 * 2048)  # the sines and cosines alone


@pytest.mark.parametrize(("features", "count"), [("concat", 3), ("spect", 1), ("hdc", 3)])
def test_the_knn_votes_as_scikit_learns(features, count):
    ours = PaperClassifier(features, "knn", dim=50).fit(X[:40], y[:40])
    scaled = (X - X[:40].mean((0, 2))[:, None]) / X[:40].std((0, 2))[:, None]
    rows, metric = (abs(np.fft.fft(scaled)) if features == "spect" else scaled), "cityblock"
    if features == "hdc":
        rows, metric = ours.front_(as_windows(X)), lambda a, b: 1 - hdc.similarity(a, b)
    rows = rows.reshape(len(X), -1)
    theirs = KNeighborsClassifier(count, metric=metric, algorithm="brute").fit(rows[:40], y[:40])
    assert ours.predict_proba(X[40:]) == pytest.approx(theirs.predict_proba(rows[40:]))


def test_fixed_length_features_refuse_another_length():
    with pytest.raises(NeurohdcError, match=r"\(cases, 9, 64\), not 63 samples"):
        PaperClassifier("concat", "knn").fit(X, y).predict(X[:, :, 1:])


def test_the_lstm_has_the_papers_size_and_predicts_as_keras_does(keras, lstm):
    network = keras_network(keras, 9, 100, 3)
    assert network.count_params() == 81_703
    network.set_weights(list(vars(lstm.weights_).values()))
    lengths = np.array([64, 1, 30])
    logits = network([lstm.scaling_(X[:3].transpose(0, 2, 1)), lengths])
    cases = [case[:, :length] for case, length in zip(X, lengths, strict=False)]
    assert lstm.predict_proba(cases) == pytest.approx(keras.activations.softmax(logits), abs=1e-5)


def test_the_lstm_counts_its_shared_weights_once_and_their_use_twice(lstm):
    many = np.tile(X, (3, 1, 1))
    work = lstm.workload(as_windows(many))
    assert work.weights == 81_703 - 100 - 400 - 3
    assert work.dense_operations == len(many) * (64 * (900 + 2 * 80_000) + 300)
    assert 0.7 * work.dense_operations < work.effective_macs < work.dense_operations


def leaky(drive, leak):
    return np.vstack([lfilter([1], [1, leak - 1], part, axis=0) for part in np.split(drive, 2)])


def test_rate_hdc_is_the_spiking_encoder_with_relu_units():
    labels = np.arange(len(SLIDING)) % 2
    rate = RateHDCClassifier(n_neurons=64).fit(SLIDING, labels)
    encoder = SpikingHDCClassifier(n_neurons=64).fit(SLIDING, labels).encoder_
    sent = {"input": encoder.code.encode(SLIDING)[0].to_raster()}
    scales = np.split(rate.scales_, np.cumsum([layer.size for layer in encoder.layers]))
    for layer, scale in zip(encoder.layers, scales, strict=False):
        drive = sum(sent[c.source] @ (2.0 * c.to_dense()) for c in layer.connections)
        current = leaky(drive, (layer.current_decay + 1) / 4096)
        bias = layer.bias * 2.0 ** (layer.bias_exponent - 6)
        voltage = leaky(current + bias, layer.voltage_decay / 4096)
        sent[layer.name] = np.clip((voltage - layer.threshold) * scale, 0, 1)
    outputs = np.hstack([sent[layer.name] for layer in encoder.layers])
    means = np.array([outputs[start:stop].mean(axis=0) for start, stop in SLIDING.spans])
    logits = means @ rate.weights_ + rate.intercept_
    odds = rate.predict_proba(SLIDING)
    assert np.log(odds[:, 1] / odds[:, 0]) == pytest.approx(logits[:, 1] - logits[:, 0], abs=1e-3)
    work = rate.workload(SLIDING)
    assert work.active_outputs == pytest.approx(np.count_nonzero(outputs) + logits.size, abs=2)
    fan_outs = (
        c.fan_out for layer in encoder.layers for c in layer.connections if c.source == "input"
    )
    assert (
        work.effective_acs
        == sent["input"].sum(axis=0) @ sum(fan_outs) + work.active_outputs - logits.size
    )


def test_window_statistics():
    statistics = window_statistics(as_windows([[[-4, 0, 4, 0, 0]], [[7]]]))
    assert statistics[0] == pytest.approx([0, 6.4**0.5, 1.6, 3, -4, -4, 0, 0, 0, 4, 4])
    assert statistics[1] == pytest.approx([7, 0, 7, 0, *[7] * 7])


def test_minirocket_leaves_the_global_generator_alone_and_refuses_damaged_kernels():
    pytest.importorskip("aeon")
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    state = MiniRocketClassifier(84, n_jobs=1).fit(X[:, :, :5], y).to_state()
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    state["fitted"]["kernels"][1][0] = 9
    with pytest.raises(NeurohdcError, match="do not fit"):
        MiniRocketClassifier.from_state(state)


@pytest.mark.parametrize(
    ("estimator", "setting"),
    [
        (PaperClassifier, {"features": "wavelets"}),
        (PaperClassifier, {"head": "tree"}),
        (PaperClassifier, {"dropout": 1}),
        (PaperClassifier, {"epochs": "many"}),
        (PaperClassifier, {"neighbours": 0}),
        (LSTMClassifier, {"learning_rate": -1}),
        (RateHDCClassifier, {"penalty": 0}),
        (MiniRocketClassifier, {"n_kernels": 10**9}),
        (LightGBMClassifier, {"n_estimators": 0}),
    ],
)
def test_bad_settings_are_named(estimator, setting):
    with pytest.raises(NeurohdcError, match=f"{next(iter(setting))} must be"):
        estimator(**setting).fit(X, y)
