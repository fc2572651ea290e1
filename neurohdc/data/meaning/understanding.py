"""What a table means: its clock, its trips, and its quantities in SI units.

Files, DataFrames and `stream` all come here.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..apps import PLAIN, App
from ..notes import Note
from ..options import QUANTITY_UNITS, VECTOR_UNITS, ReadOptions
from ..resample import quantile, typical_step
from ..tables.long_tables import long_columns, take_turns, widen
from ..tables.mixed_rows import mixed_source
from ..tables.rows import Part, split_trips
from ..tables.table import Table
from ..tables.timestamps import SAMPLES, Clock
from ..terms import GENERAL
from ..trip import CHANNEL_UNITS
from .columns import Column, candidates, given_columns, recognise, role_columns, time_column
from .physics import Series, UnitChoice, weigh_units
from .positions import Track, find_positions, follow_track, named_positions
from .quantities import ColumnLog, Quantity, choose
from .selection import listed_columns
from .units import factor, guess_unit, holds_gravity, known_units

_CAR_MOTION = {"longitudinal", "lateral", "vertical", "yaw_rate"}
_FELT = {"longitudinal", "lateral", "vertical", "accel", "linear"}
_KINDS = {
    "speed": "speed",
    **dict.fromkeys(_FELT, "acceleration"),
    **dict.fromkeys(("yaw_rate", "gyro"), "rotation"),
}
_TRIPS_THAT_SET_THE_RATE = 100
_WORD = re.compile(r"(?i)(?!true|false|null|none|inf)[a-z]{4}")
_VEHICLE_SPEED, _RESTLESS = 8.0, 0.8  # m/s, m/s²
_SLOW = re.compile(
    r"(?i)temp|humid|°[cf]|℃|baro|hpa|co2|ppm|lux|moist|wind|rain|batter|fuel|coolant|rpm|speed|"
    r"throttle|odometer|heart.?rate|bpm|spo2|glucose|kwh|\b(cpu|load|level|flow|ph|rh|hr|soc)\b"
)
_FAST = re.compile(r"(?i)acc|gyr|vib|e[cemk]g|ppg|audio|strain|\b[ag]?[xyz]\b")


@dataclass
class Meaning:
    """How a table is read. ``values`` are the ``quantities`` in SI units, for each row.

    Attributes
    ----------
    table
        The table itself, with a column for each quantity if it had a row for each reading.
    numbers
        The values of columns that have no meaning so far, where they were looked at.
    step
        The usual seconds between rows.
    proven
        No unit is a guess that more rows could overturn.
    sensors
        The accelerometer and gyroscope of a table that is not read as a drive.
    """

    table: Table
    app: App
    log: ColumnLog
    roles: dict[str, Column]
    listed: list[Column]
    numbers: dict[int, np.ndarray | None]
    parts: list[Part]
    step: float
    driving: bool
    quantities: dict[str, Quantity]
    values: dict[str, np.ndarray]
    proven: bool
    sensors: dict[str, Quantity]


def understand(table: Table, options: ReadOptions) -> Meaning:
    app = recognise([table])
    clock = time_column(table, app, options)
    roles = role_columns(table, options, by_name=app is PLAIN)
    if app is PLAIN and clock:
        taken = {column.number for column in (clock, *roles.values())}
        if columns := long_columns(table, taken):
            seconds = ColumnLog(app).read_time(table, clock, options.rate, lambda both: both[0])
            if take_turns(table, columns[0], seconds):
                return understand(widen(table, columns, seconds, roles), options)
    given = given_columns([table], options)
    found = candidates([table], app) | {name: [column] for name, column in given.items()}
    listed = listed_columns(table, options)
    if app is not PLAIN and clock:
        table.load_only(
            c.number for each in (*found.values(), [clock, *roles.values(), *listed]) for c in each
        )

    log = ColumnLog(app)
    quantities = choose(found, set(given))
    driving = app is not PLAIN or _is_drive(quantities, given)
    for role, column in roles.items():
        log.meanings[column.key] = role
        if not getattr(options, role) and table.names[column.number] != role:
            word = role if driving else GENERAL._asdict().get(role, role)
            text = f"{column.header} is taken for the {word} (--{role} names another column)"
            log.notes.append(Note(text, "guessed", [column.header]))
    sensors = {name: quantities[name] for name in VECTOR_UNITS if name in quantities}
    if not driving:  # nothing is guessed about a table that may be about anything
        quantities = {
            name: quantity
            for name, quantity in quantities.items()
            if name in CHANNEL_UNITS and (quantity.columns[0].unit or name in given)
        }
    positions = named_positions(table)

    def settle(clocks: Sequence[Clock]) -> Clock | None:
        """Of two readings of the clock, the one by which the car moves as a car does."""
        felt = quantities.keys() & (_FELT | {"yaw_rate"})
        for each in clocks if felt else ():
            if _weigh(quantities, split_trips(table, each.seconds, roles, True), None).keeps_time:
                return each
        if clocks[1].unit == SAMPLES and len(positions) < 2:  # a GPS ticks once a second
            speed = found.get("speed")
            if not speed or not (driving or _is_restless(speed[0], options.rate or 1)):
                return clocks[1]
        if driving or len(positions) > 1 or clocks[1].unit == SAMPLES:
            return clocks[0] if clocks[0].usual_for_a_car or not felt else None
        if clocks[1].unit == "ms" and _is_slow_log(table, clocks[0].seconds, roles):
            return clocks[0]
        return next((each for each in clocks if each.usual_otherwise), None)

    time = log.read_time(table, clock, options.rate, settle)
    parts = split_trips(table, time, roles, clock is not None)
    used = {c.number for each in quantities.values() for c in each.columns}
    used |= {number for _, number in log.meanings}
    free = [number for number in range(len(table.headers)) if number not in used]
    free = [number for number in free if number not in positions and app is PLAIN]
    numbers = _numbers(table, [c.number for c in listed if c.number in free] if listed else free)
    if app is PLAIN and clock:
        source = mixed_source(table, free, numbers, time, parts, quantities)
        if source is not None:
            roles["vehicle"], log.meanings[source.key] = source, "vehicle"
            text = f"the rows of several vehicles are mixed; {source.header} tells them apart"
            log.notes.append(Note(text, "guessed", [source.header]))
            parts = split_trips(table, time, roles, True)
    steps = [typical_step(part.time) for part in parts[:_TRIPS_THAT_SET_THE_RATE]]
    if np.isnan(steps).all():
        raise InputError(f"{table.source}: its trips have only one moment in time each")
    step = float(np.nanmedian(steps))

    track = None
    if app is PLAIN:
        if listed and numbers:  # a listed column may be one half of a position
            numbers = _numbers(table, [n for n in free if n not in numbers]) | numbers
        if len(numbers) > 1:
            found_positions = find_positions(dict(sorted(numbers.items())), parts)
            log.leave_out_positions(table, found_positions)
        speed = quantities.get("speed")
        if (speed and not speed.columns[0].unit) or "speed" not in found:
            track = follow_track(table, positions | log.positions, parts)
    guesses, proven = guess_units(quantities, parts, track) if driving else ({}, True)
    values = {
        name: log.to_si(name, each, step, app.sign, guesses.get(name))
        for name, each in quantities.items()
    }
    if not proven and guesses.get("speed") == "m/s" and not quantities.keys() & _FELT:
        log.note_guess("speed", quantities["speed"].columns, "m/s")
    if not proven and "speed" in guesses:
        log.doubt_speed(quantities["speed"].columns[0], guesses["speed"], values["speed"])
    has_more = bool(set(free) - log.positions or quantities)
    if track and "speed" not in found and not (has_more and _is_slow(track)):
        values = {"speed": track.speed, "heading": track.heading} | values
        log.note_track(table, track.columns)
        driving = True
    return Meaning(
        table,
        app,
        log,
        roles,
        listed,
        numbers,
        parts,
        step,
        driving,
        quantities,
        values,
        proven,
        {name: each for name, each in sensors.items() if name not in quantities},
    )


def _numbers(table: Table, columns: Sequence[int]) -> dict[int, np.ndarray | None]:
    """A bad cell matters only if its column becomes a channel."""
    numbers = {}
    for column in columns:
        with suppress(InputError):
            numbers[column] = None if _holds_words(table, column) else table.numbers(column)
    return numbers


def _holds_words(table: Table, column: int) -> bool:
    """A few different words, which is quicker to see than that no cell is a number."""
    first = table.cells(column)[0].as_py()
    if not (isinstance(first, str) and _WORD.match(first)):
        return False
    texts = table.texts(column)[0]
    return len(texts) < 100 and all(map(_WORD.match, texts))


def _is_drive(quantities: Mapping[str, Quantity], given: Mapping[str, Column]) -> bool:
    names = quantities.keys()
    if any(name[:-2] in VECTOR_UNITS for name in given) and names & {"accel", "linear"}:
        return True
    beside_speed = names & (_CAR_MOTION | {"accel", "linear", "heading"})
    return bool("speed" in names and beside_speed) or len(names & _CAR_MOTION) > 1


def _is_restless(speed: Column, rate: float) -> bool:
    """With rows at ``rate``, the car would hardly ever stop speeding up or braking."""
    values = speed.table.numbers(speed.number)
    change = 0.0 if values is None else quantile(np.abs(np.diff(values[values > 0])), 0.5)
    return change * speed.size_in("m/s", "speed") * rate > _RESTLESS


def _is_slow_log(table: Table, seconds: np.ndarray, roles: Mapping[str, Column]) -> bool:
    """Nobody logs such quantities hundreds of times a second, or labels parts of a second."""
    headers = " ".join(table.headers).replace("_", " ")
    if _FAST.search(headers):
        return False
    changes = [np.count_nonzero(np.diff(table.texts(each.number)[1])) for each in roles.values()]
    milliseconds = len(seconds) * typical_step(seconds) / (max(changes, default=0) + 1)
    return bool(_SLOW.search(headers)) or milliseconds < 1000


def _is_slow(track: Track) -> bool:
    return bool(np.nanquantile(track.speed, 0.95) < _VEHICLE_SPEED)


def _bare(quantities: Mapping[str, Quantity]) -> list[str]:
    """Those whose unit has to come from the motion. Gravity shows its own."""
    return [
        name
        for name, each in quantities.items()
        if name in _KINDS and not any(column.unit for column in each.columns)
        if not (name == "accel" and holds_gravity(each.values[:: len(each.values) // 5000 + 1]))
    ]


def guess_units(
    quantities: Mapping[str, Quantity], parts: Sequence[Part], track: Track | None
) -> tuple[dict[str, str], bool]:
    """The unit of each quantity that names none, and whether physics bears them out."""
    if not (bare := _bare(quantities)):
        return {}, True
    choice = _weigh(quantities, parts, track)
    if choice.rival is not None:
        doubted = [n for n in bare if choice.units.get(_KINDS[n]) != choice.rival.get(_KINDS[n])]
        column, kind = quantities[doubted[0]].columns[0], _KINDS[doubted[0]]
        part = f"{doubted[0]}_x" if doubted[0] in VECTOR_UNITS else doubted[0]
        units = known_units(QUANTITY_UNITS[part])
        raise InputError(
            f"{column.table.source}: column {column.header} has no unit, and the car's motion does "
            f"not settle whether it is {choice.units[kind]} or {choice.rival[kind]}; give one "
            f"({units}), as in --column '{part}={column.header}:UNIT'"
        )
    guesses = {name: choice.units[_KINDS[name]] for name in bare if _KINDS[name] in choice.units}
    return guesses, choice.checked


def _weigh(
    quantities: Mapping[str, Quantity], parts: Sequence[Part], track: Track | None
) -> UnitChoice:
    bare, series = _bare(quantities), {}
    for name in quantities.keys() & _KINDS.keys() - {"vertical"}:
        columns, values = quantities[name]
        if name not in bare:
            si = VECTOR_UNITS.get(name) or CHANNEL_UNITS[name]
            sizes = [factor(c.unit or guess_unit(si, values, 1), si) or 1 for c in columns]
            values = values * sizes if set(sizes) != {1} else values
        series[name] = Series(values, name in bare)
    force, gyro = series.pop("accel", None), series.pop("gyro", None)
    if gyro is not None and "yaw_rate" not in series:
        # A car turns about the vertical, which is where the phone turns most.
        some = np.nan_to_num(gyro.values[:: len(gyro.values) // 5000 + 1])
        axis = np.linalg.eigh(some.T @ some)[1][:, -1]
        if force is not None and not force.bare:
            axis = np.nan_to_num(force.values[:: len(gyro.values) // 5000 + 1]).mean(axis=0)
        series["yaw_rate"] = Series(gyro.values @ axis / (np.linalg.norm(axis) or 1), gyro.bare)
    if (force := series.pop("linear", force)) is not None:
        series["force"] = force
    if track is not None:
        series["ground_speed"] = Series(track.speed, False)
    return weigh_units(series, [(part.rows, part.time) for part in parts])
