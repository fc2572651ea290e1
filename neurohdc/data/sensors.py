"""The sensor sets: which features a model gets from a trip."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..series.windows import far_centres
from .conditioning import LONGEST_MEMORY, Feature
from .trip import Trip

_TRIPS_FOR_ORIGIN = 32

GPS_RATE = 1.0
"""In Hz: the rate of a model with the ``gps`` set."""

# Roll, pitch and yaw are left out because they tell the mount and the road.
_MOTION = tuple(map(Feature, ("longitudinal", "lateral", "yaw_rate", "speed")))
_CAMERA_AND_MAP = (
    Feature("time_to_impact", cap=5, missing=5),
    Feature("lane_offset"),
    Feature("lane_angle"),
    Feature("lane_tracking", missing=0),
    Feature("speed", minus="speed_limit"),
)
# What is faster tells the phone and its mount, and a slow offset their tilt. Vertical acceleration
# is all vibration. Lateral acceleration adds only the road's camber and the tilt to the yaw rate.
_PHONE = (
    Feature("longitudinal", cutoff=0.7, baseline=2),
    Feature("yaw_rate", cutoff=0.55),
    Feature("speed", cutoff=0.3),
)
# A gentler low-pass is enough beside the camera, and costs the host a sixth.
_ALL = (
    Feature("longitudinal", smooth=0.3, baseline=10),
    Feature("yaw_rate", cutoff=0.7),
    Feature("speed"),
    *_CAMERA_AND_MAP,
)
# An OBD log has no heading.
_GPS = (Feature("speed", cutoff=0.2),)
# With the dataset's own -1 for "nobody ahead", as in Schlegel et al. (2021).
_PAPER = (
    *(Feature(name) for name in ("vertical", "lateral", "longitudinal", "roll", "pitch", "yaw")),
    Feature("distance_ahead", missing=-1),
    Feature("vehicles", missing=0),
    Feature("speed"),
)

SENSOR_SETS = {"all": _ALL, "phone": _PHONE, "gps": _GPS, "paper": _PAPER}
"""The channels, at most limited in band. A spiking network filters them with its own leaks."""

# For the kinds that have no memory of their own. Slow baselines take out the tilt of the mount.
_PHONE_FILTERS = (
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
_OTHER_FILTERS = (
    Feature("vertical", baseline=20),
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
# Each set's filters, and its channels.
_FILTERED_SETS = {
    "all": ((*_PHONE_FILTERS, *_OTHER_FILTERS), (*_MOTION, Feature("vertical"), *_CAMERA_AND_MAP)),
    "phone": (_PHONE_FILTERS, _MOTION),
    "gps": (tuple(f for f in _PHONE_FILTERS if f.channel == "speed"), (Feature("speed"),)),
}


def is_device_proof(features: Sequence[Feature]) -> bool:
    """Whether they are a set that is trained with made-up vibration and noise."""
    return tuple(features) in (_ALL, _PHONE, _GPS)


def sensor_features(sensors: str, filtered: bool = False) -> tuple[Feature, ...]:
    """If ``filtered``: filters made for driving, and each channel's slowest mean and unrest."""
    if sensors not in SENSOR_SETS:
        raise InputError(f"unknown sensors {sensors!r}; choose from {', '.join(SENSOR_SETS)}")
    if not filtered or sensors not in _FILTERED_SETS:
        return SENSOR_SETS[sensors]
    filters, plain = _FILTERED_SETS[sensors]
    means = (replace(f, smooth=LONGEST_MEMORY) for f in plain)
    unrest = (replace(f, smooth=0.2, baseline=0.6, envelope=LONGEST_MEMORY) for f in plain)
    return (*filters, *means, *unrest)


def table_features(trips: Sequence[Trip], filtered: bool = False) -> tuple[Feature, ...]:
    """Each channel as it is. If ``filtered``, recordings also get its change and its unrest."""
    channels = dict.fromkeys(name for trip in trips for name in trip.channels)
    origins = {name: _origin(trips, name) for name in channels}
    filtered = filtered and not all(trip.is_case for trip in trips)
    filters = ((0, 0), (3, 0), (3, 10)) if filtered else ((0, 0),)
    return tuple(
        Feature(name, 0, *taus, origin=origins[name]) for name in channels for taus in filters
    )


def _origin(trips: Sequence[Trip], channel: str) -> float:
    """0, unless the channel lies so far from there that float32 would blur its changes."""
    held = [trip.channels[channel] for trip in trips if channel in trip.channels]
    some = (values[np.isfinite(values)] for values in held[:: len(held) // _TRIPS_FOR_ORIGIN + 1])
    blocks = [values[None, :, None] for values in some if len(values)]
    centres = far_centres(blocks) if blocks else None
    return 0.0 if centres is None else float(centres[0])
