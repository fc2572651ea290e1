"""Our own simulator: exact for both targets, event-driven, vectorised and threaded.

Many episodes are shared among the cores. One episode of a large graph is run by a team of threads,
each of which takes some of the neurons of every layer.
"""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ...graph import Graph, Probe, Spikes
from ...parallel import thread_map, worker_count
from ..interface import Backend, Progress, Run
from . import kernels
from .program import Program, loaded
from .stepper import Stepper

__all__ = ["FastBackend", "Stepper"]

# Work is counted in neuron updates, which take about a third of a nanosecond.
_SYNAPSES_FOR_AN_UPDATE = 64
_WORK_OF_ANY_STEP = 300
# Between distant cores, each stage of a step costs a team most of a microsecond.
_WORK_FOR_A_TEAM_MEMBER = 2**14
_WORK_FOR_A_THREAD = 2**21
_WORK_BETWEEN_REPORTS = 2**28

_WORK: WeakKeyDictionary[Graph, int] = WeakKeyDictionary()


class FastBackend(Backend):
    """Runs on ``jobs`` threads; by default on every core."""

    name = "fast"
    targets = ("loihi2", "loihi1")

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs

    def _run(self, graph: Graph, spikes: Spikes, probes: list[Probe], progress: Progress) -> Run:
        layers = [(graph.layers[index], variable) for index, variable in probes]
        outputs = [np.empty((spikes.steps, each.size), each.dtype(name)) for each, name in layers]
        seconds = self._step(graph, _Recording(spikes, probes, outputs), progress)
        return Run(self.name, outputs, spikes.steps, seconds)

    def _count(
        self,
        graph: Graph,
        spikes: Spikes,
        spans: np.ndarray,
        probes: list[Probe],
        progress: Progress,
    ) -> Run:
        # Rasters are never kept. Episode bounds are edges too, so that no two threads share a bin.
        edges = np.union1d(spans, spikes.episodes)
        totals = [np.zeros((len(edges), graph.layers[index].size), np.int32) for index, _ in probes]
        bins = np.repeat(np.arange(1, len(edges), dtype=np.int64), np.diff(edges))
        seconds = self._step(graph, _Recording(spikes, probes, totals, bins), progress)
        starts, stops = np.searchsorted(edges, spans).T
        counts = [kernels.sum_bins(total, starts, stops) for total in totals]
        return Run(self.name, counts, spikes.steps, seconds)

    def _step(self, graph: Graph, recording: "_Recording", progress: Progress) -> float:
        """Run every episode, and return the seconds that it took."""
        if graph not in _WORK:
            synapses = sum(int(edge.connection.fan_out.sum()) for edge in graph.edges)
            neurons = sum(layer.size for layer in graph.layers)
            _WORK[graph] = _WORK_OF_ANY_STEP + neurons + synapses // _SYNAPSES_FOR_AN_UPDATE
        work, workers = _WORK[graph], worker_count(self.jobs)
        episodes, steps = np.unique(recording.spikes.episodes), recording.spikes.steps
        most_rows = max(_WORK_BETWEEN_REPORTS // work, 1)
        tasks = _share_out(
            episodes, min(max(steps // (8 * workers), _WORK_FOR_A_THREAD // work, 1), most_rows)
        )
        parts = int(np.clip(work // _WORK_FOR_A_TEAM_MEMBER, 1, workers))
        program = loaded(graph, parts if len(tasks) < parts else 1)
        program.operations(recording.probes, recording.bins is not None)
        done = [0] * len(tasks)

        def run_task(index: int) -> None:
            def report(rows: int) -> None:
                done[index] += rows
                progress(sum(done), steps)

            run = recording.run_alone if program.parts == 1 else recording.run_as_team
            run(program, tasks[index], most_rows, report)

        started = time.perf_counter()
        thread_map(run_task, range(len(tasks)), workers if program.parts == 1 else 1)
        return time.perf_counter() - started


@dataclass(frozen=True)
class _Recording:
    """A probe's values go to the same row of its output, or are counted in that row's bin."""

    spikes: Spikes
    probes: list[Probe]
    outputs: list[np.ndarray]
    bins: np.ndarray | None = None

    def run_alone(
        self, program: Program, episodes: np.ndarray, rows: int, report: Callable[[int], None]
    ) -> None:
        state, clock = program.new_state(), 0
        for start in range(episodes[0], episodes[-1], rows):
            stop = min(start + rows, episodes[-1])
            resets = episodes[np.searchsorted(episodes, start) :]
            clock = self._advance(program, state, start, stop, clock, episodes=resets)
            report(stop - start)

    def run_as_team(
        self, program: Program, episodes: np.ndarray, rows: int, report: Callable[[int], None]
    ) -> None:
        for first, last in itertools.pairwise(episodes.tolist()):
            state = program.new_state()
            for start in range(first, last, rows):
                stop = min(start + rows, last)
                self._advance(program, state, start, stop, start - first, team=program.new_team())
                report(stop - start)

    def _advance(
        self,
        program: Program,
        state: np.ndarray,
        start: int,
        stop: int,
        clock: int,
        **more: np.ndarray,
    ) -> int:
        spikes, members = self.spikes, range(program.parts)
        outputs = np.array([output.ctypes.data for output in self.outputs], np.int64)
        rows = spikes.offsets, spikes.sources, spikes.values
        memory = program.addresses(state, *rows, bins=self.bins, destinations=outputs, **more)
        table = program.operations(self.probes, self.bins is not None)
        span = int(start), int(stop), clock
        return thread_map(
            lambda own: kernels.run(*table, memory, *span, own), members, len(members)
        )[0]


def _share_out(episodes: np.ndarray, length: int) -> list[np.ndarray]:
    """The bounds of consecutive episodes, in tasks of about ``length`` rows."""
    cuts = np.union1d(np.unique(episodes // length, return_index=True)[1], len(episodes) - 1)
    return [episodes[first : last + 1] for first, last in itertools.pairwise(cuts)]
