"""Our own detector: how near a trip's direction lies to any of a user's trips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_SHARPNESS = 5.0
_SHRINKAGE = 3.0  # times the mean variance
_LEAST_AGREEMENT = 1 / 3  # of the median trip's with the others
_SHARE_OF_COHORT = 0.5
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Likeness:
    """Cosines after ``whitening``, which plays down the ways in which this user's driving varies.

    A trip that is like everybody's says little, so part of its likeness to the cohort is taken off.
    """

    whitening: np.ndarray
    history: np.ndarray
    cohort: np.ndarray

    @classmethod
    def fit(cls, segments: list[np.ndarray], history: np.ndarray, cohort: np.ndarray) -> "Likeness":
        """From each trip's unit ``segments``, and the `directions` of those and of the cohort."""
        # A passenger trip would teach the whitening to hide the very way in which it differs.
        agreement = history @ history.sum(axis=0) - 1
        usual = np.median(agreement)
        typical = np.flatnonzero(agreement >= min(_LEAST_AGREEMENT * usual, usual))
        covariance = np.cov(np.concatenate([segments[trip] for trip in typical]), rowvar=False)
        floor = _SHRINKAGE * covariance.diagonal().mean() + _TINY
        whitening = np.linalg.cholesky(np.linalg.inv(covariance + floor * np.eye(len(covariance))))
        return cls(whitening, unit_rows(history @ whitening), unit_rows(cohort @ whitening))

    def __call__(self, trips: np.ndarray) -> np.ndarray:
        """For the `directions` of some trips."""
        trips = unit_rows(trips @ self.whitening)
        own, anyone = (_soft_maximum(trips @ each.T) for each in (self.history, self.cohort))
        return own - _SHARE_OF_COHORT * anyone


def _soft_maximum(cosines: np.ndarray) -> np.ndarray:
    return np.log(np.exp(_SHARPNESS * cosines).mean(axis=-1)) / _SHARPNESS


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Rows of length 1. The length of a DNA tells how much happened, its direction who drove."""
    return values / (np.linalg.norm(values.astype(float), axis=-1, keepdims=True) + _TINY)


def directions(trips: Sequence[np.ndarray]) -> np.ndarray:
    """One unit vector for each trip."""
    return unit_rows(np.array([unit_rows(values).mean(axis=0) for values in trips]))
