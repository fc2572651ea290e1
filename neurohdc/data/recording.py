"""From signals on clocks of their own to one trip."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import InputError
from .notes import Note
from .options import VECTOR_UNITS
from .phone.alignment import PhoneSignals, align
from .resample import (
    covering_clock,
    hold,
    longest_step,
    recorded_step,
    resample,
    round_rate,
    typical_step,
)
from .trip import CHANNEL_UNITS, RATE, STANDARD_GRAVITY, Trip

_NEARLY_RATE = 8.0  # apps that are set to 10 Hz deliver a little less
_SLOWEST_ACCELEROMETER = 3.0  # Hz; slower samples are mostly vibration, and speed tells more
_FILTERED = ("longitudinal", "lateral", "vertical", "yaw_rate")
_LEAST_COVERAGE = 0.5
_GPS_MAX_AGE = 3.0
_HEADING_SPEED = 1.5  # m/s; a slower car's heading is noise
_HARDEST_PUSH = 12.0  # m/s², and
_TIGHTEST_TURN = 1.5  # rad/s: more is a jump of the GPS
_ORIGIN_KEPT = 60.0
_COMPUTED_FROM = {"longitudinal": "speed", "yaw_rate": "heading", "lateral": "speed and yaw rate"}
_NO_UP = "the gyroscope cannot be used: the direction of gravity is missing"


@dataclass(frozen=True)
class Signal:
    """Values at rising times in seconds, shaped (rows,) or for a vector (rows, 3)."""

    time: np.ndarray
    values: np.ndarray

    def known(self) -> "Signal":
        missing = np.isnan(self.values if self.values.ndim == 1 else self.values.sum(axis=1))
        return Signal(self.time[~missing], self.values[~missing]) if missing.any() else self


@dataclass
class Recording:
    """One trip as it was recorded.

    ``signals`` are in SI units, by a name in `VECTOR_UNITS` or `CHANNEL_UNITS`, or "heading".
    ``others`` become channels as they are. A ``driving`` recording is brought to the car's frame.
    """

    name: str
    source: str
    signals: dict[str, Signal]
    driving: bool
    others: dict[str, Signal] = field(default_factory=dict)
    labels: Signal | None = None
    sign_known: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def main_signal(self) -> Signal:
        """The one whose rows set the trip's clock."""
        for name in ("accel", "linear", *_FILTERED):
            if name in self.signals and len((known := self.signals[name].known()).time):
                return known
        return next(iter([*self.signals.values(), *self.others.values()]))


def motion_step(signals: Mapping[str, Signal]) -> float:
    """The seconds between measurements of a drive that was upsampled before it was saved, or 0."""
    motion = [signals[name] for name in ("accel", "linear", *_FILTERED) if name in signals]
    if not motion:
        return 0.0
    time = motion[0].time
    return recorded_step(time, [each.values for each in motion if each.time is time])


def trip_rate(step: float, driving: bool, wanted: float | None) -> float:
    rate = wanted or round_rate(step)
    return RATE if driving and rate >= _NEARLY_RATE else rate


def to_trip(recording: Recording, rate: float | None = None) -> Trip:
    """Resample at ``rate``, or at the recording's own, and align if it is a drive."""
    rows = recording.main_signal.time
    step = typical_step(rows) if len(rows) > 1 or rate is None else 1 / rate
    if not step > 0:
        raise InputError(f"{recording.source}: trip {recording.name} has only one moment in time")
    rate = trip_rate(step, recording.driving, rate)
    # The first row falls on a tick. A clock that starts near 0 keeps its numbers.
    origin = rows[0] - (round(rows[0] * rate) / rate if 0 <= rows[0] <= _ORIGIN_KEPT else 0)
    covered = rows - origin
    if step > 1.5 / rate:  # upsampled: the last row lasts as long as the others
        covered = np.append(covered, covered[-1] + step - 1 / rate)
    clock = covering_clock(covered, rate, longest_step(step), recording.source)
    sampler = _Sampler(clock, origin, rate)
    notes = list(recording.notes)
    if recording.driving and (slower := motion_step(recording.signals)) > max(step, 1.5 / rate):
        text = (
            f"the rows only repeat or interpolate motion that was recorded at {1 / slower:.3g} Hz"
        )
        notes.append(Note(text, "guessed", ["time"]))
        step = slower
    trip = Trip(recording.name, rate, clock, {}, recorded_rate=1 / step, origin=float(origin))

    if len(trip.stretches) > 2:
        missing = trip.seconds - len(clock) / rate
        text = f"{len(trip.stretches) - 2} gaps in the recording, {missing:,.1f} s in all"
        notes.append(Note(text))
    channels = {
        name: sampler.filtered(signal)
        if name in _FILTERED
        else sampler.held(signal, name == "speed")
        for name, signal in recording.signals.items()
        if name in CHANNEL_UNITS
    }
    handled = None
    if recording.driving:
        channels, handled = _car_frame(recording, channels, sampler, trip, notes)
    channels = {name: sampler.filtered(each) for name, each in recording.others.items()} | channels
    labels = None
    if recording.labels is not None:
        labels = recording.labels.values[sampler.nearest_rows(recording.labels.time)]
    ordered = {name: channels[name] for name in CHANNEL_UNITS if name in channels} | channels
    return replace(
        trip, channels=ordered, handled=handled, sample_labels=labels, notes=tuple(notes)
    )


class _Sampler:
    """Signals at the ticks of one clock. A tick sees the rows up to half a tick after it."""

    def __init__(self, clock: np.ndarray, origin: float, rate: float) -> None:
        self.clock, self.origin, self.rate = clock, origin, rate
        self._clocks: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}

    def _rows(self, time: np.ndarray) -> tuple[np.ndarray, float]:
        """The rows' times on this clock, and their usual step. Most signals share them."""
        if id(time) not in self._clocks:
            step = typical_step(time)
            self._clocks[id(time)] = time, time - self.origin, step if step > 0 else 1 / self.rate
        return self._clocks[id(time)][1:]

    def filtered(self, signal: Signal) -> np.ndarray:
        time, step = self._rows(signal.time)
        if signal.values.ndim == 1:
            return resample(time, signal.values, self.clock, self.rate, step)
        return np.column_stack(
            [resample(time, axis, self.clock, self.rate, step) for axis in signal.values.T]
        )

    def held(self, signal: Signal, bridge: bool, seconds_ago: float = 0.0) -> np.ndarray:
        """The latest value. With ``bridge``, the empty cells between GPS fixes do not count."""
        signal = signal.known() if bridge else signal
        if len(signal.time) == 0:
            return np.full(len(self.clock), np.nan)
        time, step = self._rows(signal.time)
        moments = self.clock + 0.5001 / self.rate - seconds_ago
        return hold(time, signal.values, moments, max(_GPS_MAX_AGE, longest_step(step)))

    def rate_of(self, signal: Signal, period: float | None = None) -> np.ndarray:
        """The change over the last second, or over the last step of a slower signal, per second."""
        signal = signal.known()
        span = max(round(self._rows(signal.time)[1]), 1.0, 1 / self.rate)
        change = self.held(signal, False) - self.held(signal, False, span)
        return (change if period is None else (change + period / 2) % period - period / 2) / span

    def nearest_rows(self, time: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(self._rows(time)[0], self.clock + 0.5001 / self.rate) - 1
        return rows.clip(0)


def _car_frame(
    recording: Recording,
    recorded: Mapping[str, np.ndarray],
    sampler: _Sampler,
    trip: Trip,
    notes: list[str],
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """Recorded channels come first, then the phone's, then those from speed and heading."""
    signals, speed = recording.signals, recorded.get("speed")
    derived: dict[str, np.ndarray] = {}
    if speed is None:
        notes.append(Note("speed is missing", "missing", ["speed"]))
    else:
        derived["longitudinal"] = _plausible(
            sampler.rate_of(signals["speed"]), _HARDEST_PUSH, speed
        )
        if "heading" in signals:
            turning = -sampler.rate_of(signals["heading"], 2 * np.pi) * (speed > _HEADING_SPEED)
            derived["yaw_rate"] = _plausible(turning, _TIGHTEST_TURN, speed)

    handled = None
    found: dict[str, np.ndarray] = {}
    vectors: dict[str, np.ndarray] = {}
    fast_enough = min(trip.rate, trip.recorded_rate or 0) >= _SLOWEST_ACCELEROMETER
    has_phone = "accel" in signals or "linear" in signals
    if has_phone and not {"longitudinal", "lateral"} <= recorded.keys():
        if fast_enough or speed is None:
            vectors = _vectors(signals, sampler, notes)
        else:
            text = f"the accelerometer is too slow to use, at {trip.recorded_rate:.2g} Hz"
            notes.append(Note(text, "left out", ["accel"]))
    if vectors:
        force = vectors.get("accel", vectors.get("linear"))
        assert force is not None
        size = np.linalg.norm(force, axis=1)
        has_gravity = "accel" in vectors and bool(np.median(size) > 0.7 * STANDARD_GRAVITY)
        phone = PhoneSignals(
            trip.rate,
            trip.stretches,
            force,
            has_gravity,
            recording.sign_known,
            vectors.get("gyro"),
            speed,
            derived.pop("longitudinal", None),
            derived.get("yaw_rate"),
        )
        found, handled, alignment_notes = align(phone)
        notes += alignment_notes
        if not has_gravity:
            notes.append(Note("gravity is missing", "missing", ["gravity"]))
        if "longitudinal" not in found:  # so that nothing is lost
            for name, values in vectors.items():
                found |= {f"{name}_{axis}": values[:, at] for at, axis in enumerate("xyz")}

    channels = derived | found | dict(recorded)
    from_gps = [name for name in derived if channels[name] is derived[name]]
    if speed is not None and "yaw_rate" in channels and "lateral" not in channels and not vectors:
        channels["lateral"] = speed * channels["yaw_rate"]
        from_gps.append("lateral")
    notes += [
        Note(f"{name} is computed from {_COMPUTED_FROM[name]}", "derived", [name])
        for name in from_gps
    ]
    if "yaw_rate" not in channels:
        text = _NO_UP if "gyro" in vectors else "a gyroscope or a heading is missing"
        notes.append(Note(text, "missing", ["yaw_rate"]))
    if not has_phone and "vertical" not in channels:
        notes.append(Note("an accelerometer is missing", "missing", ["vertical"]))
    return channels, handled


def _plausible(change: np.ndarray, most: float, speed: np.ndarray) -> np.ndarray:
    return np.where(np.abs(change) < most, change, 0 * speed) + 0.0  # and no negative zeros


def _vectors(
    signals: Mapping[str, Signal], sampler: _Sampler, notes: list[str]
) -> dict[str, np.ndarray]:
    """The phone's sensors on the clock: "accel" or "linear", and "gyro" if there is one."""
    vectors = {}
    for name in VECTOR_UNITS:
        if name in signals and len((signal := signals[name].known()).time):
            values = sampler.filtered(signal)
            coverage = np.mean(~np.isnan(values[:, 0]))
            if coverage >= _LEAST_COVERAGE:
                vectors[name] = values
            else:
                text = f"{name} covers only {coverage:.0%} of the recording, and is left out"
                notes.append(Note(text, "left out", [name]))
    gravity = vectors.pop("gravity", None)
    if gravity is not None and "linear" in vectors:
        vectors["accel"] = vectors.pop("linear") + gravity
    for name in vectors.keys() & {"accel", "linear"}:
        vectors[name] = _without_holes(vectors[name])
    return vectors if vectors.keys() & {"accel", "linear"} else {}


def _without_holes(vectors: np.ndarray) -> np.ndarray:
    known = ~np.isnan(vectors[:, 0])
    latest = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    return np.nan_to_num(vectors[latest])
