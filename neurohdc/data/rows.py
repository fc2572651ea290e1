"""Which rows of a table belong to which trip, and in what order."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .columns import Column
from .labels import spellings
from .resample import refuse_long_span

MAX_TRIPS = 200_000
_JITTER_SECONDS = 2.0
_SHUFFLED_SHARE = 0.25
_RESTART_SHARE = 0.1  # of the time so far, to which a restarted clock falls


class Run(NamedTuple):
    """The rows of one trip in the order of time, and their times."""

    rows: np.ndarray | slice
    time: np.ndarray


def coded(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The distinct names in a column, "" for none, and each row's index into them."""
    texts, codes = column.table.texts(column.number)
    spelled = spellings(zip(texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True))
    names, merged = np.unique([spelled[text] for text in texts], return_inverse=True)
    return names, merged[codes]


def group_rows(keys: list[Column], count: int, whole: bool) -> list[tuple[list[str], np.ndarray]]:
    """The names in ``keys`` and the rows of each trip, in the order of the table.

    Unless ``whole``, rows that are apart in the table are different trips.
    """
    columns = [coded(key) for key in keys]
    group = np.zeros(count, int)
    for key, (names, codes) in zip(keys, columns, strict=True):
        if names[0] == "":
            raise key.table.bad_cell(
                key.number, int(codes.argmin()), "is empty, but every row needs one"
            )
        group = group * len(names) + codes
    if not whole:
        group = np.cumsum(np.diff(group, prepend=group[0]) != 0)
    order = np.argsort(group, kind="stable")
    starts = np.flatnonzero(np.diff(group[order])) + 1
    if len(starts) >= MAX_TRIPS:
        raise InputError(f"{keys[0].table.source}: has more than the limit of {MAX_TRIPS:,} trips")
    parts = sorted(np.split(order, starts), key=lambda rows: rows[0])
    return [([str(names[codes[rows[0]]]) for names, codes in columns], rows) for rows in parts]


def order_rows(time: np.ndarray, rows: np.ndarray, source: str, notes: list[str]) -> list[Run]:
    """Put ``rows`` in the order of ``time``. A clock that starts again starts another trip."""
    time = time[rows] if len(rows) < len(time) else time
    if (unknown := np.isnan(time)).any():
        notes.append(f"{unknown.sum():,} rows without a time left out")
        time, rows = time[~unknown], rows[~unknown]
    if len(rows) == 0:
        raise InputError(f"{source}: its time column is empty")
    refuse_long_span(float(np.ptp(time)), source)
    steps = np.diff(time)
    back = np.flatnonzero(steps < 0)
    if len(back) == 0:
        together = rows[-1] - rows[0] + 1 == len(rows)
        return [Run(slice(rows[0], rows[-1] + 1) if together else rows, _spread(time, notes))]

    restarts = np.empty(0, int)
    if len(back) > _SHUFFLED_SHARE * np.count_nonzero(steps):
        notes.append("the rows are not in the order of time, and were sorted")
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
            notes.append("the table's clock starts again, so each run of it is read as a trip")
    runs = []
    for part in np.split(np.arange(len(rows)), restarts):
        order = part[np.argsort(time[part], kind="stable")]
        runs.append(Run(rows[order], _spread(time[order], notes)))
    return runs


def _spread(time: np.ndarray, notes: list[str]) -> np.ndarray:
    """Where a coarse clock gives many rows the same time, space them evenly."""
    firsts = np.flatnonzero(np.diff(time, prepend=-np.inf))
    if not 1 < len(firsts) < 0.7 * len(time):
        return time
    counts = np.diff(firsts, append=len(time))
    tick = float(np.median(np.diff(time[firsts])))
    if tick < 0.05:
        return time
    notes.append(f"rows share their times, which step by {tick:g} s; they are spaced evenly")
    spans = np.minimum(np.diff(time[firsts], append=np.inf), tick)
    slots = counts.astype(float)
    slots[[0, -1]] = np.maximum(slots[[0, -1]], np.median(counts))  # these two may be partial
    place = np.arange(len(time)) - np.repeat(firsts, counts).astype(float)
    place[: counts[0]] += slots[0] - counts[0]
    return time + place * np.repeat(spans / slots, counts)
