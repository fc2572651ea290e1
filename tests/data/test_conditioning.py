from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from neurohdc.data.conditioning import Feature, condition, filter_bank, needed_channels
from neurohdc.data.sensors import SENSOR_SETS, sensor_features
from neurohdc.data.trip import Trip
from neurohdc.errors import InputError

NOISE = np.random.default_rng(0).normal(size=3000)


def filtered(feature, **channels):
    length = len(next(iter(channels.values())))
    arrays = {name: np.array(values, float) for name, values in channels.items()}
    return condition(Trip("trip", 10, np.arange(length) / 10, arrays), [feature])[:, 0]


def exponential_mean(values, seconds):
    keep = np.exp(-0.1 / seconds)
    return signal.lfilter([1 - keep], [1, -keep], values)


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_settled_filters_are_exponential_means(power):
    band = exponential_mean(NOISE, 0.5) - exponential_mean(NOISE, 5)
    found = filtered(Feature("x", smooth=0.5, baseline=5, envelope=3, power=power), x=NOISE)
    expected = exponential_mean(abs(band) ** power, 3) ** (1 / power)
    np.testing.assert_allclose(found[1000:], expected[1000:], atol=1e-6)


def test_the_cutoff_is_a_butterworth_filter():
    expected = signal.sosfilt(signal.butter(4, 2, fs=10, output="sos"), NOISE)
    found = filtered(Feature("x", cutoff=2), x=NOISE)
    np.testing.assert_allclose(found[100:], expected[100:], atol=1e-6)


def test_a_filter_starts_as_a_plain_mean():
    np.testing.assert_allclose(filtered(Feature("x", smooth=20), x=[9, 3, 3]), [9, 6, 5])


def test_missing_values_caps_and_differences():
    x = [np.nan, 2, np.nan, 9]
    assert filtered(Feature("x"), x=x).tolist() == [0, 2, 2, 9]
    assert filtered(Feature("x", cap=5, missing=4), x=x).tolist() == [4, 2, 4, 5]
    assert filtered(Feature("x", minus="y"), x=x, y=[1, 1, 1, 3]).tolist() == [0, 1, 1, 6]


@pytest.mark.parametrize("sensors", SENSOR_SETS)
def test_no_feature_sees_the_future_or_the_size_of_a_block(trips, sensors):
    trip, features = trips[0], sensor_features(sensors, filtered=True)
    bank = filter_bank(features, trip.rate)
    samples = np.column_stack([trip.channels[name] for name in needed_channels(features)])
    pieces = [bank.process(piece) for piece in np.split(samples, [1, 2, 50, 700])]
    np.testing.assert_array_equal(np.concatenate(pieces), condition(trip, features))


def test_filters_start_anew_after_a_gap():
    trip = Trip("trip", 10, np.array([0, 0.1, 9, 9.1]), {"x": np.array([1.0, 1, 7, 7])})
    assert condition(trip, [Feature("x", smooth=20)])[:, 0].tolist() == [1, 1, 7, 7]


def test_long_memory_is_refused():
    with pytest.raises(InputError, match="30 s"):
        replace(Feature("x", baseline=30), baseline=31)
