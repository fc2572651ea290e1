"""Learning which directions of a hypervector tell drivers apart."""

import numpy as np
from scipy.linalg import eigh

_VARIANCE_FLOOR = 1e-4
_PENALTY_TIMES_TRIPS, _LEAST_PENALTY = 3.0, 0.003
_WEIGHT_OF_ANY_VARIANCE = 0.1


def fit_projection(
    rates: np.ndarray, driver: np.ndarray, n_trips: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights shaped (neurons, ``size``) and intercepts, by regularised discriminant analysis.

    That alone has one direction fewer than there are drivers, and those suit only them. So the
    remaining directions are those in which the rates vary most, where new drivers differ too.
    All are scaled so that one driver's segments vary by about 1, which plays down road and mood.
    """
    mean, spread = rates.mean(axis=0), np.sqrt(rates.var(axis=0) + _VARIANCE_FLOOR)
    residuals = (rates - mean) / spread
    centres = np.array([residuals[driver == each].mean(axis=0) for each in range(driver.max() + 1)])
    residuals -= centres[driver]
    within = (residuals.T @ residuals).astype(float) / len(rates)
    wanted = centres.T @ centres / len(centres) + _WEIGHT_OF_ANY_VARIANCE * within
    within[np.diag_indices(len(mean))] += max(_PENALTY_TIMES_TRIPS / n_trips, _LEAST_PENALTY)
    _, directions = eigh(wanted, within, subset_by_index=[len(mean) - size, len(mean) - 1])
    weights = directions[:, ::-1] / spread[:, None]
    return weights, -mean @ weights
