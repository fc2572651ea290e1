"""Standardising columns, as plain data that a model can store."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .windows import Windows

_LARGEST = 1e6
_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Scaling:
    """Subtracts ``mean`` from the last axis, and divides by ``deviation``."""

    mean: np.ndarray
    deviation: np.ndarray

    def check_parts(self) -> None:
        if (
            self.mean.ndim != 1
            or self.mean.shape != self.deviation.shape
            or self.deviation.min() < 0
        ):
            raise InputError("a scaling needs a mean and a deviation for each column")

    @classmethod
    def fit(cls, batches: Iterable[np.ndarray]) -> "Scaling":
        """From arrays shaped (rows, columns). A constant column gets a deviation of 1."""
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler()
        for batch in batches:
            for rows in np.array_split(batch, min(batch.size // _VALUES_AT_ONCE + 1, len(batch))):
                scaler.partial_fit(rows.astype(float))
        return cls(scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32))

    @classmethod
    def of_channels(cls, windows: Windows) -> "Scaling":
        """From the samples that lie in a case, each counted once."""
        return cls.fit([windows.samples[windows.covered]])

    @classmethod
    def identity(cls, columns: int) -> "Scaling":
        return cls(np.zeros(columns, np.float32), np.ones(columns, np.float32))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """A new float32 array, capped far outside the training data so that nothing overflows."""
        with np.errstate(over="ignore"):
            scaled = np.subtract(values, self.mean, dtype=np.float32)
            scaled /= self.deviation
        return scaled.clip(-_LARGEST, _LARGEST, out=scaled)
