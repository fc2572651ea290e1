"""The energy benchmark's pictures."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullLocator

from ...report.figures import plain
from ...storage import State
from .plan import OURS
from .tables import DEVICES, label

# Okabe and Ito's colours, and a marker of its own, so that the kinds stay apart in grey too.
_LOOKS = {
    "spiking": ("#0072b2", "o"),
    "spiking-nengo-dl": ("#56b4e9", "s"),
    "spiking-slayer": ("#009e73", "D"),
    "rate-hdc": ("#e69f00", "^"),
    "hdc-snn": ("#d55e00", "P"),
    "hdc-ann": ("#cc79a7", "v"),
    "lstm": ("#444444", "X"),
}
_PARTS = {
    "network_joules": ("dynamic: network", "#0072b2", "o"),
    "host_joules": ("dynamic: host", "#e69f00", "s"),
    "static_replay_joules": ("static: replayed", "#009e73", "^"),
    "static_real_time_joules": ("static: real time", "#444444", "D"),
}
_MATRICES_IN_A_ROW = 4


def frontier_figure(models: Sequence[State]) -> Figure:
    """F1 against dynamic energy: a row for each window, without and with the host's share."""
    windows = sorted({model["window"] for model in models})
    figure = Figure(figsize=(9.8, 0.7 + 3.9 * len(windows)), layout="constrained")
    grid = figure.subplots(len(windows), 2, sharey="row", squeeze=False)
    scopes = {"network_joules": "the network alone", "dynamic_joules": "with the host's share"}
    legend: dict[str, Line2D] = {}
    for row, window in zip(grid, windows, strict=True):
        for panel, (part, title) in zip(row, scopes.items(), strict=True):
            legend |= _draw_frontier(panel, [m for m in models if m["window"] == window], part)
            panel.set_title(f"{window:g} s windows, {title}", loc="left", fontsize="medium")
            panel.set_xlabel("modelled dynamic energy per second of driving")
            _energy_axis(panel)
        row[0].set_ylabel("weighted F1")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _draw_frontier(panel: Axes, models: Sequence[State], part: str) -> dict[str, Line2D]:
    def point(model: State) -> tuple[float, float]:
        return model["modelled"][_home(model)]["per_second"][part], model["scores"]["f1"]

    for kind, (colour, _) in _LOOKS.items():
        swept = [model for model in models if model["swept"] and model["kind"] == kind]
        if swept:
            panel.plot(*zip(*map(point, swept), strict=True), ".-", color=colour, linewidth=1.2)
            for model, offset in ((swept[0], (0, -12)), (swept[-1], (0, 6))):
                style: State = {"color": colour, "fontsize": "small", "textcoords": "offset points"}
                size = str(model["params"]["n_neurons"])
                panel.annotate(size, point(model), offset, ha="center", **style)
    handles = {}
    for model in models:
        if not model["swept"]:
            colour, marker = _LOOKS[model["kind"]]
            fill = colour if model["name"] == model["kind"] else "white"
            # The default is drawn last, since its variants lie almost on top of it.
            order = 4 if model["name"] == OURS else 3
            (line,) = panel.plot(*point(model), marker, color=colour, mfc=fill, ms=7, zorder=order)
            handles[f"{model['name']} ({DEVICES[_home(model)]})"] = line
    panel.margins(0.07, 0.1)
    return handles


def breakdown_figure(models: Sequence[State]) -> Figure:
    """Each model's dynamic and static energy, on one logarithmic axis."""
    figure = Figure(figsize=(9.8, 1.2 + 0.33 * len(models)), layout="constrained")
    panel = figure.subplots()
    for part, (name, colour, marker) in _PARTS.items():
        joules = [model["modelled"][_home(model)]["per_second"][part] for model in models]
        panel.plot(joules, range(len(models)), marker, color=colour, label=name, alpha=0.85)
    names = [f"{label(model)} ({DEVICES[_home(model)]})" for model in models]
    panel.set_yticks(range(len(models)), names)
    panel.set(ylim=(len(models) - 0.5, -0.5), xlabel="modelled energy per second of driving")
    _energy_axis(panel)
    figure.legend(loc="outside lower center", ncols=len(_PARTS), frameon=False)
    return figure


def confusion_figure(models: Sequence[State]) -> Figure:
    """One matrix for each model, shaded by the share of the true class."""
    classes = max(len(model["scores"]["classes"]) for model in models)
    columns = min(len(models), _MATRICES_IN_A_ROW if classes <= 4 else 2)
    rows, side = ceil(len(models) / columns), 2.3 if classes <= 4 else 4.6
    figure = Figure(figsize=(0.7 + side * columns, 0.7 + side * rows), layout="constrained")
    for number, model in enumerate(models, 1):
        panel = figure.add_subplot(rows, columns, number)
        counts = np.array(model["scores"]["confusion"])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        _draw_cells(panel, shares, np.char.mod("%d", counts), 0)
        names = [plain(_shortened(name)) for name in model["scores"]["classes"]]
        panel.set_xticks(range(len(names)), names, rotation=30, ha="right")
        panel.set_yticks(range(len(names)), names)
        panel.tick_params(labelsize="small")
        panel.set_title(f"{model['name']}\n{model['window']:g} s", fontsize="medium")
    figure.supxlabel("predicted", fontsize="medium")
    figure.supylabel("true", fontsize="medium")
    return figure


def folds_figure(models: Sequence[State]) -> Figure:
    """The F1 of each model on each fold. All ``models`` must have the same folds."""
    scores = np.array([[fold["f1"] for fold in model["scores"]["folds"]] for model in models])
    names = [plain(_shortened(fold["name"])) for fold in models[0]["scores"]["folds"]]
    upright = max(map(len, names)) > 7
    size = 3 + 0.7 * scores.shape[1], 0.6 + 1.0 * upright + 0.34 * len(models)
    figure = Figure(figsize=size, layout="constrained")
    panel = figure.subplots()
    _draw_cells(panel, scores, np.char.mod("%.2f", scores), 0.3)
    panel.set_xticks(range(len(names)), names, rotation=90 * upright)
    panel.set_yticks(range(len(models)), map(label, models))
    panel.xaxis.tick_top()
    return figure


def _draw_cells(panel: Axes, shades: np.ndarray, texts: np.ndarray, lightest: float) -> None:
    panel.imshow(shades, cmap="Blues", vmin=lightest, vmax=1, aspect="auto")
    for (row, column), text in np.ndenumerate(texts):
        dark = (shades[row, column] - lightest) / (1 - lightest) > 0.6
        colour = "white" if dark else "black"
        panel.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)


def _energy_axis(panel: Axes) -> None:
    panel.set_xscale("log")
    low, high = np.log10(panel.dataLim.intervalx)
    panel.set_xlim(10 ** min(low - 0.2, np.floor(high) - 1.1), 10 ** (high + 0.2))
    panel.xaxis.set_major_formatter(EngFormatter("J"))
    panel.xaxis.set_minor_locator(NullLocator())
    panel.grid(color="0.92")
    panel.spines[["top", "right"]].set_visible(False)


def _home(model: State) -> str:
    """A spiking model is drawn on Loihi, and a rate network on what a car would carry."""
    return "loihi" if "loihi" in model["modelled"] else "arm"


def _shortened(name: str) -> str:
    return name if len(name) <= 14 else f"{name[:13]}…"
