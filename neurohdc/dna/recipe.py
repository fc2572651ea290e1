"""How to train a DNA model on a fleet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..backends import Progress, no_progress
from ..data.framing import Framing
from ..data.trip import Trip
from ..errors import InputError
from ..estimators.settings import check_settings, setting
from .detectors.background import Background
from .embedders.base import SIZE, Fitted, Fleet
from .features import Inputs
from .model import DnaModel
from .segments import HOP_SECONDS, SEGMENT_SECONDS, without_parked

KINDS = ("spiking", "cnn-lstm")
LOSSES = ("softmax", "triplet")
_EPOCHS = 20
_OWNERS = {"neurons": "spiking", "epochs": "cnn-lstm", "loss": "cnn-lstm"}


@dataclass(frozen=True)
class DnaRecipe:
    """The settings of a `DnaModel`.

    Parameters
    ----------
    cutoff
        Hz above which motion is taken for vibration, and removed.
    every_channel
        Use all that the trips hold, not only their motion. It may tell the car, not the driver.
    neurons
        Of the spiking encoder: at most so many, by default 768.
    epochs, loss
        Of the CNN + LSTM: by default 20, and the softmax over drivers.

    Examples
    --------
    >>> import neurohdc
    >>> trips = neurohdc.synthetic_trips(drivers=2, minutes=1)
    >>> DnaRecipe(neurons=64).train(trips).embed(trips[:1])[0].values.shape
    (1, 50)
    """

    kind: str = setting("spiking", choices=KINDS)
    seed: int = 0
    cutoff: float = 2.0
    every_channel: bool = False
    neurons: int | None = None
    epochs: int | None = None
    loss: str | None = setting(None, choices=LOSSES)

    def __post_init__(self) -> None:
        check_settings(self)
        for name, kind in _OWNERS.items():
            if getattr(self, name) is not None and self.kind != kind:
                raise InputError(f"{name} is a setting of the {kind} embedder, not of {self.kind}")
        if (self.neurons or SIZE) < SIZE:
            raise InputError(f"{SIZE} values need at least {SIZE} neurons, not {self.neurons}")

    def train(self, trips: Sequence[Trip], progress: Progress = no_progress) -> DnaModel:
        """Fit the embedder and the background model on trips whose drivers are known."""
        trips = without_parked(trips)
        return self.fit(self.framing(trips), trips, progress)

    def framing(self, trips: Sequence[Trip]) -> Framing:
        """The features and the rate for these trips."""
        inputs = Inputs.of(trips, self.cutoff, self.every_channel)
        features = inputs.filter_bank() if self.kind == "spiking" else inputs.plain()
        hop = max(HOP_SECONDS, 1 / inputs.rate)
        return Framing(features, inputs.rate, max(SEGMENT_SECONDS, hop), hop, segments=True)

    def fit(
        self, framing: Framing, trips: Sequence[Trip], progress: Progress = no_progress
    ) -> DnaModel:
        fleet = Fleet(trips, number_drivers(trips, least=2)[1], framing)
        rng = np.random.default_rng(self.seed)
        fitted = self._fit_embedder(fleet, rng, progress)
        by_trip = np.split(fitted.values, np.flatnonzero(np.diff(fitted.trip)) + 1)
        synthetic = any(trip.synthetic for trip in trips)
        return DnaModel(
            self.kind, framing, fitted.embedder, Background.fit(by_trip, rng), synthetic
        )

    def _fit_embedder(self, fleet: Fleet, rng: np.random.Generator, progress: Progress) -> Fitted:
        if self.kind == "spiking":
            from .embedders.spiking import fit_spiking

            return fit_spiking(fleet, self.neurons, rng, progress)
        from .embedders.cnn_lstm import fit_cnn_lstm

        return fit_cnn_lstm(fleet, self.epochs or _EPOCHS, self.loss or LOSSES[0], rng, progress)


def number_drivers(trips: Sequence[Trip], least: int) -> tuple[np.ndarray, np.ndarray]:
    """The drivers' names, and for each trip the index of its driver among them."""
    drivers = []
    for trip in trips:
        if not trip.driver:
            raise InputError(f"{trip.name}: has no driver; a table needs --driver COLUMN")
        drivers.append(trip.driver)
    names, numbers = np.unique(drivers, return_inverse=True)
    if len(names) < least:
        raise InputError(
            f"this needs trips by at least {least} drivers, but has only {', '.join(names) or 0}"
        )
    return names, numbers
