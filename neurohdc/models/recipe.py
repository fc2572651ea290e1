"""How to train a model on trips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.conditioning import LONGEST_MEMORY, MAX_TIME_CONSTANT, needed_channels
from ..data.framing import Framing, TripWindows, default_hop
from ..data.sensors import GPS_RATE, is_device_proof, sensor_features, table_features
from ..data.trip import CHANNEL_UNITS, Trip
from ..data.vibration import shaken_windows
from ..errors import InputError
from ..estimators.settings import check_few_classes, check_setting
from ..network.attribution import UsualRates, is_traceable
from .abstention import AbstentionLimits
from .kinds import KINDS
from .style import StyleModel, as_trips

if TYPE_CHECKING:
    from ..estimators.base import WindowClassifier

_FEWEST_SAMPLES = 4
_SLOW_FILTER_SECONDS, _SLOW_FILTERS_FROM_HZ = 0.6, 20


@dataclass(frozen=True)
class Recipe:
    """The settings of a `StyleModel`.

    Parameters
    ----------
    sensors
        ``all``, ``phone``, ``gps`` or ``paper``. By default, all that the recordings have.
    window, hop
        In seconds. By default the kind's window, and half of it up to 10 s. Where labels change
        within a trip, the default window is no longer than the briefest class usually lasts.
    params
        Passed to the kind's estimator.

    Examples
    --------
    >>> import neurohdc
    >>> trips = neurohdc.synthetic_trips(drivers=2, minutes=2)
    >>> neurohdc.Recipe(window=30).train(trips).classes
    ('aggressive', 'drowsy', 'normal')
    """

    kind: str = "spiking"
    sensors: str | None = None
    window: float | None = None
    hop: float | None = None
    seed: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"unknown kind {self.kind!r}; choose from {', '.join(KINDS)}")

    def train(self, trips: Sequence[Trip]) -> StyleModel:
        """Fit and compile a model."""
        trips = as_trips(trips)
        framing = self.framing(trips)
        return self.fit(framing, labelled_windows(framing, trips))

    def framing(self, trips: Sequence[Trip]) -> Framing:
        """The features and windows for these trips.

        Their signals decide only the origin of a channel that lies very far from zero.
        """
        if not (trips := as_trips(trips)):
            raise InputError("there are no trips")
        check_few_classes(_classes(trips))
        kind = KINDS[self.kind]
        sensors = self.sensors or _default_sensors(trips, kind.filtered)
        rate = min(trips[0].rate, GPS_RATE) if sensors == "gps" else trips[0].rate
        features = (
            sensor_features(sensors, kind.filtered)
            if sensors
            else table_features(trips, kind.filtered)
        )
        window = self.window
        if window is None:
            window = min(kind.window, _label_duration(trips))
        hop = max(default_hop(window), 1 / rate) if self.hop is None else self.hop
        return Framing(features, rate, window, hop, resamples=sensors == "gps")

    def estimator(self) -> "WindowClassifier":
        """A new, unfitted estimator."""
        kind = KINDS[self.kind]
        estimator = getattr(import_module("..", __package__), kind.estimator)(**kind.params)
        unknown = set(self.params) - set(estimator.get_params())
        if unknown:
            known = ", ".join(estimator.get_params())
            raise InputError(f"{self.kind} has no setting {unknown.pop()!r}; it has {known}")
        return estimator.set_params(**{"random_state": self.seed, **self.params})

    def fit(self, framing: Framing, cut: TripWindows) -> StyleModel:
        """Fit on labelled windows that ``framing`` has cut."""
        return self.model(framing, cut, self.fit_estimator(cut))

    def examples(self, cut: TripWindows) -> TripWindows:
        """What is fitted: with a driving sensor set, the windows with made-up vibration."""
        if not is_device_proof(cut.features):
            return cut
        return shaken_windows(cut, np.random.default_rng(self.seed))

    def fit_estimator(self, cut: TripWindows) -> "WindowClassifier":
        """The first half of `fit`, for those who need more of the estimator than a model keeps."""
        drivers = cut.drivers
        groups = drivers if len(set(drivers)) > 1 and all(drivers) else cut.trip
        estimator = self.estimator()
        _limit_memory(estimator, cut.trips[0])
        return estimator.fit(self.examples(cut).windows, cut.labels, groups)

    def model(
        self, framing: Framing, cut: TripWindows, estimator: "WindowClassifier"
    ) -> StyleModel:
        """The second half of `fit`: the model around an estimator that was fitted on ``cut``."""
        network = getattr(estimator, "network_", None)
        usual = UsualRates.fit(network, cut.windows) if network and is_traceable(network) else None
        return StyleModel(
            kind=self.kind,
            framing=framing,
            classes=tuple(estimator.classes_.tolist()),
            classifier=network or estimator,
            synthetic=any(trip.synthetic for trip in cut.trips),
            limits=AbstentionLimits.fit(framing, cut, self.examples(cut)),
            usual_rates=usual,
        )


def labelled_windows(framing: Framing, trips: Sequence[Trip]) -> TripWindows:
    """The windows that have a label. A trip without any is refused, not dropped unseen."""
    cut = framing.cut(trips)
    cut = cut[cut.labels != ""]
    for index in set(range(len(trips))) - set(cut.trip.tolist()):
        raise InputError(
            f"{trips[index].name}: has no label; a UAH folder has its style in its name, and a "
            "table needs --label COLUMN"
        )
    return cut


def _limit_memory(estimator: "WindowClassifier", trip: Trip) -> None:
    """An estimator counts time in samples, so the limit in seconds is applied here."""
    settings = estimator.get_params()
    if "longest_memory" not in settings or trip.is_case:
        return
    for name in ("memory", "longest_memory"):
        if settings.get(name) is not None:
            check_setting(name, settings[name], float)
    if (settings.get("memory") or 0) > MAX_TIME_CONSTANT * trip.rate:
        raise InputError(
            f"memory must be at most {MAX_TIME_CONSTANT * trip.rate:g} samples, which is "
            f"{MAX_TIME_CONSTANT:g} s at {trip.rate:g} Hz"
        )
    estimator.set_params(longest_memory=min(settings["longest_memory"], LONGEST_MEMORY * trip.rate))
    if settings.get("slow_filters", 0) is None and trip.rate >= _SLOW_FILTERS_FROM_HZ:
        slow = min(_SLOW_FILTER_SECONDS * trip.rate, settings["longest_memory"])
        estimator.set_params(slow_filters=slow)


def _classes(trips: Sequence[Trip]) -> set[str]:
    names = {trip.label or "" for trip in trips if trip.sample_labels is None}
    for labels in (trip.sample_labels for trip in trips if trip.sample_labels is not None):
        names.update(labels[np.append(True, labels[1:] != labels[:-1])].tolist())
    return names - {""}


def _label_duration(trips: Sequence[Trip]) -> float:
    """Seconds that the briefest class usually lasts; a longer window would hardly ever have it.

    It is rounded down to 1, 2 or 5 times a power of ten, so that other data seldom changes it.
    """
    runs: dict[str, list[int]] = {}
    for labels in (trip.sample_labels for trip in trips if trip.sample_labels is not None):
        starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
        for label, length in zip(labels[starts], np.diff(starts, append=len(labels)), strict=True):
            runs.setdefault(label, []).append(length)
    runs.pop("", None)
    if not runs:
        return np.inf
    # The median over samples, not over runs, so that a few stray rows do not count.
    samples = min(np.median(np.repeat(lengths, lengths)) for lengths in runs.values())
    seconds = max(samples, _FEWEST_SAMPLES) / trips[0].rate
    decade = 10.0 ** np.floor(np.log10(seconds))
    return float(max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= seconds))


def _default_sensors(trips: Sequence[Trip], filtered: bool) -> str | None:
    """The widest set that some trip has, so that a trip which lacks part of it is reported.

    None if the trips hold channels of the user's own, or too few of ours.
    """
    channels = {name for trip in trips for name in trip.channels}
    if not channels <= set(CHANNEL_UNITS):
        return None
    needs = {name: needed_channels(sensor_features(name, filtered)) for name in ("all", "phone")}
    return next((name for name, needed in needs.items() if channels >= set(needed)), None)
