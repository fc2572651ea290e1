"""Imported NIR networks against the same networks in snnTorch, in floating point.

python benchmarks/nir_import.py NETWORKS_FOLDER qtdb.npz benchmarks/results/nir.json

The folder holds the networks of the NIR paper. This script is not named nir.py, since that would
hide the nir package from its neighbours.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

from neurohdc import simulate
from neurohdc.exchange.nir import convert_nir, from_nir
from neurohdc.lava_dl.calls import call
from neurohdc.models.records import machine, save_json

SNNTORCH = Path(__file__).resolve().with_name("nir_snntorch.py")
IMPORTS = {"no sample": {}, "sample": {}, "8 bits": {"weight_bits": 8}}


def digit_events(seed, cases, steps=300):
    """Handwritten digits in the middle of an N-MNIST frame, whose ink fires at random."""
    rng = np.random.default_rng(seed)
    digits = rng.permutation(load_digits().images)[:cases] / 16
    ink = np.array([np.pad(zoom(x, (2.75, 2.25), order=1), [(6, 6), (8, 8)]) for x in digits])
    return np.array([rng.random((steps, 2, 34, 34), np.float32) < 0.3 * x**2 for x in ink])


def noise_events(seed, cases, steps=100):
    rng = np.random.default_rng(seed)
    return np.array([rng.random((steps, 2, 34, 34), np.float32) < 0.05 for _ in range(cases)])


def touch_events(seed, cases, steps=256):
    """Each line of each case has a rate of its own, up to 0.25."""
    rng = np.random.default_rng(seed)
    return rng.random((cases, steps, 12)) < rng.uniform(0, 0.5, (cases, 1, 12)) ** 2


def agreement(path, events, cases, reset=None, imports=IMPORTS):
    """The cases in which the same output fires most. The sample is other input of the same kind."""
    spikes = events(0, cases)
    run = ("run_braille", {"reset": reset}) if reset else ("run_cnn", {})
    counts = call(SNNTORCH, run[0], path=str(path), spikes=spikes, **run[1])["counts"]
    same = {}
    for name, options in imports.items():
        sample = events(1, 8) if name == "sample" else None
        graph = from_nir(path, reset=reset, sample=sample, **options)
        ours = np.array([simulate(graph, case).output.sum(axis=0) for case in spikes])
        same[name] = int(np.sum(ours.argmax(axis=1) == counts.argmax(axis=1)))
    second, first = np.sort(counts)[:, -2:].T
    return {
        "cases": cases,
        "steps": spikes.shape[1],
        "wins": np.bincount(counts.argmax(axis=1), minlength=counts.shape[1]).tolist(),
        "won_by_two_spikes_or_fewer": int(np.sum(first - second <= 2)),
        "same_class": same,
    }


def heartbeats(data, updates=700, cases=None, steps=None, lava_cases=2):
    """The share of labelled test steps that are right: in snnTorch, and imported.

    Lava is slow, so it runs the first cases, and is compared with ``fast`` value by value.
    """
    with np.load(data) as file:
        train, test = (file[name].transpose(0, 2, 1) for name in ("X_train", "X_test"))
        train_labels, labels = file["y_train"], file["y_test"][:cases, :steps]
    test = test[:cases, :steps]
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "heartbeats.nir"))
        arrays = {"train_x": train, "train_y": train_labels, "test_x": test}
        theirs = call(SNNTORCH, "train", path=path, updates=updates, length=200, **arrays)["labels"]
        conversion = convert_nir(path, reset="subtract-next", sample=train)
        wrongly_reset = from_nir(path, reset="zero", sample=train)
    fast = simulate(conversion.graph, test).output
    lava = simulate(conversion.graph, test[:lava_cases], "lava")
    answers = {
        "snntorch": theirs,
        "float": conversion.run_float(test)["output"].argmax(axis=2),
        "fast": fast.argmax(axis=2),
        "fast, reset to zero": simulate(wrongly_reset, test).output.argmax(axis=2),
    }

    def accuracy(answer, cases=None):
        return float((answer[:cases] == labels[:cases])[labels[:cases] >= 0].mean())

    return {
        "cases": len(test),
        "commonest_label": float(np.bincount(labels[labels >= 0]).max() / np.sum(labels >= 0)),
        "accuracy": {name: accuracy(answer) for name, answer in answers.items()},
        "first_cases": {
            "steps": lava.steps,
            "snntorch": accuracy(theirs, lava_cases),
            lava.backend: accuracy(lava.output.argmax(axis=2), lava_cases),
            "values_that_differ_on_fast": int(np.sum(lava.output != fast[:lava_cases])),
        },
    }


if __name__ == "__main__":
    folder, data, out = map(Path, sys.argv[1:])
    cnn, to_zero, subtracting = (
        folder / f"{name}.nir"
        for name in ("cnn_sinabs", "braille_noDelay_bias_zero", "braille_noDelay_noBias_subtract")
    )
    qtdb = heartbeats(data)
    print(qtdb, flush=True)
    paper = {
        "cnn, digits": agreement(cnn, digit_events, 200),
        "cnn, noise": agreement(cnn, noise_events, 100),
        "recurrent, zero": agreement(to_zero, touch_events, 1000, "zero"),
        "recurrent, subtract": agreement(subtracting, touch_events, 1000, "subtract"),
    }
    results = {
        "paper": {"synthetic": True, "backend": "fast", "networks": paper},
        "qtdb": {"synthetic": False} | qtdb,
    }
    save_json(out, results | {"machine": machine("lava-nc")})
