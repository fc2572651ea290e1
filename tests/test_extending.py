"""The toy input code and the toy backend of the manual work everywhere, with no change to ours."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.cli import refusal, run_json
from support.uah import write_uah_trip

from neurohdc import Stream, StyleModel, backends
from neurohdc.compiler import code
from neurohdc.compiler.head import Readout
from neurohdc.data.conditioning import Feature
from neurohdc.data.framing import Framing
from neurohdc.errors import InputError
from neurohdc.graph import LifLayer, Synapses
from neurohdc.network.network import SpikingNetwork

PAGE = Path(__file__).parents[1] / "docs" / "extending.md"


@pytest.fixture
def toys(monkeypatch):
    monkeypatch.setattr(backends, "_BACKENDS", dict(backends._BACKENDS))
    monkeypatch.setattr(code, "_DEFINED", dict(code._DEFINED))
    names = {"__name__": "__main__"}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)), names)
    return SimpleNamespace(**names)


@pytest.fixture
def path(toys, tmp_path):
    """Of a model that says which of two channels is more often above zero."""
    layer = LifLayer("count", Synapses.from_dense(np.eye(2, dtype=int)), 1, np.zeros(2, int))
    network = SpikingNetwork.for_both_targets(
        toys.AboveCode(np.zeros(2)), [layer], Readout(1.0, np.zeros(2))
    )
    framing = Framing((Feature("lateral"), Feature("longitudinal")), 10, 2, 2)
    StyleModel("toy", framing, ("left", "on"), network, True).save(tmp_path / "toy.npz")
    return tmp_path / "toy.npz"


def test_a_new_code_is_stored_predicts_and_streams(path, trips):
    model, trip = StyleModel.load(path), trips[0].slice(0, 600)
    prediction = model.predict(trip)
    samples = np.column_stack([trip.channels[name] for name in model.framing.channels])
    left, on = (samples > 0).reshape(30, 20, 2).mean(axis=1).T
    np.testing.assert_allclose(prediction.probabilities[:, 0], 1 / (1 + np.exp(on - left)))
    assert list(filter(None, map(Stream(model).push, samples))) == prediction.decisions()


def test_a_file_with_an_unknown_code_says_what_to_do(path):
    del code._DEFINED["AboveCode"]
    with pytest.raises(InputError, match="'AboveCode' is unknown; import the module"):
        StyleModel.load(path)


def test_a_new_backend_is_known_by_name_and_to_the_commands(toys, path, trips, tmp_path):
    assert StyleModel.load(path).predict(trips[0], "relay").backend == "relay"
    arguments = "verify", write_uah_trip(trips[0], tmp_path), "--model", path
    result = run_json(*arguments, "--backend", "relay")
    assert (result["backend"], result["mismatches"]) == ("relay", 0)
    assert "--hardware needs" in refusal(*arguments, "--backend", "relay", "--hardware")
    with pytest.raises(InputError, match="already is a backend"):
        backends.register_backend("fast", toys.RelayBackend)
