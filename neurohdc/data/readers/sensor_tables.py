"""One trip from a table for each sensor, each at its own rate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..apps import PLAIN, App
from ..meaning.columns import (
    Column,
    candidates,
    given_columns,
    named_column,
    role_columns,
    time_column,
)
from ..meaning.positions import Track, follow_track, named_positions
from ..meaning.quantities import ColumnLog, Quantity, choose
from ..meaning.understanding import guess_units
from ..options import ReadOptions
from ..recording import Recording, Signal, to_trip
from ..resample import hold, typical_step
from ..tables.rows import Part, TimedRows, coded, order_rows
from ..tables.table import Table
from ..trip import Trip
from .table import with_labels

Pauses = tuple[np.ndarray, np.ndarray]
"""The clock's times at which it resumed, and the seconds lost before the first and after each."""
NO_PAUSES: Pauses = np.empty(0), np.zeros(1)

_LONGEST_START_UP = 600.0  # seconds; a first GPS fix can be late, or stale
_LONGEST_HOLD = 3.0


def merge_sensors(
    tables: Sequence[Table],
    name: str,
    source: str,
    options: ReadOptions,
    app: App,
    sign: int | None,
    first_notes: Sequence[str] = (),
    pauses: Pauses = NO_PAUSES,
) -> Trip:
    """The stem of each table names its sensor. ``sign`` is the accelerometer's."""
    if options.trip:
        raise InputError(
            f"{source}: is one file for each sensor, with no trip column {options.trip!r}"
        )
    log = ColumnLog(app)
    notes = log.notes
    notes += first_notes
    given = given_columns(tables, options) if tables else {}
    found = candidates(tables, app) | {key: [column] for key, column in given.items()}
    roles = _roles(tables, options, app)
    log.meanings |= {column.key: role for role, column in roles.items()}
    with_places = [table for table in tables if app is PLAIN and len(named_positions(table)) > 1]
    places = with_places[0] if with_places else None
    wanted = [*roles.values(), *(column for each in found.values() for column in each)]
    wanted += (
        [Column(places, number) for number in named_positions(places)] if places is not None else []
    )
    clocks = _clocks(tables, wanted, app, options)
    quantities = choose(found, set(given))

    runs: dict[Table, TimedRows] = {}

    def run(table: Table) -> TimedRows:
        if table not in runs:
            if (clock := clocks[table]) is None:
                raise InputError(f"{table.source}: a time column is missing; name it with --time")
            time = log.read_time(table, clock, None)
            time = time + pauses[1][np.searchsorted(pauses[0], time, "right")]
            (runs[table],) = order_rows(
                time, np.arange(len(time)), table.source, notes, single=True
            )
            notes.extend(table.notes)
        return runs[table]

    def signal(table: Table, values: np.ndarray) -> Signal:
        return Signal(run(table).time, values[run(table).rows])

    signals, track, ground_speed = {}, None, None
    speed = quantities.get("speed")
    if places is not None and clocks[places] and not (speed and speed.columns[0].unit):
        track = follow_track(places, named_positions(places), [_whole(run(places))])
        ground_speed = signal(places, track.speed) if track else None
        if track and ground_speed and not speed:
            signals = {"speed": ground_speed, "heading": signal(places, track.heading)}
            log.note_track(places, track.columns)
    if not (signals or quantities.keys() & {"accel", "linear", "speed"}):
        raise InputError("; ".join([f"{source}: an accelerometer or a speed is missing", *notes]))
    raw = {key: signal(each.columns[0].table, each.values) for key, each in quantities.items()}
    guesses = _units_by_physics(quantities, raw, ground_speed)
    for key, quantity in quantities.items():
        step = np.nan_to_num(typical_step(raw[key].time), nan=1.0)
        values = log.to_si(key, quantity, step, sign, guesses.get(key))
        signals[key] = signal(quantity.columns[0].table, values)
    _refuse_other_clocks(source, {table: each.time for table, each in runs.items()})

    names, codes = coded(roles["label"]) if "label" in roles else (None, None)
    labels = None if codes is None else signal(roles["label"].table, codes)
    recording = Recording(
        name, source, signals, True, {}, labels, sign_known=bool(sign), notes=notes
    )
    trip = replace(
        to_trip(recording, options.rate),
        columns=log.describe(list(runs), with_file=True),
        driver=_only_driver(roles["driver"]) if "driver" in roles else None,
    )
    return trip if names is None or labels is None else with_labels(trip, names, labels.values)


def _roles(tables: Sequence[Table], options: ReadOptions, app: App) -> dict[str, Column]:
    """The label and the driver, from the first table that has each."""
    roles: dict[str, Column] = {}
    for role in ("label", "driver"):
        if tables and (header := getattr(options, role)):
            roles[role] = named_column(tables, header, f"for the {role}")
    for table in tables if app is PLAIN else ():
        usual = role_columns(table, ReadOptions(), by_name=True)
        roles = {role: usual[role] for role in ("label", "driver") if role in usual} | roles
    return roles


def _only_driver(column: Column) -> str | None:
    names = [str(name) for name in coded(column)[0] if name]
    if len(names) > 1:
        raise InputError(
            f"{column.table.source}: column {column.header} names several drivers; "
            "give each recording a folder of its own"
        )
    return names[0] if names else None


def _clocks(
    tables: Sequence[Table], wanted: Sequence[Column], app: App, options: ReadOptions
) -> dict[Table, Column | None]:
    """The time column of each table that is needed. Its other columns are not loaded."""
    clocks = {}
    for table in tables:
        if own := [column.number for column in wanted if column.table is table]:
            clocks[table] = clock = time_column(table, app, options)
            table.load_only([clock.number, *own] if clock else own)
    return clocks


def _whole(run: TimedRows) -> Part:
    return Part("", None, run.rows, run.time, [], None)


def _units_by_physics(
    quantities: Mapping[str, Quantity], raw: Mapping[str, Signal], ground_speed: Signal | None
) -> dict[str, str]:
    """The units that no header gives. The sensors are compared on the fastest one's clock."""
    if all(column.unit for each in quantities.values() for column in each.columns):
        return {}
    clock = max((each.time for each in raw.values()), key=len)

    def held(signal: Signal) -> np.ndarray:
        return hold(signal.time, signal.values.T, clock, _LONGEST_HOLD).T

    together = {key: each._replace(values=held(raw[key])) for key, each in quantities.items()}
    track = None
    if ground_speed:
        track = Track((0, 0), held(ground_speed), np.full(len(clock), np.nan))
    return guess_units(together, [_whole(TimedRows(slice(None), clock))], track)[0]


def _refuse_other_clocks(source: str, times: Mapping[Table, np.ndarray]) -> None:
    """Sensors that miss each other by more than they last do not share a clock."""
    early, late = min(times, key=lambda t: times[t][-1]), max(times, key=lambda t: times[t][0])
    longest = max(float(np.ptp(time)) for time in times.values())
    if times[late][0] - times[early][-1] > max(longest, _LONGEST_START_UP):
        raise InputError(
            f"{source}: {early.stem} ends {times[late][0] - times[early][-1]:,.0f} s before "
            f"{late.stem} starts; the sensors of one recording must share a clock"
        )
