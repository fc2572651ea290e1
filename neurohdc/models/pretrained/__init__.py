"""Models of driving style trained on UAH-DriveSet. They are for non-commercial use only."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ...data.conditioning import condition
from ...data.trip import Trip
from ...errors import InputError
from ..abstention import HANDLED, required_channels
from ..recipe import Recipe, labelled_windows
from ..style import StyleModel

FOLDER = Path(__file__).parent
SENSORS = ("all", "phone", "gps")
"""From the most accurate to the least demanding."""
LICENCE = (
    "For non-commercial use only: the model was trained on UAH-DriveSet (Romera, Bergasa and "
    "Arroyo, 2016; http://www.robesafe.uah.es/personal/eduardo.romera/uah-driveset/). It knows "
    "main roads, and drowsiness as acted by six drivers. It is not a safety device."
)
LEAST_PRECISION = 0.7
"""On unseen drivers. A packaged model withholds a class that has less."""
_CALM = {"normal": "calm", "drowsy": "calm"}
_UAH_TRIPS, _UAH_DRIVERS = 40, 6


def _name(sensors: str) -> str:
    return f"uah-{sensors}-noncommercial"


@cache
def pretrained(sensors: str = "phone") -> StyleModel:
    """The packaged model for ``"phone"`` (IMU and GPS speed), ``"all"`` (camera and map too) or
    ``"gps"`` (speed alone, at 1 Hz).

    >>> pretrained("phone").classes
    ('aggressive', 'drowsy', 'normal')
    """
    if sensors not in SENSORS:
        raise InputError(f"no pretrained model for {sensors!r}; choose from {', '.join(SENSORS)}")
    return StyleModel.load(FOLDER / f"{_name(sensors)}.npz")


def pretrained_for_channels(channels: Collection[str]) -> StyleModel:
    """The best model that needs no other channel, or else the phone model."""
    models = [pretrained(sensors) for sensors in SENSORS]
    fitting = (m for m in models if set(m.framing.channels) <= set(channels))
    return next(fitting, pretrained())


def pretrained_for(trip: Trip) -> StyleModel:
    """The best model for a trip. A channel that has no value most of the time does not count."""
    required = required_channels(pretrained(SENSORS[0]).framing)
    empty = {name for name in required if np.isnan(trip.channels.get(name, 0)).mean() > 0.5}
    model = pretrained_for_channels(trip.channels.keys() - empty)
    assert model.limits is not None
    too_slow = trip.rate < model.framing.rate or model.limits.rate_reason(trip)
    return pretrained("gps") if too_slow else model


def why_unsuited(model: StyleModel, trip: Trip) -> str:
    """Why a packaged model cannot be run on this recording at all, or "" if it can."""
    assert model.limits is not None
    causes = []
    if not np.isclose(trip.rate, model.framing.rate) and not trip.is_case:
        causes.append(model.limits.rate_reason(trip))
    if not set(model.framing.channels) <= set(trip.channels):
        if trip.handled is not None and trip.handled.mean() > 0.5:
            causes.insert(0, HANDLED)
        try:
            condition(trip, model.framing.features)
        except InputError as error:
            causes.append(str(error).removeprefix(f"{trip.name}: "))
    return "; ".join(filter(None, causes))


def labelled_for(sensors: str, trips: Sequence[Trip]) -> Sequence[Trip]:
    """Speed alone cannot tell drowsy from normal driving, so for ``gps`` both are "calm"."""
    if sensors != "gps":
        return trips
    return [replace(trip, label=_CALM.get(trip.label or "", trip.label)) for trip in trips]


def unreliable_classes(recipe: Recipe, trips: Sequence[Trip]) -> tuple[str, ...]:
    """Those whose precision is too low, when each driver in turn is left out of training."""
    framing = recipe.framing(trips)
    cut = labelled_windows(framing, trips)
    given = np.empty(len(cut), object)
    for driver in np.unique(cut.drivers):
        own = cut.drivers == driver
        given[own] = recipe.fit_estimator(cut[~own]).predict(cut[own].windows)
    return tuple(
        name
        for name in np.unique(cut.labels).tolist()
        if np.sum(cut.labels[given == name] == name) < LEAST_PRECISION * np.sum(given == name)
    )


def _train(sensors: str, trips: Sequence[Trip]) -> StyleModel:
    recipe, trips = Recipe(sensors=sensors), labelled_for(sensors, trips)
    model = recipe.train(trips)
    assert model.limits is not None
    return replace(model, limits=replace(model.limits, withheld=unreliable_classes(recipe, trips)))


def rebuild(trips: Sequence[Trip], folder: str | Path = FOLDER) -> list[Path]:
    """Train each packaged model, with default settings, on the whole of UAH-DriveSet."""
    drivers = {trip.driver for trip in trips} - {None}
    real = sum(not trip.synthetic for trip in trips)
    if (len(trips), real, len(drivers)) != (_UAH_TRIPS, _UAH_TRIPS, _UAH_DRIVERS):
        raise InputError(
            f"UAH-DriveSet has {_UAH_TRIPS} real trips by {_UAH_DRIVERS} drivers, not {real} by "
            f"{len(drivers)}; for a model of other data, use train"
        )
    models = {
        Path(folder) / f"{_name(sensors)}.npz": replace(
            _train(sensors, trips), name=_name(sensors), licence=LICENCE
        )
        for sensors in SENSORS
    }
    for path, model in models.items():
        model.save(path)
    pretrained.cache_clear()
    return list(models)
