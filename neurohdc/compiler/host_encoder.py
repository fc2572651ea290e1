"""A fitted `FHRREncoder` as plain data. Running it needs no scikit-learn."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..hdc.series import SeriesCodebook
from ..series.scaling import Scaling
from ..series.windows import Windows

OUTPUTS = ("angles", "complex")


@dataclass(frozen=True, eq=False)
class HostEncoder:
    """Standardises the channels, and then encodes each case with the codebook."""

    scaling: Scaling
    codebook: SeriesCodebook
    unit_steps: bool
    output: str

    def __post_init__(self) -> None:
        if self.output not in OUTPUTS:
            raise InputError(f"output must be {' or '.join(OUTPUTS)}, not {self.output!r}")
        if self.scaling.mean.shape != (self.n_channels,):
            raise InputError("the scaling and the codebook are for different channels")

    @property
    def n_channels(self) -> int:
        return len(self.codebook.sensors)

    @property
    def width(self) -> int:
        """Numbers for each case."""
        return self.codebook.dim * (1 if self.output == "angles" else 2)

    @property
    def footprint_bytes(self) -> int:
        """The codebook and the scaling, as float32."""
        book = self.codebook
        return 4 * (book.sensors.size + book.base.size + book.time.size + 2 * self.n_channels)

    def __call__(
        self, windows: Windows, out: np.ndarray | None = None, jobs: int | None = None
    ) -> np.ndarray:
        """Float32 shaped (cases, `width`), from checked windows."""
        if out is None:
            out = np.empty((len(windows), self.width), np.float32)
        samples = self.scaling(windows.samples)
        self.codebook.encode(samples, windows.spans, out, self.unit_steps, jobs)
        return out

    def operations(self, windows: Windows) -> int:
        """The work for these windows. Each multiply-add, sine, cosine or root counts as one."""
        # For each channel a phase, its sine and cosine, and two sums.
        for_a_sample = 5 * self.n_channels + 5 * self.unit_steps
        samples, steps = int(windows.covered.sum()), int(windows.lengths.sum())
        angles = len(windows) * (self.output == "angles")
        for_a_dimension = samples * for_a_sample + 4 * steps + angles
        return samples * self.n_channels + self.codebook.dim * for_a_dimension
