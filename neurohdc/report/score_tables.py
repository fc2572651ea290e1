"""The summary of an evaluation as tables and sentences, for the terminal and for a page."""

from ..data.terms import terms_for
from ..storage import State
from .formats import ReportTable, origin


def fold_table(scores: State) -> ReportTable:
    rows = [
        [fold["name"], fold["windows"], f"{fold['f1']:.3f}", f"{fold['coverage']:.1%}"]
        for fold in scores["folds"]
    ]
    f1 = "F1" if scores["scored"] == "windows" else "F1 of windows"
    return ReportTable(["held out", "windows", f1, "coverage"], rows)


def confusion_table(scores: State) -> ReportTable:
    pairs = zip(scores["classes"], scores["confusion"], strict=True)
    return ReportTable(["true \\ predicted", *scores["classes"]], [[n, *row] for n, row in pairs])


def class_table(scores: State) -> ReportTable:
    keys, scored = ("precision", "recall", "f1"), scores["scored"]
    rows = [
        [row["class"], row[scored], *(f"{row[key]:.3f}" for key in keys)]
        for row in scores["per_class"]
    ]
    return ReportTable(["class", scored, "precision", "recall", "F1"], rows)


def score_sentences(scores: State) -> list[str]:
    terms = terms_for(scores["channels"])
    line = "F1 {f1:.3f}, macro F1 {macro_f1:.3f}, accuracy {accuracy:.3f}"
    right = ""
    if events := scores["events"]:
        hits = sum(event["label"] == event["predicted"] for event in events)
        right = f"; {hits:,} of {len(events):,} events right"
        if (learnable := sum(event["learnable"] for event in events)) < len(events):
            right += f" ({len(events) - learnable:,} have a class that their fold never learned)"
    elif scores["trips"]:
        right = f"; {scores['trips_right']} of {terms.trips(scores['trips'])} right"
    always = f"Always giving the commonest class, {{class}}, scores weighted {line}."
    lines = [f"Weighted {line.format(**scores)}{right}.", always.format(**scores["baseline"])]
    if scores["macro_f1"] <= scores["baseline"]["macro_f1"]:
        lines.append("The model does no better than that.")
    scored = "event is scored once, over its windows" if events else "window is scored"
    judged = f"{scores['coverage']:.1%} of {'the windows' if events else 'them'}"
    lines.append(f"Every {scored}; `predict` would judge {judged}.")
    if scores["synops_per_second"] is not None:
        lines.append(
            "{neurons:,} neurons; {synops_per_second:,.0f} synaptic operations per second of data, "
            "and {host_operations_per_second:,.0f} on the host.".format(**scores)
        )
    split = terms._asdict().get(scores["split"], scores["split"])
    lines += [
        f"Kind {scores['kind']}, {origin(scores['synthetic'])} data, {split} split, "
        f"{scores['backend']} backend.",
        f"Channels used: {', '.join(scores['channels'])}",
        *scores["notes"],
    ]
    if scores["split"] == "random":
        lines.append("Test windows overlap training windows, so these scores are inflated.")
    return lines
