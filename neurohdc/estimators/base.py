"""What all estimators share: checking their input, labels, and storage without pickle."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..errors import InputError
from ..network.network import SpikingNetwork, softmax
from ..series.windows import Cases, Windows, as_windows
from ..state import MOST_VALUES_IN_A_CASE, check_shape, check_stored, from_state, to_state
from ..storage import State, load_state, save_state
from . import ESTIMATORS
from .settings import check_few_classes, plain_setting

_FORMAT, _VERSION = "estimator", 2
_VERSION_WITHOUT_ORIGIN = 1

_Estimator = TypeVar("_Estimator", bound="WindowEstimator")
_Classifier = TypeVar("_Classifier", bound="WindowClassifier")


class WindowEstimator(BaseEstimator, ABC):
    """An estimator over arrays shaped (cases, channels, time), lists of cases, or `Windows`."""

    n_channels_: int
    origin_: np.ndarray | None
    """Subtracted from each channel first. None unless the training data lay far from zero."""
    seed_: int | None
    """The ``random_state``, or the seed that `fit` drew from it."""

    @property
    def n_features_in_(self) -> int:
        """scikit-learn's name for the size of the second axis: the channels."""
        return self.n_channels_

    def save(self, path: str | Path) -> None:
        """Write the fitted estimator atomically."""
        state = self.to_state()
        version = _VERSION_WITHOUT_ORIGIN if self.origin_ is None else _VERSION
        save_state(path, _FORMAT, version, state)

    @classmethod
    def load(cls: type[_Estimator], path: str | Path) -> _Estimator:
        """Read a file written by `save`. No code in it is run."""
        return load_state(path, _FORMAT, _VERSION, cls.from_state)

    def to_state(self) -> State:
        self._check_fitted()
        ours = _our_base(self)
        inherited = {name: getattr(self, name, None) for name in ours._get_param_names()}
        params = inherited | self.get_params(deep=False)
        if "random_state" in params and not isinstance(params["random_state"], int):
            params["random_state"] = self.seed_
        for name, value in params.items():
            if not _is_plain(value):
                raise InputError(f"{name} cannot be saved: {value!r} is not plain data")
        return {
            "type": type(self).__name__,
            **({} if ours is type(self) else {"base": ours.__name__}),
            "params": params,
            "n_channels": self.n_channels_,
            **({} if self.origin_ is None else {"origin": self.origin_}),
            "fitted": self._fitted_state(),
        }

    @classmethod
    def from_state(cls: type[_Estimator], state: State) -> _Estimator:
        estimator = cls._unfitted(state)
        estimator.n_channels_ = from_state(int, state["n_channels"], "n_channels")
        estimator.origin_ = from_state(np.ndarray | None, state.get("origin"), "origin")
        if estimator.origin_ is not None:
            check_shape("origin", estimator.origin_, estimator.n_channels_)
        estimator.seed_ = state["params"].get("random_state")
        if isinstance(estimator, WindowClassifier):
            estimator.classes_ = _stored_classes(state["classes"])
        estimator._restore(state["fitted"])
        with np.errstate(all="ignore"):
            estimator._try_out()
        return estimator

    @classmethod
    def _unfitted(cls: type[_Estimator], state: State) -> _Estimator:
        """Of this class, or of ours that the file names. No other name is ever looked up."""
        name, params = state.get("base", state["type"]), state["params"]
        kind: Any
        stored_type: Any = _our_class(name) if name in ESTIMATORS else None
        if stored_type and issubclass(stored_type, cls):
            kind = stored_type
        elif issubclass(cls, stored_type) if stored_type else name == cls.__name__:
            kind = cls
        else:
            raise InputError(f"it holds a {state['type']}, not a {cls.__name__}")
        if kind is stored_type and "base" not in state:
            return kind(**params)
        own = kind._get_param_names()
        estimator = kind(**{name: params[name] for name in own if name in params})
        for name in {*(stored_type or kind)._get_param_names()} & {*params} - {*own}:
            setattr(estimator, name, params[name])
        return estimator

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

    @abstractmethod
    def _try_out(self) -> None:
        """Run on `_made_up_case`, and raise unless the loaded parts fit each other."""

    def _learned(self) -> dict[str, Any]:
        """What `fit` learns and `save` stores: each ``name_`` that our classes below annotate."""
        hints: dict[str, Any] = {}
        for kind in reversed(_our_base(self).__mro__):
            if issubclass(kind, WindowEstimator) and kind not in (
                WindowEstimator,
                WindowClassifier,
            ):
                hints |= get_annotations(kind, eval_str=True)
        return {name[:-1]: hint for name, hint in hints.items() if name.endswith("_")}

    def _fitted_state(self) -> State:
        return {name: to_state(getattr(self, f"{name}_")) for name in self._learned()}

    def _restore(self, fitted: State) -> None:
        for name, hint in self._learned().items():
            setattr(self, f"{name}_", from_state(hint, fitted[name], name))

    @contextmanager
    def _draft(self: _Estimator) -> Iterator[_Estimator]:
        """A copy to train, with plain settings. What it learns is taken over only if all goes well.

        The copy is shallow, so training must replace attributes and not change them in place.
        """
        draft, settings = copy.copy(self), self.get_params(deep=False)
        draft.__dict__.update(
            {name: plain_setting(name, value) for name, value in settings.items()}
        )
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

    def _check_fitted(self) -> None:
        check_is_fitted(self, msg="This %(name)s has not been fitted; call fit or load first.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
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

        ``groups``, such as drivers, are kept apart in whatever is chosen by validation.
        """
        with self._draft() as draft:
            windows = draft._training_windows(X)
            labels = draft._labels(y, len(windows))
            draft._set_classes(labels)
            groups = windows.series if groups is None else groups
            _, groups = np.unique(_one_for_each(groups, len(labels), "groups"), return_inverse=True)
            draft._fit(windows, np.searchsorted(draft.classes_, labels), groups)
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

    def _try_out(self) -> None:
        chances = self._predict_proba(self._made_up_case())
        check_shape("a prediction", chances, 1, len(self.classes_))
        check_stored(chances, np.ndarray, "a prediction")

    @staticmethod
    def _labels(y: ArrayLike, cases: int) -> np.ndarray:
        if y is None:
            raise InputError("a classifier requires y to be passed, but the target y is None")
        labels = np.asarray(y)
        if labels.shape == (cases, 1):
            labels = column_or_1d(labels, warn=True)
        labels = _one_for_each(labels, cases, "labels")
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
        """Logits from the output spikes; with two classes, that of the second less the first."""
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


def _our_class(name: str) -> Any:
    return getattr(import_module(__name__.partition(".")[0]), name)


def _our_base(estimator: WindowEstimator) -> Any:
    """The class of ours that it is or derives from, or else its own."""
    kinds = type(estimator).__mro__
    ours = (k for k in kinds if k.__name__ in ESTIMATORS and k is _our_class(k.__name__))
    return next(ours, kinds[0])


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | np.generic | np.ndarray | None)


def _stored_classes(names: Any) -> np.ndarray:
    classes = np.array(names)
    if classes.ndim != 1 or len(classes) < 2 or np.unique(classes).tolist() != names:
        raise InputError("its classes should be two or more, different and in order")
    return classes


def _one_for_each(values: ArrayLike, cases: int, what: str) -> np.ndarray:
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
