"""The vote of the nearest training cases."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...jit import njit
from ...parallel import thread_map
from ..settings import MOST_CLASSES

_QUERIES_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Training cases shaped (cases, features), of which the nearest ``count`` vote.

    Hypervectors, given as angles, are near by FHRR similarity; all else by city-block distance.
    """

    cases: np.ndarray
    labels: np.ndarray
    n_classes: int
    count: int
    angles: bool

    def check_parts(self) -> None:
        labelled = self.labels.shape == (len(self.cases),) and self.labels.dtype.kind in "iu"
        if not (labelled and 0 <= self.labels.min() <= self.labels.max() < self.n_classes):
            raise InputError("each of the neighbours needs one of the classes")
        if self.count < 1 or self.n_classes > MOST_CLASSES:
            raise InputError(f"{self.count} neighbours cannot vote on {self.n_classes} classes")

    def probabilities(self, queries: np.ndarray) -> np.ndarray:
        """Each class's share of the votes."""
        if queries.shape[1] != self.cases.shape[1]:
            raise InputError(f"expected {self.cases.shape[1]} features, not {queries.shape[1]}")
        cases = _phasors(self.cases) if self.angles else self.cases
        count = min(self.count, len(cases))

        def vote(some: np.ndarray) -> np.ndarray:
            distances = -_phasors(some) @ cases.T if self.angles else _city_block(some, cases)
            nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
            return np.eye(self.n_classes)[self.labels[nearest]].mean(axis=1)

        batches = np.array_split(queries, -(-len(queries) // _QUERIES_AT_ONCE))
        return np.concatenate(thread_map(vote, batches))


def _phasors(angles: np.ndarray) -> np.ndarray:
    return np.hstack([np.cos(angles), np.sin(angles)])


@njit(cache=True, nogil=True, fastmath=True)
def _city_block(queries: np.ndarray, cases: np.ndarray) -> np.ndarray:
    # SciPy's and scikit-learn's do not vectorise, and take ten times as long.
    distances = np.empty((len(queries), len(cases)), np.float32)
    for case in range(len(cases)):
        for query in range(len(queries)):
            total = np.float32(0)
            for feature in range(cases.shape[1]):
                total += abs(queries[query, feature] - cases[case, feature])
            distances[query, case] = total
    return distances
