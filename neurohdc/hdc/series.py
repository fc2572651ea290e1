"""One hypervector for a stretch of multivariate samples (Schlegel et al., 2021).

M_t = Σ_i SENSOR_i ⊗ BASE^(s·v_it), and C = Σ_t M_t ⊗ TIME_t.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..parallel import thread_map, worker_count
from .algebra import fractional_bind, permute, random_vectors
from .lanes import LANES
from .series_kernels import GRID_RADIANS, aligned_rows, encode_spans

TIME_CODES = ("random", "power", "none")

_MOST_TIME_ANGLES = 2**26
_VALUES_WORTH_A_THREAD, _VALUES_IN_A_PART = 2**12, 2**19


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

    def check_parts(self) -> None:
        """For one that was loaded."""
        if self.base.ndim != 1 or not self.sensors.size:
            raise InputError("a codebook needs at least one channel and one dimension")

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
        if samples.shape[1] != len(self.sensors):
            raise InputError(f"expected {len(self.sensors)} channels, not {samples.shape[1]}")
        lengths = spans[:, 1] - spans[:, 0]
        tiles = *self._tiles, self._time_tiles(int(lengths.max()))
        values = min(int(lengths.sum()), len(samples)) * len(self.sensors)
        threads = min(worker_count(jobs), values // _VALUES_WORTH_A_THREAD + 1)
        parts = min(threads * -(-values // (threads * _VALUES_IN_A_PART)), len(spans))

        def encode_part(cases: np.ndarray) -> None:
            encode_spans(samples, spans, cases, self._grid, tiles, unit_steps, self.dim, out)

        order = np.argsort(spans[:, 0], kind="stable")
        thread_map(encode_part, np.array_split(order, parts), threads)

    @cached_property
    def _grid(self) -> float:
        return GRID_RADIANS / max(float(np.abs(self.base).max()), GRID_RADIANS)

    @cached_property
    def _tiles(self) -> tuple[np.ndarray, np.ndarray]:
        """The first two arrays that `encode_spans` takes."""
        step, rests = self.base * self._grid, np.linspace(-0.5, 0.5, 33)
        fit = np.polynomial.polynomial.polyfit(rests, np.exp(1j * np.outer(rests, step)), 2)
        factors = np.array([step / (2 * np.pi), fit[0].real, fit[1].imag, fit[2].real])
        return _tiled(self.sensors / (2 * np.pi)), _tiled(factors)

    def _time_tiles(self, steps: int) -> np.ndarray:
        """The third, for ``steps`` or more. It is kept, as it costs more than encoding a case."""
        tiles = self.__dict__.get("_longest_time_tiles")
        if tiles is None or tiles.shape[1] < 2 * steps:
            angles = self.time_vectors(steps).astype(np.float32)
            phasors = np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(-1, self.dim)
            tiles = self.__dict__["_longest_time_tiles"] = _tiled(phasors)
        return tiles


def _tiled(rows: np.ndarray) -> np.ndarray:
    """From (rows, dim) to float32 (tiles, rows, LANES), padded with zeros."""
    padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % LANES)])
    tiles = aligned_rows(padded.size // LANES).reshape(-1, len(rows), LANES)
    tiles[:] = padded.reshape(len(rows), -1, LANES).swapaxes(0, 1)
    return tiles


def _check_size(steps: int, dim: int) -> None:
    if steps * dim > _MOST_TIME_ANGLES:
        raise InputError(
            f"a case may have {_MOST_TIME_ANGLES // dim:,} samples at dim={dim}, not {steps:,}; "
            "cut it into windows"
        )
