"""Whether a trip is like a user's unlabelled history. A higher score means a passenger."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from .background import Background
from .forest import IsolationForest
from .likeness import Likeness, directions, unit_rows

DETECTORS = ("likeness", "forest", "mixture")
"""The columns of every array of scores."""
RULES = (*DETECTORS, "either")
"""What decides. ``either`` is the published rule: the forest or the mixture says passenger."""
FEWEST_TRIPS = 4

_MOST_REMOTE, _MOST_ACCEPTED = 2.8, 0.5
_KERNEL_WIDTHS = (0.25, 0.5, 0.45)  # for each of DETECTORS
_KERNEL_SHARE_OF_SPREAD = 0.6
_MAD_TO_SIGMA = 1.4826
_GRID_POINTS = 512
_TINY = 1e-9


class Detector:
    """One user's detectors, from the DNA of the trips in their history.

    Attributes
    ----------
    history_scores
        Shaped (trips, `DETECTORS`). Each trip is scored as if it were not in the history.
    thresholds
        One for each of `DETECTORS`, found from those scores without labels.
    can_tell
        Whether scores can be trusted. They cannot if the background has no driving of this kind,
        or if most of its trips would pass for the user's.
    """

    def __init__(self, background: Background, history: Sequence[np.ndarray]) -> None:
        if len(history) < FEWEST_TRIPS:
            raise InputError(f"not enough trips: {len(history)} of {FEWEST_TRIPS}")
        self._background, history = background, background.placed(history)
        population, cohort = background.mixture, background.cohort_directions
        (rows, trip), units = _rows(history), directions(history)
        segments = list(map(unit_rows, history))
        statistics = list(map(population.statistics, segments))
        total = np.sum(statistics, axis=0)
        self._population, self._user = population, population.adapted(total)
        self._likeness = Likeness.fit(segments, units, cohort)
        self._forest = IsolationForest.grow(rows, trip)

        as_user = [
            population.adapted(total - share).log_likelihood(own)
            for share, own in zip(statistics, segments, strict=True)
        ]
        likeness, isolation = self._likeness.of_history(), self._forest.scores(rows, trip)
        raw = self._by_trip(likeness, isolation, np.concatenate(as_user), rows, trip)
        # Each score is put on one scale: 0 for the user's usual trip, 1 for a stranger's.
        self._usual = np.median(raw, axis=0)
        strangers = self._raw_scores(background.cohort) - self._usual
        self._gap = np.maximum(strangers.mean(axis=0), raw.std(axis=0) + _TINY)
        self.history_scores = (raw - self._usual) / self._gap
        self.thresholds = np.array(list(map(threshold, self.history_scores.T, _KERNEL_WIDTHS)))
        accepted = (margins(strangers / self._gap, self.thresholds, RULES[0]) <= 0).mean()
        is_near = background.remoteness(history) <= _MOST_REMOTE
        self.can_tell = bool(is_near and accepted <= _MOST_ACCEPTED)

    def scores(self, trips: Sequence[np.ndarray]) -> np.ndarray:
        """Shaped (trips, `DETECTORS`), for trips that are not in the history."""
        return (self._raw_scores(self._background.placed(trips)) - self._usual) / self._gap

    def _raw_scores(self, trips: Sequence[np.ndarray]) -> np.ndarray:
        rows, trip = _rows(trips)
        likeness, isolation = self._likeness(directions(trips)), self._forest.scores(rows)
        return self._by_trip(likeness, isolation, self._user.log_likelihood(rows), rows, trip)

    def _by_trip(
        self,
        likeness: np.ndarray,
        isolation: np.ndarray,
        as_user: np.ndarray,
        rows: np.ndarray,
        trip: np.ndarray,
    ) -> np.ndarray:
        log_ratios = self._population.log_likelihood(rows) - as_user
        means = (np.bincount(trip, each) / np.bincount(trip) for each in (isolation, log_ratios))
        return np.column_stack([-likeness, *means])


def margins(scores: np.ndarray, thresholds: np.ndarray, rule: str) -> np.ndarray:
    """How far each row of ``scores`` is beyond the threshold. Above 0 means a passenger."""
    columns = [DETECTORS.index(name) for name in detectors_of(rule)]
    return (scores - thresholds)[..., columns].max(axis=-1)


def detectors_of(rule: str) -> tuple[str, ...]:
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; choose from {', '.join(RULES)}")
    return ("forest", "mixture") if rule == "either" else (rule,)


def threshold(scores: np.ndarray, width: float) -> float:
    """Where the second derivative of the scores' density first turns positive above its peak.

    The peak is the user's own driving, as long as most trips are. A few scores give no density by
    themselves, so the Gaussian kernel is at least ``width`` wide, where a stranger scores 1.

    >>> round(threshold(np.array([0, 0, 0, 0, 5.0]), width=0.3), 1)
    0.3
    """
    spread = _MAD_TO_SIGMA * np.median(np.abs(scores - np.median(scores)))
    width = max(width, _KERNEL_SHARE_OF_SPREAD * spread)
    grid = np.median(scores) + width * np.linspace(-3, 7, _GRID_POINTS)
    squares = np.square((grid[:, None] - scores) / width)
    kernels = np.exp(-squares / 2)
    peak = kernels.sum(axis=1).argmax()
    convex = ((squares - 1) * kernels).sum(axis=1) > 0
    convex[-1] = True
    return float(grid[peak + convex[peak:].argmax()])


def _rows(trips: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return unit_rows(np.concatenate(trips)), np.repeat(np.arange(len(trips)), list(map(len, trips)))
