"""How a fitted estimator is saved and loaded, without pickle."""

from abc import ABC, abstractmethod
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..state import check_shape, from_state, to_state
from ..storage import State, load_state, save_state
from . import ESTIMATORS

_FORMAT, _VERSION = "estimator", 2

_Estimator = TypeVar("_Estimator", bound="StoredEstimator")


class StoredEstimator(BaseEstimator, ABC):
    """Its settings are stored, and each attribute ``name_`` that a subclass of ours annotates."""

    n_channels_: int
    origin_: np.ndarray | None
    """Subtracted from each channel first. None unless the training data lay far from zero."""
    seed_: int | None
    """The ``random_state``, or the seed that `fit` drew from it."""

    def save(self, path: str | Path) -> None:
        """Write the fitted estimator atomically."""
        save_state(path, _FORMAT, _VERSION, self.to_state())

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
            **({"classes": self.classes_.tolist()} if is_classifier(self) else {}),
        }

    @classmethod
    def from_state(cls: type[_Estimator], state: State) -> _Estimator:
        estimator = cls._unfitted(state)
        estimator.n_channels_ = from_state(int, state["n_channels"], "n_channels")
        estimator.origin_ = from_state(np.ndarray | None, state.get("origin"), "origin")
        if estimator.origin_ is not None:
            check_shape("origin", estimator.origin_, estimator.n_channels_)
        estimator.seed_ = state["params"].get("random_state")
        if is_classifier(estimator):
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

    def _learned(self) -> dict[str, Any]:
        kinds = [k for k in reversed(_our_base(self).__mro__) if issubclass(k, StoredEstimator)]
        hints = {
            k: v for kind in kinds[1:] for k, v in get_annotations(kind, eval_str=True).items()
        }
        hints.pop("classes_", None)
        return {name[:-1]: hint for name, hint in hints.items() if name.endswith("_")}

    def _fitted_state(self) -> State:
        return {name: to_state(getattr(self, f"{name}_")) for name in self._learned()}

    def _restore(self, fitted: State) -> None:
        for name, hint in self._learned().items():
            setattr(self, f"{name}_", from_state(hint, fitted[name], name))

    @abstractmethod
    def _try_out(self) -> None:
        """Raise unless the loaded parts fit each other. A made-up case shows most faults."""

    def _check_fitted(self) -> None:
        check_is_fitted(self, msg="This %(name)s has not been fitted; call fit or load first.")


def _our_class(name: str) -> Any:
    return getattr(import_module(__name__.partition(".")[0]), name)


def _our_base(estimator: StoredEstimator) -> Any:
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
