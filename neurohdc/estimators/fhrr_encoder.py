"""The encoder of Schlegel et al. (2021), as a scikit-learn transformer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..compiler.host_encoder import HostEncoder
from ..hdc import bind, fractional_bind
from ..hdc.series import SeriesCodebook
from ..series.scaling import Scaling
from ..series.windows import Cases, Windows, as_windows
from ..state import check_shape, from_state, to_state
from ..storage import State
from .base import WindowEncoder
from .settings import setting

_VALUES_IN_A_BATCH = 2**21


@dataclass(eq=False, repr=False)
class FHRREncoder(WindowEncoder):
    """Turns each case into one FHRR hypervector.

    M_t = Σ_i SENSOR_i ⊗ BASE^(s·v_it), and C = Σ_t M_t ⊗ TIME_t. Cases may differ in length.
    Given `Windows`, each M_t is computed once, however many windows hold it.

    Parameters
    ----------
    dim, scale
        D and s. Values that are 1/s standard deviations apart get unrelated vectors.
    time
        ``random``: an unrelated TIME_t for each step, as in the paper. ``power``: TIME_t is a
        fractional power of one vector, so that close steps are similar. ``none``: no order.
    time_scale
        For ``power``: how much the exponent grows over the longest training case. Steps whose
        exponents are 1 apart are unrelated.
    output
        ``angles``: those of C, shaped (cases, dim). ``complex``: its real and then its imaginary
        parts, shaped (cases, 2 * dim). Both are float32.
    unit_steps
        Reduce each M_t to its angles, as the authors' code does.
    standardise
        Standardise each channel, by the mean and deviation of the training cases.
    n_jobs
        Threads; by default one for each core.

    Attributes
    ----------
    encoder_ : HostEncoder
        The codebook and the scaling.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5, 9, 64))
    >>> FHRREncoder().fit_transform(X).shape
    (5, 2048)
    """

    dim: int = setting(2048, most=2**17)
    scale: float = 6
    time: str = "random"
    time_scale: float = 4
    output: str = "angles"
    unit_steps: bool = True
    standardise: bool = True
    n_jobs: int | None = None
    random_state: int | None = 0

    def fit(self, X: Cases, y: object = None) -> "FHRREncoder":
        """Draw the codebook, and learn each channel's scaling. ``y`` is ignored."""
        with self._draft() as draft:
            draft._fit(X)
        return self

    def _fit(self, X: Cases) -> None:
        longest = []

        def covered_samples() -> Iterator[np.ndarray]:
            for batch in _batches(X, None, None):
                self.origin_ = batch.origin
                longest.append(int(batch.lengths.max()))
                yield batch.samples[batch.covered]

        scaling = Scaling.fit(covered_samples())
        channels, rng = len(scaling.mean), np.random.default_rng(self.random_state)
        codebook = SeriesCodebook.draw(
            channels, max(longest), self.dim, self.scale, self.time, self.time_scale, rng
        )
        if not self.standardise:
            scaling = Scaling.identity(channels)
            if self.origin_ is not None:  # BASE^(s·origin) is constant, so it joins each SENSOR
                sensors = bind(codebook.sensors, fractional_bind(codebook.base, self.origin_))
                codebook = replace(codebook, sensors=sensors)
        self.encoder_ = HostEncoder(scaling, codebook, bool(self.unit_steps), self.output)
        self.n_channels_ = channels

    def transform(self, X: Cases) -> np.ndarray:
        """One hypervector for each case."""
        self._check_fitted()
        jobs = None if self.n_jobs is None else int(self.n_jobs)
        if not _can_be_cut(X):
            return self.encoder_(self._windows(X), jobs=jobs)
        out, done = np.empty((len(X), self.encoder_.width), np.float32), 0
        for batch in _batches(X, self.n_channels_, self.origin_):
            self.encoder_(batch, out[done : done + len(batch)], jobs)
            done += len(batch)
        return out

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        self._check_fitted()
        parts = ("angle",) if self.encoder_.output == "angles" else ("real", "imaginary")
        dimensions = range(self.encoder_.codebook.dim)
        return np.array([f"{part}{d}" for part in parts for d in dimensions], object)

    def _try_out(self) -> None:
        from_state(int | None, self.n_jobs, "n_jobs")
        check_shape("the scaling", self.encoder_.scaling.mean, self.n_channels_)

    def _fitted_state(self) -> State:
        return to_state(self.encoder_)

    def _restore(self, fitted: State) -> None:
        self.encoder_ = from_state(HostEncoder, fitted, "fitted")


def _can_be_cut(X: Cases) -> bool:
    if isinstance(X, np.ndarray):
        return X.ndim == 3 and X.size > 0
    return isinstance(X, list) and len(X) > 0 and getattr(X[0], "size", 0) > 0


def _batches(X: Cases, n_channels: int | None, origin: np.ndarray | None) -> Iterator[Windows]:
    """The checked cases. Many come in parts, so that they are never copied all at once."""
    if isinstance(X, Windows) or not _can_be_cut(X):
        yield as_windows(X, n_channels, origin).trimmed()
        return
    size = max(_VALUES_IN_A_BATCH // X[0].size, 1)
    for start in range(0, len(X), size):
        batch = as_windows(X[start : start + size], n_channels, origin)
        n_channels, origin = batch.n_channels, batch.origin
        yield batch
