"""Learning which directions of a hypervector tell drivers apart."""

import numpy as np
from scipy.linalg import eigh, qr

_PENALTY_TIMES_TRIPS, _LEAST_PENALTY = 6.0, 0.003
_FEWEST_DIRECTIONS, _SEGMENTS_FOR_A_DIRECTION = 200, 16
_WEIGHT_OF_ANY_VARIANCE = 0.1


def fit_projection(
    rates: np.ndarray, gram: np.ndarray, driver: np.ndarray, n_trips: int, size: int
) -> np.ndarray:
    """Weights shaped (neurons, ``size``), by regularised discriminant analysis.

    That alone has one direction fewer than there are drivers, and those suit only them. So the
    remaining directions are those in which the rates vary most, where new drivers differ too.
    All are scaled so that one driver's segments vary by about 1, which plays down road and mood.
    The ``rates`` are standardised, and ``gram`` correlates them.
    """
    counts = np.bincount(driver)
    centres = np.array([rates[driver == each].mean(axis=0) for each in range(len(counts))], float)
    # Beyond the main directions of the rates, a few drivers differ only by accident.
    main = min(max(len(rates) // _SEGMENTS_FOR_A_DIRECTION, _FEWEST_DIRECTIONS), len(gram))
    probes = np.random.default_rng(0).standard_normal((len(gram), main), np.float32)
    basis = qr(gram @ (gram @ probes), mode="economic")[0]
    gram, centres = basis.T @ gram @ basis, centres @ basis
    within = gram - centres.T * (counts / len(rates)) @ centres
    wanted = centres.T @ centres / len(centres) + _WEIGHT_OF_ANY_VARIANCE * within
    within[np.diag_indices(len(gram))] += max(_PENALTY_TIMES_TRIPS / n_trips, _LEAST_PENALTY)
    _, directions = eigh(wanted, within, subset_by_index=[len(gram) - size, len(gram) - 1])
    return basis @ directions[:, ::-1]
