"""The trips in one table: a user's own, or an app's export of one file."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .apps import APPS, PLAIN, App
from .columns import (
    Column,
    candidates,
    find_header,
    given_columns,
    is_position,
    named_column,
    role_column,
    time_column,
    why_not_a_channel,
)
from .options import VECTOR_UNITS, ReadOptions
from .quantities import Quantity, choose, to_si
from .resample import round_rate, typical_step
from .rows import Run, coded, group_rows, order_rows
from .signals import Recording, Signal, to_trip
from .tables import Table
from .timestamps import read_seconds
from .trip import CHANNEL_UNITS, Trip
from .units import split_header

_CAR_MOTION = {"longitudinal", "lateral", "vertical", "yaw_rate"}
_SLOWEST_DRIVE = 5.0  # s between rows; a longer step on a clock without a unit is likelier in ms


def recognise(tables: Sequence[Table]) -> App:
    names = [" ".join(sorted(table.names)) for table in tables]
    for app in APPS:
        if any(re.search(app.signature, each) for each in names) and candidates(tables, app):
            return app
    return PLAIN


def read_table_trips(table: Table, options: ReadOptions) -> list[Trip]:
    app = recognise([table])
    given = given_columns([table], options)
    clock = given.pop("time", None) or time_column(table, app) or time_column(table, PLAIN)
    roles = {
        role: column
        for role in ("label", "driver", "trip")
        if (column := role_column(table, role, options, app is PLAIN))
    }
    found = candidates([table], app) | {name: [column] for name, column in given.items()}
    listed = _listed_columns(table, options)
    if app is not PLAIN and clock:
        needed = [clock, *roles.values(), *(c for each in found.values() for c in each)]
        table.load_only([column.number for column in needed] + listed)
    if app is PLAIN and "trip" not in roles and (column := _trip_called_id(table)):
        roles["trip"] = column

    notes: list[str] = []
    time, clock_unit = _row_times(table, clock, options.rate)
    runs = _find_trips(table, time, roles, timed=clock is not None)
    step = np.median(
        np.nan_to_num([typical_step(run.time) for _, _, run, _ in runs[:100]], nan=np.inf)
    )
    if not np.isfinite(step):
        raise InputError(f"{table.source}: its trips have only one moment in time each")

    quantities = choose(found, set(given))
    driving = app is not PLAIN or _is_drive(quantities, given)
    if driving and "assumed" in clock_unit and step > _SLOWEST_DRIVE and clock:
        raise InputError(
            f"{table.source}: column {clock.header} steps by {step:g} and has no unit; give one, "
            f"as in --column 'time={clock.header}:ms'"
        )
    if not driving:  # nothing is guessed about a table that may be about anything
        quantities = {
            n: q for n, q in quantities.items() if n in CHANNEL_UNITS and (q.unit or n in given)
        }
    understood = {column.number: role for role, column in roles.items()}
    if clock:
        understood[clock.number] = f"time, in {clock_unit}"
    else:
        notes.append(f"there is no time column; rows are taken to come at {options.rate:g} Hz")
    quantities, described = convert_all(quantities, step, app.sign or 1, notes)
    understood |= {column.number: text for column, text in described}
    consumed = {c.number for n, q in quantities.items() if n not in VECTOR_UNITS for c in q.columns}
    others = _other_channels(table, app, listed if options.channels else None, consumed, understood)
    if not quantities and not others:
        raise InputError(f"{table.source}: has no column of numbers that could be a channel")
    if app is not PLAIN:
        notes.insert(0, f"read as an export of {app.name}")

    label_names, label_codes = coded(roles["label"]) if "label" in roles else (None, None)
    columns = {
        h or f"column {at + 1}": understood.get(at, "not used")
        for at, h in enumerate(table.headers)
    }
    units = {name: split_header(table.headers[at])[1] or "" for name, (at, _) in others.items()}
    trips = []
    for name, driver, run, own_notes in runs:
        recording = Recording(
            name,
            table.source,
            {key: Signal(run.time, each.values[run.rows]) for key, each in quantities.items()},
            driving,
            {key: Signal(run.time, values[run.rows]) for key, (_, values) in others.items()},
            None if label_codes is None else Signal(run.time, label_codes[run.rows]),
            sign_known=app.sign is not None,
            notes=notes + table.notes + own_notes,
        )
        trip = to_trip(recording, options.rate or round_rate(float(step)))
        kept = {key: unit for key, unit in units.items() if not (driving and key in CHANNEL_UNITS)}
        trip = replace(trip, driver=driver, columns=columns, units=kept)
        if label_names is not None and recording.labels is not None:
            trip = _labelled(trip, label_names, recording.labels.values)
        trips.append(trip)
    if options.channels:
        wanted = _wanted_channels(table, options.channels, quantities, others)
        trips = [trip.only(wanted) for trip in trips]
    return trips


def convert_all(
    quantities: Mapping[str, Quantity], step: float, sign: int, notes: list[str]
) -> tuple[dict[str, Quantity], list[tuple[Column, str]]]:
    """The quantities in SI units, and how each of their columns was understood."""
    converted, described = {}, []
    for name, quantity in quantities.items():
        converted[name], guessed = to_si(name, quantity, step, sign)
        columns = converted[name].columns
        for column, axis in zip(
            columns, ["_x", "_y", "_z"] if len(columns) == 3 else [""], strict=True
        ):
            reversed_ = ", sign reversed" if sign < 0 and VECTOR_UNITS.get(name) == "m/s²" else ""
            how = " (guessed)" if guessed else ""
            described.append((column, f"{name}{axis}, in {column.unit}{how}{reversed_}"))
        in_si = name in CHANNEL_UNITS and columns[0].unit == CHANNEL_UNITS[name]
        if guessed and not (in_si and name != "speed"):
            headers = ", ".join(column.header for column in columns)
            notes.append(
                f"{headers}: no unit is given; guessed {columns[0].unit} (--column sets it)"
            )
    return converted, described


def _listed_columns(table: Table, options: ReadOptions) -> list[int]:
    """The columns that ``--channels`` names. It may also name channels that are computed."""
    return [
        named_column([table], name, "for a channel").number
        for name in options.channels or ()
        if name.strip().lower() not in CHANNEL_UNITS or find_header(table, name) is not None
    ]


def _wanted_channels(
    table: Table,
    listed: Sequence[str],
    quantities: Mapping[str, Quantity],
    others: Mapping[str, tuple[int, np.ndarray]],
) -> list[str]:
    names = {quantity.columns[0].number: name for name, quantity in quantities.items()}
    names |= {column: name for name, (column, _) in others.items()}
    wanted = []
    for header in listed:
        column = find_header(table, header)
        name = header if column is None else names.get(column, header)
        # A heading itself only tells the route. What it says about the driving is kept.
        wanted += (
            ["longitudinal", "lateral", "yaw_rate"]
            if name == "heading" and name in quantities
            else [name]
        )
    return wanted


def _is_drive(quantities: Mapping[str, Quantity], given: Mapping[str, Column]) -> bool:
    names = quantities.keys()
    if any(name[:-2] in VECTOR_UNITS for name in given) and names & {"accel", "linear"}:
        return True
    beside_speed = names & (_CAR_MOTION | {"accel", "linear", "heading"})
    return bool("speed" in names and beside_speed) or len(names & _CAR_MOTION) > 1


def _trip_called_id(table: Table) -> Column | None:
    """A column called just "id" names trips, unless it numbers the rows."""
    if "id" not in table.names:
        return None
    column = table.names.index("id")
    texts, _ = table.texts(column)
    return Column(table, column) if "" not in texts and 10 * len(texts) <= len(table) else None


def _row_times(table: Table, clock: Column | None, rate: float | None) -> tuple[np.ndarray, str]:
    if clock is not None:
        return read_seconds(table, clock.number, clock.unit)
    if rate is None:
        raise InputError(
            f"{table.source}: a time column is missing; name it with --time, or give the rows per "
            "second with --rate"
        )
    return np.arange(len(table)) / rate, ""


def _find_trips(
    table: Table, time: np.ndarray, roles: Mapping[str, Column], timed: bool
) -> list[tuple[str, str | None, Run, list[str]]]:
    """Each trip's name, driver, rows and notes."""
    keys = [roles[role] for role in ("driver", "trip") if role in roles]
    groups = group_rows(keys, len(table), whole="trip" in roles or _interleaved(keys, len(table)))
    found = []
    for names, rows in groups:
        notes: list[str] = []
        driver = names[0] if "driver" in roles else None
        runs = (
            order_rows(time, rows, table.source, notes) if timed else [Run(rows, time[: len(rows)])]
        )
        found += [(names, driver, run, notes) for run in runs]
    by_trip = Counter(names[-1] for names, _ in groups if "trip" in roles)
    titles = [
        names[-1]
        if names and by_trip[names[-1]] == 1
        else "/".join(names if by_trip else [table.stem, *names])
        for names, *_ in found
    ]
    totals, seen = Counter(titles), Counter[str]()
    trips = []
    for title, (_, driver, run, notes) in zip(titles, found, strict=True):
        seen[title] += 1
        trips.append((f"{title}/{seen[title]}" if totals[title] > 1 else title, driver, run, notes))
    return trips


def _interleaved(keys: Sequence[Column], count: int) -> bool:
    """Whether the drivers take turns row by row, as in a fleet's log sorted by time."""
    return any(np.count_nonzero(np.diff(coded(key)[1])) > count / 10 for key in keys)


def _other_channels(
    table: Table, app: App, listed: list[int] | None, consumed: set[int], understood: dict[int, str]
) -> dict[str, tuple[int, np.ndarray]]:
    """The columns that become channels as they are, by their header in lower case."""
    others: dict[str, tuple[int, np.ndarray]] = {}
    for column, header in enumerate(table.headers):
        is_axis = understood.get(column, "").partition("_")[0] in VECTOR_UNITS
        if is_position(table, column):
            understood[column] = "not read: a position"
        elif column in consumed or (column in understood and not is_axis):
            if column in (listed or ()) and column not in consumed:
                raise InputError(
                    f"{table.source}: column {header} cannot be a channel: "
                    f"it is the {understood[column]}"
                )
        elif app is not PLAIN if listed is None else column not in listed:
            continue
        elif listed is None and (why := why_not_a_channel(table, column)):
            understood[column] = f"not used: {why}"
        elif (values := table.numbers(column)) is None or np.isnan(values).all():
            why = "does not hold numbers" if values is None else "is empty"
            if listed is not None:
                raise InputError(f"{table.source}: column {header} {why}")
            understood[column] = f"not used: it {why}"
        elif header.casefold() in others:
            raise InputError(f"{table.source}: several columns are called {header!r}")
        else:
            others[header.casefold()] = column, values
            understood.setdefault(column, "a channel, as it is")
    return others


def _labelled(trip: Trip, names: np.ndarray, codes: np.ndarray) -> Trip:
    """One label on every row, or on the first alone, is the trip's."""
    assert trip.sample_labels is not None
    on_first_alone = names[0] == "" and not codes[1:].any()
    if on_first_alone or (codes == codes[0]).all():
        return replace(trip, label=str(names[codes[0]]) or None, sample_labels=None)
    return replace(trip, sample_labels=names[trip.sample_labels])
