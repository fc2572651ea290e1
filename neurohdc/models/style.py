"""A trained model over trips, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..backends import Backend, Progress, get_backend, no_progress
from ..data.framing import Framing, TripWindows
from ..data.trip import Trip
from ..errors import InputError
from ..storage import State
from .model_file import load_model_file, save_model_file
from .network import SpikingNetwork, softmax

if TYPE_CHECKING:
    from .base import WindowClassifier

HOST = "cpu"
"""The backend that results name for a model that does not spike."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """The probability of each class in each window of ``cut``, and what computed it."""

    cut: TripWindows
    classes: tuple[str, ...]
    probabilities: np.ndarray
    backend: str
    steps_per_second: float | None

    @property
    def labels(self) -> np.ndarray:
        """The likeliest class of each window."""
        return np.array(self.classes)[self.probabilities.argmax(axis=1)]

    @property
    def trip_labels(self) -> dict[int, str]:
        """For the index of each trip that has windows, the class that is likeliest on average."""
        totals = np.zeros((len(self.cut.trips), len(self.classes)))
        np.add.at(totals, self.cut.trip, self.probabilities)
        return {
            trip: self.classes[totals[trip].argmax()] for trip in np.unique(self.cut.trip).tolist()
        }


@dataclass(frozen=True, eq=False)
class StyleModel:
    """Conditioning, windows and a classifier: all that prediction needs. `Recipe` trains one."""

    kind: str
    framing: Framing
    classes: tuple[str, ...]
    classifier: "SpikingNetwork | WindowClassifier"
    synthetic: bool
    """Whether it was trained on synthetic driving."""

    @property
    def network(self) -> SpikingNetwork:
        if not isinstance(self.classifier, SpikingNetwork):
            raise InputError(f"a {self.kind} model has no spiking network")
        return self.classifier

    def predict(
        self,
        trips: Sequence[Trip],
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> Prediction:
        """Decide on every window of ``trips``."""
        return self.predict_windows(self.framing.cut(trips), backend, target, progress)

    def predict_windows(
        self,
        cut: TripWindows,
        backend: str | Backend = "fast",
        target: str | None = None,
        progress: Progress = no_progress,
    ) -> Prediction:
        """Decide on windows that ``framing`` has cut."""
        if isinstance(self.classifier, SpikingNetwork):
            logits, run = self.classifier.run(cut.windows, backend, target, progress)
            return Prediction(cut, self.classes, softmax(logits), run.backend, run.steps_per_second)
        if get_backend(backend).name != "fast":
            raise InputError(f"a {self.kind} model does not spike, so it runs on the CPU alone")
        return Prediction(cut, self.classes, self.classifier.predict_proba(cut.windows), HOST, None)

    def save(self, path: str | Path) -> None:
        """Write the model atomically."""
        part = "network" if isinstance(self.classifier, SpikingNetwork) else "estimator"
        state = {
            "kind": self.kind,
            "framing": self.framing.to_state(),
            "classes": self.classes,
            "synthetic": self.synthetic,
            part: self.classifier.to_state(),
        }
        save_model_file(path, "style", state)

    @classmethod
    def load(cls, path: str | Path) -> "StyleModel":
        """Read a file written by `save`. No code in it is run."""
        return load_model_file(path, "style", cls._from_state)

    @classmethod
    def _from_state(cls, state: State) -> "StyleModel":
        classifier: Any
        if "network" in state:
            classifier = SpikingNetwork.from_state(state["network"])
        else:
            from .base import WindowClassifier

            classifier = WindowClassifier.from_state(state["estimator"])
        framing = Framing.from_state(state["framing"])
        return cls(state["kind"], framing, tuple(state["classes"]), classifier, state["synthetic"])
