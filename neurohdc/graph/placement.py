"""Which neurons of a graph go on which core of its chip."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Sequence

import numpy as np

from .chips import CHIPS
from .columns import WEIGHT_BITS, Columns, Load, deployed_fan_out, is_dense, keeps_kernel
from .delays import lower_delays
from .graph import Graph, Probe, Probes
from .nodes import Convolution, Layer, LifLayer

__all__ = ["OUTPUTS", "Core", "Piece", "cores_of", "deployed_fan_out", "is_dense", "place"]

OUTPUTS: Any = object()
"""As what the host reads: the graph's outputs."""

_FEWEST_INDEX_BITS, _MOST_INDEX_BITS = 6, 10
_MOST_OF_AN_IMAGE = 4095
"""Intel's compiler cuts an image into strips a power of two wide, of no more neurons than this."""
_MOST_ROUNDS = 64


@dataclass(frozen=True, eq=False)
class Piece:
    """The ``neurons`` of the layer with index ``layer`` that lie on the core number ``core``.

    They are ``start:stop`` of the layer, which if it is an image is counted strip by strip.
    ``use`` counts ``neurons``, ``input_axons``, ``output_axons``, ``synapse_bits`` and, on Loihi 2,
    ``accumulators``. Its synapses address the core's neurons with ``index_bits``.
    """

    layer: int
    start: int
    stop: int
    neurons: np.ndarray = field(repr=False)
    use: dict[str, int]
    index_bits: int
    core: int = 0


@dataclass(frozen=True, eq=False)
class Core:
    """Its ``pieces`` lie one after another. ``use`` has their sums, and its parameter sets."""

    pieces: tuple[Piece, ...]
    use: dict[str, int]


def probes_read(graph: Graph, read: Probes) -> list[Probe]:
    return sorted(set(graph.probes(graph.outputs if read is OUTPUTS else read)))


def place(graph: Graph, read: Probes = OUTPUTS) -> list[Piece]:
    """Cut each layer into pieces that a core holds, in the order of the graph.

    On Loihi 1 delays are lowered first, and pieces with room to spare share a core. Each neuron
    whose spikes the host will ``read`` takes one more output axon. It never fails: a neuron that
    no core can hold gets one of its own, which it then exceeds.
    """
    return place_as_it_is(lower_delays(graph).graph, probes_read(graph, read))


def place_as_it_is(graph: Graph, read: Sequence[Probe]) -> list[Piece]:
    """`place`, as if the chip had delays."""
    axons = {layer.name: np.zeros(layer.size, np.int64) for layer in graph.layers}
    for index, variable in read:
        axons[graph.layers[index].name] += variable == "spikes"
    cutters = [_Cutter(graph, index, axons) for index in range(len(graph.layers))]
    # Backwards, since a neuron needs an output axon for each core that listens to it. In a cycle
    # those are known only afterwards, so a layer that then has too many is cut again.
    crowded = cutters
    for again in range(_MOST_ROUNDS):
        for cutter in reversed(crowded):
            cutter.cut()
        crowded = [cutter for cutter in cutters if cutter.has_too_many_axons()]
        full_cores = sum(len(cutter.pieces) - 1 for cutter in cutters)
        if not crowded or (again and full_cores > CHIPS[graph.target].cores):
            break
    pieces = [piece for cutter in cutters for piece in cutter.finished()]
    if graph.target == "loihi1":
        return _share_cores(graph, pieces, cutters)
    return [replace(piece, core=core) for core, piece in enumerate(pieces)]


def cores_of(graph: Graph, pieces: Sequence[Piece]) -> list[Core]:
    """What `place` gave, by core. ``graph`` has its delays lowered."""
    by_core: dict[int, list[Piece]] = {}
    for piece in pieces:
        by_core.setdefault(piece.core, []).append(piece)
    return [_core(graph, by_core[core]) for core in sorted(by_core)]


def _core(graph: Graph, pieces: Sequence[Piece]) -> Core:
    use = {name: sum(piece.use[name] for piece in pieces) for name in pieces[0].use}
    if graph.target == "loihi1":
        sets = [_parameter_sets(graph.layers[piece.layer]) for piece in pieces]
        use.update({name: len(set().union(*(each[name] for each in sets))) for name in sets[0]})
    return Core(tuple(pieces), use)


def _parameter_sets(layer: Layer) -> dict[str, set[Any]]:
    assert isinstance(layer, LifLayer)
    return {
        "neuron_profiles": {(layer.current_decay, layer.voltage_decay, layer.refractory)},
        "thresholds": {layer.threshold},
        "synapse_formats": {(is_dense(each), each.exponent) for each in layer.connections},
    }


def _share_cores(graph: Graph, pieces: list[Piece], cutters: list[_Cutter]) -> list[Piece]:
    """The last piece of each layer joins the first such piece, or group of them, that has room."""
    limits = CHIPS[graph.target].per_core
    groups: dict[int, list[Piece]] = {}  # by core, as its pieces are if they share it
    placed, cores = [], 0
    for piece in pieces:
        layer, core = graph.layers[piece.layer], cores
        if piece.stop == layer.size:
            shared = cutters[piece.layer].piece(piece.start, piece.stop, _MOST_INDEX_BITS)
            core = next(
                (
                    number
                    for number, group in groups.items()
                    if _floor(graph.layers[group[0].layer]) == _floor(layer)
                    and _within(_core(graph, [*group, shared]).use, limits)
                ),
                cores,
            )
            groups.setdefault(core, []).append(replace(shared, core=core))
        placed.append(replace(piece, core=core))
        cores += core == cores
    sharing = {(p.layer, p.start): p for group in groups.values() if len(group) > 1 for p in group}
    return [sharing.get((piece.layer, piece.start), piece) for piece in placed]


def _floor(layer: Layer) -> int:
    """A core has one lowest voltage for all its neurons."""
    assert isinstance(layer, LifLayer)
    return layer.floor_exponent


def _within(use: dict[str, int], limits: dict[str, int]) -> bool:
    return all(count <= limits.get(name, count) for name, count in use.items())


class _Cutter:
    """Cuts one layer into pieces, and keeps the output ``axons`` of its sources up to date."""

    def __init__(self, graph: Graph, index: int, axons: dict[str, np.ndarray]) -> None:
        self.index, self.chip, layer = index, CHIPS[graph.target], graph.layers[index]
        self.order, self.most, self.group = _arrangement(graph, layer)
        edges = [edge for edge in graph.edges if edge.target is layer]
        self.columns = [Columns(edge.connection, self.order, graph.target) for edge in edges]
        self.own_axons, self.source_axons = axons[layer.name], [axons.get(e[0].name) for e in edges]
        self.most_axons = np.zeros(layer.size, np.int64)
        self.added = [np.zeros(0 if each is None else len(each), int) for each in self.source_axons]
        # A ring of accumulators for each port, as long as the delays' bits can count.
        delay_bits = max((each.delay_bits for each in self.columns), default=0)
        self.accumulators = len(layer.ports) << delay_bits
        self.pieces: list[Piece] = []

    def cut(self) -> None:
        # The counts that a cut goes by never fall, so that cutting again comes to an end.
        np.maximum(self.most_axons, self.own_axons, out=self.most_axons)
        for axons, added in zip(self.source_axons, self.added):
            if axons is not None:
                axons -= added
                added[:] = 0
        self.pieces, start, size = [], 0, self.most
        while start < len(self.order):
            piece, loads = self._longest(start, size)
            self.pieces.append(piece)
            start, size = piece.stop, piece.stop - piece.start
            for added, load in zip(self.added, loads):
                if len(added):
                    added[load.heard] += 1
        for axons, added in zip(self.source_axons, self.added):
            if axons is not None:
                axons += added

    def has_too_many_axons(self) -> bool:
        limit = self.chip.per_core.get("output_axons", np.inf)
        counts = (self.own_axons[piece.neurons] for piece in self.pieces)
        return any(each.max() <= limit < each.sum() for each in counts)

    def finished(self) -> list[Piece]:
        self.most_axons = self.own_axons
        for piece in self.pieces:
            piece.use["output_axons"] = int(self.own_axons[piece.neurons].sum())
        return self.pieces

    def piece(self, start: int, stop: int, index_bits: int) -> Piece:
        return self._measured(start, stop, index_bits)[0]

    def _measured(self, start: int, stop: int, index_bits: int = 0) -> tuple[Piece, list[Load]]:
        loads, neurons = [each.load(start, stop) for each in self.columns], self.order[start:stop]
        if highest := max((load.highest for load in loads), default=0):
            index_bits = max(index_bits, highest.bit_length(), _FEWEST_INDEX_BITS)
        bits = (each.bits(load, index_bits) for each, load in zip(self.columns, loads))
        use = {
            "neurons": stop - start,
            "input_axons": sum(len(load.heard) for load in loads),
            "output_axons": int(self.most_axons[neurons].sum()),
            "synapse_bits": sum(bits),
        }
        if "accumulators" in self.chip.per_core:
            use["accumulators"] = (stop - start) * self.accumulators
        return Piece(self.index, start, stop, neurons, use, index_bits), loads

    def _longest(self, start: int, guess: int) -> tuple[Piece, list[Load]]:
        """The longest run from ``start`` that a core holds: outwards from a guess, then halving."""
        best = self._measured(start, start + 1)
        # More cores cannot mend what one neuron exceeds, so its neighbours may exceed the same.
        budget = {
            name: most
            for limits in (self.chip.per_core, self.chip.filled_to)
            for name, most in limits.items()
            if best[0].use.get(name, 0) <= most
        }
        end = min(start + self.most, (start // self.group + 1) * self.group, len(self.order))
        too_far, stop, stride = end + 1, min(start + max(guess, 2), end), 1
        while best[0].stop + 1 < too_far:
            tried = self._measured(start, stop)
            if _within(tried[0].use, budget):
                best, stop = tried, stop + stride
            else:
                too_far, stop = stop, stop - stride
            stride *= 4
            if not best[0].stop < stop < too_far:
                stop = (best[0].stop + too_far) // 2
        return best


def _arrangement(graph: Graph, layer: Layer) -> tuple[np.ndarray, int, int]:
    """The order in which neurons fill cores, the most on one, and how many make a group.

    An image goes in strips across its longer side, each with all channels, since those hear the
    same input. Only if its kernels would overfill a core are its channels in several groups.
    """
    chip, order = CHIPS[graph.target], np.arange(layer.size)
    kernels = [each for each in layer.connections if isinstance(each, Convolution)]
    images = [(each.target_shape, each.channels_first) for each in kernels]
    for source, _, _, each in graph.edges if graph.target == "loihi2" else ():
        if source is layer and isinstance(each, Convolution):
            images.append((each.input_shape, each.channels_first))
    if not images:
        return order, chip.per_core["neurons"], layer.size
    shape, channels_first = images[0]
    image = np.moveaxis(order.reshape(shape), 0, 2) if channels_first else order.reshape(shape)
    image = image.swapaxes(0, 1) if image.shape[1] > image.shape[0] else image
    if graph.target == "loihi1":
        return image.ravel(), chip.per_core["neurons"], layer.size
    bits = WEIGHT_BITS * sum(k.kernel[0].size for k in kernels if keeps_kernel(k, graph.target))
    channels = int(np.clip(chip.filled_to["synapse_bits"] // max(bits, 1), 1, image.shape[2]))
    groups = np.split(image, range(channels, image.shape[2], channels), axis=2)
    line = groups[0][0].size
    width = 1 << (_MOST_OF_AN_IMAGE // line).bit_length() >> 1
    order = np.concatenate([group.ravel() for group in groups])
    return order, width * line or _MOST_OF_AN_IMAGE, groups[0].size
