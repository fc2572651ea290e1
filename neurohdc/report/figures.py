"""Pictures of spikes and of decisions. They need no screen."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..models.style import Prediction
from ..storage import atomic_write

# Okabe and Ito's colours, which stay apart with colour blindness.
_STYLE_COLOURS = {"normal": "#009e73", "aggressive": "#d55e00", "drowsy": "#0072b2"}
_STYLE_COLOURS["calm"] = _STYLE_COLOURS["normal"]


def class_colours(classes: Sequence[str]) -> list:
    """One colour for each class; the driving styles always get the same ones."""
    if set(classes) <= set(_STYLE_COLOURS) and not {"calm", "normal"} <= set(classes):
        return [_STYLE_COLOURS[name] for name in classes]
    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
    return [palette(index % palette.N) for index in range(len(classes))]


def plain(text: str) -> str:
    """Users' text, kept from being read as a formula."""
    return text.replace("$", r"\$")


def short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:21]}…"


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:], dpi=130)


def raster_figure(rasters: Mapping[str, np.ndarray], rate: float, title: str) -> Figure:
    """One panel for each raster, shaped (steps, neurons), at ``rate`` steps a second."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    heights = [np.sqrt(raster.shape[1]) for raster in rasters.values()]
    panels = figure.subplots(len(rasters), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, (name, raster) in zip(panels, rasters.items(), strict=True):
        steps, neurons = np.nonzero(raster)
        panel.plot(steps / rate, neurons, ",", color="black", rasterized=True)
        panel.set(ylabel=plain(name), ylim=(-1, raster.shape[1]), xlim=(0, len(raster) / rate))
    panels[-1].set_xlabel("seconds")
    figure.suptitle(plain(title))
    return figure


def draw_timeline(panel: Axes, prediction: Prediction, trip: int) -> None:
    """Stack the class probabilities of one trip, each at the minute in which its window ends."""
    own = prediction.cut.trip == trip
    panel.stackplot(
        prediction.cut.end[own] / 60,
        prediction.probabilities[own].T,
        labels=[plain(name) for name in prediction.classes],
        colors=class_colours(prediction.classes),
        step="pre",
    )
    panel.margins(0)


def timeline_figure(prediction: Prediction, title: str) -> Figure:
    """One `draw_timeline` for each trip."""
    trips = list(prediction.trip_labels)
    figure = Figure(figsize=(9, 1 + 1.2 * len(trips)), layout="constrained")
    panels = figure.subplots(len(trips), sharex=True, squeeze=False)[:, 0]
    for panel, trip in zip(panels, trips, strict=True):
        draw_timeline(panel, prediction, trip)
        panel.set_title(plain(prediction.cut.trips[trip].name), loc="left", fontsize="medium")
    panels[-1].set_xlabel("minutes")
    figure.supylabel("probability", fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(plain(title))
    return figure
