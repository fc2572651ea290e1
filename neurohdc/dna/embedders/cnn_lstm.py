"""Sentiance's embedder, in Keras: one CNN + LSTM column, shared by the windows of a segment.

Their description gives the structure and about 2 M parameters. The sizes of the layers are ours.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...backends import Progress
from ...network.tensorflow_import import import_tensorflow, seeded_tensorflow
from ...series.scaling import Scaling
from ...series.windows import Windows
from ...state import Storable
from ..features import mirror_signs
from .base import SIZE, Fitted, Fleet

_COLUMN_SECONDS, _COLUMN_STEPS, _COLUMN_OVERLAP, _COLUMNS = 30.0, 128, 0.25, 10
_GROUPS = ((32, 3), (64, 5), (128, 7), (256, 9))  # filters and their length, for three layers each
_LSTM_UNITS, _SECOND_DENSE_UNITS = 128, 128
_DROPOUT = 0.2
_BATCH, _LEARNING_RATE = 8, 5e-4
_ADDED_NOISE, _MULTIPLIED_NOISE = 0.05, 0.05
_TRIPLET_MARGIN = 0.3


@dataclass(frozen=True, eq=False)
class CnnLstmEmbedder(Storable):
    """``weights`` are those of `_build`, in Keras's order. ``centre`` is the mean training DNA.

    ``losses`` is the mean training loss of each epoch.
    """

    rate: float
    scaling: Scaling
    weights: list[np.ndarray]
    centre: np.ndarray
    losses: list[float]

    @property
    def sizes(self) -> tuple[int, int]:
        """The channels that it takes, and the values that it gives."""
        return len(self.scaling.mean), len(self.centre)

    def embed(self, windows: Windows) -> np.ndarray:
        return _predict(self.keras, self.scaling(_columns(windows, self.rate))) - self.centre

    @cached_property
    def keras(self) -> Any:
        """The Keras model, from scaled columns to the DNA."""
        model = _build(import_tensorflow(), len(self.scaling.mean))
        model.set_weights(self.weights)
        return model

    @property
    def multiply_accumulates(self) -> int:
        """For one segment. Batch normalisation is taken as folded into the convolutions."""
        column, dense = self.keras.get_layer("columns").layer, self.keras.get_layer("dna")
        each_column = sum(
            layer.input_shape[1] * weight.shape.num_elements()
            for layer in column.layers
            for weight in layer.weights
            if weight.shape.rank > 1
        )
        return _COLUMNS * each_column + dense.kernel.shape.num_elements()


def fit_cnn_lstm(
    fleet: Fleet, epochs: int, loss: str, rng: np.random.Generator, progress: Progress
) -> Fitted:
    """Train with Adam, on the softmax over drivers or on the triplet loss."""
    framing = fleet.framing
    batches = framing.batches(fleet.trips)
    parts = [(_columns(cut.windows, framing.rate), first + cut.trip) for first, cut in batches]
    columns, trip = map(np.concatenate, zip(*parts, strict=True))
    # Without its mean, so that a mirrored channel is its negative.
    signs = mirror_signs(framing.features)
    scaling = Scaling.fit([columns.reshape(-1, len(signs))])
    scaling = Scaling(scaling.mean * (signs > 0), scaling.deviation)
    columns, driver = scaling(columns), fleet.driver[trip]

    steps = -(-len(columns) // _BATCH)
    losses = []
    with seeded_tensorflow(rng) as tf:
        model = _build(tf, len(signs))
        trainee = _with_loss(tf, model, loss, driver.max() + 1, epochs * steps)
        for epoch in range(epochs):
            draws = (
                _triplet_batches(driver, rng) if loss == "triplet" else rng.permutation(len(trip))
            )
            each_step = [
                trainee.train_on_batch(_augmented(columns[rows], signs, rng), driver[rows])
                for rows in np.resize(draws, (steps, _BATCH))
            ]
            losses.append(float(np.mean(each_step)))
            progress(epoch + 1, epochs)
    values = _predict(model, columns)
    centre = values.mean(axis=0)
    embedder = CnnLstmEmbedder(framing.rate, scaling, model.get_weights(), centre, losses)
    return Fitted(embedder, values - centre, trip)


def _columns(windows: Windows, rate: float) -> np.ndarray:
    """Shaped (segments, columns, steps, channels). In a short segment they overlap more."""
    span, lengths = _COLUMN_SECONDS * rate, windows.lengths[:, None, None]
    hop = np.clip((lengths - span) / (_COLUMNS - 1), 0, span * (1 - _COLUMN_OVERLAP))
    within = np.arange(_COLUMNS)[:, None] * hop + np.arange(_COLUMN_STEPS) * span / _COLUMN_STEPS
    at = windows.spans[:, :1, None] + np.minimum(within, lengths - 1)
    rows = np.arange(len(windows.samples))
    channels = [np.interp(at, rows, channel) for channel in windows.samples.T]
    return np.stack(channels, axis=-1, dtype=np.float32)


def _build(tf: Any, n_channels: int) -> Any:
    layers = tf.keras.layers
    column = [tf.keras.Input((_COLUMN_STEPS, n_channels))]
    for group, (filters, length) in enumerate(_GROUPS):
        column += [layers.MaxPooling1D()] if group else []
        for _ in range(3):
            column += [
                layers.Conv1D(filters, length, padding="same"),
                layers.LeakyReLU(),
                # The default of 0.99 would lag far behind in a short training.
                layers.BatchNormalization(momentum=0.9),
            ]
    shared = tf.keras.Sequential([*column, layers.LSTM(_LSTM_UNITS)])
    return tf.keras.Sequential(
        [
            tf.keras.Input((_COLUMNS, _COLUMN_STEPS, n_channels)),
            layers.TimeDistributed(shared, name="columns"),
            layers.GlobalAveragePooling1D(),
            layers.Dense(SIZE, name="dna"),
        ]
    )


def _with_loss(tf: Any, model: Any, loss: str, n_drivers: int, steps: int) -> Any:
    keras, layers = tf.keras, tf.keras.layers
    if loss == "triplet":
        trainee, measure = keras.Sequential([model]), triplet_loss
    else:
        second = [layers.Dense(_SECOND_DENSE_UNITS), layers.LeakyReLU(), layers.Dropout(_DROPOUT)]
        trainee = keras.Sequential(
            [model, layers.LeakyReLU(), layers.Dropout(_DROPOUT), *second, layers.Dense(n_drivers)]
        )
        measure = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    rate = keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, steps)
    trainee.compile(keras.optimizers.legacy.Adam(rate), measure)
    return trainee


def triplet_loss(driver: Any, values: Any) -> Any:
    """For each segment, the mean over all its pairs of the same and of another driver.

    The hardest pair alone would draw all embeddings to one point while the network is untrained.
    """
    tf = import_tensorflow()
    units = tf.math.l2_normalize(values, axis=1)
    distances = 1 - tf.matmul(units, units, transpose_b=True)
    same = tf.reshape(driver, (-1, 1)) == tf.reshape(driver, (1, -1))
    partner = same & ~tf.eye(tf.shape(same)[0], dtype=tf.bool)
    pairs = tf.cast(partner[:, :, None] & ~same[:, None, :], distances.dtype)
    excess = tf.nn.relu(distances[:, :, None] - distances[:, None, :] + _TRIPLET_MARGIN)
    return tf.math.divide_no_nan(*(tf.reduce_sum(x, axis=(1, 2)) for x in (excess * pairs, pairs)))


def _triplet_batches(driver: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Segments in pairs by one driver, so that each has a positive in its batch."""
    order, counts = driver.argsort(kind="stable"), np.bincount(driver)
    anchors = rng.permutation(len(driver))
    partners = (counts.cumsum() - counts)[driver[anchors]] + rng.integers(counts[driver[anchors]])
    return np.column_stack([anchors, order[partners]]).ravel()


def _augmented(columns: np.ndarray, signs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the segments mirrored, and all with a little added and multiplied noise."""
    mirrored = np.where(rng.random((len(columns), 1, 1, 1)) < 0.5, columns * signs, columns)
    factors, terms = rng.standard_normal((2, *columns.shape), np.float32)
    return mirrored * (1 + _MULTIPLIED_NOISE * factors) + _ADDED_NOISE * terms


def _predict(model: Any, columns: np.ndarray) -> np.ndarray:
    starts = range(0, len(columns), _BATCH)
    return np.concatenate([model.predict_on_batch(columns[at : at + _BATCH]) for at in starts])
