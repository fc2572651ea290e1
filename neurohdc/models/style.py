"""A trained model of driving style, and what it predicts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..backends import Backend, Progress, no_progress
from ..data.framing import Framing, TripWindows
from ..data.trip import Trip
from ..errors import InputError
from ..network.attribution import UsualRates, trace
from ..network.network import SpikingNetwork, softmax
from ..state import NOT_STORED, build
from ..storage import State
from .abstention import NOISIER, UNKNOWN, AbstentionLimits
from .trip_model import HOST, TripModel

if TYPE_CHECKING:
    from ..estimators.base import WindowClassifier

LEAST_TRIP_COVERAGE = 0.25
_MOST_NOISY_WINDOWS = 0.25


def as_trips(trips: Any) -> Sequence[Trip]:
    """One trip or several, as a list. Anything else is refused with what to do instead."""
    listed = list(trips) if isinstance(trips, Iterable) and not isinstance(trips, str) else [trips]
    if not all(isinstance(trip, Trip) for trip in listed):
        raise InputError(
            f"expected a list of Trip, not this {type(trips).__name__}; read_trips makes them from "
            "files and DataFrames, and the estimators take arrays"
        )
    return listed


class Decision(NamedTuple):
    """What a model says about one window, from ``start`` to ``end`` seconds.

    Where ``label`` is "unknown", ``reason`` says why, and there are no probabilities.
    """

    start: float
    end: float
    label: str
    confidence: float | None
    reason: str | None
    probabilities: dict[str, float] | None

    @classmethod
    def of(
        cls, start: float, end: float, classes: Sequence[str], chances: list[float], reason: str
    ) -> "Decision":
        start, end = round(start, 3), round(end, 3)
        if reason:
            return cls(start, end, UNKNOWN, None, reason, None)
        label = classes[chances.index(max(chances))]
        rounded = {name: round(chance, 4) for name, chance in zip(classes, chances, strict=True)}
        return cls(start, end, label, rounded[label], None, rounded)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The probability of each class in each window of ``cut``, and what computed it.

    ``reasons`` says for each window why the model abstains there, or "" where it does not. It is
    None if abstention was off. ``trip_doubts`` has the trips that as a whole are a near tie, too
    noisy, or of a class that the model withholds, with the reason.
    """

    cut: TripWindows
    classes: tuple[str, ...]
    probabilities: np.ndarray
    backend: str
    steps_per_second: float | None
    reasons: np.ndarray | None = None
    trip_doubts: dict[int, str] = field(default_factory=dict)

    @property
    def judged(self) -> np.ndarray:
        """Whether each window got a class."""
        return np.ones(len(self.cut), bool) if self.reasons is None else self.reasons == ""

    @property
    def likeliest(self) -> np.ndarray:
        """The likeliest class of each window, even where the model abstains."""
        return np.array(self.classes)[self.probabilities.argmax(axis=1)]

    @property
    def labels(self) -> np.ndarray:
        """The likeliest class of each window, or "unknown"."""
        if self.reasons is None:
            return self.likeliest
        return np.where(self.judged, self.likeliest, UNKNOWN)

    @property
    def trip_labels(self) -> dict[int, str]:
        """For the index of each trip that has windows, the class that is likeliest on average.

        Only judged windows count. A trip with under a quarter of those is "unknown", as is one
        in ``trip_doubts``.
        """
        trip, judged = self.cut.trip, self.judged
        totals = np.zeros((len(self.cut.trips), len(self.classes)))
        np.add.at(totals, trip[judged], self.probabilities[judged])
        enough = np.bincount(trip, judged) >= LEAST_TRIP_COVERAGE * np.bincount(trip)
        enough[[index for index in self.trip_doubts if index < len(enough)]] = False
        return {
            index: self.classes[totals[index].argmax()] if enough[index] else UNKNOWN
            for index in np.unique(trip).tolist()
        }

    def why_unknown(self, trip: int) -> str:
        """The reason for an "unknown" in `trip_labels`."""
        assert self.reasons is not None
        reasons = self.reasons[self.cut.trip == trip]
        return self.trip_doubts.get(trip) or Counter(filter(None, reasons)).most_common(1)[0][0]

    def decisions(self, trip: int = 0) -> list[Decision]:
        """The windows of the trip at this index, as plain data."""
        own = np.flatnonzero(self.cut.trip == trip)
        reasons = [""] * len(own) if self.reasons is None else self.reasons[own]
        columns = (
            part[own].tolist() for part in (self.cut.start, self.cut.end, self.probabilities)
        )
        return [
            Decision.of(start, end, self.classes, chances, reason)
            for start, end, chances, reason in zip(*columns, reasons, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class StyleModel(TripModel):
    """Conditioning, windows and a classifier: all that prediction needs. `Recipe` trains one."""

    task = "style"
    _host_key = "estimator"

    kind: str
    framing: Framing
    classes: tuple[str, ...]
    classifier: "SpikingNetwork | WindowClassifier" = field(metadata=NOT_STORED)
    synthetic: bool
    limits: AbstentionLimits | None = field(default=None, metadata={"key": "domain"})
    """Outside them, the model abstains."""
    usual_rates: UsualRates | None = None
    """What `evidence` is measured from."""
    name: str | None = None
    """What results call it, if not by its kind."""
    licence: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.classifier, SpikingNetwork) and self.classifier.licence != self.licence:
            object.__setattr__(self, "classifier", replace(self.classifier, licence=self.licence))

    def check_parts(self) -> None:
        channels, outputs = self.classifier.sizes
        self._check_channels(channels)
        if not len(set(self.classes)) == len(self.classes) == outputs:
            raise InputError(f"it needs a different class for each of its {outputs} outputs")
        if self.usual_rates is not None:
            self.usual_rates.check_fits(self.network)

    @property
    def core(self) -> "SpikingNetwork | WindowClassifier":
        return self.classifier

    def predict(
        self,
        trips: Sequence[Trip],
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
        abstain: bool = True,
    ) -> Prediction:
        """Decide on every window of ``trips``. Those unlike the training data are "unknown"."""
        cut = self.framing.cut(as_trips(trips))
        prediction = self.predict_windows(cut, backend, target, progress)
        if not abstain or self.limits is None:
            return prediction
        return self.abstaining(prediction)

    def abstaining(self, prediction: Prediction) -> Prediction:
        """With the reasons to decline each window, and each trip."""
        assert self.limits is not None
        trip, chances = prediction.cut.trip, prediction.probabilities
        unlike = self.limits.reasons(prediction.cut)
        familiar = unlike == ""
        reasons = np.where(familiar, self.limits.doubts(self.classes, chances), unlike)
        # Doubtful windows count here, or the few others would speak for the whole trip.
        totals = np.zeros((len(prediction.cut.trips), len(self.classes)))
        np.add.at(totals, trip[familiar], chances[familiar])
        doubts = self.limits.doubts(self.classes, totals)
        enough = np.bincount(trip, familiar) >= LEAST_TRIP_COVERAGE * np.bincount(trip)
        doubted = {i: doubts[i] for i in np.unique(trip).tolist() if enough[i] and doubts[i]}
        # Noise is the device's. Where it is often over the limit, it is near it everywhere else.
        noisy = np.array([reason.endswith(NOISIER) for reason in unlike], bool)
        often = np.bincount(trip, noisy) > _MOST_NOISY_WINDOWS * np.bincount(trip)
        doubted |= {i: unlike[noisy & (trip == i)][0] for i in np.flatnonzero(often).tolist()}
        return replace(prediction, reasons=reasons, trip_doubts=doubted)

    def predict_windows(
        self,
        cut: TripWindows,
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> Prediction:
        """Decide on windows that ``framing`` has cut, without abstaining."""
        if isinstance(self.classifier, SpikingNetwork):
            logits, run = self.classifier.run(cut.windows, backend, target, progress)
            return Prediction(cut, self.classes, softmax(logits), run.backend, run.steps_per_second)
        self._require_host(backend)
        return Prediction(cut, self.classes, self.classifier.predict_proba(cut.windows), HOST, None)

    def evidence(self, prediction: Prediction) -> dict[str, np.ndarray]:
        """For each channel, its share of the evidence for each window's likeliest class.

        A negative share speaks against that class. Empty unless the model encodes in spikes.
        """
        if self.usual_rates is None:
            return {}
        windows, best = prediction.cut.windows, prediction.probabilities.argmax(axis=1)
        names = [feature.name for feature in self.framing.features]
        return trace(self.network, self.usual_rates, names, windows, best)

    @classmethod
    def from_state(cls, state: State) -> "StyleModel":
        kind: Any = SpikingNetwork
        if "network" not in state:
            from ..estimators.base import WindowClassifier as kind  # it imports scikit-learn
        classifier = kind.from_state(state["network" if "network" in state else cls._host_key])
        if state.get("domain") is not None:
            state = state | {"domain": state["domain"] | {"framing": state["framing"]}}
        return build(cls, state, classifier=classifier)
