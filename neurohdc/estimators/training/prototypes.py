"""Class prototypes: the bundle of each class's cases, refined where they err."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...errors import InputError
from ...state import check_shape

_MARGIN = 8
"""In logits: by this much a typical prototype beats its nearest rival, before refinement."""
_PULL = 0.1
_STAND_INS = 64
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Prototypes:
    """A case's logit for a class is its cosine with that class's sum, scaled, plus a correction.

    Attributes
    ----------
    sums, counts
        Of each class's cases, each of length 1. They do not depend on the order of learning.
    corrections
        What refinement added to each prototype.
    total_length
        Of all cases, before they were made 1 long.
    """

    sums: np.ndarray
    counts: np.ndarray
    corrections: np.ndarray
    total_length: float

    @classmethod
    def empty(cls, width: int) -> "Prototypes":
        return cls(np.zeros((0, width)), np.zeros(0), np.zeros((0, width)), 0.0)

    def check_parts(self) -> None:
        check_shape("corrections", self.corrections, *self.sums.shape)
        check_shape("counts", self.counts, len(self.sums))
        if self.counts.min() < 0 or self.counts.sum() < 1 or self.total_length < 0:
            raise InputError("the prototypes' counts and lengths must be positive")

    def among(self, places: np.ndarray, n_classes: int) -> "Prototypes":
        """With room for more classes. Those so far move to ``places``."""
        moved = np.eye(n_classes)[:, places]
        return Prototypes(
            moved @ self.sums, moved @ self.counts, moved @ self.corrections, self.total_length
        )

    def learn(self, vectors: np.ndarray, labels: np.ndarray, passes: int) -> "Prototypes":
        """Add cases, and then refine on them for at most so many ``passes``."""
        lengths = np.linalg.norm(vectors, axis=1)
        cases = vectors / np.maximum(lengths, _TINY)[:, None]
        members = np.eye(len(self.sums), dtype=cases.dtype)[labels]
        added = replace(
            self,
            sums=self.sums + members.T @ cases,
            counts=self.counts + members.sum(axis=0),
            total_length=self.total_length + float(lengths.sum()),
        )
        return added._refined(cases, labels, passes) if passes else added

    def head(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights shaped (width, classes) and intercepts, for cases of the usual length."""
        weights = self._scaled()[0] + self.corrections
        weights -= weights.mean(axis=0)  # what all classes share would only use up the 8 bits
        usual_length = max(self.total_length / self.counts.sum(), _TINY)
        return weights.T / usual_length, np.where(self.counts > 0, 0, -1e6)

    def _scaled(self) -> tuple[np.ndarray, float]:
        """The plain prototypes, scaled to give logits, and that scale."""
        units = self.sums / np.maximum(np.linalg.norm(self.sums, axis=1, keepdims=True), _TINY)
        seen = units[self.counts > 0]
        gaps = 1 - (seen @ seen.T - 2 * np.eye(len(seen))).max(axis=1)
        scale = _MARGIN / max(float(np.median(gaps)), 1e-4)
        return scale * units, scale

    def _refined(self, cases: np.ndarray, labels: np.ndarray, passes: int) -> "Prototypes":
        """Each case draws its own prototype nearer and pushes rivals away, as far as it errs.

        That is descent on the cross-entropy, held back by a pull to the prototypes so far.
        """
        cases, labels = self._with_stand_ins(cases, labels)
        plain, scale = self._scaled()
        shares = np.bincount(labels)
        weights = (shares[shares > 0].mean() / shares[labels])[:, None]
        start = cases @ (plain + self.corrections).T.astype(cases.dtype)
        start[:, self.counts == 0] = -1e6
        truth, pull = np.eye(len(plain))[labels], _PULL / scale

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            change = flat.reshape(plain.shape).astype(cases.dtype)
            chances = log_softmax((start + cases @ change.T).astype(float), axis=1)
            errors = (weights * (np.exp(chances) - truth)).astype(cases.dtype)
            value = -(weights * truth * chances).sum() + pull / 2 * flat @ flat
            return value, (errors.T @ cases).ravel() + pull * flat

        options = {"maxiter": passes, "maxcor": 5}
        best = minimize(loss, np.zeros(plain.size), method="L-BFGS-B", jac=True, options=options)
        return replace(self, corrections=self.corrections + best.x.reshape(plain.shape))

    def _with_stand_ins(
        self, cases: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A class that the batch lacks defends itself with its mean, plus the batch's scatter."""
        absent = np.setdiff1d(np.flatnonzero(self.counts), labels)
        if not len(absent):
            return cases, labels
        means = (self.sums / np.maximum(self.counts, 1)[:, None]).astype(cases.dtype)
        some = np.unique(np.linspace(0, len(cases) - 1, _STAND_INS).astype(int))
        made_up = means[absent, None] + (cases[some] - means[labels[some]])
        return np.vstack([cases, *made_up]), np.concatenate([labels, absent.repeat(len(some))])
