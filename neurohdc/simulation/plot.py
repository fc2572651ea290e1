"""Rasters and traces of what a simulation recorded. They need no screen."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..errors import InputError
from ..graph import Layer, LifLayer
from ..graph.limits import INPUT_SHIFT
from ..storage import atomic_write

if TYPE_CHECKING:
    from .run import SimulationResult

PICTURES = (".png", ".svg", ".pdf")

_MOST_PANELS = 24
_MOST_TRACES = 10
_MOST_MARKS = 20_000
_ROWS, _COLUMNS = 160, 800  # about the pixels of a panel


def plot_result(result: "SimulationResult", path: str | Path | None, case: int) -> Figure:
    """One panel for each probe, in the order of the layers."""
    if path is not None and Path(path).suffix.lower() not in PICTURES:
        raise InputError(f"{path}: must end in {', '.join(PICTURES)}")
    if not result.steps or case not in range(result.cases or 1):
        raise InputError(f"there is no step of a case {case} to draw")
    graph = result.graph
    probes = sorted(graph.probes(list(result.recorded)), key=lambda probe: probe.layer)
    shown = probes[-_MOST_PANELS:]
    figure = Figure(figsize=(9, 0.9 + 1.7 * len(shown)), layout="constrained")
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for panel, probe in zip(panels, shown, strict=True):
        layer, rows = graph.layers[probe.layer], result.recorded[graph.probe_name(probe)]
        rows = (rows if result.cases is None else rows[case]).reshape(-1, layer.size)
        title = f"{layer.name}: {probe.variable} of {layer.size:,} neuron{'s' * (layer.size > 1)}"
        if probe.variable == "spikes":
            title += f", {np.count_nonzero(rows):,} in all"
        panel.set_title(title, loc="left", fontsize="medium", parse_math=False)
        if rows.dtype == bool and np.count_nonzero(rows) <= _MOST_MARKS and _marks_stay_apart(rows):
            _raster(panel, rows)
        elif rows.dtype != bool and layer.size <= _MOST_TRACES:
            _traces(panel, rows, layer, probe.variable)
        else:
            _image(panel, rows)
        panel.set_xlim(-0.5, len(rows) - 0.5)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(
                MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1)
            )
    panels[-1].set_xlabel("step")
    facts = [f"{graph.target} on {result.backend}"]
    if result.cases is not None:
        facts.append(f"case {case} of {result.cases:,}")
    if len(shown) < len(probes):
        facts.append(f"the last {len(shown)} of {len(probes)} probes")
    figure.suptitle(", ".join(facts), fontsize="medium")
    if path is not None:
        with atomic_write(path) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)
    return figure


def _marks_stay_apart(rows: np.ndarray) -> bool:
    return np.count_nonzero(rows) <= min(len(rows), _COLUMNS) * _ROWS / 8


def _raster(panel: Axes, rows: np.ndarray) -> None:
    steps, neurons = np.nonzero(rows)
    height = float(np.clip(70 / rows.shape[1], 1.5, 24))
    panel.plot(steps, neurons, "|", color="black", markersize=height, rasterized=True)
    margin = max(0.5, rows.shape[1] / 50)
    panel.set(ylabel="neuron", ylim=(-margin, rows.shape[1] - 1 + margin))


def _traces(panel: Axes, rows: np.ndarray, layer: Layer, variable: str) -> None:
    panel.plot(rows, linewidth=1, drawstyle="steps-mid", label=list(map(str, range(layer.size))))
    if variable == "voltage" and isinstance(layer, LifLayer) and layer.output == "spikes":
        threshold = layer.threshold << INPUT_SHIFT
        panel.axhline(threshold, color="grey", linestyle="--", linewidth=1, label="threshold")
    panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="x-small", frameon=False,
                 labelspacing=0.1)  # fmt: skip
    panel.set_ylabel("value" if variable == "spikes" else variable)


def _image(panel: Axes, rows: np.ndarray) -> None:
    """Where neurons or steps outnumber the pixels, a cell is the mean of several."""
    cells = rows
    for axis, most in ((1, _ROWS), (0, _COLUMNS)):
        size = cells.shape[axis]
        parts = np.split(cells, np.arange(1, min(size, most)) * size // min(size, most), axis)
        cells = np.stack([part.mean(axis) for part in parts], axis)
    peak = np.abs(cells).max() or 1
    is_binary = rows.dtype == bool
    image = panel.imshow(
        cells.T,
        "Greys" if is_binary else "RdBu_r",
        vmin=0 if is_binary else -peak,
        vmax=peak,
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(-0.5, len(rows) - 0.5, -0.5, rows.shape[1] - 0.5),
    )
    label = "share firing" if is_binary else "mean" if cells.size < rows.size else ""
    panel.figure.colorbar(image, panel.inset_axes((1.01, 0, 0.015, 1)), label=label)
    panel.set_ylabel("neuron")
