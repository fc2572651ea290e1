"""What all estimators share: checking their settings, their input and their labels."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils.validation import column_or_1d

from ..errors import InputError
from ..network.network import SpikingNetwork, softmax
from ..series.windows import Cases, Windows, as_windows
from ..state import MOST_VALUES_IN_A_CASE, check_shape, check_stored
from .settings import check_few_classes, check_settings, plain_setting
from .stored import StoredEstimator

_Estimator = TypeVar("_Estimator", bound="WindowEstimator")
_Classifier = TypeVar("_Classifier", bound="WindowClassifier")


class WindowEstimator(StoredEstimator):
    """An estimator over arrays shaped (cases, channels, time), lists of cases, or `Windows`."""

    @property
    def n_features_in_(self) -> int:
        """scikit-learn's name for the size of the second axis: the channels."""
        return self.n_channels_

    def _case_length(self) -> int:
        """A length of case that the fitted estimator takes."""
        return 2

    def _made_up_case(self) -> Windows:
        length = self._case_length()
        samples = np.broadcast_to(np.float32(0), (length, self.n_channels_))
        if samples.size > MOST_VALUES_IN_A_CASE:
            raise InputError(f"a case of {samples.size:,} values is too large")
        ends = np.array([0, length])
        return Windows(samples.copy(), ends, ends[None], self.origin_)

    @contextmanager
    def _draft(self: _Estimator) -> Iterator[_Estimator]:
        """A copy to train, with plain settings. What it learns is taken over only if all goes well.

        The copy is shallow, so training must replace attributes and not change them in place.
        """
        draft, settings = copy.copy(self), self.get_params(deep=False)
        draft.__dict__.update(
            {name: plain_setting(name, value) for name, value in settings.items()}
        )
        check_settings(draft)
        draft.seed_ = getattr(draft, "random_state", None)
        yield draft
        self.__dict__.update({k: v for k, v in vars(draft).items() if k not in settings})

    def _training_windows(self, X: Cases) -> Windows:
        windows = as_windows(X).trimmed()
        self.n_channels_, self.origin_ = windows.n_channels, windows.origin
        return windows

    def _windows(self, X: Cases) -> Windows:
        self._check_fitted()
        return as_windows(X, self.n_channels_, self.origin_).trimmed()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class WindowEncoder(TransformerMixin, WindowEstimator):
    """A transformer that gives float32."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class WindowClassifier(ClassifierMixin, WindowEstimator):
    """Subclasses see checked `Windows`, and labels as indices into ``classes_``."""

    classes_: np.ndarray

    @property
    def sizes(self) -> tuple[int, int]:
        """The channels that it takes, and the classes that it tells apart."""
        return self.n_channels_, len(self.classes_)

    def fit(
        self: _Classifier, X: Cases, y: ArrayLike, groups: ArrayLike | None = None
    ) -> _Classifier:
        """Learn from cases ``X`` with labels ``y``.

        ``groups``, such as people, are kept apart in whatever is chosen by validation.
        """
        with self._draft() as draft:
            given = draft._training_windows(X)
            windows, labels, cases = draft._labelled(given, y, first=True)
            draft._set_classes(labels)
            groups = one_for_each(given.series if groups is None else groups, len(given), "groups")
            _, groups = np.unique(groups[cases], return_inverse=True)
            draft._fit(windows, np.searchsorted(draft.classes_, labels), groups)
        return self

    def predict_proba(self, X: Cases) -> np.ndarray:
        """The probability of each of ``classes_``, shaped (cases, classes)."""
        return self._predict_proba(self._windows(X))

    def predict(self, X: Cases) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @abstractmethod
    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        """``labels`` and ``groups`` are integers from 0."""

    @abstractmethod
    def _predict_proba(self, windows: Windows) -> np.ndarray: ...

    def _try_out(self) -> None:
        chances = self._predict_proba(self._made_up_case())
        check_shape("a prediction", chances, 1, len(self.classes_))
        check_stored(chances, np.ndarray, "a prediction")

    def _labelled(
        self, windows: Windows, y: ArrayLike, first: bool
    ) -> tuple[Windows, np.ndarray, np.ndarray]:
        """The spans that have a label, their labels, and the case that each lies in."""
        return windows, self._labels(y, len(windows)), np.arange(len(windows))

    @staticmethod
    def _labels(y: ArrayLike, cases: int) -> np.ndarray:
        if y is None:
            raise InputError("a classifier requires y to be passed, but the target y is None")
        labels = np.asarray(y)
        if labels.shape == (cases, 1):
            labels = column_or_1d(labels, warn=True)
        labels = one_for_each(labels, cases, "labels")
        if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and not (labels % 1).any()):
            raise InputError("expected class labels, not continuous values, NaN or infinity")
        return labels

    def _set_classes(self, labels: ArrayLike) -> None:
        classes = np.unique(np.asarray(labels))
        if len(classes) < 2:
            raise InputError(
                f"training needs two or more classes, not the one class {str(classes[0])!r}"
            )
        check_few_classes(classes)
        self.classes_ = classes


class SpikingClassifier(WindowClassifier):
    """A classifier that compiles to ``network_``, and predicts with that integer network."""

    network_: SpikingNetwork

    def decision_function(self, X: Cases) -> np.ndarray:
        """Logits from the network's output; with two classes, that of the second less the first."""
        windows = self._windows(X)
        logits = self.network_.run(windows)[0]
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return softmax(self.network_.run(windows)[0])

    def _try_out(self) -> None:
        origins = self.origin_, self.network_.origin
        if self.network_.code.n_channels != self.n_channels_ or not np.array_equal(*origins):  # type: ignore[arg-type]
            raise InputError("the network is for other channels")
        check_shape("the readout", self.network_.readout.offset, len(self.classes_))


def one_for_each(values: ArrayLike, cases: int, what: str) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (cases,):
        raise InputError(f"expected {what} shaped ({cases},), one for each case, not {array.shape}")
    if array.dtype == object:
        kinds = {isinstance(value, str) for value in array}
        if kinds == {False}:
            array = np.array(array.tolist())
        if len(kinds) > 1 or (kinds == {False} and array.dtype == object):
            raise InputError(f"expected {what} that are all text or all numbers, and none missing")
    return array
