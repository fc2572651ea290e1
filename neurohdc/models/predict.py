"""What a model says about whole trips, as plain data that is small enough to send and to keep."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..backends import Backend, Progress, no_progress
from ..data.trip import Trip
from ..errors import InputError
from ..parallel import batched
from ..storage import State
from .abstention import UNKNOWN
from .pretrained import pretrained_for, why_unsuited
from .style import LEAST_TRIP_COVERAGE, Decision, Prediction, StyleModel

_SAMPLES_IN_A_RUN = 2**20
_TRIPS_IN_A_RUN = 2**10
_DRAWN_POINTS = 800
_DRAWN_CHANNELS = 10


@dataclass(frozen=True)
class Failure:
    """A recording, or one trip in it, that could not be used. ``error`` names it and the cause."""

    source: str
    error: str


@dataclass(frozen=True)
class TripResult:
    """The style of one trip, and of each of its windows.

    Attributes
    ----------
    label, confidence
        The class that is likeliest over the judged windows, and its mean probability there.
    reason
        Why ``label`` is "unknown".
    backend, steps, stepping_seconds
        What ran the model, for how many time steps, and this trip's share of the measured time.
    details
        What a report draws: ``signals`` and ``evidence``.
    reused
        Whether an earlier run computed it.
    channels
        Those that were read.
    """

    trip: str
    source: str
    label: str
    confidence: float | None
    reason: str | None
    seconds: float
    model: str
    classes: Sequence[str]
    licence: str | None
    synthetic: bool
    notes: Sequence[str] = field(repr=False)
    windows: Sequence[Decision] = field(default=(), repr=False)
    backend: str | None = None
    steps: int = field(default=0, repr=False)
    stepping_seconds: float = field(default=0.0, repr=False)
    details: State | None = field(default=None, repr=False)
    reused: bool = False
    channels: Sequence[str] = field(default=(), repr=False)

    @property
    def coverage(self) -> float:
        """The share of the windows that got a class."""
        return sum(not window.reason for window in self.windows) / max(len(self.windows), 1)

    @property
    def shares(self) -> dict[str, float]:
        """The share of the windows that got each class."""
        counts = Counter(window.label for window in self.windows if not window.reason)
        return {name: counts[name] / max(len(self.windows), 1) for name in self.classes}

    def to_json(self) -> State:
        shown = "trip source label confidence reason coverage seconds model synthetic notes"
        windows = [window._asdict() for window in self.windows]
        return {name: getattr(self, name) for name in shown.split()} | {"windows": windows}


@dataclass(frozen=True)
class TripPredictor:
    """Runs a model over trips. With no ``model``, each gets the packaged one that suits it."""

    model: StyleModel | None
    backend: Backend
    target: str | None = None
    abstain: bool = True

    def __call__(
        self,
        trips: Sequence[Trip],
        sources: Sequence[str],
        detailed: int = 0,
        progress: Progress = no_progress,
    ) -> list[TripResult | Failure]:
        """One outcome for each trip. The first ``detailed`` get what a report draws."""
        outcomes: dict[int, TripResult | Failure] = {}
        runnable: dict[StyleModel, list[int]] = {}

        def finish(index: int, model: StyleModel, verdict: State, evidence: State) -> None:
            trip, details = trips[index], None
            if index < detailed:
                details = {"signals": _signals(trip, model), "evidence": evidence}
            outcomes[index] = TripResult(
                trip=trip.name,
                source=sources[index],
                seconds=round(trip.seconds, 3),
                model=model.name or model.kind,
                classes=model.classes,
                licence=model.licence,
                synthetic=trip.synthetic or model.synthetic,
                notes=trip.notes,
                details=details,
                channels=tuple(trip.channels),
                **verdict,
            )

        for index, trip in enumerate(trips):
            model = self.model or pretrained_for(trip)
            if self.model is None and (reason := why_unsuited(model, trip)):
                finish(index, model, {"label": UNKNOWN, "confidence": None, "reason": reason}, {})
            elif refusal := _refusal(model, trip):
                outcomes[index] = Failure(sources[index], _located(refusal, trip, sources[index]))
            else:
                runnable.setdefault(model, []).append(index)

        for model, indices in runnable.items():
            # Many trips share a run, since a vendor's backend is slow to start.
            sizes = [len(trips[index].time) for index in indices]
            for batch in batched(sizes, _SAMPLES_IN_A_RUN, _TRIPS_IN_A_RUN):
                run = indices[batch]
                some = [trips[index] for index in run]
                prediction = model.predict(some, self.backend, self.target, progress, self.abstain)
                for own, label in prediction.trip_labels.items():
                    evidence = _evidence(model, prediction, own) if run[own] < detailed else {}
                    finish(run[own], model, _verdict(prediction, own, label), evidence)
        return [outcomes[index] for index in range(len(trips))]


def _refusal(model: StyleModel, trip: Trip) -> str:
    """The message with which the model would refuse this trip, or ""."""
    try:
        if not set(model.framing.channels) <= set(trip.channels):
            model.framing.cut([trip])
        model.framing.spans(trip)
    except InputError as error:
        return str(error)
    return ""


def _located(message: str, trip: Trip, source: str) -> str:
    """A message about a trip, which names its file too."""
    if not source:
        return message
    if trip.name in source:
        return f"{source}: {message.removeprefix(f'{trip.name}: ')}"
    return f"{source}: trip {message}"


def _verdict(prediction: Prediction, trip: int, label: str) -> State:
    windows, own = prediction.decisions(trip), prediction.cut.trip == trip
    confidence = reason = None
    if prediction.judged[own].mean() < LEAST_TRIP_COVERAGE:
        reason = Counter(w.reason for w in windows if w.reason).most_common(1)[0][0]
    else:
        chances = prediction.probabilities[own & prediction.judged]
        confidence = round(float(chances[:, prediction.classes.index(label)].mean()), 4)
    speed = prediction.steps_per_second
    steps = len(prediction.cut.trips[trip].time) if speed else 0
    return {
        "label": label,
        "confidence": confidence,
        "reason": reason,
        "windows": windows,
        "backend": prediction.backend,
        "steps": steps,
        "stepping_seconds": steps / speed if speed else 0.0,
    }


def _evidence(model: StyleModel, prediction: Prediction, trip: int) -> State:
    own = prediction.cut.trip == trip
    alone = replace(
        prediction, cut=prediction.cut[own], probabilities=prediction.probabilities[own]
    )
    return {name: shares.round(3).tolist() for name, shares in model.evidence(alone).items()}


def _signals(trip: Trip, model: StyleModel) -> State:
    """The lowest and highest value of each channel in equal spans of time; None for no value."""
    used = [name for name in model.framing.channels if name in trip.channels]
    points = min(_DRAWN_POINTS, round(trip.seconds * trip.rate))
    edges = trip.time[0] + trip.seconds * np.arange(points + 1) / points
    rows = np.searchsorted(trip.time, edges - 0.5 / trip.rate)
    filled = np.diff(rows) > 0

    def extremes(reduction: np.ufunc, values: np.ndarray) -> list[float | None]:
        found = np.full(points, np.nan)
        found[filled] = reduction.reduceat(values, rows[:-1][filled])
        return [value if np.isfinite(value) else None for value in found.tolist()]

    channels = {
        name: {
            "unit": trip.unit(name),
            "low": extremes(np.fmin, trip.channels[name]),
            "high": extremes(np.fmax, trip.channels[name]),
        }
        for name in (used or list(trip.channels))[:_DRAWN_CHANNELS]
    }
    return {"start": float(edges[0]), "end": float(edges[-1]), "channels": channels}
