import json
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from support.cli import refusal, run, run_json
from support.graphs import random_graph, random_resonator_graph, random_spikes, random_synapses

from neurohdc import Recipe, simulate
from neurohdc.backends import get_backend
from neurohdc.compiler.code import code_from_state
from neurohdc.errors import GraphError, InputError
from neurohdc.exchange.netx.chain import as_chain
from neurohdc.exchange.netx.write import write_netx
from neurohdc.exchange.nir.write import write_nir
from neurohdc.graph import Graph, LifLayer, SumLayer, Synapses
from neurohdc.lava_dl.calls import call
from neurohdc.models.export import export
from neurohdc.network.network import SpikingNetwork

h5py = pytest.importorskip("h5py")
nir = pytest.importorskip("nir")

IMPORTERS = "neurohdc.lava_dl.importers"
WRITERS = {"NetX": write_netx, "NIR": write_nir}


def one_layer(weights=((5, -3),), exponent=0, target="loihi2", bias=0, **settings):
    synapses = Synapses.from_dense(np.array(weights), exponent)
    return Graph(target, (LifLayer("odd", synapses, 9, np.full(2, bias), **settings),))


def awkward_chain():
    """Layers that take each branch of NetX's weight scaling, with lasting currents and biases."""
    rng = np.random.default_rng(0)
    mixed = random_synapses(rng, 24, 40)
    small_and_shifted = random_synapses(rng, 40, 30, 2, -16, 15)
    excitatory = random_synapses(rng, 30, 20, 0, 0, 64)
    inhibitory = random_synapses(rng, 20, 10, 0, -11, 0)
    layers = (
        LifLayer("a", mixed, 600, rng.integers(-80, 80, 40), 6, 900, 300),
        LifLayer("b", small_and_shifted, 300, rng.integers(-40, 80, 30), 7, 4095, 2048),
        LifLayer("c", excitatory, 2000, rng.integers(-40, 40, 20) * 8, 3, 2500, 0),
        LifLayer("d", inhibitory, 50, rng.integers(30, 90, 10)),
    )
    return Graph("loihi2", layers)


def host_of(path):
    if path.suffix == ".nir":
        return json.loads(nir.read(path).metadata["neurohdc"])
    with h5py.File(path) as file:
        return json.loads(file["neurohdc"][()])


@pytest.fixture(scope="module")
def real_model(uah_trips):
    """Trained on two drivers, with every minute of a third as an episode of its own."""
    model = Recipe().train([trip for trip in uah_trips if trip.driver in ("D2", "D3")])
    cut = model.framing.cut([trip for trip in uah_trips if trip.driver == "D1"])
    return model, cut.windows[::6].separated()


@pytest.mark.environments
def test_netx_gives_the_spikes_of_fast(real_model, tmp_path):
    model, windows = real_model
    paths = [tmp_path / "default.net", tmp_path / "awkward.net"]
    export(model, paths[0], "netx")
    write_netx(awkward_chain(), paths[1])
    graphs = [as_chain(model.network.graph()), awkward_chain()]
    inputs = [model.network.encode(windows)[0].cut(0, 200), random_spikes(0, [150])]
    rows = [spikes.to_raster() for spikes in inputs]
    answer = call(IMPORTERS, "run_netx", timeout=240, paths=list(map(str, paths)), inputs=rows)
    voltages, (default, awkward) = answer["voltages"][0], answer["rasters"]
    recorded = [*default[:-1], voltages], awkward
    for graph, spikes, rasters in zip(graphs, inputs, recorded, strict=True):
        for ours, theirs in zip(
            get_backend().run(replace(graph, lags=0), spikes).outputs, rasters, strict=True
        ):
            assert 0.01 < (ours > 0).mean() < 0.99
            np.testing.assert_array_equal(theirs, ours)
    (sums,) = get_backend().run(model.network.graph(), inputs[0], [-1]).outputs
    np.testing.assert_array_equal(voltages[3:], sums[:-3])


@pytest.mark.parametrize("decay", [4095, 2000, 300, 40, 14, 4])
def test_relays_repeat_every_spike_however_long_their_current_lasts(decay):
    rng = np.random.default_rng(decay)
    shortcut = replace(random_synapses(rng, 12, 3), source="a")
    layers = [
        LifLayer("a", random_synapses(rng, 24, 12), 1, np.linspace(-300, 300, 12).astype(int)),
        LifLayer("b", random_synapses(rng, 12, 9, 0, -4, 4), 1, -9, 7, current_decay=decay),
        SumLayer("sum", [shortcut, random_synapses(rng, 9, 3)], voltage_decay=4095),
    ]
    graph, spikes = Graph("loihi2", layers), random_spikes(0, [5000])
    chain = as_chain(graph)
    assert {edge.source.name for edge in chain.edges if edge.target.name == "sum"} == {"b"}
    ours, theirs = (get_backend().run(x, spikes, [-1]).outputs[0] for x in (graph, chain))
    assert len(np.unique(ours)) > 50
    np.testing.assert_array_equal(theirs, ours)


@pytest.mark.environments
def test_snntorch_gives_the_same_labels_on_real_windows(real_model, tmp_path):
    model, windows = real_model
    paths = [tmp_path / "default.nir", tmp_path / "current.nir"]
    export(model, paths[0], "nir")
    with_current = Graph("loihi2", (replace(awkward_chain().layers[0], bias=np.zeros(40, int)),))
    write_nir(with_current, paths[1])
    spikes, spans = model.network.encode(windows)
    inputs = [asdict(spikes), asdict(random_spikes(0))]
    answer = call(
        IMPORTERS,
        "run_snntorch",
        timeout=240,
        paths=list(map(str, paths)),
        inputs=inputs,
        lead_in=2000,
    )

    counts = np.array([answer["rasters"][0][start:stop].sum(axis=0) for start, stop in spans])
    theirs = model.network.readout(64 * counts, windows.lengths).argmax(axis=1)
    ours = model.network.run(windows)[0].argmax(axis=1)
    assert len(set(ours)) == 3
    assert np.mean(theirs == ours) >= 0.98
    (expected,) = get_backend().run(with_current, random_spikes(0)).outputs
    assert np.sum(answer["rasters"][1] != expected) < 0.01 * expected.sum()


@pytest.mark.parametrize(
    ("format_name", "graph", "reason"),
    [
        *((name, random_resonator_graph(0), "'bank': it holds resonators") for name in WRITERS),
        *(
            (name, one_layer(target="loihi1", refractory=3), "'odd': .*refractory")
            for name in WRITERS
        ),
        ("NetX", one_layer([[100, -3]], exponent=1), "'odd': it has a weight of 400"),
        ("NetX", one_layer([[0, 0]]), "'odd': all of its weights are zero"),
        ("NetX", one_layer([[-32, -3]]), "'odd': it only inhibits"),
        ("NetX", one_layer(bias=3, bias_exponent=2), "'odd': its biases need the exponent 2"),
        ("NetX", one_layer(bias=-2048, bias_exponent=7), "'odd': its biases need the exponent 7"),
        ("NetX", random_graph(0, "loihi2", True), "'layer0'.*nor layer 'layer1'.*'layer2'"),
        ("NIR", one_layer(current_decay=9, voltage_decay=0), "'odd': it has a lasting current"),
    ],
)
def test_what_a_format_cannot_carry_is_refused_by_name(format_name, graph, reason, tmp_path):
    path = tmp_path / "kept"
    path.write_text("an earlier export")
    with pytest.raises(GraphError, match=f"{format_name} cannot carry layer {reason}"):
        WRITERS[format_name](graph, path)
    assert path.read_text() == "an earlier export"


@pytest.mark.parametrize("format_name", ["nir", "netx"])
def test_the_file_alone_tells_the_host_what_to_do(format_name, model, model_path, trips, tmp_path):
    path = tmp_path / "new folder" / f"model.{format_name}"
    summary = run_json("export", "--model", model_path, "--format", format_name, "--out", path)
    graph, host = model.network.graph(), host_of(path)
    assert [layer["neurons"] for layer in summary["layers"]] == [x.size for x in graph.layers]
    assert (host["classes"], host["synthetic"]) == (list(model.classes), True)
    assert host["framing"]["window"] == model.framing.window

    windows = model.framing.cut(trips[:1]).windows
    state = {k: np.array(x) if isinstance(x, list) else x for k, x in host["code"].items()}
    spikes, spans = code_from_state(state.pop("type"), state).encode(windows)
    rows = simulate(path, spikes).output
    counts = np.array([rows[start:stop].sum(axis=0) for start, stop in spans])
    sums = counts.reshape(len(counts), len(host["classes"]), -1).sum(axis=2)
    logits = host["readout"]["gain"] * sums / windows.lengths[:, None] + host["readout"]["offset"]
    np.testing.assert_allclose(logits, model.network.run(windows)[0])


def test_a_network_of_an_estimator_exports_too(model, tmp_path):
    export(model.network, tmp_path / "a.nir", "nir")
    assert host_of(tmp_path / "a.nir")["readout"]["gain"] == model.network.readout.gain
    with pytest.raises(InputError, match="choose netx or nir"):
        export(model, tmp_path / "a.onnx", "onnx")


def test_the_command_refuses_bad_input(model, model_path, tmp_path):
    def refused(source, out):
        return refusal("export", "--model", source, "--format", "NetX", "--out", out)

    before = model_path.read_bytes()
    assert "belongs to the input" in refused(model_path, model_path)
    assert model_path.read_bytes() == before
    assert "cannot be read" in refused(tmp_path / "absent.npz", tmp_path / "out")
    assert "cannot be written" in refused(model_path, model_path / "out")

    *encoder, head = model.network.graph().layers
    layers = (*encoder, replace(head, synapses=[replace(x, exponent=7) for x in head.connections]))
    network = SpikingNetwork.for_both_targets(model.network.code, layers, model.network.readout)
    replace(model, classifier=network).save(tmp_path / "strong.npz")
    message = refused(tmp_path / "strong.npz", tmp_path / "out")
    assert "strong.npz: NetX cannot carry layer 'output'" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("format_name", "module"), [("nir", "nir"), ("netx", "h5py")])
def test_a_missing_extra_is_named(format_name, module, model_path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    arguments = ["--model", model_path, "--format", format_name, "--out", tmp_path / "out"]
    assert 'pip install ".[export]"' in refusal("export", *arguments)


def test_the_command_says_how_to_load_the_file(model_path, tmp_path):
    result = run("export", "--model", model_path, "--format", "nir", "--out", tmp_path / "a.nir")
    assert "nir.read" in result.stdout
