"""Tables with one row for each reading: its time, what was read, the value and perhaps a unit."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ...errors import InputError
from ..meaning.columns import Column
from ..notes import Note
from .rows import coded, group_rows, order_rows
from .table import Table

_KEY = re.compile(
    r"(pid|signal|sensor|variable|param(eter)?|channel|metric|measure(ment)?|quantity|tag|key|"
    r"field|item|feature|type|messgr(ö|oe)sse)(name|id|type)?|name|description"
)
_VALUE = re.compile(r"(signal|sensor|pid|measured)?(value|val|reading)|(mess)?wert|valeur|valore?")
_UNIT = re.compile(r"units?|uom|einheit|unit[éeà]|unidade?")
_MOST_QUANTITIES, _MOST_CELLS = 5000, 500_000_000


def long_columns(table: Table, taken: set[int]) -> tuple[int, int, int | None] | None:
    """The columns of the names, the values and the units, if it is such a table."""
    free = [at for at in range(len(table.headers)) if at not in taken]
    key, value, unit = (
        next((at for at in free if pattern.fullmatch(table.names[at])), None)
        for pattern in (_KEY, _VALUE, _UNIT)
    )
    if key is None or value is None or (table.numbers(key) is not None and unit is None):
        return None
    return (key, value, unit) if 1 < len(table.texts(key)[0]) <= len(table) / 2 else None


def take_turns(table: Table, key: int, time: np.ndarray) -> bool:
    """Quantities are read side by side. Names that follow each other are states, or labels."""
    names, codes = table.texts(key)
    changes = np.count_nonzero(np.diff(codes[np.argsort(time, kind="stable")]))
    return bool(changes > max(len(names), len(codes) / 100))


def widen(
    table: Table,
    columns: tuple[int, int, int | None],
    time: np.ndarray,
    roles: Mapping[str, Column],
) -> Table:
    """A column for each quantity, on the rows of the commonest. A reading goes to the nearest."""
    key, value, unit = columns
    names, codes = coded(Column(table, key))
    keys = {role: column for role, column in roles.items() if role != "label"}
    anchors, places, count = [], np.full(len(table), -1), 0
    for _, rows in group_rows(keys, len(table), turns=False):
        rows = rows[~np.isnan(time[rows])]
        if len(rows) == 0:
            continue
        own = rows[codes[rows] == np.bincount(codes[rows]).argmax()]
        if len(order_rows(time, own, table.source, [])) > 1:
            raise InputError(
                f"{table.source}: its clock starts again; name the column of its trips with --trip"
            )
        own = own[np.argsort(time[own], kind="stable")]
        moments = time[own]
        if np.count_nonzero(np.diff(moments) == 0) > 0.3 * len(own):
            # The clock is coarser than the readings, so their order has to tell.
            nearest = (np.searchsorted(np.sort(own), rows, "right") - 1).clip(0)
        else:
            nearest = np.searchsorted((moments[1:] + moments[:-1]) / 2, time[rows])
        places[rows] = count + nearest
        anchors.append(own)
        count += len(own)
    if not count:
        raise InputError(f"{table.source}: its time column is empty")
    if len(names) > _MOST_QUANTITIES or len(names) * count > _MOST_CELLS:
        raise InputError(
            f"{table.source}: column {table.headers[key]} names {len(names):,} quantities; the "
            f"limit is {_MOST_QUANTITIES:,}, and {_MOST_CELLS:,} cells once each has a column"
        )

    kept = [at for at in range(len(table.headers)) if at not in columns]
    headers = [table.headers[at] for at in kept]
    cells = [table.cells(at).take(np.concatenate(anchors)) for at in kept]
    units, unit_codes = table.texts(unit) if unit is not None else ([""], 0 * codes)
    by_name = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for rows in sorted((rows for rows in by_name if len(rows)), key=lambda rows: rows[0]):
        name, rows = str(names[codes[rows[0]]]), rows[places[rows] >= 0]
        spelled = sorted({units[code].strip() for code in np.unique(unit_codes[rows])} - {""})
        if len(spelled) > 1:
            raise InputError(f"{table.source}: {name} comes in both {spelled[0]} and {spelled[1]}")
        source = np.full(count, -1)
        source[places[rows]] = rows
        headers.append(f"{name} ({spelled[0]})" if spelled else name)
        cells.append(table.cells(value).take(pa.array(source, mask=source < 0)))
    wide = Table(table.source, table.stem, headers, lambda wanted, _: {n: cells[n] for n in wanted})
    text = f"each row is one reading, so each {table.headers[key]} was given a column"
    wide.notes += [*table.notes, Note(text, "mended", [table.headers[key]])]
    return wide
