"""The report of a DNA evaluation: the t-SNE map, scores with their thresholds, and ROC curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import roc_curve

from ..dna.detectors.detection import DETECTORS, RULES, margins
from ..dna.detectors.likeness import unit_rows
from ..evaluation.dna.identify import IdentifyEvaluation
from ..evaluation.dna.passenger import PUBLISHED, PassengerEvaluation, ProfileTrial
from .dna_tables import headline, remarks, score_table
from .figures import class_colours, plain
from .page import Page

_DRIVERS_ON_MAP, _SEGMENTS_ON_MAP = 10, 1000
_OWN, _PASSENGER = "#0072b2", "#d55e00"


def dna_report(evaluation: PassengerEvaluation | IdentifyEvaluation) -> Page:
    summary, first = evaluation.summary(), evaluation.folds[0]
    is_passenger = isinstance(evaluation, PassengerEvaluation)
    page = Page("Driver or passenger" if is_passenger else "Who drove")
    page.text(headline(summary))
    page.bullets(remarks(summary))
    page.heading("Map")
    shown = "drivers that its embedder never saw" if is_passenger else "training trips included"
    page.figure(
        map_figure(first.dna, first.drivers, by_role=is_passenger),
        f"t-SNE of the segments of the first fold, {shown}; ten drivers at most. Segments of one "
        "trip overlap, so they lie together.",
    )
    if not isinstance(evaluation, PassengerEvaluation):
        page.heading("Scores")
        page.table(score_table(summary))
        return page

    page.heading("Scores and thresholds")
    page.figure(
        histogram_figure(evaluation.trials(summary["history"])),
        f"Test trips of all users (history: {summary['history']}). 0 is a user's usual score and 1 "
        "a stranger's. Each profile finds its own threshold: the line is their median, and the "
        "band holds 80% of them.",
    )
    page.heading("ROC curves")
    page.figure(
        roc_figure({name: evaluation.trials(name) for name in summary["histories"]}),
        "All profiles pooled, each measured from its own threshold; the dots are those thresholds.",
    )
    page.heading("All rules")
    page.table(
        score_table(summary),
        "Means over users. A passenger trip is a trip by another unseen driver. For the rule "
        "either, Sentiance reports precision {precision}, recall {recall} and accuracy {accuracy} "
        "on private data.".format(**PUBLISHED),
    )
    return page


def map_figure(dna: Sequence[np.ndarray], drivers: np.ndarray, by_role: bool = False) -> Figure:
    """Segments by driver. ``by_role`` adds a panel with the first driver as the user."""
    names = np.unique(drivers)[:_DRIVERS_ON_MAP].tolist()
    driver = np.repeat(drivers, [len(values) for values in dna])
    rows = np.flatnonzero(np.isin(driver, names))
    rows = rows[:: len(rows) // _SEGMENTS_ON_MAP + 1]
    tsne = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, random_state=0)
    points, driver = tsne.fit_transform(unit_rows(np.concatenate(dna)[rows])), driver[rows]

    by_driver = zip(names, class_colours(names), strict=True)
    groups = {"by driver": [(name, driver == name, colour) for name, colour in by_driver]}
    if by_role:
        own = driver == names[0]
        groups[f"by role, for {names[0]}"] = [
            ("driver", own, _OWN),
            ("passenger", ~own, _PASSENGER),
        ]
    figure = Figure(figsize=(9.5, 4.8), layout="constrained")
    for panel, title in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        dots = [panel.scatter(*points[own].T, s=12, color=ink) for _, own, ink in groups[title]]
        labels = [plain(name) for name, _, _ in groups[title]]
        panel.legend(
            dots, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False
        )
        panel.set(title=plain(title), xticks=[], yticks=[])
    return figure


def histogram_figure(trials: Sequence[ProfileTrial]) -> Figure:
    """For each detector, the scores of own and of passenger trips, and the thresholds."""
    own, others = (np.concatenate([getattr(t, key) for t in trials]) for key in ("own", "others"))
    thresholds = np.array([trial.thresholds for trial in trials])
    figure = Figure(figsize=(9.5, 3.6), layout="constrained")
    for column, panel in enumerate(figure.subplots(1, len(DETECTORS))):
        both = np.concatenate([own[:, column], others[:, column]])
        bins = np.histogram_bin_edges(both, 30, tuple(np.quantile(both, [0.005, 0.995])))
        for name, scores, ink in (
            ("own trips", own, _OWN),
            ("passenger trips", others, _PASSENGER),
        ):
            shown = scores[:, column].clip(bins[0], bins[-1])
            panel.hist(shown, bins.tolist(), density=True, alpha=0.6, color=ink, label=name)
        low, middle, high = np.quantile(thresholds[:, column], [0.1, 0.5, 0.9])
        panel.axvspan(low, high, color="black", alpha=0.1, linewidth=0)
        panel.axvline(middle, color="black", label="threshold")
        panel.set(title=DETECTORS[column], xlabel="score", yticks=[])
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def roc_figure(histories: dict[str, list[ProfileTrial]]) -> Figure:
    """One panel for each kind of history, and one curve for each rule."""
    figure = Figure(figsize=(9.5, 3.9), layout="constrained")
    panels = figure.subplots(1, len(histories), sharey=True, squeeze=False)[0]
    for panel, (history, trials) in zip(panels, histories.items(), strict=True):
        for rule in RULES:
            own = np.concatenate([margins(t.own, t.thresholds, rule) for t in trials])
            others = np.concatenate([margins(t.others, t.thresholds, rule) for t in trials])
            truth = np.repeat([0, 1], [len(own), len(others)])
            (curve,) = panel.plot(*roc_curve(truth, np.append(own, others))[:2], label=rule)
            panel.plot((own > 0).mean(), (others > 0).mean(), "o", color=curve.get_color())
        panel.plot([0, 1], [0, 1], ":", color="grey")
        panel.set(title=f"history: {history}", xlabel="own trips flagged")
    panels[0].set_ylabel("passenger trips flagged")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=len(RULES))
    return figure
