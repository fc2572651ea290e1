"""What a backend takes as input, and the terms that go with a graph."""

from dataclasses import replace

import numpy as np
import pytest
from support.graphs import random_graph, random_spikes
from support.reference import reference_rasters

from neurohdc.backends import get_backend
from neurohdc.backends.deploy import deploy
from neurohdc.errors import GraphError, InputError
from neurohdc.exchange.netx.write import write_netx
from neurohdc.exchange.nir.write import write_nir
from neurohdc.graph import Graph, LifLayer, Spikes, Synapses
from neurohdc.graph.terms import attach_terms

GRAPH, SPIKES = random_graph(0, "loihi2"), random_spikes(0, (20,))


@pytest.mark.parametrize("value", [2, -1, 0.01, np.nan, np.inf])
def test_a_binary_input_takes_only_0_and_1(value):
    raster = np.zeros((2, GRAPH.n_inputs))
    raster[1, 0] = value
    with pytest.raises(GraphError, match=f"source 0 has {value} at step 1"):
        get_backend().run(GRAPH, Spikes.from_raster(raster))


@pytest.mark.parametrize("form", [np.asarray, np.float32, np.uint8, np.ndarray.tolist])
def test_a_plain_array_is_one_episode(form):
    raster, wanted = form(SPIKES.to_raster()), reference_rasters(GRAPH, SPIKES)[-1]
    np.testing.assert_array_equal(get_backend().run(GRAPH, raster).outputs[-1], wanted)
    (counts,) = get_backend().count(GRAPH, raster, [(2, 20)]).outputs
    np.testing.assert_array_equal(counts, [wanted[2:].sum(axis=0)])


@pytest.mark.parametrize("other", [None, "trip.csv", {}, np.ones(24), [[1], [0, 1]], (SPIKES, 1)])
def test_other_input_is_told_what_a_backend_takes(other):
    with pytest.raises(GraphError, match=r"Spikes, or an array of 0 and 1 shaped \(steps, sources"):
        get_backend().run(GRAPH, other)
    with pytest.raises(InputError, match="runs a Graph"):
        get_backend().run(other, SPIKES)


@pytest.mark.parametrize("spans", [[(3, 1)], [(-1, 4)], [(0, 21)], [(0.5, 2)], [0, 2], None])
def test_spans_lie_within_the_input(spans):
    with pytest.raises(InputError, match="span"):
        get_backend().count(GRAPH, SPIKES, spans)


@pytest.mark.parametrize("layers", [[3], 0.5, ["nowhere"]])
def test_layers_are_indices_or_names(layers):
    with pytest.raises(GraphError, match="indices from -3 to 2"):
        get_backend().run(GRAPH, SPIKES, layers)


def plain_graph():
    return Graph("loihi2", [LifLayer("l", Synapses.from_dense(np.ones((24, 2), int)), 9, [0, 0])])


def test_a_folder_carries_the_terms_of_its_present_graph(tmp_path):
    graph = plain_graph()
    attach_terms(graph, "Not for sale.")
    for bound, licence in (replace(graph, target="loihi1"), None), (plain_graph(), "Not for sale."):
        deploy(bound, SPIKES, tmp_path, 2, licence=licence)
        assert (tmp_path / "MODEL-LICENCE.txt").read_text() == "Not for sale.\n"
        assert "Not for sale." in (tmp_path / "README.txt").read_text()
    deploy(plain_graph(), SPIKES, tmp_path, 2)
    assert not (tmp_path / "MODEL-LICENCE.txt").exists()


def test_exports_carry_the_terms(tmp_path):
    h5py, nir = pytest.importorskip("h5py"), pytest.importorskip("nir")
    write_nir(plain_graph(), tmp_path / "a.nir", licence="Alcalá's terms")
    assert nir.read(tmp_path / "a.nir").metadata["licence"] == "Alcalá's terms"
    write_netx(plain_graph(), tmp_path / "a.net", licence="Alcalá's terms")
    with h5py.File(tmp_path / "a.net") as file:
        assert file["licence"].asstr()[()] == "Alcalá's terms"
