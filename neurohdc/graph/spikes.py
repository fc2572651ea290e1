"""The input of a graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import GraphError
from .nodes import MAX_WEIGHT_MATRIX, check_offsets, set_integers


@dataclass(frozen=True, eq=False)
class Spikes:
    """Binary spikes: ``sources[offsets[t]:offsets[t + 1]]`` fire in row t, in rising order.

    Episode e is rows ``episodes[e]:episodes[e + 1]``. Each one runs as if the graph had just been
    loaded, so that one run can cover many trips. ``dataclasses.asdict`` gives its stored form.
    """

    n_sources: int
    offsets: np.ndarray
    sources: np.ndarray
    episodes: np.ndarray

    def __post_init__(self) -> None:
        set_integers(self, "n_sources", 1, MAX_WEIGHT_MATRIX)
        set_integers(self, "offsets", 0, len(self.sources), np.int64)
        set_integers(self, "sources", 0, self.n_sources - 1, np.int32)
        set_integers(self, "episodes", 0, len(self.offsets), np.int64)
        check_offsets(self.offsets, len(self.sources), "Spikes.offsets")
        check_offsets(self.episodes, self.steps, "Spikes.episodes")
        rising = np.ones(len(self.sources) + 1, bool)
        np.greater(self.sources[1:], self.sources[:-1], out=rising[1:-1])
        rising[self.offsets] = True
        if not rising.all():
            raise GraphError("the sources of each row of spikes must rise strictly")

    @classmethod
    def from_raster(cls, raster: np.ndarray, episodes: np.ndarray | None = None) -> Spikes:
        """From an array shaped (steps, sources) that is 1 at spikes, and 0 elsewhere."""
        raster = _binary(raster)
        steps, sources = np.nonzero(raster)
        offsets = np.searchsorted(steps, np.arange(len(raster) + 1))
        bounds = np.array([0, len(raster)]) if episodes is None else episodes
        return cls(raster.shape[1], offsets, sources, bounds)

    @property
    def steps(self) -> int:
        return len(self.offsets) - 1

    def to_raster(self) -> np.ndarray:
        """The boolean array shaped (steps, sources)."""
        raster = np.zeros((self.steps, self.n_sources), bool)
        raster[np.repeat(np.arange(self.steps), np.diff(self.offsets)), self.sources] = True
        return raster

    def cut(self, start: int, stop: int) -> Spikes:
        """Rows ``start:stop``; an episode that is cut starts anew."""
        offsets = self.offsets[start : stop + 1]
        episodes = np.unique(np.clip(self.episodes, start, stop)) - start
        sources = self.sources[offsets[0] : offsets[-1]]
        return Spikes(self.n_sources, offsets - offsets[0], sources, episodes)


def as_spikes(spikes: Spikes | np.ndarray) -> Spikes:
    """`Spikes` as they are, and a raster as one episode."""
    return spikes if isinstance(spikes, Spikes) else Spikes.from_raster(spikes)


def _binary(given: np.ndarray) -> np.ndarray:
    form = "input spikes must be Spikes, or an array of 0 and 1 shaped (steps, sources)"
    kind = f"a {type(given).__name__}"
    try:
        raster = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise GraphError(f"{form}, not {kind} of uneven or other parts") from error
    if raster.dtype.kind not in "biuf":
        raise GraphError(f"{form}, not {kind}{f' of {raster.dtype}' if raster.ndim else ''}")
    if raster.ndim != 2:
        raise GraphError(f"{form}, not {kind} shaped {raster.shape}")
    if raster.dtype != bool and (wrong := (raster != 0) & (raster != 1)).any():
        step, source = np.unravel_index(wrong.argmax(), wrong.shape)
        raise GraphError(
            f"spikes are 0 or 1, but source {source} has {raster[step, source]:g} at step {step}; "
            "turn values into spikes first, as with raster > 0"
        )
    return raster
