"""The ways to combine designs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from .parts import Column, Design, Key, as_name

_MOST_PARTS, _MOST_NESTING, _LONGEST_REACH = 2**14, 32, 2**12


class Operation(Design):
    """A design made of others."""

    @property
    def operands(self) -> tuple[Design, ...]:
        return getattr(self, "parts", None) or (self.part,)  # type: ignore[attr-defined]

    def _measure(self, copies: int = 1, steps: int = 0) -> None:
        for each in self.operands:
            if not isinstance(each, Design):
                raise InputError(
                    f"expected a design, such as Symbols() or Levels(16), not {each!r:.60}; "
                    "neurohdc.hdc has the operations on arrays"
                )
        for field, value, most, what in (
            ("size", copies * sum(x.size for x in self.operands), _MOST_PARTS, "parts"),
            ("height", 1 + max(x.height for x in self.operands), _MOST_NESTING, "nested levels"),
            (
                "reach",
                steps + max(x.reach for x in self.operands),
                _LONGEST_REACH,
                "steps of delay",
            ),
        ):
            if value > most:
                raise InputError(f"a design has at most {most:,} {what}, not {value:,}")
            object.__setattr__(self, field, value)


@dataclass(frozen=True, repr=False)
class _Several(Operation):
    parts: tuple[Design, ...]

    def __post_init__(self) -> None:
        if not self.parts:
            raise InputError(f"{self!r} needs at least one design")
        self._measure()

    def __repr__(self) -> str:
        return f"{type(self).__name__.lower()}({', '.join(map(repr, self.parts))})"


class Bind(_Several):
    """See `bind`."""


class Bundle(_Several):
    """See `bundle`."""


@dataclass(frozen=True, repr=False)
class Permute(Operation):
    """See `permute`."""

    part: Design
    shifts: int

    def __post_init__(self) -> None:
        self._set_integer("shifts", -(2**31), 2**31)
        self._measure()

    def __repr__(self) -> str:
        return f"permute({self.part!r}, {self.shifts})"


@dataclass(frozen=True, repr=False)
class Delay(Operation):
    """See `delay`."""

    part: Design
    steps: int

    def __post_init__(self) -> None:
        self._set_integer("steps", 0, _LONGEST_REACH)
        self._measure(steps=self.steps)

    def __repr__(self) -> str:
        return f"delay({self.part!r}, {self.steps})"


@dataclass(frozen=True, repr=False)
class NGrams(Operation):
    """See `ngrams`."""

    part: Design
    n: int
    spacing: int

    def __post_init__(self) -> None:
        self._set_integer("n", 1, 64)
        self._set_integer("spacing", 1, _LONGEST_REACH)
        self._measure(self.n, (self.n - 1) * self.spacing)

    def __repr__(self) -> str:
        return f"ngrams({self.part!r}, {self.n}{f', {self.spacing}' * (self.spacing > 1)})"

    def written_out(self) -> Bind:
        ages = range(self.n)
        return Bind(tuple(Delay(Permute(self.part, k), k * self.spacing) for k in ages))


@dataclass(frozen=True, repr=False)
class Record(Operation):
    """See `record`. Without ``keys``, its one part, if any, serves every column."""

    keys: tuple[Column, ...]
    parts: tuple[Design, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", tuple(as_name(key, "a key") for key in self.keys))
        if len(self.parts) not in ((len(self.keys),) if self.keys else (0, 1)):
            raise InputError("a record needs one design for each key")
        if self.parts:
            self._measure(copies=2)

    @property
    def operands(self) -> tuple[Design, ...]:
        return self.parts

    def __repr__(self) -> str:
        if self.keys:
            return f"record({dict(zip(self.keys, self.parts, strict=True))})"
        return f"record({''.join(map(repr, self.parts))})"

    def written_out(self) -> Design:
        pairs = zip(self.keys, self.parts, strict=True)
        return bundle(*(Bind((Key(key), part)) for key, part in pairs))


def bind(*designs: Design) -> Design:
    """Add the phases. The result is silent wherever one of the designs is."""
    return Bind(sum((x.parts if isinstance(x, Bind) else (x,) for x in _listed(designs)), ()))


def bundle(*designs: Design) -> Design:
    """The phase nearest to the sum of the phasors. It is silent wherever all the designs are."""
    whole = Bundle(_listed(designs))
    return whole if len(whole.parts) > 1 else whole.parts[0]


def permute(design: Design, shifts: int = 1) -> Design:
    """Rotate the components, as `neurohdc.hdc.permute` does."""
    whole = Permute(design, shifts)
    return replace(design, shifts=design.shifts + shifts) if isinstance(design, Key) else whole


def delay(design: Design, steps: int = 1) -> Design:
    """The hypervector of ``steps`` steps ago. It is silent in a case's first ``steps`` steps."""
    return Delay(design, steps)


def ngrams(design: Design, n: int = 3, spacing: int = 1) -> Design:
    """Bind the latest ``n`` hypervectors, ``spacing`` steps apart, each permuted by its age."""
    return NGrams(design, n, spacing)


def record(fields: Mapping[Any, Design] | Design | None = None) -> Design:
    """Bind each field to its key, and bundle them. A field reads the column that its key names.

    One design serves every column. By default, numbers get `Levels` and text gets `Symbols`.
    """
    if not isinstance(fields, Mapping):
        return Record((), () if fields is None else (fields,))
    if not fields:
        raise InputError("a record needs at least one field")
    return Record(tuple(fields), tuple(fields.values()))


def walk(design: Design) -> Iterator[Design]:
    """The design and all that it is made of."""
    yield design
    for operand in design.operands if isinstance(design, Operation) else ():
        yield from walk(operand)


def _listed(designs: tuple[Any, ...]) -> tuple[Design, ...]:
    is_list = len(designs) == 1 and isinstance(designs[0], list | tuple)
    return tuple(designs[0]) if is_list else designs
