"""Which channels drove a decision, read from the encoding.

A neuron's input is a sum with one term for each source that it listens to, and the head weighs
the neurons' rates. So the evidence for a class is traced to the neurons that fire more or less
than in training, and from each of those to the terms of its input that changed, layer by
layer down to the channels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..backends import get_backend
from ..compiler.neurons import HYPERVECTOR
from ..compiler.spike_code import SpikeCode
from ..errors import InputError
from ..graph import Edge, Graph, Input, Layer, LifLayer
from ..series.windows import Windows
from ..state import check_shape
from .network import SpikingNetwork

_STEPS_FOR_USUAL_RATES = 2**16
_FEWEST_WINDOWS = 32


def is_traceable(network: SpikingNetwork) -> bool:
    """Whether the encoder is in the network, under a head of LIF layers."""
    graph = _graph(network)
    all_lif = all(isinstance(layer, LifLayer) for layer in graph.layers)
    forwards = all(graph.index(edge.source) < graph.index(edge.target) for edge in graph.edges)
    names = network.code.input_names([""] * network.code.n_channels)
    plain = len(graph.inputs) == 1 and all_lif and forwards
    return plain and bool(names) and len(graph.layers) > len(_encoder(graph))


@dataclass(frozen=True, eq=False)
class UsualRates:
    """Spikes for each step in an average training window: of each input line, and of each neuron
    of the encoder."""

    sources: np.ndarray
    neurons: np.ndarray

    @classmethod
    def fit(cls, network: SpikingNetwork, windows: Windows) -> "UsualRates":
        count = max(int(_STEPS_FOR_USUAL_RATES / windows.lengths.mean()), _FEWEST_WINDOWS)
        some = windows[np.unique(np.linspace(0, len(windows) - 1, count).astype(int))]
        graph, rates = _graph(network), _rates(network, some)
        neurons = np.hstack([rates[layer.name] for layer in _encoder(graph)])
        return cls(rates[graph.inputs[0].name].mean(axis=0), neurons.mean(axis=0))

    def check_fits(self, network: SpikingNetwork) -> None:
        if not is_traceable(network):
            raise InputError("it has usual rates, but no spiking encoder")
        graph = _graph(network)
        check_shape("the sources' usual rates", self.sources, graph.n_inputs)
        check_shape("the neurons' usual rates", self.neurons, sum(x.size for x in _encoder(graph)))


def trace(
    network: SpikingNetwork,
    usual: UsualRates,
    channels: Sequence[str],
    windows: Windows,
    outputs: np.ndarray,
) -> dict[str, np.ndarray]:
    """For each name in ``channels``, its evidence in each window for the class in ``outputs``.

    Evidence is for that class against the others, relative to an average training window. A
    negative value speaks against it. In each window the magnitudes add up to 1.
    """
    names, graph = np.array(network.code.input_names(channels)), _graph(network)
    rates, encoder = _rates(network, windows), _encoder(graph)
    senders: list[Input | Layer] = [graph.inputs[0], *encoder]
    means = [usual.sources, *np.split(usual.neurons, np.cumsum([x.size for x in encoder])[:-1])]
    shifts = {x.name: rates[x.name] - mean for x, mean in zip(senders, means, strict=True)}
    if isinstance(network.code, SpikeCode):  # single lines fire too seldom to show a change
        shifts[senders[0].name] = network.code.tails(shifts[senders[0].name])

    pulls = _pulls(graph, rates, outputs, len(network.readout.offset))
    credit = {layer.name: pulls[layer.name] * shifts[layer.name] for layer in encoder}
    credit[senders[0].name] = np.zeros((len(windows), len(names)))
    for layer in reversed(encoder):
        edges = [edge for edge in graph.edges if edge.target is layer]
        terms = [
            _Terms(edge, shifts[edge.source.name], credit[edge.source.name].shape[1])
            for edge in edges
        ]
        for_each_unit = credit[layer.name] / np.maximum(sum(t.total() for t in terms), 1e-12)
        for edge, term in zip(edges, terms, strict=True):
            credit[edge.source.name] += term.shares(for_each_unit)

    by_input = credit[senders[0].name]
    evidence = {
        name: by_input[:, names == name].sum(axis=1) for name in dict.fromkeys(names.tolist())
    }
    total = np.maximum(np.abs(list(evidence.values())).sum(axis=0), 1e-12)
    return {name: values / total for name, values in evidence.items()}


class _Terms:
    """The squared change in what each of some equal ``runs`` of sources gives each neuron."""

    def __init__(self, edge: Edge, shift: np.ndarray, runs: int) -> None:
        weights = _dense(edge)
        self._weights = weights.reshape(runs, -1, weights.shape[1])
        self._shift = shift.astype(np.float32).reshape(len(shift), runs, -1)
        # With one source in a run, the square of a product is the product of the squares.
        self._squares = _dense(edge, power=2) if runs == len(weights) else None

    def total(self) -> np.ndarray:
        """Shaped (windows, neurons)."""
        if self._squares is not None:
            return np.square(self._shift[..., 0]) @ self._squares
        return sum(self._changes(), np.zeros(()))

    def shares(self, for_each_unit: np.ndarray) -> np.ndarray:
        """Shaped (windows, runs)."""
        if self._squares is not None:
            return np.square(self._shift[..., 0]) * (for_each_unit @ self._squares.T)
        return np.column_stack([(change * for_each_unit).sum(axis=1) for change in self._changes()])

    def _changes(self) -> Iterator[np.ndarray]:
        for run, weights in enumerate(self._weights):
            yield np.square(self._shift[:, run] @ weights)


def _pulls(
    graph: Graph, rates: dict[str, np.ndarray], outputs: np.ndarray, n_outputs: int
) -> dict[str, np.ndarray]:
    """What a spike of each neuron adds, through the head, to a window's class over the others."""
    pulls = {name: np.zeros_like(rate) for name, rate in rates.items()}
    last, pull = graph.layers[-1], np.eye(n_outputs)[outputs] - 1 / n_outputs
    pulls[last.name] += np.repeat(pull, last.size // n_outputs, axis=1)
    encoder = _encoder(graph)
    for edge in reversed(graph.edges):
        if edge.target not in encoder:
            # A hidden neuron that is silent passes nothing on.
            passes = (rates[edge.target.name] > 0) | (edge.target is last)
            pulls[edge.source.name] += (pulls[edge.target.name] * passes) @ _dense(edge).T
    return pulls


def _graph(network: SpikingNetwork) -> Graph:
    return next(iter(network.graphs.values()))


def _encoder(graph: Graph) -> list[Layer]:
    """The layers that hear the input, and those that bundle them."""
    first = {edge.target.name for edge in graph.edges if edge.source in graph.inputs}
    return [x for x in graph.layers if x.name in first or x.name.startswith(HYPERVECTOR)]


def _dense(edge: Edge, power: int = 1) -> np.ndarray:
    """The weights to this power, summed over the delays."""
    synapses = edge.connection.expanded()
    matrix = np.zeros((synapses.n_sources, synapses.n_targets), np.float32)
    weights = (synapses.weights * np.float32(2.0**synapses.exponent)) ** power
    np.add.at(matrix, (synapses.sources, synapses.targets), weights)
    return matrix


def _rates(network: SpikingNetwork, windows: Windows) -> dict[str, np.ndarray]:
    """Spikes for each step of the input and of each layer, each shaped (windows, sources)."""
    spikes, spans = network.encode(windows)
    arriving = [
        np.bincount(spikes.sources[first:last], minlength=spikes.n_sources)
        for first, last in spikes.offsets[spans]
    ]
    graph = _graph(network)
    counts = [np.array(arriving), *get_backend().count(graph, spikes, spans, None).outputs]
    rates = (np.divide(count, np.diff(spans), dtype=np.float32) for count in counts)
    return dict(zip(graph.nodes, rates, strict=True))
