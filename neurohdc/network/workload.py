"""What a network computes, counted as NeuroBench defines it. Counts only: no costs."""

from dataclasses import astuple, dataclass

import numpy as np


@dataclass(frozen=True)
class Workload:
    """Totals over some input. Add those of a network's layers with ``+``.

    Attributes
    ----------
    dense_operations
        Pairs of a weight and an input, zero or not.
    effective_macs, effective_acs
        Pairs in which neither is zero. They are accumulates where a layer's input holds only
        -1, 0 and 1, and otherwise multiply-accumulates.
    neuron_updates, active_outputs
        Outputs that neurons computed, and those of them that are not zero.
    weights, zero_weights, footprint_bytes
        Of the model, whatever the input. The footprint has every stored array, zeros included.
    encoder_operations
        What the host computes between the conditioned samples and the first layer. A
        multiply-accumulate, a comparison, a sine, a cosine or an arctangent counts as one.
    """

    dense_operations: int = 0
    effective_macs: int = 0
    effective_acs: int = 0
    neuron_updates: int = 0
    active_outputs: int = 0
    weights: int = 0
    zero_weights: int = 0
    footprint_bytes: int = 0
    encoder_operations: int = 0

    def __add__(self, other: "Workload") -> "Workload":
        return Workload(*(int(a + b) for a, b in zip(astuple(self), astuple(other), strict=True)))

    @classmethod
    def of_connections(cls, weights: np.ndarray, inputs: np.ndarray) -> "Workload":
        """``inputs @ weights``, shaped (..., sources) and (sources, targets).

        >>> work = Workload.of_connections(np.array([[1, 0], [2, 3]]), np.array([[0.5, 0]]))
        >>> work.dense_operations, work.effective_macs
        (4, 1)
        """
        rows = inputs.reshape(-1, len(weights))
        effective = int(np.count_nonzero(rows, axis=0) @ np.count_nonzero(weights, axis=1))
        accumulates = bool(((rows == 0) | (abs(rows) == 1)).all())
        return cls(
            dense_operations=len(rows) * weights.size,
            effective_macs=0 if accumulates else effective,
            effective_acs=effective if accumulates else 0,
            weights=weights.size,
            zero_weights=weights.size - int(np.count_nonzero(weights)),
            footprint_bytes=weights.nbytes,
        )

    @classmethod
    def of_neurons(cls, outputs: np.ndarray, *stored: np.ndarray) -> "Workload":
        """Neurons that gave ``outputs``, and keep the arrays ``stored``, such as their biases."""
        return cls(
            neuron_updates=outputs.size,
            active_outputs=int(np.count_nonzero(outputs)),
            footprint_bytes=sum(array.nbytes for array in stored),
        )
