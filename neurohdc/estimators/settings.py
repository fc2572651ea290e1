"""Checks of an estimator's settings and classes, for the start of `fit`."""

from collections.abc import Collection
from dataclasses import field, fields, is_dataclass
from math import nan
from numbers import Integral, Real
from sys import float_info
from types import NoneType
from typing import Any, get_args

import numpy as np

from ..errors import InputError

MOST_CLASSES = 1000
_MOST_FRACTIONAL_CLASSES = 50
_UNCHECKED = ("n_jobs", "random_state", "seed")


def setting(default: Any, **limits: Any) -> Any:
    """A dataclass's field, with the ``limits`` of `check_setting`."""
    return field(default=default, metadata=limits)


def check_settings(owner: Any) -> None:
    """Hold each field of a dataclass against its annotation, and the limits of its `setting`."""
    for each in fields(owner) if is_dataclass(owner) else ():
        if each.init and each.name not in _UNCHECKED:
            kind, *others = get_args(each.type) or [each.type]
            value = getattr(owner, each.name)
            if value is not None or NoneType not in others:
                check_setting(each.name, value, kind, **each.metadata)


def check_setting(
    name: str,
    value: Any,
    kind: Any,
    least: int = 1,
    most: float | None = None,
    share: bool = False,
    choices: Collection[str] = (),
) -> None:
    """An int lies from ``least`` to ``most``. A float is positive, unless it is a ``share``."""
    number: Any = value if isinstance(value, Real) else nan
    if choices:
        fits, wanted = value in tuple(choices), f"one of {', '.join(choices)}"
    elif kind is bool:
        fits, wanted = value in (None, True, False), "True or False"
    elif kind is int:
        most = most or 2**20
        fits = (
            isinstance(value, Integral) and not isinstance(value, bool) and least <= number <= most
        )
        wanted = f"an integer from {least} to {most:,}"
    elif share:
        fits, wanted = 0 <= number < 1, "at least 0 and below 1"
    else:
        fits = kind is not float or 0 < number <= (most or float_info.max)
        wanted = f"above 0 and at most {most}" if most else "a positive number"
    if not fits:
        raise InputError(f"{name} must be {wanted}, not {value!r}")


def plain_setting(name: str, value: Any) -> Any:
    """A NumPy scalar as Python's own, and a random generator as a seed drawn from it."""
    if isinstance(value, np.generic):
        value = value.item()
    if name != "random_state" or value is None or (isinstance(value, int) and value >= 0):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return int.from_bytes(value.bytes(4), "little")
    raise InputError(
        f"random_state must be an integer from 0, a RandomState, a Generator or None, not {value!r}"
    )


def check_few_classes(classes: Collection[Any]) -> None:
    """Refuse a measurement in place of labels: time and memory grow with the classes."""
    if len(classes) > _MOST_FRACTIONAL_CLASSES and _are_fractions(classes):
        raise InputError(
            f"the labels are continuous, with {len(classes):,} different numbers; a classifier "
            "needs classes, so bin them or take another column as the label"
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"the labels have {len(classes):,} different values, but a model takes at most "
            f"{MOST_CLASSES:,} classes; group them or take another column as the label"
        )


def _are_fractions(classes: Collection[Any]) -> bool:
    try:
        return any([float(str(name).replace(",", ".")) % 1 > 0 for name in classes])  # noqa: C419
    except ValueError:
        return False
