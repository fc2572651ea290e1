"""The UAH-DriveSet (Romera, Bergasa and Arroyo, ITSC 2016): one folder for each trip."""

import re
from typing import Any

import numpy as np

from ..errors import InputError
from .files import Entry, contents, open_file
from .resample import average, hold, regular_clock
from .trip import RATE, STANDARD_GRAVITY, Trip

_MOTION = "RAW_ACCELEROMETERS.txt"
_GPS = "RAW_GPS.txt"
_VEHICLES = "PROC_VEHICLE_DETECTION.txt"
_LANE = "PROC_LANE_DETECTION.txt"
_MAP = "PROC_OPENSTREETMAP_DATA.txt"
_COLUMNS = {_MOTION: 11, _GPS: 12, _VEHICLES: 5, _LANE: 5, _MAP: 10}
_MAP_ROAD_TYPE_COLUMN = 3

# Seconds for which a stream's last sample still counts. The map is asked about once a minute.
_MAX_AGE = {_MOTION: 2.0, _GPS: 3.0, _VEHICLES: 2.0, _LANE: 2.0, _MAP: 90.0}
_MAX_JUMP_BACK = 60.0
_MAX_EARLY_END = 60.0
_MAX_FILE_BYTES = 2**29
_MAX_MAGNITUDE = 1e10
_KM_PER_HOUR = 1 / 3.6
_MAX_SPEED_FROM_REST = 20 * _KM_PER_HOUR
_MAX_TURN = 0.15  # rad in one sample
_NO_LANE = -9
_TRACKING = 2


def is_uah_stream(name: str) -> bool:
    return name.lower() in map(str.lower, _COLUMNS)


def read_uah_trip(folder: Entry, name: str) -> Trip:
    """Read one trip at 10 Hz. Label, driver and road come from ``name``, if it has them.

    Only the accelerometer file is needed; each other file adds its channels.
    """
    files = _stream_files(folder)
    if _MOTION not in files:
        raise InputError(f"{folder}: {_MOTION} is missing")
    notes = [f"{file} is missing" for file in _COLUMNS if file not in files]
    streams = {name: _read_stream(name, path, notes) for name, path in files.items()}
    _refuse_early_ends(streams, files)
    if _GPS in streams:
        streams[_GPS] = _without_false_standstill(streams[_GPS], notes)

    start = max(streams[name][0, 0] for name in (_MOTION, _GPS) if name in streams)
    clock = regular_clock(start, streams[_MOTION][-1, 0], RATE, files[_MOTION])
    channels = _motion_channels(streams[_MOTION], clock)
    for file, read_channels in _HELD_CHANNELS.items():
        if file in streams:
            for channel, values in read_channels(streams[file]).items():
                channels[channel] = hold(streams[file][:, 0], values, clock, _MAX_AGE[file])

    recorded = ~np.isnan(channels["lateral"] + channels.get("speed", 0))
    if not recorded.all():
        notes.append(f"{np.sum(~recorded) / RATE:.1f} s without motion or GPS data left out")
    return Trip(
        name=name,
        rate=RATE,
        time=clock[recorded],
        channels={channel: values[recorded] for channel, values in channels.items()},
        label=_name_part(name.lower(), r"(normal|aggressive|drowsy)\d?"),
        driver=_name_part(name.upper(), r"(D\d+)"),
        road=_name_part(name.lower(), "(motorway|secondary)"),
        synthetic="synthetic" in name.lower(),
        notes=tuple(notes),
        recorded_rate=RATE,
    )


def _stream_files(folder: Entry) -> dict[str, Entry]:
    present = contents(folder)
    return {name: present[name.lower()] for name in _COLUMNS if name.lower() in present}


def _name_part(name: str, pattern: str) -> str | None:
    found = set(re.findall(rf"(?<![^\W_]){pattern}(?![^\W_])", name))
    return found.pop() if len(found) == 1 else None


def _read_stream(name: str, path: Entry, notes: list[str]) -> np.ndarray:
    """The rows of one file, in the order of time."""
    with open_file(path, _MAX_FILE_BYTES) as stream:
        lines = stream.read().decode("utf-8-sig", "replace").splitlines()
    if not any(line.strip() for line in lines):
        raise InputError(f"{path}: is empty")
    rows = _parse(name, lines)
    if rows is None:
        raise InputError(f"{path}: {_describe_bad_line(name, lines)}")

    behind = np.maximum.accumulate(rows[:, 0]) - rows[:, 0]
    if behind.max() > _MAX_JUMP_BACK:
        row = np.argmax(behind > _MAX_JUMP_BACK)
        raise InputError(f"{path}: time jumps back by {behind[row]:,.0f} s in row {row + 1}")
    if behind.any():
        notes.append(f"{name}: {np.count_nonzero(behind)} rows that go back in time left out")
    return rows[behind == 0]


def _parse(name: str, lines: list[str]) -> np.ndarray | None:
    converters: Any = {_MAP_ROAD_TYPE_COLUMN: lambda text: 0.0} if name == _MAP else None
    try:
        rows = np.loadtxt(lines, ndmin=2, comments=None, converters=converters)
    except ValueError:
        return None
    sound = rows.shape[1] == _COLUMNS[name] and (np.abs(rows) < _MAX_MAGNITUDE).all()
    return rows if sound else None


def _describe_bad_line(name: str, lines: list[str]) -> str:
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    number, _ = next(pair for pair in numbered if _parse(name, [pair[1]]) is None)
    cause = "the file is cut short" if number == numbered[-1][0] > 1 else "the file is garbled"
    # The line is not quoted: it may hold a position.
    return (
        f"line {number} is not {_COLUMNS[name]} values separated by spaces, with decimal points; "
        f"{cause}"
    )


def _refuse_early_ends(streams: dict[str, np.ndarray], files: dict[str, Entry]) -> None:
    ends = {name: rows[-1, 0] for name, rows in streams.items() if name != _MAP}
    first, last = min(ends, key=ends.__getitem__), max(ends, key=ends.__getitem__)
    if ends[last] - ends[first] > _MAX_EARLY_END:
        raise InputError(
            f"{files[first]}: ends at {ends[first]:,.0f} s, but {last} goes on to "
            f"{ends[last]:,.0f} s; the file is cut short"
        )


def _without_false_standstill(gps: np.ndarray, notes: list[str]) -> np.ndarray:
    """The first fixes can read 0 km/h at full speed."""
    moving = np.argmax(gps[:, 1] > 0)
    if moving == 0 or gps[moving, 1] * _KM_PER_HOUR <= _MAX_SPEED_FROM_REST:
        return gps
    notes.append(f"{_GPS}: {moving} first fixes that read 0 km/h left out")
    return gps[moving:]


def _motion_channels(rows: np.ndarray, clock: np.ndarray) -> dict[str, np.ndarray]:
    time, max_age = rows[:, 0], _MAX_AGE[_MOTION]
    vertical, rightward, forward = rows[:, 2:5].T * STANDARD_GRAVITY
    # The sensor ticks evenly and only the log's times jitter, so no step is under one period.
    step = np.maximum(np.diff(time, prepend=time[0]), 1 / RATE)
    turn = np.diff(np.unwrap(rows[:, 10]), prepend=rows[0, 10])
    # The app averaged yaw across its wrap, which leaves wild samples there. The last turn is held.
    sound = np.abs(turn) < _MAX_TURN
    turn = turn[np.maximum.accumulate(np.arange(len(turn)) * sound)]
    averaged = {
        "longitudinal": forward,
        "lateral": -rightward,
        "vertical": vertical,
        "yaw_rate": turn / step,
    }
    # Angles are held: a mean across the wrap at ±π would point backwards.
    held = dict(zip(("roll", "pitch", "yaw"), rows[:, 8:11].T, strict=True))
    return {name: average(time, values, clock, max_age) for name, values in averaged.items()} | {
        name: hold(time, values, clock, max_age) for name, values in held.items()
    }


def _unless_negative(values: np.ndarray) -> np.ndarray:
    return np.where(values < 0, np.nan, values)


def _vehicle_channels(rows: np.ndarray) -> dict[str, np.ndarray]:
    names = ("distance_ahead", "time_to_impact", "vehicles")
    return dict(zip(names, _unless_negative(rows[:, 1:4].T), strict=True))


def _lane_channels(rows: np.ndarray) -> dict[str, np.ndarray]:
    offset, angle, width = np.where(rows[:, 1:4] == _NO_LANE, np.nan, rows[:, 1:4]).T
    tracking = (rows[:, 4] == _TRACKING).astype(float)
    return {
        "lane_offset": offset,
        "lane_angle": angle,
        "lane_width": width,
        "lane_tracking": tracking,
    }


_HELD_CHANNELS = {
    _GPS: lambda rows: {"speed": _unless_negative(rows[:, 1]) * _KM_PER_HOUR},
    _VEHICLES: _vehicle_channels,
    _LANE: _lane_channels,
    _MAP: lambda rows: {"speed_limit": _unless_negative(rows[:, 1]) * _KM_PER_HOUR},
}
