"""From a network trained as rates to an integer graph, for every kind that NengoDL trains."""

from collections.abc import Sequence

import numpy as np

from ...backends import get_backend
from ...compiler.code import InputCode
from ...compiler.head import compile_head
from ...compiler.rate_network import RateNetwork
from ...graph import Graph, Layer, Spikes
from ...network.network import SpikingNetwork
from ...series.windows import Cases, Windows
from ...state import check_shape, check_stored
from ..base import SpikingClassifier

SAMPLES_IN_A_PART = 2**16
_CALIBRATION_SAMPLES, _FEWEST_CALIBRATION_CASES = 2**16, 32
_SETTLING_SYNAPSES = 4
_LADDER_STEPS = 2**13
_LADDER_TOLERANCE = 0.02
"""The RMS error that the output layer may add, as a share of the logits' own spread."""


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

        layers = (*before, trained.hidden_layer())
        spikes, spans = code.encode(some)
        raster = get_backend().run(Graph("loihi1", layers), spikes, layers=[-1]).outputs[0]
        cases = [raster[start:stop] for start, stop in spans]
        decoded = np.array([case.mean(axis=0) for case in cases]) @ trained.decoders

        # Spiking neurons start from rest and lose part of each period, so they fire a little less
        # than their rate curve says. One gain and an offset for each class make up for that.
        ours, theirs = decoded - decoded.mean(axis=0), wanted - wanted.mean(axis=0)
        gain = theirs.std() / ours.std() if ours.std() > 0 < theirs.std() else 1.0
        steps = float(np.median(spans[:, 1] - spans[:, 0]))
        output, readout = compile_head(
            gain * trained.decoders,
            (wanted - gain * decoded).mean(axis=0),
            np.vstack(cases[: int(_LADDER_STEPS // steps) + _FEWEST_CALIBRATION_CASES]),
            steps,
            _LADDER_TOLERANCE * (theirs.std() or 1.0),
        )
        self.network_ = SpikingNetwork.for_both_targets(
            code, (*layers, output), readout, windows.origin
        )

    def _try_out(self) -> None:
        super()._try_out()
        hidden, trained = self.network_.graph().layers[-2], self.rate_network_
        check_shape("the rate network", trained.weights, hidden.synapses.n_sources, hidden.size)
        check_shape("its intercept", trained.intercept, len(self.classes_))
        check_stored(self.float_logits(self._made_up_case()), np.ndarray, "a prediction")


def _hidden_input(
    code: InputCode, before: Sequence[Layer], windows: Windows
) -> tuple[Spikes, np.ndarray]:
    spikes, spans = code.encode(windows)
    if before:
        raster = get_backend().run(Graph("loihi1", tuple(before)), spikes, layers=[-1]).outputs[0]
        spikes = Spikes.from_raster(raster, spikes.episodes)
    return spikes, spans
