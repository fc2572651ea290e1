import numpy as np
import pytest

from neurohdc.compiler.level_code import Band, LevelCode
from neurohdc.series.windows import as_windows

CASES = np.random.default_rng(0).normal(size=(20, 3, 50)).astype(np.float32)


def edges(inputs, levels):
    return np.sort(np.random.default_rng(1).normal(size=(inputs, levels - 1)).round(1))


@pytest.mark.parametrize("levels", [2, 5, 16, 31])
def test_a_level_is_the_number_of_edges_below_the_value(levels):
    windows, code = as_windows(CASES.round(1)), LevelCode(edges(3, levels))
    expected = (windows.samples[:, :, None] > code.edges).sum(axis=2) + levels * np.arange(3)
    np.testing.assert_array_equal(code.encode(windows)[0].sources, expected.ravel())


def test_bands_and_clock_are_causal_and_start_anew_in_each_case():
    code = LevelCode(edges(10, 16), (Band(1, 5, 0), Band(1, 5, 5)), clock=True)
    stream, filters = code.stream(), code.stream()
    one_by_one = np.vstack([filters.process(sample[None]) for sample in CASES[7].T])
    sources = code.encode(as_windows(CASES))[0].sources.reshape(20, 50, -1)
    np.testing.assert_array_equal([stream.push(sample[None]) for sample in CASES[7].T], sources[7])
    assert one_by_one[:, -1].tolist() == list(range(50))
    now, delayed = one_by_one[:, -7:-4], one_by_one[:, -4:-1]
    np.testing.assert_array_equal(delayed[5:], now[:-5])
