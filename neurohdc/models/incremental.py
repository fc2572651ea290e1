"""`partial_fit`, for the classifiers whose head can go on learning."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from ..data.windows import Cases, Windows
from ..errors import InputError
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
        first = not hasattr(self, "classes_")
        windows = self._training_windows(X) if first else self._windows(X)
        labels = self._labels(y, len(windows))
        known = (labels if classes is None else np.asarray(classes)) if first else self.classes_
        unknown = np.setdiff1d(labels, known)
        if len(unknown):
            raise InputError(f"label {str(unknown[0])!r} is not among the first call's classes")
        if not first:
            self._continue(windows, np.searchsorted(self.classes_, labels))
            return self
        self._set_classes(known)
        groups = np.unique(windows.series, return_inverse=True)[1]
        try:
            self._fit(windows, np.searchsorted(self.classes_, labels), groups)
        except BaseException:
            del self.classes_  # so that the next call is again the first
            raise
        return self

    def _can_continue(self) -> bool:
        return True

    @abstractmethod
    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        """Learn from a batch after the first."""
