"""The default model: a spiking FHRR encoder under a linear spiking head."""

from dataclasses import dataclass, field

import numpy as np

from ..compiler.head import compile_head
from ..network.network import SpikingNetwork
from ..series.windows import Windows
from ..state import check_shape
from ..storage import State
from .base import SpikingClassifier
from .incremental import IncrementalClassifier
from .level_encoder import SETTINGS_FOR_CASES, LevelEncoder
from .ridge import Moments, Validation, rates_of_pieces, validate
from .settings import setting

_ENCODER_SETTINGS = ("n_neurons", "levels", "fan_in", "memory", "turns", "bands")
_LOGIT_TOLERANCE = 0.2


@dataclass(eq=False, repr=False)
class LadderClassifier(SpikingClassifier, IncrementalClassifier):
    """Classifies time series with an integer spiking network that fits on Loihi.

    The host turns each sample into one spike for each channel. A LIF layer whose weights are an
    FHRR codebook binds and bundles them, and a second layer, trained by ridge regression, turns
    its spikes into class evidence. Predictions come from that integer network, ``network_``.

    A setting left at None is chosen by `fit`, from the training data alone.

    Parameters
    ----------
    n_neurons
        Size of the encoder: 512 for sliding windows, 2,048 for separate cases.
    levels
        Levels that each channel is quantised to: 16, or with bands up to 32.
    fan_in
        Channels that each neuron listens to.
    memory
        Time constant of the neurons' leak, in samples: 6 for sliding windows, 0.5 for cases.
    turns
        The scale of fractional binding: the most turns that a component makes from the lowest
        level to the highest. 1.6 for sliding windows, 0.5 for cases.
    bands
        Add band-passed and delayed copies of each channel. On for separate cases; sliding
        windows come conditioned.
    clock
        Bind samples to their time since the case began, so that order counts. For separate
        cases, whichever validates better; sliding windows have no beginning.
    penalty
        Of the ridge regression, relative to each neuron's variance.
    pieces
        The head is fitted to this many equal pieces of each case: 3 for sliding windows of 450
        samples or more, otherwise 1.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3, 40)) * np.tile([1, 3], 30)[:, None, None]
    >>> y = np.tile(["calm", "rough"], 30)
    >>> LadderClassifier(n_neurons=128).fit(X[:40], y[:40]).score(X[40:], y[40:])
    1.0
    """

    n_neurons: int | None = None
    levels: int | None = None
    fan_in: int = 2
    memory: float | None = None
    turns: float | None = None
    bands: bool | None = None
    clock: bool | None = None
    penalty: float | None = None
    pieces: int | None = setting(None, most=16)
    random_state: int | None = 0

    moments_: Moments = field(init=False)
    validation_: Validation = field(init=False)
    raster_: np.ndarray = field(init=False)

    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        rates = rates_of_pieces(self.encoder_.rates, windows, self.pieces)
        self.moments_ += Moments.of(rates, labels, len(self.classes_))
        self._compile(windows)

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        best: tuple[Validation, LevelEncoder, np.ndarray] | None = None
        for settings in self._candidates(windows):
            rng = np.random.default_rng(self.random_state)
            encoder = LevelEncoder.fit(windows, rng, **settings)
            rates = rates_of_pieces(encoder.rates, windows, self.pieces)
            validation = validate(rates, labels, groups, len(self.classes_), self.penalty)
            if best is None or validation.loss < best[0].loss:
                best = validation, encoder, rates
        assert best is not None
        self.validation_, self.encoder_, rates = best
        self.moments_ = Moments.of(rates, labels, len(self.classes_))
        self.raster_ = np.empty((0, rates.shape[-1]), bool)
        self._compile(windows)

    def _candidates(self, windows: Windows) -> list[State]:
        cases = windows.are_whole_series
        given = {name: getattr(self, name) for name in _ENCODER_SETTINGS}
        fixed = dict(SETTINGS_FOR_CASES) if cases else {}
        fixed |= {name: value for name, value in given.items() if value is not None}
        clocks = [self.clock] if self.clock is not None else [False, True] if cases else [False]
        return [fixed | {"clock": clock} for clock in clocks]

    def _compile(self, windows: Windows) -> None:
        """Solve for the head, and put it on top of the encoder."""
        weights, intercept = self.moments_.solve(self.validation_.penalty)
        latest = self.encoder_.typical_raster(windows)
        kept = max(len(self.raster_), len(latest))
        both = np.vstack([self.raster_, latest])
        self.raster_ = both[np.linspace(0, len(both) - 1, kept).astype(int)]
        sharpness = self.validation_.sharpness
        head, readout = compile_head(
            weights * sharpness,
            intercept * sharpness,
            self.raster_,
            max(float(np.median(windows.lengths)) / self.encoder_.thinning(windows), 1),
            _LOGIT_TOLERANCE,
        )
        layers = (self.encoder_.layer, head)
        self.network_ = SpikingNetwork.for_both_targets(
            self.encoder_.code, layers, readout, windows.origin
        )

    def _try_out(self) -> None:
        super()._try_out()
        neurons = self.encoder_.layer.size
        check_shape("the sums", self.moments_.class_sums, neurons, len(self.classes_))
        check_shape("the raster", self.raster_, len(self.raster_), neurons)

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        self.encoder_ = LevelEncoder.of(self.network_)
