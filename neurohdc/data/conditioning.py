"""Causal filters that turn a trip's channels into a model's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..jit import njit
from .notes import of_kind
from .trip import Trip

MAX_TIME_CONSTANT = 30.0
"""A trip has one label, so a longer memory would score the trip rather than the window."""


@dataclass(frozen=True)
class Feature:
    """One input of a model. With e(x, τ) an exponential mean over τ seconds, and e(x, 0) = x:

    1. x is ``channel``, less the channel ``minus`` if there is one, and at most ``cap``.
    2. Where x has no value it is ``missing``, or if that is None its last value (0 at first).
       With a ``cutoff`` in Hz below half the rate, x then passes a 4th-order Butterworth low-pass.
    3. y = e(x, smooth), less e(x, baseline) if there is a ``baseline``.
    4. The feature is y, or with an ``envelope`` e(abs(y)^power, envelope)^(1/power).
    """

    channel: str
    smooth: float = 0.0
    baseline: float = 0.0
    envelope: float = 0.0
    minus: str | None = None
    cap: float | None = None
    missing: float | None = None
    cutoff: float | None = None
    power: float = 1.0

    def __post_init__(self) -> None:
        if not all(0 <= tau <= MAX_TIME_CONSTANT for tau in self.time_constants):
            raise InputError(f"{self}: time constants must be from 0 to {MAX_TIME_CONSTANT:g} s")
        if self.cutoff is not None and not self.cutoff > 0:
            raise InputError(f"{self}: the cutoff must be positive")
        if self.power not in (0.5, 1, 2):
            raise InputError(f"{self}: the power must be 0.5, 1 or 2")

    @property
    def time_constants(self) -> tuple[float, float, float]:
        return self.smooth, self.baseline, self.envelope


def needed_channels(features: Sequence[Feature]) -> list[str]:
    """The channels that ``features`` read, once each."""
    names = (name for feature in features for name in (feature.channel, feature.minus))
    return list(dict.fromkeys(name for name in names if name is not None))


class Conditioner:
    """The running filters of one stretch. How the samples are cut into blocks does not matter."""

    def __init__(self, features: Sequence[Feature], rate: float) -> None:
        self.channels = needed_channels(features)
        column: Mapping[str | None, int] = {name: i for i, name in enumerate(self.channels)}
        self._columns = np.array([[column[f.channel], column.get(f.minus, -1)] for f in features]).T
        self._constants = np.array([[f.cap, f.missing, f.power] for f in features], float).T
        shares = np.array([feature.cutoff or rate for feature in features]) / rate
        self._warped = np.where(shares < 0.5, np.tan(np.pi * shares), 0)
        taus = np.array([feature.time_constants for feature in features], float).T
        with np.errstate(divide="ignore"):
            self._gains = np.ascontiguousarray(-np.expm1(-1 / (taus * rate)))
        self._used = np.ascontiguousarray(taus > 0)
        self._state = np.zeros((8, len(features)))
        self._seen = 0

    def reset(self) -> None:
        self._state[:] = 0
        self._seen = 0

    def process_stretches(self, samples: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """`process` each stretch between two ``bounds`` from a fresh state."""
        stretches = []
        for stretch in np.split(np.ascontiguousarray(samples, float), bounds[1:-1]):
            self.reset()
            stretches.append(self.process(stretch))
        return np.concatenate(stretches)

    def process(self, block: np.ndarray) -> np.ndarray:
        """From float64 samples shaped (samples, `channels`) to float32 (samples, features)."""
        out = np.empty((len(block), self._state.shape[1]), np.float32)
        _filter(
            block,
            self._columns,
            self._constants,
            self._warped,
            self._gains,
            self._used,
            self._state,
            self._seen,
            out,
        )
        self._seen += len(block)
        return out


@njit(cache=True, nogil=True, inline="always")
def _low_pass(value: float, warped: float, state: np.ndarray, index: int, first: bool) -> float:
    """Two state-variable sections, in rows 4 to 7 of ``state``. They start at rest on ``value``."""
    for row, damping in ((4, 2 * np.cos(np.pi / 8)), (6, 2 * np.cos(3 * np.pi / 8))):
        slope, level = state[row, index], value if first else state[row + 1, index]
        band = (slope + warped * (value - level)) * (1 / (1 + warped * (warped + damping)))
        value = level + warped * band
        state[row, index], state[row + 1, index] = 2 * band - slope, 2 * value - level
    return value


@njit(cache=True, nogil=True, inline="always")
def _raise(value: float, power: float) -> float:
    return value if power == 1 else value * value if power == 2 else np.sqrt(value)


@njit(cache=True, nogil=True)
def _filter(
    block: np.ndarray,
    columns: np.ndarray,
    constants: np.ndarray,
    warped: np.ndarray,
    gains: np.ndarray,
    used: np.ndarray,
    state: np.ndarray,
    seen: int,
    out: np.ndarray,
) -> None:
    last, smooth, baseline, envelope = state[0], state[1], state[2], state[3]
    for row in range(len(block)):
        # A filter starts as a plain mean, so that its first sample does not linger.
        least_gain = 1 / (seen + row + 1)
        for index in range(out.shape[1]):
            value = block[row, columns[0, index]]
            if columns[1, index] >= 0:
                value -= block[row, columns[1, index]]
            cap, missing = constants[0, index], constants[1, index]
            if not np.isfinite(value):
                value = last[index] if np.isnan(missing) else missing
            elif value > cap:
                value = cap
            last[index] = value
            if warped[index] > 0:
                value = _low_pass(value, warped[index], state, index, seen + row == 0)
            smooth[index] += max(gains[0, index], least_gain) * (value - smooth[index])
            result = smooth[index]
            if used[1, index]:
                baseline[index] += max(gains[1, index], least_gain) * (value - baseline[index])
                result -= baseline[index]
            if used[2, index]:
                power = constants[2, index]
                size = _raise(abs(result), power)
                envelope[index] += max(gains[2, index], least_gain) * (size - envelope[index])
                result = _raise(envelope[index], 1 / power)
            out[row, index] = result


def condition(trip: Trip, features: Sequence[Feature]) -> np.ndarray:
    """A trip's features, shaped (samples, features). The filters start anew after each gap."""
    channels = needed_channels(features)
    missing = [name for name in channels if name not in trip.channels]
    if missing:
        causes = of_kind(trip.notes, "missing")
        raise InputError(
            f"{trip.name}: lacks the channels {', '.join(missing)}"
            + (f" ({'; '.join(causes)})" if causes else "")
        )
    samples = np.column_stack([trip.channels[name] for name in channels])
    return Conditioner(features, trip.rate).process_stretches(samples, trip.stretches)
