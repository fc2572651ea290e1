"""A page about an evaluation: the scores, the confusion, and labels over time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..evaluation.scoring import Evaluation
from ..storage import State
from .figures import class_colours, plain, short
from .page import Page
from .score_tables import class_table, confusion_table, fold_table, score_sentences

_MOST_DRAWN = 40
_MOST_NUMBERED = 20
_NO_CLASS = "#c3c9d0"

_Spans = list[tuple[float, float, str, str]]
"""The start, the end, the true label and the predicted one."""


def write_evaluation(evaluation: Evaluation, path: str | Path, read: Sequence[str] = ()) -> None:
    """``read`` are lines on how the data was read."""
    scores, terms = evaluation.summary(), evaluation.terms
    page = Page(f"Evaluation of a {scores['kind']} model")
    page.bullets(score_sentences(scores))
    page.heading("Confusion")
    caption = f"Numbers of {scores['scored']}. The shade is the share of each true class."
    page.figure(confusion_figure(scores), caption)
    if len(scores["classes"]) > _MOST_NUMBERED:
        page.table(confusion_table(scores))
    page.table(class_table(scores))
    if timelines := _timelines(evaluation):
        page.heading("True and predicted labels over time")
        caption = f"For each {terms.trip}, the true label above and the predicted one below. "
        caption += "White is time that has no label, or was not tested."
        if len(timelines) > _MOST_DRAWN:
            caption += f" The first {_MOST_DRAWN} of {len(timelines):,} are drawn."
        drawn = dict(list(timelines.items())[:_MOST_DRAWN])
        page.figure(labels_figure(drawn, scores["classes"]), caption)
    page.heading("Folds")
    page.table(fold_table(scores))
    page.reading(read)
    page.save(path)


def confusion_figure(scores: State) -> Figure:
    counts, names = np.array(scores["confusion"]), [plain(short(n)) for n in scores["classes"]]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(2.6 + 0.45 * len(names), 9.5)
    figure = Figure(figsize=(side + 0.4, side), layout="constrained")
    panel = figure.add_subplot(xlabel="predicted", ylabel="true")
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= 3 * _MOST_NUMBERED:
        panel.set_xticks(range(len(names)), names, rotation=40, ha="right", fontsize="small")
        panel.set_yticks(range(len(names)), names, fontsize="small")
    if len(names) <= _MOST_NUMBERED:
        for row, column in np.argwhere(counts):
            ink = "white" if shares[row, column] > 0.6 else "black"
            text = f"{counts[row, column]:,}"
            panel.text(column, row, text, ha="center", va="center", color=ink, fontsize="small")
    return figure


def _timelines(evaluation: Evaluation) -> dict[str, _Spans]:
    """By the name of each tested recording. Separate cases have no time to draw."""
    timelines: dict[str, _Spans] = {}
    for event in evaluation.events:
        timelines.setdefault(event.trip, []).append(event[1:5])
    for fold in () if timelines else evaluation.folds:
        cut, hop = fold.prediction.cut, fold.model.framing.hop
        middles = ((cut.start + cut.end) / 2).tolist()
        for at, middle, *labels in zip(
            cut.trip, middles, cut.labels, fold.prediction.labels, strict=True
        ):
            if not cut.trips[at].is_case:
                span = middle - hop / 2, middle + hop / 2, *labels
                timelines.setdefault(cut.trips[at].name, []).append(span)
    return dict(sorted(timelines.items()))


def labels_figure(timelines: dict[str, _Spans], classes: Sequence[str]) -> Figure:
    """Two lanes for each recording, in one panel."""
    colours = dict(zip(classes, class_colours(classes), strict=True)) | {"unknown": _NO_CLASS}
    last = max(span[1] for spans in timelines.values() for span in spans)
    unit, seconds = ("minutes", 60) if last > 180 else ("seconds", 1)
    listed = classes[:_MOST_NUMBERED]
    height = 1 + 0.25 * (len(listed) // 4) + 0.62 * len(timelines)
    figure = Figure(figsize=(9.8, height), layout="constrained")
    panel = figure.add_subplot(xlim=(0, 1.01 * last / seconds), ylim=(len(timelines), 0))
    boxes, fills, ticks = [], [], []
    for row, (name, spans) in enumerate(timelines.items()):
        panel.text(0.004, row + 0.3, plain(name[:90]), transform=panel.get_yaxis_transform())
        ticks += [row + 0.5, row + 0.8]
        for start, end, *labels in spans:
            left, right = start / seconds, end / seconds
            for top, label in zip((row + 0.37, row + 0.67), labels, strict=True):
                boxes.append([(left, top), (right, top), (right, top + 0.27), (left, top + 0.27)])
                fills.append(colours[label])
    panel.add_collection(PolyCollection(boxes, color=fills, linewidths=0.5), autolim=False)
    panel.set_yticks(ticks, ["true", "predicted"] * len(timelines), fontsize="small")
    panel.set_xlabel(unit)
    patches = [Patch(color=colours[name]) for name in listed]
    names = [plain(short(name)) for name in listed]
    figure.legend(patches, names, loc="outside upper left", ncols=4, frameon=False)
    return figure
