"""Which rows of a table belong to which trip, and in what order."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..labels import spellings
from ..meaning.columns import Column
from ..notes import Note
from .table import Table

MAX_TRIPS = 200_000
_JITTER_SECONDS = 2.0
_MIXED_SHARE = 0.1
_SHUFFLED_SHARE = 0.25
_RESTART_SHARE = 0.1  # of the time so far, to which a restarted clock falls


class TimedRows(NamedTuple):
    """The rows of one trip in the order of time, and their times."""

    rows: np.ndarray | slice
    time: np.ndarray


class Part(NamedTuple):
    """One trip's share of a table."""

    name: str
    driver: str | None
    rows: np.ndarray | slice
    time: np.ndarray
    notes: list[str]
    car: str | None


def split_trips(
    table: Table, time: np.ndarray, roles: Mapping[str, Column], timed: bool
) -> list[Part]:
    """Unless ``timed``, ``time`` only counts the rows."""
    keys = {role: roles[role] for role in ("driver", "vehicle", "trip") if role in roles}
    groups = group_rows(keys, len(table))
    trip_ids = Counter(names.get("trip") for names, _ in groups)
    parts = []
    for names, rows in groups:
        if "trip" not in names:
            name = "/".join([table.stem, *names.values()])
        else:  # drivers may each number their trips from 1
            name = names["trip"] if trip_ids[names["trip"]] == 1 else "/".join(names.values())
        notes: list[str] = []
        runs = (
            order_rows(time, rows, table.source, notes)
            if timed
            else [TimedRows(rows, time[: len(rows)])]
        )
        parts += [
            Part(name, names.get("driver"), *run, notes, names.get("vehicle")) for run in runs
        ]
    totals, seen = Counter(part.name for part in parts), Counter[str]()
    for at, part in enumerate(parts):
        seen[part.name] += 1
        if totals[part.name] > 1:
            parts[at] = part._replace(name=f"{part.name}/{seen[part.name]}")
    return parts


def coded(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The distinct names in a column, "" for none, and each row's index into them."""
    texts, codes = column.table.texts(column.number)
    spelled = spellings(zip(texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True))
    names, merged = np.unique([spelled[text] for text in texts], return_inverse=True)
    return names, merged[codes]


def group_rows(
    keys: Mapping[str, Column], count: int, turns: bool = True
) -> list[tuple[dict[str, str], np.ndarray]]:
    """The names and the rows of each trip, in the order of the table."""
    if not keys:
        return [({}, np.arange(count))]
    columns = {role: coded(column) for role, column in keys.items()}
    group = np.zeros(count, int)
    for role, (names, codes) in columns.items():
        if names[0] == "":
            table, number = keys[role].key
            raise table.bad_cell(number, int(codes.argmin()), f"is no {role}; every row needs one")
        group = group * len(names) + codes
    changes = np.diff(group, prepend=group[0]) != 0
    # Each turn of a driver is a trip, unless the drivers' rows are mixed, as in a log of a fleet.
    if turns and list(keys) == ["driver"] and changes.mean() < _MIXED_SHARE:
        group = np.cumsum(changes)
    order = np.argsort(group, kind="stable")
    starts = np.flatnonzero(np.diff(group[order])) + 1
    if len(starts) >= MAX_TRIPS:
        source = next(iter(keys.values())).table.source
        raise InputError(f"{source}: has more than the limit of {MAX_TRIPS:,} trips")
    return [
        ({role: str(names[codes[rows[0]]]) for role, (names, codes) in columns.items()}, rows)
        for rows in sorted(np.split(order, starts), key=lambda rows: rows[0])
    ]


def order_rows(
    time: np.ndarray, rows: np.ndarray, source: str, notes: list[str], single: bool = False
) -> list[TimedRows]:
    """Put ``rows`` in the order of ``time``. Unless ``single``, a restarted clock starts a trip."""
    time = time[rows] if len(rows) < len(time) else time
    if (unknown := np.isnan(time)).any():
        notes.append(Note(f"{unknown.sum():,} rows without a time left out", "left out", ["time"]))
        time, rows = time[~unknown], rows[~unknown]
    if len(rows) == 0:
        raise InputError(f"{source}: its time column is empty")
    steps = np.diff(time)
    back = np.flatnonzero(steps < 0)
    if len(back) == 0:
        together = rows[-1] - rows[0] + 1 == len(rows)
        return [TimedRows(slice(rows[0], rows[-1] + 1) if together else rows, _spread(time, notes))]

    restarts = np.empty(0, int)
    if single or len(back) > _SHUFFLED_SHARE * np.count_nonzero(steps):
        notes.append(Note("the rows are not in the order of time, and were sorted", "mended"))
    else:
        jumps = back[steps[back] < -max(_JITTER_SECONDS, 3 * np.median(np.abs(steps)))]
        restarts = jumps + 1
        restarted = time[restarts] - time.min() <= _RESTART_SHARE * (time[jumps] - time.min())
        restarted &= np.diff(restarts, append=len(time)) > 2  # not just a stray row
        if not restarted.all():
            at = jumps[restarted.argmin()]
            raise InputError(
                f"{source}: time jumps back by {-steps[at]:,.6g} s in row {rows[at + 1] + 1} below "
                "the header; if the table holds several trips, name their column with --trip"
            )
        if len(restarts):
            text = "the table's clock starts again, so each run of it is read as a trip"
            notes.append(Note(text, "guessed", ["trip"]))
    runs = []
    for part in np.split(np.arange(len(rows)), restarts):
        order = part[np.argsort(time[part], kind="stable")]
        runs.append(TimedRows(rows[order], _spread(time[order], notes)))
    return runs


def coarse_tick(time: np.ndarray) -> float:
    """The step of a clock that gives many rows the same time, or 0 for any other."""
    changes = time[1:] != time[:-1]
    if not 1 < np.count_nonzero(changes) + 1 < 0.7 * len(time):
        return 0.0
    tick = float(np.median(np.diff(time)[changes]))
    return tick if tick >= 0.05 else 0.0


def _spread(time: np.ndarray, notes: list[str]) -> np.ndarray:
    """Where a coarse clock gives many rows the same time, space them evenly."""
    if not (tick := coarse_tick(time)):
        return time
    firsts = np.flatnonzero(np.append(True, time[1:] != time[:-1]))
    counts = np.diff(firsts, append=len(time))
    text = f"rows share their times, which step by {tick:g} s; they are spaced evenly"
    notes.append(Note(text, "guessed", ["time"]))
    spans = np.minimum(np.diff(time[firsts], append=np.inf), tick)
    slots = counts.astype(float)
    slots[[0, -1]] = np.maximum(slots[[0, -1]], np.median(counts))  # these two may be partial
    place = np.arange(len(time)) - np.repeat(firsts, counts).astype(float)
    place[: counts[0]] += slots[0] - counts[0]
    return time + place * np.repeat(spans / slots, counts)
