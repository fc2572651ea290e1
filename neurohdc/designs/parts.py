"""What every design has, and the parts that turn input into hypervectors."""

from dataclasses import dataclass, fields
from math import isfinite
from numbers import Integral, Real
from typing import Any, ClassVar

from ..errors import InputError
from ..storage import State

MOST_LEVELS = 2**12

Column = int | str

_KINDS: dict[str, type["Design"]] = {}


class Design:
    """Gives one hypervector at each step of a case, or is silent. ``*`` binds and ``+`` bundles."""

    size: ClassVar[int] = 1
    """How many symbols, levels and keys it holds, once n-grams are written out."""
    height: ClassVar[int] = 1
    reach: ClassVar[int] = 0
    """How many steps it looks back."""

    def __init_subclass__(cls) -> None:
        _KINDS.setdefault(cls.__name__, cls)

    def __mul__(self, other: "Design") -> "Design":
        from .operations import bind

        return bind(self, other)

    def __add__(self, other: "Design") -> "Design":
        from .operations import Bundle, bundle

        # a + b + c gives all three the same weight.
        sides = [each.parts if isinstance(each, Bundle) else (each,) for each in (self, other)]
        return bundle(*sides[0], *sides[1])

    def __repr__(self) -> str:
        values = [(each.name, getattr(self, each.name), each.default) for each in fields(self)]  # type: ignore[arg-type]
        given = [f"{name}={value!r}" for name, value, default in values if value != default]
        return f"{type(self).__name__}({', '.join(given)})"

    def to_state(self) -> State:
        """The design as plain data."""
        values = {each.name: _plain(getattr(self, each.name)) for each in fields(self)}  # type: ignore[arg-type]
        return {"kind": type(self).__name__, **values}

    @staticmethod
    def from_state(state: State) -> "Design":
        values = {name: _revived(value) for name, value in state.items() if name != "kind"}
        return _KINDS[state["kind"]](**values)

    def _set_integer(self, field: str, low: int, high: int) -> None:
        value = getattr(self, field)
        if isinstance(value, bool) or not (
            isinstance(value, Integral) and low <= int(value) <= high
        ):
            raise InputError(
                f"{type(self).__name__}'s {field} must be an integer from {low:,} to {high:,}, "
                f"not {value!r}"
            )
        object.__setattr__(self, field, int(value))

    def _set_number(self, field: str) -> None:
        if (value := getattr(self, field)) is not None:
            if not (isinstance(value, Real) and isfinite(value)):
                raise InputError(f"{type(self).__name__}'s {field} must be a number, not {value!r}")
            object.__setattr__(self, field, float(value))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    return value.to_state() if isinstance(value, Design) else value


def _revived(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_revived, value))
    return Design.from_state(value) if isinstance(value, dict) else value


def as_name(value: Any, what: str) -> Column:
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise InputError(f"{what} must be text or an integer, not {value!r}")
    return str(value) if isinstance(value, str) else int(value)


class ColumnPart(Design):
    """A part that reads one column of the input. On a chip, each of its values is an input line.

    Attributes
    ----------
    column
        A channel's or a column's index, or a data frame's column name. By default it is the
        enclosing record's key, or else the only column.
    name
        Parts of one kind and name share their hypervectors. By default each column has its own.
    """

    column: Column | None
    name: Column | None

    def __post_init__(self) -> None:
        for field in ("column", "name"):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, as_name(value, f"a {field}"))


@dataclass(frozen=True, repr=False)
class Symbols(ColumnPart):
    """A random hypervector for each symbol. One that training never saw is silent."""

    column: Column | None = None
    name: Column | None = None


class NumberPart(ColumnPart):
    """Reads numbers, as one of ``count`` values. Those beyond the ends count as the ends."""

    count: int
    low: float | None
    high: float | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_integer("count", 2, MOST_LEVELS)
        self._set_number("low")
        self._set_number("high")
        ends = [end for end in (self.low, self.high) if end is not None]
        if len(ends) == 1 or (ends and ends[0] >= ends[1]):
            raise InputError(f"{self!r} needs both low and high, with low below high, or neither")


@dataclass(frozen=True, repr=False)
class Levels(NumberPart):
    """Levels whose similarity falls evenly, from 1 for the same to 0 for the two ends.

    They are evenly spaced from ``low`` to ``high``. Without those, each takes an equal share of
    the training values.
    """

    count: int = 16
    low: float | None = None
    high: float | None = None
    column: Column | None = None
    name: Column | None = None


@dataclass(frozen=True, repr=False)
class Fractional(NumberPart):
    """Fractional binding, BASE^(value / ``width``): values ``width`` apart are unrelated.

    The value is first rounded to one of ``count`` points from ``low`` to ``high``, by default the
    training values' range. ``width`` is by default twice their standard deviation.
    """

    width: float | None = None
    count: int = 64
    low: float | None = None
    high: float | None = None
    column: Column | None = None
    name: Column | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_number("width")
        if self.width is not None and self.width <= 0:
            raise InputError(f"{self!r} needs a width above 0")


@dataclass(frozen=True, repr=False)
class Position(Design):
    """The step within the case, as ``count`` levels that span the longest training case."""

    count: int = 16

    def __post_init__(self) -> None:
        self._set_integer("count", 2, MOST_LEVELS)


@dataclass(frozen=True, repr=False)
class Key(Design):
    """One fixed random hypervector for each ``name``, permuted by ``shifts``."""

    name: Column
    shifts: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", as_name(self.name, "a key's name"))
        self._set_integer("shifts", -(2**31), 2**31)
