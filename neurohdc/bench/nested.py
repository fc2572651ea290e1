"""A score for which the settings are chosen without the driver who is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..data.conditioning import Feature, needed_channels
from ..data.framing import Framing, TripWindows
from ..data.sensors import general_features
from ..data.trip import Trip
from ..evaluation.folds import Fold, run_folds
from ..evaluation.scoring import weighted_f1
from ..models.recipe import Recipe, labelled_windows
from ..storage import State

Candidates = Mapping[str, tuple[Recipe, Framing]]


def default_and_rivals(recipe: Recipe, trips: Sequence[Trip]) -> Candidates:
    """The recipe, and four that each undo one of the choices made on UAH-DriveSet."""
    framing = recipe.framing(trips)

    def with_features(*features: Feature) -> tuple[Recipe, Framing]:
        return recipe, replace(framing, features=features)

    def with_settings(**params: float) -> tuple[Recipe, Framing]:
        return replace(recipe, params={**recipe.params, **params}), framing

    return {
        "default": (recipe, framing),
        "general filters": with_features(*general_features(needed_channels(framing.features))),
        "no jolt envelopes": with_features(*(f for f in framing.features if f.power == 1)),
        "whole windows": with_settings(pieces=1),
        "short memory, few turns": with_settings(memory=2.0, turns=0.8),
    }


def nested_score(trips: Sequence[Trip], candidates: Candidates) -> State:
    """Leave one driver out, and use the candidate that does best in leaving out each other one.

    The candidates must have the same windows. Of equally good ones, the first is chosen.
    """
    cuts = {name: labelled_windows(framing, trips) for name, (_, framing) in candidates.items()}
    first = next(iter(cuts.values()))
    labels, drivers, names = first.labels, first.drivers, sorted(set(first.drivers.tolist()))

    def predict(candidate: str, *unseen: str) -> np.ndarray:
        def work(training: TripWindows, test: TripWindows) -> np.ndarray:
            return candidates[candidate][0].fit_estimator(training).predict(test.windows)

        fold, found = Fold.testing(np.isin(drivers, unseen)), np.zeros_like(labels)
        (found[fold.test],) = run_folds(work, cuts[candidate], [fold])
        return found

    # A model that saw neither of two drivers serves the inner fold of both.
    inner = {(candidate, name): np.zeros_like(labels) for candidate in cuts for name in names}
    for candidate in candidates:
        for pair in combinations(names, 2):
            found = predict(candidate, *pair)
            for outer, other in (pair, pair[::-1]):
                inner[candidate, outer][drivers == other] = found[drivers == other]

    predicted, chosen = np.zeros_like(labels), {}
    for name in names:
        own = drivers == name
        scores = {c: weighted_f1(labels[~own], inner[c, name][~own]) for c in candidates}
        chosen[name] = max(scores, key=scores.__getitem__)
        predicted[own] = predict(chosen[name], name)[own]
    return {"f1": weighted_f1(labels, predicted), "chosen": chosen}
