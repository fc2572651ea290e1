"""The population that users are told apart from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...state import UNLESS_DEFAULT, check_shape
from .likeness import directions, scatter, unit_rows, whitening
from .mixture import Mixture

_COHORT_TRIPS = 48
_SHRINKAGE_FOR_A_FLEET, _SHRINKAGE_FOR_DISTANCE = 1.0, 0.03
_FEWEST_STEPS = 4
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Background:
    """A mixture over the population's segments, and the DNA of a few of its trips.

    One that was fitted to another fleet than the embedder's has a ``centre`` and a ``scaling``.
    Its own parts are then in the space that `placed` leads to.
    """

    mixture: Mixture
    cohort: list[np.ndarray]
    centre: np.ndarray | None = field(default=None, metadata=UNLESS_DEFAULT)
    scaling: np.ndarray | None = field(default=None, metadata=UNLESS_DEFAULT)

    def check_parts(self) -> None:
        size = self.mixture.means.shape[1]
        if not self.cohort:
            raise InputError("the background needs a cohort")
        for trip in self.cohort:
            check_shape("a trip of the cohort", trip, len(trip) or 1, size)
        if self.centre is not None or self.scaling is not None:
            check_shape("the background's centre", np.asarray(self.centre), size)
            check_shape("the background's scaling", np.asarray(self.scaling), size, size)

    @classmethod
    def fit(cls, trips: Sequence[np.ndarray], rng: np.random.Generator) -> "Background":
        """To the trips that the embedder was trained on."""
        cohort = [trips[i].astype(np.float32) for i in rng.permutation(len(trips))[:_COHORT_TRIPS]]
        return cls(Mixture.fit(unit_rows(np.concatenate(trips)), rng), cohort)

    @classmethod
    def fit_anew(cls, trips: Sequence[np.ndarray], rng: np.random.Generator) -> "Background":
        """To other trips. What they all share is taken off, and road and mood are played down."""
        centre = np.concatenate(trips).mean(axis=0)
        scaling = whitening(sum(map(scatter, trips[1:]), scatter(trips[0])), _SHRINKAGE_FOR_A_FLEET)
        fitted = cls.fit([(trip - centre) @ scaling for trip in trips], rng)
        return replace(fitted, centre=centre, scaling=scaling)

    def placed(self, trips: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The DNA of some trips, as the detectors compare it."""
        if self.scaling is None:
            return list(trips)
        return [(trip - self.centre) @ self.scaling for trip in trips]

    @cached_property
    def cohort_directions(self) -> np.ndarray:
        return directions(self.cohort)

    def remoteness(self, history: Sequence[np.ndarray]) -> float:
        """How far out a `placed` history lies, over how much its DNA moves as a trip goes on.

        Both are relative to the cohort's. Driving of a kind that the embedder never saw lies far
        out and hardly moves, whoever drives. It is 0 for trips too short to show movement.
        """
        rows = np.concatenate(self.cohort)
        centre, sides = rows.mean(axis=0), []
        matrix = whitening(scatter(rows), _SHRINKAGE_FOR_DISTANCE)
        for trips in (history, self.cohort):
            even = [(trip - centre) @ matrix for trip in trips]
            steps = np.concatenate([np.diff(trip, axis=0) for trip in even])
            if len(steps) < _FEWEST_STEPS:
                return 0.0
            distance = np.median([np.linalg.norm(trip.mean(axis=0)) for trip in even])
            sides.append((distance + _TINY) / (np.square(steps).mean() + _TINY))
        return float(sides[0] / sides[1])
