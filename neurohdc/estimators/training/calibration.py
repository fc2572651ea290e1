"""The factor that turns a ridge head's outputs into logits, from groups that it has not seen.

It is found for the regression on all candidates, which the kept neurons reproduce. Validating those
alone would flatter them, since every label had a say in which were kept.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from ...series.windows import Windows
from .ridge import deal_folds, evened
from .selection import Standardised, solve_ridge

_FOLDS, _MOST_CASES, _CHECKS = 3, 600, np.array([1, 2, 3, 4, 6, 8]) / 8
_SHARPNESSES, _UNTESTED_SHARPNESS = np.geomspace(0.1, 100, 61), 4.0


class Calibration:
    """Some of the training ``windows``, whole and as far as each of some ``steps``.

    Run the candidates on ``beginnings``, and hand their rates to `sharpness`.
    """

    def __init__(
        self, windows: Windows, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._labels, self._folds = labels, deal_folds(labels, groups, _FOLDS)
        self._cases = rng.permutation(len(windows))[:_MOST_CASES]
        self.steps = np.unique(np.ceil(_CHECKS * np.median(windows.lengths)).astype(int))
        starts, stops = windows.spans[self._cases].T
        ends = np.minimum(starts + self.steps[:, None], stops)
        ends[-1] = stops
        spans = np.column_stack([np.tile(starts, len(ends)), ends.ravel()])
        self.beginnings = replace(windows, spans=spans)

    def sharpness(
        self, rates: np.ndarray, training: Standardised, origins: np.ndarray, penalty: float
    ) -> np.ndarray:
        """For each of ``steps``. ``origins`` has the window that each training row comes from."""
        rates = ((rates - training.mean) / training.spread).reshape(
            len(self.steps), -1, len(training.mean)
        )
        targets = np.eye(self._labels.max() + 1, dtype=np.float32)[self._labels[origins]]
        outputs, truth = [], []
        for fold in range(self._folds.max() + 1):
            held = self._folds[origins] == fold
            seen = targets[~held].any(axis=0)
            cases = (self._folds[self._cases] == fold) & seen[self._labels[self._cases]]
            if cases.any() and seen.sum() > 1:
                mean, weights = _ridge_without(held, training, targets, penalty)
                lift, shares = evened(targets[~held].sum(axis=0))
                outputs.append((rates[:, cases] @ weights - mean @ weights + shares) * lift)
                truth.append(self._labels[self._cases[cases]])
        if not outputs:
            return np.full(len(self.steps), _UNTESTED_SHARPNESS)
        labels = np.concatenate(truth)
        return np.array([_best_sharpness(each, labels) for each in np.concatenate(outputs, axis=1)])


def _ridge_without(
    held: np.ndarray, training: Standardised, targets: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The other rows' mean and weights, by whichever matrix is smaller."""
    rates, count = training.rates, int((~held).sum())
    errors = (targets - targets[~held].mean(axis=0)) * ~held[:, None] / np.float32(count)
    mean = (~held).astype(np.float32) @ rates / count
    if count < len(mean):
        rows = rates[~held] - mean
        return mean, rows.T @ solve_ridge(rows @ rows.T / count, errors[~held], penalty)
    rows = rates[held]
    gram = (training.gram * len(rates) - rows.T @ rows) / count - np.outer(mean, mean)
    return mean, solve_ridge(gram, rates.T @ errors, penalty)


def _best_sharpness(outputs: np.ndarray, labels: np.ndarray) -> float:
    """By log-loss. As in Platt's scaling, n cases show no certainty beyond (n + 1) / (n + 2)."""
    doubt, classes = 1 / (len(labels) + 2), outputs.shape[1]
    truth = np.where(np.arange(classes) == labels[:, None], 1 - doubt, doubt / (classes - 1))
    losses = [-(truth * log_softmax(each * outputs, axis=1)).sum() for each in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmin(losses)])
