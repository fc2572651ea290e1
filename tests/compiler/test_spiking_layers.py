import numpy as np
import pytest

from neurohdc import hdc
from neurohdc.backends import get_backend
from neurohdc.compiler.encoder import compile_encoder
from neurohdc.compiler.head import compile_head
from neurohdc.compiler.level_code import LevelCode, octave_bands
from neurohdc.graph import Graph, Spikes
from neurohdc.series.windows import as_windows

CASES = np.random.default_rng(0).normal(size=(20, 3, 50)).astype(np.float32)


@pytest.mark.parametrize("levels", [2, 5, 16, 31])
def test_a_level_is_the_number_of_edges_below_the_value(levels):
    windows = as_windows(CASES.round(1))
    code = LevelCode.fit(windows, levels)
    expected = (windows.samples[:, :, None] > code.edges).sum(axis=2) + levels * np.arange(3)
    np.testing.assert_array_equal(code.encode(windows)[0].sources, expected.ravel())


def test_levels_are_fitted_on_the_given_cases_alone():
    outliers = np.concatenate([CASES, CASES + 100])
    edges = LevelCode.fit(as_windows(outliers)[np.arange(20)], 16).edges
    np.testing.assert_array_equal(edges, LevelCode.fit(as_windows(CASES), 16).edges)


def test_bands_and_clock_are_causal_and_start_anew_in_each_case():
    code = LevelCode.fit(as_windows(CASES), 16, octave_bands(50, 8), clock=True)
    stream, filters = code.stream(), code.stream()
    one_by_one = np.vstack([filters.process(sample[None]) for sample in CASES[7].T])
    sources = code.encode(as_windows(CASES))[0].sources.reshape(20, 50, -1)
    np.testing.assert_array_equal([stream.push(sample[None]) for sample in CASES[7].T], sources[7])
    assert one_by_one[:, -1].tolist() == list(range(50))
    now, delayed = one_by_one[:, -7:-4], one_by_one[:, -4:-1]
    np.testing.assert_array_equal(delayed[code.bands[-1].delay :], now[: -code.bands[-1].delay])


def test_encoder_weights_are_the_real_part_of_a_fractional_binding():
    code = LevelCode.fit(as_windows(CASES), 16)
    layer = compile_encoder(code, 3000, 2, 6.0, 1.6, np.random.default_rng(0))
    weights = layer.synapses.to_dense().reshape(3, 16, -1).astype(float)
    assert (weights.any(axis=1).sum(axis=0) == 2).all()
    # Their products then follow the similarity kernel of the hypervectors.
    kernel = weights[0] @ weights[0, 0] / (weights[0, 0] @ weights[0, 0])
    vectors = hdc.fractional_bind(hdc.random_vectors(1, 20_000, 1)[0], np.arange(16) * 3.2 / 16)
    np.testing.assert_allclose(kernel, hdc.similarity(vectors, vectors[0]), atol=0.06)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [0.3, 0.05])
def test_the_head_computes_its_linear_map_in_spikes(seed, tolerance):
    rng = np.random.default_rng(seed)
    weights, intercept = rng.normal(size=(200, 4)), rng.normal(size=4) * 3
    rates = rng.uniform(0, 0.3, (120, 1, 200))
    raster = (rng.random((120, 64, 200)) < rates).reshape(-1, 200)
    layer, readout = compile_head(weights, intercept, raster[: 60 * 64], 64, tolerance)

    spans = 64 * (np.arange(60, 120)[:, None] + [0, 1])
    run = get_backend().count(Graph("loihi2", (layer,)), Spikes.from_raster(raster), spans)
    expected = raster.reshape(120, 64, -1)[60:].mean(axis=1) @ weights + intercept
    error = readout(run.outputs[0], np.full(60, 64)) - expected
    assert np.sqrt(np.mean(error**2)) < 1.3 * tolerance < 0.5 * expected.std()
