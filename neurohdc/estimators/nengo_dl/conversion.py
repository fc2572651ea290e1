"""From a network trained as rates to an integer graph, for every kind that NengoDL trains."""

from collections.abc import Sequence

import numpy as np

from ...backends import get_backend
from ...compiler.code import InputCode
from ...compiler.head import compile_sum_head
from ...compiler.rate_network import RateNetwork
from ...graph import Graph, Layer, Spikes, Synapses
from ...network.network import SpikingNetwork
from ...series.windows import Cases, Windows
from ...state import check_shape, check_stored
from ..base import SpikingClassifier
from ..spiking_encoder import SpikingEncoder

SAMPLES_IN_A_PART = 2**16
_CALIBRATION_SAMPLES, _FEWEST_CALIBRATION_CASES = 2**16, 32
_SETTLING_SYNAPSES = 4


class ConvertedClassifier(SpikingClassifier):
    """Trains ``rate_network_`` in NengoDL, and converts it to ``network_``, which predicts.

    ``losses_`` holds the training loss of each epoch.
    """

    rate_network_: RateNetwork
    losses_: list[float]

    def float_logits(self, X: Cases, spiking: bool = False) -> np.ndarray:
        """The logits before quantisation, from rate neurons or from spiking ones."""
        windows, network = self._windows(X), self.network_
        logits = np.empty((len(windows), len(self.classes_)))
        for cases, part in windows.in_parts(SAMPLES_IN_A_PART):
            if spiking:
                spikes, spans = _hidden_input(network.code, network.graph().layers[:-2], part)
                logits[cases] = self.rate_network_.mean_logits(spikes, spans, spiking=True)
            else:
                logits[cases] = self._rate_logits(network.code, network.graph().layers[:-2], part)
        return logits

    def _rate_logits(
        self, code: InputCode, before: Sequence[Layer], windows: Windows
    ) -> np.ndarray:
        """The trained network's answer. ``before`` are the layers ahead of the hidden one."""
        return self.rate_network_.mean_logits(*_hidden_input(code, before, windows), spiking=False)

    def _convert(self, code: InputCode, before: Sequence[Layer], windows: Windows) -> None:
        """Set ``network_``. Some training windows calibrate it; their labels are not used."""
        trained = self.rate_network_
        count = _CALIBRATION_SAMPLES // int(windows.lengths.mean()) + _FEWEST_CALIBRATION_CASES
        some = windows[np.random.default_rng(0).permutation(len(windows))[:count]]
        some = some.separated(lead_in=round(_SETTLING_SYNAPSES * trained.neurons.synapse))
        parts = some.in_parts(SAMPLES_IN_A_PART)
        wanted = np.concatenate([self._rate_logits(code, before, part) for _, part in parts])

        connect = SpikingEncoder(code, tuple(before)).connections if before else Synapses.from_dense
        layers = (*before, trained.hidden_layer(connect))
        spikes, spans = code.encode(some)
        counts = get_backend().count(Graph("loihi2", layers), spikes, spans).outputs[0]
        rates = counts / np.diff(spans)
        decoded = rates @ trained.decoders

        # Spiking neurons start from rest and lose part of each period, so they fire a little less
        # than their rate curve says. One gain and an offset for each class make up for that.
        ours, theirs = decoded - decoded.mean(axis=0), wanted - wanted.mean(axis=0)
        gain = theirs.std() / ours.std() if ours.std() > 0 < theirs.std() else 1.0
        output, readout = compile_sum_head(
            gain * trained.decoders,
            (wanted - gain * decoded).mean(axis=0),
            rates.mean(axis=0),
            lambda weights: [Synapses.from_dense(weights)],
        )
        self.network_ = SpikingNetwork.for_both_targets(
            code, (*layers, output), readout, windows.origin
        )

    def _try_out(self) -> None:
        super()._try_out()
        (*before, hidden, _), trained = self.network_.graph().layers, self.rate_network_
        sources = sum(layer.size for layer in before) or self.network_.code.n_sources
        check_shape("the rate network", trained.weights, sources, hidden.size)
        check_shape("its intercept", trained.intercept, len(self.classes_))
        check_stored(self.float_logits(self._made_up_case()), np.ndarray, "a prediction")


def _hidden_input(
    code: InputCode, before: Sequence[Layer], windows: Windows
) -> tuple[Spikes, np.ndarray]:
    if not before:
        return code.encode(windows)
    raster = SpikingEncoder(code, tuple(before)).raster(windows)
    return Spikes.from_raster(raster, windows.episodes), windows.spans
