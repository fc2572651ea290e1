"""Exports with one file for each sensor: Sensor Logger, phyphox and their like."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .apps import PHYPHOX, PLAIN, SENSOR_LOGGER, App
from .columns import candidates, given_columns, named_column, recognise, time_column
from .files import Entry, contents, decode, find, folder_name, open_file
from .notes import Note
from .options import ReadOptions
from .quantities import Account, choose
from .resample import typical_step
from .rows import order_rows
from .sensor_files import is_phyphox, sensor_files
from .signals import Recording, Signal, to_trip
from .tables import Table, open_table
from .trip import Trip
from .units import squash

_MAX_METADATA_BYTES = 1 << 20
_LONGEST_START_UP = 600.0  # seconds; a first GPS fix can be late, or stale
_NO_PAUSES = np.empty(0), np.zeros(1)


def read_export(folder: Entry, options: ReadOptions) -> list[Trip]:
    from_phyphox = is_phyphox(folder)
    tables, notes = _sensor_tables(folder, from_phyphox)
    app = PHYPHOX if from_phyphox else recognise(tables)
    if app is PLAIN and find(folder, "metadata.csv") and candidates(tables, SENSOR_LOGGER):
        app = SENSOR_LOGGER
    sign = _sensor_logger_sign(folder, notes) if app is SENSOR_LOGGER else app.sign
    name, pauses = folder_name(folder), _phyphox_pauses(folder)
    return [_merged(tables, name, str(folder), options, app, sign, notes, pauses)]


def read_sensor_tables(tables: list[Table], name: str, source: str, options: ReadOptions) -> Trip:
    """The stem of each table names its sensor."""
    app = recognise(tables)
    return _merged(tables, name, source, options, app, app.sign, [], _NO_PAUSES)


def _merged(
    tables: list[Table],
    name: str,
    source: str,
    options: ReadOptions,
    app: App,
    sign: int | None,
    first_notes: Sequence[str],
    pauses: tuple[np.ndarray, np.ndarray],
) -> Trip:
    for role in ("label", "driver", "trip"):
        if header := getattr(options, role):
            raise InputError(
                f"{source}: is one file for each sensor, with no {role} column {header!r}"
            )
    account = Account(app)
    notes = account.notes
    notes += first_notes
    given = given_columns(tables, options) if tables else {}
    found = candidates(tables, app) | {key: [column] for key, column in given.items()}
    clocks = {}
    for table in tables:
        if own := [c.number for each in found.values() for c in each if c.table is table]:
            if (clock := time_column(table, app, options)) is None:
                raise InputError(f"{table.source}: a time column is missing; name it with --time")
            clocks[table] = clock
            table.load_only([clock.number, *own])
    quantities = choose(found, set(given))
    if not quantities.keys() & {"accel", "linear", "speed"}:
        raise InputError("; ".join([f"{source}: an accelerometer or a speed is missing", *notes]))

    resumed, lost = pauses
    signals, runs = {}, {}
    for key, quantity in quantities.items():
        table = quantity.columns[0].table
        if table not in runs:
            time = account.read_time(table, clocks[table], None)
            time += lost[np.searchsorted(resumed, time, "right")]
            (runs[table],) = order_rows(
                time, np.arange(len(time)), table.source, notes, single=True
            )
            notes += table.notes
        rows, time = runs[table]
        step = np.nan_to_num(typical_step(time), nan=1.0)
        if app.negative_is_invalid and key in ("speed", "heading"):
            quantity.values[quantity.values < 0] = np.nan
        signals[key] = Signal(time, account.to_si(key, quantity, step, sign)[rows])
    _refuse_other_clocks(source, {table: time for table, (_, time) in runs.items()})
    recording = Recording(name, source, signals, True, sign_known=bool(sign), notes=notes)
    columns = account.describe(list(runs), with_file=True)
    return replace(to_trip(recording, options.rate), columns=columns)


def _refuse_other_clocks(source: str, times: Mapping[Table, np.ndarray]) -> None:
    """Sensors that miss each other by more than they last do not share a clock."""
    early, late = min(times, key=lambda t: times[t][-1]), max(times, key=lambda t: times[t][0])
    longest = max(float(np.ptp(time)) for time in times.values())
    if times[late][0] - times[early][-1] > max(longest, _LONGEST_START_UP):
        raise InputError(
            f"{source}: {early.stem} ends {times[late][0] - times[early][-1]:,.0f} s before "
            f"{late.stem} starts; the sensors of one recording must share a clock"
        )


def _sensor_tables(folder: Entry, any_name: bool) -> tuple[list[Table], list[str]]:
    """The tables, and a note for each without rows: the sensor never answered."""
    tables, notes = [], list[str]()
    for file, sensor in sensor_files(contents(folder)).items():
        if sensor:
            with open_file(file) as stream:
                head = stream.read(4096)
            if len(head) == 4096 or len(head.strip(b"\0 \t\r\n").splitlines()) > 1:
                tables.append(open_table(file))
                if squash(tables[-1].stem) != sensor:  # as in run1_gyro
                    tables[-1].stem = sensor
            else:
                notes.append(Note(f"{file.name} is empty", "missing", [sensor]))
        elif any_name:  # the author of a phyphox experiment names its files
            with suppress(InputError):
                tables.append(open_table(file))
    return tables, notes


def _sensor_logger_sign(folder: Entry, notes: list[str]) -> int | None:
    """On iOS, acceleration has the opposite sign unless the app was told to standardise it."""
    facts: dict[str, str] = {}
    if (file := find(folder, "metadata.csv")) is not None:
        with open_file(file, _MAX_METADATA_BYTES) as stream:
            lines = decode(stream.read())[0].lower().splitlines()
        for separator in ",;\t":
            with suppress(csv.Error, StopIteration):
                rows = (
                    [cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)
                )
                names = next(row for row in rows if "platform" in row)
                facts = dict(zip(names, next(row for row in rows if any(row)), strict=False))
    if facts.get("platform") == "android" or facts.get("standardisation") in ("true", "1"):
        return 1
    if facts.get("platform") in ("ios", "ipados"):
        return -1
    text = "no Metadata.csv names the platform, so Android's signs are assumed"
    notes.append(Note(text, "guessed", ["accel"]))
    return None


def _phyphox_pauses(folder: Entry) -> tuple[np.ndarray, np.ndarray]:
    """The app's times at which it resumed, and the seconds lost before the first and after each."""
    if (file := find(folder, "meta/time.csv")) is None:
        return _NO_PAUSES
    try:
        table = open_table(file)
        event, own, real = (
            named_column([table], name, "").number
            for name in ("event", "experiment time", "system time")
        )
        texts, codes = table.texts(event)
        own_time, real_time = table.numbers(own), table.numbers(real)
    except InputError as error:
        raise InputError(f"{error}; without it, pauses cannot be told") from error
    starts = np.array([text.strip().lower() == "start" for text in texts])[codes]
    if own_time is None or real_time is None or not starts.any():
        return _NO_PAUSES
    lost = (real_time - own_time)[starts]
    return own_time[starts][1:], np.nan_to_num(lost - lost[0])
