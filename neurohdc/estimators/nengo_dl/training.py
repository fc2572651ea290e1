"""Training a `RateNetwork` in NengoDL."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ...compiler.rate_network import CHIP_REST, STEP_SECONDS, RateNetwork, RateNeurons
from ...errors import InputError
from ...network.tensorflow_import import import_nengo_dl, seeded_tensorflow

_AVERAGING_POWER = 2
"""Epoch e counts with about e to this power, so that the early epochs fade from the average."""


@dataclass(frozen=True)
class Schedule:
    """Training ends after ``epochs``, or once its loss has not fallen for ``patience`` epochs."""

    optimizer: str
    learning_rate: float
    batch_size: int
    batches_per_epoch: int
    epochs: int
    patience: int


@dataclass(frozen=True, eq=False)
class Examples:
    """Training cases, each seen at one or more moments.

    ``draw(cases)`` gives their input rates as a new float32 array shaped (cases, moments,
    sources), after dropout. A case's logits are the mean over its moments. The optimiser sees the
    rates less ``mean`` and times ``scale``; both end up in the weights and the bias.
    """

    labels: np.ndarray
    draw: Callable[[np.ndarray], np.ndarray]
    mean: np.ndarray
    scale: np.ndarray


def train_rate_network(
    examples: Examples,
    n_classes: int,
    hidden: int,
    neurons: RateNeurons,
    typical_rate: float,
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[RateNetwork, list[float]]:
    """The network with its weights averaged over the later epochs, and each epoch's loss.

    Hidden neurons start silent at an input of 0, and firing at ``typical_rate`` at an input of 1.
    """
    nengo_dl = import_nengo_dl()
    cases = min(schedule.batch_size, len(examples.labels))
    batches = _batches(examples, cases, rng)
    first = next(batches)
    net = _network(len(examples.mean), hidden, n_classes, neurons, typical_rate, rng)

    with seeded_tensorflow(rng) as tf, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No GPU support")

        def loss(labels: Any, logits: Any) -> Any:
            return tf.nn.sparse_softmax_cross_entropy_with_logits(
                tf.reshape(labels, (cases, -1))[:, 0],
                tf.reduce_mean(tf.reshape(logits, (cases, -1, n_classes)), axis=1),
            )

        rows = len(first[0]["input"])
        with nengo_dl.Simulator(net, minibatch_size=rows, progress_bar=False) as simulator:
            optimizer = getattr(tf.keras.optimizers.legacy, schedule.optimizer)
            simulator.compile(optimizer=optimizer(schedule.learning_rate), loss={net.probe: loss})
            model = simulator.keras_model
            average = model.get_weights()

            def add_to_average(epoch: int, logs: object) -> None:
                share = (_AVERAGING_POWER + 1) / (_AVERAGING_POWER + 1 + epoch)
                for mean, latest in zip(average, model.get_weights(), strict=True):
                    if mean.dtype.kind == "f":
                        mean += share * (latest - mean)

            history = simulator.fit(
                (batch for batch in chain([first], batches)),
                steps_per_epoch=schedule.batches_per_epoch,
                epochs=schedule.epochs,
                verbose=0,
                callbacks=[
                    tf.keras.callbacks.LambdaCallback(on_epoch_end=add_to_average),
                    tf.keras.callbacks.EarlyStopping("loss", patience=schedule.patience),
                ],
            )
            model.set_weights(average)
            weights, decoders, intercept, bias = simulator.data.get_params(
                *((connection, "weights") for connection in net.connections), (net.hidden, "bias")
            )
            weights = weights.T * simulator.model.params[net.hidden].gain * examples.scale[:, None]

    losses = history.history["loss"]
    if not np.isfinite(losses).all():
        raise InputError("training diverged; lower learning_rate")
    # Only the differences between logits count, and without their mean they need fewer neurons.
    decoders, intercept = (decoders - decoders.mean(axis=0)).T, intercept.ravel() - intercept.mean()
    bias = bias - examples.mean @ weights
    return RateNetwork(neurons, weights, bias, decoders / typical_rate, intercept), losses


def drop_out(rates: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Zero ``share`` of ``rates``, to the nearest 1/256, in place."""
    draws = np.frombuffer(rng.bytes(rates.size), np.uint8).reshape(rates.shape)
    rates *= draws >= round(share * 256)
    return rates


def _batches(examples: Examples, cases: int, rng: np.random.Generator) -> Iterator[tuple[Any, Any]]:
    """Endless, and all of one size as NengoDL needs. Each moment is a run of one step."""
    waiting = np.empty(0, int)
    while True:
        if len(waiting) < cases:
            waiting = np.append(waiting, rng.permutation(len(examples.labels)))
        chosen, waiting = waiting[:cases], waiting[cases:]
        rates = examples.draw(chosen)
        rates -= examples.mean
        rates *= examples.scale
        labels = examples.labels[chosen].repeat(rates.shape[1]).astype(np.int32)
        inputs = {
            "input": rates.reshape(len(labels), 1, -1),
            "one": np.ones((len(labels), 1, 1), np.float32),
            "n_steps": np.ones((len(labels), 1), np.int32),
        }
        yield inputs, {"probe": labels.reshape(-1, 1, 1)}


def _network(
    sources: int,
    hidden: int,
    n_classes: int,
    neurons: RateNeurons,
    typical_rate: float,
    rng: np.random.Generator,
) -> Any:
    import nengo

    def connect(before: Any, after: Any, spread: float = 1) -> None:
        shape = after.size_in, before.size_out
        glorot = rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
        nengo.Connection(before, after, transform=spread * glorot, synapse=None)

    with nengo.Network(seed=0) as net:
        import_nengo_dl().configure_settings(
            stateful=False,
            use_loop=False,
            learning_phase=True,
            lif_smoothing=neurons.softness or None,
        )
        net.hidden = nengo.Ensemble(
            hidden,
            dimensions=1,
            neuron_type=nengo.LIF(
                tau_rc=neurons.membrane * STEP_SECONDS,
                tau_ref=CHIP_REST * STEP_SECONDS,
                amplitude=STEP_SECONDS / typical_rate,
            ),
            max_rates=nengo.dists.Choice([typical_rate / STEP_SECONDS]),
            intercepts=nengo.dists.Choice([0]),
        )
        output = nengo.Node(size_in=n_classes)
        connect(nengo.Node(np.zeros(sources), label="input"), net.hidden.neurons)
        connect(net.hidden.neurons, output)
        connect(nengo.Node([1], label="one"), output, spread=0)
        net.probe = nengo.Probe(output)
    return net
