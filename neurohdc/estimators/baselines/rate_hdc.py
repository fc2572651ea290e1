"""The default model without its spikes: what a conventional network of the same size does."""

from dataclasses import dataclass, field

import numpy as np

from ...compiler.level_code import LevelCode
from ...errors import InputError
from ...graph import Synapses
from ...graph.limits import MAX_DECAY
from ...jit import njit
from ...network.network import softmax
from ...network.workload import Workload
from ...series.windows import Windows
from ...storage import State
from ..incremental import IncrementalClassifier
from ..level_encoder import SETTINGS_FOR_CASES, LevelEncoder
from ..ridge import Moments, Validation, rates_of_pieces, validate


@dataclass(eq=False, repr=False)
class RateHDCClassifier(IncrementalClassifier):
    """`SpikingHDCClassifier` with ReLU units in place of spikes.

    The level code, the sparse codebook, the leak and the ridge head are the same. A unit is never
    reset, and its output is how far its voltage is above the threshold. The head reads each
    unit's mean over the case.

    Parameters
    ----------
    n_neurons, clock, penalty
        As for `SpikingHDCClassifier`, except that the clock is not chosen by validation.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3, 40)) * np.tile([1, 3], 30)[:, None, None]
    >>> y = np.tile(["calm", "rough"], 30)
    >>> RateHDCClassifier(n_neurons=128).fit(X[:40], y[:40]).score(X[40:], y[40:])
    1.0
    """

    n_neurons: int | None = None
    clock: bool = False
    penalty: float | None = None
    random_state: int | None = 0

    code_: LevelCode = field(init=False)
    synapses_: Synapses = field(init=False)
    threshold_: float = field(init=False)
    leak_: float = field(init=False)
    moments_: Moments = field(init=False)
    validation_: Validation = field(init=False)

    def workload(self, windows: Windows) -> Workload:
        """What predicting ``windows`` computes. The units run once over each series."""
        windows = self._windows(windows)
        spikes, synapses = self.code_.encode(windows)[0], self.synapses_
        means, active = self._run(windows)
        arriving = np.bincount(spikes.sources, minlength=spikes.n_sources)
        units = Workload(
            dense_operations=spikes.steps * synapses.n_sources * synapses.n_targets,
            # Each output that is not zero is also added to its unit's sum.
            effective_acs=int(arriving @ synapses.fan_out) + active,
            neuron_updates=spikes.steps * synapses.n_targets,
            active_outputs=active,
            weights=synapses.n_sources * synapses.n_targets,
            zero_weights=synapses.n_sources * synapses.n_targets - len(synapses.weights),
            footprint_bytes=synapses.n_sources * synapses.n_targets + self.code_.footprint_bytes,
            encoder_operations=self.code_.operations(windows),
        )
        head = Workload.of_connections(self.weights_, means)
        return units + head + Workload.of_neurons(self._logits(means), self.intercept_)

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        settings: State = dict(SETTINGS_FOR_CASES) if windows.are_whole_series else {}
        if self.n_neurons is not None:
            settings["n_neurons"] = self.n_neurons
        rng = np.random.default_rng(self.random_state)
        encoder = LevelEncoder.fit(windows, rng, clock=bool(self.clock), **settings)
        self.code_, self.synapses_ = encoder.code, encoder.layer.synapses
        self.threshold_ = float(encoder.layer.threshold)
        self.leak_ = encoder.layer.voltage_decay / (MAX_DECAY + 1)
        means, n_classes = self._training_means(windows), len(self.classes_)
        self.validation_ = validate(means, labels, groups, n_classes, self.penalty)
        self.moments_ = Moments.of(means, labels, n_classes)
        self._solve()

    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        self.moments_ += Moments.of(self._training_means(windows), labels, len(self.classes_))
        self._solve()

    def _training_means(self, windows: Windows) -> np.ndarray:
        return rates_of_pieces(lambda pieces: self._run(pieces)[0], windows)

    def _solve(self) -> None:
        solution = self.moments_.solve(self.validation_.penalty)
        self.weights_, self.intercept_ = (
            (part * self.validation_.sharpness).astype(np.float32) for part in solution
        )

    def _run(self, windows: Windows) -> tuple[np.ndarray, int]:
        """The mean outputs shaped (cases, units), and the number of outputs that were not zero."""
        spikes, synapses = self.code_.encode(windows)[0], self.synapses_
        marks, ends = np.unique(windows.spans.ravel(), return_inverse=True)
        sums, active = _running_sums(
            spikes.sources.reshape(spikes.steps, -1),
            spikes.episodes,
            marks,
            (synapses.offsets, synapses.targets, synapses.weights),
            synapses.n_targets,
            np.float32(1 - self.leak_),
            np.float32(self.threshold_),
        )
        # On this scale, a steady output is about the firing rate of the spiking neuron.
        steps = windows.lengths[:, None] * self.threshold_ / self.leak_
        return np.divide(sums[ends[1::2]] - sums[ends[::2]], steps, dtype=np.float32), active

    def _logits(self, means: np.ndarray) -> np.ndarray:
        return means @ self.weights_ + self.intercept_

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return softmax(self._logits(self._run(windows)[0]).astype(float))

    def _try_out(self) -> None:
        if self.code_.n_channels != self.n_channels_:
            raise InputError("the level code is for other channels")
        if not (0 < self.leak_ <= 1 and self.threshold_ > 0):
            raise InputError("the leak must be a share, and the threshold positive")
        if self.synapses_.n_sources != self.code_.n_sources:
            raise InputError("the synapses are for another level code")
        self._solve()
        super()._try_out()


@njit(cache=True, nogil=True)
def _running_sums(
    sources: np.ndarray,
    episodes: np.ndarray,
    marks: np.ndarray,
    synapses: tuple[np.ndarray, np.ndarray, np.ndarray],
    units: int,
    kept: np.float32,
    threshold: np.float32,
) -> tuple[np.ndarray, int]:
    """Each unit's summed output before each of the rows ``marks``, and the outputs above zero."""
    offsets, targets, weights = synapses
    sums, total = np.zeros((len(marks), units)), np.zeros(units)
    mark, active = int(marks[0] == 0), 0
    for episode in range(len(episodes) - 1):
        voltage = np.zeros(units, np.float32)
        for row in range(episodes[episode], episodes[episode + 1]):
            for source in sources[row]:
                for synapse in range(np.uint32(offsets[source]), np.uint32(offsets[source + 1])):
                    voltage[np.uint32(targets[synapse])] += np.float32(2 * weights[synapse])
            for unit in range(units):
                output = max(voltage[unit] - threshold, np.float32(0))
                total[unit] += output
                active += int(output > 0)
                voltage[unit] *= kept
            if mark < len(marks) and marks[mark] == row + 1:
                sums[mark] = total
                mark += 1
    return sums, active
