"""The spiking encoder under a head that lava-dl's SLAYER trains, spike by spike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..backends import get_backend
from ..compiler.head import compile_sum_head
from ..errors import BackendError
from ..graph import Graph, Synapses
from ..lava_dl.calls import call, require_environment
from ..series.windows import Windows
from .base import SpikingClassifier
from .borrowed_encoder import default_classifier
from .settings import setting
from .spiking_encoder import LONGEST_MEMORY

_NEURON_STEPS_PER_CLASS, _FEWEST_PER_CLASS, _MOST_PER_CLASS = 256, 4, 64
_MOST_RASTER_VALUES, _SETTLING_STEPS = 2**29, 16
_PROBE_STEPS = 256
_HEAVIER_PENALTY = 3
"""The default head imitates a smooth teacher. This one sees the labels, and would overfit."""


@dataclass(eq=False, repr=False)
class SlayerClassifier(SpikingClassifier):
    """The encoder of `SpikingHDCClassifier`, a layer trained by SLAYER, and a sum for each class.

    That layer starts from random weights, and learns with 8-bit weights and fixed-point neurons,
    so the graph gives exactly the spikes that SLAYER trained. Only `fit` needs the environment
    that ``python -m neurohdc.lava_dl`` builds.

    Parameters
    ----------
    n_neurons, penalty, longest_memory
        As in `SpikingHDCClassifier`, which also chooses the penalty on the weights, and the
        factor that turns spike rates into logits.
    neurons_per_class
        Trained neurons whose rates are summed. By default 4, and more for cases under 64 samples.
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
    longest_memory: float = LONGEST_MEMORY

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        enough = _NEURON_STEPS_PER_CLASS // int(np.median(windows.lengths))
        per_class = self.neurons_per_class or min(max(enough, _FEWEST_PER_CLASS), _MOST_PER_CLASS)
        linear = default_classifier(self, self.encoder)
        require_environment()
        encoder = linear.fit(windows, labels, groups).encoder_
        rng = np.random.default_rng(self.random_state)
        if len(windows.samples) * encoder.size > _MOST_RASTER_VALUES:
            each = (windows.lengths.mean() + _SETTLING_STEPS) * encoder.size
            kept = np.sort(rng.permutation(len(windows))[: int(_MOST_RASTER_VALUES / each) + 1])
            windows, labels = windows[kept].separated(_SETTLING_STEPS), labels[kept]

        probe = encoder.code.encode(windows)[0].cut(0, min(windows.episodes[1], _PROBE_STEPS))
        sent = np.hstack(get_backend().run(replace(encoder.graph, lags=0), probe).outputs)
        rates = encoder.rates(windows)
        trained = call(
            "neurohdc.lava_dl.slayer_head",
            "train",
            packed_raster=np.packbits(encoder.raster(windows), axis=1),
            spans=windows.spans,
            labels=labels,
            rate_mean=rates.mean(axis=0),
            rate_variance=rates.var(axis=0),
            n_classes=len(self.classes_),
            neurons_per_class=per_class,
            penalty=linear.penalty_ * _HEAVIER_PENALTY,
            updates=self.updates,
            seed=rng.integers(2**32),
            probe=np.pad(sent[:-1], [(1, 0), (0, 0)]),
        )
        hidden: Any = Graph.from_state(trained["graph"]).layers[0]
        hidden = replace(hidden, synapses=encoder.connections(hidden.synapses.to_dense()))
        gain = linear.sharpness_ / (trained["rate_span"] * per_class)
        output, readout = compile_sum_head(
            gain * np.eye(len(self.classes_)).repeat(per_class, axis=0),
            np.zeros(len(self.classes_)),
            np.zeros(hidden.size),
            lambda weights: [Synapses.from_dense(weights)],
        )
        network = encoder.network([hidden, output], readout, windows.origin)
        ours = get_backend().run(replace(network.graph(), lags=0), probe, [-2]).outputs[0]
        if not np.array_equal(ours, trained["probe"]):
            raise BackendError("SLAYER's spikes differ from the graph's; lava-dl must be 0.6.0")
        self.network_ = network
