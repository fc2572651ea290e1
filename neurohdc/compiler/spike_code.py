"""The host's share of the default model: from samples to small signed integers, and to spikes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..graph import Spikes
from ..jit import njit
from ..series.windows import Windows
from ..state import check_shape
from .code import CodeStream, InputCode

SPIKE = 127
"""The value of an event, of a gate, and of a neuron's spike."""
CHANGE, LEVEL, EVENT, GATE = "change", "level", "event", "gate"
GATES = np.array([[0, 0.25, 0.5, 0, 0.2, 0.35, 0.5, 0.7], [0.5, 0.75, 1, 0.3, 0.5, 0.65, 0.8, 1]]).T
"""Parts of a case, as shares of its usual length. A gate's line fires outside its part."""
USUAL_LEVELS, MOST_LEVELS = 63, 256

_SIZES = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96])
"""Of a change, in steps."""
_COMPRESSED = np.array([0, 8, 16, 24, 32, 44, 54, 66, 76, 88, 98, 108, 118, 127])
"""What the sizes are worth in a case, so that the smallest survive the rounding of the weights."""
_SIZE_BELOW = np.searchsorted(_SIZES, np.arange(_SIZES[-1] + 1), "right") - 1
_LEVEL_DEVIATIONS, _IDLE_LEVEL_EVERY = 3.1, 32
_STEP_IN_RECORDINGS, _STEP_IN_CASES, _QUIET_CASE = 0.5, 0.15, 0.2
_LEAST_CHANGE, _QUIETEST = 1 / 32, 1 / 8
_SAMPLES_FOR_RANGE, _GLITCH_SHARE, _GLITCH_RANGES = 2**14, 0.002, 4
# Subtract and compare; scale, look up and add; subtract, scale, round and clip; two counters.
_FOR_A_SAMPLE, _FOR_A_CHANGE, _FOR_A_LEVEL, _FOR_A_STEP = 2, 3, 4, 2


@dataclass(frozen=True, eq=False)
class SpikeCode(InputCode):
    """Sends each channel's change and its level, or events as they are.

    A *signal* is one small integer for each step, and each of its values but 0 has an input line.
    The signals are each channel's change and then each one's level, or else its events; and then
    the gates.

    Attributes
    ----------
    events
        Whether a sample that is not 0 is a spike already.
    step
        The unit of each channel's changes. What a spike leaves over is carried to the next.
    levels
        They span 3.1 deviations on both sides of the centre. The middle one is silent.
    level_every
        Steps from one level to the next. If over 1, it is 32 while no channel changes.
    compressed
        Whether a large change is worth less than its size.
    gated_length
        The usual length of a case, by which the `GATES` open. 0 for no gates.
    """

    events: bool
    centre: np.ndarray
    deviation: np.ndarray
    step: np.ndarray
    levels: int = USUAL_LEVELS
    level_every: int = 1
    compressed: bool = False
    gated_length: float = 0.0

    def check_parts(self) -> None:
        for name in ("centre", "deviation", "step"):
            check_shape(name, getattr(self, name), max(self.centre.size, 1))
        positive = min(self.deviation.min(), self.step.min(), self.level_every) > 0
        if not (positive and 2 <= self.levels <= MOST_LEVELS and self.gated_length >= 0):
            raise InputError("the steps, levels and lengths of its input code are out of range")

    @classmethod
    def fit(
        cls,
        windows: Windows,
        cases: bool,
        levels: int = USUAL_LEVELS,
        level_every: int = 1,
        gated_length: float = 0.0,
    ) -> "SpikeCode":
        """From the samples in ``windows``. Separate ``cases`` get a finer step."""
        covered = windows.covered
        follows = covered & np.roll(covered, 1)
        follows[windows.episodes[:-1]] = False
        samples, follows = windows.samples[covered], follows[covered]
        events = bool(((samples == 0) | (samples == 1)).all())
        samples = _without_glitches(samples)
        deviation = samples.std(axis=0)
        deviation[deviation == 0] = 1
        changes = np.abs(np.diff(samples, axis=0, prepend=samples[:1])) * follows[:, None]
        change, least = changes.sum(axis=0) / max(follows.sum(), 1), _LEAST_CHANGE * deviation
        if cases:
            firsts = np.flatnonzero(~follows)
            each = np.add.reduceat(changes, firsts) / np.diff(firsts, append=len(samples))[:, None]
            quiet = np.quantile(each, _QUIET_CASE, axis=0)
            step = _STEP_IN_CASES * np.maximum(quiet, _QUIETEST * np.maximum(change, least))
        else:
            step = _STEP_IN_RECORDINGS * np.maximum(change, least)
        centre = samples.mean(axis=0)
        return cls(events, centre, deviation, step, levels, level_every, cases, gated_length)

    @property
    def n_channels(self) -> int:
        return len(self.centre)

    @property
    def n_sources(self) -> int:
        return len(self.lines[0])

    @property
    def footprint_bytes(self) -> int:
        """As float32."""
        return 0 if self.events else 4 * 3 * self.n_channels

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each signal."""
        of_channels = np.repeat([EVENT] if self.events else [CHANGE, LEVEL], self.n_channels)
        return np.array([*of_channels, *[GATE] * len(self._gates)])

    @cached_property
    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """The signal and the value of each input line."""
        signed = {CHANGE: self._change_values, LEVEL: self._level_values}
        values = {kind: np.r_[-sizes[:0:-1], sizes[1:]] for kind, sizes in signed.items()}
        own = [values.get(kind, np.array([SPIKE])) for kind in self.kinds]
        return np.repeat(np.arange(len(own)), list(map(len, own))), np.concatenate(own)

    def signals(self, windows: Windows) -> np.ndarray:
        """As int8 shaped (samples, signals)."""
        return self._signals(windows.samples, windows.episodes, self._new_state())

    def encode(self, windows: Windows) -> tuple[Spikes, np.ndarray]:
        offsets, sources = _sources(self.signals(windows), self._line_of)
        return Spikes(self.n_sources, offsets, sources, windows.episodes), windows.spans

    def stream(self) -> CodeStream:
        return _SpikeStream(self)

    def operations(self, windows: Windows) -> int:
        """An event costs one comparison, and a gate two."""
        for_a_step = _FOR_A_STEP + 2 * len(self._gates)
        if self.events:
            return len(windows.samples) * (for_a_step + self.n_channels)
        changes = self.signals(windows)[:, : self.n_channels]
        age = np.arange(len(changes)) - np.repeat(windows.episodes[:-1], np.diff(windows.episodes))
        # Levels are charged as if the channels never stood still.
        levels = np.count_nonzero(age % self.level_every == 0) * self.n_channels
        always = len(changes) * (for_a_step + _FOR_A_SAMPLE * self.n_channels)
        return int(always + _FOR_A_CHANGE * np.count_nonzero(changes) + _FOR_A_LEVEL * levels)

    def input_names(self, channels: Sequence[str]) -> list[str]:
        names = [*channels] * (1 if self.events else 2) + ["time"] * len(self._gates)
        return [names[signal] for signal in self.lines[0]]

    def tails(self, rates: np.ndarray) -> np.ndarray:
        """From each line's rate, shaped (cases, lines), to how often its signal is that far out."""
        signals, values = self.lines
        firsts = np.flatnonzero(np.diff(2 * signals + (values > 0))) + 1
        sides = zip(np.split(rates, firsts, axis=1), values[np.append(0, firsts)], strict=True)
        outwards = ((side, slice(None, None, 1 if value < 0 else -1)) for side, value in sides)
        return np.hstack([side[:, order].cumsum(axis=1)[:, order] for side, order in outwards])

    @cached_property
    def _gates(self) -> np.ndarray:
        """The steps at which each opens and closes. One that is open at the end stays open."""
        if not self.gated_length:
            return np.zeros((0, 2))
        return np.where(GATES == 1, np.inf, GATES * self.gated_length)

    @property
    def _change_values(self) -> np.ndarray:
        return _COMPRESSED if self.compressed else _SIZES

    @cached_property
    def _level_values(self) -> np.ndarray:
        top = min(self.levels // 2, SPIKE)
        return np.arange(top + 1) * (SPIKE // top)

    @cached_property
    def _line_of(self) -> np.ndarray:
        """By signal, and by value as an unsigned byte."""
        table = np.zeros((len(self.kinds), 256), np.int32)
        table[self.lines] = np.arange(self.n_sources)
        return table

    @cached_property
    def _scales(self) -> np.ndarray:
        top = len(self._level_values) - 1
        return np.array([self.step, self.centre, top / _LEVEL_DEVIATIONS / self.deviation], float)

    def _new_state(self) -> np.ndarray:
        """What each channel has sent in all, the series' age, and the steps since any change."""
        return np.zeros(self.n_channels + 2)

    def _signals(self, samples: np.ndarray, episodes: np.ndarray, state: np.ndarray) -> np.ndarray:
        out = np.zeros((len(samples), len(self.kinds)), np.int8)
        values = self._change_values, self._level_values
        settings = bool(self.events), self._scales, *values, self.level_every, self._gates
        _send(samples, episodes, *settings, state, out)
        return out


class _SpikeStream:
    _ONE_STEP = np.array([0, 1])

    def __init__(self, code: SpikeCode) -> None:
        self._code = code
        self.reset()

    def reset(self) -> None:
        self._state = self._code._new_state()

    def push(self, sample: np.ndarray) -> np.ndarray:
        signals = self._code._signals(sample, self._ONE_STEP, self._state)
        return _sources(signals, self._code._line_of)[1]


def _without_glitches(samples: np.ndarray) -> np.ndarray:
    """As float64, and capped far outside the usual range: one wild value would set every scale."""
    some = samples[:: len(samples) // _SAMPLES_FOR_RANGE + 1].astype(float)
    low, high = np.quantile(some, [_GLITCH_SHARE, 1 - _GLITCH_SHARE], axis=0, method="nearest")
    margin = np.where(high > low, _GLITCH_RANGES * (high - low), np.inf)
    return samples.astype(float).clip(low - margin, high + margin)


@njit(cache=True, nogil=True)
def _send(
    samples: np.ndarray,
    episodes: np.ndarray,
    events: bool,
    scales: np.ndarray,
    change_values: np.ndarray,
    level_values: np.ndarray,
    level_every: int,
    gates: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    """The first series goes on from ``state``, and the last one leaves its own there."""
    channels, top = samples.shape[1], len(level_values) - 1
    age, still = int(state[-2]), int(state[-1])
    for episode in range(len(episodes) - 1):
        if episode:
            age = 0
        for row in range(episodes[episode], episodes[episode + 1]):
            still = still + 1 if age else level_every
            for i in range(channels):
                if events:
                    out[row, i] = SPIKE * (samples[row, i] != 0)
                    continue
                scaled = samples[row, i] / scales[0, i]
                owed = scaled - state[i]
                if (
                    age == 0 or not abs(owed) < 2**14
                ):  # a jump that spikes would never catch up with
                    state[i] = scaled
                elif abs(owed) >= 1:
                    size, sign = _SIZE_BELOW[int(min(abs(owed), _SIZES[-1]))], np.sign(owed)
                    out[row, i], still = sign * change_values[size], 0
                    state[i] += sign * _SIZES[size]
            moving = level_every == 1 or still < level_every or age % _IDLE_LEVEL_EVERY == 0
            if not events and moving and age % level_every == 0:
                for i in range(channels):
                    level = np.rint((samples[row, i] - scales[1, i]) * scales[2, i])
                    if abs(level) >= 1:
                        value = level_values[int(min(abs(level), top))]
                        out[row, channels + i] = value if level > 0 else -value
            for gate in range(len(gates)):
                out[row, gate - len(gates)] = SPIKE * (not gates[gate, 0] <= age < gates[gate, 1])
            age += 1
    state[-2], state[-1] = age, still


@njit(cache=True, nogil=True)
def _sources(signals: np.ndarray, line_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets, count = np.zeros(len(signals) + 1, np.int64), 0
    sources = np.empty(np.count_nonzero(signals), np.int32)
    for row in range(len(signals)):
        for signal in range(signals.shape[1]):
            if signals[row, signal]:
                sources[count] = line_of[signal, signals[row, signal] & 255]
                count += 1
        offsets[row + 1] = count
    return offsets, sources
