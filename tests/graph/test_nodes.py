from dataclasses import replace

import numpy as np
import pytest
from support.graphs import random_graph, random_resonator_graph, random_spikes
from support.reference import reference_rasters

from neurohdc.errors import GraphError
from neurohdc.graph import Graph, LifLayer, Spikes, Synapses

LAYER = LifLayer("one", Synapses.from_dense([[1, -2], [0, 3]]), 10, [0, 0])


@pytest.mark.parametrize(
    ("field", "held", "refused"),
    [
        ("threshold", 2**17 - 1, 2**17),
        ("threshold", 0, -1),
        ("threshold", 2, 2.0),
        ("bias", [4095, -4095], [4096, 0]),
        ("bias_exponent", 7, 8),
        ("current_decay", 4095, 4096),
        ("voltage_decay", 4096, 4097),
        ("refractory", 63, 64),
    ],
)
def test_a_layer_holds_only_what_the_chip_holds(field, held, refused):
    np.testing.assert_array_equal(getattr(replace(LAYER, **{field: held}), field), held)
    with pytest.raises(GraphError, match=f"one.{field}"):
        replace(LAYER, **{field: refused})


@pytest.mark.parametrize("weights", [[[128, -1]], [[-129, 1]], [[256]], [[-256]], [[0.5]]])
def test_weights_have_eight_bits(weights):
    with pytest.raises(GraphError, match="weights"):
        Synapses.from_dense(weights)


def test_indices_that_would_lead_a_kernel_astray_are_refused():
    with pytest.raises(GraphError, match="targets"):
        Synapses(2, [0, 1], [2], [1])
    with pytest.raises(GraphError, match="rise strictly"):
        Synapses(2, [0, 2], [1, 1], [1, 1])
    with pytest.raises(GraphError, match="sources"):
        Spikes(2, [0, 1], [2], [0, 1])
    with pytest.raises(GraphError, match="rise strictly"):
        Spikes(2, [0, 2], [1, 1], [0, 1])
    with pytest.raises(GraphError, match="episodes"):
        Spikes(2, [0, 1], [1], [0, 2])


def test_a_target_refuses_what_it_lacks():
    with pytest.raises(GraphError, match="only on loihi1"):
        Graph("loihi2", (replace(LAYER, refractory=2),))
    with pytest.raises(GraphError, match="only on loihi2"):
        replace(random_resonator_graph(0), target="loihi1")


def test_layers_must_fit_together():
    with pytest.raises(GraphError, match="expects 24 sources, but 'one' has 2"):
        Graph("loihi2", (LAYER, random_graph(0, "loihi2").layers[0]))


@pytest.mark.parametrize("graph", [random_graph(3, "loihi1"), random_resonator_graph(3)])
def test_a_stored_graph_gives_the_same_spikes(graph):
    restored, spikes = Graph.from_state(graph.to_state()), random_spikes(3)
    np.testing.assert_equal(reference_rasters(restored, spikes), reference_rasters(graph, spikes))


def test_cutting_spikes_keeps_rows_and_episodes():
    spikes = random_spikes(0, lengths=(10, 5, 10))
    part = spikes.cut(8, 20)
    np.testing.assert_array_equal(part.to_raster(), spikes.to_raster()[8:20])
    assert part.episodes.tolist() == [0, 2, 7, 12]
    assert spikes.cut(0, 1000).steps == 25
