"""The one loop over folds, whatever is trained and scored in each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..backends import Progress, no_progress

Result = TypeVar("Result")
MapFolds = Callable[..., Iterable[Any]]
"""`map`, or `Workers.map` to spread the folds over processes."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Indices of windows, or of trips."""

    name: str
    train: np.ndarray
    test: np.ndarray

    @classmethod
    def testing(cls, is_tested: np.ndarray, name: str = "") -> "Fold":
        return cls(name, np.flatnonzero(~is_tested), np.flatnonzero(is_tested))


def run_folds(
    work: Callable[[Any, Any], Result],
    data: Any,
    folds: Sequence[Fold],
    map_folds: MapFolds = map,
    progress: Progress = no_progress,
) -> list[Result]:
    """``work(training, test)`` for each fold's two parts of ``data``, which indices can select."""
    results = []
    progress(0, len(folds))
    for result in map_folds(partial(_run_fold, work, data), folds):
        results.append(result)
        progress(len(results), len(folds))
    return results


def _run_fold(work: Callable[[Any, Any], Result], data: Any, fold: Fold) -> Result:
    return work(data[fold.train], data[fold.test])
