"""Train on some windows, score on the others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score

from ..backends import Backend, Progress, get_backend, no_progress
from ..data.framing import Framing, TripWindows
from ..data.labels import unify_labels
from ..data.trip import Trip
from ..errors import InputError
from ..models.network import SpikingNetwork
from ..models.recipe import Recipe, labelled_windows
from ..models.style import Prediction, StyleModel
from ..storage import State
from .operations import LayerActivity, count_activity
from .splits import Fold, make_folds, strictest_split


def weighted_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(f1_score(truth, predicted, average="weighted", zero_division=0))


@dataclass(frozen=True, eq=False)
class FoldResult:
    """One fold's model, and what it did on ``seconds`` of test driving.

    ``prediction`` has a class for every window. ``judged`` marks those in which the model would
    not have abstained.
    """

    name: str
    model: StyleModel
    prediction: Prediction
    activity: list[LayerActivity]
    seconds: float
    judged: np.ndarray


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores pooled over the test windows of all folds."""

    split: str
    folds: list[FoldResult]

    @property
    def truth(self) -> np.ndarray:
        return np.concatenate([fold.prediction.cut.labels for fold in self.folds])

    @property
    def predicted(self) -> np.ndarray:
        return np.concatenate([fold.prediction.labels for fold in self.folds])

    @property
    def f1(self) -> float:
        """Weighted by the number of windows in each class."""
        return weighted_f1(self.truth, self.predicted)

    @property
    def judged(self) -> np.ndarray:
        return np.concatenate([fold.judged for fold in self.folds])

    @property
    def coverage(self) -> float:
        """The share of test windows that abstention keeps. The scores count all of them."""
        return float(self.judged.mean())

    @property
    def trips_right(self) -> list[bool]:
        """For each trip in each fold, whether its label is the commonest of its test windows'."""
        right = []
        for fold in self.folds:
            cut = fold.prediction.cut
            for trip, label in fold.prediction.trip_labels.items():
                names, counts = np.unique(cut.labels[cut.trip == trip], return_counts=True)
                right.append(bool(label == names[counts.argmax()]))
        return right

    @property
    def synops_per_second(self) -> float | None:
        """Synaptic operations for each second of driving; None for a model that does not spike."""
        synops = [layer.synops for fold in self.folds for layer in fold.activity]
        return sum(synops) / sum(fold.seconds for fold in self.folds) if synops else None

    def summary(self) -> State:
        """The scores, and what they were measured on, as plain data."""
        truth, predicted, right = self.truth, self.predicted, self.trips_right
        classes, first, kept = np.union1d(truth, predicted), self.folds[0], self.judged
        return {
            "f1": self.f1,
            "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
            "accuracy": float(np.mean(truth == predicted)),
            "trip_accuracy": float(np.mean(right)),
            "synops_per_second": self.synops_per_second,
            "coverage": self.coverage,
            "covered_f1": weighted_f1(truth[kept], predicted[kept]) if kept.any() else None,
            "trips_right": sum(right),
            "trips": len(right),
            "windows": len(truth),
            "window": first.model.framing.window,
            "split": self.split,
            "kind": first.model.kind,
            "backend": first.prediction.backend,
            "synthetic": any(trip.synthetic for trip in first.prediction.cut.trips),
            "classes": classes.tolist(),
            "confusion": confusion_matrix(truth, predicted, labels=classes).tolist(),
            "folds": [
                {
                    "name": fold.name,
                    "windows": len(fold.prediction.cut),
                    "f1": weighted_f1(fold.prediction.cut.labels, fold.prediction.labels),
                    "coverage": float(fold.judged.mean()),
                }
                for fold in self.folds
            ],
        }


def evaluate(
    trips: Sequence[Trip],
    recipe: Recipe | None = None,
    split: str | None = None,
    test: Sequence[Trip] | None = None,
    backend: str | Backend = "fast",
    target: str | None = None,
    progress: Progress = no_progress,
    map_folds: Callable[..., Iterable[FoldResult]] = map,
) -> Evaluation:
    """Cross-validate ``recipe`` on ``trips``, or train on them and score on ``test``.

    The default split is the strictest that the trips allow. A spiking model is scored as its
    compiled integer network. ``map_folds=Workers(...).map`` spreads the folds over processes or
    a cluster.
    """
    recipe = recipe or Recipe()
    framing = recipe.framing(trips)
    cut = labelled_windows(framing, unify_labels([*trips, *test]) if test else trips)
    if test:
        if split:
            raise InputError("give either test data or a split, not both")
        split, held = "test", cut.trip >= len(trips)
        folds = [Fold("test", np.flatnonzero(~held), np.flatnonzero(held))]
    else:
        split = split or strictest_split(cut)
        folds = make_folds(cut, split, recipe.seed)
    _check_classes(cut, folds)

    results: list[FoldResult] = []
    progress(0, len(folds))
    work = partial(
        _score_lightly, recipe, framing, cut, backend=get_backend(backend), target=target
    )
    for fold, result in zip(folds, map_folds(work, folds), strict=True):
        results.append(replace(result, prediction=replace(result.prediction, cut=cut[fold.test])))
        progress(len(results), len(folds))
    return Evaluation(split, results)


def score_fold(
    recipe: Recipe,
    framing: Framing,
    cut: TripWindows,
    fold: Fold,
    backend: Backend,
    target: str | None = None,
) -> FoldResult:
    model, test = recipe.fit(framing, cut[fold.train]), cut[fold.test]
    prediction = model.predict_windows(test, backend, target)
    activity = []
    if isinstance(model.classifier, SpikingNetwork):
        graph = model.classifier.graph(target or backend.targets[0])
        activity = count_activity(graph, model.classifier.encode(test.windows)[0])
    seconds = len(test.windows.trimmed().samples) / framing.rate
    judged = model.domain.reasons(test) == "" if model.domain else prediction.judged
    return FoldResult(fold.name, model, prediction, activity, seconds, judged)


def _score_lightly(*arguments: Any, **options: Any) -> FoldResult:
    """`score_fold` without the trips, of which another process would send back a whole copy."""
    result = score_fold(*arguments, **options)
    no_windows: Any = None
    return replace(result, prediction=replace(result.prediction, cut=no_windows))


def _check_classes(cut: TripWindows, folds: list[Fold]) -> None:
    for fold in folds:
        left = sorted(set(cut.labels[fold.train].tolist()))
        if len(left) < 2:
            without = "" if len(set(cut.labels)) < 2 else f" without the {fold.name} fold"
            raise InputError(
                f"training needs two or more classes, but{without} there is "
                + (f"only {left[0]!r}" if left else "no window")
            )
