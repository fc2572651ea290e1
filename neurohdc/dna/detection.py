"""Whether a trip is like a user's unlabelled history. A higher score means a passenger."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .forest import IsolationForest
from .mixture import Mixture

DETECTORS = ("fused", "likeness", "forest", "mixture")
"""The columns of every array of scores."""
RULES = (*DETECTORS, "either")
"""What decides. ``either`` is the published rule: the forest or the mixture says passenger."""
FEWEST_TRIPS = 4

_COHORT_TRIPS = 48
_SHARPNESS = 4.0
_SHARES_OF_FUSED = np.array([0.8, 0.0, 0.2])  # likeness, forest, mixture
_KERNEL_SHARE_OF_GAP, _KERNEL_SHARE_OF_SPREAD = 0.45, 0.75
_MAD_TO_SIGMA = 1.4826
_GRID_POINTS = 512
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Background:
    """The population: a mixture over its segments, and the DNA of a few of its trips."""

    mixture: Mixture
    cohort: list[np.ndarray]

    @classmethod
    def fit(cls, trips: Sequence[np.ndarray], rng: np.random.Generator) -> "Background":
        cohort = [trips[i].astype(np.float32) for i in rng.permutation(len(trips))[:_COHORT_TRIPS]]
        return cls(Mixture.fit(unit(np.concatenate(trips)), rng), cohort)


class Detector:
    """One user's detectors, from the DNA of the trips in their history.

    Attributes
    ----------
    history_scores
        Shaped (trips, `DETECTORS`). Each trip is scored as if it were not in the history.
    thresholds
        One for each of `DETECTORS`, found from those scores without labels.
    """

    def __init__(self, background: Background, history: Sequence[np.ndarray]) -> None:
        if len(history) < FEWEST_TRIPS:
            raise InputError(f"not enough trips: {len(history)} of {FEWEST_TRIPS}")
        self._population = background.mixture
        rows, trip = _rows(history)
        self._directions = directions(history)
        self._forest = IsolationForest.grow(rows, trip)
        by_trip = np.split(rows, np.flatnonzero(np.diff(trip)) + 1)
        statistics = np.array([self._population.statistics(own) for own in by_trip])
        total = statistics.sum(axis=0)
        self._user = self._population.adapted(total)

        cosines = self._directions @ self._directions.T
        without_each = [
            self._population.adapted(total - share).log_likelihood(own)
            for own, share in zip(by_trip, statistics, strict=True)
        ]
        raw = self._combine(
            cosines[~np.eye(len(history), dtype=bool)].reshape(len(history), -1),
            self._forest.scores(rows, trip),
            self._population.log_likelihood(rows) - np.concatenate(without_each),
            trip,
        )
        # Each score is put on one scale: 0 for the user's usual trip, 1 for a stranger's.
        self._usual = np.median(raw, axis=0)
        gap = self._raw_scores(background.cohort).mean(axis=0) - self._usual
        self._gap = np.maximum(gap, raw.std(axis=0) + _TINY)
        self.history_scores = self._scaled(raw)
        self.thresholds = np.array([threshold(scores) for scores in self.history_scores.T])

    def scores(self, trips: Sequence[np.ndarray]) -> np.ndarray:
        """Shaped (trips, `DETECTORS`), for trips that are not in the history."""
        return self._scaled(self._raw_scores(trips))

    def _raw_scores(self, trips: Sequence[np.ndarray]) -> np.ndarray:
        rows, trip = _rows(trips)
        return self._combine(
            directions(trips) @ self._directions.T,
            self._forest.scores(rows),
            self._population.log_likelihood(rows) - self._user.log_likelihood(rows),
            trip,
        )

    @staticmethod
    def _combine(
        cosines: np.ndarray, isolation: np.ndarray, log_ratios: np.ndarray, trip: np.ndarray
    ) -> np.ndarray:
        means = (np.bincount(trip, each) / np.bincount(trip) for each in (isolation, log_ratios))
        return np.column_stack([-likeness(cosines), *means])

    def _scaled(self, raw: np.ndarray) -> np.ndarray:
        scaled = (raw - self._usual) / self._gap
        return np.column_stack([scaled @ _SHARES_OF_FUSED, scaled])


def margins(scores: np.ndarray, thresholds: np.ndarray, rule: str) -> np.ndarray:
    """How far each row of ``scores`` is beyond the threshold. Above 0 means a passenger."""
    columns = [DETECTORS.index(name) for name in detectors_of(rule)]
    return (scores - thresholds)[..., columns].max(axis=-1)


def detectors_of(rule: str) -> tuple[str, ...]:
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; choose from {', '.join(RULES)}")
    return ("forest", "mixture") if rule == "either" else (rule,)


def threshold(scores: np.ndarray) -> float:
    """Where the second derivative of the scores' density first turns positive above its peak.

    The peak is the user's own driving, as long as most trips are. A few scores give no density by
    themselves, so the Gaussian kernel is wide: nearly half of the way to a stranger's score of 1,
    and wider if the scores scatter more than that.

    >>> round(threshold(np.array([0, 0, 0, 0, 5.0])), 1)
    0.5
    """
    spread = _MAD_TO_SIGMA * np.median(np.abs(scores - np.median(scores)))
    width = max(_KERNEL_SHARE_OF_GAP, _KERNEL_SHARE_OF_SPREAD * spread)
    grid = np.median(scores) + width * np.linspace(-3, 7, _GRID_POINTS)
    squares = np.square((grid[:, None] - scores) / width)
    kernels = np.exp(-squares / 2)
    peak = kernels.sum(axis=1).argmax()
    convex = ((squares - 1) * kernels).sum(axis=1) > 0
    convex[-1] = True
    return float(grid[peak + convex[peak:].argmax()])


def likeness(cosines: np.ndarray) -> np.ndarray:
    """A soft maximum of a trip's cosines with someone's trips: like any of them is like them."""
    return np.log(np.exp(_SHARPNESS * cosines).mean(axis=-1)) / _SHARPNESS


def unit(values: np.ndarray) -> np.ndarray:
    """Rows of length 1. The length of a DNA tells how much happened, its direction who drove."""
    return values / (np.linalg.norm(values.astype(float), axis=-1, keepdims=True) + _TINY)


def directions(trips: Sequence[np.ndarray]) -> np.ndarray:
    """One unit vector for each trip."""
    return unit(np.array([values.mean(axis=0) for values in trips]))


def _rows(trips: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return unit(np.concatenate(trips)), np.repeat(np.arange(len(trips)), list(map(len, trips)))
