"""A table's time column as seconds, however it is spelled."""

import re
import warnings
from datetime import datetime, timezone
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from dateutil import parser

from ...errors import InputError
from ...jit import njit
from ..meaning.units import factor, known_units
from ..resample import quantile, typical_step
from .table import Table

_MAX_DISTINCT_HOURS = 100_000
_DECIMAL_UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
_LONGEST_UNNAMED_STEP = 7.0  # beyond it, ms are as likely as s
_LONGEST_PLAIN_STEP = 1.5  # and beyond this, they are possible
_FAST_RATES = (150, 160, 200, 250, 256, 300, 360, 400, 500, 512, 600)
_EPOCH_SECONDS = (6e8, 4.2e9)  # 1989 to 2103
_SPREADSHEET_DAYS = (32_000, 73_000)  # the same years, in days since 1900
_HOURS_ALONE = re.compile(r"\s*(?:(\d{1,6}) days?,? )?(\d{1,9}):00:00\s*", re.IGNORECASE)
# Torque names the month in the phone's language. The time of day alone is then used.
_FOREIGN_DATE = re.compile(r"\s*\d\d?-\d*[^\d\s-]+-\d{4} (\d\d?:00:00)\s*")
_TWO_FIELDS = re.compile(r"\s*(\d{1,4}):\d\d\s*")
_FIRST_FIELD = {"mm:ss": 60, "m:ss": 60, "min:s": 60, "min:sec": 60, "hh:mm": 3600, "h:mm": 3600}
_NAMED_UNITS = {"s": "(elapsed)?(seconds?|secs?)(elapsed)?", "ms": "ms|millis"}
SAMPLES = "samples"
_NO_TIME = ("", "-", "nan", "nat", "na", "n/a", "null", "none")
_COLON, _ZERO = ord(":"), ord("0")
_FRACTION_MARKS = tuple(b".,:_")


class Clock(NamedTuple):
    """One reading of a time column.

    Attributes
    ----------
    seconds
        From any origin, NaN where a row has none.
    how, guessed
        What the cells were taken for, and whether that is a guess.
    unit, size
        What a user would give as its unit, and the seconds in one unit of a column of numbers.
    usual_for_a_car, usual_otherwise
        Whether a drive, or any other table, may take this one of two readings without evidence.
    """

    seconds: np.ndarray
    how: str
    guessed: bool = False
    unit: str = "s"
    size: float | None = None
    usual_for_a_car: bool = True
    usual_otherwise: bool = False


def read_clocks(table: Table, column: int, unit: str | None, rate: float | None) -> list[Clock]:
    """The one reading of a time column, or the two that it allows.

    ``rate`` is the user's, if any. It can tell the unit of a clock that has none.
    """
    cells, header = table.cells(column), table.headers[column]
    if pa.types.is_duration(cells.type):
        unit, numbers = cells.type.unit, cells.cast(pa.int64()).to_numpy().astype(float)
    elif pa.types.is_temporal(cells.type) or (numbers := table.numbers(column)) is None:
        return _text_clocks(table, column, unit, rate)

    def clock(size: float, unit: str, why: str = "", guessed: bool = True) -> Clock:
        return Clock(numbers * size, unit + why, bool(why) and guessed, unit, size)

    def samples(rate: float) -> Clock:
        return clock(1 / rate, SAMPLES)._replace(seconds=numbers / rate)

    if unit is not None and (size := factor(unit, "s")):
        return [clock(size, unit)]
    if unit is not None and unit.lower() == SAMPLES:
        if rate is None:
            raise InputError(f"{table.source}: column {header} counts samples; give their --rate")
        return [samples(rate)]
    known = numbers[~np.isnan(numbers)]
    typical = quantile(known[:: len(known) // 10_000 + 1], 0.5)
    for name, size in _DECIMAL_UNITS.items():
        # A clock that starts near 0 and only grows to this size counts from something else.
        if (
            _EPOCH_SECONDS[0] < typical * size < _EPOCH_SECONDS[1]
            and quantile(known, 0.1) > 0.7 * typical
        ):
            return [clock(size, name, " since 1970 (guessed from their size)")]
    step = np.nan_to_num(typical_step(known if (known[1:] >= known[:-1]).all() else np.sort(known)))
    if _SPREADSHEET_DAYS[0] < typical < _SPREADSHEET_DAYS[1] and 0 < step < 2e-5:
        days = clock(86400, "a spreadsheet's days", " (guessed from their size)")
        return [days._replace(seconds=np.round(days.seconds, 3))]
    if unit is not None and unit.lower() not in ("txt", "utc", "unix"):
        raise InputError(
            f"{table.source}: column {header}: {unit!r} is not a unit of time ({known_units('s')})"
        )
    for name, names in _NAMED_UNITS.items():
        if re.fullmatch(names, table.names[column]):
            return [clock(_DECIMAL_UNITS[name], name)]
    for name, size in _DECIMAL_UNITS.items():
        if rate and 0.8 < step * size * rate < 1.25:
            return [clock(size, name, " (to match the rate)", name != "s")]
    seconds = clock(1, "s", " (assumed)", False)
    counts = step == 1 and len(known) < 1.5 * (np.count_nonzero(np.diff(known)) + 1)
    if rate and rate > 1 and counts:
        return [seconds, samples(rate)]
    if step > _LONGEST_UNNAMED_STEP:
        raise unclear(table, column, [clock(1e-3, "ms"), seconds])
    if step > _LONGEST_PLAIN_STEP and np.ptp(known) > 1000:  # a second or more, even in ms
        hertz = 1000 / step  # a fast sensor keeps a round rate, or a power of two
        odd = min(abs(hertz / each - 1) for each in _FAST_RATES) > 0.002
        return [seconds._replace(usual_for_a_car=False, usual_otherwise=odd), clock(1e-3, "ms")]
    return [seconds]


def unclear(table: Table, column: int, clocks: list[Clock]) -> InputError:
    header, first = table.headers[column], clocks[0]
    options = " or ".join(f"--column 'time={header}:{each.unit}'" for each in clocks)
    if first.size is None:
        cause = f"may be {first.how} or {clocks[1].how}"
    else:
        step = typical_step(np.unique(first.seconds)) / first.size
        cause = f"steps by {step:g} and has no unit"
    return InputError(f"{table.source}: column {header} {cause}; give one, as in {options}")


def _text_clocks(table: Table, column: int, unit: str | None, rate: float | None) -> list[Clock]:
    """12:30 may be minutes and seconds, or hours and minutes."""
    first = table.cells(column)[:100].drop_null()[:1]
    if not (
        first.type in (pa.string(), pa.large_string())
        and _TWO_FIELDS.fullmatch("".join(first.to_pylist()))
    ):
        return [Clock(read_text_times(table, column), "dates or clock times")]
    seconds = read_text_times(table, column, unwrap=False)
    if (seconds % 60 > 0).any():  # a later row has a fraction, or seconds
        return [Clock(read_text_times(table, column), "clock times")]
    minutes = Clock(_unwrap(seconds / 60, (3600,)), "minutes:seconds", True, "min")
    hours = Clock(_unwrap(seconds.copy(), (43200, 86400)), "hours:minutes", True, "h")
    if size := _FIRST_FIELD.get((unit or "").lower()) or factor(unit or "", "s"):
        return [(hours if size == 3600 else minutes)._replace(guessed=False)]
    step = np.nan_to_num(typical_step(np.unique(minutes.seconds)))
    if np.nanmax(seconds) > 24 * 3600 or (rate and rate * step > 0.8):
        return [minutes]
    # A day ends after 23:59, and few logs of seconds step by ten of them.
    if np.nanmax(hours.seconds) > 24 * 3600 or step >= 10:
        return [hours]
    by_day = np.nanmin(seconds) >= 4 * 3600 and len(np.unique(seconds)) > len(seconds) / 2
    return [minutes, hours._replace(usual_otherwise=bool(by_day))]


def read_text_times(table: Table, column: int, unwrap: bool = True) -> np.ndarray:
    """Minutes and seconds are scanned in each row; the rest is parsed only where it changes."""
    try:
        text = table.cells(column).cast(pa.large_string()).combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise table.bad_cell(column, 0, "is not a time") from None
    _, offset_buffer, data_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[text.offset : text.offset + len(text) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    within_hour, fraction, digits, mark, cuts, changed = _scan(data, offsets)

    rows = np.flatnonzero(changed)
    hours: dict[str, tuple[float, float]] = {}
    readings = np.empty((len(rows), 2))
    dated = False
    for at, row in enumerate(rows):
        start, (cut, resume), stop = offsets[row], cuts[row], offsets[row + 1]
        middle = b":00:00" if resume > cut else b""
        hour = (bytes(data[start:cut]) + middle + bytes(data[resume:stop])).decode()
        if hour not in hours:
            if len(hours) > _MAX_DISTINCT_HOURS:
                raise table.bad_cell(column, row, "is not spelled like 2024-05-31 17:45:03.250")
            try:
                hours[hour] = _parse_hour(hour)
            except (ValueError, ArithmeticError):
                if not (foreign := _FOREIGN_DATE.fullmatch(hour)):
                    raise table.bad_cell(column, row, "is not a date or a time") from None
                hours[hour] = _parse_hour(foreign[1])
            dated |= hours[hour][0] > 2 * 86400 and not _HOURS_ALONE.fullmatch(hour)
        readings[at] = hours[hour]
    if (within_hour >= 3600).any():
        raise table.bad_cell(column, int(np.argmax(within_hour >= 3600)), "is not a time")

    # Only elapsed time matters, so day or month first is whichever keeps the rows together.
    jumps = np.nansum(np.log1p(np.abs(np.diff(readings, axis=0))), axis=0)
    seconds = readings[np.cumsum(changed) - 1, jumps.argmin()] + within_hour
    minutes_first = not dated and (mark == -1).any()  # a spreadsheet's 41:59.3
    if minutes_first:
        seconds /= 60
    if (mark == _COLON).any() and fraction.max() < 1000:  # 11:41:59:7 counts milliseconds
        digits = np.full_like(digits, 3)
    seconds += fraction / 10.0**digits
    if dated or not (unwrap or minutes_first):
        return seconds
    return _unwrap(seconds, (3600,) if minutes_first else (43200, 86400))


def _parse_hour(text: str) -> tuple[float, float]:
    """Seconds with the month read first, and with the day read first."""
    if text.strip().lower() in _NO_TIME:
        return np.nan, np.nan
    if alone := _HOURS_ALONE.fullmatch(text):
        seconds = int(alone[1] or 0) * 86400 + int(alone[2]) * 3600
        return seconds, seconds
    if len(text) > 100:
        raise ValueError(text)
    text = re.sub(r"(?i)(GMT|UTC)(?=[-+])", "", text.upper())  # dateutil reverses "GMT+8"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about zone names, which cancel out
        month_first, day_first = (
            parser.parse(text, default=datetime(1970, 1, 1), dayfirst=order)
            for order in (False, True)
        )
    return _timestamp(month_first), _timestamp(day_first)


def _timestamp(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def _unwrap(seconds: np.ndarray, periods: tuple[int, ...]) -> np.ndarray:
    """A clock without a date starts again at midnight, or at one o'clock."""
    known = ~np.isnan(seconds)
    steps = np.diff(seconds[known], prepend=seconds[known][:1])
    for period in periods:
        wrapped = (steps >= -period) & (steps < -period * 0.98)
        seconds[known] += period * np.cumsum(wrapped)
    return seconds


@njit(cache=True, nogil=True)
def _digits(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """The whole number that starts at ``at``, and how many digits it has (at most 12)."""
    value = count = 0
    while at + count < stop and count < 12 and 0 <= data[at + count] - _ZERO <= 9:
        value = 10 * value + data[at + count] - _ZERO
        count += 1
    return value, count


@njit(cache=True, nogil=True)
def _scan(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Cut ":mm:ss.fff" out of each text, and tell whether what remains differs from the last.

    ``mark`` is the character before the fraction, or -1 where a fraction follows ":mm" at once.
    """
    count = len(offsets) - 1
    within_hour, fraction = np.zeros(count), np.zeros(count)
    digits, mark = np.zeros(count, np.int8), np.zeros(count, np.int8)
    cuts, changed = np.empty((count, 2), np.int64), np.ones(count, np.bool_)
    for row in range(count):
        start, stop = offsets[row], offsets[row + 1]
        cut = start
        while cut < stop and data[cut] != _COLON:
            cut += 1
        minutes, length = _digits(data, cut + 1, stop)
        at, has_seconds = cut, False
        if length:
            at += 1 + length
            within_hour[row] = 60 * minutes
            if at < stop and data[at] == _COLON:
                seconds, length = _digits(data, at + 1, stop)
                within_hour[row] += seconds if seconds < 60 else 3600
                at, has_seconds = at + 1 + length, True
            if at < stop and data[at] in _FRACTION_MARKS:
                fraction[row], length = _digits(data, at + 1, stop)
                if length:
                    digits[row], mark[row] = length, data[at] if has_seconds else -1
                    at += 1 + length
        cuts[row, 0], cuts[row, 1] = cut, at
        if row == 0:
            continue
        before, after = cut - start, stop - at
        if before == cuts[row - 1, 0] - offsets[row - 1] and after == start - cuts[row - 1, 1]:
            differs = False
            for index in range(before):
                differs |= data[start + index] != data[offsets[row - 1] + index]
            for index in range(1, after + 1):
                differs |= data[stop - index] != data[start - index]
            changed[row] = differs
    return within_hour, fraction, digits, mark, cuts, changed
