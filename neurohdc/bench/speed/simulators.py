"""The fast backend against Lava, nengo-loihi and snnTorch, on the same graphs and input."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from ...backends import get_backend
from ...data.trip import Trip
from ...errors import BackendError, MissingExtraError
from ...graph import Graph, Spikes
from ...lava_dl.calls import call
from ...models.recipe import Recipe
from .comparison import Comparison

_VENDORS = ("lava", "nengo-loihi")
_REPEATS = 5


def simulator_speed(
    trips: Sequence[Trip], sizes: Sequence[int], steps: int
) -> Iterator[Comparison]:
    """Steps a second on one trip and on all, for a trained model with each size of encoder.

    Only stepping is timed, and the output layer is recorded. A vendor steps through one trip
    after another, so it is timed once, on the first ``steps`` steps, and must give our spikes.
    snnTorch takes all trips as one batch, so each is cut to the same length.
    """
    for size in sizes:
        model = Recipe(params={"n_neurons": size}).train(trips)
        graph = model.network.graph()
        spikes, _ = model.network.encode(model.framing.cut(trips).windows)
        inputs = {"one trip": spikes.cut(0, spikes.episodes[1]), f"{len(trips)} trips": spikes}
        ours = {name: _fast_rate(graph, some) for name, some in inputs.items()}
        for vendor in _VENDORS:
            theirs = _vendor_rate(vendor, graph, spikes.cut(0, steps))
            for name, rate in ours.items():
                yield Comparison(f"{size:,} neurons, {name}", vendor, "steps/s", rate, theirs)
        batch = _equal_episodes(spikes, steps)
        work = f"{size:,} neurons, batch of {len(batch.episodes) - 1}"
        theirs = _snntorch_rate(graph, batch)
        yield Comparison(work, "snnTorch", "steps/s", _fast_rate(graph, batch), theirs)


def _fast_rate(graph: Graph, spikes: Spikes) -> float:
    return max(get_backend().run(graph, spikes, [-1]).steps_per_second for _ in range(_REPEATS))


def _vendor_rate(name: str, graph: Graph, spikes: Spikes) -> float | None:
    try:
        backend = get_backend(name)
    except MissingExtraError:
        return None
    graph = replace(graph, target=backend.targets[0])
    run = backend.run(graph, spikes, [-1])
    if not np.array_equal(run.outputs, get_backend().run(graph, spikes, [-1]).outputs):
        raise BackendError(f"{name} and fast gave different spikes")
    return run.steps_per_second


def _snntorch_rate(graph: Graph, batch: Spikes) -> float | None:
    arguments = {"graph": graph.to_state(), "spikes": asdict(batch)}
    try:
        timed = call("neurohdc.bench.speed.snntorch_timing", "time_snntorch", None, **arguments)
    except MissingExtraError:
        return None
    return batch.steps / timed["seconds"]


def _equal_episodes(spikes: Spikes, most_steps: int) -> Spikes:
    length = min(most_steps, np.diff(spikes.episodes).min())
    rasters = [spikes.cut(start, start + length).to_raster() for start in spikes.episodes[:-1]]
    return Spikes.from_raster(np.vstack(rasters), np.arange(len(rasters) + 1) * length)
