"""The fast backend against other simulators, on the same graphs and input.

Only stepping is timed, and only the output is recorded. An exact peer must give our output.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from ...backends import get_backend
from ...errors import BackendError, MissingExtraError
from ...evaluation.verification import verify
from ...graph import Graph, Spikes
from ...lava_dl.calls import call
from .brian2_timing import time_brian2
from .comparison import Comparison
from .networks import TimedNetwork

_REPEATS = 5
_BATCH = 40


def simulator_speed(network: TimedNetwork, peers: Sequence[str]) -> Iterator[Comparison]:
    """Steps a second. A peer gets ``vendor_steps`` of the input, but compiled C++ all of it."""
    name, graph, spikes, steps = network
    for peer in peers:
        work, given, rate = name, spikes, _PEERS[peer]
        if peer == "snnTorch":
            work = f"{name}, batch of {_BATCH}"
            given = replace(spikes, episodes=np.linspace(0, spikes.steps, _BATCH + 1, dtype=int))
        try:
            theirs = rate(graph, given.cut(0, steps) if peer in ("lava", "nengo-loihi") else given)
        except MissingExtraError:
            theirs = None
        yield Comparison(work, peer, "steps/s", _fast_rate(graph, given), theirs)


def second_core(network: TimedNetwork) -> Comparison:
    """What all cores gain over one."""
    name, graph, spikes, _ = network
    rates = (_fast_rate(graph, spikes, jobs) for jobs in (None, 1))
    return Comparison(name, "fast on one core", "steps/s", *rates)


def _fast_rate(graph: Graph, spikes: Spikes, jobs: int | None = None) -> float:
    backend = get_backend("fast", jobs=jobs)
    return max(backend.run(graph, spikes, graph.outputs).steps_per_second for _ in range(_REPEATS))


def _vendor_rate(name: str, graph: Graph, spikes: Spikes) -> float:
    backend = get_backend(name)
    graph = replace(graph, target=backend.targets[0])
    result = verify(graph, spikes, backend, layers=graph.outputs)
    if result.mismatches:
        raise BackendError(f"{name} and fast gave different spikes")
    return result.steps_per_second


def _brian2_rate(graph: Graph, spikes: Spikes) -> float:
    raster, seconds = time_brian2(graph, spikes)
    # Its input arrives in the same step, and every other connection takes one.
    if not np.array_equal(raster, get_backend().run(replace(graph, lags=1), spikes).outputs[-1]):
        raise BackendError("brian2-loihi and fast gave different spikes")
    return spikes.steps / seconds


def _snntorch_rate(graph: Graph, batch: Spikes) -> float:
    arguments = {"graph": graph.to_state(), "spikes": asdict(batch)}
    timed = call("neurohdc.bench.speed.snntorch_timing", "time_snntorch", None, **arguments)
    return batch.steps / timed["seconds"]


_PEERS = {
    "lava": lambda graph, spikes: _vendor_rate("lava", graph, spikes),
    "nengo-loihi": lambda graph, spikes: _vendor_rate("nengo-loihi", graph, spikes),
    "brian2-loihi": _brian2_rate,
    "snnTorch": _snntorch_rate,
}
