"""The paper's baseline: the stacked LSTM of Saleh et al. (2017).

Keras trains it. Prediction is NumPy, so that a saved model needs no TensorFlow.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ...network.network import softmax
from ...network.tensorflow_import import import_tensorflow, seeded_tensorflow
from ...network.workload import Workload
from ...series.scaling import Scaling
from ...series.windows import Windows
from ...state import check_shape
from ..incremental import IncrementalClassifier
from ..settings import setting

_LAYERS = 2
_STEPS_IN_A_BATCH = 2**13


@dataclass(frozen=True, eq=False)
class LstmWeights:
    """In Keras's order and layout: (sources, targets), with gates input, forget, cell, output."""

    dense: np.ndarray
    dense_bias: np.ndarray
    forward: np.ndarray
    recurrent: np.ndarray
    gate_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def sequences(self, samples: np.ndarray) -> list[np.ndarray]:
        """From (time, cases, channels) to the outputs of the dense and of each LSTM layer."""
        sequences = [np.maximum(samples @ self.dense + self.dense_bias, 0)]
        for _ in range(_LAYERS):
            sequences.append(self._recur(sequences[-1]))
        return sequences

    def _recur(self, inputs: np.ndarray) -> np.ndarray:
        steps, cases, units = inputs.shape
        driven = inputs.reshape(-1, units) @ self.forward + self.gate_bias
        # The logistic function is a scaled tanh, so one call serves all four gates.
        gain = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
        offset = 1 - gain
        outputs = np.empty_like(inputs)
        output = cell = np.zeros((cases, units), np.float32)
        for step, drive in enumerate(driven.reshape(steps, cases, -1)):
            gates = np.tanh((drive + output @ self.recurrent) * gain) * gain + offset
            gates = gates.reshape(cases, 4, units)
            cell = gates[:, 1] * cell + gates[:, 0] * gates[:, 2]
            output = np.multiply(gates[:, 3], np.tanh(cell), out=outputs[step])
        return outputs


@dataclass(eq=False, repr=False)
class LSTMClassifier(IncrementalClassifier):
    """A dense ReLU layer, two stacked LSTM layers, and a linear output from the last step.

    As in the published code, the two LSTM layers share their weights: 81,703 parameters for nine
    channels and three classes. Channels are standardised on the training cases.

    Parameters
    ----------
    epochs, batch_size, learning_rate
        For Adam. The paper trains on a GPU for 2,000 epochs, in batches of 1,500. Each call of
        `partial_fit` trains for ``epochs`` too.
    anneal
        Lower the learning rate to zero over the epochs.
    weight_decay
        Adds this times half the sum of the squared weights to the loss. The paper's is 0.0015.
    """

    units: int = setting(100, most=2**11)
    epochs: int = 30
    batch_size: int = 64
    learning_rate: float = 0.005
    anneal: bool = True
    weight_decay: float = setting(0.0, share=True)
    random_state: int | None = 0

    scaling_: Scaling = field(init=False)
    weights_: LstmWeights = field(init=False)

    def workload(self, windows: Windows) -> Workload:
        """What predicting ``windows`` computes. Each window starts from an empty state."""
        w, total = self.weights_, Workload()
        for samples, lengths in self._batches(self._windows(windows)):
            within = np.arange(len(samples))[:, None] < lengths
            dense, *states = w.sequences(samples)
            earlier = [np.concatenate([0 * state[:1], state[:-1]])[within] for state in states]
            last = _last(states[-1], lengths)
            dense, states = dense[within], [state[within] for state in states]
            work = (
                Workload.of_connections(w.dense, samples[within])
                + Workload.of_neurons(dense, w.dense_bias)
                + Workload.of_connections(w.forward, np.vstack([dense, *states[:-1]]))
                + Workload.of_connections(w.recurrent, np.vstack(earlier))
                + Workload.of_neurons(np.vstack(states), w.gate_bias)
                + Workload.of_connections(w.output, last)
                + Workload.of_neurons(last @ w.output + w.output_bias, w.output_bias)
            )
            total = replace(total, weights=0, zero_weights=0, footprint_bytes=0) + work
        scaled_values = int(windows.covered.sum()) * windows.n_channels
        return total + Workload(encoder_operations=scaled_values)

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        self.scaling_ = Scaling.of_channels(windows)
        self._train(windows, labels, None)

    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        self._train(windows, labels, self.weights_)

    def _train(self, windows: Windows, labels: np.ndarray, start: LstmWeights | None) -> None:
        rng, scaled = np.random.default_rng(self.random_state), self._scaled(windows)
        batches = -(-len(windows) // self.batch_size)
        rates = np.linspace(1, 0 if self.anneal else 1, self.epochs * batches, endpoint=False)
        with seeded_tensorflow(rng) as tf:
            network = keras_network(tf.keras, windows.n_channels, self.units, len(self.classes_))
            if start is not None:
                check_shape("the weights so far", start.dense, windows.n_channels, self.units)
                network.set_weights(list(asdict(start).values()))
            step = _training_step(tf, network, self.weight_decay)
            for epoch_rates in (self.learning_rate * rates).reshape(self.epochs, batches):
                parts = np.array_split(rng.permutation(len(windows)), batches)
                for cases, rate in zip(parts, epoch_rates, strict=True):
                    batch = scaled[cases]
                    step(batch.to_array().transpose(0, 2, 1), batch.lengths, labels[cases], rate)
        self.weights_ = LstmWeights(*network.get_weights())

    def _scaled(self, windows: Windows) -> Windows:
        return replace(windows, samples=self.scaling_(windows.samples))

    def _batches(self, windows: Windows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Samples shaped (time, cases, channels), and the length of each case."""
        scaled, size = self._scaled(windows), max(_STEPS_IN_A_BATCH // windows.lengths.max(), 16)
        for start in range(0, len(windows), size):
            batch = scaled[start : start + size]
            yield np.ascontiguousarray(batch.to_array().transpose(2, 0, 1)), batch.lengths

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        w = self.weights_
        last = [_last(w.sequences(x)[-1], lengths) for x, lengths in self._batches(windows)]
        return softmax((np.concatenate(last) @ w.output + w.output_bias).astype(float))

    def _try_out(self) -> None:
        check_shape("the scaling", self.scaling_.mean, self.n_channels_)
        super()._try_out()


def _last(sequence: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return sequence[lengths - 1, np.arange(len(lengths))]


def keras_network(keras: Any, channels: int, units: int, classes: int) -> Any:
    """From padded samples shaped (cases, time, channels), and their lengths, to logits."""
    samples, lengths = keras.Input((None, channels)), keras.Input((), dtype="int32")
    sequence = keras.layers.Dense(units, "relu")(samples)
    recurrent = keras.layers.LSTM(units, return_sequences=True)
    for _ in range(_LAYERS):
        sequence = recurrent(sequence)
    last = keras.layers.Lambda(_gather_last)([sequence, lengths])
    return keras.Model([samples, lengths], keras.layers.Dense(classes)(last))


def _gather_last(sequence_and_lengths: list[Any]) -> Any:
    sequence, lengths = sequence_and_lengths
    return import_tensorflow().gather(sequence, lengths - 1, batch_dims=1)


def _training_step(tf: Any, network: Any, weight_decay: float) -> Any:
    """One step of Adam. `Model.fit` would need all windows laid out, and padded to the longest."""
    adam, weights = tf.keras.optimizers.legacy.Adam(global_clipnorm=1.0), network.trainable_weights
    rate = adam.learning_rate
    vector = tf.TensorSpec([None], tf.int32)
    signature = [tf.TensorSpec(network.inputs[0].shape), vector, vector, tf.TensorSpec([])]

    @tf.function(input_signature=signature, autograph=False)
    def step(samples: Any, lengths: Any, labels: Any, learning_rate: Any) -> None:
        rate.assign(learning_rate)
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
                labels, network([samples, lengths])
            )
            loss = tf.reduce_mean(losses) + weight_decay * sum(map(tf.nn.l2_loss, weights))
        adam.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))

    return step
