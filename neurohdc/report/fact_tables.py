"""The facts of drives in words and rows, for the terminal, a page and a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path

from ..data.facts import KINDS, DriveFacts, Event
from ..data.facts.events import THRESHOLDS
from ..data.summary import some
from ..data.trip import STANDARD_GRAVITY
from ..models.predict import TripResult
from ..models.totals import FleetTotals
from ..storage import as_text
from .formats import ReportTable, clock, csv_writer

TRIP_HEADER = ("length", "km", "harsh events")
METHOD = (
    "Distance, speeds and events need no model. Harsh is from "
    + ", ".join(f"{THRESHOLDS[kind]:.2f} m/s² for {kind}" for kind in KINDS[:-1])
    + f", and {THRESHOLDS['manoeuvre']:.2f} m/s² for a manoeuvre whose direction cannot be told"
    + f" ({THRESHOLDS['acceleration']:.2f} without a gyroscope)."
)
_MOST_HANDLINGS = 8


def _number(value: float | None, digits: int = 0, unit: str = "") -> str:
    return "" if value is None else f"{value:,.{digits}f}{unit}"


def _time(seconds: float | None) -> str:
    return "" if seconds is None else clock(seconds)


def _km(km: float | None, unit: str = "") -> str:
    return _number(km, 2 if km and km < 10 else 1, unit)


def headline(facts: DriveFacts) -> dict[str, str]:
    """The figures that the recording shows, by name."""
    figures = {
        "distance": _km(facts.distance_km, " km"),
        "moving": _time(facts.moving_seconds),
        "idle": _time(facts.idle_seconds),
        "stops": _number(facts.stops),
        "mean speed": _number(facts.mean_speed_kmh, 0, " km/h"),
        "top speed": _number(facts.top_speed_kmh, 0, " km/h"),
        "harsh events": _number(len(facts.events) if facts.hardest else None),
        "phone handled": _time(facts.handling_seconds),
    }
    return {name: value for name, value in figures.items() if value}


def sentences(result: TripResult) -> list[str]:
    """On the events, the phone and what the recording cannot show."""
    assert result.facts is not None
    facts, lines = result.facts, []
    if result.role == "passenger":
        lines.append("By its profile, the user was a passenger on this trip.")
    elif result.role not in (None, "driver"):
        lines.append(f"Whether the user drove is not known: {result.role}.")
    if facts.hardest:
        counts = ", ".join(f"{kind} {count:,}" for kind, count in facts.counts.items() if count)
        lines.append(f"Harsh events: {counts}." if counts else "Nothing was harsh.")
        peaks = ", ".join(f"{kind} {peak:.1f} m/s²" for kind, peak in facts.hardest.items())
        lines.append(f"The hardest: {peaks}.")
    if facts.handling:
        spans = [f"{clock(start)}–{clock(end)}" for start, end in facts.handling]
        lines.append(f"The phone was held or moved at {some(spans, _MOST_HANDLINGS)}.")
    return [*lines, *facts.caveats]


def event_table(events: Sequence[Event]) -> ReportTable:
    header = ["harsh event", "at", "for", "peak", "in g", "from a speed of"]
    rows = [
        [
            event.kind,
            clock(event.start),
            f"{event.end - event.start:.1f} s",
            f"{event.peak:.1f} m/s²",
            f"{event.peak / STANDARD_GRAVITY:.2f}",
            _number(event.speed_kmh, 0, " km/h"),
        ]
        for event in events
    ]
    shown = len(header) - all(event.speed_kmh is None for event in events)
    return ReportTable(header[:shown], [row[:shown] for row in rows])


def trip_cells(result: TripResult) -> list[str]:
    """Under `TRIP_HEADER`."""
    events = _number(len(result.events) if result.facts and result.facts.hardest else None)
    events = "passenger" if result.role == "passenger" else events
    return [clock(result.seconds), _km(result.distance_km), events]


def fleet_headline(fleet: FleetTotals) -> dict[str, str]:
    total = fleet.total
    figures = {
        "distance": _km(total["distance_km"], " km"),
        "moving": _time(total["moving_seconds"]),
        "idle": _time(total["idle_seconds"]),
        "harsh events": _number(total["events"]),
        "for each 100 km": _number(total["events_per_100_km"], 1),
        "phone handled": _time(total["handling_seconds"]),
    }
    return {name: value for name, value in figures.items() if value}


def driver_table(fleet: FleetTotals, most: int) -> ReportTable:
    """The first ``most`` drivers, and the total. A column that no trip could fill is left out."""
    named = [each for each in fleet.drivers[:most] if each["driver"] or len(fleet.drivers) > 1]
    rows = [
        {
            "driver": each["driver"] or "(not named)",
            "trips": _number(each["trips"]),
            "as passenger": _number(each["passenger_trips"] or None),
            "km": _km(each["distance_km"]),
            "moving": _time(each["moving_seconds"]),
            "idle": _time(each["idle_seconds"]),
            "phone": _time(each["handling_seconds"]),
            **{kind: _number(each[kind]) for kind in KINDS},
            "events per 100 km": _number(each["events_per_100_km"], 1),
        }
        for each in (*named, {"driver": "all", **fleet.total})
    ]
    header = [name for name, total in rows[-1].items() if total]
    return ReportTable(header, [[row[name] for name in header] for row in rows])


def fleet_remarks(fleet: FleetTotals) -> list[str]:
    total, lines = fleet.total, ["The rate of harsh events counts the trips that have a distance."]
    if total["passenger_trips"]:
        lines.append(f"Passenger trips are left out: {total['passenger_trips']:,}.")
    if total["undecided_trips"]:
        lines.append(
            f"Trips that no profile could judge are counted: {total['undecided_trips']:,}."
        )
    return lines


def write_drivers_csv(path: str | Path, fleet: FleetTotals) -> None:
    with csv_writer(path) as writer:
        writer.writerow(["driver", *fleet.total])
        writer.writerows(map(as_text, row.values()) for row in fleet.drivers)
