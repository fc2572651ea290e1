"""The page of ``neurohdc bench speed``."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ...report.page import Page
from ...storage import State

HEADER = ("work", "peer", "ours", "theirs", "times as fast")


def table_rows(rows: Sequence[State]) -> list[list[str]]:
    return [
        [
            row["work"],
            row["peer"],
            _figure(row["ours"], row["unit"]),
            _figure(row["theirs"], row["unit"]),
            _figure(row["speed_up"], "×"),
        ]
        for row in rows
    ]


def speed_page(results: State) -> Page:
    page = Page("Speed")
    trips = "synthetic" if results["synthetic"] else "real"
    page.text(
        f"Measured on {results['cores']} cores of {results['processor']}, with {trips} trips. Only "
        "the ratios carry over to other machines."
        + (" This was a quick run, whose figures mean nothing." if results["quick"] else "")
    )
    rows = [row for part in results["parts"].values() for row in part["rows"] if row["speed_up"]]
    page.figure(_ratio_figure(rows), "How many times as fast as each peer.")
    for name, part in results["parts"].items():
        page.heading(name.capitalize())
        page.table(HEADER, table_rows(part["rows"]), part["method"])
    page.heading("Versions")
    page.text(", ".join(f"{name} {version}" for name, version in results["versions"].items()))
    return page


def _figure(value: float | None, unit: str) -> str:
    if value is None:
        return "" if unit == "×" else "not installed"
    rounded = float(f"{value:.3g}")
    digits = f"{rounded:,.0f}" if rounded >= 100 else np.format_float_positional(rounded, trim="-")
    return f"{digits} {unit}"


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
