"""One model, trained and scored under one of the paper's protocols or on unseen drivers."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...data.framing import Framing, TripWindows
from ...data.trip import Trip
from ...estimators.baselines.ann import Ann
from ...evaluation.folds import Fold, run_folds
from ...evaluation.scoring import weighted_f1
from ...evaluation.splits import make_folds
from ...models.recipe import Recipe, labelled_windows
from ...models.records import StoredRecipe
from ...network.tensorflow_import import import_tensorflow
from ...series.scaling import Scaling
from ...storage import State
from .published import TABLE_5

BLOCKS = ("block 1", "block 2", "block 3")
TENSORFLOW_KINDS = ("hdc-snn", "lstm")


@dataclass(frozen=True)
class Trial:
    """All that one F1 depends on, besides the trips.

    Attributes
    ----------
    split
        ``random``, ``driver``, or one of `BLOCKS`.
    roads
        ``full``, or the one road whose trips are used.
    per_trip
        Standardise each trip by its own mean and deviation. That looks at test data and at the
        future; it is here only as a guess at what the paper did.
    share
        Of the training windows, drawn at random.
    shuffled
        Deal the labels out to the trips at random, so that they mean nothing.
    """

    kind: str
    params: State = field(default_factory=dict)
    split: str = "random"
    roads: str = "full"
    per_trip: bool = True
    share: float = 1.0
    shuffled: bool = False
    sensors: str | None = "paper"
    window: float = 6.4
    seed: int = 0

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.kind, self.sensors, self.window, seed=self.seed, params=self.params)


def run_trial(trips: Sequence[Trip], cache: Path, trial: Trial) -> State:
    """The F1 pooled over the folds. Under the paper's protocols, also sizes and CPU times."""
    framing, cut = trial_windows(trips, trial)
    folds = trial_folds(cut, trial)
    if trial.split != "driver":
        return run_folds(partial(_timed, trial.recipe), cut, folds)[0]
    recipe = trial.recipe
    if trial.kind in TABLE_5:  # slow to train, and the energy benchmark needs the same models
        recipe = StoredRecipe(**asdict(recipe), folder=cache)
    predicted = run_folds(
        lambda training, test: recipe.fit(framing, training).predict_windows(test).labels,
        cut,
        folds,
    )
    truth = np.concatenate([cut.labels[fold.test] for fold in folds])
    return {"f1": weighted_f1(truth, np.concatenate(predicted)), "test_windows": len(truth)}


def trial_windows(trips: Sequence[Trip], trial: Trial) -> tuple[Framing, TripWindows]:
    trips = [trip for trip in trips if trial.roads in ("full", trip.road)]
    if trial.shuffled:
        order = np.random.default_rng(trial.seed).permutation(len(trips))
        trips = [replace(trip, label=trips[i].label) for trip, i in zip(trips, order, strict=True)]
    framing = trial.recipe.framing(trips)
    cut = labelled_windows(framing, trips)
    if trial.per_trip:
        ends = np.cumsum([len(trip.time) for trip in trips])
        parts = np.split(cut.windows.samples, ends[:-1])
        samples = np.concatenate([Scaling.fit([part])(part) for part in parts])
        cut = replace(cut, windows=replace(cut.windows, samples=samples))
    return framing, cut


def trial_folds(cut: TripWindows, trial: Trial) -> list[Fold]:
    if trial.split in BLOCKS:
        return [_block(cut, trial.split)]
    folds = make_folds(cut, trial.split, trial.seed)
    if trial.share == 1:
        return folds
    rng = np.random.default_rng([trial.seed, 1])
    return [
        replace(
            fold, train=fold.train[rng.permutation(len(fold.train)) < trial.share * len(fold.train)]
        )
        for fold in folds
    ]


def _block(cut: TripWindows, name: str) -> Fold:
    """A third of each road's windows, taken driver by driver, as in the authors' code."""
    roads = np.array([trip.road or "" for trip in cut.trips])[cut.trip]
    in_order = np.argsort(cut.drivers, kind="stable")
    test = np.zeros(len(cut), bool)
    for road in np.unique(roads):
        thirds = np.array_split(in_order[roads[in_order] == road], len(BLOCKS))
        test[thirds[BLOCKS.index(name)]] = True
    return Fold.testing(test, name)


def _timed(recipe: Recipe, train: TripWindows, test: TripWindows) -> State:
    if recipe.kind in TENSORFLOW_KINDS:
        import_tensorflow()
    started = time.process_time()
    estimator: Any = recipe.fit_estimator(train)
    result: State = {"training_seconds": time.process_time() - started}

    estimator.predict(test.windows[:1])  # loads the compiled kernels
    started = time.process_time()
    predicted = estimator.predict(test.windows)
    warm = time.process_time() - started
    if recipe.kind in TABLE_5:
        state, started = estimator.to_state(), time.process_time()
        estimator.from_state(state).predict(test.windows[:1])
        cold = warm + time.process_time() - started
        result |= {"warm_ms": 1000 * warm / len(test), "cold_ms": 1000 * cold / len(test)}
        result["epochs"] = len(getattr(estimator, "losses_", ())) or estimator.epochs
    if isinstance(getattr(estimator, "head_", None), Ann):
        result["parameters"] = sum(array.size for array in estimator.head_.arrays)
    return {"f1": weighted_f1(test.labels, predicted), "test_windows": len(test), **result}
