"""The manual's example on real text, and designs on the vendors' simulators."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neurohdc import DesignClassifier
from neurohdc.backends import installed_backends
from neurohdc.bench.speed.designs import ngram_speed
from neurohdc.designs import Symbols, ngrams
from neurohdc.graph import check_fit

PAGE = Path(__file__).parents[2] / "docs" / "hdc-designs.md"


def test_the_manuals_example_names_languages_in_spikes(real_data, monkeypatch, capsys):
    (example,) = re.findall(r"^```py\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert len(example.splitlines()) <= 15
    monkeypatch.chdir(real_data)
    exec(example, names := {})
    in_spikes, on_host = map(float, capsys.readouterr().out.split())
    assert in_spikes >= 0.96
    assert abs(in_spikes - on_host) <= 0.01
    model, test, X, y = names["model"], names["test"], np.array(names["X"]), np.array(names["y"])
    assert model.backend == "fast"
    assert check_fit(model.network_.graph()).fits

    in_turn = DesignClassifier(model.design, model.dim, backend="host")
    for language in model.classes_:
        in_turn.partial_fit(X[y == language], y[y == language])
    assert in_turn.score(test.text, test.language) >= on_host - 0.02


@pytest.mark.parametrize("backend", ["lava", "nengo-loihi"])
def test_a_vendors_simulator_gives_the_same_sums(real_data, backend):
    if backend not in installed_backends():
        pytest.skip(f"{backend} is not installed")
    train, test = (pd.read_csv(real_data / "languages" / f"{x}.csv") for x in ("train", "test"))
    design = ngrams(Symbols(), 3) + Symbols()
    network = DesignClassifier(design, 48).fit(train.text, train.language).network_
    sentences = test.text[test.text.str.len() < 70][::40][:2]
    (ours, _), (theirs, run) = (network.run(sentences, name) for name in ("fast", backend))
    assert run.backend.startswith(backend)
    assert ours.std(axis=1).min() > 0
    assert np.array_equal(theirs, ours)


@pytest.mark.environments
def test_torchhd_gives_the_same_ngrams():
    comparison = ngram_speed(["the quick brown fox", "jumps"], n=4, dim=64, repeats=1)
    if comparison.theirs is None:
        pytest.skip("lava-dl's environment is not installed")
    assert comparison.speed_up > 0  # it raises if the vectors differ
