"""The HDC-SNN of Schlegel et al. (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...compiler.code import InputCode
from ...compiler.rate_code import MEMBRANE, MOST_STEPS, TYPICAL_RATE, RateCode, input_rates
from ...compiler.rate_network import RateNeurons
from ...graph import Layer
from ...network.tensorflow_import import import_nengo_dl
from ...series.scaling import Scaling
from ...series.windows import Windows
from ..fhrr_encoder import FHRREncoder
from ..settings import setting
from .conversion import ConvertedClassifier
from .training import Examples, Schedule, drop_out, train_rate_network

_MOST_OF_A_SIZE = 2**14


@dataclass(eq=False, repr=False)
class HDCSNNClassifier(ConvertedClassifier):
    """The paper's SNN: an FHRR vector from the host, input LIF neurons, hidden ones, and a sum.

    It is trained as a rate network in NengoDL, with RMSprop. Predictions come from the integer
    spiking network, ``network_``, and need no TensorFlow. The defaults are the paper's.

    Parameters
    ----------
    dim, scale, time
        Of the `FHRREncoder`. There is one input neuron for each dimension, on the host.
    hidden
        LIF neurons on the chip.
    steps
        For which each case is shown to the network, at 1 ms each.
    dropout
        The share of the dimensions that training hides from each case.
    epochs, patience
        Training ends after ``epochs``, or once its loss has not fallen for ``patience`` epochs.
    """

    dim: int = setting(2048, most=_MOST_OF_A_SIZE)
    scale: float = 6
    time: str = "random"
    hidden: int = setting(1000, most=_MOST_OF_A_SIZE)
    steps: int = setting(30, most=MOST_STEPS)
    dropout: float = setting(0.5, share=True)
    epochs: int = 200
    patience: int = 10
    batch_size: int = setting(500, most=_MOST_OF_A_SIZE)
    learning_rate: float = 0.001
    random_state: int | None = 0

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        encoder = FHRREncoder(self.dim, self.scale, self.time, random_state=self.random_state)
        encoder.fit(windows)
        import_nengo_dl()
        vectors = encoder.transform(windows)
        code = RateCode(encoder.encoder_, Scaling.fit([vectors]), self.steps)
        # Dropout comes before the input neurons: it silences some, and drives the rest harder.
        kept = 1 - self.dropout
        rates = input_rates(code.scaling(vectors) / kept)

        rng = np.random.default_rng(self.random_state)
        examples = Examples(
            labels,
            lambda cases: drop_out(rates[cases, None], self.dropout, rng),
            mean=kept * rates.mean(axis=0),
            scale=np.full(self.dim, 1 / TYPICAL_RATE, np.float32),
        )
        batches = max(round(len(labels) / self.batch_size), 1)
        schedule = Schedule(
            "RMSprop", self.learning_rate, self.batch_size, batches, self.epochs, self.patience
        )
        self.rate_network_, self.losses_ = train_rate_network(
            examples,
            len(self.classes_),
            self.hidden,
            RateNeurons(MEMBRANE),
            TYPICAL_RATE,
            schedule,
            rng,
        )
        self._convert(code, (), windows)

    def _rate_logits(
        self, code: InputCode, before: Sequence[Layer], windows: Windows
    ) -> np.ndarray:
        assert isinstance(code, RateCode)
        return self.rate_network_.logits(code.rates(windows))
