"""Checks of an estimator's settings and classes, for the start of `fit`."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InputError

MOST_CLASSES = 1000
_MOST_FRACTIONAL_CLASSES = 50
_SWITCHES = ("anneal", "bands", "clock", "standardise", "unit_steps")


def plain_setting(name: str, value: Any) -> Any:
    """A NumPy scalar as Python's own, and a random generator as a seed drawn from it."""
    if isinstance(value, np.generic):
        value = value.item()
    if name in _SWITCHES and value not in (None, True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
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


def check_counts(estimator: object, *names: str, most: int = 2**20) -> None:
    for name in names:
        value = getattr(estimator, name)
        if isinstance(value, bool) or not (isinstance(value, Integral) and 1 <= int(value) <= most):
            raise InputError(f"{name} must be an integer from 1 to {most:,}, not {value!r}")


def check_positive(estimator: object, *names: str) -> None:
    for name in names:
        value = getattr(estimator, name)
        if not (isinstance(value, Real) and 0 < float(value) < inf):
            raise InputError(f"{name} must be a positive number, not {value!r}")


def check_below_one(estimator: object, *names: str) -> None:
    for name in names:
        value = getattr(estimator, name)
        if not (isinstance(value, Real) and 0 <= float(value) < 1):
            raise InputError(f"{name} must be at least 0 and below 1, not {value!r}")


def check_choice(estimator: object, name: str, choices: Collection[str]) -> None:
    value = getattr(estimator, name)
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
