"""Which episodes share a load of the chip. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..graph import Graph, LifLayer, Probe, Spikes
from ..graph.fit import setting_breaches
from ..graph.packing import Packing, packings
from .verify import compare

_MOST_IDLE_STEPS = 1024
"""For each episode, on average. A load takes about 15 s, and a step with input about 1 ms."""
_TRIAL_EPISODES = 8


def find_packing(graph: Graph, spikes: Spikes, probes: Sequence[Probe]) -> Packing:
    """The shortest packing with which the fast backend gives ``probes`` exactly the same rows."""
    bounds = np.unique(spikes.episodes)
    if len(bounds) <= 2:
        return Packing()
    for layer in graph.layers:
        if not isinstance(layer, LifLayer):
            return _unpacked(f"the {layer.kind} neurons of {layer.name!r} have no reset")
    for breach in setting_breaches(Packing(1).graph(graph)):
        return _unpacked(f"the chip cannot reset {breach.layer!r} with its {breach.limit} setting")
    why_not = f"a reset at a power of two would idle over {_MOST_IDLE_STEPS:,} steps after each"
    trial = spikes.cut(0, bounds[: _TRIAL_EPISODES + 1][-1])
    for packing in packings(graph, spikes):
        if packing.interval - spikes.steps / (len(bounds) - 1) > _MOST_IDLE_STEPS:
            break
        changed = _changed(graph, trial, probes, packing) or _changed(
            graph, spikes, probes, packing
        )
        if not changed:
            return packing
        why_not = (
            f"a periodic reset changes the rows of {changed!r}: spikes under way outlive it, "
            "or a bias or a layer's own reset makes its start differ from a fresh one"
        )
    return _unpacked(why_not)


def unpacking(
    packing: Packing, spikes: Spikes, keep: Callable[[Probe, int, np.ndarray], None]
) -> Callable[[Probe, int, np.ndarray], None]:
    """Takes the rows of the packed run, and gives ``keep`` those of ``spikes``."""
    rows = packing.rows(spikes)

    def keep_unpacked(probe: Probe, row: int, raster: np.ndarray) -> None:
        start, stop = np.searchsorted(rows, [row, row + len(raster)]).tolist()
        if start < stop:
            keep(probe, start, raster[rows[start:stop] - row])

    return keep_unpacked


def _unpacked(reason: str) -> Packing:
    return Packing(why_not=f"Each episode takes a load of the chip, since {reason}.")


def _changed(graph: Graph, spikes: Spikes, probes: Sequence[Probe], packing: Packing) -> str | None:
    """The first layer whose rows ``packing`` changes."""
    from . import get_backend  # not on a chip's host, where the folder says how to pack

    fast, packed = get_backend("fast"), packing.graph(graph)
    for start, stop in packing.loads(spikes):
        load = spikes.cut(start, stop)
        fresh = fast.run(graph, load, probes).outputs
        shared = fast.run(packed, packing.spikes(load), probes).outputs
        for index, probe in enumerate(probes):
            if compare(graph, probe, fresh[index], shared[index][packing.rows(load)]).mismatches:
                return graph.layers[probe.layer].name
    return None
