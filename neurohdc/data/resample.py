"""Irregular samples onto a regular clock, using only the past."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..jit import njit

MAX_SECONDS = 7 * 24 * 3600
MAX_SAMPLES = 100_000_000
_MAX_UPSAMPLING = 100
_CLOCK_TOLERANCE = 1e-6
_ROUNDING = 1e-4  # of a tick: a row this much after its end still belongs to it
_ROWS_THAT_SET_THE_STEP = 100_000
_ROWS_THAT_SHOW_REPEATS, _FEWEST_NEWS = 3000, 10
_FILTER_ORDER = 6
_CUTOFF = 0.45  # of the new rate


def refuse_long_span(seconds: float, source: object) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(
            f"{source}: its times span {seconds / 86400:,.0f} days; "
            f"the limit for one trip is {MAX_SECONDS // 86400}"
        )


def regular_clock(start: float, stop: float, rate: float, source: object) -> np.ndarray:
    """The multiples of ``1 / rate`` from ``start`` to ``stop``."""
    refuse_long_span(stop - start, source)
    first, last = np.ceil(start * rate - _CLOCK_TOLERANCE), np.floor(stop * rate + _CLOCK_TOLERANCE)
    return np.arange(first, last + 1) / rate


def hold(time: np.ndarray, values: np.ndarray, clock: np.ndarray, max_age: float) -> np.ndarray:
    """The latest value at each tick, or NaN where that is over ``max_age`` seconds old.

    Here and in `average`, the last axis of ``values`` is that of ``time``.
    """
    latest = np.searchsorted(time, clock + _CLOCK_TOLERANCE) - 1
    is_fresh = (latest >= 0) & (clock - time[latest] <= max_age)
    return np.where(is_fresh, values.take(latest, axis=-1), np.nan)


def average(time: np.ndarray, values: np.ndarray, clock: np.ndarray, max_age: float) -> np.ndarray:
    """The mean of the samples since the previous tick, or the held value where there are none."""
    tick = np.searchsorted(clock + _CLOCK_TOLERANCE, time)
    counts = np.bincount(tick, minlength=len(clock))[: len(clock)]
    sums = np.apply_along_axis(lambda x: np.bincount(tick, x, len(clock))[: len(clock)], -1, values)
    counts[:1] = 0  # the first tick has no previous one
    return np.divide(sums, counts, out=hold(time, values, clock, max_age), where=counts > 0)


def quantile(values: np.ndarray, share: float) -> float:
    """The value nearest to it, NaN aside, or 0 of none. Ten times as quick as NumPy's on a few."""
    known = values[~np.isnan(values)]
    rank = round(share * (len(known) - 1))
    return float(np.partition(known, rank)[rank]) if len(known) else 0.0


def typical_step(time: np.ndarray) -> float:
    """The mean step between rows, gaps left out. Bursts of rows do not mislead it."""
    steps = np.diff(time[:_ROWS_THAT_SET_THE_STEP])
    steps = steps[steps > 0]
    if len(steps) == 0:
        return np.nan
    if steps.max() <= 1.6 * steps.min():
        return float(steps.mean())
    usual = steps[steps <= 1.6 * np.quantile(steps, 0.5)]
    if len(usual) < 0.9 * len(steps):
        usual = steps[steps <= 3 * np.quantile(steps, 0.95)]
    return float(usual.mean())


def recorded_step(time: np.ndarray, signals: Sequence[np.ndarray]) -> float:
    """The step at which rows bring news, if those between only repeat or interpolate them, or 0."""
    time = time[:_ROWS_THAT_SHOW_REPEATS]
    if len(time) < 2 * _FEWEST_NEWS:
        return 0.0
    some = signals[0][len(time) // 2 :][: 2 * _FEWEST_NEWS]
    if len(some) > _FEWEST_NEWS and _is_rough(some if some.ndim == 1 else some[:, 0]):
        return 0.0
    changes = np.diff(np.column_stack([each[: len(time)] for each in signals]), axis=0)
    bends = np.nan_to_num(np.abs(np.diff(changes, axis=0)))
    repeated, straight = np.abs(changes) > 0, bends > 1e-3 * bends.max(axis=0)
    for news in (repeated, straight):
        rows = np.flatnonzero(news.any(axis=1))
        if len(rows) >= _FEWEST_NEWS and np.mean((apart := np.diff(rows)) > 1) > 0.95:
            return float(np.quantile(apart, 0.25)) * typical_step(time)
    return 0.0


def _is_rough(values: np.ndarray) -> bool:
    """A quick sign of real measurements: they change and bend at nearly every row."""
    changes = np.diff(values)
    bends = np.abs(np.diff(changes))
    return bool(np.mean((changes[1:] != 0) & (bends > 0.05 * np.abs(changes).max())) > 0.6)


def round_rate(step: float) -> float:
    """The roundest rate within 2% of ``1 / step``, so that recordings by one device agree.

    >>> round_rate(0.1007), round_rate(1 / 128), round_rate(60.23)
    (10.0, 128.0, 0.016666666666666666)
    """
    value = max(step, 1 / step)
    for digits, tolerance in ((3, 1e-5), (1, 0.02), (2, 1.0)):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded / value - 1) <= tolerance:
            break
    return rounded if step < 1 else 1 / rounded


def longest_step(step: float) -> float:
    """A longer pause between rows that are usually ``step`` apart is a gap."""
    return max(5 * step, min(100 * step, 2.0))


def covering_clock(time: np.ndarray, rate: float, max_step: float, source: object) -> np.ndarray:
    """The multiples of ``1 / rate`` that are nearest to the rows, and those between, gaps aside."""
    refuse_long_span(time[-1] - time[0], source)
    gaps = np.flatnonzero(np.diff(time) > max(max_step, 2.5 / rate))
    firsts = np.floor(time[np.append(0, gaps + 1)] * rate + 0.5 - _ROUNDING)
    lengths = np.floor(time[np.append(gaps, -1)] * rate + 0.5 - _ROUNDING) - firsts + 1
    if lengths.sum() > min(MAX_SAMPLES, _MAX_UPSAMPLING * len(time)):
        raise InputError(
            f"{source}: {len(time):,} rows would make {lengths.sum():,.0f} samples at {rate:g} Hz; "
            f"the limit is {_MAX_UPSAMPLING} for each row, and {MAX_SAMPLES:,} in all"
        )
    counts = lengths.astype(int)
    return (np.arange(counts.sum()) + np.repeat(firsts - (counts.cumsum() - counts), counts)) / rate


def resample(
    time: np.ndarray, values: np.ndarray, clock: np.ndarray, rate: float, step: float
) -> np.ndarray:
    """One value for each tick, from rows about ``step`` apart and up to half a tick after it.

    Rows that come faster than the ticks first pass a causal low-pass filter, so that vibration
    does not fold down into slow motion. Otherwise a tick gets the row nearest to it.
    """
    rows_per_tick = 1 / (step * rate)
    substeps, sections = 1, np.empty((0, 3))
    if rows_per_tick > 1.25:
        substeps = int(np.clip(np.ceil(rows_per_tick - 0.1), 10, 100))
        sections = _butterworth(_CUTOFF / substeps)
    values = np.ascontiguousarray(values, float)
    return _decimate(time, values, clock, 1 / rate, substeps, sections, longest_step(step))


def _butterworth(cutoff: float) -> np.ndarray:
    """Rows of (gain, a1, a2): sections with the numerator gain × (1, 2, 1).

    ``cutoff`` is in cycles per sample.
    """
    warped = np.tan(np.pi * cutoff)
    damping = 2 * np.sin(np.pi * np.arange(1, _FILTER_ORDER, 2) / (2 * _FILTER_ORDER)) * warped
    terms = np.broadcast_arrays(warped**2, 2 * (warped**2 - 1), 1 - damping + warped**2)
    return np.column_stack(terms) / (1 + damping + warped**2)[:, None]


@njit(cache=True, nogil=True)
def _decimate(
    time: np.ndarray,
    values: np.ndarray,
    clock: np.ndarray,
    tick: float,
    substeps: int,
    sections: np.ndarray,
    max_age: float,
) -> np.ndarray:
    out = np.empty(len(clock))
    state = np.zeros((len(sections), 2))
    row, held, held_at, origin, result = 0, np.nan, -np.inf, np.nan, np.nan
    width = tick / substeps
    for index in range(len(clock)):
        start = clock[index] - tick / 2 + tick * _ROUNDING
        if index == 0 or clock[index] - clock[index - 1] > 1.5 * tick:
            origin = np.nan
            while row + 1 < len(time) and time[row + 1] <= start:
                row += 1
        for substep in range(1, substeps + 1):
            edge = start + substep * width
            # Each row holds until the next, and a substep gets the mean of that staircase.
            area, since = 0.0, edge - width
            while row < len(time) and time[row] <= edge:
                if not np.isnan(values[row]):
                    if np.isnan(origin):
                        held = values[row]
                    if time[row] > since:
                        area, since = area + held * (time[row] - since), time[row]
                    held, held_at = values[row], time[row]
                row += 1
            if edge - held_at > max_age + width:
                origin = result = np.nan
                continue
            if np.isnan(origin):  # start at rest on the first value
                origin = held
                state[:] = 0
            signal = (area + held * (edge - since)) / width - origin
            for at in range(len(sections)):
                scaled = sections[at, 0] * signal
                signal = scaled + state[at, 0]
                state[at, 0] = 2 * scaled - sections[at, 1] * signal + state[at, 1]
                state[at, 1] = scaled - sections[at, 2] * signal
            result = origin + signal if len(sections) else held
        out[index] = result
    return out
