"""A trained embedder with its background population."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..backends import Backend, Progress, get_backend, no_progress
from ..data.framing import Framing
from ..data.trip import Trip
from ..errors import InputError
from ..models.trip_model import HOST, TripModel
from ..network.network import SpikingNetwork
from ..series.windows import Windows
from ..state import NOT_STORED, build
from ..storage import State, digest
from .detectors.detection import Background
from .embedders.base import SIZE
from .embedders.cnn_lstm import CnnLstmEmbedder
from .segments import LEAST_DRIVING_SECONDS, driving_seconds, is_parked


@dataclass(frozen=True, eq=False)
class TripDna:
    """One trip's DNA, shaped (segments, 50). ``start`` and ``end`` are seconds on its clock."""

    values: np.ndarray
    start: np.ndarray
    end: np.ndarray
    driving_seconds: float
    backend: str

    @property
    def is_long_enough(self) -> bool:
        """Whether there is enough driving to say who drove."""
        return self.driving_seconds >= LEAST_DRIVING_SECONDS


@dataclass(frozen=True, eq=False)
class DnaModel(TripModel):
    """All that embedding and detection need. `DnaRecipe` trains one."""

    task = "dna"
    _host_key = "cnn_lstm"

    kind: str
    framing: Framing
    embedder: SpikingNetwork | CnnLstmEmbedder = field(metadata=NOT_STORED)
    background: Background
    synthetic: bool

    def check_parts(self) -> None:
        channels, values = self.embedder.sizes
        self._check_channels(channels)
        if self.background.mixture.means.shape[1] != values:
            raise InputError(f"its background is not that of {values} values")

    @property
    def core(self) -> SpikingNetwork | CnnLstmEmbedder:
        return self.embedder

    @cached_property
    def name(self) -> str:
        """The kind, and a digest of what the embedder made of its training trips."""
        return f"{self.kind}-{digest(np.concatenate(self.background.cohort).tobytes())[:16]}"

    def embed(
        self,
        trips: Sequence[Trip],
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> list[TripDna]:
        """The DNA of each trip. One under four minutes is a single, shorter segment.

        A parked trip that lacks a channel has no segment.
        """
        parked = [is_parked(trip, self.framing.channels) for trip in trips]
        moving = [trip for trip, stood in zip(trips, parked, strict=True) if not stood]
        results, ran = [], get_backend(backend).name
        for first, cut in self.framing.batches(moving):
            values, ran = self._embed(cut.windows, backend, target)
            columns = (values.astype(np.float32), cut.start, cut.end)
            parts = (np.split(column, np.flatnonzero(np.diff(cut.trip)) + 1) for column in columns)
            for index, (own, start, end) in enumerate(zip(*parts, strict=True), first):
                results.append(TripDna(own, start, end, driving_seconds(moving[index]), ran))
            progress(len(results), len(moving))
        embedded, none = iter(results), np.empty((0, SIZE), np.float32)
        return [
            TripDna(none, none[:, 0], none[:, 0], driving_seconds(trip), ran)
            if stood
            else next(embedded)
            for trip, stood in zip(trips, parked, strict=True)
        ]

    def _embed(
        self, windows: Windows, backend: str | Backend, target: str | None
    ) -> tuple[np.ndarray, str]:
        """The DNA shaped (segments, `SIZE`), and the name of the backend that ran."""
        if isinstance(self.embedder, SpikingNetwork):
            values, run = self.embedder.run(windows, backend, target)
            return values, run.backend
        self._require_host(backend)
        return self.embedder.embed(windows), HOST

    @classmethod
    def from_state(cls, state: State) -> "DnaModel":
        embedder = (
            SpikingNetwork.from_state(state["network"])
            if "network" in state
            else CnnLstmEmbedder.from_state(state[cls._host_key])
        )
        framing = replace(Framing.from_state(state["framing"]), segments=True)
        return build(cls, state, framing=framing, embedder=embedder)
