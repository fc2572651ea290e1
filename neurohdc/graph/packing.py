"""A pass that runs many episodes in one load of a chip, with a periodic reset between them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Sequence

import numpy as np

from .graph import Graph
from .nodes import LifLayer
from .spikes import Spikes

_MOST_STEPS_OF_A_LOAD = 2**15
"""The hosts of the vendors' tools hold a whole load's input and output in memory."""


@dataclass(frozen=True)
class Packing:
    """Episodes start ``interval`` steps apart, a power of two, with silence between them.

    Each layer is reset its entry of ``offsets`` steps after an episode's input starts, by default
    at once, unless it has a reset of its own. Spikes under way outlive a reset, and a bias
    acts ahead of the input, so the rows may differ from those of fresh loads: compare them first.

    An ``interval`` of 0 packs nothing, for the reason ``why_not``.
    """

    interval: int = 0
    offsets: Sequence[int] = ()
    why_not: str = ""

    def graph(self, graph: Graph) -> Graph:
        layers = [
            replace(layer, reset_interval=self.interval, reset_offset=offset % self.interval)
            if isinstance(layer, LifLayer) and not layer.reset_interval
            else layer
            for layer, offset in zip(graph.layers, self.offsets or [0] * len(graph.layers))
        ]
        return replace(graph, layers=layers)

    def loads(self, spikes: Spikes) -> list[tuple[int, int]]:
        """The rows ``start:stop`` of ``spikes`` that each load of the chip covers."""
        bounds = np.unique(spikes.episodes)
        bounds = np.union1d(bounds[:: self._episodes_of_a_load], bounds[-1:]).tolist()
        return list(zip(bounds, bounds[1:]))

    def spikes(self, spikes: Spikes) -> Spikes:
        """The packed input, with one episode for each load. It needs at least one row."""
        rows = self.rows(spikes)
        counts = np.zeros(rows[-1] + 2, np.int64)
        counts[rows + 1] = np.diff(spikes.offsets)
        episodes = [*(rows[start] for start, _ in self.loads(spikes)), rows[-1] + 1]
        return replace(spikes, offsets=np.cumsum(counts), episodes=np.array(episodes))

    def rows(self, spikes: Spikes) -> np.ndarray:
        """Where each row of ``spikes``, and of every layer, is in the packed run."""
        bounds = np.unique(spikes.episodes)
        moved = np.arange(len(bounds) - 1) * self.interval - bounds[:-1]
        return np.arange(spikes.steps) + np.repeat(moved, np.diff(bounds))

    @property
    def _episodes_of_a_load(self) -> int:
        return max(_MOST_STEPS_OF_A_LOAD // self.interval, 2) if self.interval else 1


def packings(graph: Graph, spikes: Spikes) -> Iterator[Packing]:
    """Those worth trying, from the shortest to one in which input has long passed through."""
    longest = int(np.diff(spikes.episodes).max())
    delays = ([np.max(each.delays) for each in layer.connections] for layer in graph.layers)
    under_way = sum(int(max(each, default=0)) + 1 for each in delays)
    interval = 1 << (longest - 1).bit_length()
    while interval < 4 * (longest + under_way):
        # All at once; each layer as the input reaches it; or early, in the silence before.
        yield from (Packing(interval, each) for each in ((), graph.lags, _early_offsets(graph)))
        interval *= 2


def _early_offsets(graph: Graph) -> tuple[int, ...]:
    """Each layer is reset so early that its last spikes arrive before later layers are reset.

    That silences even neurons that would fire on for long. A bias would charge a neuron meanwhile,
    so a layer with one is reset as the input starts.
    """
    offsets = [0] * len(graph.layers)
    for source, target, _, connection in reversed(graph.edges):
        sender, receiver = graph.index(source), graph.index(target)
        if sender < receiver and isinstance(source, LifLayer) and not source.bias.any():
            way = connection.latency + int(np.max(connection.delays))
            offsets[sender] = min(offsets[sender], offsets[receiver] - way)
    return tuple(offsets)
