"""Whether a graph fits its chip, and whether any input could overflow its registers."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Iterator, Optional, Sequence, Tuple

import numpy as np

from ..errors import GraphError
from .chips import CHIPS, Chip
from .delays import Lowering, lower_delays
from .graph import Edge, Graph, Probe, Probes
from .nodes import Connection, Convolution, LifLayer
from .placement import OUTPUTS, Core, cores_of, place_as_it_is, probes_read

_Need = Tuple[str, Optional[str], float, int]

_REMEDIES = {
    "cores": "use fewer neurons or sparser layers",
    "spike_counters": "each neuron whose spikes the host reads takes one: "
    "read fewer layers, or shrink the outputs",
    "input_axons": "a neuron listens to more sources than a core has axons: "
    "shrink the layer before it, or drop its weakest synapses",
    "output_axons": "a neuron reaches more cores than a core has axons: shrink the next layer",
    "synapse_bits": "the synapses of one neuron fill more than a core: "
    "shrink the layer before it, or drop its weakest synapses",
    "synapse_formats": "each weight exponent takes one, dense and sparse apart: "
    "give the layer's connections fewer exponents",
    "threshold": "nengo-loihi puts no threshold of 0 on a chip: raise it to 1",
    "reset_interval": "the chip resets only at a power of two: take the next, and pad the input",
    "refractory": "the host resets the chip's neurons, but cannot end their refractory period: "
    "set it to 1, or run each case as an episode in place of the periodic reset",
    "accumulator": "lower the layer's weights or their exponent, and its threshold with them",
    "current": "let the current decay faster, or lower the weights, bias and threshold together",
    "sum": "give the sum a leak or a periodic reset, or lower its weights",
    "resonator_state": "let the resonators decay faster, or lower their weights and threshold",
}


@dataclass(frozen=True)
class Breach:
    """The graph, or its ``layer``, needs more of ``limit`` than the chip allows.

    ``needed`` is None when there is no bound to it, and ``allowed`` when the limit is no size.
    """

    limit: str
    layer: str | None
    needed: int | None
    allowed: int | None
    remedy: str

    def __str__(self) -> str:
        where = "the graph" if self.layer is None else f"layer {self.layer!r}"
        needed = "unbounded" if self.needed is None else f"{self.needed:,}"
        limit = self.limit.replace("_", " ")
        against = "" if self.allowed is None else f" against a limit of {self.allowed:,}"
        return f"{where}, {limit}: {needed}{against}; {self.remedy}"


@dataclass(frozen=True)
class DelayCost:
    """What `lower_delays` adds, against a chip that has delays.

    Each relay neuron is also one more update in every step. ``synops_per_spike`` is the mean of the
    relays that a spike of a delayed neuron passes, and ``sends_per_spike`` that of the copies which
    the host sends for a spike on a delayed line.
    """

    relay_neurons: int
    input_lines: int
    axons: int
    cores: int
    synops_per_spike: float
    sends_per_spike: float


@dataclass(frozen=True, eq=False)
class Fit:
    """A graph placed on one chip.

    ``breaches`` keep it off the chip. ``overflows`` do not: they name the registers that the
    worst possible input would overflow, with every source of one sign firing at every step.
    Graded spikes have no useful worst case, so the layers with ``graded_input`` are left out.
    Bit widths need no entry, since a `Graph` cannot hold a number that is too wide.
    ``layers`` names those on the cores, the relays of ``delay_cost`` included.
    """

    graph: Graph
    cores: list[Core]
    breaches: list[Breach]
    overflows: list[Breach]
    spike_counters: int
    layers: list[str]
    graded_input: list[str]
    delay_cost: DelayCost | None

    @property
    def chip(self) -> Chip:
        return CHIPS[self.graph.target]

    @property
    def fits(self) -> bool:
        return not self.breaches

    def require(self) -> None:
        """Raise, with every breach, unless the graph fits."""
        if self.breaches:
            breaches = ". ".join(map(str, self.breaches))
            raise GraphError(f"the graph does not fit one {self.chip.name} chip: {breaches}")

    def to_json(self) -> dict[str, Any]:
        return {
            "target": self.graph.target,
            "fits": self.fits,
            "cores": len(self.cores),
            "spike_counters": self.spike_counters,
            "breaches": [asdict(breach) for breach in self.breaches],
            "overflows": [asdict(overflow) for overflow in self.overflows],
            "graded_input": self.graded_input,
            "delay_cost": self.delay_cost and asdict(self.delay_cost),
            "limits": {
                "cores": self.chip.cores,
                "spike_counters": self.chip.spike_counters,
                **self.chip.per_core,
            },
            "unpublished_limits": list(self.chip.unpublished),
            "placement": [self._core_to_json(core) for core in self.cores],
        }

    def _core_to_json(self, core: Core) -> dict[str, Any]:
        pieces = [
            {"layer": self.layers[piece.layer], "start": piece.start, "stop": piece.stop}
            for piece in core.pieces
        ]
        return {**pieces[0], **core.use, "pieces": pieces}


def check_fit(graph: Graph, read: Probes = OUTPUTS) -> Fit:
    """Place ``graph`` on the chip of its target, and check it against every known limit.

    ``read`` is what goes to the host: by default the graph's outputs, and with None every layer.
    """
    chip, probes, lowering = CHIPS[graph.target], probes_read(graph, read), lower_delays(graph)
    cores = cores_of(lowering.graph, place_as_it_is(lowering.graph, probes))
    names = [layer.name for layer in lowering.graph.layers]
    counters = sum(graph.layers[index].size for index, variable in probes if variable == "spikes")
    most = {(name, limit): 0 for name in names for limit in chip.per_core}
    for core in cores:
        for key in ((names[p.layer], limit) for p in core.pieces for limit in chip.per_core):
            most[key] = max(most[key], core.use[key[1]])
    needs: list[_Need] = [
        ("cores", None, len(cores), chip.cores),
        ("spike_counters", None, counters, chip.spike_counters),
        *((limit, name, count, chip.per_core[limit]) for (name, limit), count in most.items()),
    ]
    breaches = [*_breaches(needs), *setting_breaches(graph)]
    graded = list(dict.fromkeys(edge.target.name for edge in graph.edges if edge.graded))
    overflows = _breaches(list(_peaks(graph, graded)))
    cost = None if lowering.graph is graph else _delay_cost(lowering, cores, probes)
    return Fit(graph, cores, breaches, overflows, counters, names, graded, cost)


def setting_breaches(graph: Graph) -> Iterator[Breach]:
    """The settings that the simulators take, and the chip does not."""
    loihi1 = graph.target == "loihi1"
    for layer in graph.layers:
        if not isinstance(layer, LifLayer):
            continue
        interval = layer.reset_interval
        for limit, breached, allowed in (
            ("threshold", loihi1 and layer.threshold == 0, None),
            ("refractory", loihi1 and interval and layer.refractory > 1, 1),
            ("reset_interval", not loihi1 and interval & (interval - 1), None),
        ):
            if breached:
                yield Breach(limit, layer.name, getattr(layer, limit), allowed, _REMEDIES[limit])


def _breaches(needs: list[_Need]) -> list[Breach]:
    return [
        Breach(limit, layer, None if np.isinf(needed) else int(needed), allowed, _REMEDIES[limit])
        for limit, layer, needed, allowed in needs
        if needed > allowed
    ]


def _delay_cost(lowering: Lowering, cores: list[Core], probes: Sequence[Probe]) -> DelayCost:
    without = cores_of(lowering.original, place_as_it_is(lowering.original, probes))
    axons = [sum(core.use["input_axons"] for core in each) for each in (cores, without)]
    added = lowering.relays[0], lowering.copies[0]
    means = (len(senders) / max(len(np.unique(senders)), 1) for senders in added)
    more = max(axons[0] - axons[1], 0), max(len(cores) - len(without), 0)
    return DelayCost(len(added[0]), len(added[1]), *more, *means)


def _peaks(graph: Graph, skipped: list[str]) -> Iterator[_Need]:
    feeding: dict[str, list[Edge]] = {layer.name: [] for layer in graph.layers}
    for edge in graph.edges:
        feeding[edge.target.name].append(edge)
    for layer in (layer for layer in graph.layers if layer.name not in skipped):
        inputs = [np.zeros((2, layer.size)) for _ in layer.ports]
        for edge in feeding[layer.name]:
            inputs[edge.port] += _extreme_inputs(edge.connection)
        for register, peak, allowed in layer.peaks(inputs, graph.target):
            yield register, layer.name, peak, allowed


def _extreme_inputs(connection: Connection) -> np.ndarray:
    """The lowest and the highest input of each neuron in one step, shaped (2, neurons)."""
    if isinstance(connection, Convolution):
        kernel = connection.kernel.reshape(len(connection.kernel), -1)
        axes = (-1, 1, 1) if connection.channels_first else (-1,)
        sums = [
            np.broadcast_to(clip(kernel, 0).sum(axis=1).reshape(axes), connection.target_shape)
            for clip in (np.minimum, np.maximum)
        ]
    else:
        synapses = connection.expanded()
        sums = [
            np.bincount(synapses.targets, clip(synapses.weights, 0), synapses.n_targets)
            for clip in (np.minimum, np.maximum)
        ]
    return np.reshape(sums, (2, -1)) * 2.0 ** (connection.exponent + 1)
