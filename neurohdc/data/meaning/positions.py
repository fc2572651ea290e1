"""Positions, known by their values, and the speed and heading that they give."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..resample import longest_step, typical_step
from ..tables.rows import Part
from ..tables.table import Table
from .columns import is_position
from .units import split_header

_METRES_PER_DEGREE = 111_195.0
_FASTEST, _SLOWEST = 150.0, 0.5  # m/s
_ROWS_SEEN, _FEWEST_ROWS = 3000, 10
_MOST_CANDIDATES = 200
_PARKED_METRES = 100.0
_LATITUDE = re.compile(r".*(lat|breite|широт|纬|緯|위도|enlem|szeroko).*|(gps|pos|geo|coord)?y")
_LONGITUDE = re.compile(
    r".*(lon|lng|l(ä|ae)nge|долгот|经|經|経|경도|boylam|długo).*|(gps|pos|geo|coord)?x"
)


class Track(NamedTuple):
    """For each row of a table; NaN where it has no new fix. Heading is clockwise, in rad."""

    columns: tuple[int, int]
    speed: np.ndarray
    heading: np.ndarray


def find_positions(columns: Mapping[int, np.ndarray | None], parts: Sequence[Part]) -> set[int]:
    """The numbers of those ``columns`` that, in pairs, move as a place on a map does.

    A coordinate is in degrees, in whole ten-millionths of one, or in metres on a national grid.
    """
    part = max(parts[:100], key=lambda part: len(part.time))
    count = len(part.time)
    # About one row a second, from all over the trip.
    every = max(round(count / max(part.time[-1] - part.time[0], 1)), count // _ROWS_SEEN)
    seen = slice(None, None, max(min(every, count // (2 * _FEWEST_ROWS)), 1))
    paths = {}
    for number, values in columns.items():
        if values is not None and (path := _path(values[part.rows][seen], part.time[seen])):
            paths[number] = path
    found = set()
    for first, second in combinations(list(paths)[:_MOST_CANDIDATES], 2):
        one, other = paths[first], paths[second]
        parked = second - first == 1 and one.parked and other.parked
        moving = (one.moving or other.moving) and not (one.wanders or other.wanders)
        if one.scale == other.scale and (parked or moving):
            found |= {first, second}
    return found


class _Path(NamedTuple):
    scale: float
    moving: bool
    parked: bool
    wanders: bool


def _path(values: np.ndarray, time: np.ndarray) -> _Path | None:
    """None unless the values could be one coordinate."""
    known = ~np.isnan(values) & (values != 0)  # 0 is "no fix"
    values, time = values[known], time[known]
    if len(values) < _FEWEST_ROWS:
        return None
    size = np.abs(values).max()
    scale = 1 if size <= 360 else 1e-5 if 1e4 < size <= 1e7 else 1e-7 if 1e7 < size < 2e9 else 0
    metres = values * scale * _METRES_PER_DEGREE
    steps, seconds = np.diff(metres), np.maximum(np.diff(time), 1.0)
    speeds = np.abs(steps) / seconds
    if not scale or np.mean(speeds > _FASTEST) > 0.02:
        return None
    if _has_decimals(values * scale, 3):
        return None
    travelled = np.abs(steps[: len(steps) // 5 * 5]).reshape(-1, 5).sum()
    straight = np.abs(np.diff(metres[::5])).sum() > (0.7 if scale == 1 else 0.85) * travelled
    near = np.ptp(metres) < _PARKED_METRES
    return _Path(
        scale,
        moving=bool(straight and speeds.mean() > _SLOWEST),
        parked=bool(
            near and scale == 1 and size > 1 and not _has_decimals(values, 4) and np.ptp(metres) > 0
        ),
        wanders=not (straight or (near and scale == 1)),
    )


def _has_decimals(values: np.ndarray, most: int) -> bool:
    scaled = values * 10**most
    return bool(
        (np.abs(scaled - np.rint(scaled)) < 1e-7 * np.abs(scaled).clip(0, 2e5) + 1e-6).all()
    )


def follow_track(table: Table, positions: Iterable[int], parts: Sequence[Part]) -> Track | None:
    """From the way since a second earlier. None unless latitude and longitude can be told."""
    axes: dict[re.Pattern[str], tuple[int, np.ndarray]] = {}
    for number in sorted(positions):
        name = table.names[number]
        if split_header(table.headers[number])[1] in ("m", "rad") or re.search("[^g]rad$", name):
            continue
        for axis, limit in ((_LATITUDE, 90), (_LONGITUDE, 360)):
            if axis not in axes and axis.fullmatch(name):
                values = table.numbers(number)
                if values is not None and not (np.abs(values) > limit).any():
                    axes[axis] = number, values
                    break
    if len(axes) < 2:
        return None
    (north_column, latitude), (east_column, longitude) = axes[_LATITUDE], axes[_LONGITUDE]
    speed, heading = np.full((2, len(table)), np.nan)
    has_fix = ~np.isnan(latitude + longitude) & ((latitude != 0) | (longitude != 0))
    numbers = np.arange(len(table))
    for part in parts:
        rows, time = numbers[part.rows], part.time
        rows, time = rows[has_fix[rows]], time[has_fix[rows]]
        if len(rows) < 2:
            continue
        # A log that is faster than its GPS repeats each fix. A fix that stays means standing.
        is_new = np.append(True, (np.diff(latitude[rows]) != 0) | (np.diff(longitude[rows]) != 0))
        step = np.nan_to_num(typical_step(time[is_new]), nan=1.0)
        is_new |= time - np.maximum.accumulate(np.where(is_new, time, -np.inf)) > 1.5 * step
        rows, time = rows[is_new], time[is_new]
        before = np.searchsorted(time, time - 0.9, "right") - 1
        seconds = np.where(before < 0, np.nan, time - time[before])
        north = latitude[rows] - latitude[rows[before]]
        east = (longitude[rows] - longitude[rows[before]] + 180) % 360 - 180
        east *= np.cos(np.radians(latitude[rows]))
        found = np.hypot(north, east) * _METRES_PER_DEGREE / seconds
        found[(found > _FASTEST) | (seconds > longest_step(max(step, 1.0)))] = np.nan
        speed[rows] = found
        heading[rows] = np.where(found > 0, np.arctan2(east, north), np.nan)
    return Track((north_column, east_column), speed, heading) if (speed > 0).any() else None


def named_positions(table: Table) -> set[int]:
    return {number for number in range(len(table.headers)) if is_position(table, number)}
