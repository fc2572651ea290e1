"""Cases for an estimator, held so that overlapping windows share their samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError

_SHAPE = "(cases, channels, time)"


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows over continuous series. Every estimator takes this in place of an array.

    Attributes
    ----------
    samples
        All series one after another, as finite float32 shaped (samples, channels).
    episodes
        Series e is ``samples[episodes[e]:episodes[e + 1]]``.
    spans
        Shaped (cases, 2): case i is ``samples[spans[i, 0]:spans[i, 1]]``, within one series.
        A spiking network runs through each series without a reset.
    """

    samples: np.ndarray
    episodes: np.ndarray
    spans: np.ndarray

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, cases: Any) -> "Windows":
        """Some of the cases, over the same samples."""
        return replace(self, spans=self.spans[cases].reshape(-1, 2))

    @property
    def n_channels(self) -> int:
        return self.samples.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]

    @property
    def series(self) -> np.ndarray:
        """The series that each case lies in."""
        return np.searchsorted(self.episodes, self.spans[:, 0], side="right") - 1

    @property
    def are_whole_series(self) -> bool:
        """Whether these are separate cases, rather than windows sliding over longer series."""
        return bool((self.lengths == np.diff(self.episodes)[self.series]).all())

    @property
    def covered(self) -> np.ndarray:
        """Whether each sample lies in a case. Only those may be used for fitting."""
        starts, stops = (
            np.bincount(ends, minlength=len(self.samples) + 1) for ends in self.spans.T
        )
        return np.cumsum(starts - stops)[:-1] > 0

    def trimmed(self) -> "Windows":
        """The same cases, without the series that none of them lies in."""
        series, lengths = self.series, np.diff(self.episodes)
        used = np.bincount(series, minlength=len(lengths)) > 0
        if used.all():
            return self
        removed_before = np.cumsum(lengths * ~used)
        return Windows(
            self.samples[np.repeat(used, lengths)],
            np.concatenate([[0], np.cumsum(lengths[used])]),
            self.spans - removed_before[series, None],
        )

    def separated(self, lead_in: int = 0) -> "Windows":
        """Each case as a series of its own, starting up to ``lead_in`` samples early."""
        starts, stops = self.spans.T
        firsts = np.maximum(starts - lead_in, self.episodes[self.series])
        episodes = np.concatenate([[0], np.cumsum(stops - firsts)])
        shift = firsts - episodes[:-1]
        rows = np.arange(episodes[-1]) + np.repeat(shift, stops - firsts)
        return Windows(self.samples[rows], episodes, self.spans - shift[:, None])

    def to_array(self) -> np.ndarray:
        """A copy shaped (cases, channels, time). Shorter cases are padded with zeros at the end."""
        steps = np.arange(self.lengths.max())
        cases = self.samples.take(self.spans[:, :1] + steps, axis=0, mode="clip")
        cases[steps >= self.lengths[:, None]] = 0
        return np.ascontiguousarray(cases.transpose(0, 2, 1))


Cases = Windows | np.ndarray | Sequence[np.ndarray]


def as_windows(cases: Cases, n_channels: int | None = None) -> Windows:
    """Check an estimator's input: `Windows`, a 3-D array, or a list of (channels, time) arrays."""
    expected = _SHAPE if n_channels is None else f"(cases, {n_channels}, time)"
    windows = cases if isinstance(cases, Windows) else _join(cases, expected)
    if len(windows) == 0 or windows.lengths.min() == 0 or windows.n_channels == 0:
        raise InputError(f"expected an array shaped {expected}, but it is empty")
    if n_channels not in (None, windows.n_channels):
        raise InputError(f"expected an array shaped {expected}, not {windows.n_channels} channels")
    if not np.isfinite([windows.samples.min(), windows.samples.max()]).all():
        raise InputError(f"expected finite values shaped {expected}, but found NaN or infinity")
    return windows


def _join(cases: Any, expected: str) -> Windows:
    if getattr(cases, "ndim", 3) != 3 and getattr(cases, "dtype", None) != np.dtype(object):
        raise InputError(f"expected an array shaped {expected}, not {cases.shape}")
    try:
        with np.errstate(over="ignore"):
            if getattr(cases, "ndim", None) == 3:
                count, channels, length = cases.shape
                lengths = np.full(count, length)
                samples = np.ascontiguousarray(np.transpose(cases, (0, 2, 1)), np.float32)
                samples = samples.reshape(count * length, channels)
            else:
                series = [np.asarray(case, np.float32).T for case in cases]
                lengths = np.array([length for length, _ in (case.shape for case in series)])
                samples = np.ascontiguousarray(np.concatenate(series))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"expected numbers shaped {expected}, or a list of (channels, time) arrays that all "
            "have the same channels"
        ) from error
    episodes = np.concatenate([[0], np.cumsum(lengths)])
    return Windows(samples, episodes, np.column_stack([episodes[:-1], episodes[1:]]))
