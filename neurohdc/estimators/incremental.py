"""`partial_fit`, for the classifiers whose head can go on learning."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from ..errors import InputError
from ..series.windows import Cases, Windows
from .base import WindowClassifier

_Classifier = TypeVar("_Classifier", bound="IncrementalClassifier")


class IncrementalClassifier(WindowClassifier):
    """A `WindowClassifier` that can also learn a batch at a time."""

    @available_if(lambda classifier: classifier._can_continue())
    def partial_fit(
        self: _Classifier, X: Cases, y: ArrayLike, classes: ArrayLike | None = None
    ) -> _Classifier:
        """Add a batch. The first one fixes the encoder and the settings, so make it typical.

        ``classes`` lists every label, and is needed if the first batch lacks some.
        """
        with self._draft() as draft:
            first = not hasattr(draft, "classes_")
            windows = draft._training_windows(X) if first else draft._windows(X)
            windows, labels, _ = draft._labelled(windows, y, first)
            if first:
                draft._set_classes(labels if classes is None else classes)
            if unknown := set(labels.tolist()) - set(draft.classes_.tolist()):
                raise InputError(
                    f"label {str(min(unknown))!r} is not among the first call's classes"
                )
            codes = np.searchsorted(draft.classes_, labels)
            if first:
                draft._fit(windows, codes, np.unique(windows.series, return_inverse=True)[1])
            else:
                draft._continue(windows, codes)
        return self

    def _can_continue(self) -> bool:
        return True

    @abstractmethod
    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        """Learn from a batch after the first."""
