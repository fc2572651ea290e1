"""Every kind of node on Lava, against the written arithmetic and the fast simulator."""

from dataclasses import replace

import numpy as np
import pytest
from support.chips import use_stand_ins, vendor_backend
from support.graphs import every_probe, random_input, random_network
from support.reference import reference_rasters

from neurohdc.backends import get_backend
from neurohdc.backends.lava.processes import LINKS, NEURONS
from neurohdc.errors import GraphError
from neurohdc.graph import (
    Convolution,
    DeltaLayer,
    Direct,
    Graph,
    Input,
    LifLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    Spikes,
    SumLayer,
    Synapses,
)
from neurohdc.graph.nodes.base import NODE_TYPES


def side_by_side(graphs):
    """One graph of several, since Lava takes seconds to start."""
    layers, inputs = [], []
    for number, graph in enumerate(graphs):
        inputs += [replace(each, name=f"{each.name} {number}") for each in graph.inputs]
        for layer in graph.layers:
            ports = {port: [] for port in layer.ports}
            for source, _, port, connection in (x for x in graph.edges if x.target is layer):
                ports[layer.ports[port]] += [replace(connection, source=f"{source.name} {number}")]
            layers.append(replace(layer, name=f"{layer.name} {number}", **ports))
    return Graph("loihi2", layers, inputs, lags=[lag for each in graphs for lag in each.lags])


def assert_exact(backend, graph, spikes):
    probes = every_probe(graph)
    run, fast = (each.run(graph, spikes, probes) for each in (backend, get_backend()))
    written = reference_rasters(graph, spikes, probes)
    for probe, lavas, *ours in zip(probes, run.outputs, fast.outputs, written, strict=True):
        for raster in ours:
            np.testing.assert_array_equal(lavas, raster, probe)
    return dict(zip(probes, run.outputs, strict=True))


def test_every_kind_of_node_has_a_builder():
    assert {*NEURONS, *LINKS, "input", "direct"} == set(NODE_TYPES)


def test_random_networks_of_every_node_are_exact():
    seeds = (11, False), (24, False), (53, True)
    graph = side_by_side([random_network(s, "loihi2", x, most_neurons=16) for s, x in seeds])
    nodes = [*graph.nodes.values(), *(edge.connection for edge in graph.edges)]
    assert {node.kind for node in nodes} == set(NODE_TYPES)
    assert any(graph.index(edge.source) >= graph.index(edge.target) for edge in graph.edges)

    recorded = assert_exact(vendor_backend("lava"), graph, random_input(graph, 0, (75, 12)))
    assert max(np.abs(recorded[f"layer{index} 2.voltage"]).max() for index in range(5)) > 8e6


def test_what_no_single_lava_process_holds_is_exact():
    rng = np.random.default_rng(0)
    weights = rng.integers(-128, 128, (3, 130, 4))
    delays = rng.integers(0, 3, (130, 4)) + np.array([0, 3, 6])[:, None, None]
    lists = (130, 4), *np.indices((130, 4)), weights
    fed = {
        "pairs listed thrice": Synapses.from_lists(*lists, 0, delays, source="wide"),
        "and rounded": Synapses.from_lists(*lists, -3, delays, source="wide"),
        "sums past 31 bits": Synapses.from_dense(weights[0] | 1, -1, source="wide"),
        "with a delay": Synapses.from_dense(weights[0] | 1, -2, 1, source="wide"),
        "unsigned sums": Synapses.from_dense(abs(weights[0]) // 2, -2, source="wide"),
        "many groups": Convolution.pooling((1, 1, 130), 1, 3, source="wide", binary=True),
        "wires": [Direct(130, source="wide"), Direct(130, np.arange(130) // 2, "wide", True)],
    }
    layers = [SigmaLayer(name, connections) for name, connections in fed.items()]
    graph = Graph("loihi2", layers, [Input("wide", (1, 1, 130), graded=True)])
    spikes = Spikes.from_raster(rng.integers(-(2**23), 2**23, (12, 130)))
    assert all(x.any() for x in assert_exact(vendor_backend("lava"), graph, spikes).values())


def test_without_input_each_episode_starts_the_resets_anew():
    """The interval is too long to wait for, so the second episode has a run of its own."""
    clock = LifLayer("clock", (), 25, [3, 4], voltage_decay=0, shape=2)
    graph = Graph("loihi2", [replace(clock, reset_interval=2**20, reset_offset=5)])
    spikes = Spikes.from_raster(np.zeros((30, 0)), [0, 14, 30])
    fired = assert_exact(vendor_backend("lava"), graph, spikes)["clock.spikes"]
    assert np.flatnonzero(fired[:, 0]).tolist() == [13, 27]


def camera():
    rng = np.random.default_rng(1)
    kernel = rng.integers(-100, 100, (3, 2, 2, 2))
    seen = Convolution(kernel, (2, 3, 4), channels_first=True)
    heard = [
        Synapses.from_dense(rng.integers(-9, 9, (size, 4)), -2, source=source)
        for size, source in [(18, "maps"), (24, "image"), (3, "keys")]
    ]
    layers = [
        SigmaDeltaLayer("maps", seen, 300),
        SumLayer("sum", heard, reset_interval=8, reset_offset=3),
    ]
    return Graph("loihi2", layers, [Input("image", (2, 3, 4), graded=True), Input("keys", 3)])


def test_the_chip_takes_graded_images_and_gives_voltages(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path)
    backend, graph = vendor_backend("lava", hardware=True), camera()
    recorded = assert_exact(backend, graph, random_input(graph, 0, (20,)))
    assert recorded["sum.voltage"].any()
    assert len(backend.readings) == 1


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (LifLayer("cell", Direct(1), 9), "from 'input' to 'cell': .* use Synapses"),
        (
            LifLayer("cell", Synapses.from_dense([[1]]), 9, reset_interval=12),
            "'cell'.*power of two",
        ),
        (
            DeltaLayer("cell", Synapses.from_dense([[1]]), 9, state_exponent=2),
            "layer 'cell': its input_exponent is below",
        ),
    ],
)
def test_what_a_chip_cannot_do_never_reaches_the_board(layer, message, monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path)
    with pytest.raises(GraphError, match=message):
        vendor_backend("lava", hardware=True).run(Graph("loihi2", [layer]), 3)
    assert events() == []


def test_an_image_too_wide_for_its_adapter_is_refused(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path)
    inputs = {"image": np.full((1, 2, 3, 4), 40_000), "keys": np.zeros((1, 3))}
    with pytest.raises(GraphError, match=r"input 'image': .* to 32767; scale"):
        vendor_backend("lava", hardware=True).run(camera(), inputs)
