"""A graph that its user steps, as in a closed loop."""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import GraphError
from ...graph import Graph, Probe
from ...graph.spikes import as_spikes
from ...storage import State, load_state, save_state
from . import kernels
from .program import loaded

_FORMAT, _VERSION = "simulation", 1


class Stepper:
    """A loaded graph on the fast backend, which keeps its state from one `step` to the next.

    Step t gives row t of every layer, exactly as a run of the whole input would.

    Examples
    --------
    >>> from neurohdc.graph import LifLayer, Synapses
    >>> layer = LifLayer("counter", Synapses.from_dense([[50]]), 250, voltage_decay=0)
    >>> simulation = Stepper(Graph("loihi2", [layer]))
    >>> [bool(simulation.step([1])[0]) for _ in range(4)]
    [False, False, True, False]
    >>> simulation.read("counter.voltage").tolist()
    [6400]
    """

    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise GraphError(
                f"a Stepper takes a Graph, as from import_graph, not a {type(graph).__name__}"
            )
        self.graph = graph
        self.steps = 0
        """Since the start or the last `reset`."""
        self._program = program = loaded(graph)
        self._state, self._operations = program.new_state(), program.operations()
        self._offsets = np.zeros(2, np.int64)
        self._sources, self._values = np.zeros((2, graph.n_inputs), np.int32)
        self._memory = program.addresses(self._state, self._offsets, self._sources, self._values)
        self._views: dict[Any, tuple[np.ndarray, np.dtype]] = {}
        self._row_shapes = {(graph.n_inputs,), *(each.shape for each in graph.inputs[:1])}
        self._output = self._view(graph.outputs[0])[0]

    def step(self, inputs: Any = None) -> np.ndarray:
        """Take one row of input, and return the row of the first output.

        ``inputs`` is an array shaped like the input, one for each input by name, or None.
        """
        row = np.asarray(inputs) if isinstance(inputs, list | tuple) else inputs
        if row is None:
            self.advance(self._sources[:0])
        elif self._is_binary_row(row):
            self.advance(np.flatnonzero(row), 1)
        else:
            by_name = isinstance(inputs, dict)
            rows = {name: [each] for name, each in inputs.items()} if by_name else [inputs]
            spikes = as_spikes(rows, self.graph)
            if spikes.steps != 1:
                raise GraphError(f"step takes one row of input, not {spikes.steps}")
            self.advance(spikes.sources, spikes.values)
        return self.read(self.graph.outputs[0])

    def advance(self, sources: np.ndarray, values: Any = None) -> np.ndarray:
        """`step` for the rising lines that spike, which are not checked. The result is a view."""
        count = self._offsets[1] = len(sources)
        self._sources[:count] = sources
        if values is not None:
            self._values[:count] = values
        self.steps = kernels.run(*self._operations, self._memory, 0, 1, self.steps, 0)
        return self._output

    def read(self, probe: int | str | Probe) -> np.ndarray:
        """A layer's output in the last step or, as ``"NAME.voltage"``, one of its variables."""
        view, dtype = self._view(probe)
        return view.astype(dtype)

    def reset(self) -> None:
        """Start again, as if the graph had just been loaded."""
        lasting = self._program.lasting
        self._state[:lasting], self.steps = self._program.loaded[:lasting], 0

    def snapshot(self) -> State:
        """A copy of all state, spikes under way included, as plain data for `restore`."""
        layers = self._program.views(self._state)
        for parts in layers.values():
            parts["pending"] = np.roll(parts["pending"], -self.steps, axis=1)
        copies = {name: {k: v.copy() for k, v in parts.items()} for name, parts in layers.items()}
        return {"steps": self.steps, "layers": copies}

    def restore(self, snapshot: State) -> None:
        """Go on from a `snapshot` of this graph."""
        views = self._program.views(self._state)
        try:
            steps = int(snapshot["steps"])
            pairs = [
                (view, np.asarray(snapshot["layers"][name][part]), part == "pending")
                for name, parts in views.items()
                for part, view in parts.items()
            ]
            fits = all((view.shape, view.dtype) == (new.shape, new.dtype) for view, new, _ in pairs)
            fits &= len(snapshot["layers"]) == len(views) and 0 <= steps < 2**62
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            raise GraphError("the snapshot is not one of this graph")
        for view, new, pending in pairs:
            view[...] = np.roll(new, steps, axis=1) if pending else new
        self.steps = steps

    def save(self, path: str | Path) -> None:
        """Write the graph and a `snapshot` atomically."""
        state = {"graph": self.graph.to_state(), "snapshot": self.snapshot()}
        save_state(path, _FORMAT, _VERSION, state)

    @classmethod
    def load(cls, path: str | Path) -> "Stepper":
        """Go on from a file written by `save`."""

        def build(state: State) -> Stepper:
            simulation = cls(Graph.from_state(state["graph"]))
            simulation.restore(state["snapshot"])
            return simulation

        return load_state(path, _FORMAT, _VERSION, build)

    def _is_binary_row(self, row: Any) -> bool:
        """The usual input, for which the general checks would take longer than the step."""
        if not (isinstance(row, np.ndarray) and row.shape in self._row_shapes):
            return False
        if row.size != self.graph.n_inputs or row.dtype.kind not in "biuf":
            return False
        return row.dtype == bool or np.count_nonzero(row) == np.count_nonzero(row == 1)

    def _view(self, wanted: int | str | Probe) -> tuple[np.ndarray, np.dtype]:
        if wanted not in self._views:
            (probe,) = self.graph.probes([wanted])
            layer = self.graph.layers[probe.layer]
            view = self._state[self._program.words(probe)].reshape(layer.shape)
            self._views[wanted] = view, layer.dtype(probe.variable)
        return self._views[wanted]
