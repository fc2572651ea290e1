"""Checks of an estimator's settings, for the start of `fit`."""

from collections.abc import Sequence
from math import inf
from numbers import Integral, Real

from ..errors import InputError


def check_counts(estimator: object, *names: str, most: int = 2**20) -> None:
    for name in names:
        value = getattr(estimator, name)
        if not (isinstance(value, Integral) and 1 <= int(value) <= most):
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


def check_choice(estimator: object, name: str, choices: Sequence[str]) -> None:
    value = getattr(estimator, name)
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
