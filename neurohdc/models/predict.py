"""Facts and a model's verdict for whole trips, as plain data that is small to send and to keep."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from ..backends import Backend, Progress, no_progress
from ..data.facts import DriveFacts, Event, facts_and_motion
from ..data.facts.speed import why_no_speed
from ..data.terms import DRIVING, GENERAL, Terms, terms_for
from ..data.trip import Trip
from ..errors import InputError
from ..parallel import batched
from ..storage import State
from .abstention import UNKNOWN
from .drawn import drawn_signals
from .pretrained import pretrained_for, why_unsuited
from .style import LEAST_TRIP_COVERAGE, Decision, Prediction, StyleModel

_SAMPLES_IN_A_RUN = 2**20
_TRIPS_IN_A_RUN = 2**10


class Passengers(Protocol):
    """Knows whether a trip's user drove it, as `neurohdc.PassengerFilter` does."""

    user: str | None

    def roles(self, trips: Sequence[Trip]) -> list[str | None]:
        """For each trip "driver", "passenger", why that is not known, or None without a profile."""

    def key(self) -> State:
        """Changes whenever the answers may."""


@dataclass(frozen=True)
class Failure:
    """A recording, or one trip in it, that could not be used. ``error`` names it and the cause."""

    source: str
    error: str


@dataclass(frozen=True)
class TripResult:
    """The facts and the style of one trip, and the style of each of its windows.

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
    facts
        What needs no model. None for data that is not driving.
    role
        "driver" or "passenger" where there is a profile, or why it gives no verdict.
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
    facts: DriveFacts | None = field(default=None, repr=False)
    driver: str | None = None
    role: str | None = None

    @property
    def distance_km(self) -> float | None:
        return self.facts.distance_km if self.facts else None

    @property
    def events(self) -> Sequence[Event]:
        """Harsh braking, acceleration and cornering, in the order of time."""
        return self.facts.events if self.facts else ()

    @property
    def terms(self) -> Terms:
        return DRIVING if self.facts else GENERAL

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
        facts: State = {"distance_km": None, "events": []}
        if self.facts:
            facts = {"driver": self.driver, "role": self.role, **self.facts.to_json()}
        return {name: getattr(self, name) for name in shown.split()} | facts | {"windows": windows}


@dataclass(frozen=True)
class TripPredictor:
    """Runs a model over trips. With no ``model``, each gets the packaged one that suits it."""

    model: StyleModel | None
    backend: Backend
    target: str | None = None
    abstain: bool = True
    passengers: Passengers | None = None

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
        roles = self.passengers.roles(trips) if self.passengers else [None] * len(trips)

        def finish(index: int, model: StyleModel, verdict: State, evidence: State) -> None:
            trip, details = trips[index], None
            facts, motion = facts_and_motion(trip) if self._is_drive(trip) else (None, None)
            if index < detailed:
                judged = any(not window.reason for window in verdict.get("windows", ()))
                shown = motion if facts and (facts.hardest or facts.distance_km) else None
                signals = drawn_signals(trip, model.framing.channels, shown, judged)
                details = {"signals": signals, "evidence": evidence}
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
                facts=facts,
                driver=trip.driver or (self.passengers.user if self.passengers else None),
                role=roles[index],
                **verdict,
            )

        for index, trip in enumerate(trips):
            model = self.model or pretrained_for(trip)
            reason = "" if self.model else why_no_speed(trip) or why_unsuited(model, trip)
            if reason := reason or (_why_too_short(model, trip) if self._is_drive(trip) else ""):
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

    def _is_drive(self, trip: Trip) -> bool:
        """An accelerometer alone may be on anything. The model that it is given to says on what."""
        if trip.is_case:
            return False
        if self.model is None:
            return True
        return DRIVING in (terms_for(trip.channels), terms_for(self.model.framing.channels))


def _why_too_short(model: StyleModel, trip: Trip) -> str:
    """Its length is no fault of a drive, which still has its facts."""
    framing = model.framing
    suits = np.isclose(trip.rate, framing.rate) or (framing.resamples and trip.rate > framing.rate)
    if set(framing.channels) <= set(trip.channels) and suits:
        return _refusal(model, trip).removeprefix(f"{trip.name}: ").removeprefix("is ")
    return ""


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
    return f"{source}: {terms_for(trip.channels).trip} {message}"


def _verdict(prediction: Prediction, trip: int, label: str) -> State:
    windows, own = prediction.decisions(trip), prediction.cut.trip == trip
    confidence = reason = None
    if prediction.judged[own].mean() < LEAST_TRIP_COVERAGE or trip in prediction.trip_doubts:
        reason = prediction.why_unknown(trip)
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
