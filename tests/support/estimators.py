"""A tiny instance of every public estimator, and cases that all of them can learn."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

import neurohdc
from neurohdc import Recipe

_FEATURES = {"hdc": {"dim": 128, "scale": 0.5}, "concat": {}, "spect": {}}
_HEADS = {"ann": {"epochs": 30, "learning_rate": 0.02}, "svm": {}, "knn": {"neighbours": 3}}
HOST_KINDS = {
    **{f"{f}-{h}": _FEATURES[f] | _HEADS[h] for f in _FEATURES for h in _HEADS},
    "lstm": {"units": 8, "epochs": 40, "learning_rate": 0.03},
    "rate-hdc": {"n_neurons": 96},
    "minirocket": {"n_kernels": 252, "n_jobs": 1},
    "lightgbm": {"n_estimators": 20},
}
KINDS = HOST_KINDS | {
    "spiking": {"n_neurons": 96, "levels": 16, "memory": 2, "penalty": 0.5},
    "spiking-nengo-dl": {"n_neurons": 96, "memory": 2, "clock": False, "hidden": 16, "updates": 50},
    "spiking-slayer": {"n_neurons": 48, "updates": 25, "neurons_per_class": 4},
    "hdc-snn": {"dim": 128, "scale": 0.5, "hidden": 50, "epochs": 20, "learning_rate": 0.005},
}
ENCODERS = {
    "FHRREncoder": {"dim": 128, "scale": 0.5, "n_jobs": 1},
    "ResonatorEncoder": {"dim": 64, "scale": 0.5, "levels": 16},
    "DesignEncoder": {"dim": 32},
}
OTHERS = ENCODERS | {"DesignClassifier": {"dim": 32}}
"""Those that are no kind of model for trips."""
PACKAGES = {
    "lstm": "tensorflow",
    "minirocket": "aeon",
    "lightgbm": "lightgbm",
    "spiking-nengo-dl": "nengo_dl",
    "hdc-snn": "nengo_dl",
}
ALIKE = ("concat-ann", "concat-knn", "hdc-svm", "hdc-knn", "spect-ann", "spect-svm")
"""Each pairs a feature and a head that other kinds cover, so long tests leave it out."""
NAMES = [*KINDS, *OTHERS]
EVERY_ESTIMATOR = [
    pytest.param(name, marks=[pytest.mark.environments] * (name == "spiking-slayer"))
    for name in NAMES
]

CLASSES = np.array(["calm", "rough", "wavy"])
y = np.tile(CLASSES, 30)
X = np.random.default_rng(0).normal(0, 0.4, (90, 3, 16))
X[y == "rough"] += 4 + 2 * (-1) ** np.arange(16)
X[y == "wavy"] -= 2 + 3 * np.sin(np.arange(16))
TRAIN, TEST = np.arange(60), np.arange(60, 90)


def require_package(name):
    # Importing it here would let TensorFlow print.
    if not find_spec(PACKAGES.get(name, "numpy")):
        pytest.skip(f"{PACKAGES[name]} is not installed")


def tiny(name):
    if name in OTHERS:
        return getattr(neurohdc, name)(**OTHERS[name])
    return Recipe(name, params=KINDS[name]).estimator()


@cache
def fitted(name):
    """Shared by all tests: copy it before changing it."""
    require_package(name)
    return tiny(name).fit(X[TRAIN], y[TRAIN])


def answer(estimator, cases=X[TEST]):
    return (getattr(estimator, "predict_proba", None) or estimator.transform)(cases)
