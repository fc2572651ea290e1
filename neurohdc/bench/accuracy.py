"""The default model's accuracy, over several seeds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.readers.ts import read_ts
from ..data.trip import Trip
from ..errors import InputError
from ..estimators.baselines.peers import MiniRocketClassifier
from ..estimators.spiking import SpikingHDCClassifier
from ..evaluation.scoring import Evaluation, evaluate, weighted_f1
from ..models.recipe import Recipe
from ..storage import State
from .nested import default_and_rivals, nested_score

SEEDS = (0, 1, 2)
RECIPES = (
    Recipe(sensors="all", window=6.4),
    Recipe(sensors="all", window=60),
    Recipe(sensors="phone", window=6.4),
    Recipe(sensors="phone", window=60),
    Recipe(sensors="all", window=6.4, params={"n_neurons": 256}),
    Recipe(sensors="all", window=60, params={"n_neurons": 256}),
)
NESTED = (RECIPES[0], RECIPES[1], RECIPES[3])
_RESET_SECONDS = 2


def f1_after_resets(evaluation: Evaluation) -> float:
    """The F1 if the network is reset 2 s before each window, and so cannot remember the trip."""
    labels = []
    for fold in evaluation.folds:
        cut, lead_in = fold.prediction.cut, round(_RESET_SECONDS * fold.model.framing.rate)
        reset = replace(cut, windows=cut.windows.separated(lead_in))
        labels.append(fold.model.predict_windows(reset).labels)
    return weighted_f1(evaluation.truth, np.concatenate(labels))


def driving_scores(
    trips: Sequence[Trip], recipes: Sequence[Recipe] = RECIPES, seeds: Sequence[int] = SEEDS
) -> list[State]:
    """For each recipe and seed, the scores when one driver is left out at a time."""
    rows = []
    for recipe in recipes:
        for seed in seeds:
            evaluation = evaluate(trips, replace(recipe, seed=seed), "driver")
            scores = evaluation.summary()
            kept = ("window", "f1", "trips_right", "synops_per_second", "backend", "synthetic")
            row = {"sensors": recipe.sensors, "params": dict(recipe.params), "seed": seed}
            row |= {name: scores[name] for name in kept}
            rows.append(row | {"f1_after_resets": f1_after_resets(evaluation)})
    return rows


def nested_scores(
    trips: Sequence[Trip], recipes: Sequence[Recipe] = NESTED, seeds: Sequence[int] = SEEDS
) -> list[State]:
    """As `driving_scores`, but each fold chooses between the recipe and its rivals."""
    return [
        {"sensors": recipe.sensors, "window": recipe.window, "seed": seed}
        | nested_score(trips, default_and_rivals(replace(recipe, seed=seed), trips))
        for recipe in recipes
        for seed in seeds
    ]


def archive_scores(folder: Path, seeds: Sequence[int] = SEEDS) -> list[State]:
    """Test accuracy, ours and MiniRocket's, for each pair NAME_TRAIN.ts and NAME_TEST.ts."""
    rows = []
    for path in sorted(folder.rglob("*_TRAIN.ts")):
        name = path.name.removesuffix("_TRAIN.ts")
        (cases, labels), test = read_ts(path), read_ts(path.with_name(f"{name}_TEST.ts"))
        if labels is None:
            raise InputError(f"{path}: has no labels")
        row: State = {"set": name, "seeds": list(seeds)}
        for kind, model in (
            ("spiking", SpikingHDCClassifier),
            ("minirocket", MiniRocketClassifier),
        ):
            row[kind] = [model(random_state=seed).fit(cases, labels).score(*test) for seed in seeds]
        rows.append(row)
    return rows
