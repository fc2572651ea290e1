"""Training a layer of CUBA neurons with SLAYER. `calls.call` it in lava-dl's environment."""

import numpy as np
import torch
from lava.lib.dl import slayer

from ..graph import Graph, LifLayer, Synapses
from ..graph.limits import MAX_BIAS, MAX_WEIGHT
from ..storage import State

_UNIT = 64
"""SLAYER's 1.0, in the integers of thresholds and biases."""
_THRESHOLD = 16.0
_LEAK = 0.125
_FALSE_RATE, _TRUE_RATE = 0.1, 0.3
_RATE_PER_DRIVE = 0.75 / _THRESHOLD
"""The slope of such a neuron between those rates."""
_LEAST_SPREAD = 5
_STEPS_IN_A_BATCH = 2**13
_PIECES, _PIECE_STEPS = 8, 16
_DRIVE_PER_UPDATE = 1.3


class _Head(torch.nn.Module):
    """SLAYER's 8-bit synapses and fixed-point neurons, with a bias for each neuron."""

    def __init__(self, mean_rates: np.ndarray, size: int) -> None:
        super().__init__()
        # The surrogate gradient is as wide as the threshold, and scaled to the true slope.
        self.neuron = slayer.neuron.cuba.Neuron(
            _THRESHOLD, current_decay=1, voltage_decay=_LEAK, tau_grad=0.01, scale_grad=25 * _LEAK
        )
        self.synapse = slayer.synapse.Dense(len(mean_rates), size, pre_hook_fx=self._quantised)
        self.mean_rates = torch.from_numpy(mean_rates).float()
        # Each neuron starts in the middle of its range, so that none is silent.
        self.mean_drive = torch.nn.Parameter(_THRESHOLD * (0.2 + 0.1 * torch.rand(size)))

    def _quantised(self, weights: torch.Tensor) -> torch.Tensor:
        return self.neuron.quantize_8bit(weights).clamp(min=-2 * MAX_WEIGHT / _UNIT)

    @property
    def weights(self) -> torch.Tensor:
        """Shaped (neurons, sources)."""
        return self._quantised(self.synapse.weight).flatten(1)

    @property
    def bias(self) -> torch.Tensor:
        """It cancels the mean input, so that a change of weights leaves the mean rate alone."""
        bias = slayer.utils.quantize(self.mean_drive - self.weights @ self.mean_rates, 1 / _UNIT)
        return bias.clamp(-MAX_BIAS / _UNIT, MAX_BIAS / _UNIT)

    def forward(self, spikes: torch.Tensor, lag: int = 2) -> torch.Tensor:
        """From (cases, sources, steps) to (cases, neurons, steps)."""
        # On the chip, a second layer runs on its bias for two steps before any input arrives.
        drive = torch.nn.functional.pad(self.synapse(spikes), (lag, 0)) + self.bias[:, None]
        return self.neuron(drive)[..., lag:]

    def to_layer(self) -> LifLayer:
        settings = self.neuron.device_params
        return LifLayer(
            "hidden",
            Synapses.from_dense((self.weights.T * _UNIT / 2).round().int().numpy()),
            threshold=settings["vThMant"],
            bias=(self.bias * _UNIT).round().int().numpy(),
            current_decay=settings["iDecay"] - 1,
            voltage_decay=settings["vDecay"],
        )


def train(
    packed_raster: np.ndarray,
    spans: np.ndarray,
    labels: np.ndarray,
    rate_mean: np.ndarray,
    rate_variance: np.ndarray,
    n_classes: int,
    neurons_per_class: int,
    penalty: float,
    updates: int,
    seed: int,
    probe: np.ndarray,
) -> State:
    """Fit each class's mean spike rate to the labels of the ``spans`` of a raster.

    ``rate_mean`` and ``rate_variance`` are those of the sources over the spans, and ``penalty`` is
    that of a ridge regression on them. In the answer, ``graph`` holds the layer, ``rate_span`` is
    how much faster a class should fire when it is the true one, and ``probe`` is SLAYER's own
    answer to the given one: the spikes that arrive in each of the chip's first steps.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    head = _Head(rate_mean, n_classes * neurons_per_class)

    def respond(rows: np.ndarray) -> torch.Tensor:
        spikes = np.unpackbits(packed_raster[rows], axis=2, count=len(rate_mean))
        return head(torch.from_numpy(spikes).float().transpose(1, 2))

    # Adam moves every weight by about this rate, so a case's drive by that times all the spreads.
    learning_rate = _DRIVE_PER_UPDATE / max(float(np.sqrt(rate_variance).sum()), _LEAST_SPREAD)
    optimiser = torch.optim.Adam(head.parameters(), learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    rate_error = slayer.loss.SpikeRate(_TRUE_RATE, _FALSE_RATE, reduction="mean")
    costs = torch.from_numpy(penalty * rate_variance * _RATE_PER_DRIVE**2)
    batch = min(_STEPS_IN_A_BATCH // min(np.diff(spans).max(), _PIECES * _PIECE_STEPS), len(spans))
    for _ in range(updates):
        cases = rng.choice(len(spans), batch, replace=False)
        rows, within = _excerpts(spans[cases], rng)
        shares = torch.from_numpy(within / within.mean(axis=1, keepdims=True)).float()
        by_class = respond(rows).unflatten(1, (n_classes, -1)).mean(dim=2) * shares[:, None]
        loss = rate_error(by_class, torch.from_numpy(labels[cases]))
        optimiser.zero_grad()
        (loss + (head.weights.square() * costs).sum(dim=1).mean()).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return {
            "graph": Graph("loihi2", (head.to_layer(),)).to_state(),
            "rate_span": _TRUE_RATE - _FALSE_RATE,
            "probe": head(torch.from_numpy(probe.T[None]).float(), lag=0)[0].T.bool().numpy(),
        }


def _excerpts(spans: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows that stand for each span, and which of them are not padding.

    SLAYER steps through time in Python, so a long span gives one piece from each of its parts.
    """
    starts, lengths = spans[:, :1], np.diff(spans)
    spare = np.maximum(lengths / _PIECES - _PIECE_STEPS, 0)
    skipped = (spare * (np.arange(_PIECES) + rng.random((len(spans), _PIECES)))).astype(int)
    steps = np.arange(min(lengths.max(), _PIECES * _PIECE_STEPS))
    offsets = steps + skipped[:, steps // _PIECE_STEPS]
    return starts + np.minimum(offsets, lengths - 1), offsets < lengths
