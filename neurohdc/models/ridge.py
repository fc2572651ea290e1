"""Ridge regression from standardised spike rates to one-hot labels.

scikit-learn's has no `partial_fit`, and would factorise anew for each penalty and each fold.

Rates are shaped (cases, neurons), or (cases, pieces, neurons). The regression is fitted to each
piece, and validated on whole cases.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, solve

from ..data.windows import Windows
from .network import softmax

_PENALTIES = np.geomspace(0.003, 30, 9)
_SHARPNESSES = np.geomspace(1, 30, 30)
_VARIANCE_FLOOR = 1e-5
_MOST_FOLDS = 5
_PIECES, _LONG_WINDOW = 3, 450


def rates_of_pieces(
    rates: Callable[[Windows], np.ndarray], windows: Windows, pieces: int | None = None
) -> np.ndarray:
    """``rates`` of equal pieces of each window, by default three of a long sliding window.

    A piece varies more than the whole, which keeps the head from leaning on slow accidents.
    """
    shortest = int(windows.lengths.min())
    if pieces is None:
        pieces = 1 if windows.are_whole_series or shortest < _LONG_WINDOW else _PIECES
    pieces = min(pieces, shortest)
    edges = windows.spans[:, :1] + windows.lengths[:, None] * np.arange(pieces + 1) // pieces
    spans = np.column_stack([edges[:, :-1].ravel(), edges[:, 1:].ravel()])
    return rates(replace(windows, spans=spans)).reshape(len(windows), pieces, -1)


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over cases, from which the regression follows. They add up across batches."""

    class_counts: np.ndarray
    class_sums: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, rates: np.ndarray, labels: np.ndarray, n_classes: int) -> "Moments":
        rates, targets = _by_piece(rates.astype(float), np.eye(n_classes)[labels])
        return cls(targets.sum(axis=0), rates.T @ targets, rates.T @ rates)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.class_counts + other.class_counts,
            self.class_sums + other.class_sums,
            self.products + other.products,
        )

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Weights shaped (neurons, classes), and the intercepts.

        A rare class would hardly ever win. So the output of one that has under half as many cases
        as the commonest is raised by the square root of that shortfall. The other classes keep half
        of the differences between their shares, which a shrunken regression would overrate.
        """
        cases = self.class_counts.sum()
        mean, shares = self.class_sums.sum(axis=1) / cases, self.class_counts / cases
        covariance = self.products / cases - np.outer(mean, mean)
        covariance[np.diag_indices(len(mean))] += penalty * (np.diag(covariance) + _VARIANCE_FLOOR)
        weights = solve(
            covariance, self.class_sums / cases - np.outer(mean, shares), assume_a="pos"
        )
        lift = np.sqrt(np.maximum(self.class_counts.max() / 2 / self.class_counts.clip(1), 1))
        common = lift == 1
        shares[common] = (shares[common] + shares[common].mean()) / 2
        return weights * lift, (shares - mean @ weights) * lift


@dataclass(frozen=True)
class Validation:
    """The best penalty, its held-out loss, and the factor that turns outputs into logits."""

    penalty: float
    loss: float
    sharpness: float


def validate(
    rates: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    n_classes: int,
    penalty: float | None = None,
) -> Validation:
    """Cross-validate over ``groups``, within the training data; at ``penalty`` alone if given."""
    penalties = _PENALTIES if penalty is None else np.array([penalty])
    targets = np.eye(n_classes, dtype=np.float32)[labels]
    folds = _folds(labels, groups)
    outputs = np.empty((len(penalties), *targets.shape), np.float32)
    if folds.max() == 0:  # a single case, in a first call of partial_fit
        return Validation(float(np.median(penalties)), np.inf, float(np.median(_SHARPNESSES)))
    whole = rates if rates.ndim == 2 else rates.mean(axis=1)
    for fold in range(folds.max() + 1):
        held = folds == fold
        seen = _by_piece(rates[~held], targets[~held])
        outputs[:, held] = _outputs_by_penalty(*seen, whole[held], penalties)

    # Squared error on the raw outputs would punish shrinkage, which changes no decision.
    probabilities = softmax(_SHARPNESSES[:, None, None, None] * outputs)
    losses = np.square(probabilities - targets).sum(axis=3).mean(axis=2)
    sharpest, best = np.unravel_index(losses.argmin(), losses.shape)
    return Validation(float(penalties[best]), float(losses.min()), float(_SHARPNESSES[sharpest]))


def _by_piece(rates: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = rates.reshape(-1, rates.shape[-1])
    return rows, targets.repeat(len(rows) // len(targets), axis=0)


def _folds(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Deal out the groups in the order of their labels, so that each fold has some of each."""
    if groups.max() == 0:
        return np.arange(len(labels)) * min(_MOST_FOLDS, len(labels)) // len(labels)
    mean_label = np.bincount(groups, labels) / np.bincount(groups)
    return mean_label.argsort(kind="stable").argsort()[groups] % _MOST_FOLDS


def _outputs_by_penalty(
    rates: np.ndarray, targets: np.ndarray, held: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    mean, spread = rates.mean(axis=0), np.sqrt((rates.var(axis=0) + _VARIANCE_FLOOR) * len(rates))
    rates, held, shares = (rates - mean) / spread, (held - mean) / spread, targets.mean(axis=0)
    # Factorise whichever is smaller: cases by cases, or neurons by neurons.
    if len(rates) < rates.shape[1]:
        values, vectors = eigh(rates @ rates.T, driver="evd")
        left, right = held @ rates.T @ vectors, vectors.T @ (targets - shares)
    else:
        values, vectors = eigh(rates.T @ rates, driver="evd")
        left, right = held @ vectors, vectors.T @ (rates.T @ (targets - shares))
    return np.array([left @ (right / (values[:, None] + p)) + shares for p in penalties])
