"""Which channels the embedders see, with what tells the car or the phone filtered out.

Every feature of an accelerometer or a gyroscope has a baseline, which removes the sensor's offset
and the tilt of the mount, and a cutoff, which removes vibration.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.conditioning import MAX_TIME_CONSTANT, Feature
from ..data.sensors import table_features
from ..data.trip import CHANNEL_UNITS, RATE, Trip
from ..errors import InputError

MOTION = ("longitudinal", "lateral", "yaw_rate")
SLOWEST_ACCELEROMETER = 3.0
"""Hz. Below it, longitudinal acceleration is the change of speed, which has no offset to remove."""

# Jerk below several cutoffs, each a share of the highest. Steep filters resolve a spectrum finely.
_JERK_CUTOFFS, _UNREST_SECONDS = (1, 0.6, 0.3), 1.0
# Time constants in seconds: smooth, baseline and envelope.
_YAW_BAND, _BAND_FOR_A_GROUP = (0.1, 0.2), (0.8, 1.6)
# These mostly tell the road and the traffic, until many drivers have shown what else.
_BANDS_FOR_A_FLEET = ((2, 8), (0.3, 30), (0.1, 0.2, 4), (0.4, 0.8, 4), (1.2, 2.5, 6))
_DRIVERS_IN_A_GROUP, _DRIVERS_IN_A_FLEET = 8, 50
_SPEED_CHANGE_SAMPLES, _JERK_SAMPLES, _UNREST_SAMPLES = (0.3, 3), (0.5, 2), 4
_TRIPS_TO_COMPARE, _SAME_SIGNAL = 32, 0.95


@dataclass(frozen=True)
class Inputs:
    """The ``motion`` channels that a set of trips has, and the features of ``others``."""

    rate: float
    cutoff: float
    motion: tuple[str, ...]
    from_speed: bool
    others: tuple[Feature, ...]
    drivers: int

    @classmethod
    def of(cls, trips: Sequence[Trip], cutoff: float, every_channel: bool) -> "Inputs":
        """What all ``trips`` have, at the slowest of their rates, and at most 10 Hz.

        Other channels, which may tell the car, are added with ``every_channel``, and where there
        is too little motion to go by. One that only repeats a motion channel never is.
        """
        if not trips:
            raise InputError("there are no trips")
        held = [[name for name, x in t.channels.items() if np.isfinite(x).any()] for t in trips]
        common = set(held[0]).intersection(*held)
        motion = tuple(name for name in MOTION if name in common)
        rate = min(RATE, *(trip.rate for trip in trips))
        from_speed = rate < SLOWEST_ACCELEROMETER and "speed" in common
        others = common - {*motion, *["speed"] * from_speed}
        if not every_channel and (motion or from_speed):
            others = others - set(CHANNEL_UNITS) if len(motion) < 2 else set()
        others = {name for name in others if not any(_repeats(trips, name, m) for m in motion)}
        if not (motion or from_speed or others):
            raise InputError("the trips have no channel in common")
        # A last value that lingered through a long hole would pass for a habit.
        features = tuple(
            replace(f, missing=0) for f in table_features(trips[:1], True) if f.channel in others
        )
        drivers = len({trip.driver for trip in trips})
        return cls(rate, cutoff, motion, from_speed, features, drivers)

    def plain(self) -> tuple[Feature, ...]:
        """One feature for each channel."""
        motion = {name: self._sensed(name, 0, MAX_TIME_CONSTANT) for name in self.motion}
        if self.from_speed:
            motion["longitudinal"] = self._change("speed", _SPEED_CHANGE_SAMPLES[0])
        return (*motion.values(), *(feature for feature in self.others if not feature.baseline))

    def filter_bank(self) -> tuple[Feature, ...]:
        """Each channel at several time scales, so that a neuron can tell their mix."""
        slow = self.rate < SLOWEST_ACCELEROMETER
        return (*(self._slow_bank() if slow else self._fast_bank()), *self.others)

    def _fast_bank(self) -> list[Feature]:
        bank = []
        for name in self.motion:
            in_group = [_BAND_FOR_A_GROUP] * (self.drivers >= _DRIVERS_IN_A_GROUP)
            bands: list[tuple[float, ...]] = [*([_YAW_BAND] if name == "yaw_rate" else in_group)]
            bands += _BANDS_FOR_A_FLEET * (self.drivers >= _DRIVERS_IN_A_FLEET)
            bank += [self._sensed(name, *band) for band in bands]
            if name != "yaw_rate":
                bank += [self._jerk(name, share, 0) for share in _JERK_CUTOFFS]
                bank.append(self._jerk(name, 1, _UNREST_SECONDS))
        return bank

    def _slow_bank(self) -> list[Feature]:
        """Changes, their recent size, and the speed at which they happen."""
        bank = [self._change("speed", n) for n in _SPEED_CHANGE_SAMPLES if self.from_speed]
        for name in self.motion:
            if not (name == "longitudinal" and self.from_speed):
                bank.append(self._sensed(name, 0, MAX_TIME_CONSTANT))
            if name == "longitudinal":
                bank += [self._change(name, samples) for samples in _JERK_SAMPLES]
        seconds = min(_UNREST_SAMPLES / self.rate, MAX_TIME_CONSTANT)
        sizes = [replace(feature, envelope=seconds, power=2) for feature in bank]
        return bank + sizes + [Feature("speed")] * self.from_speed

    def _jerk(self, channel: str, share: float, envelope: float) -> Feature:
        baseline = _JERK_SAMPLES[0] / self.rate
        return Feature(channel, 0, baseline, envelope, cutoff=share * self.cutoff)

    def _sensed(self, channel: str, smooth: float, baseline: float, envelope: float = 0) -> Feature:
        return Feature(channel, smooth, baseline, envelope, cutoff=self.cutoff)

    def _change(self, channel: str, samples: float) -> Feature:
        return Feature(channel, baseline=min(samples / self.rate, MAX_TIME_CONSTANT))


def _repeats(trips: Sequence[Trip], name: str, original: str) -> bool:
    """Whether a channel is another in other units, as a logger's own acceleration column is."""
    some = trips[:: len(trips) // _TRIPS_TO_COMPARE + 1]
    pairs = np.hstack([[trip.channels[name], trip.channels[original]] for trip in some])
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if pairs.size == 0 or not pairs.std(axis=1).all():
        return False
    return bool(abs(np.corrcoef(pairs)[0, 1]) > _SAME_SIGNAL)


def mirror_signs(features: Sequence[Feature]) -> np.ndarray:
    """The factor of each feature that swaps left and right."""
    flips = [f.channel in MOTION[1:] and not f.envelope for f in features]
    return np.where(flips, -1, 1).astype(np.float32)
