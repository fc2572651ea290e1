"""Which column of a table means what."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..errors import InputError
from .apps import App, Reading
from .options import QUANTITY_UNITS, VECTOR_UNITS, ReadOptions
from .tables import Table
from .trip import CHANNEL_UNITS
from .units import factor, known_units, split_header, squash

_USUAL_NAMES = {
    "label": "label (driving)?style class",
    "driver": "driver(id|name)? (user|subject)(id)?",
    "trip": "trip(id|name|no|number)? (journey|drive|ride|session|recording)(id)?",
}
_IDENTIFIED = (
    "trip|journey|drive|driver|ride|session|recording|user|subject|participant|person|device|"
    "vehicle|car|row|sample|record|frame|case|series|run|file|segment|window|sensor|booking"
)
# Matched against whole names (`units.split_header`), so that letter case cannot matter.
_NEVER_BY_DEFAULT = {
    "a time": r"(?!timeto).*(time|timestamp|datetime|elapsed|epoch).*|(.*start|.*end|utc)?date|"
    r"t|ts|seconds?|secs?|ms|millis(econds)?|minute|hour|day|month|year|(unix|utc)",
    "an id": rf"|id|.*(uuid|guid)|idx|.*index(level\d)?|unnamed\d*|no|nr|seq(uence)?|vin|"
    rf"({_IDENTIFIED})(id|no|nr|num|number|name|code)?",
    "a label": r".*(label|class|style|target|category|activity)(s|id|code|num|number|encoded)?",
}
_POSITION = re.compile(
    r".*(latitude|longitude|easting|northing|geohash|wgs84).*|utm.*|ecef.*|"
    r"(gps|gnss|location|loc|pos|position|geo|start|end|raw|matched)?"
    r"(lat|lon|lng|long|alt|altitude|elevation)(dd|deg|e7|rad)?\d?|"
    r"(gps|location)(height|altitude).*|[xyz]position|(pos|position|coord|coordinate)[xyz]"
)
_ENDS_IN_ID = re.compile(r".*[\s_.-]id", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """``unit`` is None where it has to be guessed."""

    table: Table
    number: int
    unit: str | None = None

    @property
    def header(self) -> str:
        return self.table.headers[self.number]


def is_position(table: Table, column: int) -> bool:
    name = table.names[column]
    beside_latitude = name == "height" and any("latitude" in other for other in table.names)
    return beside_latitude or bool(_POSITION.fullmatch(name))


def why_not_a_channel(table: Table, column: int) -> str | None:
    if is_position(table, column):
        return "a position"
    if _ENDS_IN_ID.fullmatch(table.headers[column]):
        return "an id"
    name = table.names[column]
    return next(
        (why for why, names in _NEVER_BY_DEFAULT.items() if re.fullmatch(names, name)), None
    )


def find_header(table: Table, header: str) -> int | None:
    """The column with this header, or failing that with this header but for its unit."""
    spellings = (
        ([each.casefold() for each in table.headers], " ".join(header.split()).casefold()),
        ([squash(each) for each in table.headers], squash(header)),
        (table.names, squash(header)),
    )
    for names, wanted in spellings:
        if wanted and names.count(wanted) > 1:
            raise InputError(f"{table.source}: several columns are called {header!r}")
        if wanted and wanted in names:
            return names.index(wanted)
    return None


def named_column(tables: Sequence[Table], header: str, purpose: str) -> Column:
    """The column that a user named."""
    for table in tables:
        if (number := find_header(table, header)) is not None:
            if is_position(table, number):
                raise InputError(
                    f"{table.source}: column {header!r} is a position, which is never read"
                )
            return Column(table, number)
    headers = [each for table in tables for each in table.headers]
    listed = ", ".join(headers[:40]) + (", ..." if len(headers) > 40 else "")
    raise InputError(f"{tables[0].source}: has no column {header!r} {purpose}; it has {listed}")


def role_column(table: Table, role: str, options: ReadOptions, by_name: bool) -> Column | None:
    """The label, driver or trip column: the one that the user named, or one with a usual name."""
    if header := getattr(options, role):
        return named_column([table], header, f"for the {role}")
    patterns = _USUAL_NAMES[role].split() if by_name else []
    return next((Column(table, at) for each in patterns for at in _matching(table, each)), None)


def given_columns(tables: Sequence[Table], options: ReadOptions) -> dict[str, Column]:
    """The quantities that the user mapped to columns."""
    given = {}
    specs = ({"time": options.time} if options.time else {}) | dict(options.columns)
    for quantity, spec in specs.items():
        si = QUANTITY_UNITS[quantity]
        header, colon, unit = spec.rpartition(":")
        if not colon or any(
            spec.strip().casefold() in map(str.casefold, t.headers) for t in tables
        ):
            header, unit = spec, ""
        column = named_column(tables, header, f"for {quantity}")
        if unit and factor(unit, si) is None:
            raise InputError(
                f"{column.table.source}: {unit!r} is not a unit of {quantity} ({known_units(si)})"
            )
        given[quantity] = Column(
            column.table, column.number, unit or split_header(column.header)[1]
        )
    return given


def candidates(tables: Sequence[Table], app: App) -> dict[str, list[Column]]:
    """For each quantity but time, the columns that may hold it, the best first."""
    found: dict[str, list[Column]] = {}
    for quantity, reading in app.readings.items():
        if quantity in VECTOR_UNITS:
            for axis in "xyz":
                found[f"{quantity}_{axis}"] = list(_columns(tables, reading, axis))
        elif quantity != "time":
            found[quantity] = list(_columns(tables, reading))
    if not app.signature:
        for channel, si in CHANNEL_UNITS.items():
            found.setdefault(channel, list(_columns(tables, Reading((squash(channel),)))))
            if si == "m/s²":  # by a longer name only with a unit, since g is as likely
                longer = _columns(tables, Reading((f"{channel}acc(el|eleration)?",)))
                found[channel] += [column for column in longer if column.unit]
        for quantity, columns in found.items():
            si = QUANTITY_UNITS[quantity]
            found[quantity] = [each for each in columns if not each.unit or factor(each.unit, si)]
    return {quantity: columns for quantity, columns in found.items() if columns}


def time_column(table: Table, app: App) -> Column | None:
    return next(_columns([table], app.readings["time"]), None)


def _columns(tables: Sequence[Table], reading: Reading, axis: str = "") -> Iterator[Column]:
    for pattern in reading.patterns:
        for table in tables:
            for at in _matching(table, pattern.replace("{}", axis)):
                yield Column(table, at, split_header(table.headers[at])[1] or reading.unit)


def _matching(table: Table, pattern: str) -> list[int]:
    stem, matches = squash(table.stem), re.compile(pattern).fullmatch
    return [
        at
        for at, name in enumerate(table.names)
        if name and (matches(name) or (name in _NEED_FILE_NAME and matches(stem + name)))
    ]


_NEED_FILE_NAME = ("x", "y", "z", "accx", "accy", "accz", "speed", "bearing")
