"""Our own detector: how near a trip's direction lies to those of a user's trips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_SHARPNESS, _COHORT_SHARPNESS = 1.0, 3.0
_SHRINKAGE = 0.5
_SHARE_OF_COHORT = 0.8
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Likeness:
    """Cosines after a `whitening`, which plays down the ways in which this user's driving varies.

    A trip that is like everybody's says little, so part of its likeness to the cohort is taken off.
    One passenger trip in the ``history`` sways it little: the whitening sees only what varies
    within a trip, the cosines are all but averaged, and an odd trip has less of the ``weights``.
    """

    scatters: np.ndarray
    history: np.ndarray
    weights: np.ndarray
    cohort: np.ndarray

    @classmethod
    def fit(cls, segments: list[np.ndarray], history: np.ndarray, cohort: np.ndarray) -> "Likeness":
        """From each trip's unit ``segments``, and the `directions` of those and of the cohort."""
        scatters = np.array(list(map(scatter, segments)))
        even = unit_rows(history @ whitening(scatters.sum(axis=0), _SHRINKAGE))
        agreement = _soft_maximum(even @ even.T, _SHARPNESS, 1 - np.eye(len(even)))
        weights = np.exp(np.minimum(agreement - np.median(agreement), 0))
        return cls(scatters, history, weights, cohort)

    def __call__(self, trips: np.ndarray) -> np.ndarray:
        """For the `directions` of some trips."""
        return self._score(trips, self.scatters.sum(axis=0), self.weights)

    def of_history(self) -> np.ndarray:
        """For each of the history's trips, against the others."""
        rest = self.scatters.sum(axis=0) - self.scatters
        weights = self.weights * (1 - np.eye(len(self.weights)))
        return np.array(list(map(self._score, self.history, rest, weights)))

    def _score(self, trips: np.ndarray, within: np.ndarray, weights: np.ndarray) -> np.ndarray:
        matrix = whitening(within, _SHRINKAGE)
        trips, history, cohort = (unit_rows(x @ matrix) for x in (trips, self.history, self.cohort))
        own = _soft_maximum(trips @ history.T, _SHARPNESS, weights)
        anyone = _soft_maximum(trips @ cohort.T, _COHORT_SHARPNESS, np.ones(len(cohort)))
        return own - _SHARE_OF_COHORT * anyone


def _soft_maximum(cosines: np.ndarray, sharpness: float, weights: np.ndarray) -> np.ndarray:
    mean = (np.exp(sharpness * cosines) * weights).sum(axis=-1) / weights.sum(axis=-1)
    return np.log(mean) / sharpness


def scatter(rows: np.ndarray) -> np.ndarray:
    """The summed outer products of the rows about their mean."""
    deviations = rows - rows.mean(axis=0, dtype=float)
    return deviations.T @ deviations


def whitening(spread: np.ndarray, shrinkage: float) -> np.ndarray:
    """The matrix that evens out a `scatter`, but for a ``shrinkage`` times its usual variance."""
    relative = spread / (spread.diagonal().mean() + _TINY)
    return np.linalg.cholesky(np.linalg.inv(relative + shrinkage * np.eye(len(spread))))


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Rows of length 1. The length of a DNA tells how much happened, its direction who drove."""
    return values / (np.linalg.norm(values.astype(float), axis=-1, keepdims=True) + _TINY)


def directions(trips: Sequence[np.ndarray]) -> np.ndarray:
    """One unit vector for each trip."""
    return unit_rows(np.array([unit_rows(values).mean(axis=0) for values in trips]))
