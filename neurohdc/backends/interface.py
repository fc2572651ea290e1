"""What every backend offers. NumPy and Python 3.8 only: it travels to chip hosts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

from ..errors import GraphError, InputError
from ..graph import Graph, Probe, Probes, Spikes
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
        self, graph: Graph, spikes: Any, layers: Probes = None, progress: Progress = no_progress
    ) -> Run:
        """Record the output of ``layers`` (default: all), or their ``"NAME.voltage"`` and so on.

        Each is shaped (steps, neurons): bool for binary spikes, and otherwise int32. The input is
        `Spikes`, or an array shaped (steps, inputs).
        """
        return self._run(graph, *self._checked(graph, spikes, layers), progress)

    def count(
        self,
        graph: Graph,
        spikes: Any,
        spans: np.ndarray,
        layers: Probes = (-1,),
        progress: Progress = no_progress,
    ) -> Run:
        """Count each neuron's spikes over the rows ``start:stop`` of each span.

        The outputs are int32, shaped (spans, neurons).
        """
        spikes, probes = self._checked(graph, spikes, layers)
        probes = [Probe(probe.layer, "spikes") for probe in probes]
        return self._count(graph, spikes, _checked_spans(spans, spikes.steps), probes, progress)

    @abstractmethod
    def _run(self, graph: Graph, spikes: Spikes, probes: list[Probe], progress: Progress) -> Run:
        """`run`, with checked arguments."""

    def _count(
        self,
        graph: Graph,
        spikes: Spikes,
        spans: np.ndarray,
        probes: list[Probe],
        progress: Progress,
    ) -> Run:
        run = self._run(graph, spikes, probes, progress)
        counts = []
        for raster in run.outputs:
            before = np.zeros((len(raster) + 1, raster.shape[1]), np.int32)
            np.cumsum(raster != 0, axis=0, out=before[1:])
            counts.append(before[spans[:, 1]] - before[spans[:, 0]])
        return Run(run.backend, counts, run.steps, run.seconds)

    def _checked(self, graph: Graph, spikes: Any, layers: Probes) -> tuple[Spikes, list[Probe]]:
        if not isinstance(graph, Graph):
            given = type(graph).__name__
            raise InputError(
                f"a backend runs a Graph, such as model.network.graph(), not a {given}"
            )
        spikes = as_spikes(spikes, graph)
        if graph.target not in self.targets:
            raise GraphError(f"the {self.name} backend runs {self.targets[0]}, not {graph.target}")
        return spikes, graph.probes(layers)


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
