"""Ridge regression from standardised spike rates to one-hot labels.

scikit-learn's has no `partial_fit`, and would factorise anew for each penalty and each fold.

Rates are shaped (cases, neurons), or (cases, pieces, neurons). The regression is fitted to each
piece, and validated on whole cases.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.linalg import eigh, solve

from ...errors import InputError
from ...network.network import softmax
from ...series.windows import Windows
from ...state import check_shape

_PENALTIES = np.geomspace(0.003, 30, 9)
_SHARPNESSES = np.geomspace(1, 30, 30)
_VARIANCE_FLOOR = 1e-5
_MOST_FOLDS = 5
_PIECES, _LONG_WINDOW = 3, 450

_Parts = list[tuple[np.ndarray, np.ndarray]]
_Regressions = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]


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

    def check_parts(self) -> None:
        neurons, classes = self.class_sums.shape
        check_shape("class_counts", self.class_counts, classes)
        check_shape("products", self.products, neurons, neurons)
        cases, sums = self.class_counts.sum(), self.class_sums.sum(axis=1)
        if cases < 1 or (np.diag(self.products) * cases < 0.999 * sums**2).any():
            raise InputError("the sums over its training cases give a negative variance")

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.class_counts + other.class_counts,
            self.class_sums + other.class_sums,
            self.products + other.products,
        )

    def centred(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The mean rates, the classes' shares, and the covariances with rates and with classes."""
        cases = self.class_counts.sum()
        mean, shares = self.class_sums.sum(axis=1) / cases, self.class_counts / cases
        covariance = self.products / cases - np.outer(mean, mean)
        return mean, shares, covariance, self.class_sums / cases - np.outer(mean, shares)

    def solve(
        self, penalty: float, floor: float = _VARIANCE_FLOOR
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights shaped (neurons, classes) and intercepts, with the classes `evened`."""
        mean, _, covariance, cross = self.centred()
        covariance[np.diag_indices(len(mean))] += penalty * (np.diag(covariance) + floor)
        weights = solve(covariance, cross, assume_a="sym")
        lift, shares = evened(self.class_counts)
        return weights * lift, (shares - mean @ weights) * lift


def evened(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For classes with so many cases: a factor for each one's output, and its mean output.

    A rare class would hardly ever win. So the output of one that has under half as many cases as
    the commonest is raised by the square root of that shortfall. The other classes keep half of the
    differences between their shares, which a shrunken regression would overrate.
    """
    lift, shares = np.sqrt(np.maximum(counts.max() / 2 / counts.clip(1), 1)), counts / counts.sum()
    common = lift == 1
    shares[common] = (shares[common] + shares[common].mean()) / 2
    return lift, shares


@dataclass(frozen=True)
class Validation:
    """The best penalty, its held-out loss, and the factor that turns outputs into logits."""

    penalty: float
    loss: float
    sharpness: float

    def check_parts(self) -> None:
        if not (self.penalty > 0 and self.sharpness > 0):
            raise InputError("the penalty and the sharpness must be positive")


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
    folds = deal_folds(labels, groups, _MOST_FOLDS)
    if folds.max() == 0:  # a single case, in a first call of partial_fit
        return Validation(float(np.median(penalties)), np.inf, float(np.median(_SHARPNESSES)))
    rates = rates.reshape(len(rates), -1, rates.shape[-1])
    members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    origin = rates[:, 0].mean(axis=0)  # near the mean, float32 suffices
    held = [rates[cases] - origin for cases in members]
    parts = [_by_piece(x, targets[cases]) for x, cases in zip(held, members, strict=True)]
    # Factorise whichever is smaller: cases by cases, or neurons by neurons.
    few_cases = sum(len(part) for part, _ in parts[1:]) < rates.shape[-1]
    regressions = (_by_cases if few_cases else _by_neurons)(parts, penalties.astype(np.float32))

    outputs = np.empty((n_classes, len(penalties), len(labels)), np.float32)
    for cases, x, (mean, shares, weights) in zip(members, held, regressions, strict=True):
        found = ((x.mean(axis=1) - mean) @ weights).T.reshape(n_classes, len(penalties), -1)
        outputs[:, :, cases] = found + shares[:, None, None]

    # Squared error on the raw outputs would punish shrinkage, which changes no decision.
    truth = np.ascontiguousarray(targets.T)[:, None]
    losses = np.array(
        [np.square(softmax(s * outputs, 0) - truth).sum(0).mean(1) for s in _SHARPNESSES.tolist()]
    )
    sharpest, best = np.unravel_index(losses.argmin(), losses.shape)
    return Validation(float(penalties[best]), float(losses.min()), float(_SHARPNESSES[sharpest]))


def _by_piece(rates: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = rates.reshape(-1, rates.shape[-1])
    return rows, targets.repeat(len(rows) // len(targets), axis=0)


def deal_folds(labels: np.ndarray, groups: np.ndarray, most: int) -> np.ndarray:
    """Deal out the groups in the order of their labels, so that each fold has some of each."""
    if groups.max() == 0:
        return np.arange(len(labels)) * min(most, len(labels)) // len(labels)
    mean_label = np.bincount(groups, labels) / np.bincount(groups)
    return mean_label.argsort(kind="stable").argsort()[groups] % most


def _by_cases(parts: _Parts, penalties: np.ndarray) -> _Regressions:
    """Without each part in turn: the mean rates, the classes' shares, and the weights."""
    for held in range(len(parts)):
        rates, targets = map(np.concatenate, zip(*parts[:held], *parts[held + 1 :], strict=True))
        mean, shares = rates.mean(axis=0), targets.mean(axis=0)
        spread = np.sqrt((rates.var(axis=0) + _VARIANCE_FLOOR) * len(rates))
        rates = (rates - mean) / spread
        weights = rates.T @ _solve_for_each(penalties, rates @ rates.T, targets - shares)
        yield mean, shares, weights / spread[:, None]


def _by_neurons(parts: _Parts, penalties: np.ndarray) -> _Regressions:
    """As `_by_cases`. Each part's products are taken once, and serve all other folds."""
    moments = [Moments(y.sum(axis=0), x.T @ y, x.T @ x) for x, y in parts]
    for held in range(len(parts)):
        others = reduce(add, moments[:held] + moments[held + 1 :])
        mean, shares, covariance, cross = others.centred()
        spread = np.sqrt(np.diag(covariance).clip(0) + _VARIANCE_FLOOR)[:, None]
        weights = _solve_for_each(penalties, covariance / (spread * spread.T), cross / spread)
        yield mean, shares, weights / spread


def _solve_for_each(penalties: np.ndarray, matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(matrix + penalty)⁻¹ right, with a column for each of right's and each penalty."""
    values, vectors = eigh(matrix, driver="evd")
    shrunk = (vectors.T @ right)[:, :, None] / (values[:, None, None] + penalties)
    return vectors @ shrunk.reshape(len(values), -1)
