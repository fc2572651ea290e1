"""Connections that list their synapses, and those that have none."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import GraphError
from ..limits import (
    MAX_DELAY,
    MAX_EXPONENT,
    MAX_NEURONS,
    MAX_SYNAPSES,
    MAX_UNSIGNED_WEIGHT,
    MAX_WEIGHT,
    MIN_EXPONENT,
    check_offsets,
    integers,
    rises_in_runs,
    set_field,
    set_integers,
)
from .base import Connection, optional


def set_weights(node: Any, field: str) -> None:
    """Check weights of 8 bits. They become int8, or int16 if the sign's bit is spent on size."""
    weights = integers(node, field, -MAX_UNSIGNED_WEIGHT, MAX_UNSIGNED_WEIGHT)
    low, high = weights.min(initial=0), weights.max(initial=0)
    signed = low >= -MAX_WEIGHT - 1 and high <= MAX_WEIGHT
    if not signed and low < 0 < high:
        raise GraphError(
            f"{type(node).__name__}.{field} run from {low} to {high}, but weights of both signs "
            f"must be from {-MAX_WEIGHT - 1} to {MAX_WEIGHT}; halve them and raise the exponent"
        )
    set_field(node, field, weights.astype(np.int8 if signed else np.int16))


def set_delays(node: Any, shape: tuple[int, ...]) -> None:
    delays = integers(node, "delays", 0, MAX_DELAY)
    if delays.shape not in ((), shape):
        raise GraphError(f"delays must be one integer or shaped {shape}, not {delays.shape}")
    longest = int(delays.max(initial=0))
    set_field(node, "delays", longest if (delays == longest).all() else delays.astype(np.int8))


def shifted_sum_bits(weights: np.ndarray, exponent: int) -> int:
    """Lava doubles weights of both signs before it sums them, so a shift down comes a bit late."""
    return 31 if exponent < 0 and weights.min(initial=0) < 0 < weights.max(initial=0) else 32


def weights_obstacle(weights: np.ndarray, exponent: int, target: str) -> str | None:
    if target == "loihi1" and (weights.dtype != np.int8 or exponent < -1):
        return f"it needs weights from {-MAX_WEIGHT - 1} to {MAX_WEIGHT} and an exponent from -1"
    return None


@dataclass(frozen=True, eq=False)
class Synapses(Connection):
    """Dense or sparse weights, by source: source s owns entries ``offsets[s]:offsets[s + 1]``.

    Weights have 8 bits: -128 to 127, or on ``loihi2`` up to 255 if all have one sign. With both
    signs, the chips keep only even values. So the spikes of one step give a neuron
    ``2 * 2**exponent`` times the sum of weight times spike, rounded down for each delay apart.
    With both signs and a negative exponent, that sum has 31 bits, which graded spikes can fill.
    Every listed synapse is deployed and counted, even with weight 0. A source may reach a target
    more than once, with different delays.
    """

    kind = "synapses"

    n_targets: int
    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    exponent: int = 0
    delays: Any = optional(0)
    source: str | None = optional(None)
    binary: bool = optional(False)

    def __post_init__(self) -> None:
        self._check_sender()
        set_integers(self, "n_targets", 1, MAX_NEURONS)
        set_integers(self, "offsets", 0, MAX_SYNAPSES, np.int32)
        set_integers(self, "targets", 0, self.n_targets - 1, np.int32)
        set_weights(self, "weights")
        set_integers(self, "exponent", MIN_EXPONENT, MAX_EXPONENT)
        set_delays(self, self.targets.shape)
        check_offsets(self.offsets, len(self.targets), "Synapses.offsets")
        if not 0 < self.n_sources <= MAX_NEURONS:
            raise GraphError(f"Synapses must have from 1 to {MAX_NEURONS:,} sources")
        if self.weights.shape != self.targets.shape:
            raise GraphError("Synapses need one weight for each target")
        if not rises_in_runs(self.offsets, self.targets, self.delays):
            raise GraphError(
                "the targets of each source must rise strictly, or else their delays: "
                "a synapse is out of order, or listed twice"
            )

    @classmethod
    def from_dense(
        cls, weights: Any, exponent: int = 0, delays: Any = 0, **options: Any
    ) -> Synapses:
        """Keep the non-zero entries of an integer matrix shaped (sources, targets).

        It may be one of SciPy's sparse matrices. ``delays`` broadcast to it. The ``options`` are
        ``source`` and ``binary``.
        """
        weights = weights.tocsr() if hasattr(weights, "tocsr") else np.asarray(weights)
        if weights.ndim != 2:
            raise GraphError(f"weights must be shaped (sources, targets), not {weights.shape}")
        places = weights.nonzero()

        def of_each(matrix: Any) -> np.ndarray:
            return np.asarray(matrix[places]).ravel() if len(places[0]) else np.zeros(0, int)

        try:
            if hasattr(delays, "tocsr"):
                delays = of_each(delays.tocsr())
            elif np.ndim(delays):
                delays = of_each(np.broadcast_to(delays, weights.shape))
        except (IndexError, ValueError) as error:
            raise GraphError(f"the delays do not fit weights shaped {weights.shape}") from error
        lists = places[0], places[1], of_each(weights)
        return cls.from_lists(weights.shape, *lists, exponent, delays, **options)

    @classmethod
    def from_lists(
        cls,
        shape: tuple[int, ...],
        sources: Any,
        targets: Any,
        weights: Any,
        exponent: int = 0,
        delays: Any = 0,
        **options: Any,
    ) -> Synapses:
        """From each synapse's source, target, weight and delay. ``shape`` is (sources, targets)."""
        try:
            n_sources, n_targets = shape
            parts = [x.ravel() for x in np.broadcast_arrays(sources, targets, weights, delays)]
        except ValueError as error:
            raise GraphError(
                "synapses need a shape of two sizes, and lists of one length"
            ) from error
        if not 0 < n_sources <= MAX_NEURONS:
            raise GraphError(f"Synapses must have from 1 to {MAX_NEURONS:,} sources")
        if any(part.size and part.dtype.kind not in "iu" for part in parts):
            raise GraphError("sources, targets, weights and delays must be integers")
        key = (parts[0].astype(np.int64) * n_targets + parts[1]) * (MAX_DELAY + 1) + parts[3]
        if (key[1:] < key[:-1]).any():
            order = np.argsort(key, kind="stable")
            parts = [part[order] for part in parts]
        sources, targets, weights, delays = parts
        if len(sources) and not 0 <= sources.min() <= sources.max() < n_sources:
            raise GraphError(f"the sources of synapses must be from 0 to {n_sources - 1}")
        offsets = np.searchsorted(sources, np.arange(n_sources + 1))
        return cls(n_targets, offsets, targets, weights, exponent, delays, **options)

    @property
    def n_sources(self) -> int:
        return len(self.offsets) - 1

    @property
    def fan_out(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def sources(self) -> np.ndarray:
        """The source of each synapse."""
        return np.repeat(np.arange(self.n_sources), self.fan_out)

    @property
    def sum_bits(self) -> int:
        return shifted_sum_bits(self.weights, self.exponent)

    def expanded(self) -> Synapses:
        return self

    def only(self, kept: np.ndarray) -> Synapses:
        """The synapses at which the mask ``kept`` is true."""
        offsets = np.concatenate([[0], np.cumsum(kept, dtype=np.int32)])[self.offsets]
        delays = self.delays[kept] if np.ndim(self.delays) else self.delays
        lists = offsets, self.targets[kept], self.weights[kept]
        return Synapses(self.n_targets, *lists, self.exponent, delays, self.source, self.binary)

    def to_dense(self) -> np.ndarray:
        """The matrix shaped (sources, targets). Synapses that differ only in delay are summed."""
        shape = self.n_sources, self.n_targets
        if np.ndim(self.delays):
            dense = np.zeros(shape, np.int16)
            np.add.at(dense, (self.sources, self.targets), self.weights)
        else:
            dense = np.zeros(shape, self.weights.dtype)
            dense[self.sources, self.targets] = self.weights
        return dense

    def obstacle(self, target: str) -> str | None:
        return weights_obstacle(self.weights, self.exponent, target)


@dataclass(frozen=True, eq=False)
class Direct(Connection):
    """One wire for each source, without a weight, as when two Lava ports are connected.

    The value of source i reaches neuron ``targets[i]``, by default neuron i, in the same step.
    So the source must be an input or an earlier layer. ``loihi2`` only.
    """

    kind = "direct"
    latency = 0
    delays = 0
    exponent = -1

    n_targets: int
    targets: Any = None
    source: str | None = None
    binary: bool = False

    def __post_init__(self) -> None:
        self._check_sender()
        set_integers(self, "n_targets", 1, MAX_NEURONS)
        if self.targets is not None:
            set_integers(self, "targets", 0, self.n_targets - 1, np.int32)
            if np.array_equal(self.targets, np.arange(self.n_targets)):
                set_field(self, "targets", None)

    @property
    def n_sources(self) -> int:
        return self.n_targets if self.targets is None else len(self.targets)

    def expanded(self) -> Synapses:
        """The same sums, which as synapses would arrive a step later."""
        offsets = np.arange(self.n_sources + 1)
        targets = offsets[:-1] if self.targets is None else self.targets
        ones = np.ones(self.n_sources, np.int8)
        return Synapses(self.n_targets, offsets, targets, ones, -1, 0, self.source, self.binary)

    def obstacle(self, target: str) -> str | None:
        return "it is direct; use Synapses, which take one step" if target == "loihi1" else None
