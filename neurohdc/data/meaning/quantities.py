"""The values of the columns that are understood, in SI units, and a log of how."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..apps import PLAIN, App
from ..notes import Note, of_kind
from ..options import QUANTITY_UNITS, VECTOR_UNITS
from ..tables.table import Table
from ..tables.timestamps import Clock, read_clocks, unclear
from .columns import Column, is_position
from .units import guess_unit, holds_gravity

_TOO_FAST_FOR_MPH = 26.0  # m/s. That many km/h, read as mph, would be 150 km/h.
_GUESSED_FROM_SIZE = (*VECTOR_UNITS, "speed", "heading", "yaw_rate")
_POSITION = "not read: a position"
_SIGNS = {"longitudinal": " (forward +)", "lateral": " (left +)", "yaw_rate": " (left +)"}


class Quantity(NamedTuple):
    """One column, or a vector's three, with a value for each row of their table."""

    columns: list[Column]
    values: np.ndarray


def choose(candidates: Mapping[str, Sequence[Column]], given: set[str]) -> dict[str, Quantity]:
    """The quantities that have values, as the table has them, without those that are not needed."""
    chosen: dict[str, Quantity] = {}

    def add(name: str) -> None:
        if (quantity := _best(name, candidates, given)) is not None:
            chosen[name] = quantity

    if any(name.startswith("accel_") for name in given) or "linear_x" not in given:
        add("accel")
    if (
        "accel" in chosen
        and "gravity_x" in candidates
        and not holds_gravity(chosen["accel"].values)
    ):
        chosen["linear"] = chosen.pop("accel")
    if not chosen:
        add("linear")
    if "linear" in chosen:
        add("gravity")
    for name in ("gyro", *(name for name in candidates if name[:-2] not in VECTOR_UNITS)):
        add(name)
    return chosen


def _best(
    name: str, candidates: Mapping[str, Sequence[Column]], given: set[str]
) -> Quantity | None:
    """The first candidate that has at least half as many values as any other."""
    parts = _parts(name)
    alternatives = list(zip(*(candidates.get(part, []) for part in parts), strict=False))
    named = given.intersection(parts)
    if named and not alternatives:
        absent = ", ".join(part for part in parts if part not in candidates)
        source = candidates[min(named)][0].table.source
        raise InputError(f"{source}: {name} needs three axes, but no column is given for {absent}")
    found = [each for columns in alternatives if (each := _read(list(columns), bool(named)))]
    counts = [np.count_nonzero(~np.isnan(each.values)) for each in found]
    pairs = zip(found, counts, strict=True)
    return next((each for each, count in pairs if count and count >= max(counts) / 2), None)


def _parts(name: str) -> list[str]:
    return [f"{name}_{axis}" for axis in "xyz"] if name in VECTOR_UNITS else [name]


def _read(columns: list[Column], named: bool) -> Quantity | None:
    axes = []
    for column in columns:
        values = column.table.numbers(column.number)
        if values is None and (named or column.unit):
            raise InputError(f"{column.table.source}: column {column.header} does not hold numbers")
        if values is None or column.table is not columns[0].table:
            return None
        axes.append(values)
    return Quantity(columns, np.array(axes).T if len(axes) == 3 else axes[0])


class ColumnLog:
    """Converts columns, and keeps what each was taken for and every guess that was made."""

    def __init__(self, app: App) -> None:
        self.meanings: dict[tuple[Table, int], str] = {}
        self.positions: set[int] = set()  # of one table, known by their values
        self.sizes: dict[tuple[Table, int], float] = {}  # what turns a column into SI units
        self.clock: Clock | None = None
        self._app = app
        self.notes: list[str] = [] if app is PLAIN else [Note(f"read as an export of {app.name}")]

    def read_time(
        self,
        table: Table,
        clock: Column | None,
        rate: float | None,
        settle: Callable[[Sequence[Clock]], Clock | None] = lambda clocks: clocks[0],
    ) -> np.ndarray:
        """Seconds for each row, from any origin. ``settle`` picks one of two readings, or none."""
        if clock is not None:
            clocks = read_clocks(table, clock.number, clock.unit, rate)
            if (chosen := clocks[0] if len(clocks) == 1 else settle(clocks)) is None:
                raise unclear(table, clock.number, clocks)
            if not rate or (chosen.seconds % 86400).any():  # dates alone say less than the rate
                self.meanings[clock.key], self.clock = f"time, in {chosen.how}", chosen
                if chosen.guessed or len(clocks) > 1:
                    text = f"{clock.header} is taken to be in {chosen.how}"
                    text += "".join(
                        f"; --column 'time={clock.header}:{other.unit}' reads {other.how}"
                        for other in clocks
                        if other is not chosen
                    )
                    self.notes.append(Note(text, "guessed", ["time"]))
                return chosen.seconds
        if rate is None:
            raise InputError(
                f"{table.source}: a time column is missing; name it with --time, or give the rows "
                "per second with --rate"
            )
        self.notes.append(Note(f"there is no time column; rows are taken to come at {rate:g} Hz"))
        return np.arange(len(table)) / rate

    def to_si(
        self, name: str, quantity: Quantity, step: float, sign: int | None, guess: str | None = None
    ) -> np.ndarray:
        """Convert rows that are ``step`` seconds apart. ``sign`` is the accelerometer's.

        ``guess`` is the unit of columns that name none, if the car's motion has shown it.
        """
        columns, values = quantity
        si = VECTOR_UNITS.get(name) or QUANTITY_UNITS[name]
        if name in ("accel", "gravity"):  # apps write zeros until the sensor has answered
            values[~values.any(axis=1)] = np.nan
        elif name in ("speed", "heading") and self._app.negative_is_invalid:
            values[values < 0] = np.nan
        elif name in ("speed", "heading") and not np.any((values < 0) & (values != -1)):
            values[values == -1] = np.nan  # and -1 without a fix
        if (guess or name in _GUESSED_FROM_SIZE) and not all(column.unit for column in columns):
            guess = guess or guess_unit(si, values, step)
            if guess != si or columns[0].header.lower() != name:  # as `convert` writes them
                self.note_guess(name, columns, guess)
        reverse = sign == -1 and VECTOR_UNITS.get(name) == "m/s²"
        sizes = []
        for part, column in zip(_parts(name), columns, strict=True):
            unit, size = column.unit or guess or si, column.size_in(si, name, guess)
            sizes.append(-size if reverse else size)
            self.sizes[column.key] = sizes[-1]
            how = (
                "" if column.unit else " (assumed)" if unit == si else " (guessed from its values)"
            )
            meaning = f"{part}{_SIGNS.get(part, '')}, in {unit}{how}"
            self.meanings[column.key] = meaning + ", sign reversed" * reverse
        values *= sizes
        return values

    def note_guess(self, name: str, columns: Sequence[Column], unit: str) -> None:
        headers = ", ".join(column.header for column in columns)
        text = f"{headers}: no unit is given; guessed {unit} (--column sets it)"
        if text not in self.notes:
            self.notes.append(Note(text, "guessed", [name]))

    def doubt_speed(self, column: Column, unit: str, speed: np.ndarray) -> None:
        """Mark the guess of a speed that nothing bears out, unless no other unit is plausible."""
        if unit == "km/h" and np.mean(speed > _TOO_FAST_FOR_MPH) > 0.01:
            return
        for note in of_kind(self.notes, "guessed"):
            if note.subjects == ("speed",):
                note.remedy = f"give it, as in --column 'speed={column.header}:km/h'"

    def leave_out_positions(self, table: Table, numbers: set[int]) -> None:
        self.positions |= numbers
        self.meanings |= {(table, number): _POSITION for number in numbers}
        if headers := [table.headers[number] for number in sorted(numbers)]:
            text = f"{', '.join(headers)} are left out: their values are those of a position"
            self.notes.append(Note(text, "left out", headers))

    def note_track(self, table: Table, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.meanings[table, number] = "a position: gives speed and heading, and is dropped"
        text = "speed and heading are computed from the positions, which are then dropped"
        self.notes.append(Note(text, "derived", ["speed", "heading"]))

    def describe(self, tables: Sequence[Table], with_file: bool = False) -> dict[str, str]:
        """For `Trip.columns`."""
        described = {}
        for table in tables:
            for number, header in enumerate(table.headers):
                unused = _POSITION if is_position(table, number) else "not used"
                name = f"{table.stem}: " * with_file + (header or f"column {number + 1}")
                described[name] = self.meanings.get((table, number), unused)
        return described
