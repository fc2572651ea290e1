"""Whether the style that a model tells depends on the device that recorded the trip."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import butter, resample_poly, sosfiltfilt
from sklearn.metrics import precision_score

from ..data.reading import read_trips
from ..data.trip import RATE, Trip
from ..data.vibration import VIBRATION_FROM
from ..evaluation.scoring import weighted_f1
from ..models.adaptation import adapt
from ..models.recipe import Recipe
from ..models.style import StyleModel
from ..storage import State
from .accuracy import calibration_error

_CHANNELS = ("longitudinal", "lateral", "yaw_rate")
_DRIVES = {
    "AndroSensor": "apps/androsensor/drive.csv",
    "Sensor Logger": "apps/sensor-logger/android-car",
    "SensorLog": "apps/sensorlog/phone.csv",
    "comma2k19": "comma2k19",
}
_EARTH_AXES = ("accel_x (m/s2)", "accel_y (m/s2)", "gyro_z (rad/s)")
_MOVING = 3.0  # m/s


def _slow(values: np.ndarray) -> np.ndarray:
    return sosfiltfilt(butter(4, VIBRATION_FROM, fs=RATE, output="sos"), values, axis=0)


def _motion(trip: Trip, channels: Sequence[str] = _CHANNELS) -> np.ndarray:
    return np.nan_to_num(np.column_stack([trip.channels[name] for name in channels]))


def real_vibrations(data: Path) -> dict[str, np.ndarray]:
    """By device, the part above 1 Hz of its signals in a moving car, shaped (samples, 3)."""
    found = {"Android": np.loadtxt(data / "vibration/android.csv", delimiter=",", skiprows=1)}
    for device, path in _DRIVES.items():
        (trip,) = read_trips(data / path)
        moving = trip.channels["speed"] > _MOVING
        found[device] = (_motion(trip) - _slow(_motion(trip)))[moving]
    drives = [read_trips(path)[0] for path in sorted(data.glob("events/*/motion.csv"))]
    motion = np.vstack([resample_poly(_motion(t, _EARTH_AXES), RATE, t.rate) for t in drives])
    return found | {"events": motion - _slow(motion)}


def with_vibration(trip: Trip, vibration: np.ndarray) -> Trip:
    """With this vibration, repeated as needed, in place of the trip's own."""
    motion = _slow(_motion(trip)) + np.resize(vibration, (len(trip.time), len(_CHANNELS)))
    return replace(trip, channels={**trip.channels, **dict(zip(_CHANNELS, motion.T, strict=True))})


def with_gyroscope_noise(trips: Sequence[Trip], size: float) -> list[Trip]:
    """White, with this standard deviation in rad/s."""
    rng = np.random.default_rng(1)
    noisy = (trip.channels["yaw_rate"] + rng.normal(0, size, len(trip.time)) for trip in trips)
    return [
        replace(trip, channels={**trip.channels, "yaw_rate": yaw_rate})
        for trip, yaw_rate in zip(trips, noisy, strict=True)
    ]


def models_without_each_driver(trips: Sequence[Trip], recipe: Recipe) -> dict[str, StyleModel]:
    drivers = sorted({trip.driver or "" for trip in trips})
    return {name: recipe.train([t for t in trips if t.driver != name]) for name in drivers}


def unseen_driver_scores(models: Mapping[str, StyleModel], trips: Sequence[Trip]) -> State:
    """Over all windows, whether the model would abstain or not; ``coverage`` tells that."""
    found = [m.predict([t for t in trips if t.driver == name]) for name, m in models.items()]
    truth = np.concatenate([each.cut.labels for each in found])
    given = np.concatenate([each.likeliest for each in found])
    judged = np.concatenate([each.judged for each in found])
    confidence = np.concatenate([each.probabilities.max(axis=1) for each in found])
    precisions = precision_score(truth, given, average=None, zero_division=0).tolist()
    return {
        "f1": weighted_f1(truth, given),
        "coverage": float(judged.mean()),
        "covered_f1": weighted_f1(truth[judged], given[judged]) if judged.any() else None,
        "calibration_error": calibration_error(confidence, given == truth),
        "precision": dict(zip(found[0].classes, precisions, strict=True)),
    }


def labels_of_normal_trips(model: StyleModel, trips: Sequence[Trip]) -> Counter[str]:
    normal = [trip for trip in trips if trip.label == "normal"]
    return Counter(model.predict(normal).trip_labels.values())


def adaptation_scores(models: Mapping[str, StyleModel], trips: Sequence[Trip]) -> State:
    """Adapt to the unseen driver's trips on one kind of road, and test on the other kind."""
    truth, before, after = [], [], []
    for driver, model in models.items():
        own = [trip for trip in trips if trip.driver == driver]
        for road in sorted({trip.road or "" for trip in own}):
            test = [trip for trip in own if trip.road != road]
            adapted = adapt(model, [trip for trip in own if trip.road == road])
            old, new = (each.predict(test, abstain=False) for each in (model, adapted))
            truth += old.cut.labels.tolist()
            before += old.labels.tolist()
            after += new.labels.tolist()
    scored = {"f1_before": before, "f1_after": after}
    return {name: weighted_f1(np.array(truth), np.array(given)) for name, given in scored.items()}
