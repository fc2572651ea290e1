"""The values of the columns that are understood, in SI units."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .columns import Column
from .options import QUANTITY_UNITS, VECTOR_UNITS
from .units import factor, guess_unit, known_units


class Quantity(NamedTuple):
    """One column, or a vector's three, with a value for each row of their table."""

    columns: list[Column]
    values: np.ndarray

    @property
    def unit(self) -> str | None:
        return self.columns[0].unit


def choose(candidates: Mapping[str, Sequence[Column]], required: set[str]) -> dict[str, Quantity]:
    """The quantities that have values, as the table has them, without those that are not needed."""
    chosen: dict[str, Quantity] = {}
    for name in (*VECTOR_UNITS, *(name for name in candidates if name[:-2] not in VECTOR_UNITS)):
        parts = [f"{name}_{axis}" for axis in "xyz"] if name in VECTOR_UNITS else [name]
        given = required.intersection(parts)
        spare = name in ("linear", "gravity") and "accel" in chosen
        if spare or (name == "gravity" and "linear" not in chosen):
            continue
        alternatives = list(zip(*(candidates.get(part, []) for part in parts), strict=False))
        if given and not alternatives:
            absent = ", ".join(part for part in parts if part not in candidates)
            source = candidates[min(given)][0].table.source
            raise InputError(
                f"{source}: {name} needs three axes, but no column is given for {absent}"
            )
        found = [
            each for columns in alternatives if (each := _read(name, list(columns), bool(given)))
        ]
        counts = [np.count_nonzero(~np.isnan(each.values)) for each in found]
        if any(counts):
            chosen[name] = next(
                q for q, n in zip(found, counts, strict=True) if n >= max(counts) / 2
            )
    return chosen


def _read(name: str, columns: list[Column], required: bool) -> Quantity | None:
    axes = []
    for column in columns:
        values = column.table.numbers(column.number)
        if values is None and (required or column.unit):
            raise InputError(f"{column.table.source}: column {column.header} does not hold numbers")
        if values is None or column.table is not columns[0].table:
            return None
        axes.append(values)
    return Quantity(columns, np.array(axes).T if len(axes) == 3 else axes[0])


def to_si(name: str, quantity: Quantity, step: float, sign: int) -> tuple[Quantity, bool]:
    """Convert rows that are ``step`` seconds apart, and tell whether the unit was guessed."""
    si = VECTOR_UNITS.get(name) or QUANTITY_UNITS[name]
    values = quantity.values
    if name in ("accel", "gravity"):  # apps write zeros until the sensor has answered
        values[~values.any(axis=1)] = np.nan
    elif name in ("speed", "heading") and not np.any((values < 0) & (values != -1)):
        values[values == -1] = np.nan  # and -1 without a fix
    guessed = any(column.unit is None for column in quantity.columns)
    guess = si
    if guessed and (name in VECTOR_UNITS or name in ("speed", "heading", "yaw_rate")):
        guess = guess_unit(si, values, step)
    columns = [Column(each.table, each.number, each.unit or guess) for each in quantity.columns]
    sizes = [1.0 if each.unit == si else factor(each.unit or "", si) for each in columns]
    for column, size in zip(columns, sizes, strict=True):
        if size is None:
            raise InputError(
                f"{column.table.source}: column {column.header}: {column.unit!r} is not a unit of "
                f"{name} ({known_units(si)}); give one with --column NAME=HEADER:UNIT"
            )
    values *= np.array(sizes) * (sign if VECTOR_UNITS.get(name) == "m/s²" else 1)
    return Quantity(columns, values), guessed
