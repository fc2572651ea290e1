"""A stream of rows that do not fall on the model's clock."""

from bisect import bisect_left
from math import floor

import numpy as np

from ..data.recording import Recording, Signal, to_trip
from ..data.resample import typical_step
from ..data.trip import CHANNEL_UNITS, Trip
from ..errors import InputError
from .stream import Sample, Stream, read_sample
from .style import Decision, StyleModel

# After this many ticks, and seconds, the resampler has forgotten a row.
_MEMORY_TICKS, _MEMORY_SECONDS = 60, 5.0
_LATEST_TIME = 1e11  # times since 1970 are smaller in seconds, and larger in milliseconds
_MOST_NEW_ROWS = 2**14
_ROWS_THAT_SHOW_THE_RATE = 12
_MOST_ROWS_IN_A_TICK = 1000


class ResampledStream:
    """A `Stream` that takes rows at uneven times, or faster than the model's rate.

    Whenever a decision falls due, the latest rows go through the resampler that reads tables. So
    fast rows are filtered, short dropouts are bridged and gaps are kept just as in a file.
    """

    def __init__(
        self,
        model: StyleModel,
        target: str | None = None,
        abstain: bool = True,
        confidence: float | None = None,
    ) -> None:
        self._stream = Stream(model, target, abstain, confidence)
        self.channels = self._stream.channels
        self._rate = model.framing.rate
        self._slowest = model.limits.rate if model.limits else self._rate / 2
        self._memory = max(_MEMORY_TICKS, _MEMORY_SECONDS * self._rate)
        # Times are held in ticks, on the clock that the table reader would give them.
        self._ticks: list[float] = []
        self._rows: list[np.ndarray] = []
        self._first_times: list[float] = []
        self._origin = self._last_time = self._step = 0.0
        self._next_tick = self._count = self._new_rows = 0

    def push(self, sample: Sample, time: float | None = None) -> list[Decision]:
        """Take one row, as `Stream.push` does, and return the decisions that it completes."""
        row = np.empty(len(self.channels))
        stated_time = read_sample(sample, self.channels, row)
        time = stated_time if time is None else time
        if time is None:
            time = self._last_time + 1 / self._rate if self._count else 0.0
        tick = self._tick_of(time, row)

        decisions = []
        if self._ticks and tick - self._ticks[-1] > self._memory:
            decisions = self.finish()
            self._ticks, self._rows = [], []
        if not self._ticks:
            self._next_tick = floor(tick + 0.499)
        self._ticks.append(tick)
        self._rows.append(row)
        self._count, self._new_rows = self._count + 1, self._new_rows + 1
        if self._count <= _ROWS_THAT_SHOW_THE_RATE:
            self._refuse_slow_rate(time)
        # A tick takes the rows up to half a tick after it, and is whole once no more are due.
        whole = floor(min(tick + self._step - 0.502, tick + 0.499))
        due = self._next_tick + self._stream.samples_to_decision - 1
        if whole >= due or self._new_rows >= _MOST_NEW_ROWS:
            decisions += self._advance(whole)
        return decisions

    def finish(self) -> list[Decision]:
        """Say that no more rows come, and return the decisions that were waiting for one."""
        return self._advance(floor(self._ticks[-1] + 0.499)) if self._ticks else []

    def _tick_of(self, time: float, row: np.ndarray) -> float:
        if not abs(time) < _LATEST_TIME:
            raise InputError(f"time must be a number of seconds, not {time:g}")
        if self._count and time < self._last_time:
            raise InputError(f"time must rise, but goes from {self._last_time:g} s to {time:g} s")
        if not self._count:
            self._origin = time - self._resample(np.array([time]), np.zeros((1, len(row)))).time[0]
        else:
            step = min((time - self._last_time) * self._rate, 1)
            self._step += (step - self._step) / min(self._count, 10)
        self._last_time = time
        return (time - self._origin) * self._rate

    def _refuse_slow_rate(self, time: float) -> None:
        self._first_times.append(time)
        if self._count == _ROWS_THAT_SHOW_THE_RATE:
            self.refuse_slow_step(typical_step(np.array(self._first_times)))

    def refuse_slow_step(self, step: float) -> None:
        """Raise `InputError` if measurements ``step`` seconds apart are too few for the model."""
        if step * self._slowest > 1:
            raise InputError(
                f"the rows come at {1 / step:.3g} Hz, but the model needs {self._slowest:.3g} Hz "
                "or more"
            )

    def _advance(self, last_tick: int) -> list[Decision]:
        # The resampler puts its first row on a tick, so one that is on ours goes far ahead.
        anchor = floor(self._ticks[0] - self._memory)
        seconds = (np.array([anchor, *self._ticks]) - anchor) / self._rate
        trip = self._resample(seconds, np.array([np.zeros(len(self.channels)), *self._rows]))
        ticks = np.rint(trip.time * self._rate).astype(int) + anchor
        values = np.column_stack([trip.channels[name] for name in self.channels])
        new = np.flatnonzero((ticks >= self._next_tick) & (ticks <= last_tick))
        decisions = [self._stream.push(values[row], ticks[row] / self._rate) for row in new]

        self._next_tick, self._new_rows = max(self._next_tick, last_tick + 1), 0
        forgotten = min(bisect_left(self._ticks, last_tick - self._memory), len(self._ticks) - 1)
        del self._ticks[:forgotten], self._rows[:forgotten]
        if len(self._ticks) > _MOST_ROWS_IN_A_TICK * self._memory:
            raise InputError(f"over {_MOST_ROWS_IN_A_TICK:,} rows for each sample; is time stuck?")
        return [decision for decision in decisions if decision]

    def _resample(self, seconds: np.ndarray, rows: np.ndarray) -> Trip:
        signals = {name: Signal(seconds, rows[:, at]) for at, name in enumerate(self.channels)}
        ours = {name: signals.pop(name) for name in self.channels if name in CHANNEL_UNITS}
        return to_trip(Recording("stream", "stream", ours, False, signals), self._rate)
