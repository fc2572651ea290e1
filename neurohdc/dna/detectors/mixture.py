"""The background mixture, and its adaptation to one user (Reynolds, Quatieri and Dunn, 2000)."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...network.network import softmax
from ...state import check_shape

MOST_COMPONENTS = 128
_ROWS_PER_COMPONENT = 100
_MOST_ROWS_TO_FIT = 2**15
_VARIANCE_FLOOR = 0.01  # of the mean variance
_RELEVANCE = 16.0


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussians with diagonal covariances; ``means`` and ``variances`` are (components, values)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def check_parts(self) -> None:
        components, values = self.means.shape
        check_shape("the mixture's weights", self.weights, components)
        check_shape("the mixture's variances", self.variances, components, values)
        if not min(self.weights.min(), self.variances.min()) > 0:
            raise InputError("the mixture needs positive weights and variances")

    @classmethod
    def fit(cls, rows: np.ndarray, rng: np.random.Generator) -> "Mixture":
        """With 128 components, or as many as there are hundreds of rows."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        rows = rng.permutation(rows)[:_MOST_ROWS_TO_FIT].astype(float)
        mixture = GaussianMixture(
            int(np.clip(len(rows) // _ROWS_PER_COMPONENT, 1, MOST_COMPONENTS)),
            covariance_type="diag",
            reg_covar=max(_VARIANCE_FLOOR * rows.var(axis=0).mean(), 1e-6),
            tol=0.02,
            random_state=int(rng.integers(2**31)),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # rows may repeat
            mixture.fit(rows)
        return cls(mixture.weights_, mixture.means_, mixture.covariances_)

    def log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        joint = self._log_joint(rows)
        top = joint.max(axis=1)
        return top + np.log(np.exp(joint - top[:, None]).sum(axis=1))

    def statistics(self, rows: np.ndarray) -> np.ndarray:
        """Each component's share of the rows, then of their sum. They add up across trips."""
        shares = softmax(self._log_joint(rows))
        return shares.T @ np.column_stack([np.ones(len(rows)), rows])

    def adapted(self, statistics: np.ndarray) -> "Mixture":
        """Means and weights moved towards a user's `statistics`, as far as those are trusted."""
        counts, sums = statistics[:, 0], statistics[:, 1:]
        trust = counts / (counts + _RELEVANCE)
        weights = trust * counts / counts.sum() + (1 - trust) * self.weights
        means = (sums + _RELEVANCE * self.means) / (counts + _RELEVANCE)[:, None]
        return replace(self, weights=weights / weights.sum(), means=means)

    def _log_joint(self, rows: np.ndarray) -> np.ndarray:
        pulls = self.means / self.variances
        at_origin = (self.means * pulls + np.log(2 * np.pi * self.variances)).sum(axis=1)
        squares = np.square(rows) @ (1 / self.variances).T
        return np.log(self.weights) + rows @ pulls.T - (squares + at_origin) / 2
