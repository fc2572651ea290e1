"""A page about trips: style and confidence over time, the signals, and what drove each decision."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..data.reading import Paths
from ..data.summary import ReadSummary, Skipped
from ..models.fleet import predict_fleet, require_a_result
from ..models.predict import Failure, TripResult
from ..storage import State
from .figures import class_colours, plain
from .formats import ReportTable, clock, percent
from .page import Page
from .trip_tables import Stretch, decision_starts, remarks, stretches

TRIPS_DRAWN = 20
_MOST_ROWS = 5000
_MOST_STRETCHES = 60
_MOST_EVIDENCE_ROWS = 12
_GREY, _INK = "#c3c9d0", "#2b3440"
# In inches. The layout is fixed, since finding one takes longer than reading an hour's recording.
_WIDTH, _LEFT, _RIGHT = 9.8, 1.7, 0.6
_TITLE, _FOOT, _STYLE_HEIGHT, _EVIDENCE_ROW, _SIGNAL_ROW = 0.4, 0.5, 1.3, 0.2, 0.52


class TripReport:
    """Collects results, and writes one page. Trips that have ``details`` get a section."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = []
        self._errors: list[str] = []
        self._detailed: list[TripResult] = []
        self._remarks: dict[str, None] = {}
        self._trips = self._failures = 0
        self._read = ReadSummary()

    def add(self, outcome: TripResult | Failure) -> None:
        if isinstance(outcome, Failure):
            self._failures += 1
            self._errors += [outcome.error][: _MOST_ROWS - len(self._errors)]
            return
        self._trips += 1
        self._read.add(outcome.trip, outcome.channels, outcome.notes)
        if self._trips <= _MOST_ROWS:
            label = f"{outcome.label}: {outcome.reason}" if outcome.reason else outcome.label
            shares = percent(outcome.confidence), percent(outcome.coverage)
            self._rows.append([outcome.trip, clock(outcome.seconds), label, *shares])
        if outcome.details and len(self._detailed) < TRIPS_DRAWN:
            self._detailed.append(outcome)
        self._remarks |= dict.fromkeys(remarks(outcome))

    def save(self, path: str | Path, skipped: Sequence[Skipped] = ()) -> None:
        alone = self._trips == len(self._detailed) == 1
        page = Page(self._detailed[0].trip if alone else f"{self._trips:,} trips")
        if not alone:
            caption = "Judged is the share of the windows that got a style."
            if len(self._rows) < self._trips:
                caption += f" The first {len(self._rows):,} trips are listed."
            if len(self._detailed) < self._trips:
                caption += f" The first {len(self._detailed)} are drawn below."
            header = ["trip", "length", "style", "confidence", "judged"]
            page.table(ReportTable(header, self._rows), caption)
        for result in self._detailed:
            if not alone:
                page.heading(result.trip)
            _add_trip(page, result)
        if self._errors:
            page.heading(f"Not used ({self._failures:,})")
            page.bullets(self._errors)
        if skipped:
            page.heading(f"Skipped files ({len(skipped):,})")
            page.bullets(f"{each.path}: {each.reason}" for each in skipped[:_MOST_ROWS])
        page.reading(self._read.lines() * (not alone))
        page.heading("About these results")
        page.bullets(self._remarks)
        page.save(path)


def write_report(paths: Paths, out: str | Path, **options: Any) -> None:
    """Predict the trips under ``paths``, and write their page. See `predict_fleet` for options."""
    report = TripReport()
    skipped: list[Skipped] = []
    fleet = predict_fleet(paths, detailed=TRIPS_DRAWN, on_skip=skipped.append, **options)
    for outcome in require_a_result(fleet):
        report.add(outcome)
    report.save(out, skipped)


def _add_trip(page: Page, result: TripResult) -> None:
    assert result.details is not None
    if result.reason:
        verdict = f"Style: unknown ({result.reason})."
    else:
        verdict = f"Style: {result.label}, with a mean probability of {percent(result.confidence)}."
    shares = result.shares | {"unknown": 1 - result.coverage}
    listed = ", ".join(f"{name} {percent(share)}" for name, share in shares.items() if share)
    count = len(result.windows)
    page.text(
        f"{verdict} Length {clock(result.seconds)}"
        + (f"; of {count:,} windows: {listed}." if count else ".")
    )

    evidence = {name: np.array(values) for name, values in result.details["evidence"].items()}
    caption = "Each signal is drawn between its own extremes."
    if result.coverage:
        traced = (
            "Purple speaks for that decision, orange against it; the shares are traced from the "
            "output neurons back to each channel's term in the hypervector."
            if evidence
            else "This kind of model does not encode in spikes, so decisions are not traced."
        )
        caption = f"A decision is drawn up to the end of its window. {traced} {caption}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        page.figure(trip_figure(result), caption)

    if parts := stretches(result):
        longest = sorted(parts, key=lambda part: part.start - part.end)[:_MOST_STRETCHES]
        rows = [
            [clock(p.start), clock(p.end), p.label, percent(p.confidence), _cause(p, evidence)]
            for p in sorted(longest, key=lambda part: part.start)
        ]
        header = ["from", "to", "style", "confidence", "mainly because of"]
        caption = f"The {len(longest)} longest of {len(parts):,} stretches."
        page.table(ReportTable(header, rows), caption * (len(longest) < len(parts)))
    if result.notes:
        page.text("How the recording was read:")
        page.bullets(result.notes)


def _cause(stretch: Stretch, evidence: dict[str, np.ndarray]) -> str:
    if stretch.reason:
        return stretch.reason
    shares = {name: float(values[stretch.windows].mean()) for name, values in evidence.items()}
    strongest = sorted(shares, key=shares.__getitem__, reverse=True)[:3]
    return ", ".join(f"{name} {percent(shares[name])}" for name in strongest if shares[name] > 0.05)


def trip_figure(result: TripResult) -> Figure:
    """Probabilities, evidence and signals over one axis of time. ``result`` needs ``details``."""
    assert result.details is not None
    signals, evidence = result.details["signals"], result.details["evidence"]
    evidence = evidence if result.coverage else {}
    strongest = sorted(evidence, key=lambda name: -np.abs(evidence[name]).sum())
    evidence = {name: evidence[name] for name in strongest[:_MOST_EVIDENCE_ROWS]}
    heights = {
        "Probability of each style": _STYLE_HEIGHT * bool(result.windows),
        "What drove each decision": _EVIDENCE_ROW * len(evidence),
        "Signals": _SIGNAL_ROW * max(len(signals["channels"]), 1),
    }
    total = _FOOT + sum(_TITLE + height for height in heights.values() if height)
    figure, top, panels = Figure(figsize=(_WIDTH, total)), total, []
    unit, seconds = ("minutes", 60) if result.seconds > 180 else ("seconds", 1)
    for title, height in heights.items():
        panel = None
        if height:
            top -= _TITLE + height
            box = _LEFT / _WIDTH, top / total, 1 - (_LEFT + _RIGHT) / _WIDTH, height / total
            panel = figure.add_axes(
                box, xlim=(signals["start"] / seconds, signals["end"] / seconds)
            )
            panel.set_title(title, loc="left", fontsize="medium", fontweight="bold", y=1)
            panel.tick_params(labelsize="small")
            panel.set_xticks([])
        panels.append(panel)
    style_panel, evidence_panel, signal_panel = panels
    ends = [window.end for window in result.windows]
    edges = np.column_stack([decision_starts(result), ends]).ravel() / seconds
    if style_panel:
        _draw_style(style_panel, result, edges)
    if evidence_panel:
        _draw_evidence(evidence_panel, result, evidence, edges)
    assert signal_panel is not None
    _draw_signals(signal_panel, signals)
    signal_panel.xaxis.set_major_locator(MaxNLocator(10, steps=[1, 2, 5, 10]))
    signal_panel.set_xlabel(unit)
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
        [plain(_short(name)) for name, _ in shown[-7:]],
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
        _label(panel, -0.01, row + 0.5, _short(name))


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
        _label(panel, -0.01, lane + 0.5, _short(name) + (f"\n{_short(unit)}" if unit else ""))
        if np.isnan(values).all():
            continue
        least, most = np.nanmin(values), np.nanmax(values)
        heights = lane + 0.92 - 0.84 * (values - least) / ((most - least) or 1)
        time = np.linspace(*panel.get_xlim(), 2 * values.shape[1] + 1)[1::2]
        panel.plot(time.repeat(2), heights.T.ravel(), color=_INK, linewidth=0.7, scalex=False)
        _label(panel, 1.008, lane + 0.5, f"{most:.3g}\n{least:.3g}")


def _label(panel: Axes, x: float, y: float, text: str) -> None:
    side = "right" if x < 0 else "left"
    where = panel.get_yaxis_transform()
    panel.text(x, y, plain(text), transform=where, ha=side, va="center", fontsize="small")


def _short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:21]}…"
