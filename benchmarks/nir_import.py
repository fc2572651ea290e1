"""Imported NIR networks against the same networks in snnTorch, in floating point.

python benchmarks/nir_import.py paper NETWORKS_FOLDER benchmarks/results/nir.json
python benchmarks/nir_import.py qtdb qtdb.npz benchmarks/results/nir.json

The folder holds the networks of the NIR paper. This script is not named nir.py, since that would
hide the nir package from its neighbours.
"""

import json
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


def _digits(rng, cases):
    """Handwritten digits in the middle of an N-MNIST frame."""
    digits = rng.permutation(load_digits().images)[:cases] / 16
    return [np.pad(zoom(x, (2.75, 2.25), order=1), [(6, 6), (8, 8)]) ** 2 for x in digits]


def moving_digit_events(seed, cases):
    """As in N-MNIST: three saccades of 100 steps, with events where the light falls or rises."""
    rng, events = np.random.default_rng(seed), []
    speeds = np.array([[2, 1], [-2, 1], [0, -2]]) / 50
    places = np.repeat(speeds, 100, axis=0).cumsum(axis=0).round().astype(int) - 2
    for ink in _digits(rng, cases):
        rise = -np.tensordot(speeds, np.gradient(ink), 1)
        chance = 15 * np.stack([-rise, rise], axis=1)
        frames = [np.roll(chance[t // 100], place, (1, 2)) for t, place in enumerate(places)]
        events.append(rng.random((300, 2, 34, 34), np.float32) < frames)
    return np.array(events)


def still_digit_events(seed, cases):
    """The ink fires at random, with both polarities."""
    rng = np.random.default_rng(seed)
    return np.array(
        [rng.random((300, 2, 34, 34), np.float32) < 0.3 * x for x in _digits(rng, cases)]
    )


def noise_events(seed, cases, steps=100):
    rng = np.random.default_rng(seed)
    return np.array([rng.random((steps, 2, 34, 34), np.float32) < 0.05 for _ in range(cases)])


def touch_events(seed, cases, steps=256):
    """Each line of each case has a rate of its own, up to 0.25."""
    rng = np.random.default_rng(seed)
    return rng.random((cases, steps, 12)) < rng.uniform(0, 0.5, (cases, 1, 12)) ** 2


def agreement(path, events, cases, reset=None, imports=IMPORTS, nudge=0):
    """The cases in which the same output fires most. The sample is other input of the same kind.

    As a control, snnTorch runs again with each weight moved at random by up to ``nudge``.
    """
    spikes = events(0, cases)
    run = ("run_braille", {"reset": reset}) if reset else ("run_cnn", {})
    counts = call(SNNTORCH, run[0], path=str(path), spikes=spikes, **run[1])["counts"]
    same, as_float = {}, {}
    floats = reset and convert_nir(path, reset=reset).run_float(spikes)["output"].sum(axis=1)
    for name, options in imports.items():
        sample = events(1, 8) if name == "sample" else None
        graph = from_nir(path, reset=reset, sample=sample, **options)
        ours = np.array([simulate(graph, case).output.sum(axis=0) for case in spikes])
        same[name] = int(np.sum(ours.argmax(axis=1) == counts.argmax(axis=1)))
        if reset:
            as_float[name] = int(np.sum(ours.argmax(axis=1) == floats.argmax(axis=1)))
    if nudge:
        nudged = call(SNNTORCH, "run_cnn", path=str(path), spikes=spikes, nudge=nudge)["counts"]
        same["snntorch, nudged"] = int(np.sum(nudged.argmax(axis=1) == counts.argmax(axis=1)))
    second, first = np.sort(counts)[:, -2:].T
    return {
        "cases": cases,
        "steps": spikes.shape[1],
        "wins": np.bincount(counts.argmax(axis=1), minlength=counts.shape[1]).tolist(),
        "won_by_two_spikes_or_fewer": int(np.sum(first - second <= 2)),
        "same_class": same,
        "same_class_as_our_float_run": as_float,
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
        "synthetic": False,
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


def paper(folder):
    cnn, to_zero, subtracting = (
        folder / f"{name}.nir"
        for name in ("cnn_sinabs", "braille_noDelay_bias_zero", "braille_noDelay_noBias_subtract")
    )
    networks = {
        "cnn, moving digits": agreement(cnn, moving_digit_events, 200, nudge=1e-4),
        "cnn, still digits": agreement(cnn, still_digit_events, 200, nudge=1e-4),
        "cnn, noise": agreement(cnn, noise_events, 100, nudge=1e-4),
        "recurrent, zero": agreement(to_zero, touch_events, 1000, "zero"),
        "recurrent, subtract": agreement(subtracting, touch_events, 1000, "subtract"),
    }
    return {"synthetic": True, "backend": "fast", "networks": networks}


if __name__ == "__main__":
    part, data, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    result = {"paper": paper, "qtdb": heartbeats}[part](data) | {"machine": machine("lava-nc")}
    save_json(out, (json.loads(out.read_text()) if out.exists() else {}) | {part: result})
