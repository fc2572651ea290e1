"""The one way that a dataclass becomes plain data, and is checked on its way back.

Its fields are its keys, and their annotations say what each holds. Once they have passed, a part's
own ``check_parts`` is called, so that a damaged file is refused on loading and not in use. A class
with another layout has its own ``to_state`` and ``from_state``.
"""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from .errors import InputError
from .storage import State

MOST_VALUES_IN_A_CASE = 2**26

NOT_STORED = {"key": None}
"""A field's metadata. With ``{"key": name}`` it is stored under another name."""
UNLESS_DEFAULT = {"optional": True}
"""The metadata of a field that is left out where it has its default."""

_LARGEST_INTEGER, _LARGEST_FLOAT = 2**62, 1e30
_MAY_BE_INFINITE = ("loss",)

_Dataclass = TypeVar("_Dataclass")


class Storable:
    """For a dataclass that is stored on its own. Its parts need no base class."""

    def to_state(self) -> State:
        return _fields_to_state(self)

    @classmethod
    def from_state(cls: type[_Dataclass], state: State) -> _Dataclass:
        return build(cls, state)


def to_state(value: Any) -> Any:
    """``value`` as nested dicts and lists. Arrays are not copied."""
    if hasattr(value, "to_state"):
        return value.to_state()
    if is_dataclass(value):
        return _fields_to_state(value)
    return list(map(to_state, value)) if isinstance(value, list | tuple) else value


def from_state(hint: Any, state: Any, name: str = "its state") -> Any:
    """Undo `to_state`, for a value of the type ``hint``. Errors call it ``name``."""
    if isinstance(hint, UnionType):
        hint = next((one for one in get_args(hint) if _may_hold(one, state)), get_args(hint)[0])
    if hasattr(hint, "from_state") or is_dataclass(hint):
        check_stored(state, dict, name)
        return hint.from_state(state) if hasattr(hint, "from_state") else build(hint, state)
    if hasattr(hint, "_fields"):
        check_stored(state, list, name)
        own = zip(get_type_hints(hint).items(), state, strict=True)
        return hint(*(from_state(kind, item, field) for (field, kind), item in own))
    if get_origin(hint) in (list, tuple):
        check_stored(state, list, name)
        return get_origin(hint)(from_state(get_args(hint)[0], item, name) for item in state)
    check_stored(state, hint, name)
    return state


def build(kind: type[_Dataclass], state: State, **given: Any) -> _Dataclass:
    """The dataclass ``kind``, from the fields that are ``given`` and the others in ``state``."""
    for key, field in _stored_fields(kind).items():
        if key in state and field.name not in given:
            hint = get_type_hints(kind)[field.name] if isinstance(field.type, str) else field.type
            given[field.name] = from_state(hint, state[key], key)
    value = kind(**given)
    if hasattr(value, "check_parts"):
        value.check_parts()
    return value


def check_stored(value: Any, hint: Any, name: str) -> None:
    """Hold one plain value against the type ``hint``. Numbers must be finite."""
    if not _is_a(value, hint, name):
        raise InputError(f"{name} cannot be {value!r:.40}".replace("\n", ""))


def check_shape(name: str, array: np.ndarray, *shape: int) -> None:
    if array.shape != shape:
        raise InputError(f"{name} should be shaped {shape}, not {array.shape}")


def _stored_fields(kind: Any) -> dict[str, Any]:
    keys = ((field.metadata.get("key", field.name), field) for field in fields(kind) if field.init)
    return {key: field for key, field in keys if key}


def _fields_to_state(value: Any) -> State:
    return {
        key: to_state(getattr(value, field.name))
        for key, field in _stored_fields(value).items()
        if not field.metadata.get("optional")
        or not np.array_equal(getattr(value, field.name), field.default)
    }


def _may_hold(hint: Any, state: Any) -> bool:
    if is_dataclass(hint):
        return isinstance(state, dict) and state.keys() <= _stored_fields(hint).keys()
    return _is_a(state, hint, "")


def _is_a(value: Any, hint: Any, name: str) -> bool:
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
    return hint is Any or isinstance(value, get_origin(hint) or hint)
