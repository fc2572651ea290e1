"""A page about trips: their facts and events, then style over time and what drove it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..data.reading import Paths
from ..data.summary import ReadSummary, Skipped
from ..data.terms import DRIVING, GENERAL
from ..models.fleet import predict_fleet, require_a_result
from ..models.predict import Failure, TripResult
from ..models.totals import FleetTotals
from . import fact_tables
from .formats import ReportTable, clock, percent
from .page import Page
from .trip_figure import trip_figure
from .trip_tables import Stretch, brief, remarks, stretches

TRIPS_DRAWN = 20
_MOST_ROWS = 5000
_MOST_STRETCHES = 60
_MOST_EVENTS = 100


class TripReport:
    """Collects results, and writes one page. Trips that have ``details`` get a section."""

    def __init__(self) -> None:
        self._rows: list[tuple[list[str], list[str]]] = []
        self._totals = FleetTotals()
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
        self._totals.add(outcome)
        self._read.add(outcome.trip, outcome.channels, outcome.notes)
        if self._trips <= _MOST_ROWS:
            label = f"{outcome.label}: {brief(outcome)}" if outcome.reason else outcome.label
            shares = percent(outcome.confidence), percent(outcome.coverage)
            self._rows.append(([outcome.trip, *fact_tables.trip_cells(outcome)], [label, *shares]))
        if outcome.details and len(self._detailed) < TRIPS_DRAWN:
            self._detailed.append(outcome)
        self._remarks |= dict.fromkeys(remarks(outcome))

    def save(self, path: str | Path, skipped: Sequence[Skipped] = ()) -> None:
        alone = self._trips == len(self._detailed) == 1
        terms = DRIVING if self._totals.drivers else GENERAL
        page = Page(self._detailed[0].trip if alone else terms.trips(self._trips))
        if not alone and self._totals.drivers:
            page.headline(fact_tables.fleet_headline(self._totals))
            remarked = " ".join(fact_tables.fleet_remarks(self._totals))
            page.table(fact_tables.driver_table(self._totals, _MOST_ROWS), remarked)
        if not alone:
            caption = f"Judged is the share of the windows that got a {terms.style}."
            if len(self._rows) < self._trips:
                caption += f" The first {len(self._rows):,} are listed."
            if len(self._detailed) < self._trips:
                caption += f" The first {len(self._detailed)} are drawn below."
            header = [terms.trip, *fact_tables.TRIP_HEADER][: None if self._totals.drivers else 2]
            rows = [[*facts[: len(header)], *verdict] for facts, verdict in self._rows]
            page.table(ReportTable([*header, terms.style, "confidence", "judged"], rows), caption)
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
        page.bullets([*[fact_tables.METHOD] * bool(self._totals.drivers), *self._remarks])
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
    style = result.terms.style
    if result.reason:
        verdict = f"{style.capitalize()}: unknown ({result.reason})."
    else:
        chance = percent(result.confidence)
        verdict = f"{style.capitalize()}: {result.label}, with a mean probability of {chance}."
    shares = result.shares | {"unknown": 1 - result.coverage}
    listed = ", ".join(f"{name} {percent(share)}" for name, share in shares.items() if share)
    count = len(result.windows)
    verdict += f" Of {count:,} windows: {listed}." * bool(result.coverage)
    if result.facts:
        page.headline({"length": clock(result.seconds)} | fact_tables.headline(result.facts))
        page.bullets(fact_tables.sentences(result))
    else:
        page.text(f"{verdict} Length {clock(result.seconds)}.")

    evidence = {name: np.array(values) for name, values in result.details["evidence"].items()}
    caption = "The figures on the right are the top and the bottom of each signal's lane."
    if result.facts and result.facts.hardest:
        caption += " Accelerations are smoothed."
        caption += " Forward and left are up." * ("braking" in result.facts.hardest)
        caption += " Each harsh event has its peak in m/s² beside it." * bool(result.events)
    caption += " Gaps in the recording are drawn short." * ("knots" in result.details["signals"])
    if result.coverage:
        traced = (
            "Purple speaks for that decision, orange against it; the shares are traced from the "
            "output neurons back to each channel's term in the hypervector."
            if evidence
            else "This kind of model does not encode in spikes, so decisions are not traced."
        )
        caption = f"{caption} A decision is drawn up to the end of its window. {traced}"
    page.figure(trip_figure(result), caption)
    if events := result.events:
        hardest = sorted(events, key=lambda event: -event.peak)[:_MOST_EVENTS]
        caption = f"The {len(hardest)} hardest of {len(events):,}." * (len(hardest) < len(events))
        page.table(fact_tables.event_table(sorted(hardest, key=lambda e: e.start)), caption)
    if result.facts:
        page.text(verdict)

    if result.coverage and (parts := stretches(result)):
        longest = sorted(parts, key=lambda part: part.start - part.end)[:_MOST_STRETCHES]
        rows = [
            [clock(p.start), clock(p.end), p.label, percent(p.confidence), _cause(p, evidence)]
            for p in sorted(longest, key=lambda part: part.start)
        ]
        header = ["from", "to", style, "confidence", "mainly because of"]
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
