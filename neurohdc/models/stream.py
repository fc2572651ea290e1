"""Decisions on a trip while it is being driven."""

from collections import deque
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from ..backends.fast import Stepper
from ..data.conditioning import filter_bank
from ..errors import InputError
from ..network.network import softmax
from .style import Decision, StyleModel
from .window_statistics import noise_settings, summarise

Sample = Mapping[str, float | None] | Sequence[float] | np.ndarray

_GAP_STEPS = 1.5  # as in `Trip.stretches`
_GAPS_THAT_SHOW_A_SLOW_RATE = 5


class Stream:
    """Runs a spiking model one sample at a time, in constant memory.

    The samples are those of a `Trip`: in the car's frame, in SI units, at the model's rate. The
    decisions are then exactly those of `StyleModel.predict`. For rows at another rate, or at
    uneven times, see `ResampledStream`.

    With a ``confidence``, a window ends as soon as a class has that probability, and at the latest
    at its usual length. The next one starts there.

    Examples
    --------
    >>> import neurohdc
    >>> trip = neurohdc.synthetic_trips(drivers=1, minutes=1.25)[0]
    >>> stream = Stream(neurohdc.pretrained("phone"))
    >>> rows = zip(*(trip.channels[name] for name in stream.channels))
    >>> [decision.end for row in rows if (decision := stream.push(row))]
    [60.0, 70.0]
    """

    def __init__(
        self,
        model: StyleModel,
        target: str | None = None,
        abstain: bool = True,
        confidence: float | None = None,
    ) -> None:
        if not isinstance(model, StyleModel):
            raise InputError(
                "a stream takes a StyleModel, from Recipe.train, StyleModel.load or pretrained, "
                f"not a {type(model).__name__}; it needs that model's channels, rate and window"
            )
        code, framing = model.network.code.stream(), model.framing
        if code is None:
            raise InputError(
                f"a {model.kind} model encodes each window whole, so it cannot stream; use predict"
            )
        self.model = model
        self._code = code
        self._filters = filter_bank(framing.features, framing.rate)
        self.channels: tuple[str, ...] = tuple(framing.channels)
        """What a sample holds, in order."""
        graph = model.network.graph(target or "loihi2")
        self._simulation = Stepper(graph)
        self._limits = model.limits if abstain else None

        self._rate, self._n_features = framing.rate, len(framing.features)
        self._window, self._hop = framing.window_samples, framing.hop_samples
        self._confidence, checks = confidence, {}
        if confidence is not None:
            checks = model.network.readout.checks(confidence)
        self._checks = {steps: factor for steps, factor in checks.items() if steps < self._window}
        self._row = np.zeros((1, len(self.channels)))
        # The last window's signals, for abstention. It is twice as long, so that it seldom moves.
        width = self._n_features + len(self.channels) + 1
        self._recent = np.zeros((2 * self._window, width), np.float32)
        self._sums = np.zeros(graph.layers[-1].size, np.int64)
        self._open_windows: deque[tuple[float, int, np.ndarray]] = deque()
        """When each began, in seconds and in samples, and the output's sums until then."""
        self.reset()
        # Loads every kernel now, so that no sample waits for one.
        self.push(self._row[0])
        self._decide(0.0, self._sums, 1)
        self.reset()

    def reset(self) -> None:
        """Start a new trip."""
        self._time: float | None = None
        self._first_gaps: int | None = 0
        self._start_stretch()

    @property
    def samples_to_decision(self) -> int:
        """The fewest further samples that the next decision needs, if there is no gap."""
        if self._open_windows:
            age = self._seen - self._open_windows[0][1]
        else:
            age = 0 if self._confidence else -(-self._seen % self._hop)
        return min(steps for steps in (*self._checks, self._window) if steps > age) - age

    def push(
        self, sample: Sample, time: float | None = None, handled: bool = False
    ) -> Decision | None:
        """Take one sample, and return the decision on the window that it ends, if any.

        Parameters
        ----------
        sample
            A value for each of `channels`, in order or by name. NaN or None is "no value".
        time
            In seconds; a mapping may hold it as "time". A step of more than 1.5 samples is a gap,
            after which the model starts anew. By default, one step after the last sample.
        handled
            Whether the phone is being held or moved.
        """
        stated_time = read_sample(sample, self.channels, self._row[0])
        now = self._advance_clock(stated_time if time is None else time)
        if not self._open_windows if self._confidence else self._seen % self._hop == 0:
            self._open_windows.append((now, self._seen, self._sums.copy()))

        features = self._filters.process(self._row)
        self._sums += self._simulation.advance(self._code.push(features))
        self._remember(features, handled)
        self._seen += 1

        if not self._open_windows:
            return None
        start, first, sums_before = self._open_windows[0]
        steps = self._seen - first
        if steps < self._window and steps not in self._checks:
            return None
        decision = self._decide(start, self._sums - sums_before, steps)
        if decision:
            self._open_windows.popleft()
        return decision

    def _start_stretch(self) -> None:
        for part in (self._filters, self._code, self._simulation):
            part.reset()
        self._open_windows.clear()
        self._seen = self._filled = 0

    def _advance_clock(self, time: float | None) -> float:
        last = self._time
        if time is None:
            time = 0.0 if last is None else last + 1 / self._rate
        elif not isfinite(time):
            raise InputError(f"a sample's time must be a number of seconds, not {time}")
        if last is not None:
            if time - last < 0.5 / self._rate:
                raise InputError(
                    f"time goes from {last:.3f} s to {time:.3f} s, but the model takes one sample "
                    f"every {1 / self._rate:g} s; ResampledStream takes faster rows"
                )
            if time - last > _GAP_STEPS / self._rate:
                self._note_gap(time - last)
            else:
                self._first_gaps = None
        self._time = float(time)
        return self._time

    def _note_gap(self, seconds: float) -> None:
        # A stream that is nothing but gaps would stay silent for ever.
        if self._first_gaps is not None:
            self._first_gaps += 1
            if self._first_gaps >= _GAPS_THAT_SHOW_A_SLOW_RATE:
                raise InputError(
                    f"the samples come at {1 / seconds:.3g} Hz, but the model needs "
                    f"{self._rate:g} Hz"
                )
        self._start_stretch()

    def _remember(self, features: np.ndarray, handled: bool) -> None:
        if self._filled == len(self._recent):
            self._recent[: self._window] = self._recent[self._window :]
            self._filled = self._window
        row = self._recent[self._filled]
        row[: self._n_features] = features[0]
        row[self._n_features : -1] = self._row[0]
        row[-1] = handled
        self._filled += 1

    def _decide(self, start: float, sums: np.ndarray, steps: int) -> Decision | None:
        """None if the window is not over, and has no class with enough confidence yet."""
        reason = ""
        if self._limits is not None:
            # The limits are those of whole windows, so as much of one as there is is judged.
            span = np.array([[max(self._filled - self._window, 0), self._filled]])
            noise = noise_settings(self.model.framing, self._limits.noise is not None)
            reason = self._limits.judge(summarise(self._recent, span, *noise))[0]
        outputs = self.model.network.readout(sums[None], np.array([steps]))
        probabilities = softmax(outputs * self._checks.get(steps, 1))
        if self._limits is not None and not reason:
            reason = self._limits.doubts(self.model.classes, probabilities)[0]
        chances = probabilities[0].tolist()
        if steps < self._window and (reason or max(chances) < (self._confidence or 0)):
            return None
        return Decision.of(start, start + steps / self._rate, self.model.classes, chances, reason)


def read_sample(sample: Sample, channels: Sequence[str], row: np.ndarray) -> float | None:
    """Copy a sample's values into ``row``, and return its time if it states one."""
    try:
        if not isinstance(sample, list | tuple | np.ndarray) and hasattr(sample, "keys"):
            named: Any = sample
            row[:] = [named[name] for name in channels]
            return None if (time := named.get("time")) is None else float(time)
        if len(sample) == len(channels):
            row[:] = sample
            return None
    except KeyError as error:
        raise InputError(f"the sample lacks the channel {error.args[0]}") from None
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"a sample must hold one number for each of {', '.join(channels)}")
