"""Speed as it was measured, about once a second, without the faults of a GPS."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...storage import State
from ..phone.mounting import runs
from ..trip import Trip
from .smoothing import running_median

KM_PER_HOUR = 3.6
SLOWEST_FIXES = 3.0
"""Seconds between fixes beyond which a manoeuvre falls between them."""

_STANDING = 2 / KM_PER_HOUR
_FASTEST = 400 / KM_PER_HOUR
_HARDEST_PUSH = 10.0  # m/s²; tyres give no more
_HARDEST_START = 5.0  # m/s², from or to a speed of exactly 0
_STRAY = 2.0  # m/s from the median of five fixes
_LEAST_SUPPORT = 0.2  # of a change of speed, that the one before or after it must show too
_BRIDGED_SECONDS = 30.0
_SHORTEST_STOP = 3.0


@dataclass(frozen=True, eq=False)
class Fixes:
    """Speeds in m/s, at times that are usually ``step`` seconds apart, in a trip's time span."""

    time: np.ndarray
    speed: np.ndarray
    step: float
    start: float
    end: float

    @property
    def _spans(self) -> np.ndarray:
        """The seconds from each fix to the next, or 0 across a gap that is too long to bridge."""
        spans = np.diff(self.time, append=min(self.end, self.time[-1] + self.step))
        spans[0] += min(self.time[0] - self.start, self.step)
        return spans * (spans <= max(_BRIDGED_SECONDS, 3 * self.step))

    @property
    def seconds(self) -> float:
        return float(self._spans.sum())

    def totals(self) -> State:
        spans = self._spans
        speed = np.append((self.speed[1:] + self.speed[:-1]) / 2, self.speed[-1])
        moving = speed >= _STANDING
        metres, seconds = float((spans * speed)[moving].sum()), float(spans[moving].sum())
        stops = [spans[a:b].sum() >= _SHORTEST_STOP for a, b in runs(~moving) if a > 0]
        return {
            "distance_km": round(metres / 1000, 3),
            "moving_seconds": round(seconds, 1),
            "idle_seconds": round(float(spans[~moving].sum()), 1),
            "mean_speed_kmh": round(metres / seconds * KM_PER_HOUR, 1) if seconds else 0.0,
            "top_speed_kmh": round(float(self.speed.max()) * KM_PER_HOUR, 1),
            "stops": int(sum(stops)),
        }

    def _between(self, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each moment the last fix, and whether the next one follows it without a gap."""
        last = np.searchsorted(self.time, time + 1e-6) - 1
        return last, np.append(np.diff(self.time) <= 2.5 * self.step, False)[last]

    def at(self, time: np.ndarray) -> np.ndarray:
        return np.where(self._between(time)[1], np.interp(time, self.time, self.speed), np.nan)

    def change_at(self, time: np.ndarray) -> np.ndarray:
        """Acceleration in m/s², over three fixes: a GPS lags, and then catches up in one.

        A jump between two steady speeds counts as 0.
        """
        change = np.diff(self.speed) / np.diff(self.time)
        around, sign = np.pad(change, 1), np.sign(change)
        support = np.maximum(around[:-2] * sign, around[2:] * sign)
        real = (support >= _LEAST_SUPPORT * np.abs(change)) & (np.abs(change) <= _HARDEST_PUSH)
        three = sliding_window_view(np.pad(change * real, 1), 3)
        steady = np.sort(three, axis=1)[:, 1]
        # Braking can be over within two fixes, which the median alone would halve.
        steady = np.where(change * real < 0, np.minimum(steady, three.mean(axis=1)), steady)
        last, known = self._between(time)
        return np.where(known, np.append(steady, 0)[last], np.nan)


def why_no_speed(trip: Trip) -> str:
    """Why the trip's speed cannot be used, if it has one; else ""."""
    if "speed" not in trip.channels or trip.unit("speed"):
        return ""
    return "speed has no unit; give one, as in --column speed=HEADER:km/h"


def speed_fixes(trip: Trip) -> Fixes | None:
    """None if the trip has no speed in a known unit."""
    if "speed" not in trip.channels or trip.unit("speed") != "m/s":
        return None
    speed = trip.channels["speed"]
    known = (speed >= 0) & (speed < _FASTEST)
    if np.count_nonzero(known) < 2:
        return None
    rows, step = _measured_rows(speed[known], trip)
    time, speed = trip.time[known][rows], speed[known][rows]
    real = ~_false_standstill(time, speed)
    time, speed = time[real], speed[real]
    if len(time) < 2:
        return None
    if step <= SLOWEST_FIXES:
        usual = running_median(speed, 5)
        turns_back = np.diff(speed, prepend=speed[0]) * np.diff(speed, append=speed[-1]) <= 0
        turns_back[[0, -1]] = np.abs(speed[[0, -1]] - speed[[1, -2]]) > _HARDEST_START * step
        sound = ~(turns_back & (np.abs(speed - usual) > _STRAY * step))
        if sound.sum() > 1:
            time, speed = time[sound], speed[sound]
    return Fixes(time, speed, step, trip.time[0], trip.time[0] + trip.seconds)


def _measured_rows(speed: np.ndarray, trip: Trip) -> tuple[np.ndarray, float]:
    """The rows that bring a fix rather than repeat one, at most one a second, and their step."""
    rows, second = np.arange(len(speed)), max(round(trip.rate), 1)
    news = np.flatnonzero(np.diff(speed, prepend=np.nan) != 0)
    apart = round(float(np.quantile(np.diff(news), 0.25))) if len(news) > 10 else second
    if apart <= 0.7 * second:
        return rows[::second], second / trip.rate
    apart = max(apart, second)
    latest = np.searchsorted(news, rows, "right") - 1
    since, until = rows - news[latest], np.append(news[1:], len(rows) + apart)[latest] - rows
    return rows[(since % apart == 0) & (until > apart / 2)], apart / trip.rate


def _false_standstill(time: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """A GPS without a fix can read 0. No car gets into or out of that so quickly."""
    sudden = np.pad(np.abs(np.diff(speed)) > _HARDEST_START * np.diff(time), 1)
    false = np.zeros(len(speed), bool)
    for start, stop in runs(speed == 0):
        ends = [sudden[edge] for edge in (start, stop) if 0 < edge < len(speed)]
        false[start:stop] = bool(ends) and all(ends)
    return false
