"""Which of a table's other columns become channels as they are, named by their header."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...errors import InputError
from ..options import VECTOR_UNITS, ReadOptions
from ..tables.table import Table
from ..trip import CHANNEL_UNITS
from .columns import Column, channel_name, find_header, is_as_is, is_position, named_column
from .leaks import left_out
from .quantities import ColumnLog, Quantity
from .units import words

_IDENTIFIED = (
    "trip|journey|drive|driver|ride|session|recording|user|subject|participant|person|device|"
    "vehicle|car|row|sample|record|frame|case|series|run|file|segment|window|booking"
)
# Matched against whole names (`units.split_header`), so that letter case cannot matter.
_NEVER_BY_DEFAULT = {
    "a time": r"(gps|device|sys(tem)?|local|utc|unix|start|end|elapsed|epoch|date)*"
    r"(time(stamp)?|elapsed|epoch|date)(utc|unix|ms|s)?|t|ts|seconds?|secs?|"
    r"ms|millis(econds)?|minute|hour|day|month|year|unix|utc",
    "an id": r"|id|.*(uuid|guid)|idx|(row|sample|time)?index(level\d)?|unnamed\d*|no|nr|vin|step|"
    rf"seq(uence)?|sensorid|({_IDENTIFIED})(id|no|nr|num|number|name|code)?",
    "a label": r"(label|class|style|target|category)(s|id|code|num|number|encoded)?",
}
# Names that only suggest it: reaction_time and muscle_activity are measurements.
_TIME_WORD = re.compile(r".*(time|timestamp|date)s?|(time|elapsed|epoch).*")
_LABEL_WORD = re.compile(
    r".*(label|class|style|target|category|activity)(s|id|code|num|number|encoded)?"
)
_MOST_CODES = 50
_PLACE_WORD = re.compile(r"gps|gnss|geo|pos|coord|koord|loc|lat|lon|\b[xyne]\b")
_NO_NUMBERS = "it does not hold numbers"
_AS_IT_IS = ""  # the unit of a column that is not converted
_ENDS_IN_ID = re.compile(r".*[\s_.-](id|idx)", re.IGNORECASE)


def default_channels(
    table: Table,
    log: ColumnLog,
    numbers: Mapping[int, np.ndarray | None],
    leak: Callable[[np.ndarray], str | None],
) -> dict[str, Quantity]:
    """Every column of numbers that has no other meaning, and is no time, id, position or label.

    ``numbers`` are the columns read so far. ``leak`` says why values would give the label away.
    """
    channels: dict[str, Quantity] = {}
    for column in (Column(table, number) for number in range(len(table.headers))):
        if column.key in log.meanings or is_position(table, column.number):
            continue
        values, as_is = numbers.get(column.number), is_as_is(column.header)
        why = None if as_is else _by_name(column) or _by_name_and_values(column, values)
        if not (why or as_is) and values is not None:
            why = leak(values)
        if why and values is not None and column.header and not np.isnan(values).all():
            log.notes.append(left_out(column.header, why))
        if values is None and column.number in numbers:
            why = why or _NO_NUMBERS
        if why := why or _add(channels, column, values):
            log.meanings[column.key] = f"not used: {why}"
        else:
            log.meanings[column.key] = "a channel, as it is"
    return channels


def listed_columns(table: Table, options: ReadOptions) -> list[Column]:
    """The columns that ``channels`` names. It may also name channels that are computed."""
    return [
        named_column([table], name, "for a channel")
        for name in options.channels or ()
        if name.strip().lower() not in CHANNEL_UNITS or find_header(table, name) is not None
    ]


def listed_channels(
    listed: Sequence[Column], quantities: Mapping[str, Quantity], log: ColumnLog, driving: bool
) -> dict[str, Quantity]:
    """Those of ``listed`` that are not channels already. A phone's axes are kept unaligned."""
    understood = {c.key: name for name, quantity in quantities.items() for c in quantity.columns}
    channels: dict[str, Quantity] = {}
    for column in {column.key: column for column in listed}.values():
        if column.key in understood and understood[column.key] not in VECTOR_UNITS:
            continue
        meaning = None if column.key in understood else log.meanings.get(column.key)
        why = f"it is the {meaning}" if meaning else None
        if column.number in log.positions:
            why = "its values are those of a position"
            if not driving and not _PLACE_WORD.search(" ".join(words(column.header))):
                why = None  # two slow sensors can look like one
        if why := why or _add(channels, column, None):
            raise InputError(
                f"{column.table.source}: column {column.header} cannot be a channel: {why}"
            )
        log.meanings[column.key] = "a channel, as it is"
    return channels


def wanted_names(table: Table, listed: Sequence[str], read: Mapping[str, Quantity]) -> list[str]:
    """The names of the channels that ``listed`` asks for."""
    names = {quantity.columns[0].number: name for name, quantity in read.items()}
    wanted = []
    for header in listed:
        column = find_header(table, header)
        name = header if column is None else names[column]
        # A heading itself only tells the route. What it says about the driving is kept.
        is_heading = name == "heading" and read[name].columns[0].unit != _AS_IT_IS
        wanted += ["longitudinal", "lateral", "yaw_rate"] if is_heading else [name]
    return wanted


def _by_name_and_values(column: Column, values: np.ndarray | None) -> str | None:
    name = column.table.names[column.number]
    timely = any(map(_TIME_WORD.fullmatch, [name, *words(column.header)]))
    if name.startswith("timeto") or (not timely and not _LABEL_WORD.fullmatch(name)):
        return None
    if values is None or np.isnan(values).all():
        return "a time" if timely else "a label"
    known = values[~np.isnan(values)]
    if timely:
        return "a time" if _runs_on(known) else None
    few = len(np.unique(known)) <= min(_MOST_CODES, len(known) // 4 + 1)
    return "a label" if few and np.mean(np.diff(known, prepend=known[:1]) != 0) < 0.25 else None


def _runs_on(values: np.ndarray) -> bool:
    """A clock rises far more often than it falls, or stands, as a trip's start does."""
    steps = np.diff(values)
    return bool(
        np.count_nonzero(steps < 0) <= 0.1 * np.count_nonzero(steps > 0)
        or np.mean(steps != 0) < 0.02
    )


def _by_name(column: Column) -> str | None:
    if _ENDS_IN_ID.fullmatch(column.header):
        return "an id"
    name = column.table.names[column.number]
    return next(
        (why for why, names in _NEVER_BY_DEFAULT.items() if re.fullmatch(names, name)), None
    )


def _add(channels: dict[str, Quantity], column: Column, values: np.ndarray | None) -> str | None:
    """Add the column, or say why not. ``values`` are its numbers, if they are at hand."""
    values = column.table.numbers(column.number) if values is None else values
    if values is None:
        return _NO_NUMBERS
    if np.isnan(values).all():
        return "it is empty"
    if channel_name(column.header) in channels:
        raise InputError(f"{column.table.source}: several columns are called {column.header!r}")
    channels[channel_name(column.header)] = Quantity(
        [Column(column.table, column.number, _AS_IT_IS)], values
    )
    return None
