"""Our own simulator: exact for both targets, event-driven, vectorised and threaded.

A graph is feed-forward, so each layer runs through a block of steps before the next one starts.
That keeps one layer's weights and state in the cache. Episodes are shared among the cores.
"""

from __future__ import annotations

import copy
import itertools
import time
from typing import Any, Callable
from weakref import WeakKeyDictionary

import numpy as np

from ..graph import Graph, Layer, LifLayer, Spikes
from ..graph.nodes import INPUT_SHIFT, MAX_DECAY
from ..parallel import thread_map, worker_count
from . import fast_kernels as kernels
from .interface import Backend, Progress, Run

_BLOCK_VALUES = 2**18
_MOST_COLUMNS_TO_GATHER = 32
_STEPS_WORTH_A_THREAD = 2**11
_MOST_STEPS_IN_A_TASK = 2**16

_Recorder = Callable[[int, "list[np.ndarray]"], None]


class _Stepper:
    """One layer's weights, laid out for the kernels, and its state."""

    def __init__(self, layer: Layer, target: str, follows_layer: bool) -> None:
        self.size = layer.size
        self.state = np.zeros((3, layer.size), np.int32)
        weights = layer.synapses.to_dense()
        scale = 2 << layer.synapses.exponent
        self.update: Any
        self.dtype: np.dtype
        if isinstance(layer, LifLayer):
            self.update, self.dtype = kernels.step_lif, np.dtype(bool)
            self.constants = layer.bias << layer.bias_exponent
            settings = [
                target == "loihi1",
                scale << INPUT_SHIFT,
                MAX_DECAY - layer.current_decay,
                MAX_DECAY + 1 - layer.voltage_decay,
                layer.threshold << INPUT_SHIFT,
                1 - 2**layer.floor_exponent,
                layer.refractory - 1,
            ]
        else:
            self.update, self.dtype = kernels.step_resonators, np.dtype(np.int32)
            self.constants = np.stack([layer.cos, layer.sin])
            settings = [scale, 2 << layer.imaginary.exponent, layer.threshold]
            weights = np.hstack([weights, layer.imaginary.to_dense()])
        self.settings = np.array(settings, np.int32)
        self.width = weights.shape[1]
        self.gathers = follows_layer and self.width <= _MOST_COLUMNS_TO_GATHER
        self.weights = np.ascontiguousarray(weights.T) if self.gathers else weights

    def from_list(self, offsets: np.ndarray, sources: np.ndarray) -> np.ndarray:
        sums = np.empty((len(offsets) - 1, self.width), np.int32)
        kernels.sum_rows(self.weights, offsets, sources, sums)
        return self.from_sums(sums)

    def from_raster(self, raster: np.ndarray) -> np.ndarray:
        if not self.gathers:
            return self.from_list(*kernels.list_spikes(raster.view(np.uint8)))
        sums = np.empty((len(raster), self.width), np.int32)
        kernels.sum_columns(self.weights, raster.view(np.uint8), sums)
        return self.from_sums(sums)

    def from_sums(self, sums: np.ndarray) -> np.ndarray:
        raster = np.empty((len(sums), self.size), self.dtype)
        self.update(sums, self.state, self.constants, self.settings, raster)
        return raster


class Simulation:
    """A loaded graph that keeps its state from one call of `advance` to the next."""

    def __init__(self, graph: Graph) -> None:
        self._steppers = [
            _Stepper(layer, graph.target, index > 0) for index, layer in enumerate(graph.layers)
        ]
        # Until the first input reaches it, each layer runs on its bias and on earlier layers'.
        for first in reversed(range(len(self._steppers))):
            idle = self._steppers[first]
            self._propagate(idle.from_sums(np.zeros((1, idle.width), np.int32)), first + 1)
        self._loaded = [stepper.state.copy() for stepper in self._steppers]

    def advance(self, offsets: np.ndarray, sources: np.ndarray) -> list[np.ndarray]:
        """Each layer's answer to some rows of `Spikes`. The sources are not checked."""
        return self._propagate(self._steppers[0].from_list(offsets, sources), 1)

    def reset(self) -> None:
        """Start a new episode."""
        for stepper, state in zip(self._steppers, self._loaded):
            stepper.state = state.copy()

    def fork(self) -> Simulation:
        """A fresh simulation that shares these weights."""
        twin = copy.copy(self)
        twin._steppers = [copy.copy(stepper) for stepper in self._steppers]
        twin.reset()
        return twin

    def _propagate(self, raster: np.ndarray, next_layer: int) -> list[np.ndarray]:
        rasters = [raster]
        for stepper in self._steppers[next_layer:]:
            rasters.append(stepper.from_raster(rasters[-1]))
        return rasters


_LOADED: WeakKeyDictionary[Graph, Simulation] = WeakKeyDictionary()
"""Laying out the weights takes longer than a short run, so it is done once for each graph."""


class FastBackend(Backend):
    """Runs on ``jobs`` threads; by default on every core."""

    name = "fast"
    targets = ("loihi2", "loihi1")

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs

    def _run(self, graph: Graph, spikes: Spikes, layers: list[int], progress: Progress) -> Run:
        outputs = [
            np.empty((spikes.steps, layer.size), bool if isinstance(layer, LifLayer) else np.int32)
            for layer in (graph.layers[index] for index in layers)
        ]

        def record(row: int, rasters: list[np.ndarray]) -> None:
            for output, layer in zip(outputs, layers):
                output[row : row + len(rasters[layer])] = rasters[layer]

        return Run(self.name, outputs, spikes.steps, self._step(graph, spikes, record, progress))

    def _count(
        self, graph: Graph, spikes: Spikes, spans: np.ndarray, layers: list[int], progress: Progress
    ) -> Run:
        # Rasters are never kept. Episode bounds are edges too, so that no two threads share a bin.
        edges = np.union1d(spans, spikes.episodes)
        totals = [np.zeros((len(edges), graph.layers[layer].size), np.int32) for layer in layers]

        def record(row: int, rasters: list[np.ndarray]) -> None:
            for total, layer in zip(totals, layers):
                kernels.add_to_bins(rasters[layer], row, edges, total[1:])

        seconds = self._step(graph, spikes, record, progress)
        starts, stops = np.searchsorted(edges, spans).T
        counts = [kernels.sum_bins(total, starts, stops) for total in totals]
        return Run(self.name, counts, spikes.steps, seconds)

    def _step(self, graph: Graph, spikes: Spikes, record: _Recorder, progress: Progress) -> float:
        """Run every episode, and return the seconds that it took."""
        if graph not in _LOADED:
            _LOADED[graph] = Simulation(graph)
        loaded = _LOADED[graph]
        block = max(_BLOCK_VALUES // max(layer.size for layer in graph.layers), 1)
        # No steps, but it loads the kernels before the clock starts.
        record(0, loaded.advance(spikes.offsets[:1], spikes.sources))
        tasks = _share_out(spikes.episodes, worker_count(self.jobs))
        finished = itertools.count(1)

        def run_episodes(bounds: list[int]) -> None:
            simulation = loaded.fork()
            for start, stop in zip(bounds, bounds[1:]):
                for row in range(start, stop, block):
                    offsets = spikes.offsets[row : min(row + block, stop) + 1]
                    record(row, simulation.advance(offsets, spikes.sources))
                simulation.reset()
            progress(next(finished), len(tasks))

        started = time.perf_counter()
        thread_map(run_episodes, tasks, self.jobs)
        return time.perf_counter() - started


def _share_out(episodes: np.ndarray, workers: int) -> list[list[int]]:
    """The bounds of consecutive episodes, in tasks of about equal length."""
    length = np.clip(episodes[-1] // (8 * workers), _STEPS_WORTH_A_THREAD, _MOST_STEPS_IN_A_TASK)
    cuts = np.union1d(np.unique(episodes // length, return_index=True)[1], len(episodes) - 1)
    return [episodes[first : last + 1].tolist() for first, last in zip(cuts, cuts[1:])]
