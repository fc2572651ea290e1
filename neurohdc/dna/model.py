"""A trained embedder with its background population, and its file."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..backends import Backend, Progress, get_backend, no_progress
from ..data.framing import Framing
from ..data.trip import Trip
from ..models.model_file import load_model_file, save_model_file
from ..network.network import SpikingNetwork
from ..storage import State
from .detectors.detection import Background
from .detectors.mixture import Mixture
from .embedders.base import SIZE, Embedder
from .segments import LEAST_DRIVING_SECONDS, driving_seconds, is_parked

_TASK = "dna"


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
class DnaModel:
    """All that embedding and detection need. `DnaRecipe` trains one."""

    kind: str
    framing: Framing
    embedder: Embedder
    background: Background
    synthetic: bool
    """Whether it was trained on synthetic driving."""

    @cached_property
    def name(self) -> str:
        """The kind, and a digest of what the embedder made of its training trips."""
        digest = hashlib.sha256(np.concatenate(self.background.cohort).tobytes())
        return f"{self.kind}-{digest.hexdigest()[:16]}"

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
            values, ran = self.embedder.embed(cut.windows, backend, target)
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

    def save(self, path: str | Path) -> None:
        """Write the model atomically."""
        state = {
            "kind": self.kind,
            "framing": self.framing.to_state(),
            "synthetic": self.synthetic,
            "background": asdict(self.background),
        }
        save_model_file(path, _TASK, state | self.embedder.to_state())

    @classmethod
    def load(cls, path: str | Path) -> "DnaModel":
        """Read a file written by `save`. No code in it is run."""
        return load_model_file(path, _TASK, cls._from_state)

    @classmethod
    def _from_state(cls, state: State) -> "DnaModel":
        embedder: Embedder
        if "network" in state:
            from .embedders.spiking import SpikingEmbedder

            embedder = SpikingEmbedder(SpikingNetwork.from_state(state["network"]))
        else:
            from .embedders.cnn_lstm import CnnLstmEmbedder

            embedder = CnnLstmEmbedder.from_state(state["cnn_lstm"])
        stored = state["background"]
        background = Background(Mixture(**stored["mixture"]), stored["cohort"])
        framing = replace(Framing.from_state(state["framing"]), segments=True)
        return cls(state["kind"], framing, embedder, background, state["synthetic"])
