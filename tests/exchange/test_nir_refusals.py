import numpy as np
import pytest

nir = pytest.importorskip("nir")

import h5py  # noqa: E402
from support.nir_graphs import DT, chain, graph_of, neurons  # noqa: E402

from neurohdc.errors import InputError, NeurohdcError  # noqa: E402
from neurohdc.exchange.nir import from_nir  # noqa: E402

EYE, CELLS = nir.Linear(np.eye(2)), neurons("LIF", 2)
NODES = chain([2], EYE, CELLS).nodes


def wide_kernel(shape):
    return nir.Conv2d(None, np.ones(shape), 1, 0, 1, 1, np.zeros(shape[0]))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (chain([2], nir.Threshold(np.ones(2))), r"cannot import node 'n0' \(Threshold\)"),
        (chain([3], EYE), r"'n0' \(Linear\) has weights shaped \(2, 2\), but gets .* \(3,\)"),
        (chain([2], neurons("LIF", 3)), r"'n0' .* shaped \(3,\), but gets"),
        (chain([2], nir.Linear(np.eye(2) * np.nan)), "not finite in its weight"),
        (chain([2], *[nir.Scale(np.full(2, 1e200))] * 2, CELLS), "overflow"),
        (chain([2], neurons("LIF", 2, tau=DT / 2)), "less than one step"),
        (chain([2], neurons("LIF", 2, v_reset=1)), "not above its v_reset"),
        (chain([2], nir.Delay(np.ones(2))), "delays by 10000 steps"),
        (chain([10**6, 10**6]), "needs a shape"),
        (chain([1, 2000, 2000], wide_kernel((1, 1, 99, 99))), "more than 67,108,864 synapses"),
        (chain([1, 4, 4], wide_kernel((1, 1, 5, 5))), "larger than its input"),
        (chain([2], *[CELLS] * 600), "is too large"),
        (graph_of(NODES, "input n0 n1 output", "n1 ghost"), "names 'ghost'"),
        (graph_of(NODES, "input n0 n0 n1 output"), "loop without neurons"),
        (graph_of(NODES, "input n1 output"), "'n0' .* reached by no Input"),
        (CELLS, "holds no NIR graph"),
        (7, "holds no NIR graph"),
    ],
)
def test_a_graph_that_cannot_run_is_refused_by_node(graph, message):
    with pytest.raises(InputError, match=message):
        from_nir(graph)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dt": 0}, "dt must be"),
        ({"reset": "soft"}, "reset must be zero or subtract"),
        ({"weight_bits": 4}, "8 or 16"),
        ({"sample": np.ones((5, 3))}, "2 inputs, not 3"),
        ({"sample": np.full((5, 2), np.nan)}, "finite"),
        ({"sample": np.full((5, 2), 0.5), "target": "loihi1"}, "runs only on loihi2"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(NeurohdcError, match=message):
        from_nir(chain([2], EYE, CELLS), **options)


def test_any_damaged_entry_gives_a_graph_or_one_message(tmp_path):
    pair = np.array([2, 2])
    image = (
        wide_kernel((2, 1, 2, 2)),
        nir.SumPool2d(pair, pair, 0 * pair),
        nir.Flatten([2, 1, 1], 0),
    )
    graph = chain([1, 3, 3], *image, EYE, nir.Delay(np.zeros(2)), neurons("CubaLIF", 2), dt=DT)
    graph.nodes["output"], graph.nodes["n0"].input_shape = nir.Output([2]), (3, 3)
    nir.write(path := tmp_path / "a.nir", graph)
    whole, entries = path.read_bytes(), []
    with h5py.File(path) as file:
        file.visit(entries.append)
    refused = 0
    for index, entry in enumerate(entries):
        for damage in (None, "text", [-1.5, [], np.ones((2, 3, 1))][index % 3]):
            path.write_bytes(whole)
            with h5py.File(path, "a") as file:
                del file[entry]
                if damage is not None:
                    file[entry] = damage
            try:
                from_nir(path)
            except InputError as error:
                refused += str(error).startswith(f"{path}: ") or pytest.fail(str(error))
    assert refused > 2 * len(entries)
    path.write_bytes(whole[:999])
    with pytest.raises(InputError, match="damaged"):
        from_nir(path)
