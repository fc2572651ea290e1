"""NetX files, against lava-dl itself and against SLAYER's definitions."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.graphs import random_synapses

from neurohdc import export, import_graph, simulate
from neurohdc.errors import GraphError
from neurohdc.exchange.netx.read import from_netx
from neurohdc.exchange.netx.write import load_options
from neurohdc.graph import (
    Convolution,
    DeltaLayer,
    Direct,
    Graph,
    Input,
    LifLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    SumLayer,
    Synapses,
)
from neurohdc.graph.terms import attach_terms, terms_of
from neurohdc.lava_dl.calls import call

h5py = pytest.importorskip("h5py")


def cuba(threshold, current=4096, voltage=1024, **more):
    return {"type": "CUBA", "vThMant": threshold, "iDecay": current, "vDecay": voltage, **more}


def dense(weight, neuron, **more):
    layer = {"type": "dense", "shape": [len(weight)], "weight": weight, **more}
    return layer | ({"neuron": neuron} if neuron else {})


def tree(*layers):
    return {"layer": {str(index): layer for index, layer in enumerate(layers)}}


def write(group, entries):
    for key, value in entries.items():
        if isinstance(value, dict):
            write(group.create_group(key), value)
        else:
            group[key] = value


def every_layer(graph, rows):
    run = simulate(graph, rows, record=[f"{layer.name}.spikes" for layer in graph.layers])
    return run, [run[f"{layer.name}.spikes"] for layer in graph.layers]


def assert_as_in_lava_dl(cases):
    """Each case is a path, its input and lava-dl's options."""
    paths, inputs, options = zip(*cases, strict=True)
    arguments = {"paths": list(map(str, paths)), "inputs": inputs, "options": options}
    answer = call("neurohdc.lava_dl.importers", "run_netx", timeout=900, **arguments)
    for (path, rows, given), *theirs in zip(
        cases, answer["rasters"], answer["voltages"], strict=True
    ):
        graph = replace(import_graph(path, **given), lags=0)
        run, rasters = every_layer(graph, rows)
        for layer, ours, sent in zip(graph.layers, rasters, theirs[0], strict=True):
            label = f"{path.name} {layer.name}"
            np.testing.assert_array_equal(ours, sent, label)
            if layer.output == "voltage":
                ours = run[layer.name]
                np.testing.assert_array_equal(ours, theirs[1], label)
            assert len(np.unique(ours)) > 1, label


@pytest.mark.environments
def test_the_trained_networks_run_as_in_lava_dl(real_data):
    rng, folder = np.random.default_rng(0), real_data / "networks"
    frame = rng.integers(0, 76, (1, 200, 66, 3))
    assert_as_in_lava_dl(
        [
            (folder / "oxford.net", np.load(folder / "oxford-spikes.npz")["input"][:60], {}),
            (folder / "mnist.net", rng.random((30, 784)) < 0.1, {"reset_interval": 16}),
            (folder / "pilotnet_snn.net", frame.repeat(10, axis=0), {}),
            (folder / "pilotnet_sdnn.net", rng.integers(-64, 64, (10, 200, 66, 3)), {}),
        ]
    )


def test_oxfords_first_layer_gives_the_recorded_spikes(real_data):
    recorded = np.load(real_data / "networks" / "oxford-spikes.npz")
    run = simulate(real_data / "networks" / "oxford.net", recorded["input"], record=[0])
    assert recorded["first_layer"].sum() > 1000
    np.testing.assert_array_equal(run[0], recorded["first_layer"])


def awkward_layers():
    """Each meets another of lava-dl's ways to change what a file says."""
    rng = np.random.default_rng(0)

    def weights(low, high, step=1, size=(12, 12)):
        values = rng.integers(low, high + 1, size)
        values.flat[:2] = low, high
        return values * step

    conv = {"type": "conv", "shape": [4, 3, 5], "weight": weights(-99, 201, size=(4, 1, 2, 3))}
    conv |= {"stride": [2, 1], "padding": [1, 0], "dilation": [2, 1], "groups": 2}
    biased = {"bias": rng.integers(60, 200, 12)}
    recurrent = {"type": "dense_rec", "weight_rec": weights(-20, 9, 2)}
    return (
        {"type": "input", "shape": [2, 6, 7]},
        conv | {"bias": [9, -9, 0, 3], "neuron": cuba(200, refDelay=3), "delay": [1, 2, 3, 4]},
        {"type": "flatten", "shape": [60]},
        dense(weights(-300, 301, size=(12, 60)), cuba(200), delay=weights(0, 70, size=(12, 60))),
        dense(weights(-30, 60) + 0.5, cuba(60, 2000), delay=np.arange(12) % 3),
        dense(weights(-32, -1, 2), cuba(90), **biased),
        dense(weights(-32, 0, 2), cuba(90), **biased),
        dense(weights(-201, 0), cuba(200), **biased),
        dense(weights(0, 300), cuba(200), **biased),
        dense(weights(0, 255), cuba(900)),
        dense(weights(-9, 30, 2), cuba(90), **recurrent),
        dense(weights(-9, 30, 2), cuba(900), **recurrent, delay=np.arange(12) % 4),
        dense(weights(-9, 9, 2), None),
    )


def spiking_graph(channels_first=False):
    rng = np.random.default_rng(1)
    image, kernel = ((2, 5, 6), (3, 2, 2, 3)) if channels_first else ((5, 6, 2), (3, 2, 3, 2))
    conv = Convolution(rng.integers(-9, 20, kernel), image, (1, 2), channels_first=channels_first)
    delayed = Synapses.from_dense(rng.integers(-9, 14, (24, 9)), 1, rng.integers(0, 5, (24, 9)))
    loop = Synapses.from_dense(rng.integers(-30, 20, (8, 8)), source="pool")
    layers = [
        LifLayer("pixels", Direct(60), 90, voltage_decay=99, shape=image),
        LifLayer("edges", conv, 60, rng.integers(-9, 9, conv.target_shape)),
        LifLayer("late", delayed, 60, current_decay=3000),
        LifLayer("pool", [random_synapses(rng, 9, 8), loop], 90),
        SumLayer("sum", random_synapses(rng, 8, 3)),
    ]
    layers = [replace(x, reset_interval=8, reset_offset=(5 + i) % 8) for i, x in enumerate(layers)]
    graph = Graph("loihi2", layers, [Input("camera", image, True)], ["sum", "late"])
    return graph, rng.integers(-20, 90, (40, *image))


def sigma_delta_graph(delta=True):
    rng = np.random.default_rng(2)
    layers = [
        DeltaLayer("changes", Direct(6), 3 << 8, 8, 6),
        SigmaDeltaLayer(
            "hidden", random_synapses(rng, 6, 9), 5 << 8, rng.integers(-9, 9, 9) << 8, True, 6
        ),
        SigmaLayer("values", random_synapses(rng, 9, 2)),
    ]
    graph = Graph("loihi2", layers[not delta :], [Input("input", 6, True)])
    return graph, rng.integers(-20, 20, (30, 6))


@pytest.mark.environments
def test_awkward_files_and_our_exports_run_as_in_lava_dl(tmp_path):
    with h5py.File(tmp_path / "awkward.net", "w") as file:
        write(file, tree(*awkward_layers()))
    cases = [(tmp_path / "awkward.net", np.random.default_rng(0).random((70, 7, 6, 2)) < 0.3, {})]
    for index, (graph, rows) in enumerate([spiking_graph(), sigma_delta_graph(delta=False)]):
        export(graph, tmp_path / f"{index}.net", "netx")
        cases.append((tmp_path / f"{index}.net", rows, load_options(graph)))
    assert_as_in_lava_dl(cases)


def test_each_change_is_noted():
    notes = " ".join(from_netx(tree(*awkward_layers())).notes)
    for expected in (
        "conv0: its delays are left out",
        "conv0: its 'refDelay' is left out",
        "at worst 301 to 254",
        "dense1: lava-dl cuts its delays of up to 70",
        "dense2: lava-dl cuts the fractions",
        "at worst -64 to -62",
        "at worst -201 to 0",
        "at worst 300 to 0",
        "dense_rec9: lava-dl delays its feedback too, and makes its weights 4 times",
        "dense10: it has no neurons",
    ):
        assert expected in notes
    assert "dense7" not in notes
    assert "dense_rec8" not in notes


@pytest.mark.parametrize(
    "make",
    [
        spiking_graph,
        lambda: spiking_graph(channels_first=True),
        sigma_delta_graph,
        lambda: sigma_delta_graph(delta=False),
    ],
)
def test_our_exports_come_back_with_their_rows_names_and_terms(make, tmp_path):
    graph, rows = make()
    attach_terms(graph, "For research.")
    export(graph, tmp_path / "a", "netx")
    back = import_graph(tmp_path / "a")
    assert (list(back.nodes), back.outputs) == (list(graph.nodes), graph.outputs)
    assert terms_of(back) == "For research."
    ours, theirs = (simulate(each, rows, record=None).recorded for each in (graph, back))
    assert list(ours) == list(theirs)
    for name in ours:
        assert len(np.unique(ours[name])) > 1
        np.testing.assert_array_equal(theirs[name], ours[name])


def test_an_export_keeps_its_lags_under_other_options(tmp_path):
    export(
        Graph("loihi2", [LifLayer("a", ONES, 9), LifLayer("b", ONES, 9)]), tmp_path / "a", "netx"
    )
    graph = import_graph(tmp_path / "a", reset_interval=4)
    assert (graph.lags, graph.nodes["b"].reset_interval) == ((1, 2), 4)
    assert import_graph(tmp_path / "a", skip_layers=1).lags == (0,)


def test_options_choose_the_layers_and_the_order_of_axes():
    file, rows = tree(*awkward_layers()), np.random.default_rng(0).random((30, 7, 6, 2)) < 0.3
    _, whole = every_layer(from_netx(file), rows)
    _, turned = every_layer(from_netx(file, channels_first=True), rows.transpose(0, 3, 2, 1))
    np.testing.assert_array_equal(turned[0].transpose(0, 3, 2, 1), whole[0])
    np.testing.assert_array_equal(turned[2], whole[2])
    part = from_netx(file, skip_layers=4, num_layers=5)
    np.testing.assert_array_equal(simulate(part, whole[1]).output, whole[2])
    bare = tree(*awkward_layers()[1:])
    with pytest.raises(GraphError, match="give input_shape"):
        from_netx(bare)
    np.testing.assert_array_equal(
        every_layer(from_netx(bare, input_shape=(7, 6, 2)), rows)[1][2], whole[2]
    )


@pytest.mark.parametrize("size", [(4, 6), (5, 7)])
def test_pooling_sums_patches_after_slayers_padding(size):
    rows = np.random.default_rng(0).random((9, 3, *size)) < 0.5
    padded = np.pad(rows, [(0, 0), (0, 0), (0, size[0] % 2), (0, size[1] % 2)])
    sums = padded.reshape(9, 3, -1, 2, padded.shape[3] // 2, 2).sum(axis=(3, 5))
    pool = {"type": "pool", "shape": sums.shape[1:], "weight": np.full((1, 1, 2, 2), 64)}
    pool |= {
        "stride": [2, 2],
        "padding": [0, 0],
        "dilation": [1, 1],
        "neuron": cuba(150, 4096, 4096),
    }
    graph = from_netx(tree({"type": "input", "shape": rows.shape[1:]}, pool))
    fired = simulate(graph, rows.transpose(0, 3, 2, 1)).output.transpose(0, 3, 2, 1)
    np.testing.assert_array_equal(fired[1:], sums[:-1] > 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"type": "convT"}, "its type is 'convT'"),
        ({"neuron": {"type": "ALIF"}}, "its neurons are 'ALIF'"),
        ({"neuron": 3}, "a dataset stands where a group belongs"),
        ({"neuron": cuba(9, voltage=[1, 2])}, "'vDecay' differs by neuron"),
        ({"weight": {"real": 1, "imag": 1}}, "complex weights"),
        ({"weight": np.full((2, 2), np.nan)}, "not finite"),
        ({"weight": np.ones((3, 2))}, r"shaped \(3, 2\), but it has 2 neurons"),
        ({"weight": np.ones((2, 5))}, "takes 5 sources, but gets 2"),
        ({"weight": "text"}, "holds no numbers"),
        ({"bias": np.ones(3)}, "biases are shaped"),
        ({"delay": np.ones(3)}, "delays are shaped"),
        ({"delay": -1}, "delays is -1"),
    ],
)
def test_a_wrong_layer_is_refused_by_its_place(change, message):
    layer = dense(np.ones((2, 2)), cuba(9))
    with pytest.raises(GraphError, match=f"layer/1: .*{message}"):
        from_netx(tree(layer, layer | change))


@pytest.mark.parametrize("entry", ["[", "[]", json.dumps({"graph": {"options": {"x": 1}}}), 3])
def test_a_damaged_description_is_refused(entry):
    with pytest.raises(GraphError, match="'neurohdc' entry is damaged"):
        from_netx(tree(dense(np.ones((2, 2)), cuba(9))) | {"neurohdc": entry})


ONES = Synapses.from_dense(np.full((4, 4), 3))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"synapses": [ONES, replace(ONES, source="input")]}, "listens to the one before"),
        ({"synapses": [ONES, replace(ONES, delays=2)]}, "with two delays"),
        ({"synapses": [ONES, replace(ONES, delays=2, source="b")]}, "delays in a recurrent"),
        ({"synapses": replace(ONES, exponent=-2)}, "fractions"),
        ({"synapses": Direct(4)}, "only from the input"),
        ({"synapses": Convolution(np.ones((1, 1, 1, 1), int), (2, 2, 1))}, "cannot reshape"),
        ({"reset_interval": 4}, "resets all layers alike"),
    ],
)
def test_what_netx_cannot_carry_is_refused_by_node(second, message, tmp_path):
    layers = [LifLayer("a", ONES, 9), LifLayer("b", **{"synapses": ONES, "threshold": 9, **second})]
    with pytest.raises(GraphError, match=f"NetX cannot carry layer '[ab]': .*{message}"):
        export(Graph("loihi2", layers), tmp_path / "a", "netx")
    assert not (tmp_path / "a").exists()
