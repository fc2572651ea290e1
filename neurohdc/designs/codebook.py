"""A design fitted to its input: which value takes which line, and each line's hypervector."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from math import isfinite
from typing import Any

import numpy as np

from ..compiler.code import InputCode
from ..errors import InputError
from ..graph import Spikes
from ..series.windows import Windows
from .operations import Bind, Operation, Record, ngrams, record, walk
from .parts import (
    Column,
    ColumnPart,
    Design,
    Fractional,
    Key,
    Levels,
    NumberPart,
    Position,
    Symbols,
)
from .phases import FINE, SPIKING_PHASES
from .steps import InputForm, Steps

MOST_DIM = 2**16
_MOST_PHASES_HELD = 2**28
_ROW_IS_A_STEP = "; each row of a table is one step, so give texts as a list, or as frame[name]"


@dataclass(frozen=True, eq=False)
class Codebook(InputCode):
    """All that the host needs to turn cases into input spikes.

    Attributes
    ----------
    design
        With every column filled in.
    values
        For each of `sources`, what its lines stand for: the symbols, or the levels' centres.
    seed
        Hypervectors are hashes of it and of their names. So a symbol's does not depend on which
        others were seen, nor on NumPy's version.
    """

    design: Design
    layout: InputForm
    values: list[list[Any]]
    dim: int
    phases: int
    seed: int

    def __post_init__(self) -> None:
        if self.phases not in (*SPIKING_PHASES, FINE) or not 1 <= self.dim <= MOST_DIM:
            raise InputError("the codebook's phases or dim are out of range")
        for part, values in zip(self.sources, self.values, strict=True):
            if len(values) != getattr(part, "count", len(values)) or not values:
                raise InputError(f"{part!r} has the wrong number of values")
            is_text = isinstance(part, Symbols) and all(isinstance(x, str) for x in values)
            if not (is_text or all(isinstance(x, int | float) and isfinite(x) for x in values)):
                raise InputError(f"the values of {part!r} must be finite numbers, or all symbols")
            if isinstance(part, ColumnPart) and part.column not in range(self.n_channels):
                raise InputError(f"{part!r} reads a column that the input lacks")
        if self.n_sources * self.dim > _MOST_PHASES_HELD:
            counts = np.diff(self.first_lines)
            raise InputError(
                f"{self.n_sources:,} symbols and levels are too many for dim={self.dim}, and "
                f"{self.sources[counts.argmax()]!r} has {counts.max():,}; lower dim, or read "
                "numbers with Levels"
            )

    @classmethod
    def fit(cls, design: Design | None, cases: Any, dim: int, phases: int, seed: int) -> "Codebook":
        """By default a design is trigrams for sequences, and a record for anything else."""
        parts = list(walk(design or record()))
        named = any(isinstance(x, Record) or getattr(x, "column", None) is not None for x in parts)
        layout = InputForm.of(cases, one_column=not named)
        steps = layout.read(cases)
        design = design or (ngrams(Symbols()) if layout.form == "sequences" else record())
        design = _with_columns(design, layout, steps, 0 if layout.n_columns == 1 else None)
        longest = np.diff(steps.bounds).max()
        if design.reach >= longest:
            raise InputError(
                f"{design!r:.200} spans {design.reach + 1} steps, but the longest case has "
                f"{longest}" + _ROW_IS_A_STEP * (layout.form == "table")
            )
        values = [_fitted_values(part, steps) for part in _sources(design)]
        return cls(design, layout, values, dim, phases, seed)

    def extended(self, cases: Any) -> "Codebook":
        """With the symbols of ``cases`` too. Levels stay as they are."""
        steps = self.layout.read(cases)
        values = [
            sorted({*old, *_read(part, steps, old).tolist()}) if isinstance(part, Symbols) else old
            for part, old in zip(self.sources, self.values, strict=True)
        ]
        return self if values == self.values else replace(self, values=values)

    @cached_property
    def sources(self) -> list[Design]:
        """The parts for which the host sends a spike at each step."""
        return _sources(self.design)

    @cached_property
    def first_lines(self) -> np.ndarray:
        """Where the lines of each source begin, and at the end their number."""
        return np.cumsum([0, *map(len, self.values)])

    @property
    def n_sources(self) -> int:
        return int(self.first_lines[-1])

    @property
    def n_channels(self) -> int:
        return self.layout.n_columns

    def lines(self, cases: Any) -> Windows:
        """The line that each source takes at each step, as its channel; -1 where it is silent."""
        steps = self.layout.read(cases)
        lines = np.empty((steps.bounds[-1], len(self.sources)), np.int32)
        for index, (part, values) in enumerate(zip(self.sources, self.values, strict=True)):
            found, first = _read(part, steps, values), self.first_lines[index]
            if isinstance(part, Symbols):
                known = {symbol: first + line for line, symbol in enumerate(values)}
                lines[:, index] = np.fromiter(map(known.get, found.tolist(), repeat(-1)), np.int32)
            else:
                lines[:, index] = first + _nearest(np.array(values), found)
        return Windows(lines, steps.bounds, np.column_stack([steps.bounds[:-1], steps.bounds[1:]]))

    @property
    def footprint_bytes(self) -> int:
        """A symbol or a level's edge for each line. The hypervectors are on the chip."""
        return 4 * self.n_sources

    def operations(self, windows: Windows) -> int:
        """A binary search for each source, at each step."""
        searches = np.ceil(np.log2(np.diff(self.first_lines))).sum()
        return int(searches) * int(windows.lengths.sum())

    def encode(self, windows: Any) -> tuple[Spikes, np.ndarray]:
        lines = self.lines(windows)
        return self.spikes(lines), lines.spans

    def spikes(self, lines: Windows) -> Spikes:
        """One episode for each case of `lines`."""
        sent = lines.samples >= 0
        offsets = np.concatenate([[0], np.cumsum(sent.sum(axis=1))])
        return Spikes(self.n_sources, offsets, lines.samples[sent], lines.episodes)

    @cached_property
    def vectors(self) -> np.ndarray:
        """The phases of each line's hypervector, shaped (lines, dim)."""
        return np.vstack(list(map(self._vectors_of, self.sources, self.values)))

    def key(self, key: Key) -> np.ndarray:
        """The phases of a key, shaped (dim,)."""
        return np.roll(self._rounded(self._uniform("Key", key.name)), key.shifts)

    def _vectors_of(self, part: Design, values: list[Any]) -> np.ndarray:
        if isinstance(part, Key):
            return self.key(part)[None]
        own, shared = getattr(part, "column", None), getattr(part, "name", None)
        name = type(part).__name__, *(("column", own) if shared is None else ("name", shared))
        if isinstance(part, Symbols):
            return np.array([self._rounded(self._uniform(*name, symbol)) for symbol in values])
        first, second, third = (self._uniform(*name, index) for index in range(3))
        if isinstance(part, Fractional):
            # The random start makes rounding to few phases alike for every value.
            turns = (first + value / (part.width or 1) * (second - 0.5) for value in values)
        else:
            shares = np.linspace(0, 1, len(values))
            turns = (np.where(third < share, second, first) for share in shares)
        return np.array(list(map(self._rounded, turns)))

    def _uniform(self, *name: Any) -> np.ndarray:
        """``dim`` numbers from 0 to 1."""
        text = "\0".join(map(str, (self.seed, *name))).encode(errors="surrogatepass")
        return np.frombuffer(hashlib.shake_128(text).digest(2 * self.dim), "<u2") / 2**16

    def _rounded(self, turns: np.ndarray) -> np.ndarray:
        return (np.floor(turns % 1 * self.phases) % self.phases).astype(np.uint8)


def _with_columns(design: Design, layout: InputForm, steps: Steps, column: Column | None) -> Design:
    """Fill in what depends on the input. ``column`` is read by parts that name none."""
    if isinstance(design, ColumnPart):
        column = column if design.column is None else design.column
        if column is None:
            raise InputError(
                f"the input has {layout.n_columns} columns, so {design!r} must name one with "
                "column=, or stand in a record(), which reads them all"
            )
        reader: Any = replace(design, column=layout.index(column))  # type: ignore[type-var]
        if isinstance(reader, Fractional) and reader.width is None:
            return replace(reader, width=2 * float(_read(reader, steps).std()) or 1)
        return reader
    if isinstance(design, Record):
        keys = design.keys or tuple(layout.names or range(layout.n_columns))
        usual = (Symbols() if each.dtype == object else Levels() for each in steps.columns)
        parts = design.parts if design.keys else design.parts * len(keys) or usual
        pairs = zip(keys, parts, strict=True)
        return Record(keys, tuple(_with_columns(part, layout, steps, key) for key, part in pairs))
    if isinstance(design, Operation):
        own = tuple(_with_columns(each, layout, steps, column) for each in design.operands)
        return replace(design, **{"parts": own} if hasattr(design, "parts") else {"part": own[0]})  # type: ignore[type-var]
    return design


def split_keys(product: Design) -> tuple[list[Key], list[Design]]:
    """The keys that a design binds, which takes no neuron, and its other operands."""
    if not isinstance(product, Bind):
        return [], list(getattr(product, "operands", ()))
    others = [each for each in product.parts if not isinstance(each, Key)]
    keys = [each for each in product.parts if isinstance(each, Key)]
    return (keys, others) if others else (keys[1:], [keys[0]])


def _sources(design: Design) -> list[Design]:
    if not isinstance(design, Operation):
        return [design]
    design = design.written_out() if isinstance(design, Record) else design
    operands = split_keys(design)[1]
    return list(dict.fromkeys(source for each in operands for source in _sources(each)))


def _read(part: Design, steps: Steps, known: list[Any] | None = None) -> np.ndarray:
    """What a source reads at each step. It must be of the same kind as the ``known`` values."""
    if not isinstance(part, ColumnPart):
        return np.arange(steps.bounds[-1]) - np.repeat(steps.bounds[:-1], np.diff(steps.bounds))
    column = steps.columns[int(part.column or 0)]
    is_text = column.dtype == object
    if is_text and isinstance(part, NumberPart):
        raise InputError(f"{part!r} reads numbers, but found {column[0]!r:.40}; use Symbols")
    if known and is_text != isinstance(known[0], str):
        raise InputError(f"{part!r} has symbols like {known[0]!r:.40}, not like {column[0]!r:.40}")
    return column


def _fitted_values(part: Any, steps: Steps) -> list[Any]:
    found = _read(part, steps)
    if isinstance(part, Symbols):
        return sorted(set(found.tolist()))
    if isinstance(part, Key):
        return [0]
    if isinstance(part, Position) or (isinstance(part, Fractional) and part.low is None):
        return np.linspace(found.min(), found.max(), part.count).tolist()
    if part.low is not None:
        return np.linspace(part.low, part.high, part.count).tolist()
    centres = np.quantile(found, (np.arange(part.count) + 0.5) / part.count)
    # A rare value, such as a flag's 1, still gets the level at its end.
    centres[0] = found.min() if centres[0] == centres[1] else centres[0]
    centres[-1] = found.max() if centres[-1] == centres[-2] else centres[-1]
    return centres.tolist()


def _nearest(centres: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The index of the nearest centre; of several equal ones, the middle."""
    distinct, first, counts = np.unique(centres, return_index=True, return_counts=True)
    return (first + counts // 2)[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, values)]
