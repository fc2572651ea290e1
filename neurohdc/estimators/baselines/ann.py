"""The paper's ANN: dropout on the input, one ReLU layer and a softmax, trained by Adam.

It is plain NumPy, so that it needs no extra and so that dropout saves work. The cases of a block
share one dropout mask, which leaves the expected gradient as it is, and the dropped inputs are
then neither read nor multiplied.
"""

from dataclasses import dataclass, field

import numpy as np

from ...network.network import softmax
from ...network.workload import Workload

_LARGEST_BLOCK, _LEAST_BLOCKS_IN_A_BATCH = 128, 4
_BETAS, _EPSILON = (0.9, 0.999), 1e-7  # Keras's


@dataclass(frozen=True, eq=False)
class Ann:
    """Float32 weights shaped (sources, targets), and biases."""

    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    @classmethod
    def draw(cls, inputs: int, hidden: int, classes: int, rng: np.random.Generator) -> "Ann":
        """Glorot's uniform weights, and no bias."""
        arrays = []
        for shape in ((inputs, hidden), (hidden, classes)):
            arrays += [rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)), np.zeros(shape[1])]
        return cls(*(array.astype(np.float32) for array in arrays))

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.hidden_weights, self.hidden_bias, self.output_weights, self.output_bias]

    def activations(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden layer's outputs, and the logits."""
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_bias, 0)
        return hidden, hidden @ self.output_weights + self.output_bias

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        return softmax(self.activations(inputs)[1].astype(float))

    def gradients(self, inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Of the cross-entropy summed over the cases, for each of `arrays`."""
        hidden, logits = self.activations(inputs)
        error = softmax(logits) - targets
        hidden_error = error @ self.output_weights.T * (hidden > 0)
        return [inputs.T @ hidden_error, hidden_error.sum(0), hidden.T @ error, error.sum(0)]

    def workload(self, inputs: np.ndarray) -> Workload:
        hidden, logits = self.activations(inputs)
        return (
            Workload.of_connections(self.hidden_weights, inputs)
            + Workload.of_neurons(hidden, self.hidden_bias)
            + Workload.of_connections(self.output_weights, hidden)
            + Workload.of_neurons(logits, self.output_bias)
        )


@dataclass(eq=False)
class Adam:
    """Kingma and Ba's optimiser, with its running moments."""

    steps: int = 0
    means: list[np.ndarray] = field(default_factory=list)
    squares: list[np.ndarray] = field(default_factory=list)

    def step(self, arrays: list[np.ndarray], gradients: list[np.ndarray], rate: float) -> None:
        if not self.steps:
            self.means, self.squares = ([np.zeros_like(a) for a in arrays] for _ in range(2))
        self.steps += 1
        first, second = _BETAS
        rate *= (1 - second**self.steps) ** 0.5 / (1 - first**self.steps)
        moments = zip(self.means, self.squares, strict=True)
        for array, gradient, (mean, square) in zip(arrays, gradients, moments, strict=True):
            mean += (1 - first) * (gradient - mean)
            square += (1 - second) * (gradient * gradient - square)
            array -= rate * mean / (np.sqrt(square) + _EPSILON)


class AnnTrainer:
    """Changes an `Ann` in place, an epoch at a time."""

    def __init__(
        self,
        ann: Ann,
        inputs: np.ndarray,
        labels: np.ndarray,
        dropout: float,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self._ann, self._rng = ann, rng
        self._keep = 1 - dropout
        batch_size = min(batch_size, len(labels))
        block = int(np.clip(batch_size // _LEAST_BLOCKS_IN_A_BATCH, 1, _LARGEST_BLOCK))
        blocks = np.array_split(rng.permutation(len(labels)), -(-len(labels) // block))
        targets = np.eye(len(ann.output_bias), dtype=np.float32)[labels]
        # Features by cases, so that a mask picks whole rows.
        self._inputs = [np.divide(inputs[cases].T, self._keep, order="C") for cases in blocks]
        self._targets = [targets[cases] for cases in blocks]
        self._batches = -(-len(labels) // batch_size)

    def epoch(self, adam: Adam, rate: float) -> None:
        ann, rng = self._ann, self._rng
        for batch in np.array_split(rng.permutation(len(self._inputs)), self._batches):
            totals = [np.zeros_like(array) for array in ann.arrays]
            for block in batch:
                kept = np.flatnonzero(rng.random(len(ann.hidden_weights)) < self._keep)
                thinned = Ann(ann.hidden_weights.take(kept, axis=0), *ann.arrays[1:])
                inputs = self._inputs[block].take(kept, axis=0).T
                first, *others = thinned.gradients(inputs, self._targets[block])
                totals[0][kept] += first
                for total, gradient in zip(totals[1:], others, strict=True):
                    total += gradient
            cases = sum(len(self._targets[block]) for block in batch)
            adam.step(ann.arrays, [total / cases for total in totals], rate)
