"""The picture of one trip: signals with their events, and labels, over one axis of time."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from ..data.facts import DriveFacts
from ..models.predict import TripResult
from ..storage import State
from .figures import class_colours, plain, short
from .formats import clock
from .trip_tables import decision_starts

_MARKS = {
    "braking": "#d7191c",
    "acceleration": "#e69f00",
    "cornering": "#2c7bb6",
    "manoeuvre": "#a23b9c",
    "phone handled": "#8c959f",
}
_PUSH_LANES = {
    "braking": "longitudinal",
    "acceleration": "longitudinal",
    "cornering": "lateral",
}
_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)  # s
_MOST_EVIDENCE_ROWS = 12
_GREY, _INK = "#c3c9d0", "#2b3440"
# In inches. The layout is fixed, since finding one takes longer than reading an hour's recording.
_WIDTH, _LEFT, _RIGHT = 9.8, 1.7, 0.6
_TITLE, _FOOT, _STYLE_HEIGHT, _EVIDENCE_ROW, _SIGNAL_ROW = 0.4, 0.5, 1.3, 0.2, 0.62


def trip_figure(result: TripResult) -> Figure:
    """Signals, probabilities and evidence. ``result`` needs ``details``."""
    assert result.details is not None
    signals, evidence = result.details["signals"], result.details["evidence"]
    evidence = evidence if result.coverage else {}
    strongest = sorted(evidence, key=lambda name: -np.abs(evidence[name]).sum())
    evidence = {name: evidence[name] for name in strongest[:_MOST_EVIDENCE_ROWS]}
    heights = {
        "Signals": _SIGNAL_ROW * max(len(signals["channels"]), 3),
        f"Probability of each {result.terms.style}": _STYLE_HEIGHT * bool(result.coverage),
        "What drove each decision": _EVIDENCE_ROW * len(evidence),
    }
    total = _FOOT + sum(_TITLE + height for height in heights.values() if height)
    figure, top, panels = Figure(figsize=(_WIDTH, total)), total, []
    for title, height in heights.items():
        panel = None
        if height:
            top -= _TITLE + height
            box = _LEFT / _WIDTH, top / total, 1 - (_LEFT + _RIGHT) / _WIDTH, height / total
            panel = figure.add_axes(box, xlim=(signals["start"], signals["end"]))
            panel.set_title(title, loc="left", fontsize="medium", fontweight="bold", y=1)
            panel.tick_params(labelsize="small")
            panel.set_xticks([])
        panels.append(panel)
    signal_panel, style_panel, evidence_panel = panels
    ends = [window.end for window in result.windows]
    edges = np.column_stack([decision_starts(result), ends]).ravel()
    if style_panel:
        _draw_style(style_panel, result, edges)
    if evidence_panel:
        _draw_evidence(evidence_panel, result, evidence, edges)
    assert signal_panel is not None
    if knots := signals.get("knots"):
        there, back = (partial(np.interp, xp=a, fp=b) for a, b in (knots, knots[::-1]))
        signal_panel.set_xscale("function", functions=(there, back))
    _draw_signals(signal_panel, signals)
    if result.facts:
        _mark_events(signal_panel, result.facts, list(signals["channels"]))
    axis = (evidence_panel or style_panel or signal_panel).xaxis
    step = next((step for step in _TICKS if 10 * step >= result.seconds), None)
    axis.set_major_locator(MultipleLocator(step) if step else MaxNLocator(8))
    if knots:
        axis.set_ticks(_evenly(signal_panel, 9).round()[:-1])
    axis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(seconds)))
    axis.set_label_text("minutes:seconds" if signals["end"] < 3600 else "hours:minutes:seconds")
    return figure


def _draw_style(panel: Axes, result: TripResult, edges: np.ndarray) -> None:
    names, colours = [*result.classes, "unknown"], [*class_colours(result.classes), _GREY]
    abstained = [0.0] * len(result.classes) + [1.0]
    stacked = np.cumsum(
        [
            [0, *w.probabilities.values(), 0] if w.probabilities else [0, *abstained]
            for w in result.windows
        ],
        axis=1,
    )
    # Every window is a box of its own, so that a gap in the recording stays empty.
    outline = np.multiply.outer(stacked.T, [0, 1, 1, 0]).reshape(len(names) + 1, -1)
    shapes = [np.column_stack([edges.repeat(2), upper]) for upper in outline[:0:-1]]
    areas = PolyCollection(shapes, facecolors=colours[::-1], linewidths=0, antialiaseds=False)
    panel.add_collection(areas, autolim=False)
    panel.set(ylim=(0, 1))
    panel.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
    shown = [
        (n, c) for n, c in zip(names, colours, strict=True) if c != _GREY or result.coverage < 1
    ]
    panel.legend(
        [Patch(color=colour) for _, colour in shown[-7:]],
        [plain(short(name)) for name, _ in shown[-7:]],
        loc="upper right",
        bbox_to_anchor=(-0.055, 1.05),
        frameon=False,
        fontsize="small",
        handlelength=1,
        labelspacing=0.25,
    )


def _draw_evidence(panel: Axes, result: TripResult, evidence: State, edges: np.ndarray) -> None:
    cells = np.full((len(evidence), len(edges) - 1), np.nan)
    judged = [not window.reason for window in result.windows]
    cells[:, ::2] = np.where(judged, list(evidence.values()), np.nan)
    rows = np.arange(len(evidence) + 1)
    panel.pcolorfast(edges, rows, cells, cmap="PuOr", vmin=-0.6, vmax=0.6)
    panel.set_ylim(len(evidence), 0)
    panel.set_yticks([])
    for row, name in enumerate(evidence):
        _label(panel, -0.01, row + 0.5, short(name))


def _draw_signals(panel: Axes, signals: State) -> None:
    """Each channel in a lane of one panel, which is far quicker to draw than a panel for each."""
    channels = signals["channels"]
    panel.set_ylim(max(len(channels), 1), 0)
    panel.set_yticks([])
    panel.hlines(range(1, len(channels)), *panel.get_xlim(), color=_GREY, linewidth=0.6)
    for lane, (name, channel) in enumerate(channels.items()):
        unit, values = channel["unit"], np.array([channel["low"], channel["high"]], float)
        if name.startswith("speed") and unit == "m/s":
            unit, values = "km/h", values * 3.6
        _label(panel, -0.01, lane + 0.5, short(name) + (f"\n{short(unit)}" if unit else ""))
        if np.isnan(values).all():
            continue
        least, most = np.nanmin(values), np.nanmax(values)
        if span := channel.get("span"):  # so that a gentle drive does not look like a wild one
            least, most = min(least, span[0]), max(most, span[1])
        heights = lane + 0.92 - 0.84 * (values - least) / ((most - least) or 1)
        time = _evenly(panel, 2 * values.shape[1] + 1)[1::2]
        panel.plot(time.repeat(2), heights.T.ravel(), color=_INK, linewidth=0.7, scalex=False)
        _label(panel, 1.008, lane + 0.5, f"{most:.3g}\n{least:.3g}")


def _evenly(panel: Axes, count: int) -> np.ndarray:
    """Moments that are drawn at equal distances, from end to end."""
    scale = panel.xaxis.get_transform()
    left, right = scale.transform(panel.get_xlim())
    return scale.inverted().transform(np.linspace(left, right, count))


def _label(panel: Axes, x: float, y: float, text: str) -> None:
    side = "right" if x < 0 else "left"
    where = panel.get_yaxis_transform()
    panel.text(x, y, plain(text), transform=where, ha=side, va="center", fontsize="small")


def _mark_events(panel: Axes, facts: DriveFacts, lanes: list[str]) -> None:
    """A band over all the signals for each event, and its peak in the lane that shows it."""
    spans = [(*each, "phone handled") for each in facts.handling or ()]
    spans += [(event.start, event.end, event.kind) for event in facts.events]
    if not spans:
        return
    low = max(len(lanes), 1)
    boxes = [[(start, 0), (end, 0), (end, low), (start, low)] for start, end, _ in spans]
    colours = [_MARKS[kind] for *_, kind in spans]
    panel.add_collection(PolyCollection(boxes, color=colours, alpha=0.35), autolim=False)
    room, placed = np.diff(_evenly(panel, 31)).min(), dict[int, list[float]]()
    for event in sorted(facts.events, key=lambda event: -event.peak):
        name = _PUSH_LANES.get(event.kind)
        lane = lanes.index(name) if name in lanes else 0
        if all(abs(event.end - other) > room for other in placed.setdefault(lane, [])):
            placed[lane].append(event.end)
            style = {"color": _MARKS[event.kind], "fontsize": "small", "fontweight": "bold"}
            panel.text(event.end + room / 10, lane + 0.22, f"{event.peak:.1f}", style)
    shown = [kind for kind in _MARKS if _MARKS[kind] in colours]
    panel.legend(
        [Patch(color=_MARKS[kind], alpha=0.5) for kind in shown],
        shown,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        borderaxespad=0,
        ncols=len(shown),
        frameon=False,
        fontsize="small",
        handlelength=1,
    )
