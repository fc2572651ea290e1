"""Build the integer graph of a float network that is in the chip's terms, at given scales."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from ....errors import GraphError
from ....graph import (
    Connection,
    Direct,
    Graph,
    Input,
    Layer,
    LifLayer,
    SigmaLayer,
    SumLayer,
    Synapses,
)
from ....graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_BIAS, MAX_DELAY, MIN_EXPONENT
from ..network import ONE, FloatNetwork, Link, Population
from .stages import sends_values
from .timing import FEEDBACK_BITS, groups_of
from .weights import split_weights, value_of, with_shared_kernel


@dataclass(frozen=True, eq=False)
class LayerPart:
    """Which neurons of a population each layer holds, and what its output is for 1.0."""

    parts: dict[str, np.ndarray]
    scale: float = 1.0


@dataclass
class Quantiser:
    """``scales`` and ``lags`` are by population, and ``graded`` has the scales of such inputs."""

    network: FloatNetwork
    scales: dict[str, np.ndarray]
    lags: dict[str, int]
    graded: dict[str, float]
    target: str
    weight_bits: int
    readings: dict[str, LayerPart] = field(init=False)

    def __post_init__(self) -> None:
        populations = self.network.populations
        self._valued = {each.name for each in populations if sends_values(each, self.network)}
        self._by_name = {each.name: each for each in populations}
        self._wired = {x.source: each for each in populations for x in each.links if x.direct}
        self._clock = _unused("clock", [*self.network.inputs, *self._by_name])
        self._ticks = self._weights = self._synapses = 0
        self._errors: dict[str, np.ndarray] = {}
        self.readings = {each.name: self._reading(each) for each in populations}

    def _reading(self, each: Population) -> LayerPart:
        whole = {each.name: np.arange(each.size)}
        if each.threshold is None and each.name not in self._wired:
            shift = 0 if each.name in self._valued else INPUT_SHIFT
            return LayerPart(whole, float(self.scales[each.name][0]) * 2**shift)
        groups = groups_of(self._wired.get(each.name, each))
        parts = {f"{each.name}/{i}": group for i, group in enumerate(groups)}
        return LayerPart(parts if len(groups) > 1 else whole)

    def graph(self, notes: list[str]) -> Graph:
        layers, lags = [], []
        for each in self.network.populations:
            parts = self.readings[each.name].parts
            layers += [self._layer(each, name, neurons) for name, neurons in parts.items()]
            lags += [self.lags[each.name]] * len(parts)
            if len(parts) > 1 and each.name in self.network.outputs.values():
                layers.append(_gathering(each, parts))
                lags.append(lags[-1] + 1)
        if self._ticks:
            layers.insert(0, _clock(self._clock, self._ticks))
            lags.insert(0, max(lags))
        inputs = [Input(name, x, name in self.graded) for name, x in self.network.inputs.items()]
        outputs = list(dict.fromkeys(self.network.outputs.values()))
        return Graph(self.target, layers, inputs, outputs, lags, [*notes, *self._notes()])

    def _layer(self, each: Population, name: str, neurons: np.ndarray) -> Layer:
        connections: list[Connection] = []
        for source in dict.fromkeys(link.source for link in each.links if link.source != ONE):
            links = [link for link in each.links if link.source == source]
            connections += self._connections(each, neurons, links)
        biases, remainder = self._biases(each, neurons)
        connections += biases
        shape = each.shape if name == each.name else (len(neurons),)
        if each.name in self._valued:
            return SigmaLayer(name, connections + _leak(name, each.keep_voltage[neurons]), shape)
        keep_current, keep_voltage = each.keep_current[neurons[0]], each.keep_voltage[neurons[0]]
        for link in (link for link in each.links if link.direct):
            remainder = remainder + _lost_to_leak(self._by_name[link.source])[neurons]
        # The chip's own bias is finer than a weight, and stands for the settled current.
        settled = remainder * 2**INPUT_SHIFT / (1 - keep_current) if keep_current < 1 else 0
        exponent = int(np.ceil(np.log2(max(np.max(np.abs(settled)) / MAX_BIAS, 1))).clip(0, 7))
        settings: dict[str, Any] = {
            "bias": np.round(settled / 2**exponent).clip(-MAX_BIAS, MAX_BIAS).astype(int),
            "bias_exponent": exponent,
            "current_decay": round((1 - keep_current) * 2**DECAY_BITS) - 1,
            "voltage_decay": round((1 - keep_voltage) * 2**DECAY_BITS),
            "shape": shape,
        }
        if each.threshold is None:
            return SumLayer(name, connections, **settings)
        threshold = int(each.threshold[0] * self.scales[each.name][0] + 1e-6)
        return LifLayer(name, connections, threshold, **settings)

    def _connections(
        self, each: Population, neurons: np.ndarray, links: list[Link]
    ) -> Iterator[Connection]:
        """All that comes from one source."""
        source, size = links[0].source, links[0].weights.shape[1]
        if links[0].direct:
            parts_of_source = self.readings[source].parts.items()
            (name,) = (name for name, members in parts_of_source if members[0] == neurons[0])
            yield Direct(len(neurons), source=name)
            return
        reading = self.readings.get(source) or LayerPart(
            {source: np.arange(size)}, self.graded.get(source, 1.0)
        )
        by_delay: dict[int, Any] = {}
        for link in links:
            delay = self.lags[each.name] + link.rows - self.lags[source] - 1
            if delay > MAX_DELAY:
                raise GraphError(
                    f"{source!r} must reach {each.name!r} over a delay of {delay} steps, to wait "
                    f"for a deeper branch, but a synapse has at most {MAX_DELAY}"
                )
            by_delay[delay] = by_delay.get(delay, 0) + link.weights[neurons]
        scale = self.scales[each.name][neurons] / reading.scale
        # The sum of finer weights is rounded down at each step, which only large values can bear.
        least = MIN_EXPONENT if source in self._valued or source in self.graded else -1
        for name, members in reading.parts.items():
            listed = sparse.hstack([x[:, members] for x in by_delay.values()], "csc").tocoo()
            which, sources = np.divmod(listed.col, len(members))
            delays, exact = np.array(list(by_delay))[which], listed.data * scale[listed.row]
            parts = split_weights(exact, least, self.weight_bits // 8)
            self._tally(each.name, exact, parts)
            for weights, exponent in parts:
                kept, shape = weights != 0, (len(members), len(neurons))
                lists = sources[kept], listed.row[kept], weights[kept], exponent, delays[kept]
                synapses = Synapses.from_lists(shape, *lists, source=name)
                yield with_shared_kernel(synapses, links[0].window)

    def _biases(self, each: Population, neurons: np.ndarray) -> tuple[list[Connection], Any]:
        """From the clock's neurons that start when each bias is due; and what rounding left."""
        links = [link for link in each.links if link.source == ONE]
        rows = sorted({link.rows for link in links})
        if not rows:
            return [], 0
        changes = np.zeros((len(rows), len(neurons)))
        for link in links:
            changes[rows.index(link.rows)] += link.weights[neurons].toarray().ravel()
        totals = changes.cumsum(axis=0) * self.scales[each.name][neurons]
        parts = split_weights(np.diff(totals.round(), axis=0, prepend=0), -1, 3)
        ticks, connections = np.array(rows) + self.lags[each.name] - 1, []
        for weights, exponent in parts:
            which, targets = weights.nonzero()
            lists = ticks[which], targets, weights[which, targets], exponent
            shape = self._clock_size, len(neurons)
            connections.append(Synapses.from_lists(shape, *lists, source=self._clock))
            self._ticks = self._clock_size
        return list(connections), totals[-1] - totals[-1].round()

    @property
    def _clock_size(self) -> int:
        return max(
            self.lags[each.name] + link.rows
            for each in self.network.populations
            for link in each.links
            if link.source == ONE
        )

    def _tally(self, name: str, exact: np.ndarray, parts: list[tuple[np.ndarray, int]]) -> None:
        squares = np.array([np.square(exact - value_of(parts)).sum(), np.square(exact).sum()])
        self._errors[name] = self._errors.get(name, 0) + squares
        self._weights += np.count_nonzero(value_of(parts))
        self._synapses += sum(np.count_nonzero(weights) for weights, _ in parts)

    def _notes(self) -> Iterator[str]:
        errors = {name: np.sqrt(a / b) for name, (a, b) in self._errors.items() if a > 1e-12 * b}
        if errors:
            worst = max(errors, key=errors.__getitem__)
            yield f"Weights are rounded, most in {worst!r}: by {100 * errors[worst]:.2g}% (RMS)."
        if self._synapses > self._weights:
            yield (
                f"The {self._weights:,} weights take {self._synapses:,} synapses, since second "
                "connections carry their remainders. weight_bits=8 saves that memory and work."
            )
        if self._ticks:
            yield (
                f"Biases and resting potentials come as spikes from the layer {self._clock!r}, "
                "so that they start with the input."
            )
        for name, scale in self.graded.items():
            yield f"Input {name!r} takes graded spikes: the value times {scale:.12g}, rounded."
        for output, name in self.network.outputs.items():
            if self._by_name[name].threshold is None:
                scale = self.readings[name].scale
                yield f"Output {output!r} is the layer {name!r}: the value times {scale:.12g}."
            elif len(self.network.outputs) > 1:
                yield f"Output {output!r} is the layer {name!r}."


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _clock(name: str, size: int) -> LifLayer:
    """Neuron k fires at every step of the chip from step k on."""
    chain = Synapses.from_dense(sparse.eye(size, k=1, dtype=int), source=name)
    return LifLayer(
        name, [chain] if size > 1 else [], 1, 2 * np.eye(1, size, dtype=int)[0], shape=(size,)
    )


def _gathering(each: Population, parts: dict[str, np.ndarray]) -> LifLayer:
    """Repeats the spikes of a population's parts, in its own shape."""
    wires = [
        Synapses.from_lists((len(x), each.size), np.arange(len(x)), x, 1, source=name)
        for name, x in parts.items()
    ]
    return LifLayer(each.name, wires, 1, shape=each.shape)


def _leak(name: str, keep: np.ndarray) -> list[Connection]:
    weights = ((keep - 1) * 2**FEEDBACK_BITS).round().astype(int)
    whole = weights == -(2**FEEDBACK_BITS)  # one more than 8 bits hold
    diagonals = (weights * ~whole, MIN_EXPONENT), (-1 * whole, -1)
    return [
        Synapses.from_dense(sparse.diags(values, dtype=int), exponent, source=name)
        for values, exponent in diagonals
        if values.any()
    ]


def _lost_to_leak(each: Population) -> np.ndarray:
    """How far below the true value a `_leak`, which rounds down, settles on average."""
    weights = ((1 - each.keep_voltage) * 2**FEEDBACK_BITS).round().astype(int)
    per_step = (1 - np.gcd(weights, 2**FEEDBACK_BITS) / 2**FEEDBACK_BITS) / 2
    return per_step * 2**FEEDBACK_BITS / np.maximum(weights, 1)
