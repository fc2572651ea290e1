"""From a phone in any position to the car's frame.

Up is the mean direction of gravity. Forward is the direction in which the phone feels the
changes of speed, and left the one in which it feels the bends. These three directions are fitted
once for each mount, from all of its samples. Each output sample is then the input sample of the
same moment, turned by that fixed rotation.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..notes import Note
from ..trip import STANDARD_GRAVITY
from .mounting import angle, find_handling, find_mounts, length, moving_mean, unit

_BAND = (1.6, 10.0)  # s; quicker is vibration, and slower is hills, banked bends and offsets
_INDEPENDENT_SECONDS = 3.0
_LAGS = np.arange(0, 3.6, 0.2)  # s by which GPS may be behind
_USUAL_LAG = 1.2
_CERTAIN = 4.0  # standard errors
_LEAST_GAIN = 0.12  # of the expected acceleration, that the phone must have felt
_LEAST_PUSH = 0.02  # m/s²; less is no evidence, however quiet the phone is
_NOMINAL_SPEED = 10.0
_SHORTEST_FIT = 10.0
_TWIST = np.radians(25.0)
_TWIST_DOUBT = 5.0  # s either side of a twist, whose moment is not known exactly


@dataclass(frozen=True)
class PhoneSignals:
    """What was recorded, on one clock and in SI units. Vectors are shaped (samples, 3).

    ``speed_change`` and ``course_rate`` (left +) come from GPS or the car. All but ``force`` may
    hold NaN. ``bounds`` are those of the stretches without a gap.
    """

    rate: float
    bounds: np.ndarray
    force: np.ndarray
    has_gravity: bool
    sign_known: bool
    spin: np.ndarray | None
    speed: np.ndarray | None
    speed_change: np.ndarray | None
    course_rate: np.ndarray | None


class Aligned(NamedTuple):
    channels: dict[str, np.ndarray]
    handled: np.ndarray
    notes: list[Note]


class _Direction(NamedTuple):
    """A unit vector, and its length before scaling in standard errors."""

    vector: np.ndarray
    certainty: float


class _Evidence(NamedTuple):
    """Band-passed: what the phone felt, and the forward and leftward push expected of the car."""

    felt: np.ndarray
    expected: np.ndarray

    def part(self, rows: slice) -> "_Evidence":
        return _Evidence(self.felt[rows], self.expected[rows])


def align(phone: PhoneSignals) -> Aligned:
    """The channels in the car's frame, as far as they can be told."""
    handled = find_handling(phone.force, phone.has_gravity, phone.spin, phone.rate)
    axes = np.full((len(handled), 3, 3), np.nan)  # forward, left and up, at each sample
    mounts = find_mounts(phone.force, phone.has_gravity, handled, phone.bounds)
    positions = 0
    for samples in mounts:
        up = _up(phone, samples)
        evidence = _gather(phone, samples, up)
        for rows in _untwisted(evidence, up, phone.rate):
            axes[samples[rows]] = _axes(phone, samples[rows], evidence.part(rows))
            positions += 1
            if rows.start:
                doubt = round(_TWIST_DOUBT * phone.rate)
                handled[samples[max(rows.start - doubt, 0) : rows.start + doubt]] = True
    notes = []
    if handled.any():
        seconds, first = handled.sum() / phone.rate, handled.argmax() / phone.rate
        text = f"the phone was handled or moved for {seconds:.0f} s, first at {first:.0f} s"
        notes.append(Note(text))
    if positions > 1:
        notes.append(Note(f"the phone had {positions} positions, each aligned by itself", "mended"))

    unaligned = np.isnan(axes[:, 0, 0]) & ~handled
    if unaligned.any() and not np.isnan(axes[:, 0, 0]).all():
        notes.append(Note(f"forward cannot be told for {unaligned.sum() / phone.rate:.0f} s"))
        handled = handled | unaligned
    if phone.has_gravity:
        loose = np.isnan(axes[:, 2, 0])
        axes[loose, 2] = unit(moving_mean(phone.force, 2 * phone.rate)[loose])
    longitudinal, lateral, vertical = np.einsum("sai,si->as", axes, phone.force)
    channels = {
        "longitudinal": longitudinal,
        "lateral": lateral,
        "vertical": vertical - STANDARD_GRAVITY * phone.has_gravity,
    }
    if phone.spin is not None:
        channels["yaw_rate"] = np.einsum("si,si->s", axes[:, 2], phone.spin)
    channels = {name: values for name, values in channels.items() if not np.isnan(values).all()}
    if phone.has_gravity and not phone.sign_known and _is_mirrored(channels, phone, handled):
        text = "the heading shows that the accelerometer points down at rest, as on iOS"
        notes.append(Note(text, "guessed", ["lateral", "yaw_rate"]))
        channels |= {name: -channels[name] for name in ("lateral", "yaw_rate") if name in channels}
    elif not phone.sign_known and phone.course_rate is None and "lateral" in channels:
        text = "the accelerometer is assumed to point up at rest, or left and right are swapped"
        notes.append(Note(text, "guessed", ["lateral", "yaw_rate"]))
    if "lateral" not in channels:
        absent = [name for name in ("longitudinal", "lateral") if name not in channels]
        text = _why_unaligned(phone, handled, "longitudinal" in channels)
        notes.append(Note(text, "missing", absent))
    return Aligned(channels, handled, notes)


def _why_unaligned(phone: PhoneSignals, handled: np.ndarray, has_forward: bool) -> str:
    if has_forward:
        return "left cannot be told: an accelerometer with gravity is missing"
    if handled.mean() > 0.5:
        cause = "a period with the phone fixed in a car"
    elif phone.speed is None:
        cause = "GPS speed" if phone.spin is not None else "GPS speed or a gyroscope"
    else:
        cause = "driving with clear changes of speed or direction"
    return f"forward cannot be told: {cause} is missing"


def _up(phone: PhoneSignals, samples: np.ndarray) -> np.ndarray | None:
    return unit(phone.force[samples].mean(axis=0)) if phone.has_gravity else None


def _band(values: np.ndarray, rate: float) -> np.ndarray:
    quick, slow = _BAND
    return moving_mean(values, quick * rate) - moving_mean(values, slow * rate)


def _gather(phone: PhoneSignals, samples: np.ndarray, up: np.ndarray | None) -> _Evidence:
    rate, expected = phone.rate, np.zeros((len(samples), 2))
    felt = _band(phone.force[samples], rate)
    if up is not None:
        felt -= np.outer(felt @ up, up)
    if len(samples) < _SHORTEST_FIT * rate:
        return _Evidence(felt, expected)

    def banded(push: np.ndarray) -> np.ndarray:
        return _band(np.nan_to_num(push).clip(-6, 6), rate)

    def without_lag(push: np.ndarray) -> np.ndarray:
        push, lags = banded(push), np.round(_LAGS * rate).astype(int)
        lag = lags[np.argmax([length(push[by:] @ felt[: len(felt) - by]) for by in lags])]
        return np.pad(push[lag:], (0, lag))

    if phone.speed_change is not None:
        expected[:, 0] = without_lag(phone.speed_change[samples])
    speed = _NOMINAL_SPEED if phone.speed is None else phone.speed[samples]
    if phone.spin is not None and up is not None:
        expected[:, 1] = banded(speed * (phone.spin[samples] @ up))
    elif phone.course_rate is not None:
        expected[:, 1] = without_lag(speed * phone.course_rate[samples])
    return _Evidence(felt, expected)


def _least_squares(evidence: _Evidence) -> tuple[np.ndarray, np.ndarray]:
    """How each expected push is felt, shaped (2, 3), and how exposed each is to noise."""
    felt, expected = evidence
    inverse = np.linalg.inv(expected.T @ expected + _LEAST_PUSH**2 * (len(felt) + 1) * np.eye(2))
    return inverse @ expected.T @ felt, np.diag(inverse)


def _fit(evidence: _Evidence, rate: float) -> list[_Direction]:
    """The directions in which the forward and the leftward push are felt."""
    felt, expected = evidence
    if len(felt) < _SHORTEST_FIT * rate:
        return [_Direction(np.zeros(3), 0.0)] * 2
    gains, exposure = _least_squares(evidence)
    variance = np.mean((felt - expected @ gains) ** 2) * 1.5 + 1e-6  # for each level axis
    errors = np.sqrt(variance * exposure * _INDEPENDENT_SECONDS * rate)
    return [
        _Direction(unit(gain), float(length(gain) / error * (length(gain) > _LEAST_GAIN)))
        for gain, error in zip(gains, errors, strict=True)
    ]


def _forward(evidence: _Evidence, up: np.ndarray | None, rate: float) -> _Direction:
    by_speed, left = _fit(evidence, rate)
    if up is None:
        return by_speed
    by_bends = _Direction(np.cross(left.vector, up), left.certainty)
    # Bends mislead if the accelerometer's sign is reversed. Changes of speed cannot.
    if by_speed.certainty >= _CERTAIN and by_speed.vector @ by_bends.vector < 0:
        return by_speed
    pooled = sum(each.vector * each.certainty**2 for each in (by_speed, by_bends))
    return _Direction(unit(np.asarray(pooled)), float(np.sqrt(length(np.asarray(pooled)))))


def _untwisted(evidence: _Evidence, up: np.ndarray | None, rate: float) -> list[slice]:
    """Split a mount where the phone was turned about the vertical, which gravity cannot show."""
    parts, waiting = [], [slice(0, len(evidence.felt))]
    while waiting:
        rows = waiting.pop()
        cut = rows.start + _likeliest_twist(evidence.part(rows))
        halves = slice(rows.start, cut), slice(cut, rows.stop)
        first, second = (_forward(evidence.part(half), up, rate) for half in halves)
        certainty, twist = (
            min(first.certainty, second.certainty),
            angle(first.vector, second.vector),
        )
        if certainty >= _CERTAIN and twist > max(_TWIST, _CERTAIN / certainty):
            waiting += halves
        else:
            parts.append(rows)
    return parts


def _likeliest_twist(evidence: _Evidence) -> int:
    """The sample before and after which two separate fits explain the most."""
    explained = np.zeros(len(evidence.felt))
    for push in evidence.expected.T:
        votes = np.cumsum(evidence.felt * push[:, None], axis=0)
        weight = np.cumsum(push**2 + _LEAST_PUSH**2)
        explained += length(votes) ** 2 / (weight + 1)
        explained += length(votes[-1] - votes) ** 2 / (weight[-1] - weight + 1)
    return int(explained.argmax()) + 1


def _axes(phone: PhoneSignals, samples: np.ndarray, evidence: _Evidence) -> np.ndarray:
    """Rows: forward, left and up, on the phone's axes. NaN where one cannot be told."""
    axes, up = np.full((3, 3), np.nan), _up(phone, samples)
    forward = _forward(evidence, up, phone.rate)
    if up is not None:
        axes[2] = up
    if forward.certainty < _CERTAIN:
        return axes
    axes[0] = forward.vector
    if up is None:
        left = _fit(evidence, phone.rate)[1]
        if left.certainty >= _CERTAIN:
            axes[2] = unit(np.cross(forward.vector, left.vector))
    elif phone.speed_change is not None:
        # In a short recording the car's own mean acceleration would pass for a tilt.
        mean_push = np.nan_to_num(phone.speed_change[samples]).mean()
        axes[2] = unit(STANDARD_GRAVITY * up - mean_push * forward.vector)
    axes[1] = unit(np.cross(axes[2], axes[0]))
    if not np.isnan(axes[1, 0]):
        axes[0] = np.cross(axes[1], axes[2])
    return axes


def _is_mirrored(channels: dict[str, np.ndarray], phone: PhoneSignals, handled: np.ndarray) -> bool:
    """With the accelerometer's sign reversed, everything agrees but left is right."""
    if phone.course_rate is None or phone.speed is None or "lateral" not in channels:
        return False
    later = np.arange(len(handled)) + round(_USUAL_LAG * phone.rate)
    by_gps = (phone.speed * phone.course_rate).take(later, mode="clip")
    felt, push = (
        _band(np.nan_to_num(x * ~handled), phone.rate) for x in (channels["lateral"], by_gps)
    )
    correlation = unit(felt) @ unit(push)
    return bool(correlation * np.sqrt(len(felt) / phone.rate / _INDEPENDENT_SECONDS) < -3)
