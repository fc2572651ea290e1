"""Whether a graph fits its chip, and whether any input could overflow its registers."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..errors import GraphError
from .graph import Graph, Probes
from .nodes import Layer
from .placement import CHIPS, Chip, Core, place

_REMEDIES = {
    "cores": "use fewer neurons or sparser layers",
    "spike_counters": "each neuron that the host reads takes one: "
    "read fewer layers, or shrink the last",
    "input_axons": "a neuron listens to more sources than a core has axons: "
    "shrink the layer before it, or drop its weakest synapses",
    "output_axons": "a neuron reaches more cores than a core has axons: shrink the next layer",
    "synapse_bits": "the synapses of one neuron fill more than a core: "
    "shrink the layer before it, or drop its weakest synapses",
    "accumulator": "lower the layer's weights or their exponent, and its threshold with them",
    "current": "let the current decay faster, or lower the weights, bias and threshold together",
    "sum": "give the sum a leak or a periodic reset, or lower its weights",
    "resonator_state": "let the resonators decay faster, or lower their weights and threshold",
}


@dataclass(frozen=True)
class Breach:
    """The graph, or its ``layer``, needs more of ``limit`` than the chip allows.

    ``needed`` is None when there is no bound to it.
    """

    limit: str
    layer: str | None
    needed: int | None
    allowed: int
    remedy: str

    def __str__(self) -> str:
        where = "the graph" if self.layer is None else f"layer {self.layer!r}"
        needed = "unbounded" if self.needed is None else f"{self.needed:,}"
        limit = self.limit.replace("_", " ")
        return f"{where}, {limit}: {needed} against a limit of {self.allowed:,}; {self.remedy}"


@dataclass(frozen=True, eq=False)
class Fit:
    """A graph placed on one chip.

    ``breaches`` keep it off the chip. ``overflows`` do not: they name the registers that the
    worst possible input would overflow, with every source of one sign firing at every step.
    Bit widths need no entry, since a `Graph` cannot hold a number that is too wide.
    """

    graph: Graph
    cores: list[Core]
    breaches: list[Breach]
    overflows: list[Breach]
    spike_counters: int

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
        names = [layer.name for layer in self.graph.layers]
        return {
            "target": self.graph.target,
            "fits": self.fits,
            "cores": len(self.cores),
            "spike_counters": self.spike_counters,
            "breaches": [asdict(breach) for breach in self.breaches],
            "overflows": [asdict(overflow) for overflow in self.overflows],
            "limits": {
                "cores": self.chip.cores,
                "spike_counters": self.chip.spike_counters,
                **self.chip.per_core,
            },
            "unpublished_limits": list(self.chip.unpublished),
            "placement": [
                {"layer": names[core.layer], "start": core.start, "stop": core.stop, **core.use}
                for core in self.cores
            ],
        }


def check_fit(graph: Graph, read: Probes = (-1,)) -> Fit:
    """Place ``graph`` on the chip of its target, and check it against every known limit.

    ``read`` lists the layers whose spikes go to the host; None means all.
    """
    chip, cores = CHIPS[graph.target], place(graph, read)
    counters = sum(graph.layers[probe.layer].size for probe in set(graph.probes(read)))
    needs: list[tuple[str, str | None, float, int]] = [
        ("cores", None, len(cores), chip.cores),
        ("spike_counters", None, counters, chip.spike_counters),
    ]
    peaks: list[tuple[str, str | None, float, int]] = []
    for index, layer in enumerate(graph.layers):
        for limit, allowed in chip.per_core.items():
            most = max(core.use[limit] for core in cores if core.layer == index)
            needs.append((limit, layer.name, most, allowed))
        worst = layer.peaks([_extreme_inputs(layer, port) for port in layer.ports], graph.target)
        peaks += [(register, layer.name, peak, allowed) for register, peak, allowed in worst]
    return Fit(graph, cores, _breaches(needs), _breaches(peaks), counters)


def _breaches(needs: list[tuple[str, str | None, float, int]]) -> list[Breach]:
    return [
        Breach(limit, layer, None if np.isinf(needed) else int(needed), allowed, _REMEDIES[limit])
        for limit, layer, needed, allowed in needs
        if needed > allowed
    ]


def _extreme_inputs(layer: Layer, port: str) -> np.ndarray:
    """The lowest and the highest input of each neuron in one step, shaped (2, neurons)."""
    extremes = np.zeros((2, layer.size))
    for synapses in (each.expanded() for each in layer.connections_at(port)):
        signed = np.minimum(synapses.weights, 0), np.maximum(synapses.weights, 0)
        sums = [np.bincount(synapses.targets, weights, layer.size) for weights in signed]
        extremes += np.array(sums) * 2.0 ** (synapses.exponent + 1)
    return extremes
