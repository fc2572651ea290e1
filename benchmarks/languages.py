"""Letter n-grams that name a sentence's language, and a record design on sensor data.

python benchmarks/languages.py DATA benchmarks/results/languages.json

DATA holds languages/train.csv, languages/test.csv and sensors/har.npz; see docs/hdc-designs.md.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from neurohdc import DesignClassifier
from neurohdc.bench.speed.designs import ngram_speed
from neurohdc.designs import Levels, Symbols, ngrams, record
from neurohdc.graph import TARGETS, check_fit
from neurohdc.models.records import machine, save_json

PIECE, HELD_OUT_FROM, HELD_OUT_PIECE = 200, 24_000, 100
CANDIDATES = [(n, dim) for dim in (1024, 2048, 4096) for n in (2, 3, 4)]
"""From the smallest graph to the largest."""
TOLERANCE = 0.002
LAVA_SENTENCES = 5
HAR_DESIGNS = record(), ngrams(record(Levels(8)), 2)


def pieces(table, length, start=0, stop=None):
    texts = zip(table.language, (text[start:stop] for text in table.text), strict=True)
    cut = [(t[i : i + length], y) for y, t in texts for i in range(0, len(t) - length + 1, length)]
    return map(np.array, zip(*cut, strict=True))


def classifier(n, dim, **settings):
    return DesignClassifier(ngrams(Symbols(), n), dim, backend="host", **settings)


def choose(train):
    """The smallest candidate that is nearly the best on the end of the training text."""
    fitting = tuple(pieces(train, PIECE, stop=HELD_OUT_FROM))
    held_out = tuple(pieces(train, HELD_OUT_PIECE, HELD_OUT_FROM))
    scores = {each: classifier(*each).fit(*fitting).score(*held_out) for each in CANDIDATES}
    best = next(each for each in CANDIDATES if scores[each] >= max(scores.values()) - TOLERANCE)
    return best, [{"n": n, "dim": dim, "accuracy": score} for (n, dim), score in scores.items()]


def host_and_spikes(model, X, y):
    host, spikes = (model.predict(X, backend) for backend in ("host", "fast"))
    fits = {target: check_fit(model.network_.graph(target)) for target in TARGETS}
    graph = model.network_.graph()
    return {
        "design": repr(model.design),
        "dim": model.dim,
        "head": model.head,
        "host": np.mean(host == y),
        "fast": np.mean(spikes == y),
        "same_class": np.mean(host == spikes),
        "neurons": sum(layer.size for layer in graph.layers),
        "synapses": sum(int(edge.connection.fan_out.sum()) for edge in graph.edges),
        "chips": {name: {"fits": x.fits, "cores": len(x.cores)} for name, x in fits.items()},
    }


def languages(folder):
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    (n, dim), validation = choose(train)
    (X, y), held_out = pieces(train, PIECE), (test.text, test.language)
    model, in_turn = classifier(n, dim).fit(X, y), classifier(n, dim)
    for language in train.language:
        in_turn.partial_fit(X[y == language], y[y == language])
    some = test.text[:: len(test) // LAVA_SENTENCES]
    on_fast, on_lava = (model.network_.run(some, name)[1] for name in ("fast", "lava"))
    return {
        "validation": validation,
        "chosen": host_and_spikes(model, *held_out),
        "smaller": host_and_spikes(classifier(n, 2048).fit(X, y), *held_out),
        "lava": {
            "backend": on_lava.backend,
            "sentences": len(some),
            "differing_sums": int((on_fast.outputs[0] != on_lava.outputs[0]).sum()),
        },
        "on_host": {
            "one_language_after_another": in_turn.score(*held_out),
            "one_example_each": classifier(n, dim).fit(train.text, train.language).score(*held_out),
            "without_refinement": classifier(n, dim, refinements=0).fit(X, y).score(*held_out),
            "256_phases": classifier(n, dim, phases=None).fit(X, y).score(*held_out),
        },
        "speed": [ngram_speed(list(test.text[::5]), n, dim, p).summary() for p in (3, None)],
    }


def activities(path):
    data = np.load(path)
    train, test = ((data[f"X_{part}"], data[f"y_{part}"]) for part in ("train", "test"))
    models = (
        DesignClassifier(design, 512, head=head).fit(*train)
        for design in HAR_DESIGNS
        for head in ("prototypes", "ridge")
    )
    return [host_and_spikes(model, *test) for model in models]


if __name__ == "__main__":
    folder, out = map(Path, sys.argv[1:])
    results = {
        "synthetic": False,
        "languages": languages(folder / "languages"),
        "har": activities(folder / "sensors" / "har.npz"),
        "machine": machine("lava-nc"),
    }
    save_json(out, results)
