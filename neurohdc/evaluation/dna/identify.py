"""Naming the driver of held-out trips, among drivers that the embedder was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...backends import Progress, no_progress
from ...data.framing import Framing
from ...data.trip import Trip
from ...dna.detectors.likeness import directions, scatter, unit_rows, whitening
from ...dna.recipe import DnaRecipe, number_drivers
from ...dna.segments import without_parked
from ...errors import InputError
from ...storage import State
from ..folds import Fold, MapFolds, run_folds
from ..repeats import without_repeats
from .costs import EmbedderCosts, describe_run, train_and_count

_FOLDS = 10
_SHRINKAGE = 2.0
_PARTS_OF_AN_ONLY_TRIP = 5


@dataclass(frozen=True, eq=False)
class IdentifyFold:
    """``drivers`` and ``dna`` are of every trip; the rest has a row for each held-out one.

    ``likeness`` has a column for each driver, and ``segments_right`` is a share.
    """

    drivers: np.ndarray
    dna: list[np.ndarray]
    held_out: np.ndarray
    likeness: np.ndarray
    segments_right: np.ndarray
    backend: str
    costs: EmbedderCosts


@dataclass(frozen=True, eq=False)
class IdentifyEvaluation:
    folds: list[IdentifyFold]
    facts: State

    def summary(self) -> State:
        names, driver = np.unique(self.folds[0].drivers, return_inverse=True)
        true = np.concatenate([driver[fold.held_out] for fold in self.folds])
        ranking = np.concatenate([fold.likeness for fold in self.folds]).argsort(axis=1)[:, ::-1]
        confusion = np.zeros((len(names), len(names)), int)
        np.add.at(confusion, (true, ranking[:, 0]), 1)
        segments_right = np.concatenate([fold.segments_right for fold in self.folds])
        return {
            "task": "identify",
            "trip_accuracy": float(confusion.trace() / len(true)),
            "trips_right": int(confusion.trace()),
            "trips": len(true),
            "baseline_trip_accuracy": float(confusion.sum(axis=1).max() / len(true)),
            "top_5_accuracy": float((ranking[:, :5] == true[:, None]).any(axis=1).mean()),
            "segment_accuracy": float(segments_right.mean()),
            **self.facts,
            "backend": self.folds[0].backend,
            "drivers": len(names),
            "names": names.tolist(),
            "confusion": confusion.tolist(),
            "folds": [{"trips": len(fold.held_out), **fold.costs.summary()} for fold in self.folds],
        }


def evaluate_identification(
    trips: Sequence[Trip],
    recipe: DnaRecipe | None = None,
    folds: int | None = None,
    map_folds: MapFolds = map,
    progress: Progress = no_progress,
) -> IdentifyEvaluation:
    """Hold out each tenth of the trips in turn, or only the first ``folds`` of them.

    A held-out trip gets the driver whose mean training direction is nearest, once what varies
    within a driver is played down. A driver's only trip is cut into five consecutive parts, which
    is an easier test; the summary names such drivers.
    """
    recipe = recipe or DnaRecipe()
    driven = without_parked(trips)
    parked = len(trips) - len(driven)
    trips, repeated = without_repeats(driven)
    names, driver = number_drivers(trips, least=2)
    is_alone = np.bincount(driver) == 1
    trips = [
        part
        for trip, number in zip(trips, driver, strict=True)
        for part in (_parts(trip) if is_alone[number] else [trip])
    ]
    driver, framing = number_drivers(trips, least=2)[1], recipe.framing(trips)
    # Dealt out driver by driver, so that no fold holds all of someone's trips.
    dealt = np.lexsort([np.random.default_rng(recipe.seed).random(len(trips)), driver])
    groups = [dealt[number::_FOLDS] for number in range(min(len(trips), _FOLDS))][:folds]
    splits = [Fold("", np.setdiff1d(dealt, group), group) for group in groups]
    work = partial(_run_fold, trips, recipe, framing)
    done = run_folds(work, np.arange(len(trips)), splits, map_folds, progress)
    facts = describe_run(recipe, framing, [fold.costs for fold in done]) | {
        "synthetic": any(trip.synthetic for trip in trips),
        "trips_too_short": parked,
        "repeated": repeated,
        "split_in_time": names[is_alone].tolist(),
    }
    return IdentifyEvaluation(done, facts)


def _parts(trip: Trip) -> list[Trip]:
    if len(trip.time) < _PARTS_OF_AN_ONLY_TRIP:
        raise InputError(f"{trip.name}: is too short to be the only trip of {trip.driver}")
    parts = np.array_split(np.arange(len(trip.time)), _PARTS_OF_AN_ONLY_TRIP)
    return [trip.slice(rows[0], rows[-1] + 1) for rows in parts]


def _run_fold(
    trips: Sequence[Trip],
    recipe: DnaRecipe,
    framing: Framing,
    kept: np.ndarray,
    held_out: np.ndarray,
) -> IdentifyFold:
    names, driver = number_drivers(trips, least=2)
    training, unseen = ([trips[i] for i in indices] for indices in (kept, held_out))
    model, costs = train_and_count(recipe, framing, training, unseen)
    embedded = model.embed(trips)
    dna = [each.values for each in embedded]
    units, own = directions(dna), [kept[driver[kept] == each] for each in range(len(names))]
    within = [scatter(unit_rows(np.concatenate([dna[i] for i in each]))) for each in own]
    matrix = whitening(np.sum(within, axis=0), _SHRINKAGE)
    centres = matrix @ unit_rows(np.array([units[each].mean(axis=0) for each in own]) @ matrix).T
    right = np.array([((dna[i] @ centres).argmax(axis=1) == driver[i]).mean() for i in held_out])
    likeness = units[held_out] @ centres
    return IdentifyFold(names[driver], dna, held_out, likeness, right, embedded[0].backend, costs)
