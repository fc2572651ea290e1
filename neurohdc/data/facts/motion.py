"""How hard the car was pushed, from the best of what was recorded."""

from dataclasses import dataclass, field

import numpy as np

from ..notes import of_kind
from ..phone.mounting import find_handling, length, moving_mean, unit
from ..trip import RATE, STANDARD_GRAVITY, Trip
from .smoothing import pieces, piecewise, running_median
from .speed import SLOWEST_FIXES, Fixes

_SLOWEST_ACCELEROMETER = 3.0  # Hz
# Seconds. The median removes a jolt that lasts under half its width, such as a pothole's.
_JOLT, _SMOOTH = 0.7, 0.5
_HEADING_SPAN = 3.0  # for both, since a heading jumps, and may come in steps of several degrees
# Seconds over which a tilt or a slope is measured: against speed or yaw rate, and without.
_OFFSET, _BLIND_OFFSET = 20.0, 60.0
_SHORTEST_PIECE = 5.0
_FRAME_LEAN = 0.7  # an app's "earth" axes can lean by 45° in a hard bend
_TILT_SHOWS = 1.5  # m/s²


@dataclass(eq=False)
class Motion:
    """Signals on one clock. ``bounds`` are those of the stretches without a gap.

    Attributes
    ----------
    pushes
        In m/s², smoothed and NaN where unknown: "longitudinal" and "lateral", or else "level",
        the size of the horizontal acceleration in any direction.
    yaw_rate
        From a gyroscope.
    """

    time: np.ndarray
    rate: float
    bounds: np.ndarray
    handled: np.ndarray | None
    pushes: dict[str, np.ndarray] = field(default_factory=dict)
    yaw_rate: np.ndarray | None = None
    caveats: list[str] = field(default_factory=list)

    def unhandled(self, values: np.ndarray) -> np.ndarray:
        return values if self.handled is None else np.where(self.handled, np.nan, values)

    def smooth(self, values: np.ndarray, jolt: float = _JOLT, span: float = _SMOOTH) -> np.ndarray:
        def both(piece: np.ndarray) -> np.ndarray:
            return moving_mean(running_median(piece, max(jolt * self.rate, 3)), span * self.rate)

        return piecewise(both, values, self.bounds, 2 * self.rate)

    def offset(self, values: np.ndarray, seconds: float) -> np.ndarray:
        """A running median, which follows a step in the phone's tilt but not a manoeuvre."""
        every = max(round(self.rate / 2), 1)

        def slow(piece: np.ndarray) -> np.ndarray:
            some = running_median(piece[::every], seconds * self.rate / every)
            return some.repeat(every)[: len(piece)]

        return piecewise(slow, values, self.bounds, _SHORTEST_PIECE * self.rate)

    def felt(self, values: np.ndarray, expected: np.ndarray | None) -> np.ndarray:
        """An accelerometer's axis, less what the tilt of the phone or of the road adds to it."""
        values = self.smooth(self.unhandled(values))
        offset = np.full(len(values), np.nan)
        if expected is not None:
            offset = self.offset(values - expected, _OFFSET)
        if (np.isnan(offset) & ~np.isnan(values)).any():
            offset = np.where(np.isnan(offset), self.offset(values, _BLIND_OFFSET), offset)
        return values - offset


def motion_of(trip: Trip, fixes: Fixes | None) -> Motion:
    motion = Motion(trip.time, trip.rate, trip.stretches, trip.handled)
    rate = min(trip.rate, trip.recorded_rate or trip.rate)
    derived = {name for note in of_kind(trip.notes, "derived") for name in note.subjects}
    known = {name for name in trip.channels if trip.unit(name) in ("m/s²", "rad/s")}
    quick = known - derived if rate >= _SLOWEST_ACCELEROMETER else set()
    if trip.rate < 1 / SLOWEST_FIXES:
        motion.caveats.append(
            f"At one sample in {1 / trip.rate:.0f} s, harsh events cannot be seen."
        )
        return motion
    if fixes is None and not known & {"longitudinal", "lateral"}:
        return _without_directions(trip, motion)

    change = turning = None
    if fixes and fixes.step <= SLOWEST_FIXES:
        change = fixes.change_at(trip.time)
    if "yaw_rate" in known:
        yaw_rate = trip.channels["yaw_rate"]
        if "yaw_rate" in quick:
            yaw_rate = motion.yaw_rate = motion.smooth(motion.unhandled(yaw_rate))
        else:
            yaw_rate = motion.smooth(yaw_rate, _HEADING_SPAN, _HEADING_SPAN)
        turning = yaw_rate * fixes.at(trip.time) if fixes else None
    for name, expected in (("longitudinal", change), ("lateral", turning)):
        if name in quick or (name in known and expected is None):
            felt = motion.felt(trip.channels[name], expected)
            # While the phone is in a hand, speed still shows how the car brakes.
            stands_in = expected is not None and name == "longitudinal"
            motion.pushes[name] = np.where(np.isnan(felt), expected, felt) if stands_in else felt  # type: ignore[arg-type]
        elif expected is not None:
            motion.pushes[name] = expected
    if "longitudinal" not in motion.pushes:
        motion.caveats.append("Braking and acceleration cannot be seen in this recording.")
    elif "longitudinal" not in quick and change is not None:
        motion.caveats.append("Braking and acceleration come from speed, which blunts brief peaks.")
    if "lateral" not in motion.pushes:
        motion.caveats.append("Cornering cannot be seen without a gyroscope or a heading.")
    return motion


def _without_directions(trip: Trip, motion: Motion) -> Motion:
    """From axes that are not the car's: a phone's own, or the earth's."""
    if (force := trip.vector("accel")) is None and (force := trip.vector("linear")) is None:
        return motion
    spin, block = trip.vector("gyro"), max(int(trip.rate / RATE), 1)
    if block > 1:
        rows = np.union1d(np.arange(0, len(force), block), motion.bounds[:-1])
        sizes = np.diff(rows, append=len(force))[:, None]
        force, spin = (x if x is None else np.add.reduceat(x, rows) / sizes for x in (force, spin))
        handled = None if trip.handled is None else trip.handled[rows]
        bounds = np.searchsorted(rows, motion.bounds)
        motion = Motion(trip.time[rows], trip.rate / block, bounds, handled)
    assert force is not None
    if (missing := np.isnan(force).any(axis=1)).all():
        return motion
    has_gravity = bool(np.median(length(force[~missing])) > 0.7 * STANDARD_GRAVITY)
    if motion.handled is None:
        motion.handled = np.zeros(len(force), bool)
        own_spin = None if spin is None else spin[~missing]
        motion.handled[~missing] = find_handling(
            force[~missing], has_gravity, own_spin, motion.rate, _FRAME_LEAN
        )
    axes = [motion.smooth(motion.unhandled(axis)) for axis in force.T]
    rest = np.column_stack([motion.offset(axis, _BLIND_OFFSET) for axis in axes])
    push = np.column_stack(axes) - rest
    level = length(push)
    if has_gravity:
        up = unit(rest)
        level = length(np.cross(push, up))
        if spin is not None:
            motion.yaw_rate = motion.smooth(np.einsum("si,si->s", spin, up))
        else:
            _drop_tilts(level, np.einsum("si,si->s", push, up), motion.bounds)
    motion.pushes["level"] = level
    untold = "braking, acceleration and cornering"
    untold = untold if motion.yaw_rate is None else "braking and acceleration"
    motion.caveats.append(f"Forward is not known, so {untold} are called manoeuvres.")
    return motion


def _drop_tilts(level: np.ndarray, vertical: np.ndarray, bounds: np.ndarray) -> None:
    """A tilted phone loses from the vertical what it gains sideways. A pushed car does not."""
    for start, stop in pieces(level > _TILT_SHOWS, bounds):
        if_tilted = np.mean(level[start:stop] ** 2) / (2 * STANDARD_GRAVITY)
        lasts = start in bounds or stop in bounds  # so that nothing shows it to be passing
        if lasts or -vertical[start:stop].mean() > max(0.7 * if_tilted, 0.2):
            level[start:stop] = np.nan
