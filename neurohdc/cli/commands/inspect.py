from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import click

from ...data.summary import ReadSummary, Skipped, skipped_lines, some
from ...data.terms import terms_for
from ...errors import InputError
from ...report.formats import origin
from ..options.data import Data, data_options
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...data.trip import Trip

_EXAMPLES = 3


@click.command("inspect")
@data_options
@json_option
def command(data: Data, as_json: bool) -> None:
    """Show what was read and how, and what was skipped and why."""
    from ...data.reading import survey

    trips, skipped, summary = [], [], ReadSummary()
    with progress_bar("Reading") as progress:
        for each in survey(data.paths, progress=progress, **data.options):
            if isinstance(each, Skipped):
                skipped.append(each)
            else:
                trips.append(_describe(each))
                summary.add(each.name, each.channels, each.notes)
    summary.skip(skipped)
    if not trips:
        first, *others = [each for each in skipped if each.failed] or skipped
        more = f" ({len(others)} more cannot be read either)" if others else ""
        raise InputError(f"{first.path}: {first.reason}{more}")
    if as_json:
        print_json({"trips": trips} | summary.to_json())
    else:
        _print_trips(trips)
        for line in skipped_lines(skipped):
            click.echo(line)


def _describe(trip: Trip) -> dict[str, Any]:
    per_sample = [] if trip.sample_labels is None else trip.sample_labels.tolist()
    return {
        "trip": trip.name,
        "seconds": round(trip.seconds, 3),
        "recorded_seconds": round(len(trip.time) / trip.rate, 3),
        "rate": trip.rate,
        "recorded_rate": float(f"{trip.recorded_rate or trip.rate:.4g}"),
        "channels": list(trip.channels),
        "units": {channel: trip.unit(channel) for channel in trip.channels},
        "label": trip.label,
        "labels": sorted({trip.label or "", *per_sample} - {""}),
        "driver": trip.driver,
        "road": trip.road,
        "data": origin(trip.synthetic),
        "handled_seconds": None if trip.handled is None else int(trip.handled.sum()) / trip.rate,
        "columns": dict(trip.columns),
        "notes": list(trip.notes),
    }


def _print_trips(trips: list[dict[str, Any]]) -> None:
    """Trips that were understood in the same way share one description."""
    terms = terms_for(channel for trip in trips for channel in trip["channels"])
    alike = defaultdict(list)
    for trip in trips:
        alike[str((trip["units"], trip["columns"]))].append(trip)
    for group in alike.values():
        print_table(
            [terms.trip, "seconds", "Hz", "recorded Hz", "label", terms.driver],
            (
                [
                    trip["trip"],
                    f"{trip['seconds']:.1f}",
                    f"{trip['rate']:g}",
                    f"{trip['recorded_rate']:g}",
                    ", ".join(trip["labels"]),
                    trip["driver"] or "",
                ]
                for trip in group
            ),
        )
        units = group[0]["units"].items()
        click.echo("Channels: " + ", ".join(f"{c} [{u}]" if u else c for c, u in units))
        by_meaning = defaultdict(list)
        for header, meaning in group[0]["columns"].items():
            by_meaning[meaning].append(header)
        if by_meaning:
            click.echo("Columns:")
        for meaning, headers in by_meaning.items():
            click.echo(f"  {some(headers, 8 if meaning == 'not used' else 50)}  ->  {meaning}")
        by_note = defaultdict(list)
        for trip in group:
            for note in trip["notes"]:
                by_note[note].append(trip["trip"])
        for note, names in by_note.items():
            where = "" if len(names) == len(group) else f" ({some(names, _EXAMPLES)})"
            click.echo(f"Note{where}: {note}")
        click.echo()
    seconds = sum(trip["recorded_seconds"] for trip in trips)
    kinds = " and ".join(sorted({trip["data"] for trip in trips}))
    click.echo(f"{terms.trips(len(trips), kinds)}, {seconds / 60:.1f} minutes")
