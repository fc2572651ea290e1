"""What a model's training windows were like, and why it declines to judge others.

Only the widened extremes of window statistics are kept: no sample, time or place.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..data.conditioning import needed_channels
from ..data.facts.speed import why_no_speed
from ..data.framing import Framing, TripWindows
from ..data.notes import of_kind
from ..data.sensors import is_device_proof
from ..data.trip import CHANNEL_UNITS, Trip
from ..data.vibration import LARGEST, NOISY_CHANNELS
from ..state import UNLESS_DEFAULT, Storable
from ..storage import State
from .window_statistics import (
    STATISTICS,
    WindowStatistics,
    by_trip,
    noise_of_white,
    summarise_trips,
)

UNKNOWN = "unknown"
"""The label of a window or a trip that a model declines to judge."""
HANDLED = "the phone is being held or moved"
NOISIER = "is much noisier"

_KM_PER_HOUR = 3.6
_PARKED, _WALKING = 2 / _KM_PER_HOUR, 8 / _KM_PER_HOUR
_SPEED_MARGIN = 0.1
_NOISE_MARGIN = 0.1
# A noisy gyroscope looks like drowsy steering, and few training windows are near the extreme.
_USUAL_YAW_NOISE, _ROOM_FOR_STEERING = 0.985, 1.15
_NEAR_TIE = 0.8
_RATE_MARGIN = 0.25
_TOLERATED_HANDLING = 0.02
_TOLERATED_MISSING = 0.5
# The extremes of a few windows say little about the next: with this many, the margins double.
_FEW_WINDOWS = 30
_WIDEST_MARGIN = 5
# A better sensor is much smoother, so only one that is as good as dead counts as too steady.
_TOO_STEADY = 10


@dataclass(frozen=True, eq=False)
class AbstentionLimits(Storable):
    """The limits within which a model gives a label. They take in nearly all training windows.

    Attributes
    ----------
    rate
        The lowest rate, in Hz, at which a trip may have been recorded.
    handled, missing
        The largest share of a window in which the phone is handled, and in which each channel
        has no value.
    speed
        In m/s, the lowest and highest mean speed, and the lowest mean less one standard deviation.
        None for a model of other data than driving.
    means, spreads
        Shaped (2, features): the lowest and highest mean, and standard deviation, of a window.
    noise
        The most that each feature may have; 0 for no limit. None if none has one.
    tie
        A class is not given if the runner-up has more than this share of its probability.
    withheld
        Classes that are never given, because the model is too often wrong about them.
    needs_unit
        Whether a speed is refused whose unit is a guess that nothing bears out.
    """

    framing: Framing
    rate: float
    handled: float
    missing: np.ndarray
    speed: np.ndarray | None
    means: np.ndarray
    spreads: np.ndarray
    noise: np.ndarray | None = field(default=None, metadata=UNLESS_DEFAULT)
    tie: float = field(default=1.0, metadata=UNLESS_DEFAULT)
    withheld: tuple[str, ...] = field(default=(), metadata=UNLESS_DEFAULT)
    needs_unit: bool = field(default=False, metadata=UNLESS_DEFAULT)

    def __post_init__(self) -> None:
        features, channels = len(self.framing.features), len(self.framing.channels)
        shapes = self.means.shape, self.spreads.shape, self.missing.shape
        speed_fits = self.speed is None or (
            self.speed.shape == (3,) and "speed" in self.framing.channels
        )
        others_fit = speed_fits and (self.noise is None or self.noise.shape == (features,))
        if shapes != ((2, features), (2, features), (channels,)) or not others_fit:
            raise ValueError("the limits of abstention do not match the features")

    @classmethod
    def fit(
        cls, framing: Framing, cut: TripWindows, shaken: TripWindows | None = None
    ) -> "AbstentionLimits":
        """``shaken`` holds the same windows with the noise that the model was trained on."""
        is_style, n_features = is_device_proof(framing.features), len(framing.features)
        seen = WindowStatistics.of(summarise_trips(framing, cut, is_style), n_features)
        channels = framing.channels
        trips = [cut.trips[index] for index in np.unique(cut.trip)]
        rate = min(framing.rate, *(trip.recorded_rate or trip.rate for trip in trips))
        separate_windows = cut.windows.covered.sum() / cut.windows.lengths.mean()
        margin = min(1 + _FEW_WINDOWS / separate_windows, _WIDEST_MARGIN)

        missing = np.maximum(seen.missing.max(axis=0), _TOLERATED_MISSING)
        missing[~np.isin(channels, required_channels(framing))] = 1

        speed = None
        if "speed" in channels and set(channels) <= set(CHANNEL_UNITS):
            column = channels.index("speed")
            mean, lull = seen.channel_means[:, column], seen.lulls[:, column]
            if not np.isnan(mean).all():
                ends = np.array([np.nanmin(mean), np.nanmax(mean), np.nanmin(lull)])
                speed = ends + np.abs(ends) * _SPEED_MARGIN * margin * np.array([-1, 1, -1])

        low, high = seen.means.min(axis=0), seen.means.max(axis=0)
        width = np.maximum(high - low, np.median(seen.spreads, axis=0)) * margin / 2
        spreads = (
            seen.spreads.min(axis=0) / (_TOO_STEADY * margin),
            np.maximum(seen.spreads.max(axis=0) * (1 + margin), width / _TOO_STEADY),
        )
        noise = None
        if is_style:
            noisy = WindowStatistics.of(summarise_trips(framing, shaken or cut, True), n_features)
            noise = np.maximum(seen.noise, noisy.noise).max(axis=0) * (1 + _NOISE_MARGIN * margin)
            for column in np.flatnonzero([f.name == "yaw_rate" for f in framing.features]):
                own = np.quantile(seen.noise[:, column], _USUAL_YAW_NOISE)
                added = noise_of_white(framing, column, LARGEST["yaw_rate"].noise)
                noise[column] = max(own, added * _ROOM_FOR_STEERING) * (
                    1 + _NOISE_MARGIN * (margin - 1)
                )
            noise *= [feature.name in NOISY_CHANNELS for feature in framing.features]
        return cls(
            framing=framing,
            rate=rate * (1 - _RATE_MARGIN),
            handled=max(float(seen.handled.max()), _TOLERATED_HANDLING),
            missing=missing,
            speed=speed,
            means=np.array([low - width, high + width]),
            spreads=np.array(spreads),
            noise=noise,
            tie=_NEAR_TIE if is_style else 1.0,
            # A model that was trained on such guesses takes them as it did then.
            needs_unit=is_style and not any(map(_why_no_unit, trips)),
        )

    def including(self, other: "AbstentionLimits") -> "AbstentionLimits":
        """Widened so as to take in all that ``other`` does."""

        def span(mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return np.array([np.minimum(mine[0], theirs[0]), np.maximum(mine[1], theirs[1])])

        speed, noise = self.speed, self.noise
        if speed is not None and other.speed is not None:
            speed = np.append(span(speed, other.speed), min(speed[2], other.speed[2]))
        if noise is not None and other.noise is not None:
            noise = np.maximum(noise, other.noise)
        means, spreads = span(self.means, other.means), span(self.spreads, other.spreads)
        return replace(self, speed=speed, noise=noise, means=means, spreads=spreads)

    def reasons(self, cut: TripWindows) -> np.ndarray:
        """For each window, why the model declines to judge it, or "" if it does not."""
        reasons = self.judge(summarise_trips(self.framing, cut, self.noise is not None))
        for trip, own, _ in by_trip(cut):
            if reason := self.rate_reason(trip) or self.unit_reason(trip):
                reasons[own] = reason
        return reasons

    def doubts(self, classes: Sequence[str], probabilities: np.ndarray) -> np.ndarray:
        """For each row of ``probabilities``, why its likeliest class is not given, or ""."""
        doubts = np.full(len(probabilities), "", object)
        if len(classes) > 1 and (self.tie < 1 or self.withheld):
            second, best = probabilities.argsort(axis=1)[:, -2:].T
            rows = np.arange(len(best))
            for row in rows[probabilities[rows, second] > self.tie * probabilities[rows, best]]:
                pair = sorted([classes[best[row]], classes[second[row]]])
                doubts[row] = f"a near tie between {pair[0]} and {pair[1]}"
            for name in self.withheld:
                doubts[np.array(classes)[best] == name] = (
                    f"perhaps {name}, which this model cannot tell reliably"
                )
        return doubts

    def unit_reason(self, trip: Trip) -> str:
        """Says so if the speed's unit is in doubt; else ""."""
        return _why_no_unit(trip) if self.needs_unit else ""

    def rate_reason(self, trip: Trip) -> str:
        """Names the sample rate if it is too slow; else ""."""
        recorded = min(trip.recorded_rate or trip.rate, trip.rate)
        if recorded >= self.rate:
            return ""
        return f"sampled at {recorded:.3g} Hz, but the model needs {self.rate:.3g} Hz or more"

    def judge(self, summary: np.ndarray) -> np.ndarray:
        """`reasons`, as far as `summarise` tells. The plainest cause is the one that is named."""
        columns, signs, limits, texts = self._checks
        breaches = summary.reshape(len(summary), -1).take(columns, axis=1) * signs > limits
        return texts[breaches.argmax(axis=1)]

    @cached_property
    def _checks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """In order: a place in a window's summary, 1 for an upper limit or -1, limit, reason."""
        channels, n_features = self.framing.channels, len(self.framing.features)
        places = np.arange(STATISTICS * (n_features + len(channels) + 1))
        at = WindowStatistics.of(places.reshape(STATISTICS, -1), n_features)
        checks = [(at.handled, 1, self.handled, HANDLED)]
        for column, limit, name in zip(at.missing, self.missing, channels, strict=True):
            checks.append((column, 1, limit, f"{name} has no value for most of the window"))
        noisy = []
        if self.speed is not None:
            low, high, lowest_lull = self.speed.tolist()
            mean, lull = (part[channels.index("speed")] for part in (at.channel_means, at.lulls))
            known = f"the model knows {low * _KM_PER_HOUR:.0f} to {high * _KM_PER_HOUR:.0f} km/h"
            checks += [
                (mean, -1, min(_PARKED, low), f"parked; {known}"),
                (mean, -1, min(_WALKING, low), f"walking or crawling; {known}"),
                (mean, -1, low, f"slow traffic; {known}"),
                (lull, -1, lowest_lull, f"stop and go; {known}"),
                (mean, 1, high, f"too fast; {known}"),
            ]
        if self.noise is not None:
            for column, limit, feature in zip(
                at.noise, self.noise, self.framing.features, strict=True
            ):
                reason = f"unlike the training data: {feature.channel} {NOISIER}"
                noisy.append((column, 1, limit or np.inf, reason))
        for columns, sign, limits, how in (
            (at.spreads, 1, self.spreads[1], "varies far more"),
            (at.means, 1, self.means[1], "is far higher"),
            (at.means, -1, self.means[0], "is far lower"),
            (at.overflows, 1, 0 * self.means[0], "is far too large"),
            (at.spreads, -1, self.spreads[0], "hardly varies"),
        ):
            for column, limit, feature in zip(columns, limits, self.framing.features, strict=True):
                reason = f"unlike the training data: {feature.channel} {how}"
                checks.append((column, sign, limit, reason))
        checks += [*noisy, (at.handled, 1, -1, "")]  # the last is always true
        columns, signs, limits, texts = map(np.array, zip(*checks, strict=True))
        return columns, signs, signs * limits, texts.astype(object)

    def to_state(self) -> State:
        return {name: value for name, value in super().to_state().items() if name != "framing"}


def required_channels(framing: Framing) -> list[str]:
    """Those that need a value. For the others, having none means something: nobody is ahead."""
    return needed_channels([feature for feature in framing.features if feature.missing is None])


def _why_no_unit(trip: Trip) -> str:
    return why_no_speed(trip) or why_speed_is_doubted(trip.notes)


def why_speed_is_doubted(notes: Iterable[str]) -> str:
    """Says so if its unit is a guess that has a plausible rival; else ""."""
    guesses = (note for note in of_kind(notes, "guessed") if "speed" in note.subjects)
    return next((f"the unit of speed is only a guess; {n.remedy}" for n in guesses if n.remedy), "")
