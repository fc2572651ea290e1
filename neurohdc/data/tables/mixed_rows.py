"""Logs in which the rows of several vehicles or devices take turns."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ...errors import InputError
from ..meaning.columns import Column
from ..meaning.quantities import Quantity
from .rows import Part, coded
from .table import Table

_SOURCE = re.compile(
    r"(vehicle|veh|car|truck|bus|taxi|device|tracker|phone|asset|fahrzeug)"
    r"(id|no|nr|num|number|name|code)?|vin|imei|(licen[cs]e|number)?plate"
)
_MIXED_SHARE = 0.25
_ROWS_SEEN, _ROWS_FOR_EACH = 5000, 10
_ROUGHER = 3  # the steps between sources, against those within one


def mixed_source(
    table: Table,
    free: Sequence[int],
    numbers: Mapping[int, np.ndarray | None],
    time: np.ndarray,
    parts: Sequence[Part],
    quantities: Mapping[str, Quantity],
) -> Column | None:
    """The column that names each row's vehicle, if vehicles are mixed within a trip.

    ``numbers`` holds some of the ``free`` columns, and None for those of text.
    Rows that are mixed, but not told apart by a column with such a name, are refused.
    """
    part = max(parts[:100], key=lambda part: len(part.time))
    if len(part.time) < 2 * _ROWS_FOR_EACH:
        return None
    rows = np.arange(len(table))[part.rows]
    for number in free:
        if _SOURCE.fullmatch(table.names[number]):
            names, codes = coded(Column(table, number))
            returns = np.count_nonzero(np.diff(codes[rows])) >= len(names) + _ROWS_FOR_EACH
            if returns and _ROWS_FOR_EACH * len(names) <= len(table):
                return Column(table, number)

    middle = max(len(rows) - _ROWS_SEEN, 0) // 2
    rows = rows[middle : middle + _ROWS_SEEN]
    shares_times = np.mean(np.diff(time[rows]) == 0) > 0.3
    keys = [at for at, values in numbers.items() if values is None or shares_times]
    signals = [each.values for each in quantities.values() if each.values.ndim == 1]
    signals = signals or [each for each in numbers.values() if each is not None]
    for number in keys:
        values = numbers[number]
        codes = _text_codes(table, number)[rows] if values is None else values[rows]
        takes_turns = np.mean(np.diff(codes) != 0) > _MIXED_SHARE
        if not takes_turns or _ROWS_FOR_EACH * len(np.unique(codes)) > len(rows):
            continue
        apart = rows[np.argsort(codes, kind="stable")]
        own_clocks = shares_times and np.mean(np.diff(time[apart]) == 0) < 0.01
        smoother = any(
            _roughness(each[rows]) > _ROUGHER * _roughness(each[apart]) > 0 for each in signals
        )
        # A number may also count the rows within each second.
        if (own_clocks or smoother) if values is None else (own_clocks and smoother):
            header = table.headers[number]
            raise InputError(
                f"{table.source}: holds several recordings at once, which column {header} "
                f"tells apart; name it with --trip '{header}'"
            )
    if shares_times and "speed" in quantities:
        speed = quantities["speed"].values[rows]
        if any(_roughness(speed) > 3 * _ROUGHER * _roughness(speed[::n]) > 0 for n in (2, 3, 4)):
            raise InputError(
                f"{table.source}: rows with the same time have different speeds; if it holds "
                "several vehicles, name their column with --trip"
            )
    return None


def _text_codes(table: Table, number: int) -> np.ndarray:
    try:
        return table.texts(number)[1]
    except InputError:  # lists, or bytes
        return np.zeros(len(table), int)


def _roughness(values: np.ndarray) -> float:
    steps = np.abs(np.diff(values[~np.isnan(values)]))
    return float(steps.mean()) if len(steps) else 0.0
