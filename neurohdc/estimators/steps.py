"""Labels for each step of a case, in place of one for the whole of it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..series.windows import Cases, Windows
from .base import WindowClassifier, one_for_each

_NO_LABEL = (-1, "-1", "", None)


class StepLabels(WindowClassifier):
    """Takes ``y`` shaped (cases, time), with -1 where a step has no label, and answers likewise.

    For cases of unequal length, labels and answers are lists with an array for each case.
    """

    per_step_: bool

    def predict_proba(self, X: Cases) -> Any:
        """Shaped (cases, classes), or after labels for each step (cases, time, classes)."""
        return self._answer(super().predict_proba, X)

    def predict(self, X: Cases) -> Any:
        def best(cases: Cases) -> np.ndarray:
            chances = self._predict_proba(self._windows(cases))
            return self.classes_[chances.argmax(axis=1)]

        return self._answer(best, X)

    def decision_function(self, X: Cases) -> Any:
        """Logits; with two classes, that of the second less the first."""
        return self._answer(super().decision_function, X)

    def score(self, X: Cases, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. After labels for each step, it is over the steps that have one."""
        if not getattr(self, "per_step_", False):
            return super().score(X, y, sample_weight)
        steps, labels, cases = _labelled_steps(self._windows(X), y)
        right = self.classes_[self._predict_proba(steps).argmax(axis=1)] == labels
        weights = None if sample_weight is None else np.asarray(sample_weight)[cases]
        return float(np.average(right, weights=weights))

    def _labelled(
        self, windows: Windows, y: ArrayLike, first: bool
    ) -> tuple[Windows, np.ndarray, np.ndarray]:
        if first:
            self.per_step_ = _has_time_axis(y) and windows.lengths.max() > 1
        if not self.per_step_:
            return super()._labelled(windows, y, first)
        steps, labels, cases = _labelled_steps(windows, y)
        return steps, self._labels(labels, len(labels)), cases

    def _answer(self, answer: Any, X: Cases) -> Any:
        if not getattr(self, "per_step_", False):
            return answer(X)
        windows = self._windows(X)
        answers, lengths = answer(_steps(windows)), windows.lengths
        if (lengths == lengths[0]).all():
            return answers.reshape(len(windows), lengths[0], *answers.shape[1:])
        return np.split(answers, np.cumsum(lengths)[:-1])


def _has_time_axis(y: Any) -> bool:
    if isinstance(y, list | tuple) or getattr(y, "dtype", None) == np.dtype(object):
        return any(np.size(row) > 1 for row in y)
    shape = np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def _steps(windows: Windows) -> Windows:
    """A span for each sample of each case."""
    lengths = windows.lengths
    rows = np.arange(lengths.sum()) + np.repeat(windows.spans[:, 1] - np.cumsum(lengths), lengths)
    return replace(windows, spans=rows[:, None] + [0, 1])


def _labelled_steps(windows: Windows, y: Any) -> tuple[Windows, np.ndarray, np.ndarray]:
    """The steps that have a label, their labels, and the case that each lies in."""
    rows = [np.asarray(row) for row in (y if isinstance(y, list | tuple) else np.atleast_1d(y))]
    if [row.shape for row in rows] != [(length,) for length in windows.lengths]:
        raise InputError(
            f"expected labels shaped ({len(windows)},), one for each case, or with one for each "
            f"step of each case; a fitted classifier takes the kind that it was fitted with"
        )
    labels = np.concatenate(rows)
    known = np.array([label not in _NO_LABEL for label in labels.tolist()])
    if not known.any():
        raise InputError("no step has a label")
    cases = np.repeat(np.arange(len(windows)), windows.lengths)[known]
    return _steps(windows)[known], one_for_each(labels[known], len(cases), "labels"), cases
