"""Whether a graph fits its chip, and whether any input could overflow its registers."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Iterator, Sequence

import numpy as np

from ..errors import GraphError
from .nodes import (
    ACCUMULATOR_BITS,
    DECAY_BITS,
    INPUT_SHIFT,
    ROTATION_BITS,
    STATE_BITS,
    Graph,
    LifLayer,
    ResonatorLayer,
    Synapses,
)
from .placement import CHIPS, Chip, Core, layer_indices, place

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


def check_fit(graph: Graph, read: Sequence[int] | None = (-1,)) -> Fit:
    """Place ``graph`` on the chip of its target, and check it against every known limit.

    ``read`` lists the layers whose spikes go to the host; None means all.
    """
    chip, cores = CHIPS[graph.target], place(graph, read)
    counters = sum(graph.layers[index].size for index in set(layer_indices(graph, read)))
    needs: list[tuple[str, str | None, float, int]] = [
        ("cores", None, len(cores), chip.cores),
        ("spike_counters", None, counters, chip.spike_counters),
    ]
    peaks: list[tuple[str, str | None, float, int]] = []
    for index, layer in enumerate(graph.layers):
        for limit, allowed in chip.per_core.items():
            most = max(core.use[limit] for core in cores if core.layer == index)
            needs.append((limit, layer.name, most, allowed))
        worst = (
            _lif_peaks(layer, graph.target)
            if isinstance(layer, LifLayer)
            else _resonator_peaks(layer)
        )
        peaks += [(register, layer.name, peak, allowed) for register, peak, allowed in worst]
    return Fit(graph, cores, _breaches(needs), _breaches(peaks), counters)


def _breaches(needs: list[tuple[str, str | None, float, int]]) -> list[Breach]:
    return [
        Breach(limit, layer, None if np.isinf(needed) else int(needed), allowed, _REMEDIES[limit])
        for limit, layer, needed, allowed in needs
        if needed > allowed
    ]


def _extreme_inputs(synapses: Synapses) -> np.ndarray:
    """The lowest and the highest input of each neuron in one step, shaped (2, neurons)."""
    signed = np.minimum(synapses.weights, 0), np.maximum(synapses.weights, 0)
    sums = [np.bincount(synapses.targets, weights, synapses.n_targets) for weights in signed]
    return np.array(sums) * 2 * 2**synapses.exponent


def _lif_peaks(layer: LifLayer, target: str) -> Iterator[tuple[str, float, int]]:
    """The voltage is left out: it saturates, and does not wrap."""
    inputs = _extreme_inputs(layer.synapses) * 2**INPUT_SHIFT
    yield "accumulator", np.abs(inputs).max(), 2**ACCUMULATOR_BITS - 1
    currents = inputs * 2**DECAY_BITS / (layer.current_decay + 1)
    if target == "loihi1":
        currents = np.vstack([currents, currents + layer.bias * 2**layer.bias_exponent])
    yield "current", np.abs(currents).max(), 2**STATE_BITS - 1


def _resonator_peaks(layer: ResonatorLayer) -> Iterator[tuple[str, float, int]]:
    real, imaginary = (
        np.abs(_extreme_inputs(synapses)).max(axis=0)
        for synapses in (layer.synapses, layer.imaginary)
    )
    rounding = 2  # each part adds two products that were rounded down
    drive = np.hypot(real + rounding, imaginary + rounding)
    leak = np.maximum(1 - np.hypot(layer.cos, layer.sin) / 2**ROTATION_BITS, 0)
    with np.errstate(divide="ignore"):
        # Above this, a state times a rotation coefficient leaves Lava's 32 bits.
        yield "resonator_state", (drive / leak).max(), 2 ** (31 - ROTATION_BITS) - 1
