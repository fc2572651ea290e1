"""The paper's encoder on Loihi 2's resonate-and-fire neurons."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..backends import Backend, get_backend
from ..compiler.resonators import (
    READOUT_STEPS,
    STEPS_PER_SAMPLE,
    ResonatorBank,
    compile_resonators,
)
from ..series.windows import Cases, Windows
from ..state import check_shape
from .base import WindowEncoder
from .fhrr_encoder import FHRREncoder

_RASTER_VALUES_IN_A_RUN = 2**25
_SETTINGS_OF_THE_REFERENCE = ("dim", "scale", "time_scale", "output", "random_state")


@dataclass(eq=False, repr=False)
class ResonatorEncoder(WindowEncoder):
    """Turns each case into one FHRR hypervector, with integer spiking neurons.

    A bank of resonators computes C = Σ_t M_t ⊗ TIME^t, with M_t = Σ_i SENSOR_i ⊗ BASE^(s·v_it).
    The host sends one spike for each channel and sample, and decodes C from the graded spikes
    that follow the last sample. Cases may have any length.

    Parameters
    ----------
    dim, scale, time_scale, output
        As in `FHRREncoder`.
    levels
        Levels that each channel is quantised to. By default twice the fewest that do not alias.

    Attributes
    ----------
    reference_ : FHRREncoder
        The same sum in floating point, with the same codebook.
    bank_ : ResonatorBank
        Its ``graph`` is what a backend runs.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5, 3, 32))
    >>> encoder = ResonatorEncoder(dim=256, output="complex").fit(X)
    >>> spiking, exact = encoder.transform(X), encoder.reference_.transform(X)
    >>> bool(np.corrcoef(spiking.ravel(), exact.ravel())[0, 1] > 0.95)
    True
    """

    dim: int = 1024
    scale: float = 2
    time_scale: float = 4
    output: str = "angles"
    levels: int | None = None
    random_state: int | None = 0

    reference_: FHRREncoder = field(init=False)
    bank_: ResonatorBank = field(init=False)

    def fit(self, X: Cases, y: object = None) -> "ResonatorEncoder":
        """Draw the codebook, learn each channel's range, and compile. ``y`` is ignored."""
        with self._draft() as draft:
            windows = draft._training_windows(X)
            shared = {name: getattr(draft, name) for name in _SETTINGS_OF_THE_REFERENCE}
            draft.reference_ = FHRREncoder(time="power", unit_steps=False, **shared).fit(windows)
            codebook = draft.reference_.encoder_.codebook
            draft.bank_ = compile_resonators(codebook, draft._standardised(windows), draft.levels)
        return self

    def transform(self, X: Cases, backend: str | Backend = "fast") -> np.ndarray:
        """One hypervector for each case, from the spikes of ``backend``: ``fast`` or ``lava``."""
        windows = self._standardised(self._windows(X))
        bank, backend = self.bank_, get_backend(backend)
        blocks, case = bank.blocks(windows)
        first = blocks.spans[:, 0] - windows.spans[case, 0]
        rows = STEPS_PER_SAMPLE * bank.block + READOUT_STEPS
        at_once = max(_RASTER_VALUES_IN_A_RUN // (rows * bank.layer.size), 1)
        sums = np.zeros((len(windows), bank.layer.size), np.complex64)
        for start in range(0, len(blocks), at_once):
            part = slice(start, start + at_once)
            spikes = bank.encode(blocks[part])
            (raster,) = backend.run(bank.graph, spikes).outputs
            shares = bank.decode(raster, spikes.episodes, first[part])
            np.add.at(sums, case[part], shares.astype(sums.dtype))
        if self.reference_.output == "angles":
            return np.angle(sums)
        return np.hstack([sums.real, sums.imag])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        self._check_fitted()
        return self.reference_.get_feature_names_out()

    def _standardised(self, windows: Windows) -> Windows:
        return replace(windows, samples=self.reference_.encoder_.scaling(windows.samples))

    def _try_out(self) -> None:
        book = self.reference_.encoder_.codebook
        check_shape("the codebook", book.sensors, self.n_channels_, self.bank_.layer.size)
        self.transform(self._made_up_case())
