"""Know a recording with one table for each sensor by the names of its files or sheets."""

import re
from collections.abc import Mapping, Sequence

from .files import AnyPath, Leftovers, find, plain_name

_SENSOR = re.compile(
    r"(total|lin|linear|user)?(acc|accel|acceleration|accelerometer)(withg)?|gravity|imu|"
    r"(gyr|gyro|gyroscope)(uncalibrated)?|location(gps)?|gps|gnss|(gps|vehicle)?speed|obd|rawdata"
)
_FILLER = re.compile(r"^raw(?!data$)|((?<!^raw)data|log|sensor|readings|values)$")
_TABLES = (".csv", ".tsv", ".txt")


def sensor_names(names: Sequence[str]) -> list[str | None]:
    """The sensor that each name stands for, without the words that all of them share.

    >>> sensor_names(["run1_Accel", "run1_gyro_data", "run1_notes"])
    ['accel', 'gyro', None]
    """
    words = [re.findall(r"[^\W_]+", name.casefold()) for name in names]
    shared = set(words[0]).intersection(*words) if words else set()
    sensors = []
    for own in words:
        spellings = "".join(own), "".join(word for word in own if word not in shared)
        bare = (_FILLER.sub("", each) for each in spellings)
        sensors.append(next(filter(_SENSOR.fullmatch, bare), None))
    return sensors


def are_sensors(sensors: Sequence[str | None]) -> bool:
    """Rather than trips. The others may be sensors that are not used, such as a barometer."""
    known = set(filter(None, sensors))
    return len(known) > 1 and 3 * len(known) >= len(sensors)


def sensor_files(entries: Mapping[str, AnyPath]) -> dict[AnyPath, str | None]:
    """The tables in a folder, each with its sensor if that may be needed."""
    files = [
        entry
        for name, entry in entries.items()
        if plain_name(entry).suffix.lower() in _TABLES and name[0] != "." and not entry.is_dir()
    ]
    sensors = sensor_names([plain_name(file).stem for file in files])
    return {
        file: sensor
        for file, sensor in zip(files, sensors, strict=True)
        if sensor or plain_name(file).suffix.lower() == ".csv"
    }


def is_phyphox(folder: AnyPath) -> bool:
    return find(folder, "meta/device.csv") is not None


def export_leftovers(folder: AnyPath, entries: Mapping[str, AnyPath]) -> Leftovers | None:
    files = sensor_files(entries)
    if "meta" in entries and is_phyphox(folder):  # the author of an experiment names its files
        used = {*files, entries["meta"]}
    elif any(files.values()) if "metadata.csv" in entries else are_sensors([*files.values()]):
        used = {
            file for file, sensor in files.items() if sensor or file is entries.get("metadata.csv")
        }
    else:
        return None
    return {entry: "not a sensor that is used" for entry in entries.values() if entry not in used}
