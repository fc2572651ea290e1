"""What every backend offers. NumPy and Python 3.8 only: it travels to chip hosts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Callable, Sequence

import numpy as np

from ..errors import GraphError, InputError
from ..graph import Graph, Spikes
from ..graph.placement import layer_indices
from ..graph.spikes import as_spikes
from .hardware import ChipReading

Progress = Callable[[int, int], None]
"""Told how much of how much work is done."""


def no_progress(done: int, total: int) -> None:
    pass


@dataclass(frozen=True, eq=False)
class Run:
    """What a backend recorded.

    ``outputs`` has one array for each layer that was asked for. ``seconds`` is the measured time
    of stepping alone, without start-up. ``backend`` names what really ran. ``chip`` holds the
    readings of a chip's probes.
    """

    backend: str
    outputs: list[np.ndarray]
    steps: int
    seconds: float
    chip: ChipReading | None = None

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds


class Backend(ABC):
    """Runs graphs exactly as `neurohdc.graph.nodes` says."""

    name: str
    targets: tuple[str, ...]
    """The targets that it runs, the preferred one first."""

    def run(
        self,
        graph: Graph,
        spikes: Spikes | np.ndarray,
        layers: Sequence[int] | None = None,
        progress: Progress = no_progress,
    ) -> Run:
        """Record the rasters of ``layers`` (default: all), each shaped (steps, neurons).

        They are bool for LIF layers, and int32 for the graded spikes of resonators. The input is
        `Spikes`, or one episode as an array of 0 and 1 shaped (steps, inputs).
        """
        spikes, layers = self._checked(graph, spikes, layers)
        return self._run(graph, spikes, layers, progress)

    def count(
        self,
        graph: Graph,
        spikes: Spikes | np.ndarray,
        spans: np.ndarray,
        layers: Sequence[int] | None = (-1,),
        progress: Progress = no_progress,
    ) -> Run:
        """Count each neuron's spikes over the rows ``start:stop`` of each span.

        The outputs are int32, shaped (spans, neurons).
        """
        spikes, layers = self._checked(graph, spikes, layers)
        return self._count(graph, spikes, _checked_spans(spans, spikes.steps), layers, progress)

    @abstractmethod
    def _run(self, graph: Graph, spikes: Spikes, layers: list[int], progress: Progress) -> Run:
        """`run`, with checked arguments and layer indices from 0."""

    def _count(
        self, graph: Graph, spikes: Spikes, spans: np.ndarray, layers: list[int], progress: Progress
    ) -> Run:
        run = self._run(graph, spikes, layers, progress)
        counts = []
        for raster in run.outputs:
            before = np.zeros((len(raster) + 1, raster.shape[1]), np.int32)
            np.cumsum(raster != 0, axis=0, out=before[1:])
            counts.append(before[spans[:, 1]] - before[spans[:, 0]])
        return Run(run.backend, counts, run.steps, run.seconds)

    def _checked(
        self, graph: Graph, spikes: Spikes | np.ndarray, layers: Sequence[int] | None
    ) -> tuple[Spikes, list[int]]:
        if not isinstance(graph, Graph):
            kind = type(graph).__name__
            raise InputError(f"a backend runs a Graph, such as model.network.graph(), not a {kind}")
        spikes = as_spikes(spikes)
        if graph.target not in self.targets:
            raise GraphError(f"the {self.name} backend runs {self.targets[0]}, not {graph.target}")
        if spikes.n_sources != graph.n_inputs:
            raise GraphError(f"the graph has {graph.n_inputs} inputs, not {spikes.n_sources}")
        return spikes, layer_indices(graph, layers)


def _checked_spans(spans: np.ndarray, steps: int) -> np.ndarray:
    form = "spans must be pairs of integers (start, stop), shaped (spans, 2)"
    try:
        spans = np.asarray(spans)
    except ValueError as error:
        raise InputError(form) from error
    if spans.shape in ((0,), (0, 2)):
        return np.zeros((0, 2), np.int64)
    if spans.shape[1:] != (2,) or spans.dtype.kind not in "iu":
        raise InputError(f"{form}, not {spans.dtype} shaped {spans.shape}")
    starts, stops = spans.T
    wrong = spans[(starts < 0) | (stops < starts) | (stops > steps)]
    if len(wrong):
        raise InputError(
            f"the span {tuple(wrong[0].tolist())} must have 0 <= start <= stop <= {steps}, "
            "the steps of the input"
        )
    return spans.astype(np.int64, copy=False)
