"""Printing the results of `predict`, which arrive one trip at a time."""

import json
import shutil
import sys
from collections import Counter
from string import ascii_uppercase, digits
from tempfile import SpooledTemporaryFile
from typing import Any

import click

from ..data.facts import DriveFacts
from ..data.terms import DRIVING, GENERAL
from ..models.predict import Failure, TripResult
from ..models.totals import FleetTotals
from ..report import fact_tables
from ..report.formats import clock, percent
from ..report.trip_tables import brief, remarks, stretches
from .output import print_table

_JSON_IN_MEMORY = 2**23
_STRIP_LENGTH = 20  # fits beside a long name in 80 columns
_MOST_ROWS = 200
_MOST_STRETCHES = 40
_ABSTAINED = "."


class JsonPrinter:
    """Prints the object whole or not at all. Until then, the trips of a fleet wait on disk."""

    def __init__(self, backend: str, totals: FleetTotals) -> None:
        self._totals = totals
        self._backend, self._licence, self._synthetic = backend, "", False
        self._trips = self._reused = self._steps = 0
        self._seconds = 0.0
        self._text = SpooledTemporaryFile(_JSON_IN_MEMORY, "w+")  # noqa: SIM115

    def add(self, result: TripResult) -> None:
        before = ", " if self._trips else '{"trips": ['
        self._text.write(before + json.dumps(result.to_json(), allow_nan=False))
        self._trips += 1
        self._reused += result.reused
        self._backend = result.backend or self._backend
        self._licence = result.licence or self._licence
        self._synthetic |= result.synthetic
        if not result.reused:
            self._steps += result.steps
            self._seconds += result.stepping_seconds

    def finish(self, failures: list[Failure], files: list[str], facts: dict[str, Any]) -> None:
        rest = {
            "backend": self._backend,
            "steps_per_second": self._steps / self._seconds if self._seconds else None,
            "synthetic": self._synthetic,
            "licence": self._licence or None,
            "reused": self._reused,
            **self._totals.to_json(),
            "failed": [vars(failure) for failure in failures],
            "files": files,
            **facts,
        }
        with self._text as text:
            text.seek(0)
            shutil.copyfileobj(text, sys.stdout)
        sys.stdout.write(f"], {json.dumps(rest)[1:]}\n")
        sys.stdout.flush()


class TextPrinter:
    """A row for each trip, and for a single trip its stretches too."""

    def __init__(self, totals: FleetTotals) -> None:
        self._totals = totals
        self._rows: list[tuple[list[str], list[str]]] = []
        self._last: TripResult | None = None
        self._labels: Counter[str] = Counter()
        self._remarks: dict[str, None] = {}
        self._keys: dict[str, None] = {}
        self._reused = 0

    def add(self, result: TripResult) -> None:
        self._keys |= dict.fromkeys(f"{mark} {name}" for name, mark in _letters(result).items())
        if len(self._rows) < _MOST_ROWS:
            over_time = f"{_strip(result) if result.coverage else ''} {brief(result)}".strip()
            verdict = [result.label, percent(result.confidence), over_time]
            self._rows.append(([result.trip, *fact_tables.trip_cells(result)], verdict))
        self._last = result
        self._labels[result.label] += 1
        self._remarks |= dict.fromkeys(remarks(result))
        self._reused += result.reused

    def finish(self, failures: list[Failure], files: list[str], facts: dict[str, Any]) -> None:
        assert self._last is not None
        trips = self._labels.total()
        if trips == 1:
            _print_trip(self._last)
        else:
            self._print_fleet(trips)
        click.echo()
        if self._reused:
            click.echo(
                f"Reused the results of {self._reused:,} of {self._last.terms.trips(trips)}."
            )
        if failures:
            click.echo(f"Not used: {len(failures):,}; each is named on standard error.")
        for line in [*self._remarks, *(f"Wrote {name}" for name in files)]:
            click.echo(line)

    def _print_fleet(self, trips: int) -> None:
        terms = DRIVING if self._totals.drivers else GENERAL
        header = [terms.trip, *fact_tables.TRIP_HEADER][: None if self._totals.drivers else 2]
        rows = ([*facts[: len(header)], *verdict] for facts, verdict in self._rows)
        print_table([*header, terms.style, "confidence", "over time, or why not"], rows)
        click.echo(f"\nOver time: {', '.join(self._keys)}, {_ABSTAINED} unknown.")
        if trips > len(self._rows):
            click.echo(f"The first {len(self._rows)} are shown; --out or --json gives all.")
        counts = ", ".join(f"{count:,} {label}" for label, count in self._labels.most_common())
        click.echo(f"{terms.trips(trips)}: {counts}.")
        if self._totals.drivers:
            click.echo()
            print_table(*fact_tables.driver_table(self._totals, _MOST_ROWS))
            click.echo("\n".join(["", *fact_tables.fleet_remarks(self._totals)]))


def _print_facts(result: TripResult, facts: DriveFacts) -> None:
    click.echo(f"{result.trip} ({clock(result.seconds)})")
    figures = fact_tables.headline(facts)
    if figures:
        click.echo(", ".join(f"{name} {value}" for name, value in figures.items()).capitalize())
    click.echo("\n".join(fact_tables.sentences(result)))
    if facts.events:
        click.echo()
        print_table(*fact_tables.event_table(facts.events[:_MOST_STRETCHES]))
    if len(facts.events) > _MOST_STRETCHES:
        click.echo(f"The first {_MOST_STRETCHES} of {len(facts.events):,}; --events gives all.")
    click.echo()


def _print_trip(result: TripResult) -> None:
    why = result.reason or f"confidence {percent(result.confidence)}"
    if result.facts:
        _print_facts(result, result.facts)
    subject = "Style" if result.facts else f"{result.trip} ({clock(result.seconds)})"
    click.echo(f"{subject}: {result.label} ({why})")
    parts = stretches(result) if result.coverage or not result.facts else []
    if parts:
        click.echo()
        print_table(
            ["from", "to", result.terms.style, "confidence, or why not"],
            (
                [clock(p.start), clock(p.end), p.label, p.reason or percent(p.confidence)]
                for p in parts[:_MOST_STRETCHES]
            ),
        )
    if len(parts) > _MOST_STRETCHES:
        click.echo(f"The first {_MOST_STRETCHES} of {len(parts):,} stretches; --csv gives all.")
        key = ", ".join(f"{letter} {name}" for name, letter in _letters(result).items())
        click.echo(f"Whole {result.terms.trip}: {_strip(result, 60)} ({key})")


def _letters(result: TripResult) -> dict[str, str]:
    """A character for each class: its initial, if no two are the same."""
    initials = [name[:1].upper() for name in result.classes]
    if len(set(initials) - {_ABSTAINED}) < len(initials):
        initials = list((digits[1:] + ascii_uppercase).ljust(len(initials), "?"))
    return dict(zip(result.classes, initials, strict=False))


def _strip(result: TripResult, most: int = _STRIP_LENGTH) -> str:
    """The commonest label in each of some equal parts of the trip."""
    letters, windows = _letters(result), result.windows
    marks = [_ABSTAINED if window.reason else letters[window.label] for window in windows]
    parts = min(most, len(marks))
    slices = (
        marks[at * len(marks) // parts : (at + 1) * len(marks) // parts] for at in range(parts)
    )
    return "".join(Counter(part).most_common(1)[0][0] for part in slices)
