"""The UAH-DriveSet (Romera, Bergasa and Arroyo, ITSC 2016): one folder for each trip."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping

import numpy as np

from ...errors import InputError
from ...parallel import thread_map
from ..notes import Note
from ..resample import average, hold, regular_clock
from ..trip import RATE, STANDARD_GRAVITY, Trip
from .files import AnyPath, Leftovers, contents, decode, folder_name, open_file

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


def uah_leftovers(folder: AnyPath, entries: Mapping[str, AnyPath]) -> Leftovers | None:
    if not any(map(is_uah_stream, entries)):
        return None
    verdict = "DriveSafe's own output, which is never an input"
    return {
        entry: verdict if re.fullmatch(r"(semantic|events)_.*\.txt", name) else ""
        for name, entry in entries.items()
        if not is_uah_stream(name)
    }


def read_uah_trip(folder: AnyPath) -> Trip:
    """Read one trip at 10 Hz. Label, driver and road come from the folder's name, if it has them.

    Only the accelerometer file is needed; each other file adds its channels.
    """
    name, present = folder_name(folder), contents(folder)
    files = {file: present[file.lower()] for file in _COLUMNS if file.lower() in present}
    if _MOTION not in files:
        raise InputError(f"{folder}: {_MOTION} is missing")
    notes: list[str] = [
        Note(f"{file} is missing", "missing", [file]) for file in _COLUMNS if file not in files
    ]
    texts = {file: _read_text(path) for file, path in files.items()}
    streams = {}
    for file, rows in zip(files, thread_map(lambda f: _parse(f, texts[f]), [*files]), strict=True):
        if rows is None:
            raise InputError(f"{files[file]}: {_describe_bad_line(file, texts[file])}")
        streams[file] = _in_order_of_time(file, files[file], rows, notes)
    _refuse_early_ends(streams, files)
    if _GPS in streams:
        streams[_GPS] = _without_false_standstill(streams[_GPS], notes)

    start = max(streams[name][0, 0] for name in (_MOTION, _GPS) if name in streams)
    clock = regular_clock(start, streams[_MOTION][-1, 0], RATE, files[_MOTION])
    channels = _motion_channels(streams[_MOTION], clock)
    for file, read_channels in _HELD_CHANNELS.items():
        if file in streams:
            channels |= _onto_clock(hold, file, streams[file], read_channels(streams[file]), clock)

    recorded = ~np.isnan(channels["lateral"] + channels.get("speed", 0))
    if not recorded.all():
        text = f"{np.sum(~recorded) / RATE:.1f} s without motion or GPS data left out"
        notes.append(Note(text, "left out", ["time"]))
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


def _name_part(name: str, pattern: str) -> str | None:
    found = set(re.findall(rf"(?<![^\W_]){pattern}(?![^\W_])", name))
    return found.pop() if len(found) == 1 else None


def _read_text(path: AnyPath) -> bytes:
    with open_file(path, _MAX_FILE_BYTES) as stream:
        text = stream.read()
    if not text.isascii():
        text = decode(text)[0].encode()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not text or text.isspace():
        raise InputError(f"{path}: is empty")
    return text


def _in_order_of_time(name: str, path: AnyPath, rows: np.ndarray, notes: list[str]) -> np.ndarray:
    behind = np.maximum.accumulate(rows[:, 0]) - rows[:, 0]
    if behind.max() > _MAX_JUMP_BACK:
        row = np.argmax(behind > _MAX_JUMP_BACK)
        raise InputError(f"{path}: time jumps back by {behind[row]:,.0f} s in row {row + 1}")
    if behind.any():
        text = f"{name}: {np.count_nonzero(behind)} rows that go back in time left out"
        notes.append(Note(text, "left out", ["time"]))
    return rows[behind == 0]


def _parse(name: str, text: bytes) -> np.ndarray | None:
    """None unless all lines are sound. Unlike `np.loadtxt`, Arrow is quick and frees the GIL."""
    import pyarrow as pa
    import pyarrow.compute as pc

    whole = pa.StringArray.from_buffers(
        1, *map(pa.py_buffer, (np.array([0, len(text)], np.int32), text))
    )
    lines = pc.ascii_trim_whitespace(pc.split_pattern(whole, "\n").flatten())
    cells = pc.ascii_split_whitespace(lines.filter(pc.binary_length(lines).cast(pa.bool_())))
    if pc.unique(cells.value_lengths()).to_pylist() != [_COLUMNS[name]]:
        return None
    if name == _MAP:
        cells = pc.list_slice(cells, 0, _MAP_ROAD_TYPE_COLUMN)
    try:
        numbers = cells.flatten().cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    rows = np.from_dlpack(numbers).reshape(len(cells), -1)
    return rows if (np.abs(rows) < _MAX_MAGNITUDE).all() else None


def _describe_bad_line(name: str, text: bytes) -> str:
    numbered = [(number, line) for number, line in enumerate(text.split(b"\n"), 1) if line.strip()]

    def is_bad_up_to(index: int) -> bool:
        return _parse(name, b"\n".join(line for _, line in numbered[: index + 1])) is None

    number, _ = numbered[bisect_left(range(len(numbered) - 1), True, key=is_bad_up_to)]
    cause = "the file is cut short" if number == numbered[-1][0] > 1 else "the file is garbled"
    # The line is not quoted: it may hold a position.
    return (
        f"line {number} is not {_COLUMNS[name]} values separated by spaces, with decimal points; "
        f"{cause}"
    )


def _refuse_early_ends(streams: dict[str, np.ndarray], files: dict[str, AnyPath]) -> None:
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
    notes.append(
        Note(f"{_GPS}: {moving} first fixes that read 0 km/h left out", "left out", ["speed"])
    )
    return gps[moving:]


def _motion_channels(rows: np.ndarray, clock: np.ndarray) -> dict[str, np.ndarray]:
    time = rows[:, 0]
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
    means = _onto_clock(average, _MOTION, rows, averaged, clock)
    return means | _onto_clock(hold, _MOTION, rows, held, clock)


def _onto_clock(
    method: Callable[..., np.ndarray],
    file: str,
    rows: np.ndarray,
    channels: dict[str, np.ndarray],
    clock: np.ndarray,
) -> dict[str, np.ndarray]:
    values = method(rows[:, 0], np.array([*channels.values()]), clock, _MAX_AGE[file])
    return dict(zip(channels, values, strict=True))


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
