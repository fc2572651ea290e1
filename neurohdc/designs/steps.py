"""Texts, sequences, tables and time series, all read as columns with a value for each step."""

from dataclasses import dataclass
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..series.windows import Windows, as_windows

FORMS = ("sequences", "table", "series")


@dataclass(frozen=True, eq=False)
class Steps:
    """Case i is rows ``bounds[i]:bounds[i + 1]`` of each column. Columns hold floats or objects."""

    columns: list[np.ndarray]
    bounds: np.ndarray


@dataclass(frozen=True, eq=False)
class InputForm:
    """The form of input that a design was fitted to, with a data frame's column ``names``."""

    form: str
    n_columns: int
    names: list[str] | None = None
    origin: np.ndarray | None = None

    def __post_init__(self) -> None:
        sizes = {len(each) for each in (self.names, self.origin) if each is not None}
        if self.form not in FORMS or sizes - {self.n_columns}:
            raise InputError("the form of the input is unknown, or its columns disagree")

    @classmethod
    def of(cls, cases: Any, one_column: bool) -> "InputForm":
        """Rows are sequences if the design reads ``one_column``, and otherwise a table's."""
        if not isinstance(cases, Windows):
            _check_collection(cases)
            if hasattr(cases, "columns"):
                names = list(cases.columns)
                named = all(isinstance(name, str) for name in names)
                return cls("table", len(names), names if named else None)
            first = next(iter(cases if hasattr(cases, "__iter__") else np.asarray(cases)), ())
            if isinstance(first, str | bytes) or (one_column and np.ndim(first) == 1):
                return cls("sequences", 1)
            if np.ndim(first) < 2:
                return cls("table", _table(cases).shape[1])
        windows = as_windows(cases)
        return cls("series", windows.n_channels, origin=windows.origin)

    def read(self, cases: Any) -> Steps:
        if self.form == "series":
            windows = as_windows(cases, self.n_columns, self.origin).separated()
            origin = np.zeros(1) if self.origin is None else self.origin
            return Steps(list((windows.samples + origin).T), windows.episodes)
        _check_collection(cases)
        return _sequences(cases) if self.form == "sequences" else self._rows(cases)

    def index(self, column: int | str) -> int:
        if isinstance(column, int) and -self.n_columns <= column < self.n_columns:
            return column % self.n_columns
        if self.names and column in self.names:
            return self.names.index(column)
        known = ", ".join(self.names or [f"0 to {self.n_columns - 1}"])
        raise InputError(f"the input has no column {column!r}; its columns are {known:.200}")

    def _rows(self, cases: Any) -> Steps:
        if self.names and hasattr(cases, "columns"):
            if missing := [name for name in self.names if name not in cases.columns]:
                raise InputError(f"the table lacks the column {missing[0]!r}")
            cases = cases[self.names]
        table = _table(cases)
        if table.shape[1] != self.n_columns:
            raise InputError(
                f"X has {table.shape[1]} features, but the design is expecting "
                f"{self.n_columns} features as input"
            )
        return Steps(list(map(_column, table.T)), np.arange(len(table) + 1))


def _check_collection(cases: Any) -> None:
    if hasattr(cases, "toarray"):
        raise InputError("expected a dense table, not a sparse one")
    if isinstance(cases, str | bytes | dict) or not (
        hasattr(cases, "__len__") or hasattr(cases, "__array__")
    ):
        raise InputError(f"expected a list of cases, not a {type(cases).__name__}; put one in [ ]")


def _table(cases: Any) -> np.ndarray:
    # A list with text and numbers would otherwise become all text.
    table = np.asarray(cases, object if isinstance(cases, list | tuple) else None)
    if table.ndim != 2:
        raise InputError(
            f"expected a table shaped (cases, columns), not {table.shape}. Reshape your data, "
            "with one row for each case; sequences need a design such as ngrams(Symbols())"
        )
    if table.size == 0:
        raise InputError(
            f"the table is empty: {table.shape[1]} feature(s) (shape={table.shape}) while a "
            "minimum of 1 is required, and one row"
        )
    return table


def _sequences(cases: Any) -> Steps:
    if hasattr(cases, "columns") or len(cases) == 0:
        raise InputError("expected a list of one or more texts or sequences of symbols")
    for number, case in enumerate(cases):
        if not hasattr(case, "__len__") or len(case) == 0:
            raise InputError(
                f"expected texts or sequences of one or more symbols, but case {number} is "
                f"{case!r:.40}"
            )
    # An accent may be typed as part of its letter, or after it.
    cases = [normalize("NFC", case) if isinstance(case, str) else case for case in cases]
    bounds = np.cumsum([0, *map(len, cases)])
    return Steps([_column(np.fromiter(chain.from_iterable(cases), object, bounds[-1]))], bounds)


def _column(values: np.ndarray) -> np.ndarray:
    """Finite floats if all are numbers, and otherwise text."""
    if values.dtype.kind in "US":
        return values.astype(str).astype(object)
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported; give the real and imaginary parts apart")
    kinds = set(map(type, values)) if values.dtype == object else {values.dtype.type}
    if all(issubclass(kind, str) for kind in kinds):
        return values
    numeric = int | float | np.integer | np.floating | np.bool_
    if not all(issubclass(kind, numeric) for kind in kinds):
        found = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InputError(f"a column must be all text or all numbers, none missing, not {found}")
    numbers = values.astype(float)
    if not np.isfinite(numbers).all():
        raise InputError("expected finite values, but found NaN or infinity")
    return numbers
