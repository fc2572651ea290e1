"""An isolation forest (Liu, Ting and Zhou, 2008) that can score its own training trips fairly.

scikit-learn's draws rows, not trips, so a training trip would be scored by trees that hold its
own overlapping segments. Here each tree grows on half of the trips, and the others are out of bag.
"""

from dataclasses import dataclass

import numpy as np

from ...jit import njit

_TREES = 128
_MOST_ROWS = 256
_LEAF = -1


@dataclass(frozen=True, eq=False)
class IsolationForest:
    """Trees stored as heaps, shaped (trees, nodes): node n has the children 2n and 2n + 1.

    Attributes
    ----------
    values
        Where a node cuts its column; for a leaf, its path length over that of an average row.
    grown_on
        Shaped (trips, trees).
    """

    columns: np.ndarray
    values: np.ndarray
    grown_on: np.ndarray

    @classmethod
    def grow(cls, rows: np.ndarray, trip: np.ndarray) -> "IsolationForest":
        """``trip`` numbers the trip of each row, from 0. The same rows give the same forest."""
        rng, trips = np.random.default_rng(0), trip.max() + 1
        halves = rng.random((trips, _TREES // 2)).argsort(axis=0) < trips // 2
        grown_on = np.hstack([halves, ~halves])
        columns, values = _grow(np.ascontiguousarray(rows, float), trip, grown_on)
        return cls(columns, values, grown_on)

    def scores(self, rows: np.ndarray, trip: np.ndarray | None = None) -> np.ndarray:
        """From 0 to 1, higher for stranger rows. Training rows give their ``trip``."""
        lengths = _path_lengths(np.ascontiguousarray(rows, float), self.columns, self.values)
        return 2 ** -lengths.mean(axis=1, where=True if trip is None else ~self.grown_on[trip])


@njit(cache=True, nogil=True)
def _average_path(rows: int) -> float:
    if rows <= 2:
        return max(rows - 1.0, 0.0)
    return 2 * (np.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows


@njit(cache=True, nogil=True)
def _grow(
    rows: np.ndarray, trip: np.ndarray, grown_on: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(0)  # noqa: NPY002 (numba's own generator, one for each thread)
    trees, nodes = grown_on.shape[1], 2 * _MOST_ROWS
    columns, values = np.full((trees, nodes), _LEAF, np.int16), np.zeros((trees, nodes))
    for tree in range(trees):
        order = np.flatnonzero(grown_on[:, tree][trip])
        if len(order) > _MOST_ROWS:
            order = np.random.permutation(order)[:_MOST_ROWS]  # noqa: NPY002
        deepest, usual = np.ceil(np.log2(len(order))), max(_average_path(len(order)), 1.0)
        pending = [(1, 0, 0, len(order))]
        while pending:
            node, depth, start, stop = pending.pop()
            if stop - start <= 1 or depth >= deepest:
                values[tree, node] = (depth + _average_path(stop - start)) / usual
                continue
            column = np.random.randint(rows.shape[1])  # noqa: NPY002
            low, high = np.inf, -np.inf
            for row in order[start:stop]:
                low, high = min(low, rows[row, column]), max(high, rows[row, column])
            cut, middle = low + (high - low) * np.random.random(), start  # noqa: NPY002
            for at in range(start, stop):
                if rows[order[at], column] < cut:
                    order[at], order[middle] = order[middle], order[at]
                    middle += 1
            columns[tree, node], values[tree, node] = column, cut
            pending.append((2 * node, depth + 1, start, middle))
            pending.append((2 * node + 1, depth + 1, middle, stop))
    return columns, values


@njit(cache=True, nogil=True)
def _path_lengths(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    lengths = np.empty((len(rows), len(columns)))
    for tree in range(len(columns)):
        for row in range(len(rows)):
            node = 1
            while columns[tree, node] != _LEAF:
                node = 2 * node + (rows[row, columns[tree, node]] >= values[tree, node])
            lengths[row, tree] = values[tree, node]
    return lengths
