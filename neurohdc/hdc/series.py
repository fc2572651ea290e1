"""One hypervector for a stretch of multivariate samples (Schlegel et al., 2021).

M_t = Σ_i SENSOR_i ⊗ BASE^(s·v_it), and C = Σ_t M_t ⊗ TIME_t.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..parallel import thread_map, worker_count
from .algebra import fractional_bind, permute, random_vectors
from .series_kernels import TILE, encode_spans

TIME_CODES = ("random", "power", "none")

_MOST_TIME_ANGLES = 2**26
_TERMS_WORTH_A_THREAD = 2**23


@dataclass(frozen=True, eq=False)
class SeriesCodebook:
    """The angles that define an encoder.

    Attributes
    ----------
    sensors
        SENSOR_i, shaped (channels, dim).
    base
        BASE's angles times s, not wrapped, shaped (dim,).
    time
        For the ``random`` time code, TIME_t shaped (steps, dim); later steps take permuted
        copies. For ``power``, one row: TIME_t is that to the power t. For ``none``, zeros.
    """

    sensors: np.ndarray
    base: np.ndarray
    time: np.ndarray
    time_code: str

    def __post_init__(self) -> None:
        if self.time_code not in TIME_CODES:
            raise InputError(f"time must be {', '.join(TIME_CODES)}, not {self.time_code!r}")
        if not (
            len(self.time) and self.sensors.shape[1:] == self.time.shape[1:] == self.base.shape
        ):
            raise InputError("the vectors of a codebook must all have one dimension")

    @classmethod
    def draw(
        cls,
        channels: int,
        steps: int,
        dim: int,
        scale: float,
        time_code: str,
        time_scale: float,
        rng: np.random.Generator,
    ) -> "SeriesCodebook":
        """For ``power``, the exponent of TIME grows by ``time_scale`` over ``steps`` steps."""
        _check_size(steps, dim)
        sensors, base = random_vectors(channels, dim, rng), random_vectors(1, dim, rng)[0]
        time = random_vectors(steps if time_code == "random" else 1, dim, rng)
        if time_code != "random":
            time *= time_scale / steps if time_code == "power" else 0
        return cls(sensors, scale * base, time, time_code)

    @property
    def dim(self) -> int:
        return len(self.base)

    def time_vectors(self, steps: int) -> np.ndarray:
        """TIME_t for the first ``steps`` steps, shaped (steps, dim)."""
        _check_size(steps, self.dim)
        if self.time_code != "random":
            return fractional_bind(self.time[0], np.arange(steps))
        rounds = range(-(-steps // len(self.time)))
        return np.concatenate([permute(self.time, shifts) for shifts in rounds])[:steps]

    def encode(
        self,
        samples: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        unit_steps: bool = True,
        jobs: int | None = None,
    ) -> None:
        """Write the C of each ``samples[start:stop]``. Spans that overlap share their M_t.

        ``samples`` is float32, shaped (samples, channels). Given float32 shaped (spans, dim),
        ``out`` gets angles; shaped (spans, 2 * dim), the real and then the imaginary parts.
        ``unit_steps`` reduces each M_t to its angles.
        """
        lengths = spans[:, 1] - spans[:, 0]
        sensors, base = self._turns
        time = self._time_phasors(int(lengths.max()))
        order = np.argsort(spans[:, 0], kind="stable")
        terms = int(lengths.sum()) * sensors.size
        threads = min(worker_count(jobs), terms // _TERMS_WORTH_A_THREAD + 1)

        def encode_part(cases: np.ndarray) -> None:
            encode_spans(samples, spans, cases, sensors, base, time, unit_steps, self.dim, out)

        thread_map(encode_part, np.array_split(order, threads), threads)

    @cached_property
    def _turns(self) -> tuple[np.ndarray, np.ndarray]:
        return _tiled(self.sensors / (2 * np.pi)), _tiled(self.base / (2 * np.pi))

    def _time_phasors(self, steps: int) -> np.ndarray:
        """Shaped (tiles, steps or more, 2, TILE). They are kept, as they cost more than a case."""
        phasors = self.__dict__.get("_phasors")
        if phasors is None or phasors.shape[1] < steps:
            angles = _tiled(self.time_vectors(steps))
            phasors = self.__dict__["_phasors"] = np.stack([np.cos(angles), np.sin(angles)], axis=2)
        return phasors


def _tiled(vectors: np.ndarray) -> np.ndarray:
    """From (..., dim) to float32 (tiles, ..., TILE), padded with zeros."""
    padded = np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, -vectors.shape[-1] % TILE)])
    tiles = padded.reshape(*vectors.shape[:-1], -1, TILE)
    return np.ascontiguousarray(np.moveaxis(tiles, -2, 0), np.float32)


def _check_size(steps: int, dim: int) -> None:
    if steps * dim > _MOST_TIME_ANGLES:
        raise InputError(
            f"a case may have {_MOST_TIME_ANGLES // dim:,} samples at dim={dim}, not {steps:,}; "
            "cut it into windows"
        )
