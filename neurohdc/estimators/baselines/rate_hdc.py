"""The default model without its spikes: what a conventional network of the same size does."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...compiler.level_code import LevelCode
from ...compiler.neurons import HYPERVECTOR
from ...compiler.spike_code import SpikeCode
from ...errors import InputError
from ...graph import Graph, LifLayer, Synapses
from ...graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_DELAY
from ...jit import njit
from ...network.network import softmax
from ...network.workload import Workload
from ...series.windows import Windows
from ...state import check_shape, from_state
from ...storage import State
from ..borrowed_encoder import fit_default
from ..incremental import IncrementalClassifier
from ..spiking_encoder import LONGEST_MEMORY
from ..training.ridge import Moments, Validation, rates_of_pieces, validate

_RING = MAX_DELAY + 2
_NO_CEILING = 1e20


@dataclass(eq=False, repr=False)
class RateHDCClassifier(IncrementalClassifier):
    """`SpikingHDCClassifier` with ReLU units in place of spikes.

    The input code, the selected neurons, their weights, delays and leaks are the same. A unit is
    never reset. Its output is how far its voltage is above the threshold, scaled so that its mean
    on the training data is near the spiking neuron's rate, and like a rate at most 1. A ridge head
    of its own reads each unit's mean over the case.

    Parameters
    ----------
    n_neurons, clock, penalty, operations, longest_memory
        As for `SpikingHDCClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3, 40)) * np.tile([1, 3], 30)[:, None, None]
    >>> y = np.tile(["calm", "rough"], 30)
    >>> RateHDCClassifier(n_neurons=128).fit(X[:40], y[:40]).score(X[40:], y[40:])
    1.0
    """

    n_neurons: int | None = None
    clock: bool | None = None
    penalty: float | None = None
    random_state: int | None = 0
    operations: float | None = None
    longest_memory: float = LONGEST_MEMORY

    code_: SpikeCode | LevelCode = field(init=False)
    units_: Graph = field(init=False)
    scales_: np.ndarray = field(init=False)
    ceiling_: float = field(init=False)
    moments_: Moments = field(init=False)
    validation_: Validation = field(init=False)

    def workload(self, windows: Windows) -> Workload:
        """What predicting ``windows`` computes. The units run once over each series."""
        windows, graph = self._windows(windows), self.units_
        spikes, (means, active) = self.code_.encode(windows)[0], self._run(windows)
        offsets, _, weights, _ = _wiring(graph)
        from_lines, from_units = np.split(np.diff(offsets), [graph.n_inputs])
        size = sum(edge.source.size * edge.target.size for edge in graph.edges)
        size = max(size, len(weights))
        units = Workload(
            dense_operations=spikes.steps * size,
            effective_macs=int(active @ from_units),
            # Each output that is not zero is also added to its unit's sum.
            effective_acs=int(from_lines[spikes.sources].sum() + active.sum()),
            neuron_updates=spikes.steps * len(active),
            active_outputs=int(active.sum()),
            weights=size,
            zero_weights=size - len(weights),
            footprint_bytes=size + self.code_.footprint_bytes,
            encoder_operations=self.code_.operations(windows),
        )
        head = Workload.of_connections(self.weights_, means)
        return units + head + Workload.of_neurons(self._logits(means), self.intercept_)

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        default = fit_default(self, windows, labels, groups)
        encoder = default.encoder_
        assert isinstance(encoder.code, SpikeCode)
        self.code_, self.units_ = encoder.code, encoder.graph
        rates, self.scales_ = encoder.rates(windows).mean(axis=0), np.ones(encoder.size)
        # A second layer's mean is known only once the first has its scale. The ceiling comes last,
        # since unscaled outputs would all lie on it.
        depth = 1 + encoder.layers[-1].name.startswith(HYPERVECTOR)
        for ceiling in [_NO_CEILING] * depth + [1.0] * depth:
            self.ceiling_ = ceiling
            found = self._run(windows)[0].mean(axis=0)
            self.scales_ *= np.divide(rates, found, out=np.zeros(len(rates)), where=found > 0)
        means, n_classes = self._training_means(windows), len(self.classes_)
        # A first batch that lacks classes cannot tell what penalty they will need.
        penalty = self.penalty or (default.penalty_ if len(set(labels)) < n_classes else None)
        self.validation_ = validate(means, labels, groups, n_classes, penalty)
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

    def _run(self, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
        """The mean outputs shaped (cases, units), and how many of each unit's were not zero."""
        spikes = self.code_.encode(windows)[0]
        marks, ends = np.unique(windows.spans.ravel(), return_inverse=True)
        sums, active = _running_sums(
            (spikes.episodes, spikes.offsets, spikes.sources),
            marks,
            _wiring(self.units_),
            np.vstack([np.hstack(list(map(_constants, self.units_.layers))), self.scales_]),
            float(self.ceiling_),
        )
        means = (sums[ends[1::2]] - sums[ends[::2]]) / windows.lengths[:, None]
        return means.astype(np.float32), active

    def _logits(self, means: np.ndarray) -> np.ndarray:
        return means @ self.weights_ + self.intercept_

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return softmax(self._logits(self._run(windows)[0]).astype(float))

    def _try_out(self) -> None:
        code, graph = self.code_, self.units_
        if (code.n_channels, code.n_sources) != (self.n_channels_, graph.n_inputs):
            raise InputError("its input code is for other channels or other units")
        if not all(isinstance(layer, LifLayer) for layer in graph.layers):
            raise InputError("its units must be those of LIF layers")
        check_shape("the scales", self.scales_, sum(layer.size for layer in graph.layers))
        self._solve()
        super()._try_out()

    def _restore(self, fitted: State) -> None:
        if "synapses" in fitted:  # format 1: one layer, with one scale
            synapses = from_state(Synapses, fitted["synapses"], "synapses")
            threshold, leak = (from_state(float, fitted[key], key) for key in ("threshold", "leak"))
            if not (0 < leak <= 1 and threshold > 0):
                raise InputError("the leak must be a share, and the threshold positive")
            decay = round(leak * 2**DECAY_BITS)
            layer = LifLayer("encoder", synapses, round(threshold), voltage_decay=decay)
            graph, scales = Graph("loihi2", [layer]), np.full(layer.size, leak / threshold)
            fitted = fitted | {"units": graph.to_state(), "scales": scales, "ceiling": _NO_CEILING}
        super()._restore(fitted)


def _constants(layer: Any) -> np.ndarray:
    """For each unit: the shares of current and voltage that it keeps, its bias and threshold."""
    kept = 1 - np.array([layer.current_decay + 1, layer.voltage_decay]) / 2**DECAY_BITS
    bias = layer.bias * 2.0 ** (layer.bias_exponent - INPUT_SHIFT)
    return np.array(np.broadcast_arrays(*kept, bias, layer.threshold))


def _wiring(graph: Graph) -> tuple[np.ndarray, ...]:
    """Offsets, target units, weights and delays, by sender: the input's lines, then the units."""
    ends = np.cumsum([0, *(node.size for node in graph.nodes.values())])
    first, lists = dict(zip(graph.nodes, ends, strict=False)), []
    for source, target, _, connection in graph.edges:
        synapses = connection.expanded()
        senders = synapses.sources + first[source.name]
        units = synapses.targets + (first[target.name] - graph.n_inputs)
        weights = synapses.weights * 2.0 ** (synapses.exponent + 1)
        lists.append((senders, units, weights, np.zeros_like(senders) + synapses.delays))
    senders, *parts = map(np.concatenate, zip(*lists, strict=True))
    order = np.argsort(senders, kind="stable")
    return np.searchsorted(senders[order], np.arange(ends[-1] + 1)), *(p[order] for p in parts)


@njit(cache=True, nogil=True)
def _running_sums(
    spikes: tuple[np.ndarray, ...],
    marks: np.ndarray,
    wiring: tuple[np.ndarray, ...],
    constants: np.ndarray,
    ceiling: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's summed output before each of the rows ``marks``, and its outputs above zero."""
    (episodes, rows, sources), (offsets, targets, weights, delays) = spikes, wiring
    units = constants.shape[1]
    sums, total = np.zeros((len(marks), units)), np.zeros(units)
    mark, active, lines = int(marks[0] == 0), np.zeros(units, np.int64), len(offsets) - 1 - units
    for episode in range(len(episodes) - 1):
        current, voltage, due = np.zeros(units), np.zeros(units), np.zeros((_RING, units))
        for row in range(episodes[episode], episodes[episode + 1]):
            for source in sources[rows[row] : rows[row + 1]]:
                for s in range(offsets[source], offsets[source + 1]):
                    due[(row + delays[s]) % _RING, targets[s]] += weights[s]
            now = due[row % _RING]
            for i in range(units):
                # Never quite zero, since a silent current would decay into slow subnormal numbers.
                current[i] = current[i] * constants[0, i] + now[i] + 1e-30
                voltage[i] = voltage[i] * constants[1, i] + current[i] + constants[2, i]
                now[i], output = 0, min((voltage[i] - constants[3, i]) * constants[4, i], ceiling)
                if output > 0:
                    total[i] += output
                    active[i] += 1
                    for s in range(offsets[lines + i], offsets[lines + i + 1]):
                        due[(row + delays[s]) % _RING, targets[s]] += weights[s] * output
            if mark < len(marks) and marks[mark] == row + 1:
                sums[mark] = total
                mark += 1
    return sums, active
