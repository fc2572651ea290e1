"""Train on some windows, score on the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

from ..backends import Backend, Progress, get_backend, no_progress
from ..data.framing import Framing, TripWindows
from ..data.terms import Terms, terms_for
from ..data.trip import Trip
from ..errors import InputError
from ..models.recipe import Recipe, labelled_windows
from ..models.style import Prediction, StyleModel
from ..network.network import SpikingNetwork
from ..storage import State
from .folds import Fold, MapFolds, run_folds
from .intervals import ScoredEvent, score_events
from .operations import LayerActivity, count_activity, host_operations
from .repeats import Repeats
from .splits import class_notes, count_once, held_out_fold, make_folds, strictest_split

_HALVINGS, _FEWEST_SAMPLES = 3, 8  # of a default window that is too long to split by time


def weighted_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(f1_score(truth, predicted, average="weighted", zero_division=0))


def _scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {
        "f1": weighted_f1(truth, predicted),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
        "accuracy": float(np.mean(truth == predicted)),
    }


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

    def host_operations(self) -> dict[str, int]:
        """By stage, for a spiking model."""
        network, windows = self.model.network, self.prediction.cut.windows.trimmed()
        last = self.activity[len(next(iter(network.graphs.values())).layers) - 1]
        return host_operations(self.model.framing.features, network, windows, last.spikes)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores pooled over the test windows of all folds. ``notes`` say how the split was made.

    Where the labels are intervals, `f1` and `summary` count `events` rather than windows.
    """

    split: str
    folds: list[FoldResult]
    notes: Sequence[str] = ()

    @property
    def truth(self) -> np.ndarray:
        return np.concatenate([fold.prediction.cut.labels for fold in self.folds])

    @property
    def predicted(self) -> np.ndarray:
        return np.concatenate([fold.prediction.labels for fold in self.folds])

    @cached_property
    def events(self) -> list[ScoredEvent]:
        """Each tested interval with its prediction. Empty unless the labels are intervals."""
        return score_events([fold.prediction for fold in self.folds], self.split != "random")

    @property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.events:
            return self.truth, self.predicted
        truth, predicted = np.array([(event.label, event.predicted) for event in self.events]).T
        return truth, predicted

    @property
    def terms(self) -> Terms:
        return terms_for(self.folds[0].model.framing.channels)

    @property
    def f1(self) -> float:
        """Weighted by the number of windows, or events, in each class."""
        return weighted_f1(*self._scored)

    @property
    def judged(self) -> np.ndarray:
        return np.concatenate([fold.judged for fold in self.folds])

    @property
    def coverage(self) -> float:
        """The share of test windows that abstention keeps. The scores count all of them."""
        return float(self.judged.mean())

    @property
    def trips_right(self) -> list[bool]:
        """For each trip in each fold, whether its label is right.

        Empty where labels change within a trip, which then has no one right label.
        """
        truth: dict[int, str] = {}
        for cut in (fold.prediction.cut for fold in self.folds):
            for trip, label in zip(cut.trip.tolist(), cut.labels.tolist(), strict=True):
                if truth.setdefault(trip, label) != label:
                    return []
        given = (pair for fold in self.folds for pair in fold.prediction.trip_labels.items())
        return [label == truth[trip] for trip, label in given]

    @property
    def synops_per_second(self) -> float | None:
        """Synaptic operations for each second of driving; None for a model that does not spike."""
        synops = [layer.synops for fold in self.folds for layer in fold.activity]
        return sum(synops) / sum(fold.seconds for fold in self.folds) if synops else None

    @property
    def neurons(self) -> int | None:
        """Of the largest fold's network; None for a model that does not spike."""
        return max((f.model.network.n_neurons for f in self.folds if f.activity), default=None)

    @property
    def host_operations_per_second(self) -> float | None:
        """What the host does around a spiking network, for each second of data."""
        if not self.folds[0].activity:
            return None
        operations = sum(sum(fold.host_operations().values()) for fold in self.folds)
        return operations / sum(fold.seconds for fold in self.folds)

    def summary(self) -> State:
        """The scores, and what they were measured on, as plain data."""
        (truth, predicted), right = self._scored, self.trips_right
        scored = "events" if self.events else "windows"
        classes, first, kept = np.union1d(truth, predicted), self.folds[0], self.judged
        columns = precision_recall_fscore_support(truth, predicted, labels=classes, zero_division=0)
        commonest = str(classes[columns[-1].argmax()])
        keys = ("class", "precision", "recall", "f1", scored)
        rows = zip(*(column.tolist() for column in (classes, *columns)), strict=True)
        return {
            **_scores(truth, predicted),
            "scored": scored,
            "events": [event._asdict() for event in self.events] or None,
            "window_f1": weighted_f1(self.truth, self.predicted),
            "per_class": [dict(zip(keys, row, strict=True)) for row in rows],
            "baseline": {"class": commonest, **_scores(truth, np.full(len(truth), commonest))},
            "trip_accuracy": float(np.mean(right)) if right else None,
            "neurons": self.neurons,
            "synops_per_second": self.synops_per_second,
            "host_operations_per_second": self.host_operations_per_second,
            "coverage": self.coverage,
            "covered_f1": weighted_f1(self.truth[kept], self.predicted[kept])
            if kept.any()
            else None,
            "trips_right": sum(right) if right else None,
            "trips": len(right) or None,
            "windows": len(kept),
            "window": first.model.framing.window,
            "channels": first.model.framing.channels,
            "split": self.split,
            "notes": list(self.notes),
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
    map_folds: MapFolds = map,
) -> Evaluation:
    """Cross-validate ``recipe`` on ``trips``, or train on them and score on ``test``.

    The default split is the strictest that the trips allow. A repeated recording counts once, and
    what is tested is never trained on. A spiking model is scored as its compiled integer network.
    ``map_folds=Workers(...).map`` spreads the folds over processes or a cluster.
    """
    recipe = recipe or Recipe()
    if test and split:
        raise InputError("give either test data or a split, not both")
    trips, test, notes, repeats = count_once(trips, test or ())
    framing = recipe.framing(trips)
    cut = labelled_windows(framing, [*trips, *test])
    repeats = repeats.of(cut.trips)
    if test:
        split, folds = "test", [held_out_fold(cut, len(trips), repeats)]
    else:
        if not split:
            split = strictest_split(cut, repeats)
            notes += _why_not_stricter(cut, split)
        folds = make_folds(cut, split, recipe.seed, repeats)
    if split == "time" and recipe.window is None and not _trains_on_enough(cut, folds):
        shorter = _with_shorter_window(recipe, trips, framing, repeats)
        if shorter:
            notes.append(
                f"The window is {shorter[0].window:g} s, since with the usual {framing.window:g} s "
                "a class is too brief for both sides of each fold. Give `train` that --window."
            )
            framing, cut, folds = shorter
    if repeats.origin is not None and split != "random":
        notes.append("Some stretches occur twice. None is on both sides of a fold.")
    _check_classes(cut, folds)

    work = partial(_score_fold, recipe, framing, get_backend(backend), target)
    results = [
        replace(result, name=fold.name, prediction=replace(result.prediction, cut=cut[fold.test]))
        for fold, result in zip(
            folds, run_folds(work, cut, folds, map_folds, progress), strict=True
        )
    ]
    return Evaluation(split, results, notes + class_notes(cut, folds))


def _why_not_stricter(cut: TripWindows, split: str) -> list[str]:
    drivers, terms = set(cut.drivers), terms_for(cut.trips[0].channels)
    if split == "time" and len(set(cut.trip)) > 1:
        unit = terms.trip
    elif split != "driver" and len(drivers) > 1 and "" not in drivers:
        unit = terms.driver
    else:
        return []
    return [
        f"Too few {unit}s have each class for a split by {unit}. So a {unit} is on both sides, and "
        f"recognising the {unit} may raise these scores."
    ]


def _trains_on_enough(cut: TripWindows, folds: list[Fold]) -> bool:
    """Whether each fold keeps half of each class for training, once overlaps are dropped."""
    label = np.unique(cut.labels, return_inverse=True)[1]
    sizes = np.bincount(label)
    return all(
        (2 * np.bincount(label[f.train], minlength=len(sizes)) >= sizes).all() for f in folds
    )


def _with_shorter_window(
    recipe: Recipe, trips: Sequence[Trip], usual: Framing, repeats: Repeats
) -> tuple[Framing, TripWindows, list[Fold]] | None:
    """A window with which each block of time trains on enough of every class, if there is one."""
    for halvings in range(1, _HALVINGS + 1):
        if usual.window_samples >> halvings < _FEWEST_SAMPLES:
            break
        framing = replace(recipe, window=usual.window / 2**halvings).framing(trips)
        cut = labelled_windows(framing, trips)
        folds = make_folds(cut, "time", repeats=repeats)
        if _trains_on_enough(cut, folds):
            return framing, cut, folds
    return None


def _score_fold(
    recipe: Recipe,
    framing: Framing,
    backend: Backend,
    target: str | None,
    training: TripWindows,
    test: TripWindows,
) -> FoldResult:
    model = recipe.fit(framing, training)
    prediction = model.predict_windows(test, backend, target)
    activity = []
    if isinstance(model.classifier, SpikingNetwork):
        graph = model.classifier.graph(target or backend.targets[0])
        activity = count_activity(graph, model.classifier.encode(test.windows)[0])
    seconds = len(test.windows.trimmed().samples) / framing.rate
    judged = (model.abstaining(prediction) if model.limits else prediction).judged
    no_windows: Any = None  # or another process would send back a whole copy of the trips
    return FoldResult("", model, replace(prediction, cut=no_windows), activity, seconds, judged)


def _check_classes(cut: TripWindows, folds: list[Fold]) -> None:
    for fold in folds:
        left = sorted(set(cut.labels[fold.train].tolist()))
        if len(left) < 2:
            without = "" if len(set(cut.labels)) < 2 else f" without the {fold.name} fold"
            raise InputError(
                f"training needs two or more classes, but{without} there is "
                + (f"only {left[0]!r}" if left else "no window")
            )
