"""Cases for an estimator, held so that overlapping windows share their samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError

_SHAPE = "(cases, channels, time)"
_FAR_IN_SPREADS = 2**12  # from there on, float32 resolves under a thousandth of the spread
_SAMPLES_FOR_ORIGIN = 1024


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
    origin
        What was subtracted from each channel to give ``samples``, as float64. None unless a
        channel lies so far from zero that float32 would blur its changes.
    """

    samples: np.ndarray
    episodes: np.ndarray
    spans: np.ndarray
    origin: np.ndarray | None = None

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
            self.origin,
        )

    def in_parts(self, samples: int) -> Iterator[tuple[np.ndarray, "Windows"]]:
        """Groups of whole series of about this many ``samples``, each with its cases' indices."""
        group = self.episodes[self.series] // samples
        for number in np.unique(group):
            cases = np.flatnonzero(group == number)
            yield cases, self[cases].trimmed()

    def separated(self, lead_in: int = 0) -> "Windows":
        """Each case as a series of its own, starting up to ``lead_in`` samples early."""
        starts, stops = self.spans.T
        firsts = np.maximum(starts - lead_in, self.episodes[self.series])
        episodes = np.concatenate([[0], np.cumsum(stops - firsts)])
        shift = firsts - episodes[:-1]
        rows = np.arange(episodes[-1]) + np.repeat(shift, stops - firsts)
        return Windows(self.samples[rows], episodes, self.spans - shift[:, None], self.origin)

    def to_array(self) -> np.ndarray:
        """A copy shaped (cases, channels, time). Shorter cases are padded with zeros at the end."""
        steps = np.arange(self.lengths.max())
        cases = self.samples.take(self.spans[:, :1] + steps, axis=0, mode="clip")
        cases[steps >= self.lengths[:, None]] = 0
        return np.ascontiguousarray(cases.transpose(0, 2, 1))


Cases = Windows | np.ndarray | Sequence[np.ndarray]


def as_windows(
    cases: Cases, n_channels: int | None = None, origin: np.ndarray | None = None
) -> Windows:
    """Check an estimator's input: `Windows`, a 3-D array, or a list of (channels, time) arrays.

    What is fitted gives its ``n_channels`` and ``origin``. Without them, the cases decide both.
    """
    expected = _SHAPE if n_channels is None else f"(cases, {n_channels}, time)"
    if isinstance(cases, Windows):
        _check_size(cases.lengths, cases.n_channels, n_channels, expected)
        windows = cases if n_channels is None else _measured_from(origin, cases)
    else:
        blocks = _blocks(cases, expected)
        lengths = np.repeat([b.shape[1] for b in blocks], [len(b) for b in blocks])
        _check_size(lengths, blocks[0].shape[2] if blocks else 0, n_channels, expected)
        windows = _join(blocks, lengths, far_centres(blocks) if n_channels is None else origin)
    if not np.isfinite([windows.samples.min(), windows.samples.max()]).all():
        raise InputError(f"expected finite values shaped {expected}, but found NaN or infinity")
    return windows


def _check_size(lengths: np.ndarray, channels: int, wanted: int | None, expected: str) -> None:
    if len(lengths) == 0 or lengths.min() == 0 or channels == 0:
        raise InputError(f"expected an array shaped {expected}, but it is empty")
    if wanted not in (None, channels):
        raise InputError(f"expected an array shaped {expected}, not {channels} channels")


def _blocks(cases: Any, expected: str) -> list[np.ndarray]:
    """Real numbers shaped (cases, time, channels): one block for an array, or one for each case."""
    if hasattr(cases, "toarray"):
        raise InputError(f"expected a dense array shaped {expected}, not a sparse one")
    if getattr(cases, "ndim", 3) != 3 and getattr(cases, "dtype", None) != np.dtype(object):
        raise InputError(f"expected an array shaped {expected}, not {cases.shape}")
    try:
        is_array = getattr(cases, "ndim", None) == 3
        arrays = [np.asarray(cases)] if is_array else [np.asarray(case)[None] for case in cases]
        blocks = [
            (a if a.dtype.kind in "biufc" else a.astype(float)).transpose(0, 2, 1) for a in arrays
        ]
        if len({block.shape[2] for block in blocks}) > 1:
            raise ValueError("the cases differ in their channels")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"expected numbers shaped {expected}, or a list of (channels, time) arrays that all "
            "have the same channels"
        ) from error
    if any(block.dtype.kind == "c" for block in blocks):
        raise InputError(
            "Complex data not supported; give the real and imaginary parts as two channels"
        )
    return blocks


def far_centres(blocks: list[np.ndarray]) -> np.ndarray | None:
    """The median of each channel that lies far from zero, and 0 for the others; or None."""
    rng, some = np.random.default_rng(0), blocks[:: len(blocks) // 32 + 1]
    count = _SAMPLES_FOR_ORIGIN // len(some)
    rows = np.concatenate(
        [b[rng.integers(len(b), size=count), rng.integers(b.shape[1], size=count)] for b in some],
        dtype=float,
    )
    with np.errstate(all="ignore"):
        centre = np.median(rows, axis=0)
        spread = np.median(np.abs(rows - centre), axis=0)
        far = np.abs(centre) > _FAR_IN_SPREADS * np.where(spread > 0, spread, 1)
    return np.where(far, centre, 0) if far.any() else None


def _join(blocks: list[np.ndarray], lengths: np.ndarray, origin: np.ndarray | None) -> Windows:
    samples, done = np.empty((lengths.sum(), blocks[0].shape[2]), np.float32), 0
    with np.errstate(over="ignore", invalid="ignore"):
        for block in blocks:
            rows = samples[done : done + len(block) * block.shape[1]]
            rows.reshape(block.shape)[:] = block if origin is None else block - origin
            done += len(rows)
    episodes = np.concatenate([[0], np.cumsum(lengths)])
    return Windows(samples, episodes, np.column_stack([episodes[:-1], episodes[1:]]), origin)


def _measured_from(origin: np.ndarray | None, windows: Windows) -> Windows:
    if windows.origin is origin:
        return windows
    old, new = (np.zeros(1) if one is None else one for one in (windows.origin, origin))
    samples = (windows.samples + (old - new)).astype(np.float32)
    return replace(windows, samples=samples, origin=origin)
