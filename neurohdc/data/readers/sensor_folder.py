"""Exports with one file for each sensor: Sensor Logger, phyphox and their like."""

import csv
from contextlib import suppress

import numpy as np

from ...errors import InputError
from ..apps import PHYPHOX, PLAIN, SENSOR_LOGGER
from ..meaning.columns import candidates, named_column, recognise
from ..meaning.units import squash
from ..notes import Note
from ..options import ReadOptions
from ..tables.table import Table, open_table
from ..trip import Trip
from .files import AnyPath, contents, decode, find, folder_name, open_file
from .sensor_files import is_phyphox, sensor_files
from .sensor_tables import NO_PAUSES, Pauses, merge_sensors

_MAX_METADATA_BYTES = 1 << 20


def read_export(folder: AnyPath, options: ReadOptions) -> list[Trip]:
    from_phyphox = is_phyphox(folder)
    tables, notes = _sensor_tables(folder, from_phyphox)
    app = PHYPHOX if from_phyphox else recognise(tables)
    if app is PLAIN and find(folder, "metadata.csv") and candidates(tables, SENSOR_LOGGER):
        app = SENSOR_LOGGER
    sign = _sensor_logger_sign(folder, notes) if app is SENSOR_LOGGER else app.sign
    name, pauses = folder_name(folder), _phyphox_pauses(folder)
    return [merge_sensors(tables, name, str(folder), options, app, sign, notes, pauses)]


def _sensor_tables(folder: AnyPath, any_name: bool) -> tuple[list[Table], list[str]]:
    """The tables, and a note for each without rows: the sensor never answered."""
    tables, notes = [], list[str]()
    for file, sensor in sensor_files(contents(folder)).items():
        if sensor:
            with open_file(file) as stream:
                head = stream.read(4096)
            if len(head) == 4096 or len(head.strip(b"\0 \t\r\n").splitlines()) > 1:
                tables.append(open_table(file))
                if squash(tables[-1].stem) != sensor:  # as in run1_gyro
                    tables[-1].stem = sensor
            else:
                notes.append(Note(f"{file.name} is empty", "missing", [sensor]))
        elif any_name:  # the author of a phyphox experiment names its files
            with suppress(InputError):
                tables.append(open_table(file))
    return tables, notes


def _sensor_logger_sign(folder: AnyPath, notes: list[str]) -> int | None:
    """On iOS, acceleration has the opposite sign unless the app was told to standardise it."""
    facts: dict[str, str] = {}
    if (file := find(folder, "metadata.csv")) is not None:
        with open_file(file, _MAX_METADATA_BYTES) as stream:
            lines = decode(stream.read())[0].lower().splitlines()
        for separator in ",;\t":
            with suppress(csv.Error, StopIteration):
                rows = (
                    [cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)
                )
                names = next(row for row in rows if "platform" in row)
                facts = dict(zip(names, next(row for row in rows if any(row)), strict=False))
    if facts.get("platform") == "android" or facts.get("standardisation") in ("true", "1"):
        return 1
    if facts.get("platform") in ("ios", "ipados"):
        return -1
    text = "no Metadata.csv names the platform, so Android's signs are assumed"
    notes.append(Note(text, "guessed", ["accel"]))
    return None


def _phyphox_pauses(folder: AnyPath) -> Pauses:
    if (file := find(folder, "meta/time.csv")) is None:
        return NO_PAUSES
    try:
        table = open_table(file)
        event, own, real = (
            named_column([table], name, "").number
            for name in ("event", "experiment time", "system time")
        )
        texts, codes = table.texts(event)
        own_time, real_time = table.numbers(own), table.numbers(real)
    except InputError as error:
        raise InputError(f"{error}; without it, pauses cannot be told") from error
    starts = np.array([text.strip().lower() == "start" for text in texts])[codes]
    if own_time is None or real_time is None or not starts.any():
        return NO_PAUSES
    lost = (real_time - own_time)[starts]
    return own_time[starts][1:], np.nan_to_num(lost - lost[0])
