"""What all estimators share: checking their input, labels, and storage without pickle."""

from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from ..data.windows import Cases, Windows, as_windows
from ..errors import InputError
from ..storage import State, load_state, save_state
from .network import SpikingNetwork, softmax

_FORMAT, _VERSION = "estimator", 1

_Estimator = TypeVar("_Estimator", bound="WindowEstimator")
_Classifier = TypeVar("_Classifier", bound="WindowClassifier")


class WindowEstimator(BaseEstimator, ABC):
    """An estimator over arrays shaped (cases, channels, time), lists of cases, or `Windows`."""

    n_channels_: int

    def save(self, path: str | Path) -> None:
        """Write the fitted estimator atomically."""
        save_state(path, _FORMAT, _VERSION, self.to_state())

    @classmethod
    def load(cls: type[_Estimator], path: str | Path) -> _Estimator:
        """Read a file written by `save`. No code in it is run."""
        return load_state(path, _FORMAT, _VERSION, cls.from_state)

    def to_state(self) -> State:
        check_is_fitted(self)
        # A random generator has done its work, and is no plain data.
        params = self.get_params(deep=False)
        if not isinstance(params.get("random_state", 0), int | np.integer):
            params["random_state"] = None
        return {
            "type": type(self).__name__,
            "params": params,
            "n_channels": self.n_channels_,
            "fitted": self._fitted_state(),
        }

    @classmethod
    def from_state(cls: type[_Estimator], state: State) -> _Estimator:
        stored_type = getattr(import_module("..", __package__), state["type"])
        if not issubclass(stored_type, cls):
            raise InputError(f"it holds a {state['type']}, not a {cls.__name__}")
        estimator = stored_type(**state["params"])
        estimator.n_channels_ = state["n_channels"]
        if "classes" in state:
            estimator.classes_ = np.array(state["classes"])
        estimator._restore(state["fitted"])
        return estimator

    @abstractmethod
    def _fitted_state(self) -> State:
        """All that `fit` learned, as plain data."""

    @abstractmethod
    def _restore(self, fitted: State) -> None:
        """Undo `_fitted_state`."""

    def _training_windows(self, X: Cases) -> Windows:
        windows = as_windows(X).trimmed()
        self.n_channels_ = windows.n_channels
        return windows

    def _windows(self, X: Cases) -> Windows:
        check_is_fitted(self)
        return as_windows(X, self.n_channels_).trimmed()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class WindowClassifier(ClassifierMixin, WindowEstimator):
    """Subclasses see checked `Windows`, and labels as indices into ``classes_``."""

    classes_: np.ndarray

    def fit(
        self: _Classifier, X: Cases, y: ArrayLike, groups: ArrayLike | None = None
    ) -> _Classifier:
        """Learn from cases ``X`` with labels ``y``.

        ``groups``, such as drivers, are kept apart in whatever is chosen by validation.
        """
        windows = self._training_windows(X)
        labels = self._labels(y, len(windows))
        self._set_classes(labels)
        groups = windows.series if groups is None else _one_for_each(groups, len(windows), "groups")
        codes = np.searchsorted(self.classes_, labels)
        self._fit(windows, codes, np.unique(groups, return_inverse=True)[1])
        return self

    def predict_proba(self, X: Cases) -> np.ndarray:
        """The probability of each of ``classes_``, shaped (cases, classes)."""
        return self._predict_proba(self._windows(X))

    def predict(self, X: Cases) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_state(self) -> State:
        return super().to_state() | {"classes": self.classes_.tolist()}

    @abstractmethod
    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        """``labels`` and ``groups`` are integers from 0."""

    @abstractmethod
    def _predict_proba(self, windows: Windows) -> np.ndarray: ...

    @staticmethod
    def _labels(y: ArrayLike, cases: int) -> np.ndarray:
        labels = _one_for_each(y, cases, "labels")
        if labels.dtype.kind == "f" and type_of_target(labels) == "continuous":
            raise InputError("expected class labels, not continuous values")
        return labels

    def _set_classes(self, labels: ArrayLike) -> None:
        classes = np.unique(np.asarray(labels))
        if len(classes) < 2:
            raise InputError(f"training needs two or more classes, but all is {str(classes[0])!r}")
        self.classes_ = classes


class SpikingClassifier(WindowClassifier):
    """A classifier that compiles to ``network_``, and predicts with that integer network."""

    network_: SpikingNetwork

    def decision_function(self, X: Cases) -> np.ndarray:
        """Logits from the output spikes; with two classes, that of the second less the first."""
        windows = self._windows(X)
        logits = self.network_.run(windows)[0]
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return softmax(self.network_.run(windows)[0])

    def _fitted_state(self) -> State:
        return {"network": self.network_.to_state()}

    def _restore(self, fitted: State) -> None:
        self.network_ = SpikingNetwork.from_state(fitted["network"])


def _one_for_each(values: ArrayLike, cases: int, what: str) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (cases,):
        raise InputError(f"expected {what} shaped ({cases},), one for each case, not {array.shape}")
    return array
