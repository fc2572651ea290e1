"""Cases as arrays of one length, for the models that cannot take any other."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..state import MOST_VALUES_IN_A_CASE
from .scaling import Scaling
from .windows import Windows

_VALUES_IN_A_BATCH = 2**22


@dataclass(frozen=True, eq=False)
class CaseGrid:
    """Standardises the channels, and lays the cases out as (cases, channels, ``length``).

    If the training cases differed in length, the grid is ``ragged``: shorter cases are padded with
    each channel's mean, and longer ones are cut. Otherwise another length is refused.
    """

    scaling: Scaling
    length: int
    ragged: bool

    @classmethod
    def fit(cls, windows: Windows) -> "CaseGrid":
        longest = int(windows.lengths.max())
        return cls(Scaling.of_channels(windows), longest, bool(windows.lengths.min() < longest))

    def check_parts(self) -> None:
        if not 0 < self.length * len(self.scaling.mean) <= MOST_VALUES_IN_A_CASE:
            raise InputError(f"a case cannot have {self.length:,} samples")

    def __call__(self, windows: Windows) -> np.ndarray:
        return self.map(lambda cases: cases, windows)

    def map(self, compute: Callable[[np.ndarray], np.ndarray], windows: Windows) -> np.ndarray:
        """``compute`` of the cases, in batches: overlapping windows are large once laid out."""
        other = windows.lengths[windows.lengths != self.length]
        if len(other) and not self.ragged:
            raise InputError(
                f"expected an array shaped (cases, {windows.n_channels}, {self.length}), "
                f"not {other[0]} samples"
            )
        spans = np.minimum(windows.spans, windows.spans[:, :1] + self.length)
        scaled = replace(windows, samples=self.scaling(windows.samples), spans=spans)
        size = max(_VALUES_IN_A_BATCH // (self.length * windows.n_channels), 1)
        results = []
        for start in range(0, len(windows), size):
            cases = scaled[start : start + size].to_array()
            results.append(
                compute(np.pad(cases, [(0, 0), (0, 0), (0, self.length - cases.shape[2])]))
            )
        return np.concatenate(results)
