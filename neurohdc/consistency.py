"""Checks of what a file held, so that a damaged one is refused on loading and not in use."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

import numpy as np

from .errors import InputError

MOST_VALUES_IN_A_CASE = 2**26
_LARGEST_INTEGER, _LARGEST_FLOAT = 2**62, 1e30
_MAY_BE_INFINITE = ("loss",)


def check_stored(value: Any, hint: Any = object, name: str = "its state") -> None:
    """Hold ``value`` against the type ``hint``, and each dataclass in it against its annotations.

    Numbers must be finite. Once its fields have passed, a part's own ``check_parts`` is called.
    """
    if not _is_a(value, hint, name):
        raise InputError(f"{name} cannot be {value!r:.40}".replace("\n", ""))
    if is_dataclass(value) or hasattr(value, "_fields"):
        kind: Any = type(value)
        for field, own_hint in _hints(kind).items():
            check_stored(getattr(value, field), own_hint, field)
    elif isinstance(value, Mapping):
        for item in value.values():
            check_stored(item, name=name)
    elif isinstance(value, list | tuple):
        kinds = get_args(hint) if get_origin(hint) in (list, tuple) else ()
        for item in value:
            check_stored(item, kinds[0] if len({*kinds} - {...}) == 1 else object, name)
    if hasattr(value, "check_parts"):
        value.check_parts()


def check_shape(name: str, array: np.ndarray, *shape: int) -> None:
    if array.shape != shape:
        raise InputError(f"{name} should be shaped {shape}, not {array.shape}")


def _is_a(value: Any, hint: Any, name: str) -> bool:
    if isinstance(hint, UnionType):
        return any(_is_a(value, one, name) for one in get_args(hint))
    if isinstance(value, np.ndarray) and not (
        value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
    ):
        return False
    if hint in (int, float):
        if isinstance(value, int | np.integer):
            return not isinstance(value, bool) and abs(int(value)) < _LARGEST_INTEGER
        if hint is int or not isinstance(value, float | np.floating):
            return False
        return abs(float(value)) < _LARGEST_FLOAT or (name in _MAY_BE_INFINITE and value == np.inf)
    if hint is bool:
        return isinstance(value, int | np.bool_) and value in (0, 1)
    kind = get_origin(hint) or hint
    if kind is Any or not isinstance(kind, type) or getattr(kind, "_is_protocol", False):
        return True
    return isinstance(value, kind)


@cache
def _hints(kind: Any) -> dict[str, Any]:
    # That class is named but not imported, so that a spiking model loads without scikit-learn.
    hints = get_type_hints(kind, localns={"WindowClassifier": object})
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}
