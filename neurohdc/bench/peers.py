"""Conventional classifiers on the folds that our own model is scored on."""

from collections.abc import Sequence

import numpy as np

from ..data.trip import Trip
from ..evaluation.scoring import weighted_f1
from ..models.recipe import Recipe, labelled_windows
from ..storage import State

_MOST_WINDOWS_FOR_MINIROCKET = 5000


def peer_scores(trips: Sequence[Trip], recipe: Recipe) -> State:
    """The F1 when one driver is left out at a time.

    MiniRocket's ridge grows with the cube of the windows. Where they are too many, it trains on
    every second one, and those still cover every sample.
    """
    framing = recipe.framing(trips)
    cut = labelled_windows(framing, trips)
    predicted = np.empty_like(cut.labels)
    thinned = recipe.kind == "minirocket" and len(cut) > _MOST_WINDOWS_FOR_MINIROCKET
    for driver in np.unique(cut.drivers):
        own = cut.drivers == driver
        estimator = recipe.fit_estimator(cut[np.flatnonzero(~own)[:: 1 + thinned]])
        predicted[own] = estimator.predict(cut.windows[own])
    return {
        "f1": weighted_f1(cut.labels, predicted),
        "features": len(framing.features),
        "every_second_window": thinned,
    }
