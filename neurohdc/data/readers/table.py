"""The trips in one table: a user's own, or an app's export of one file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..apps import PLAIN
from ..meaning.columns import Column
from ..meaning.leaks import COPY, COUNTER, copies_label, counts_rows
from ..meaning.quantities import Quantity
from ..meaning.selection import default_channels, listed_channels, wanted_names
from ..meaning.understanding import understand
from ..meaning.units import AS_IS, factor, guess_unit, holds_gravity, split_header
from ..notes import Note, of_kind
from ..options import VECTOR_UNITS, ReadOptions
from ..recording import Recording, Signal, to_trip
from ..resample import round_rate
from ..tables.rows import Part, coded
from ..tables.table import Table
from ..trip import Trip

MAX_CLASSES = 1000
_MOST_FRACTIONS, _MOST_WHOLE_NUMBERS = 20, 50  # among the classes of a label that is no quantity


def read_table_trips(table: Table, options: ReadOptions) -> list[Trip]:
    meaning = understand(table, options)
    table, app, log, parts = meaning.table, meaning.app, meaning.log, meaning.parts
    quantities, values = meaning.quantities, meaning.values
    label_names = label_codes = None
    if label := meaning.roles.get("label"):
        label_names, label_codes = coded(label)
        if problem := _no_classes(label, label_names, label_codes):
            if options.label or not meaning.driving:
                raise InputError(
                    f"{table.source}: column {label.header} {problem}; sort its values into "
                    "classes, or name another column with --label"
                )
            log.meanings[label.key] = f"not used: it {problem}"
            log.notes.append(Note(f"{label.header} {problem}", "left out", [label.header]))
            label_names = label_codes = None
        elif label_names[0] == "" and options.blank_label:
            named = [options.blank_label.strip(), *label_names[1:]]
            label_names, merged = np.unique(named, return_inverse=True)
            label_codes = merged[label_codes]
    if options.channels:
        others = listed_channels(meaning.listed, quantities, log, meaning.driving)
    elif app is PLAIN:
        learns = bool(meaning.roles.keys() & {"label", "driver"})
        leak = _leak_test(parts, label_names, label_codes) if learns else lambda values: None
        others = default_channels(table, log, meaning.numbers, leak)
    else:
        others = {}
    if not values and not others:
        causes = "".join(f"; {note}" for note in of_kind(log.notes, "left out"))
        raise InputError(
            f"{table.source}: has no column of numbers that could be a channel{causes}"
        )
    units = {name: _unit(each.columns[0].header) for name, each in others.items()}
    columns, axes = log.describe([table]), _axes(meaning.sensors, others)

    trips = []
    for part in parts:
        recording = Recording(
            part.name,
            table.source,
            {name: Signal(part.time, each[part.rows]) for name, each in values.items()},
            meaning.driving,
            {name: Signal(part.time, each.values[part.rows]) for name, each in others.items()},
            None if label_codes is None else Signal(part.time, label_codes[part.rows]),
            sign_known=app.sign is not None,
            notes=log.notes + table.notes + part.notes,
        )
        trip = to_trip(recording, options.rate or round_rate(meaning.step))
        trip = replace(
            trip, driver=part.driver, car=part.car, columns=columns, units=units, axes=axes
        )
        if label_names is not None and recording.labels is not None:
            trip = with_labels(trip, label_names, recording.labels.values)
        trips.append(trip)
    if label and label_names is not None and label_codes is not None and label_names[0] == "":
        trips = _noting_blanks(trips, label.header, [label_codes[part.rows] for part in parts])
    if options.channels:
        wanted = wanted_names(table, options.channels, quantities | others)
        return [trip.only(wanted) for trip in trips]
    return trips


def _axes(
    sensors: Mapping[str, Quantity], others: Mapping[str, Quantity]
) -> dict[str, tuple[str, float]]:
    """See `Trip.axes`. Without a unit, only gravity can show an accelerometer's."""
    channels, axes = {each.columns[0].key: name for name, each in others.items()}, {}
    for name, (columns, values) in sensors.items():
        si, some = VECTOR_UNITS[name], values[:: len(values) // 5000 + 1]
        shown = guess_unit(si, some, 1) if name == "accel" and holds_gravity(some) else ""
        for axis, column in zip("xyz", columns, strict=True):
            unit = column.unit or shown
            size = 1.0 if unit == si else factor(unit or "", si) if unit else None
            axes[f"{name}_{axis}"] = channels.get(column.key, "") if size else "", size or 1.0
    return axes


def _unit(header: str) -> str:
    return split_header(header.removesuffix(f" [{AS_IS}]"))[1] or ""


def _no_classes(label: Column, names: np.ndarray, codes: np.ndarray) -> str | None:
    """Why the column holds a quantity rather than classes, if it does."""
    if len(names) <= _MOST_FRACTIONS:
        return None
    problem = f"has {len(names):,} different values"
    if len(names) > MAX_CLASSES:
        return f"{problem}, but labels are classes, of which the limit is {MAX_CLASSES:,}"
    try:
        numbers = np.array([float(name.replace(",", ".")) for name in names if name])
    except ValueError:
        return None
    restless = len(names) > _MOST_WHOLE_NUMBERS and np.mean(np.diff(codes) != 0) > 0.25
    if restless or (numbers != np.rint(numbers)).any():
        return f"{problem}, so it is a quantity, but labels are classes"
    return None


def _leak_test(
    parts: Sequence[Part], names: np.ndarray | None, codes: np.ndarray | None
) -> Callable[[np.ndarray], str | None]:
    """Says why a column's values would give the label away, if they would."""

    def in_order(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[part.rows] for part in parts])

    trips = np.repeat(np.arange(len(parts)), [len(part.time) for part in parts])
    labels = None if names is None or codes is None else in_order(codes) - int(names[0] == "")

    def leak(values: np.ndarray) -> str | None:
        values = in_order(values)
        if labels is not None and copies_label(values, labels, trips):
            return COPY
        return COUNTER if counts_rows(values) else None

    return leak


def _noting_blanks(trips: list[Trip], header: str, codes: Sequence[np.ndarray]) -> list[Trip]:
    """``codes`` are those of each trip's rows, and 0 is a blank."""
    blanks = [
        0 if trip.label else np.count_nonzero(own == 0)
        for trip, own in zip(trips, codes, strict=True)
    ]
    note = Note(
        f"{sum(blanks):,} of {sum(map(len, codes)):,} rows have no {header}, and are neither "
        "learned nor scored; if a blank is a class, name it with --blank-label",
        "left out",
        [header],
    )
    pairs = zip(trips, blanks, strict=True)
    return [replace(trip, notes=(*trip.notes, note)) if blank else trip for trip, blank in pairs]


def with_labels(trip: Trip, names: np.ndarray, codes: np.ndarray) -> Trip:
    """One label on every row, or on the first alone, is the trip's."""
    assert trip.sample_labels is not None
    on_first_alone = names[0] == "" and not codes[1:].any()
    if on_first_alone or (codes == codes[0]).all():
        return replace(trip, label=str(names[codes[0]]) or None, sample_labels=None)
    return replace(trip, sample_labels=names[trip.sample_labels])
