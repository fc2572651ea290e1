"""Reading a network's last layer: what each of its neurons adds up to over spans of rows."""

from dataclasses import replace

import numpy as np

from ..backends import Backend, Progress, Run, no_progress
from ..graph import Graph, Spikes, SumLayer

_VOLTAGES_AT_ONCE = 2**22


def output_sums(
    backend: Backend,
    graph: Graph,
    spikes: Spikes,
    spans: np.ndarray,
    progress: Progress = no_progress,
) -> Run:
    """A run whose one output is what a `Readout` takes, shaped (spans, neurons).

    That is the sum of a leaky `SumLayer`'s voltages, all that one without a leak gains between its
    resets, or the spikes of any other layer. A span lies within an episode.
    """
    head, bounds = graph.layers[-1], spikes.episodes
    if not isinstance(head, SumLayer):
        return backend.count(graph, spikes, spans, progress=progress)
    batches = np.unique(bounds[:-1] // (_VOLTAGES_AT_ONCE // head.size + 1), return_index=True)[1]
    sums, seconds, steps = np.zeros((len(spans), head.size), np.int64), 0.0, 0
    for start, stop in zip(bounds[batches], [*bounds[batches[1:]], spikes.steps], strict=True):
        part = spikes.cut(start, stop)

        def report(done: int, total: int, start: int = start, rows: int = part.steps) -> None:
            progress(start + done * rows // max(total, 1), spikes.steps)

        run = backend.run(graph, part, [-1], report)
        before = np.zeros((part.steps + 1, head.size), np.int64)
        before[1:] = run.outputs[0]
        if head.voltage_decay == 0:
            going_on = np.flatnonzero(~_fresh_rows(head, graph.lags[-1], part.episodes))
            before[going_on + 1] -= run.outputs[0][going_on - 1]
        np.cumsum(before, axis=0, out=before)
        own = (spans[:, 0] >= start) & (spans[:, 0] < stop)
        sums[own] = before[spans[own, 1] - start] - before[spans[own, 0] - start]
        seconds, steps = seconds + run.seconds, steps + run.steps
    return replace(run, outputs=[sums], steps=steps, seconds=seconds)


def _fresh_rows(head: SumLayer, lag: int, episodes: np.ndarray) -> np.ndarray:
    """Whether the voltage starts from nothing in each row."""
    age = np.arange(episodes[-1]) - np.repeat(episodes[:-1], np.diff(episodes))
    if not head.reset_interval:
        return age == 0
    return (age == 0) | ((age + lag) % head.reset_interval == head.reset_offset)
