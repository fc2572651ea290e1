import numpy as np
import pytest

from neurohdc.data.phone.mounting import moving_mean
from neurohdc.data.synthetic import STYLES, synthetic_fleet, synthetic_trips
from neurohdc.data.trip import CHANNEL_UNITS
from neurohdc.errors import InputError


@pytest.fixture(scope="module")
def made():
    return synthetic_trips(drivers=6, minutes=5)


def same(first, second, channels=CHANNEL_UNITS):
    return all(np.array_equal(first.channels[c], second.channels[c], True) for c in channels)


def test_each_driver_drives_each_style_on_each_road(made):
    assert len({(trip.driver, trip.label, trip.road) for trip in made}) == len(made) == 36
    assert {trip.label for trip in made} == set(STYLES)
    assert all(trip.synthetic and trip.seconds == 300 for trip in made)
    assert all(list(trip.channels) == list(CHANNEL_UNITS) for trip in made)


def test_the_seed_alone_decides(made):
    assert same(synthetic_trips(1, 5)[3], made[3])
    assert not same(synthetic_trips(1, 5, seed=1)[3], made[3], ["speed"])
    few = synthetic_fleet(8, 3, 1, channels=["speed", "lateral"])
    assert same(few[7], synthetic_fleet(8, 3, 1)[7], ["speed", "lateral"])
    assert same(few[4:][3], few[7], ["speed"])


def test_the_channels_obey_physics(made):
    for trip in made:
        smooth = {name: moving_mean(values, 30) for name, values in trip.channels.items()}
        turning = smooth["speed"] * smooth["yaw_rate"]
        assert np.polyfit(turning, smooth["lateral"], 1)[0] == pytest.approx(1, abs=0.15)
        lag = 17
        speeding = np.gradient(smooth["speed"], trip.time)[lag:]
        assert np.corrcoef(speeding, smooth["longitudinal"][:-lag])[0, 1] > 0.4
        turned = np.unwrap(trip.channels["yaw"])
        assert turned[-1] - turned[0] == pytest.approx(trip.channels["yaw_rate"][1:].sum() / 10)


@pytest.mark.parametrize("channel", sorted(set(CHANNEL_UNITS) - {"yaw"}))
def test_the_spread_is_that_of_real_trips(made, uah_trips, channel):
    def spread(trips):
        values = np.concatenate([trip.channels[channel] for trip in trips])
        return np.ptp(np.nanquantile(values, [0.03, 0.97]))

    assert 0.45 < spread(made) / spread(uah_trips) < 2


def test_styles_differ_as_they_should_but_overlap(made):
    def by_style(measure):
        return {s: np.array([measure(t.channels) for t in made if t.label == s]) for s in STYLES}

    pedal = by_style(lambda channels: channels["longitudinal"].std())
    sway = by_style(lambda channels: np.nanstd(channels["lane_offset"]))
    assert np.median(pedal["aggressive"]) > 1.3 * np.median(pedal["normal"])
    assert np.median(sway["drowsy"]) > 1.3 * np.median(sway["normal"])
    assert pedal["aggressive"].min() < pedal["normal"].max()


def test_a_fleet_shares_its_cars():
    fleet = list(synthetic_fleet(12, 10, 0.1, channels=["speed"]))
    assert len({trip.name for trip in fleet}) == 120
    for car in {trip.car for trip in fleet}:
        assert len({trip.driver for trip in fleet if trip.car == car}) >= 4
    assert 0.6 < np.mean([trip.label == "normal" for trip in fleet]) < 0.95


@pytest.mark.parametrize(
    "settings",
    [{"drivers": 0}, {"minutes": 0}, {"minutes": 1e9}, {"seed": -1}, {"channels": ["x"]}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        synthetic_fleet(**settings)
