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
_JERK_CUTOFFS, _UNREST_CUTOFFS, _UNREST_SECONDS = (1, 0.75, 0.5, 0.35, 0.2), (1, 0.5), 1.0
# Time constants in seconds: smooth, baseline and envelope.
_BAND_OF = {"longitudinal": (0.8, 1.6), "lateral": (0.8, 1.6), "yaw_rate": (0.1, 0.2)}
# These mostly tell the road and the traffic, until many drivers have shown what else.
_BANDS_FOR_A_FLEET = ((2, 8), (0.3, 30), (0.1, 0.2, 4), (0.4, 0.8, 4), (1.2, 2.5, 6))
_DRIVERS_IN_A_FLEET = 50
_SPEED_CHANGE_SAMPLES = (0.3, 1, 3, 8)
_JERK_SAMPLES = 0.5
_TRIPS_TO_COMPARE, _SAME_SIGNAL = 32, 0.95


@dataclass(frozen=True)
class Inputs:
    """The ``motion`` channels that a set of trips has, and the features of ``others``."""

    rate: float
    cutoff: float
    motion: tuple[str, ...]
    from_speed: bool
    others: tuple[Feature, ...]
    is_fleet: bool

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
        is_fleet = len({trip.driver for trip in trips}) >= _DRIVERS_IN_A_FLEET
        return cls(rate, cutoff, motion, from_speed, features, is_fleet)

    def plain(self) -> tuple[Feature, ...]:
        """One feature for each channel."""
        motion = {name: self._sensed(name, 0, MAX_TIME_CONSTANT) for name in self.motion}
        if self.from_speed:
            motion["longitudinal"] = self._change("speed", _SPEED_CHANGE_SAMPLES[0])
        return (*motion.values(), *(feature for feature in self.others if not feature.baseline))

    def filter_bank(self) -> tuple[Feature, ...]:
        """Each channel at several time scales, so that a neuron can tell their mix."""
        bank = [self._change("speed", n) for n in _SPEED_CHANGE_SAMPLES if self.from_speed]
        for name in self.motion:
            if name == "longitudinal" and self.from_speed:
                bank.append(self._change(name, _JERK_SAMPLES))
            elif self.rate < SLOWEST_ACCELEROMETER:
                bank.append(self._sensed(name, 0, MAX_TIME_CONSTANT))
                if name == "longitudinal":
                    bank += [self._change(name, samples) for samples in _SPEED_CHANGE_SAMPLES]
            else:
                bands = (_BAND_OF[name], *_BANDS_FOR_A_FLEET * self.is_fleet)
                bank += [self._sensed(name, *band) for band in bands]
                if name != "yaw_rate":
                    bank += [self._jerk(name, share, 0) for share in _JERK_CUTOFFS]
                    bank += [self._jerk(name, share, _UNREST_SECONDS) for share in _UNREST_CUTOFFS]
        return (*bank, *self.others)

    def _jerk(self, channel: str, share: float, envelope: float) -> Feature:
        return Feature(channel, 0, _JERK_SAMPLES / self.rate, envelope, cutoff=share * self.cutoff)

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
