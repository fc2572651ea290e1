"""Calls with another kind of object, setting or environment work, or say what they take."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.cli import refusal, run_json
from support.estimators import X, fitted, tiny, y

from neurohdc import DnaModel, Recipe, Stream, StyleModel, export, pretrained
from neurohdc.errors import InputError
from neurohdc.graph.terms import terms_of
from neurohdc.models.resampled_stream import ResampledStream
from neurohdc.models.trip_model import TripModel
from neurohdc.network import tensorflow_import


def exported_host(model, path, format_name="netx"):
    h5py = pytest.importorskip("h5py")
    export(model, path, format_name)
    with h5py.File(path) as file:
        return json.loads(
            file["neurohdc" if format_name == "netx" else "node/metadata/neurohdc"][()]
        )


def test_an_estimator_and_a_dna_model_can_be_exported(tmp_path):
    host = exported_host(tiny("spiking").set_params(chain=True).fit(X + 1.7e9, y), tmp_path / "out")
    assert host["classes"] == ["calm", "rough", "wavy"]
    assert host["origin"] == pytest.approx([1.7e9] * 3, abs=5)
    assert "licence" not in host
    dna = DnaModel.load(Path(__file__).parents[1] / "stored" / "version-1" / "dna.npz")
    assert len(exported_host(dna, tmp_path / "out")["readout"]["offset"]) == 50


@pytest.mark.parametrize("format_name", ["netx", "nir"])
def test_the_terms_of_a_packaged_model_travel_with_its_export(format_name, tmp_path):
    pytest.importorskip("nir")
    pretrained().save(tmp_path / "mine.npz")
    copies = [load(tmp_path / "mine.npz") for load in (StyleModel.load, TripModel.load)]
    for model in (pretrained(), *copies):
        for part in (model, model.network):
            assert "non-commercial" in exported_host(part, tmp_path / "out", format_name)["licence"]
        assert "non-commercial" in terms_of(model.network.graph("loihi1"))


def test_the_wrong_kind_of_object_is_told_what_is_taken(model, trips, tmp_path):
    for wrong in (tiny("spiking"), fitted("rate-hdc"), X):
        with pytest.raises(InputError, match=r"a fitted spiking estimator.*has no spiking network"):
            export(wrong, tmp_path / "out", "nir")
    for stream in (Stream, ResampledStream):
        for wrong in (fitted("spiking"), model.network, "model.npz"):
            with pytest.raises(InputError, match="takes a StyleModel"):
                stream(wrong)
    for call in (model.predict, Recipe().train):
        for wrong in (X, "trip.csv", None):
            with pytest.raises(InputError, match=r"list of Trip.*read_trips"):
                call(wrong)
    assert model.predict(trips[0]).decisions() == model.predict(trips[:1]).decisions()


def test_a_recipe_refuses_a_continuous_label_before_it_cuts_windows(trips):
    labels = np.round(trips[0].channels["speed"], 2).astype(str)
    with pytest.raises(InputError, match="labels are continuous"):
        Recipe().framing([replace(trips[0], label=None, sample_labels=labels)])


def test_none_is_a_word_where_a_setting_takes_words(trips_folder, tmp_path):
    settings = ["--set", "time=none", "--set", "neighbours=none", "--set", "dim=32"]
    run_json("train", trips_folder, "--kind", "hdc-knn", *settings, "--out", tmp_path / "m.npz")
    estimator = StyleModel.load(tmp_path / "m.npz").classifier
    assert (estimator.time, estimator.neighbours, estimator.dim) == ("none", None, 32)


@pytest.mark.parametrize(("kind", "version"), [("hdc-snn", "2.13.1"), ("lstm", "2.19.0")])
def test_too_new_a_tensorflow_gets_one_message(kind, version, trips_folder, tmp_path, monkeypatch):
    quiet = SimpleNamespace(setLevel=lambda level: None)
    newer = SimpleNamespace(__version__=version, get_logger=lambda: quiet)
    monkeypatch.setitem(sys.modules, "tensorflow", newer)
    monkeypatch.setattr(tensorflow_import, "require", lambda *_: None)
    imports = tensorflow_import.import_tensorflow, tensorflow_import.import_nengo_dl
    try:
        for cached in imports:
            cached.cache_clear()
        message = refusal("train", trips_folder, "--kind", kind, "--out", tmp_path / "m.npz")
    finally:
        for cached in imports:
            cached.cache_clear()
    assert f"TensorFlow {version} is too new" in message
    assert ".[nengo-dl]" in message
