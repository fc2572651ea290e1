"""Run any network on input spikes, and record what its neurons do."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..backends import Backend, Progress, get_backend, no_progress
from ..exchange.importing import import_network
from ..graph import Graph, Probes, Spikes
from ..graph.spikes import input_spikes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """What `simulate` recorded. ``result["NAME"]`` or ``result["NAME.voltage"]`` gives an array.

    Arrays are shaped (steps, neurons...), or (cases, steps, neurons...) if the input was.

    Attributes
    ----------
    recorded
        By ``"NAME.VARIABLE"``: the graph's outputs, and then whatever else was asked for.
    backend
        What really ran.
    steps, seconds
        Over all cases, and the measured time of stepping alone.
    cases
        None unless the input had an axis of cases.
    """

    graph: Graph
    recorded: dict[str, np.ndarray]
    backend: str
    steps: int
    seconds: float
    cases: int | None = None

    def __getitem__(self, probe: int | str) -> np.ndarray:
        name = self.graph.probe_name(self.graph.probes([probe])[0])
        if name not in self.recorded:
            raise KeyError(f"{name} was not recorded; give simulate record=[{name!r}]")
        return self.recorded[name]

    @property
    def output(self) -> np.ndarray:
        """The spikes of the graph's first output, or its voltage if it only sums."""
        return self[self.graph.outputs[0]]

    @property
    def outputs(self) -> dict[str, np.ndarray]:
        return {name: self[name] for name in self.graph.outputs}

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds if self.steps else 0.0

    @property
    def spikes(self) -> int:
        """How many were recorded."""
        rasters = (rows for name, rows in self.recorded.items() if name.endswith(".spikes"))
        return int(sum(map(np.count_nonzero, rasters)))

    def plot(self, path: str | Path | None = None, case: int = 0) -> "Figure":
        """Draw what was recorded in one case. A ``path`` gets it as PNG, SVG or PDF."""
        from .plot import plot_result

        return plot_result(self, path, case)


def simulate(
    graph: Any,
    inputs: Any,
    backend: str | Backend = "fast",
    record: Probes = (),
    progress: Progress = no_progress,
    **options: Any,
) -> SimulationResult:
    """Run ``graph`` on ``inputs``. A vendor's backend runs it on its own target.

    Parameters
    ----------
    graph
        Whatever `import_graph` takes, with its ``options``.
    inputs
        Spikes shaped (steps, lines...) or (cases, steps, lines...); such an array for each input,
        by name; `Spikes`; or a number of silent steps. Each case starts from a fresh state.
    record
        What to record beside the outputs: a layer's name, or ``"NAME.current"`` or
        ``"NAME.voltage"``. None records the output of every layer.

    Examples
    --------
    >>> from neurohdc.graph import LifLayer, Synapses
    >>> layer = LifLayer("counter", Synapses.from_dense([[50]]), 250, voltage_decay=0)
    >>> run = simulate(Graph("loihi2", [layer]), np.ones((4, 1)), record=["counter.voltage"])
    >>> run.output[:, 0].tolist(), run["counter.voltage"][:, 0].tolist()
    ([False, False, True, False], [6400, 12800, 0, 6400])
    """
    backend = get_backend(backend)
    if len(backend.targets) == 1:
        options.setdefault("target", backend.targets[0])
    imported = import_network(graph, inputs, **options).announced()
    spikes, leading = input_spikes(imported.encode(inputs), imported.graph)
    return run_spikes(imported.graph, spikes, leading, backend, record, progress)


def run_spikes(
    graph: Graph,
    spikes: Spikes,
    leading: tuple[int, ...],
    backend: Backend,
    record: Probes,
    progress: Progress,
) -> SimulationResult:
    """`simulate`, on what `input_spikes` has made."""
    probes = list(dict.fromkeys([*graph.probes(graph.outputs), *graph.probes(record)]))
    run = backend.run(graph, spikes, probes, progress)
    recorded = {
        graph.probe_name(probe): rows.reshape(*leading, *graph.layers[probe.layer].shape)
        for probe, rows in zip(probes, run.outputs, strict=True)
    }
    cases = leading[0] if len(leading) > 1 else None
    return SimulationResult(graph, recorded, run.backend, run.steps, run.seconds, cases)
