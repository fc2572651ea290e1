"""The page of ``neurohdc bench speed``."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from ...report.formats import ReportTable, origin, rounded, times
from ...report.page import Page
from ...storage import State


def speed_table(rows: Sequence[State]) -> ReportTable:
    def cells(row: State) -> list[str]:
        both = [row[side] and f"{rounded(row[side])} {row['unit']}" for side in ("ours", "theirs")]
        ratio = times(row["speed_up"]) if row["speed_up"] else ""
        return [row["work"], row["peer"], *(each or "not installed" for each in both), ratio]

    return ReportTable(["work", "peer", "ours", "theirs", "times as fast"], [*map(cells, rows)])


def speed_page(results: State) -> Page:
    page = Page("Speed")
    trips = origin(results["synthetic"])
    page.text(
        f"Measured on {results['cores']} cores of {results['processor']}, with {trips} trips. Only "
        "the ratios carry over to other machines."
        + (" This was a quick run, whose figures mean nothing." if results["quick"] else "")
    )
    rows = [row for part in results["parts"].values() for row in part["rows"] if row["speed_up"]]
    page.figure(_ratio_figure(rows), "How many times as fast as each peer.")
    for name, part in results["parts"].items():
        page.heading(name.capitalize())
        page.table(speed_table(part["rows"]), part["method"])
    page.heading("Versions")
    page.text(", ".join(f"{name} {version}" for name, version in results["versions"].items()))
    return page


def _ratio_figure(rows: Sequence[State]) -> Figure:
    figure = Figure(figsize=(9, 1 + 0.25 * len(rows)), layout="constrained")
    panel = figure.subplots()
    names = [f"{row['work']}: {row['peer']}" for row in rows]
    panel.barh(names, [row["speed_up"] - 1 for row in rows], left=1, color="#0072b2")
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", xlabel="times as fast as the peer")
    panel.margins(y=0.01)
    panel.invert_yaxis()
    return figure
