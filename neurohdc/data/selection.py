"""Which of a table's other columns become channels as they are, named by their header."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..errors import InputError
from .columns import Column, find_header, is_position, named_column
from .options import VECTOR_UNITS, ReadOptions
from .quantities import Account, Quantity
from .tables import Table
from .trip import CHANNEL_UNITS

_IDENTIFIED = (
    "trip|journey|drive|driver|ride|session|recording|user|subject|participant|person|device|"
    "vehicle|car|row|sample|record|frame|case|series|run|file|segment|window|booking"
)
# Matched against whole names (`units.split_header`), so that letter case cannot matter.
_NEVER_BY_DEFAULT = {
    "a time": r"(?!timeto).*(time|elapsed|epoch).*|(.*start|.*end|utc)?date|t|ts|seconds?|secs?|"
    r"ms|millis(econds)?|minute|hour|day|month|year|unix|utc",
    "an id": r"|id|.*(uuid|guid)|idx|(row|sample|time)?index(level\d)?|unnamed\d*|no|nr|vin|step|"
    rf"seq(uence)?|sensorid|({_IDENTIFIED})(id|no|nr|num|number|name|code)?",
    "a label": r".*(label|class|style|target|category|activity)(s|id|code|num|number|encoded)?",
}
_AS_IT_IS = ""  # the unit of a column that is not converted
_ENDS_IN_ID = re.compile(r".*[\s_.-](id|idx)", re.IGNORECASE)


def default_channels(table: Table, account: Account) -> dict[str, Quantity]:
    """Every column of numbers that has no other meaning, and is no time, id, position or label."""
    channels: dict[str, Quantity] = {}
    for column in (Column(table, number) for number in range(len(table.headers))):
        if column.key in account.meanings or is_position(table, column.number):
            continue
        if why := _what_else(column) or _add(channels, column):
            account.meanings[column.key] = f"not used: {why}"
        else:
            account.meanings[column.key] = "a channel, as it is"
    return channels


def listed_columns(table: Table, options: ReadOptions) -> list[Column]:
    """The columns that ``channels`` names. It may also name channels that are computed."""
    return [
        named_column([table], name, "for a channel")
        for name in options.channels or ()
        if name.strip().lower() not in CHANNEL_UNITS or find_header(table, name) is not None
    ]


def listed_channels(
    listed: Sequence[Column], quantities: Mapping[str, Quantity], account: Account
) -> dict[str, Quantity]:
    """Those of ``listed`` that are not channels already. A phone's axes are kept unaligned."""
    understood = {c.key: name for name, quantity in quantities.items() for c in quantity.columns}
    channels: dict[str, Quantity] = {}
    for column in {column.key: column for column in listed}.values():
        if column.key in understood and understood[column.key] not in VECTOR_UNITS:
            continue
        meaning = None if column.key in understood else account.meanings.get(column.key)
        if why := f"it is the {meaning}" if meaning else _add(channels, column):
            raise InputError(
                f"{column.table.source}: column {column.header} cannot be a channel: {why}"
            )
        account.meanings[column.key] = "a channel, as it is"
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


def _what_else(column: Column) -> str | None:
    if _ENDS_IN_ID.fullmatch(column.header):
        return "an id"
    name = column.table.names[column.number]
    return next(
        (why for why, names in _NEVER_BY_DEFAULT.items() if re.fullmatch(names, name)), None
    )


def _add(channels: dict[str, Quantity], column: Column) -> str | None:
    """Add the column, or say why not."""
    values = column.table.numbers(column.number)
    if values is None:
        return "it does not hold numbers"
    if np.isnan(values).all():
        return "it is empty"
    if column.header.casefold() in channels:
        raise InputError(f"{column.table.source}: several columns are called {column.header!r}")
    channels[column.header.casefold()] = Quantity(
        [Column(column.table, column.number, _AS_IT_IS)], values
    )
    return None
