import numpy as np
import pytest

from neurohdc.data.conditioning import Feature
from neurohdc.data.framing import Framing, default_hop
from neurohdc.data.trip import Trip
from neurohdc.errors import InputError
from neurohdc.series.windows import as_windows

FRAMING = Framing((Feature("clock"),), rate=10, window=6.4, hop=3.2)


def clock_trip(*stretches, **fields):
    time = np.concatenate([np.arange(start * 10, stop * 10) / 10 for start, stop in stretches])
    return Trip("trip", 10, time, {"clock": time}, **fields)


def test_default_hops():
    assert (default_hop(60), default_hop(6.4)) == (10, 3.2)


def test_no_window_crosses_a_gap_or_a_trip():
    cut = FRAMING.cut([clock_trip((0, 10), (27, 30), (40, 47)), clock_trip((5, 12))])
    np.testing.assert_allclose(cut.start, [0, 3.2, 40, 5])
    np.testing.assert_allclose(cut.end - cut.start, 6.4)
    assert cut.trip.tolist() == [0, 0, 0, 1]
    expected = cut.start[:, None] + np.arange(64) / 10
    np.testing.assert_allclose(cut.windows.to_array()[:, 0], expected, atol=1e-5)


def test_a_window_takes_the_commonest_label_of_its_samples():
    trip = clock_trip((0, 10), sample_labels=np.repeat(["calm", "wild"], [40, 60]))
    assert FRAMING.cut([trip]).labels.tolist() == ["calm", "wild"]


def test_trimming_and_separating_keep_each_case():
    windows = FRAMING.cut([clock_trip((0, 10), (20, 40), (50, 60))]).windows[[3, 4, 7]]
    for other in (windows.trimmed(), windows.separated(), windows.separated(lead_in=40)):
        np.testing.assert_array_equal(other.to_array(), windows.to_array())
    assert len(windows.trimmed().samples) == 300
    assert windows.covered.sum() == 96 + 64
    assert np.diff(windows.separated(lead_in=40).episodes).tolist() == [96, 104, 64]


def test_cases_of_unequal_length_are_padded_only_on_request():
    windows = as_windows([np.ones((2, 3)), np.ones((2, 1))])
    assert windows.lengths.tolist() == [3, 1]
    assert windows.to_array()[1].tolist() == [[1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    "cases",
    [
        np.zeros((4, 9)),
        np.zeros((4, 3, 9, 1)),
        np.zeros((4, 2, 9)),
        np.zeros((0, 3, 9)),
        np.zeros((4, 3, 0)),
        np.full((4, 3, 9), np.nan),
        np.full((4, 3, 9), 1e300),
        [np.zeros((3, 9)), np.zeros((2, 9))],
        [[1, 2, 3]],
        [],
        "text",
        None,
    ],
)
def test_bad_cases_are_refused_with_the_expected_shape(cases):
    with pytest.raises(InputError, match=r"\(cases, 3, time\)"):
        as_windows(cases, 3)
