"""How much of the car and the phone is left in the DNA."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.signal import butter, sosfilt
from scipy.stats import mannwhitneyu

from ...data.trip import Trip
from ...dna.detectors.likeness import directions
from ...dna.model import DnaModel
from ...storage import State

_ACCELERATIONS = ("longitudinal", "lateral")
_OFFSETS = {"longitudinal": 0.5, "lateral": -0.5, "yaw_rate": 0.01}  # m/s², rad/s
_TWIST = np.radians(5)
_VIBRATION, _VIBRATION_ABOVE = 0.3, 3.0  # m/s² RMS, Hz
_BROADBAND_NOISE = 0.1  # m/s² RMS
_TRIPS_TO_DISTURB = 12
_MOST_TRIPS_TO_PAIR = 1500

_Channels = Mapping[str, np.ndarray]


def measure_leakage(
    model: DnaModel, trips: Sequence[Trip], dna: Sequence[np.ndarray], rng: np.random.Generator
) -> State:
    """On unseen ``trips``. What they cannot show is left out.

    ``same_car_auc`` is how well likeness tells that two trips by different drivers were made in
    one car: 0.5 if nothing of the car is left. Each ``shift_by_`` is how far a disturbance moves a
    trip's direction, as a share of the distance between different drivers' trips (both 1 − cosine).
    """
    chosen = rng.permutation(len(trips))[:_MOST_TRIPS_TO_PAIR]
    trips, units = [trips[i] for i in chosen], directions([dna[i] for i in chosen])
    drivers, cars = (np.array([getattr(t, key) or "" for t in trips]) for key in ("driver", "car"))
    strangers = np.triu(drivers[:, None] != drivers)
    cosines, same_car = (units @ units.T)[strangers], (cars[:, None] == cars)[strangers]
    leakage = {}
    if all(cars) and 0 < same_car.mean() < 1:
        wins = mannwhitneyu(cosines[same_car], cosines[~same_car], method="asymptotic").statistic
        leakage["same_car_auc"] = float(wins / same_car.sum() / (~same_car).sum())
    rate = model.framing.rate
    if rate > 2 * _VIBRATION_ABOVE and set(_ACCELERATIONS) <= set(model.framing.channels):
        some = [model.framing.at_rate(trip) for trip in trips[:_TRIPS_TO_DISTURB]]
        for name, disturb in _disturbances(rate, rng).items():
            changed = [replace(t, channels={**t.channels, **disturb(t.channels)}) for t in some]
            moved = directions([each.values for each in model.embed(changed)])
            shift = 1 - (moved * units[: len(some)]).sum(axis=1).mean()
            leakage[f"shift_by_{name}"] = float(shift / max(1 - cosines.mean(), 1e-9))
    return leakage


def _disturbances(
    rate: float, rng: np.random.Generator
) -> dict[str, Callable[[_Channels], _Channels]]:
    def offset(channels: _Channels) -> _Channels:
        return {name: channels[name] + by for name, by in _OFFSETS.items() if name in channels}

    def twist(channels: _Channels) -> _Channels:
        turned = (channels["longitudinal"] + 1j * channels["lateral"]) * np.exp(1j * _TWIST)
        return {"longitudinal": turned.real, "lateral": turned.imag}

    def shake(channels: _Channels, size: float, above: float) -> _Channels:
        noise = rng.standard_normal((2, len(channels["lateral"])))
        if above:
            noise = sosfilt(butter(8, above, "highpass", fs=rate, output="sos"), noise)
        noise *= size / noise.std()
        return {
            name: channels[name] + each for name, each in zip(_ACCELERATIONS, noise, strict=True)
        }

    return {
        "offset": offset,
        "twist": twist,
        "vibration": partial(shake, size=_VIBRATION, above=_VIBRATION_ABOVE),
        "broadband_noise": partial(shake, size=_BROADBAND_NOISE, above=0),
    }
