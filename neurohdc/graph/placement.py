"""Which neurons of a graph go on which core of its chip."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .graph import Graph, Probes
from .nodes import Synapses

DENSE_FROM = 0.9
"""Synapses that list this share of their matrix are deployed whole, without indices."""

# Loihi 1 keeps each axon's synapses in blocks with a header, each padded to whole words.
# Loihi 2's layout is unpublished. With an index on every synapse, dense or not, the same blocks
# come to 0-33% more words than Intel's compiler logs for the dense layers of Oxford and PilotNet.
_LOIHI2_INDEX_BITS = 12
_WEIGHT_BITS = 8
_FEWEST_INDEX_BITS = 6
_SYNAPSES_PER_BLOCK = 64
_HEADER_BITS = 10
_WORD_BITS = 64


@dataclass(frozen=True)
class Chip:
    """What a chip holds. ``per_core`` lacks the limits that Intel has not published.

    Cores are filled to ``filled_to``, where that is below a limit. Each synapse has at least
    ``index_bits`` beside its weight. Each neuron that the host reads takes a spike counter.
    """

    name: str
    cores: int
    per_core: dict[str, int]
    unpublished: tuple[str, ...] = ()
    filled_to: dict[str, int] = field(default_factory=dict)
    index_bits: int = 0
    spike_counters: int = 3 * 900  # on the embedded cores


CHIPS = {
    "loihi1": Chip(
        "Loihi 1",
        128,
        {"neurons": 1024, "input_axons": 4096, "output_axons": 4096, "synapse_bits": 2**20},
    ),
    # Sources give 120 or 128 usable cores.
    "loihi2": Chip(
        "Loihi 2",
        120,
        {"neurons": 8192, "synapse_bits": 12_000 * _WORD_BITS},
        unpublished=(
            "input and output axons per core",
            "parameter sets per core",
            "the layout of synapse memory (ours is fitted to the logs of Intel's compiler)",
            "how neurons, axons and synapses share a core's 192 KB",
        ),
        # Intel's compiler splits a layer evenly, in coarse steps. Its fullest core had 8,064 words.
        filled_to={"synapse_bits": 8192 * _WORD_BITS},
        index_bits=_LOIHI2_INDEX_BITS,
    ),
}


@dataclass(frozen=True)
class Core:
    """A core that holds the neurons ``start:stop`` of the layer with index ``layer``.

    ``use`` counts its ``neurons``, ``input_axons``, ``output_axons`` and ``synapse_bits``.
    """

    layer: int
    start: int
    stop: int
    use: dict[str, int]


def is_dense(synapses: Synapses) -> bool:
    """Whether both chips get the whole matrix, with zeros for the synapses that are not listed."""
    return len(synapses.targets) >= DENSE_FROM * synapses.n_sources * synapses.n_targets


def deployed_fan_out(synapses: Synapses) -> np.ndarray:
    """Synaptic operations that a spike of each source costs, with a dense matrix's zeros."""
    if is_dense(synapses):
        return np.full(synapses.n_sources, synapses.n_targets)
    return synapses.fan_out


def place(graph: Graph, read: Probes = (-1,)) -> list[Core]:
    """Fill cores with consecutive neurons, one layer to a core, in the order of the graph.

    Each neuron of the layers that the host will ``read`` takes one more output axon.
    It never fails: a neuron that no core can hold gets one of its own, which it then exceeds.
    """
    chip, read = CHIPS[graph.target], [probe.layer for probe in graph.probes(read)]
    cores: list[Core] = []
    output_axons = np.zeros(graph.layers[-1].size, np.int64)
    # Backwards, since a neuron needs one output axon for each core that listens to it.
    for index, layer in reversed(list(enumerate(graph.layers))):
        output_axons += index in read
        columns = [_Columns(each.expanded(), chip) for each in layer.connections]
        placed = [_fill_core(chip, index, 0, columns, output_axons)]
        while placed[-1].stop < layer.size:
            placed.append(_fill_core(chip, index, placed[-1].stop, columns, output_axons))
        output_axons = np.zeros(layer.synapses.n_sources, np.int64)
        for core in placed:
            for part in columns:
                output_axons += part.rows(core.start, core.stop)[0] > 0
        cores = placed + cores
    return cores


class _Columns:
    """Synapses in the order of their targets."""

    def __init__(self, synapses: Synapses, chip: Chip) -> None:
        self.n_sources, self.index_bits = synapses.n_sources, chip.index_bits
        self.dense = is_dense(synapses)
        if not self.dense:
            order = np.argsort(synapses.targets, kind="stable")
            self.sources, self.targets = synapses.sources[order], synapses.targets[order]
            self.offsets = np.searchsorted(self.targets, np.arange(synapses.n_targets + 1))

    def rows(self, start: int, stop: int) -> tuple[np.ndarray, int]:
        """How many synapses each source has on neurons ``start:stop``, and the bits of one."""
        if self.dense:
            return np.full(self.n_sources, stop - start), _WEIGHT_BITS + self.index_bits
        first, last = self.offsets[start], self.offsets[stop]
        highest = int(self.targets[last - 1]) - start if last > first else 0
        index_bits = max(highest.bit_length(), _FEWEST_INDEX_BITS) if highest else 0
        lengths = np.bincount(self.sources[first:last], minlength=self.n_sources)
        return lengths, _WEIGHT_BITS + max(index_bits, self.index_bits)


def _fill_core(
    chip: Chip, layer: int, start: int, columns: list[_Columns], output_axons: np.ndarray
) -> Core:
    """The longest run of neurons from ``start`` that a core holds, found by bisection."""

    def core_until(stop: int) -> Core:
        rows = [part.rows(start, stop) for part in columns]
        use = {
            "neurons": stop - start,
            "input_axons": sum(int(np.count_nonzero(lengths)) for lengths, _ in rows),
            "output_axons": int(output_axons[start:stop].sum()),
            "synapse_bits": sum(_memory_bits(lengths, bits) for lengths, bits in rows),
        }
        return Core(layer, start, stop, use)

    best = core_until(start + 1)
    # More cores cannot mend what one neuron exceeds, so its neighbours may exceed the same.
    budget = {name: limit for name, limit in chip.per_core.items() if best.use[name] <= limit}
    budget.update({name: most for name, most in chip.filled_to.items() if best.use[name] <= most})
    too_far = min(start + chip.per_core["neurons"], len(output_axons)) + 1
    while best.stop + 1 < too_far:
        core = core_until((best.stop + too_far) // 2)
        if all(core.use[name] <= most for name, most in budget.items()):
            best = core
        else:
            too_far = core.stop
    return best


def _memory_bits(lengths: np.ndarray, synapse_bits: int) -> int:
    def block_bits(synapses: np.ndarray | int) -> np.ndarray | int:
        return -(-(synapses * synapse_bits + _HEADER_BITS) // _WORD_BITS) * _WORD_BITS

    full_blocks, rest = np.divmod(lengths, _SYNAPSES_PER_BLOCK)
    return int(
        np.sum(full_blocks * block_bits(_SYNAPSES_PER_BLOCK) + block_bits(rest) * (rest > 0))
    )
