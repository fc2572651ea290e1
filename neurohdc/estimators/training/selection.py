"""Keeping the few candidates that reproduce what all of them say, within a budget."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...compiler.candidates import Candidates
from ...errors import InputError
from ...series.windows import Windows

VARIANCE_FLOOR = 1e-4
_BLENDS, _USUAL_PENALTY = 32, 0.1
_WORTH_OF_READING = 0.5
"""In neurons: what it costs the head to read one that is kept already."""


class Budget(NamedTuple):
    """The most ``neurons`` of an encoder, and the synaptic ``operations`` of an average step."""

    neurons: int
    operations: float


class Costs(NamedTuple):
    """A candidate costs ``listening`` operations a step once it is kept, and ``telling`` more once
    the head reads it. Its ``feeders``, with -1 for none, are kept with it."""

    feeders: np.ndarray
    listening: np.ndarray
    telling: np.ndarray

    @classmethod
    def of(
        cls, candidates: Candidates, windows: Windows, mean_rates: np.ndarray, outputs: int
    ) -> "Costs":
        """Under a head in which each neuron reaches so many ``outputs``."""
        feeders = candidates.neurons.feeders(len(candidates.code.kinds))
        unread = candidates.chain & ~candidates.neurons.second
        telling = np.where(unread, np.inf, mean_rates * outputs)
        return cls(feeders, candidates.listening(windows, mean_rates), telling)


class Selection(NamedTuple):
    """The candidates that the head should ``read``; with their feeders, all that are ``kept``."""

    read: np.ndarray
    kept: np.ndarray


class Standardised:
    """Float32 ``rates`` shaped (cases, candidates), scaled in place. ``gram`` correlates them.

    A *cross* is shaped (candidates, outputs), and holds their covariances with some outputs.
    """

    def __init__(self, rates: np.ndarray) -> None:
        self.mean = rates.mean(axis=0, dtype=float).astype(np.float32)
        rates -= self.mean
        self.spread = np.sqrt(np.einsum("ij,ij->j", rates, rates) / len(rates) + VARIANCE_FLOOR)
        rates /= self.spread
        self.rates, self.gram = rates, rates.T @ rates
        self.gram /= len(rates)

    def cross(self, targets: np.ndarray) -> np.ndarray:
        return self.rates.T @ (targets - targets.mean(axis=0)).astype(np.float32) / len(targets)

    def teacher(self, targets: np.ndarray, penalty: float) -> np.ndarray:
        """The cross of what ridge regression on all candidates makes of ``targets``."""
        return self.gram @ solve_ridge(self.gram.copy(), self.cross(targets), penalty)

    def blends(self, rng: np.random.Generator) -> np.ndarray:
        """The cross of some random blends of all candidates, for where there are no labels."""
        return self.gram @ rng.standard_normal((len(self.gram), _BLENDS), np.float32)

    def select(
        self, cross: np.ndarray, costs: Costs, budget: Budget, penalty: float = _USUAL_PENALTY
    ) -> Selection:
        """Orthogonal least squares, by gain over cost, until the budget is spent."""
        gram, count = self.gram, len(self.gram)
        # The last entry stands for "no feeder", which is free.
        kept, listening = np.arange(count + 1) == count, np.append(costs.listening, 0)
        needs = np.vstack([np.arange(count), costs.feeders.T[(costs.feeders >= 0).any(axis=0)]])
        unexplained, cross = np.diag(gram) + np.float32(penalty), cross.T.copy()
        factor = np.empty((min(budget.neurons, count), count), np.float32)
        (neurons_left, operations_left), read = budget, np.zeros(count, bool)
        for rank in range(len(factor)):
            new = ~kept[needs]
            work, size = costs.telling + (listening[needs] * new).sum(axis=0), new.sum(axis=0)
            cost = work / budget.operations + (size + _WORTH_OF_READING) / budget.neurons
            allowed = ~read & (work <= operations_left) & (size <= neurons_left)
            gain = np.where(allowed, np.square(cross).sum(axis=0) / unexplained / cost, -1)
            best = gain.argmax()
            if gain[best] < 0 or (gain[best] == 0 and rank):
                break
            root = np.sqrt(unexplained[best])
            factor[rank] = (gram[best] - factor[:rank, best] @ factor[:rank]) / root
            cross -= np.outer(cross[:, best] / root, factor[rank])
            unexplained = np.maximum(unexplained - np.square(factor[rank]), penalty)
            read[best] = kept[needs[:, best]] = True
            operations_left, neurons_left = operations_left - work[best], neurons_left - size[best]
        if not read.any():
            raise InputError(
                f"the budget pays for no neuron: the cheapest takes {work.min():.3g} operations a "
                f"step, and with its feeders {size[work.argmin()]} neurons"
            )
        return Selection(np.flatnonzero(read), np.flatnonzero(kept[:count]))


def solve_ridge(matrix: np.ndarray, right: np.ndarray, penalty: float) -> np.ndarray:
    """``(matrix + penalty)⁻¹ right``. The symmetric matrix is overwritten."""
    # Below a share of the trace, float32's rounding could make the matrix indefinite.
    matrix.flat[:: len(matrix) + 1] += max(penalty, 2e-6 * float(np.trace(matrix)))
    return cho_solve(cho_factor(matrix.T, overwrite_a=True, check_finite=False), right)
