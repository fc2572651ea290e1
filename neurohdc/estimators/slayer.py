"""The spiking encoder under a head that lava-dl's SLAYER trains, spike by spike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import get_backend
from ..compiler.head import Readout
from ..errors import BackendError, InputError
from ..graph import Graph
from ..lava_dl.calls import call, require_environment
from ..network.network import SpikingNetwork
from ..series.windows import Windows
from .base import SpikingClassifier
from .ladder import LadderClassifier
from .settings import setting

_NEURON_STEPS_PER_CLASS, _FEWEST_PER_CLASS, _MOST_PER_CLASS = 256, 4, 64
_MOST_RASTER_VALUES, _SETTLING_STEPS = 2**29, 16
_PROBE_STEPS = 256


@dataclass(eq=False, repr=False)
class SlayerClassifier(SpikingClassifier):
    """The encoder of `SpikingHDCClassifier`, with an output layer trained by SLAYER.

    That layer starts from random weights, and learns with 8-bit weights and fixed-point neurons,
    so the graph gives exactly the spikes that SLAYER trained. Only `fit` needs the environment
    that ``python -m neurohdc.lava_dl`` builds.

    Parameters
    ----------
    n_neurons, penalty
        As in `SpikingHDCClassifier`. Its validation chooses the penalty on the weights, and the
        factor that turns spike rates into logits.
    neurons_per_class
        Output neurons whose rates are averaged. By default 4, and more for cases under 64 samples.
    updates
        Steps of gradient descent, each on up to 8,192 samples.
    encoder
        Further settings of `SpikingHDCClassifier`, such as ``{"levels": 8}``.
    """

    n_neurons: int | None = None
    neurons_per_class: int | None = setting(None, most=_MOST_PER_CLASS)
    updates: int = setting(200, most=10**6)
    penalty: float | None = None
    encoder: Mapping[str, Any] | None = None
    random_state: int | None = 0

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        enough = _NEURON_STEPS_PER_CLASS // int(np.median(windows.lengths))
        per_class = self.neurons_per_class or min(max(enough, _FEWEST_PER_CLASS), _MOST_PER_CLASS)
        linear = self._linear_classifier()
        require_environment()
        linear.fit(windows, labels, groups)
        encoder, validation = linear.encoder_, linear.validation_
        rng = np.random.default_rng(self.random_state)
        if len(windows.samples) * encoder.layer.size > _MOST_RASTER_VALUES:
            each = (windows.lengths.mean() + _SETTLING_STEPS) * encoder.layer.size
            kept = np.sort(rng.permutation(len(windows))[: int(_MOST_RASTER_VALUES / each) + 1])
            windows, labels = windows[kept].separated(_SETTLING_STEPS), labels[kept]

        spikes, spans = encoder.code.encode(windows)
        rates, probe_steps = encoder.rates(windows), min(windows.episodes[1], _PROBE_STEPS)
        trained = call(
            "neurohdc.lava_dl.slayer_head",
            "train",
            packed_raster=np.packbits(get_backend().run(encoder.graph, spikes).outputs[0], axis=1),
            spans=spans,
            labels=labels,
            rate_mean=rates.mean(axis=0),
            rate_variance=rates.var(axis=0),
            n_classes=len(self.classes_),
            neurons_per_class=per_class,
            penalty=validation.penalty,
            updates=self.updates,
            seed=rng.integers(2**32),
            probe_steps=probe_steps,
        )
        layers = (encoder.layer, *Graph.from_state(trained["graph"]).layers)
        gain = validation.sharpness / (trained["rate_span"] * per_class)
        network = SpikingNetwork.for_both_targets(
            encoder.code, layers, Readout(gain, np.zeros(len(self.classes_))), windows.origin
        )
        ours = get_backend().run(network.graph(), spikes.cut(0, probe_steps)).outputs[-1]
        if not np.array_equal(ours, trained["probe"]):
            raise BackendError("SLAYER's spikes differ from the graph's; lava-dl must be 0.6.0")
        self.network_ = network

    def _linear_classifier(self) -> LadderClassifier:
        linear = LadderClassifier(
            self.n_neurons, penalty=self.penalty, random_state=self.random_state
        )
        settings, known = self.encoder or {}, linear.get_params()
        if not (isinstance(settings, Mapping) and set(settings) <= set(known)):
            raise InputError(f"encoder must be a dict with keys from {', '.join(known)}")
        return linear.set_params(**settings)
