"""The default model's accuracy and cost, always as the compiled network on the fast backend."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from sklearn.base import clone

from ..data.framing import Framing
from ..data.readers.ts import read_ts
from ..data.reading import read_trips
from ..data.trip import Trip
from ..estimators.spiking import SpikingHDCClassifier
from ..evaluation.operations import count_activity, host_operations
from ..evaluation.scoring import weighted_f1
from ..evaluation.verification import verify
from ..graph import place
from ..models.recipe import Recipe, labelled_windows
from ..network.network import SpikingNetwork
from ..series.windows import Cases, Windows, as_windows
from ..storage import State

SENSOR_TASKS = ("har", "wisdm", "wisdm-unseen", "qtdb")
_RESET_SECONDS, _CONSTANT_SECONDS, _FROZEN_SAMPLES = 120, 300, 8
_CONFIDENCE, _CALIBRATION_BINS, _UNSEEN_EVERY = 0.9, 10, 4


def driving_scores(
    trips: Sequence[Trip],
    recipe: Recipe,
    classifier: SpikingHDCClassifier,
    also_window: float | None = None,
    details: bool = False,
) -> State:
    """Leave one driver out at a time. ``also_window`` scores the same models on other windows."""
    framing = recipe.framing(trips)
    cut = labelled_windows(framing, trips)
    other = labelled_windows(replace(recipe, window=also_window).framing(trips), trips)
    folds = []
    for driver in np.unique(cut.drivers):
        training, test = cut[cut.drivers != driver], cut[cut.drivers == driver]
        fitted = clone(classifier).set_params(random_state=recipe.seed)
        fitted.fit(recipe.examples(training).windows, training.labels, training.drivers)
        windows, network = test.windows.trimmed(), fitted.network_
        chances = fitted.predict_proba(windows)
        fold: State = {
            "truth": test.labels,
            "f1": fitted.classes_[chances.argmax(axis=1)],
            "confidence": chances.max(axis=1),
            "seconds": [len(windows.samples) / framing.rate],
            "neurons": [network.n_neurons],
            "synops": [_synops(network, windows)],
        }
        if also_window:
            others = other[other.drivers == driver]
            fold |= {"other_truth": others.labels, "other": fitted.predict(others.windows)}
        folds.append(fold | (_details(fitted, framing, windows) if details else {}))
    found = {key: np.concatenate([fold[key] for fold in folds]) for key in folds[0]}
    truth, seconds = found["truth"], found["seconds"].sum()
    scores = {
        "f1": weighted_f1(truth, found["f1"]),
        "calibration_error": calibration_error(found["confidence"], found["f1"] == truth),
        "most_neurons": int(found["neurons"].max()),
        "synops_per_second": found["synops"].sum() / seconds,
    }
    if also_window:
        scores[f"f1_at_{also_window:g}_s"] = weighted_f1(found["other_truth"], found["other"])
    if details:
        scores |= {
            "f1_after_resets": weighted_f1(truth, found["reset"]),
            "early_f1": weighted_f1(truth, found["early"]),
            "early_mean_seconds": found["waited"].mean() / framing.rate,
            "host_operations_per_second": found["host"].sum() / seconds,
            "constant_synops_per_second": found["constant"].mean(),
            "most_constant_synops_per_second": found["constant"].max(),
            "most_loihi1_cores": int(found["cores"].max()),
        }
    return scores


def _details(fitted: SpikingHDCClassifier, framing: Framing, windows: Windows) -> State:
    network, steps = fitted.network_, round(_CONSTANT_SECONDS * framing.rate)
    frozen = windows.samples[np.linspace(0, len(windows.samples) - 1, _FROZEN_SAMPLES).astype(int)]
    constants = (as_windows(np.tile(sample[:, None], (1, 1, steps))) for sample in frozen)
    early, waited = fitted.predict_early(windows, _CONFIDENCE)
    return {
        "reset": fitted.predict(windows.separated(round(_RESET_SECONDS * framing.rate))),
        "early": early,
        "waited": waited,
        "host": [sum(host_operations(framing.features, network, windows).values())],
        "constant": [_synops(network, each) / _CONSTANT_SECONDS for each in constants],
        "cores": [len(place(network.graph("loihi1")))],
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _synops(network: SpikingNetwork, cases: Cases) -> int:
    return sum(each.synops for each in count_activity(network.graph(), network.encode(cases)[0]))


def case_scores(train: Any, test: Any, classifier: SpikingHDCClassifier, seed: int) -> State:
    """``train`` and ``test`` are each the cases and their labels."""
    start = process_time()
    fitted = clone(classifier).set_params(random_state=seed).fit(*train)
    seconds, windows = process_time() - start, as_windows(test[0])
    synops = _synops(fitted.network_, windows)
    return {
        "accuracy": fitted.score(*test),
        "neurons": fitted.network_.n_neurons,
        "synops_per_step": synops / len(windows.samples),
        "synops_per_case": synops / len(windows),
        "fit_cpu_seconds": seconds,
    }


def read_task(data: Path, name: str) -> list[Any]:
    """The training and test data of a set in ``data/uea``, or of one of the `SENSOR_TASKS`."""
    if name not in SENSOR_TASKS:
        return [read_ts(data / "uea" / f"{name}_{part}.ts") for part in ("TRAIN", "TEST")]
    if not name.startswith("wisdm"):
        with np.load(data / "sensors" / f"{name}.npz") as file:
            return [(file[f"X_{part}"], file[f"y_{part}"]) for part in ("train", "test")]
    with np.load(data / "sensors" / "wisdm-watch.npz") as file:
        cases, labels, unseen = file["X"], file["y"], file["subject"] % _UNSEEN_EVERY == 0
        parts = (file["train"], file["test"]) if name == "wisdm" else (~unseen, unseen)
    return [(cases[part], labels[part]) for part in parts]


def from_files(path: Path) -> State:
    """The CPU time from reading a folder to a compiled model, once the kernels are cached."""
    start = process_time()
    Recipe().train(read_trips(path))
    return {"cpu_seconds": process_time() - start}


def whole_trip(trips: Sequence[Trip], backend: str, target: str) -> State:
    """The shortest trip on a vendor's simulator, with a model that the other drivers trained."""
    trip = min(trips, key=lambda trip: len(trip.time))
    model = Recipe().train([other for other in trips if other.driver != trip.driver])
    spikes = model.network.encode(model.framing.cut([trip]).windows)[0]
    return {"trip": trip.name} | verify(model.network.graph(target), spikes, backend).summary()
