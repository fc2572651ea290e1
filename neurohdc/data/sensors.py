"""The sensor sets: which features a model gets from a trip."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..series.windows import far_centres
from .conditioning import Feature
from .trip import Trip

_TRIPS_FOR_ORIGIN = 32

# Slow baselines take out the tilt of the mount. Roll, pitch and yaw are left out because they
# tell the mount and the road, and fast vibration because it tells the car.
_PHONE = (
    Feature("longitudinal", smooth=0.5, baseline=20),
    Feature("longitudinal", smooth=0.3, baseline=1),
    Feature("longitudinal", smooth=0.5, baseline=5, envelope=10),
    # Together these two tell rare, hard jolts from steady unrest.
    Feature("longitudinal", smooth=0.3, baseline=1, envelope=20, power=2),
    Feature("longitudinal", smooth=0.3, baseline=1, envelope=20, power=0.5),
    Feature("lateral", smooth=0.5, baseline=5),
    Feature("yaw_rate", smooth=0.3),
    Feature("yaw_rate", smooth=0.3, baseline=2),
    Feature("yaw_rate", baseline=0.3),
    Feature("yaw_rate", smooth=0.2, baseline=1, envelope=10),
    Feature("speed"),
    Feature("speed", baseline=3),
    Feature("speed", baseline=20),
)
# Vertical vibration depends on the mount, and CAN logs lack it, so the phone set does without.
_VERTICAL = Feature("vertical", baseline=20)
_CAMERA_AND_MAP = (
    Feature("time_to_impact", cap=5, missing=5),
    Feature("lane_offset"),
    Feature("lane_offset", smooth=0.3, baseline=1),
    Feature("lane_offset", baseline=2),
    Feature("lane_offset", baseline=20),
    Feature("lane_offset", baseline=2, envelope=10),
    Feature("lane_angle"),
    Feature("lane_angle", smooth=0.5, baseline=20),
    Feature("lane_tracking", missing=0),
    Feature("speed", minus="speed_limit"),
)
# Unfiltered, and with the dataset's own -1 for "nobody ahead", as in Schlegel et al. (2021).
_PAPER = (
    *(Feature(name) for name in ("vertical", "lateral", "longitudinal", "roll", "pitch", "yaw")),
    Feature("distance_ahead", missing=-1),
    Feature("vehicles", missing=0),
    Feature("speed"),
)

SENSOR_SETS = {"all": (_VERTICAL, *_PHONE, *_CAMERA_AND_MAP), "phone": _PHONE, "paper": _PAPER}


def sensor_features(sensors: str) -> tuple[Feature, ...]:
    if sensors not in SENSOR_SETS:
        raise InputError(f"unknown sensors {sensors!r}; choose from {', '.join(SENSOR_SETS)}")
    return SENSOR_SETS[sensors]


def general_features(channels: Iterable[str]) -> tuple[Feature, ...]:
    """For channels of unknown meaning: each one's value, change and unrest."""
    filters = ((0, 0), (3, 0), (3, 10))
    return tuple(Feature(name, 0, *taus) for name in channels for taus in filters)


def table_features(trips: Sequence[Trip]) -> tuple[Feature, ...]:
    """`general_features`, but for separate cases their values alone.

    For those, an estimator picks filters to suit their length.
    """
    channels = dict.fromkeys(name for trip in trips for name in trip.channels)
    origins = {name: _origin(trips, name) for name in channels}
    cases = all(trip.is_case for trip in trips)
    features = map(Feature, channels) if cases else general_features(channels)
    return tuple(replace(feature, origin=origins[feature.channel]) for feature in features)


def _origin(trips: Sequence[Trip], channel: str) -> float:
    """0, unless the channel lies so far from there that float32 would blur its changes."""
    held = [trip.channels[channel] for trip in trips if channel in trip.channels]
    some = (values[np.isfinite(values)] for values in held[:: len(held) // _TRIPS_FOR_ORIGIN + 1])
    blocks = [values[None, :, None] for values in some if len(values)]
    centres = far_centres(blocks) if blocks else None
    return 0.0 if centres is None else float(centres[0])
