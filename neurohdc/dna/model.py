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
from ..state import NOT_STORED, UNLESS_DEFAULT, build
from ..storage import State, digest
from .detectors.background import Background
from .embedders.base import SIZE
from .embedders.cnn_lstm import CnnLstmEmbedder
from .segments import LEAST_DRIVING_SECONDS, driving_seconds, is_parked

FEWEST_BACKGROUND_TRIPS = 12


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
    first_name: str | None = field(default=None, metadata=UNLESS_DEFAULT)
    """Its `name` from before its background was fitted anew. Profiles go by that."""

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
        cohort = np.concatenate(self.background.cohort)
        return self.first_name or f"{self.kind}-{digest(cohort.tobytes())[:16]}"

    def with_background(
        self,
        trips: Sequence[Trip],
        seed: int = 0,
        dna: Sequence[TripDna] | None = None,
    ) -> "DnaModel":
        """The same embedder, with a background fitted to unlabelled trips by several people.

        Profiles that were made with this model work with the new one. Give ``dna`` if this model
        has already embedded the trips.
        """
        dna = self.embed(trips) if dna is None else dna
        usable = [each.values for each in dna if each.is_long_enough]
        if len(usable) < FEWEST_BACKGROUND_TRIPS:
            raise InputError(
                f"a background needs {FEWEST_BACKGROUND_TRIPS} trips by several people, each with "
                f"{LEAST_DRIVING_SECONDS} s of driving, but there are {len(usable)}"
            )
        background = Background.fit_anew(usable, np.random.default_rng(seed))
        synthetic = self.synthetic or any(trip.synthetic for trip in trips)
        return replace(self, background=background, synthetic=synthetic, first_name=self.name)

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
