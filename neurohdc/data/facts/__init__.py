"""What can be said about a drive without a model: distance, times, speeds and harsh events."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...storage import State
from ..phone.mounting import runs
from ..trip import Trip
from .events import KINDS, Event, find_events
from .motion import Motion, motion_of
from .speed import KM_PER_HOUR, Fixes, speed_fixes, why_no_speed

_VEHICLE_SPEED = 10 / KM_PER_HOUR
_SHORTEST_WITHOUT_SPEED = 10.0
_LEAST_KM_FOR_A_RATE = 1.0


@dataclass(frozen=True)
class DriveFacts:
    """Whatever the recording cannot show is None, and ``caveats`` say why.

    Attributes
    ----------
    mean_speed_kmh
        While moving.
    handling
        The start and end, in seconds, of each period in which the phone was held or moved.
    hardest
        For each kind of event that was looked for, the highest peak in m/s², harsh or not.
    """

    distance_km: float | None = None
    moving_seconds: float | None = None
    idle_seconds: float | None = None
    mean_speed_kmh: float | None = None
    top_speed_kmh: float | None = None
    stops: int | None = None
    handling: Sequence[tuple[float, float]] | None = None
    events: Sequence[Event] = ()
    hardest: Mapping[str, float] = field(default_factory=dict)
    caveats: Sequence[str] = ()

    @property
    def handling_seconds(self) -> float | None:
        if self.handling is None:
            return None
        return round(sum(end - start for start, end in self.handling), 1)

    @property
    def counts(self) -> dict[str, int]:
        """The number of events of each kind that was looked for."""
        found = Counter(event.kind for event in self.events)
        return {kind: found[kind] for kind in KINDS if kind in self.hardest}

    @property
    def events_per_100_km(self) -> float | None:
        return per_100_km(len(self.events), self.distance_km) if self.hardest else None

    def to_json(self) -> State:
        handling = [{"start": start, "end": end} for start, end in self.handling or ()]
        return vars(self) | {
            "handling": handling,
            "handling_seconds": self.handling_seconds,
            "events": [event._asdict() for event in self.events],
            "events_per_100_km": self.events_per_100_km,
        }

    @classmethod
    def of_fields(cls, fields: State) -> "DriveFacts":
        """From its `vars`, in which storage has turned tuples into lists."""
        handling = fields["handling"]
        typed: State = {
            "handling": None if handling is None else tuple(map(tuple, handling)),
            "events": tuple(Event(*event) for event in fields["events"]),
            "caveats": tuple(fields["caveats"]),
        }
        return cls(**fields | typed)


def per_100_km(events: int, km: float | None) -> float | None:
    return round(100 * events / km, 1) if km and km >= _LEAST_KM_FOR_A_RATE else None


def drive_facts(trip: Trip) -> DriveFacts | None:
    """The facts of a trip that is taken for a drive; None if it has no speed and no acceleration.

    >>> import neurohdc
    >>> facts = drive_facts(neurohdc.synthetic_trips(drivers=1, minutes=2)[0])
    >>> round(facts.moving_seconds), list(facts.counts)
    (120, ['braking', 'acceleration', 'cornering'])
    """
    return facts_and_motion(trip)[0]


def facts_and_motion(trip: Trip) -> tuple[DriveFacts | None, Motion]:
    """The facts, and the signals in which their events were found."""
    fixes = speed_fixes(trip)
    motion = motion_of(trip, fixes)
    if fixes is None and not motion.pushes and motion.handled is None:
        why = why_no_speed(trip)
        return DriveFacts(caveats=(f"The {why}.",)) if why else None, motion
    found: dict[str, Any] = fixes.totals() if fixes else {}
    if motion.handled is not None:
        spans = motion.time[runs(motion.handled) - [0, 1]] + [0, 1 / motion.rate]
        found["handling"] = tuple(map(tuple, spans.round(1).tolist()))
    caveats = [] if fixes else ["No speed was recorded, so distance and idle time are not known."]
    if fixes and (unseen := trip.seconds - fixes.seconds) > max(0.05 * trip.seconds, 10):
        caveats.append(f"For {unseen:,.0f} s there is no speed, and no distance is counted.")
    if not fixes and (recorded := len(trip.time) / trip.rate) < 0.9 * trip.seconds:
        caveats.append(f"Only {recorded:,.0f} s were recorded; the rest is gaps.")
    if why := _why_no_drive(motion, fixes):
        return DriveFacts(**found, caveats=(f"{why}, so no events are looked for.",)), motion
    events, hardest = find_events(motion, fixes)
    caveats += motion.caveats
    return DriveFacts(**found, events=events, hardest=hardest, caveats=tuple(caveats)), motion


def _why_no_drive(motion: Motion, fixes: Fixes | None) -> str:
    if fixes:
        slow = np.max(fixes.speed) < _VEHICLE_SPEED
        return "This is hardly a drive: it never reached 10 km/h" * bool(slow)
    if motion.handled is not None and motion.handled.mean() > 0.5:
        return "This is hardly a drive: the phone was held or carried most of the time"
    short = len(motion.time) < _SHORTEST_WITHOUT_SPEED * motion.rate
    return "The recording is too short to show a drive" * short
