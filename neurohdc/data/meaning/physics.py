"""The units of a drive's columns that name none, from how a car moves.

Longitudinal acceleration is the change of speed, and lateral acceleration is speed × yaw rate.
Each choice of units gets a cost: roughly minus the logarithm of how likely it makes the values.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from ..resample import quantile, typical_step
from .units import factor

# By kind of quantity: its SI unit, and the cost of each unit before any value is seen.
_UNITS = {
    "speed": ("m/s", {"m/s": 0.0, "km/h": 1.0, "mph": 2.4}),
    "acceleration": ("m/s²", {"m/s²": 0.0, "g": 1.0}),
    "rotation": ("rad/s", {"rad/s": 0.0, "deg/s": 1.0}),
}
_MARGIN = 2.5  # by which other units than SI must beat every rival
_BENEFIT_OF_DOUBT = 1.0  # by which SI may trail
_MOST_SECONDS, _FEWEST_SECONDS = 1800, 15
_GPS_LAGS = 4  # s
_LEAST_CORRELATION = 0.2
# By correlation, the least share of the expected push that is felt. A phone that filters gravity
# out also loses up to half of a lasting push, and then correlates less well.
_LEAST_FELT = (0.2, 0.35, 0.75, 0.92), (0.2, 0.52, 0.52, 0.85)
_MOST_FELT = 1.6
_TOP_SPEED, _HARD_PUSH = 38.0, 3.0
_DOUBTED_SPEED, _IMPOSSIBLE_SPEED, _IMPOSSIBLE_PUSH = 42.0, 60.0, 4.5
_MISFIT = 15.0
_USUAL_SWING, _AT_REST = (0.33, 6.0), 0.015
_ROWS_IN_A_SWING, _MOST_SWING_ROWS = 600, 60_000
_CORNERING_SPEED, _HARD_CORNERING = (3.5, 60.0), 5.0
_LONGEST_LABELLED_STEP = 0.14  # s; the packaged models judge nothing slower
_SHARP_CORRELATION, _LEAST_SHARPLY_FELT = 0.8, 0.76
_USUAL_PUSH, _USUAL_TURN = (0.1, 1.2), (0.005, 0.45)  # while driving


class Series(NamedTuple):
    """Values for each row, in SI units unless they are ``bare``."""

    values: np.ndarray
    bare: bool


class UnitChoice(NamedTuple):
    """Units by kind of quantity.

    Attributes
    ----------
    rival
        Other units that fit nearly as well, if there are any.
    checked
        Two columns could be compared, so more than their sizes speaks for ``units``.
    keeps_time
        Speed changes as fast as the acceleration says, which bears out the clock too.
    """

    units: dict[str, str]
    rival: dict[str, str] | None
    checked: bool
    keeps_time: bool


class _Clue(NamedTuple):
    """``size``, times the factors of the bare units raised to ``powers``, is usually in range."""

    size: float
    powers: Mapping[str, int]
    low: float
    high: float
    spread: float  # of its logarithm, beyond the range
    sharp: bool = False

    def log_size(self, logs: Mapping[str, float]) -> float:
        return log(self.size) + sum(power * logs[kind] for kind, power in self.powers.items())

    def cost(self, logs: Mapping[str, float]) -> float:
        size = self.log_size(logs)
        beyond = max(log(self.low) - size, size - log(self.high), 0) / self.spread
        return beyond**2 / 2 if beyond < 3 else 3 * beyond - 4.5  # one clue may be far out


def weigh_units(
    series: Mapping[str, Series], runs: Sequence[tuple[np.ndarray | slice, np.ndarray]]
) -> UnitChoice:
    """``runs`` are the rows and the times of each trip.

    ``series`` may hold ``speed``, ``longitudinal``, ``lateral``, ``yaw_rate``, ``ground_speed``
    (from positions) and ``force`` (a phone's three axes).
    """
    kinds = {"speed": "speed", "yaw_rate": "rotation"}
    bare = {name: kinds.get(name, "acceleration") for name, each in series.items() if each.bare}

    def powers(**signs: int) -> dict[str, int]:
        return {bare[name]: sign for name, sign in signs.items() if name in bare}

    means = _each_second(series, runs)
    sizes, comparisons = [], {}
    speed, top, hard = means.get("speed"), 0.0, 0.0
    if speed is not None and (top := quantile(np.abs(speed), 0.99)):
        change = np.diff(speed, prepend=np.nan)
        sizes.append(_Clue(top, powers(speed=1), 1e-30, _TOP_SPEED, 0.1))
        if hard := quantile(np.abs(change), 0.98):
            sizes.append(_Clue(hard, powers(speed=1), 1e-30, _HARD_PUSH, 0.2))
        change[np.abs(change) > max(top / 4, 3 * hard)] = np.nan  # a jump of the GPS
        expected = {"longitudinal": (change, _GPS_LAGS, powers(speed=-1))}
        if "yaw_rate" in means:
            expected["lateral"] = speed * means["yaw_rate"], 1, powers(speed=-1, yaw_rate=-1)
            if bend := quantile(np.abs(expected["lateral"][0]), 0.98):
                sizes.append(_Clue(bend, powers(speed=1, yaw_rate=1), 1e-30, _HARD_CORNERING, 0.2))
        for name, (push, lags, divisors) in expected.items():
            source = name if name in means else "force"
            if source in means and (found := _compare(means[source], push, lags)):
                comparisons[name] = found._replace(powers=divisors | powers(**{source: 1}))
        if "ground_speed" in means and "speed" in bare:
            moving = (means["ground_speed"] > 2) & (speed > 0)
            if moving.sum() >= _FEWEST_SECONDS:
                ratio = speed[moving].sum() / means["ground_speed"][moving].sum()
                comparisons["ground_speed"] = _Clue(ratio, powers(speed=1), 0.85, 1.15, 0.1)
    felt = sorted(series.keys() & {"longitudinal", "lateral", "force"})
    if speed is None and bare.keys() & felt and len(means[felt[0]]) >= _FEWEST_SECONDS:
        # No drive is so gentle in m/s², or so wild in g, that the two could be confused.
        name = max(bare.keys() & felt, key=lambda name: _swing(series[name].values))
        if swing := _swing(series[name].values):
            sizes.append(_Clue(swing, powers(**{name: 1}), *_USUAL_SWING, 0.15))
        both = "lateral" in means and "yaw_rate" in means
        if both and (found := _compare(means["lateral"], means["yaw_rate"], 1)):
            ratio = found.size, powers(lateral=1, yaw_rate=-1)  # which is the speed
            comparisons["lateral"] = _Clue(*ratio, *_CORNERING_SPEED, 0.2)
    elif speed is not None and quantile(np.abs(speed), 0.5) > 2:  # a parked car feels only noise
        least = max(_spread(change) / 2, 1e-30)  # and one that keeps its speed little more
        for name in bare.keys() & felt:
            if len(means[name]) >= _FEWEST_SECONDS and (size := _spread(means[name])) > 1e-9:
                low = min(_USUAL_PUSH[0], least)
                sizes.append(_Clue(size, powers(**{name: 1}), low, _USUAL_PUSH[1], 0.5))
    if "yaw_rate" in bare and (size := quantile(np.abs(means["yaw_rate"]), 0.95)):
        sizes.append(_Clue(size, powers(yaw_rate=1), _USUAL_TURN[0] / 10, _USUAL_TURN[1], 0.5))
    ranked = _rank(sorted(set(bare.values())), [*sizes, *comparisons.values()])

    cost, units = ranked[0]
    si_cost, si = next(pair for pair in ranked if all(_UNITS[k][0] == pair[1][k] for k in units))
    units = si if si_cost <= cost + _BENEFIT_OF_DOUBT else units
    # A column keeps SI unless its values speak against it.
    doubted = {kind for kind in units if units[kind] != si[kind]}
    margin = _MARGIN
    logs = {kind: log(factor(unit, _UNITS[kind][0]) or 1) for kind, unit in units.items()}
    pushes = [clue for clue in comparisons.values() if "acceleration" in clue.powers]
    by_size_alone = "acceleration" in doubted and not pushes
    if by_size_alone or any(clue.cost(logs) > _MISFIT for clue in pushes):
        doubted, margin = {"acceleration"}, inf
    elif "speed" in units:
        clues = [clue for clue in comparisons.values() if "speed" in clue.powers]
        if any(clue.sharp and clue.log_size(logs) < log(_LEAST_SHARPLY_FELT) for clue in clues):
            doubted, margin = {"speed"}, inf  # the car does not move at that speed
        elif clues and top > _DOUBTED_SPEED:
            doubted.add("speed")
        elif not clues and "speed" in doubted:
            # Size alone never tells mph from km/h, which most of the world uses.
            doubted.remove("speed")
            if top <= _IMPOSSIBLE_SPEED and hard <= _IMPOSSIBLE_PUSH:
                return UnitChoice(units, units | {"speed": "m/s"}, False, False)
            if not felt and typical_step(runs[0][1]) < _LONGEST_LABELLED_STEP:
                doubted.add("speed")  # a style would be told from this speed alone
    close = (other for other_cost, other in ranked if other_cost < cost + margin)
    rival = next((each for each in close if any(each[k] != units[k] for k in doubted)), None)
    if rival is not None:
        rival = units | {kind: rival[kind] for kind in doubted}
    return UnitChoice(units, rival, bool(comparisons), "longitudinal" in comparisons and cost < 5)


def _rank(kinds: Sequence[str], clues: Sequence[_Clue]) -> list[tuple[float, dict[str, str]]]:
    """Every choice of units with its cost, the cheapest first."""
    choices = [
        [(unit, cost, log(factor(unit, si) or 1)) for unit, cost in costs.items()]
        for si, costs in map(_UNITS.__getitem__, kinds)
    ]
    ranked = []
    for choice in product(*choices):
        logs = {kind: each[2] for kind, each in zip(kinds, choice, strict=True)}
        cost = sum(each[1] for each in choice) + sum(clue.cost(logs) for clue in clues)
        ranked.append((cost, {kind: each[0] for kind, each in zip(kinds, choice, strict=True)}))
    return sorted(ranked, key=lambda each: each[0])


def _each_second(
    series: Mapping[str, Series], runs: Sequence[tuple[np.ndarray | slice, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The mean in each second from where a trip first moves. NaN lies between the trips."""
    means: dict[str, list[np.ndarray]] = {name: [] for name in series}
    left = _MOST_SECONDS
    for rows, time in runs:
        first = 0
        if "speed" in series:
            first = int(np.argmax(series["speed"].values[rows] > 2))
        stop = np.searchsorted(time, time[first] + left)
        second = (time[first:stop] - time[first] + 1e-6).astype(int)
        length = second[-1] + 1 + _GPS_LAGS
        for name, each in series.items():
            axes = []
            for values in np.atleast_2d(each.values[rows][first:stop].T):
                known = ~np.isnan(values)
                where, values = (second, values) if known.all() else (second[known], values[known])
                counts = np.bincount(where, minlength=length)
                axes.append(np.bincount(where, values, length) / np.where(counts, counts, np.nan))
            means[name].append(axes[0] if len(axes) == 1 else np.column_stack(axes))
        left -= length
        if left < _FEWEST_SECONDS:
            break
    return {name: np.concatenate(each) for name, each in means.items()}


def _band(values: np.ndarray) -> np.ndarray:
    """Without vibration, and without hills and offsets. 0 where there is no value."""
    if values.ndim == 2:
        return np.column_stack([_band(axis) for axis in values.T])
    known = ~np.isnan(values)
    filled = np.where(known, values, 0)

    def mean(reach: int) -> np.ndarray:
        sums, counts = (np.convolve(x, np.ones(2 * reach + 1)) for x in (filled, known))
        return (sums / np.maximum(counts, 1))[reach:-reach]

    return (mean(1) - mean(10)) * known


def _spread(values: np.ndarray) -> float:
    known = np.count_nonzero(~np.isnan(values)) * len(values) / values.size
    return sqrt(np.sum(_band(values) ** 2) / max(known, 1))


def _swing(values: np.ndarray) -> float:
    """How far single samples stray in a usual stretch. A phone that slips once does not count."""
    some = np.atleast_2d(values[:_MOST_SWING_ROWS].T)
    stretches = np.array_split(some, max(some.shape[1] // _ROWS_IN_A_SWING, 1), axis=1)
    swings = [max(quantile(np.abs(x - quantile(x, 0.5)), 0.9) for x in axes) for axes in stretches]
    return quantile(np.array([each for each in swings if each > _AT_REST]), 0.6)


def _compare(felt: np.ndarray, expected: np.ndarray, lags: int) -> _Clue | None:
    """How much larger ``felt`` is, if the two rise and fall together. The sign is no matter."""
    known = ~np.isnan(expected) & ~np.isnan(felt if felt.ndim == 1 else felt.sum(axis=1))
    if (seconds := np.count_nonzero(known)) < _FEWEST_SECONDS:
        return None
    felt, expected = (_band(felt).T * known).T, _band(expected) * known
    together = [expected[lag:] @ felt[: len(felt) - lag] for lag in range(lags)]
    best = max(together, key=lambda each: float(np.sum(each**2)))
    if felt.ndim == 2:  # along the direction in which the phone feels it
        size = float(np.linalg.norm(best))
        felt, best = felt @ best / (size or 1), size
    felt_size, expected_size = sqrt(felt @ felt), sqrt(expected @ expected)
    if min(felt_size, expected_size) < 1e-6:
        return None
    correlation = min(abs(best) / (felt_size * expected_size), 1)
    correlation -= (1 - correlation**2) * 2 / sqrt(seconds)  # what chance may have added
    if correlation < _LEAST_CORRELATION:
        return None
    low, high = float(np.interp(correlation, *_LEAST_FELT)), min(1.2 / correlation, _MOST_FELT)
    spread, sharp = 0.05 + 1.2 / sqrt(seconds), correlation >= _SHARP_CORRELATION
    return _Clue(felt_size / expected_size, {}, low, high, spread, sharp)
