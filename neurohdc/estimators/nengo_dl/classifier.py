"""The spiking encoder under a LIF head that NengoDL trains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...compiler.rate_network import RateNeurons, leak
from ...jit import njit
from ...network.tensorflow_import import import_nengo_dl
from ...series.windows import Windows
from ...storage import State
from ..borrowed_encoder import fit_default
from ..settings import setting
from ..spiking_encoder import LONGEST_MEMORY, SpikingEncoder
from .conversion import SAMPLES_IN_A_PART, ConvertedClassifier
from .training import Examples, Schedule, drop_out, train_rate_network

_FORMAT_1_SETTINGS = ("turns", "bands")

# A short membrane follows its input closely, and a high rate says much in few steps.
_MEMBRANE, _SOFTNESS, _TYPICAL_RATE = 4.0, 0.2, 0.25
_LONGEST_SYNAPSE, _SYNAPSES_IN_A_CASE = 24.0, 3

_BATCH_SIZE, _BATCHES_PER_EPOCH, _MOMENTS = 64, 25, 4
_MOST_CASES = _MOST_MOMENTS = 2**15
_INPUT_SPREAD, _VARIANCE_FLOOR = 0.3, 1e-3


@dataclass(eq=False, repr=False)
class NengoDLClassifier(ConvertedClassifier):
    """The spiking encoder, a hidden LIF layer trained in NengoDL, and a summing neuron a class.

    All three are in the graph, which takes one step for each sample. A synapse turns the
    encoder's spikes into rates, the hidden layer answers those at every step, and a case's logits
    are the mean of its answers. Training optimises that mean, over a few random moments of each
    case, so that the rate network and the spiking one compute the same thing.

    Parameters
    ----------
    n_neurons, levels, fan_in, memory, clock, operations, longest_memory
        The encoder is the one that `SpikingHDCClassifier` selects with these. The hidden layer is
        beyond that budget.
    hidden
        LIF neurons between the encoder and the output.
    dropout
        The share of the encoder that training hides from each case.
    updates
        Steps of Adam, each on 64 cases.
    """

    n_neurons: int | None = None
    levels: int | None = None
    fan_in: int | None = None
    memory: float | None = None
    operations: float | None = None
    longest_memory: float = LONGEST_MEMORY
    clock: bool | None = None
    hidden: int = setting(32, most=2**10)
    dropout: float = setting(0.3, share=True)
    updates: int = 800
    learning_rate: float = 0.003
    random_state: int | None = 0

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        import_nengo_dl()
        encoder = fit_default(self, windows, labels, groups).encoder_

        rng = np.random.default_rng(self.random_state)
        synapse = min(float(np.median(windows.lengths)) / _SYNAPSES_IN_A_CASE, _LONGEST_SYNAPSE)
        batches = min(self.updates, _BATCHES_PER_EPOCH)
        epochs = round(self.updates / batches)
        self.rate_network_, self.losses_ = train_rate_network(
            self._examples(encoder, windows, labels, synapse, rng),
            len(self.classes_),
            self.hidden,
            RateNeurons(_MEMBRANE, synapse, _SOFTNESS),
            _TYPICAL_RATE,
            Schedule("Adam", self.learning_rate, _BATCH_SIZE, batches, epochs, patience=epochs),
            rng,
        )
        self._convert(encoder.code, encoder.layers, windows)

    @classmethod
    def _unfitted(cls, state: State) -> Any:
        params = {k: v for k, v in state["params"].items() if k not in _FORMAT_1_SETTINGS}
        return super()._unfitted(state | {"params": params})

    def _examples(
        self,
        encoder: SpikingEncoder,
        windows: Windows,
        labels: np.ndarray,
        synapse: float,
        rng: np.random.Generator,
    ) -> Examples:
        some = np.sort(rng.permutation(len(windows))[:_MOST_CASES])
        rates, moments = _filtered_rates(encoder, windows[some], synapse)
        mean, kept = rates.mean(axis=0), 1 - self.dropout

        def draw(cases: np.ndarray) -> np.ndarray:
            rows = rng.integers(moments[cases, :1], moments[cases, 1:], (len(cases), _MOMENTS))
            heard = drop_out(np.ones((len(cases), 1, len(mean)), np.float32), self.dropout, rng)
            # A neuron that is dropped says nothing new: it stands at its mean.
            return (rates[rows] - mean) * (heard / kept) + mean

        scale = _INPUT_SPREAD / np.sqrt(rates.var(axis=0) + _VARIANCE_FLOOR)
        return Examples(labels[some], draw, mean, scale)


def _filtered_rates(
    encoder: SpikingEncoder, windows: Windows, synapse: float
) -> tuple[np.ndarray, np.ndarray]:
    """The synapse's output at regular moments in the cases, and the rows that each case has."""
    stride = max(int(synapse / 3), int(windows.covered.sum()) // _MOST_MOMENTS + 1)
    parts: list[np.ndarray] = []
    moments = np.empty((len(windows), 2), int)
    for cases, part in windows.in_parts(SAMPLES_IN_A_PART):
        raster, spans = encoder.raster(part), part.spans
        wanted = part.covered & (np.arange(len(raster)) % stride == 0)
        wanted[spans[:, 1] - 1] = True
        moments[cases] = sum(map(len, parts)) + np.searchsorted(np.flatnonzero(wanted), spans)
        parts.append(_low_pass(raster, part.episodes, wanted, np.float32(leak(synapse))))
    return np.concatenate(parts), moments


@njit(cache=True, nogil=True)
def _low_pass(
    raster: np.ndarray, episodes: np.ndarray, wanted: np.ndarray, share: np.float32
) -> np.ndarray:
    kept = np.empty((wanted.sum(), raster.shape[1]), np.float32)
    count = 0
    for episode in range(len(episodes) - 1):
        # Not quite zero, since a silent neuron's rate would decay into slow subnormal numbers.
        state, quiet = np.zeros(raster.shape[1], np.float32), np.float32(1e-20)
        for step in range(episodes[episode], episodes[episode + 1]):
            fired = raster[step]
            for i in range(len(state)):
                state[i] += share * (np.float32(fired[i]) + quiet - state[i])
            if wanted[step]:
                kept[count] = state
                count += 1
    return kept
