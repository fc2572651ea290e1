"""Columns that would give a label away without measuring anything, known by their values."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..notes import Note
from ..trip import CHANNEL_UNITS, Trip

COPY, COUNTER = "a copy of the label", "a row counter or a clock"
_NEARLY_ALL = 0.99
_FEWEST_ROWS, _MOST_ROWS = 20, 20_000
_FEWEST_CASES, _MOST_CODES = 4, 1000


def left_out(header: str, why: str) -> Note:
    return Note(f"{header} is left out: {why} (--channels can name it)", "left out", [header])


def counts_rows(values: np.ndarray) -> bool:
    """Whether values in the order of time only ever go on, by whole steps or at a steady pace."""
    values = values[:_MOST_ROWS]
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < _FEWEST_ROWS:
        return False
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
        steps = -steps
    forward = steps[steps >= 0]  # it may start again, with each trip or as it overflows
    if len(forward) < 0.9 * len(steps) or np.count_nonzero(forward) < _FEWEST_ROWS / 2:
        return False
    if len(forward) < len(steps) and np.median(steps[steps < 0]) > -5 * forward.mean():
        return False
    if np.mean(forward > 0) >= _NEARLY_ALL and (forward == np.rint(forward)).all():
        return True
    ticks = np.flatnonzero(forward)
    pace = forward[ticks[1:]] / np.diff(ticks)
    return bool(np.mean(np.abs(pace / np.median(pace) - 1) < 0.15) > 0.9)


def copies_label(values: np.ndarray, labels: np.ndarray, trips: np.ndarray) -> bool:
    """Whether the values are codes for the classes, for groups of them, or for parts of them.

    ``labels`` and ``trips`` number each row's class and trip. A class below 0 is none.
    """
    every = len(values) // (10 * _MOST_ROWS) + 1
    values, labels, trips = values[::every], labels[::every], trips[::every]
    known = labels >= 0
    if known.sum() < _FEWEST_CASES or len(np.unique(values[:_MOST_ROWS:5])) > _MOST_CODES:
        return False
    values, labels, trips = values[known], labels[known], trips[known]
    distinct, codes = np.unique(values, return_inverse=True)  # an empty cell is a code too
    classes, labels = np.unique(labels, return_inverse=True)
    if min(len(distinct), len(classes)) < 2 or max(len(distinct), len(classes)) > _MOST_CODES:
        return False
    if 2 * len(distinct) > len(values):  # a code comes up more than once
        return False
    counts = np.bincount(labels * len(distinct) + codes, minlength=len(classes) * len(distinct))
    counts = counts.reshape(len(classes), -1)
    if (counts.max(axis=1) >= _NEARLY_ALL * counts.sum(axis=1)).all():
        return len(set(counts.argmax(axis=1))) > 1
    # Several codes for one class: they change only between episodes, and come up again.
    between = (np.diff(labels) != 0) | (np.diff(trips) != 0)
    steady = np.count_nonzero(np.diff(codes)[~between]) <= (1 - _NEARLY_ALL) * len(codes) / 10
    decisive = (counts.max(axis=0) >= _NEARLY_ALL * counts.sum(axis=0)).all()
    return bool(steady and decisive and len(distinct) <= (between.sum() + 1) / 1.5)


def without_label_copies(trips: Sequence[Trip], kept: Collection[str] | None = None) -> list[Trip]:
    """Leave out what copies the label across files, each of which has only one label.

    Nothing is left out if the user chose the ``kept`` channels.
    """
    labelled = [trip for trip in trips if trip.label and trip.columns]
    classes, labels = np.unique([trip.label or "" for trip in labelled], return_inverse=True)
    if kept or len(classes) < 2:
        return list(trips)
    copies = []
    for name in labelled[0].channels.keys() - CHANNEL_UNITS.keys():
        if all(name in t.channels and np.ptp(t.channels[name]) == 0 for t in labelled):
            values = np.array([trip.channels[name][0] for trip in labelled])
            if copies_label(values, labels, np.arange(len(labelled))):
                copies.append(name)
    return [_without(trip, sorted(trip.channels.keys() & copies)) for trip in trips]


def _without(trip: Trip, copies: Sequence[str]) -> Trip:
    if not copies:
        return trip
    return replace(
        trip,
        channels={name: each for name, each in trip.channels.items() if name not in copies},
        notes=(*trip.notes, *(left_out(name, COPY) for name in copies)),
        columns={
            header: f"not used: {COPY}" if header.casefold() in copies else meaning
            for header, meaning in trip.columns.items()
        },
    )
