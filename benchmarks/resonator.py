"""How well the resonator encoder computes the paper's sum, and the F1 that its vectors give.

python benchmarks/resonator.py UAH-DRIVESET-v1 benchmarks/results/resonator.json
"""

import sys

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neurohdc
from neurohdc.compiler.resonators import READOUT_STEPS, STEPS_PER_SAMPLE
from neurohdc.evaluation.scoring import weighted_f1
from neurohdc.evaluation.splits import make_folds
from neurohdc.graph import check_fit
from neurohdc.models.recipe import labelled_windows
from neurohdc.models.records import machine, save_json

SETTINGS = {"dim": 512, "scale": 2, "time_scale": 4, "output": "complex", "random_state": 0}
LAVA_WINDOWS_PER_DRIVER = 20
RIDGE_ALPHA = 1000


def cosines(spiking, exact, mean):
    a, b = spiking - mean, exact - mean
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def measure(trips, sensors):
    """Leave one driver out. Each fold fits its own encoder and its own ridge classifiers."""
    cut = labelled_windows(neurohdc.Recipe(sensors=sensors, window=6.4).framing(trips), trips)
    predicted = {"resonators": cut.labels.copy(), "float": cut.labels.copy()}
    on_fast, on_lava, differing, cores = [], [], 0, 0
    for fold in make_folds(cut, "driver"):
        encoder = neurohdc.ResonatorEncoder(**SETTINGS).fit(cut.windows[fold.train])
        spiking, exact = encoder.transform(cut.windows), encoder.reference_.transform(cut.windows)
        for name, vectors in (("resonators", spiking), ("float", exact)):
            head = make_pipeline(StandardScaler(), RidgeClassifier(RIDGE_ALPHA))
            head.fit(vectors[fold.train], cut.labels[fold.train])
            predicted[name][fold.test] = head.predict(vectors[fold.test])
        mean = exact[fold.test].mean(axis=0)
        some = fold.test[np.linspace(0, len(fold.test) - 1, LAVA_WINDOWS_PER_DRIVER).astype(int)]
        from_lava = encoder.transform(cut.windows[some], backend="lava")
        on_fast += cosines(spiking[fold.test], exact[fold.test], mean).tolist()
        on_lava += cosines(from_lava, exact[some], mean).tolist()
        differing += int((from_lava != spiking[some]).any(axis=1).sum())
        cores = max(cores, len(check_fit(encoder.bank_.graph).cores))
    return {
        "channels": cut.windows.n_channels,
        "loihi2_cores": cores,
        "lava": {
            "windows": len(on_lava),
            "mean_cosine": np.mean(on_lava),
            "unlike_fast": differing,
        },
        "fast": {"windows": len(on_fast), "mean_cosine": np.mean(on_fast), "lowest": min(on_fast)},
        "f1": {name: weighted_f1(cut.labels, labels) for name, labels in predicted.items()},
    }


if __name__ == "__main__":
    data, out = sys.argv[1:]
    trips = neurohdc.read_trips(data)
    results = {
        "synthetic": any(trip.synthetic for trip in trips),
        "settings": SETTINGS | {"window": 6.4, "split": "driver", "ridge_alpha": RIDGE_ALPHA},
        "steps_per_sample": STEPS_PER_SAMPLE,
        "readout_steps": READOUT_STEPS,
        "sensors": {sensors: measure(trips, sensors) for sensors in ("paper", "all")},
        "machine": machine("lava-nc"),
    }
    save_json(out, results)
