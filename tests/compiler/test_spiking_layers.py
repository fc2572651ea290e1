import numpy as np
import pytest

from neurohdc.backends import get_backend
from neurohdc.compiler.head import compile_sum_head
from neurohdc.compiler.level_code import Band, LevelCode
from neurohdc.graph import Graph, Spikes, Synapses
from neurohdc.network.network import output_sums
from neurohdc.series.windows import as_windows

CASES = np.random.default_rng(0).normal(size=(20, 3, 50)).astype(np.float32)


@pytest.mark.parametrize("levels", [2, 5, 16, 31])
def test_a_level_is_the_number_of_edges_below_the_value(levels):
    windows = as_windows(CASES.round(1))
    code = LevelCode(np.tile(np.linspace(-1.5, 1.5, levels - 1), (3, 1)))
    expected = (windows.samples[:, :, None] > code.edges).sum(axis=2) + levels * np.arange(3)
    np.testing.assert_array_equal(code.encode(windows)[0].sources, expected.ravel())


def test_bands_and_clock_are_causal_and_start_anew_in_each_case():
    bands = Band(0, 0.7, 0), Band(0.7, 4, 0), Band(0.7, 4, 4)
    code = LevelCode(np.tile(np.linspace(-1, 1, 15), (13, 1)), bands, clock=True)
    stream, filters = code.stream(), code.stream()
    one_by_one = np.vstack([filters.process(sample[None]) for sample in CASES[7].T])
    sources = code.encode(as_windows(CASES))[0].sources.reshape(20, 50, -1)
    np.testing.assert_array_equal([stream.push(sample[None]) for sample in CASES[7].T], sources[7])
    assert one_by_one[:, -1].tolist() == list(range(50))
    now, delayed = one_by_one[:, -7:-4], one_by_one[:, -4:-1]
    np.testing.assert_array_equal(delayed[code.bands[-1].delay :], now[: -code.bands[-1].delay])


@pytest.mark.parametrize("seed", range(4))
def test_the_head_computes_its_linear_map_in_voltages(seed):
    rng = np.random.default_rng(seed)
    weights, intercept = rng.normal(size=(200, 4)), rng.normal(size=4) * 3
    raster = rng.random((60, 64, 200)) < rng.uniform(0, 0.3, (60, 1, 200))
    layer, readout = compile_sum_head(
        weights, intercept, raster.mean(axis=(0, 1)), lambda w: [Synapses.from_dense(w)]
    )
    spikes, spans = Spikes.from_raster(raster.reshape(-1, 200)), 64 * np.c_[:60, 1:61]
    run = output_sums(get_backend(), Graph("loihi2", (layer,)), spikes, spans)
    expected = raster.mean(axis=1) @ weights + intercept
    np.testing.assert_allclose(readout(run.outputs[0], np.full(60, 64)), expected, atol=0.06)
