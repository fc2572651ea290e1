"""Which column of a table means what."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ...errors import InputError
from ..apps import APPS, PLAIN, App, Reading
from ..options import QUANTITY_UNITS, VECTOR_UNITS, ReadOptions
from ..tables.table import Table
from ..trip import CHANNEL_UNITS
from .units import AS_IS, factor, known_units, split_header, squash

_USUAL_NAMES = {
    "label": "label (driving)?style class",
    "driver": "driver(id|name)? (user|subject)(id)?",
    "trip": "trip(id|name|no|number)? (journey|session|recording)(id)? (drive|ride)id",
}
_POSITION = re.compile(
    r".*(latitud|longt?itud|breitengrad|l(ä|ae)ngengrad|широта|долгота|[纬緯经經経]度|[위경]도)"
    r"(?!inal).*|.*(easting|northing|geohash|wgs84).*|utm.*|ecef.*|enlem|boylam|"
    r"(gps|gnss|location|loc|pos|position|geo|start|end|raw|matched)?"
    r"(lat|lon|lng|long|alt|altitude|elevation)(dd|deg|e7|rad)?\d?|"
    r"(gps|location)(height|altitude).*|[xyz]position|(pos|position|coord|coordinate)[xyz]"
)
_USUAL_TIMES = (
    PLAIN.readings["time"],
    Reading(("ts|tstamp|zeit(stempel)?|tiempo|temps|tempo|tijd|czas|время|时间|時間|시간",)),
)
_LONGITUDES = ("lon", "lng", "long")
_MOTION = re.compile("acc|vel|speed|force|jerk|^[agv]l(at|on)|l(at|ong?)gs?$|lateral|longitudinal")
_GUARD = re.compile(r"""(?<![^,;| :])'(?=[\s"]*[-=+@])""")  # keeps a spreadsheet from running it
_NEED_FILE_NAME = ("x", "y", "z", "accx", "accy", "accz", "speed", "bearing")
_ROWS_FOR_EACH_ID = 10


@dataclass(frozen=True)
class Column:
    """``unit`` is None where it has to be guessed."""

    table: Table
    number: int
    unit: str | None = None

    @property
    def key(self) -> tuple[Table, int]:
        return self.table, self.number

    @property
    def header(self) -> str:
        return self.table.headers[self.number]

    def size_in(self, si: str, name: str, guess: str | None = None) -> float:
        """What turns its values into the unit ``si`` of the quantity ``name``."""
        unit = self.unit or guess or si
        if (size := 1.0 if unit == si else factor(unit, si)) is None:
            raise InputError(
                f"{self.table.source}: column {self.header}: {unit!r} is not a unit of {name} "
                f"({known_units(si)}); give one with --column NAME=HEADER:UNIT"
            )
        return size


def is_position(table: Table, column: int) -> bool:
    """Beware that "lat" and "long" also stand for lateral and longitudinal."""
    name, unit = split_header(table.headers[column])
    if factor(unit or "", "m/s²"):
        return False
    if _POSITION.fullmatch(name):
        return True
    if name == "height":
        return any("latitude" in other for other in table.names)
    # Any pair such as car_lat and car_lon.
    twins = {re.sub("long?|lng", "lat", name), *(name.replace("lat", x) for x in _LONGITUDES)}
    return not _MOTION.search(name) and any(twin in table.names for twin in twins - {name})


def is_as_is(header: str) -> bool:
    return header.endswith(f" [{AS_IS}]")


def channel_name(header: str) -> str:
    """Of a column that is kept as it is, without the marks that `convert` may have added."""
    return _GUARD.sub("", header.removesuffix(f" [{AS_IS}]")).casefold()


def recognise(tables: Sequence[Table]) -> App:
    names = [" ".join(sorted(table.names)) for table in tables]
    for app in APPS:
        if any(re.search(app.signature, each) for each in names) and candidates(tables, app):
            return app
    return PLAIN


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


def role_columns(table: Table, options: ReadOptions, by_name: bool) -> dict[str, Column]:
    """The label, driver and trip columns that the user named, or that have a usual name."""
    roles = {}
    for role, patterns in _USUAL_NAMES.items():
        usual = [at for pattern in patterns.split() for at in _matching(table, pattern)]
        if header := getattr(options, role):
            roles[role] = named_column([table], header, f"for the {role}")
        elif (
            by_name
            and usual
            and (
                table.cells(usual[0]).null_count < len(table)
                or (role == "label" and options.blank_label)
            )
        ):
            roles[role] = Column(table, usual[0])
    if by_name and "trip" not in roles and _matching(table, "id"):
        ids = Column(table, table.names.index("id"))
        distinct, _ = table.texts(ids.number)
        if "" not in distinct and _ROWS_FOR_EACH_ID * len(distinct) <= len(table):
            roles["trip"] = ids
    return roles


def time_column(table: Table, app: App, options: ReadOptions) -> Column | None:
    if spec := options.columns.get("time") or options.time:
        return _given_column([table], "time", spec)
    usual = (_columns([table], each) for each in (app.readings["time"], *_USUAL_TIMES))
    return next(chain(*usual), None)


def given_columns(tables: Sequence[Table], options: ReadOptions) -> dict[str, Column]:
    """The quantities but time that the user mapped to columns."""
    specs = options.columns.items()
    return {name: _given_column(tables, name, spec) for name, spec in specs if name != "time"}


def _given_column(tables: Sequence[Table], quantity: str, spec: str) -> Column:
    header, colon, unit = spec.rpartition(":")
    headers = {each.casefold() for table in tables for each in table.headers}
    if not colon or spec.strip().casefold() in headers:
        header, unit = spec, ""
    column, si = named_column(tables, header, f"for {quantity}"), QUANTITY_UNITS[quantity]
    if unit and factor(unit, si) is None and (quantity, unit) != ("time", "samples"):
        raise InputError(
            f"{column.table.source}: {unit!r} is not a unit of {quantity} ({known_units(si)})"
        )
    return Column(column.table, column.number, unit or split_header(column.header)[1])


def candidates(tables: Sequence[Table], app: App) -> dict[str, list[Column]]:
    """For each quantity but time, the columns that may hold it, the best first."""
    found: dict[str, list[Column]] = {}
    for quantity, reading in app.readings.items():
        if quantity in VECTOR_UNITS:
            for axis in "xyz":
                found[f"{quantity}_{axis}"] = list(_columns(tables, reading, axis))
        elif quantity != "time":
            found[quantity] = list(_columns(tables, reading))
    if app is PLAIN:
        for channel, si in CHANNEL_UNITS.items():
            found.setdefault(channel, list(_columns(tables, Reading((squash(channel),)))))
            if si == "m/s²":  # by a longer name only with a unit, since g is as likely
                longer = _columns(tables, Reading((f"{channel}acc(el|eleration)?",)))
                found[channel] += [column for column in longer if column.unit]
        for quantity, columns in found.items():
            si = QUANTITY_UNITS[quantity]
            found[quantity] = [each for each in columns if not each.unit or factor(each.unit, si)]
    return {quantity: columns for quantity, columns in found.items() if columns}


def _columns(tables: Sequence[Table], reading: Reading, axis: str = "") -> Iterator[Column]:
    for pattern in reading.patterns:
        for table in tables:
            for at in _matching(table, pattern.replace("{}", axis)):
                yield Column(table, at, split_header(table.headers[at])[1] or reading.unit)


def _matching(table: Table, pattern: str) -> list[int]:
    stem, matches = squash(table.stem), re.compile(pattern).fullmatch
    names = table.names
    if re.fullmatch("gravity|linearacceler(ation|ometer)", stem):  # the file knows better
        names = [name.removeprefix("acceleration") for name in names]
    return [
        at
        for at, name in enumerate(names)
        if name and (matches(name) or (name in _NEED_FILE_NAME and matches(stem + name)))
        if not is_as_is(table.headers[at])
    ]
