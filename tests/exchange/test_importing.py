import pickle
import subprocess
import sys

import numpy as np
import pytest
from support.graphs import random_input, random_network

import neurohdc
from neurohdc import import_graph, pretrained, simulate
from neurohdc.errors import GraphError, InputError
from neurohdc.exchange.sources import STORED_VERSIONS
from neurohdc.graph import Graph, LifLayer, Synapses
from neurohdc.graph.terms import terms_of
from neurohdc.storage import digest, save_state

pytest.importorskip("h5py")
nir = pytest.importorskip("nir")

X = np.random.default_rng(0).normal(size=(12, 2, 16))


def same(one, other):
    return digest(one.to_state()) == digest(other.to_state())


@pytest.fixture(scope="module")
def estimator():
    return neurohdc.SpikingHDCClassifier(n_neurons=32).fit(X, np.arange(12) % 2)


def test_files_are_told_by_content_and_keep_their_terms(tmp_path):
    model = pretrained()
    graph = model.network.graph()
    rows = np.random.default_rng(0).random((60, graph.n_inputs)) < 0.1
    expected = simulate(model, rows).output
    assert expected.any()
    for write in (
        model.save,
        graph.save,
        lambda path: neurohdc.export(model, path, "netx"),
        lambda path: neurohdc.export(model, path, "nir"),
    ):
        write(tmp_path / "network.txt")
        back = import_graph(tmp_path / "network.txt")
        np.testing.assert_array_equal(simulate(back, rows).output, expected)
        assert terms_of(back) == model.licence
    assert "non-commercial" in model.licence


def test_estimators_give_their_graph_as_objects_and_as_files(estimator, tmp_path):
    resonators = neurohdc.ResonatorEncoder(dim=16).fit(X)
    for fitted, graph in (
        (resonators, resonators.bank_.graph),
        (estimator, estimator.network_.graph()),
    ):
        fitted.save(tmp_path / "a")
        assert import_graph(fitted) is graph
        assert same(import_graph(tmp_path / "a"), graph)
    assert same(import_graph(tmp_path / "a", target="loihi1"), estimator.network_.graph("loihi1"))
    with pytest.raises(GraphError, match="runs only on loihi2"):
        import_graph(resonators, target="loihi1")


def test_the_newest_stored_formats_are_known():
    from neurohdc.estimators import stored
    from neurohdc.models import trip_model

    assert {module._FORMAT: module._VERSION for module in (stored, trip_model)} == STORED_VERSIONS


def test_importing_needs_neither_training_nor_driving_code(estimator, model_path, tmp_path):
    estimator.save(tmp_path / "a")
    script = (
        "import sys, neurohdc; [*map(neurohdc.import_graph, sys.argv[1:])]; print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "a", model_path]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "neurohdc.data", "neurohdc.models", "neurohdc.estimators"} & set(loaded)


def test_notes_are_shown_whenever_a_source_is_read(tmp_path, caplog):
    layer = LifLayer("a", Synapses.from_dense([[9]]), 1)
    Graph("loihi2", [layer], notes=["It was rounded."]).save(tmp_path / "a")
    graph = import_graph(tmp_path / "a")
    simulate(graph, 3)
    simulate(tmp_path / "a", 3)
    assert caplog.messages == ["Note: It was rounded."] * 2


def test_a_nir_object_takes_real_input():
    one = np.ones(1)
    neuron = nir.LIF(tau=one * 0.01, r=one, v_leak=one * 0, v_threshold=one * 0.5)
    network = nir.NIRGraph.from_list(nir.Linear(np.ones((1, 1))), neuron)
    fired = simulate(network, np.full((30, 1), 0.8), dt=0.001).output
    assert np.flatnonzero(fired).tolist() == [9, 19, 29]  # 0.8 * (1 - 0.9**10) > 0.5


def test_stepping_checking_and_deploying_take_a_path(tmp_path):
    graph = random_network(1, "loihi2")
    graph.save(tmp_path / "a")
    rows = random_input(graph, 1, (20,)).to_raster()
    simulation = neurohdc.Simulation(tmp_path / "a")
    np.testing.assert_array_equal([simulation.step(x) for x in rows], simulate(graph, rows).output)
    small = Graph("loihi2", [LifLayer("a", Synapses.from_dense([[9]]), 1)])
    small.save(tmp_path / "a")
    assert neurohdc.check_fit(tmp_path / "a", target="loihi1").chip.name == "Loihi 1"
    assert neurohdc.deploy(tmp_path / "a", np.ones((5, 1)), tmp_path / "out").fits
    assert (tmp_path / "out" / "run.py").exists()


def test_what_is_no_network_is_named(model_path, tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps([1]))
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(model_path.read_bytes()[:5000])
    save_state(tmp_path / "profile", "driver profile", 1, {})
    neurohdc.FHRREncoder(dim=16).fit(X).save(tmp_path / "encoder")
    for name, message in {
        "pickle": "never loaded",
        "empty": "damaged or not",
        "cut": "damaged or not",
        "absent": "cannot be read",
        "profile": "holds a neurohdc driver profile, not a network",
        "encoder": "has no spiking network",
    }.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            import_graph(tmp_path / name)
    with pytest.raises(InputError, match="has no option 'dt'"):
        import_graph(model_path, dt=1)
    with pytest.raises(InputError, match="this SpikingHDCClassifier has no spiking network"):
        import_graph(neurohdc.SpikingHDCClassifier())
