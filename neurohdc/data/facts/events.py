"""Harsh braking, acceleration and cornering."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..trip import STANDARD_GRAVITY
from .motion import Motion
from .smoothing import pieces
from .speed import Fixes

THRESHOLDS = {
    "braking": 0.27 * STANDARD_GRAVITY,
    "acceleration": 0.25 * STANDARD_GRAVITY,
    "cornering": 0.3 * STANDARD_GRAVITY,
    "manoeuvre": 0.22 * STANDARD_GRAVITY,
}
"""In m/s². A manoeuvre is a push whose direction cannot be told."""
KINDS = tuple(THRESHOLDS)

_EDGE = 1.5  # m/s²; an event lasts as long as the push is above this
_SAME_EVENT = 2.0  # s between two pushes of one kind, as in a swerve and back
_TURNING = 0.15  # rad/s; a push at this yaw rate is a bend's
_CONFIRMED = 0.3  # of what the accelerometer felt, that speed or yaw rate must show too
_GPS_LEAD, _GPS_LAG = 1.0, 3.5  # s


class Event(NamedTuple):
    """From ``start`` to ``end`` seconds. ``peak`` is the size of the acceleration, in m/s².

    ``speed_kmh`` is the speed at its start, where that was recorded.
    """

    kind: str
    start: float
    end: float
    peak: float
    speed_kmh: float | None = None


def find_events(motion: Motion, fixes: Fixes | None) -> tuple[tuple[Event, ...], dict[str, float]]:
    """The harsh events in the order of time, and the highest peak of each kind that can be seen."""
    events, hardest = [], {}
    for kind, push in _pushes(motion):
        if np.isnan(push).all():
            continue
        rest = np.nan_to_num(push)
        # Without a gyroscope, an ordinary bend must not pass for a manoeuvre.
        may_be_a_bend = kind == "manoeuvre" and motion.yaw_rate is None
        threshold = THRESHOLDS["acceleration" if may_be_a_bend else kind]
        for start, stop in pieces(push > _EDGE, motion.bounds):
            rows = slice(start, stop)
            if fixes and not _is_confirmed(kind, push, rows, motion, fixes):
                rest[rows] = 0
            elif push[rows].max() >= threshold:
                events.append(_event(kind, push, rows, motion, fixes))
        hardest[kind] = round(max(float(rest.max()), 0.0), 2)
    return _joined(events, directed="level" not in motion.pushes), hardest


def _joined(events: list[Event], directed: bool) -> tuple[Event, ...]:
    """Close pushes of one kind are one event. So are a bend and an undirected push beside it."""
    joined: list[Event] = []
    latest: dict[str, int] = {}
    for event in sorted(events, key=lambda event: event.start):
        group = event.kind if directed else ""
        if group in latest and event.start - (first := joined[latest[group]]).end < _SAME_EVENT:
            kind = first.kind if first.kind == event.kind else "cornering"
            peak = max(first.peak, event.peak)
            joined[latest[group]] = first._replace(kind=kind, end=event.end, peak=peak)
        else:
            latest[group] = len(joined)
            joined.append(event)
    return tuple(joined)


def _pushes(motion: Motion) -> Iterator[tuple[str, np.ndarray]]:
    pushes = motion.pushes
    if "longitudinal" in pushes:
        yield "braking", -pushes["longitudinal"]
        yield "acceleration", pushes["longitudinal"]
    if "lateral" in pushes:
        yield "cornering", np.abs(pushes["lateral"])
    if "level" in pushes:
        level, in_bend = pushes["level"], np.zeros(len(motion.time), bool)
        if motion.yaw_rate is not None:
            for start, stop in pieces(level > _EDGE, motion.bounds):
                in_bend[start:stop] = np.abs(motion.yaw_rate[start:stop]).mean() > _TURNING
            yield "cornering", level * in_bend
        yield "manoeuvre", level * ~in_bend


def _is_confirmed(kind: str, push: np.ndarray, rows: slice, motion: Motion, fixes: Fixes) -> bool:
    """False if speed or yaw rate shows that it was the phone that moved, and not the car."""
    time = motion.time[rows]
    speed = fixes.at(np.arange(time[0] - _GPS_LEAD, time[-1] + _GPS_LAG, 0.5))
    if np.isnan(speed).any():
        return True
    if kind == "cornering":
        yaw_rate = 1.0 if motion.yaw_rate is None else np.abs(motion.yaw_rate[rows]).max()
        return not speed.max() * yaw_rate < _CONFIRMED * push[rows].max()
    speed = -speed if kind == "braking" else speed
    gained = (speed - np.minimum.accumulate(speed)).max()
    return bool(gained >= _CONFIRMED * push[rows].sum() / motion.rate)


def _event(kind: str, push: np.ndarray, rows: slice, motion: Motion, fixes: Fixes | None) -> Event:
    start, end = float(motion.time[rows][0]), float(motion.time[rows][-1]) + 1 / motion.rate
    speed = float(fixes.at(motion.time[rows][:1])[0]) if fixes else np.nan
    kmh = None if np.isnan(speed) else round(speed * 3.6, 1)
    return Event(kind, round(start, 1), round(end, 1), round(float(push[rows].max()), 2), kmh)
