"""Segments of comma2k19 (Schafer et al., 2018): a windscreen device and the car's CAN bus."""

from collections.abc import Mapping

import numpy as np

from ...errors import InputError
from ..notes import Note
from ..recording import Recording, Signal, to_trip
from ..trip import Trip
from .files import AnyPath, Leftovers, find, folder_name, open_file

_STREAMS = {"accel": "imu/accelerometer", "gyro": "imu/gyro", "speed": "can/speed"}
_MAX_ARRAY_BYTES = 1 << 28


def _logs(folder: AnyPath) -> AnyPath | None:
    """The folder with a segment's arrays, if ``folder`` is a segment."""
    logs = find(folder, "processed_log") or folder
    return logs if find(logs, "imu/accelerometer/t") is not None else None


def comma_leftovers(folder: AnyPath, entries: Mapping[str, AnyPath]) -> Leftovers | None:
    is_segment = entries.keys() & {"imu", "processed_log"} and _logs(folder) is not None
    return {} if is_segment else None


def read_comma_trip(folder: AnyPath) -> Trip:
    """The device is pitched and turned a little, so it is aligned like any phone."""
    logs, name = _logs(folder) or folder, folder_name(folder)
    signals = {
        quantity: _read_stream(stream, 1 if quantity == "speed" else 3)
        for quantity, path in _STREAMS.items()
        if (stream := find(logs, path)) is not None
    }
    return to_trip(Recording(name, str(logs), signals, True, notes=[Note("read as comma2k19")]))


def _read_stream(folder: AnyPath, width: int) -> Signal:
    time, values = (_read_array(folder, name) for name in ("t", "value"))
    if time.ndim != 1 or len(time) == 0 or values.size != len(time) * width:
        raise InputError(f"{folder}: its times and values differ in number, or there are none")
    if not (np.abs(time) < 1e12).all() or (np.diff(time) < 0).any() or (np.abs(values) > 1e6).any():
        raise InputError(f"{folder}: its times do not rise, or its values are absurd")
    return Signal(time, values.reshape(-1, 3) if width == 3 else values.ravel())


def _read_array(folder: AnyPath, name: str) -> np.ndarray:
    if (file := find(folder, name)) is None:
        raise InputError(f"{folder}: the file {name} is missing")
    with open_file(file, _MAX_ARRAY_BYTES) as stream:
        try:
            return np.lib.format.read_array(stream, allow_pickle=False).astype(float)
        except Exception as error:  # NumPy raises many kinds on a garbled header
            raise InputError(f"{file}: is not a NumPy array of numbers, or is cut short") from error
