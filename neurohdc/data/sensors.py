"""The sensor sets: which features a model gets from a trip."""

from .conditioning import Feature

_PHONE = (
    Feature("vertical", baseline=20),
    Feature("lateral", baseline=20),
    Feature("longitudinal", baseline=20),
    Feature("lateral", smooth=0.5, baseline=20),
    Feature("longitudinal", smooth=0.5, baseline=20),
    Feature("lateral", smooth=0.5, baseline=2),
    Feature("longitudinal", smooth=0.5, baseline=2),
    Feature("yaw_rate", smooth=0.3),
    Feature("yaw_rate", smooth=0.3, baseline=2),
    Feature("speed"),
    Feature("speed", baseline=3),
    Feature("speed", baseline=20),
)
_CAMERA = (
    Feature("time_to_impact", cap=5, missing=5),
    Feature("vehicles", missing=0),
    Feature("lane_offset"),
    Feature("lane_angle"),
    Feature("lane_tracking", missing=0),
    Feature("lane_offset", baseline=2),
)
# Unfiltered, and with the dataset's own -1 for "nobody ahead", as in Schlegel et al. (2021).
_PAPER = (
    *(Feature(name) for name in ("vertical", "lateral", "longitudinal", "roll", "pitch", "yaw")),
    Feature("distance_ahead", missing=-1),
    Feature("vehicles", missing=0),
    Feature("speed"),
)

SENSOR_SETS = {"all": _PHONE + _CAMERA, "phone": _PHONE, "paper": _PAPER}
