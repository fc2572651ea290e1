"""The facts of many trips, summed for each driver and for the fleet."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..data.facts import KINDS, per_100_km
from ..storage import State
from .predict import Failure, TripResult

_SUMMED = ("distance_km", "moving_seconds", "idle_seconds", "handling_seconds")


@dataclass
class _Tally:
    sums: dict[str, float] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    events: Counter[str] = field(default_factory=Counter)
    rated_km: float = 0.0

    def add(self, result: TripResult) -> None:
        assert result.facts is not None
        facts = result.facts
        if result.role == "passenger":
            self.counts["passenger_trips"] += 1
            return
        self.counts["trips"] += 1
        self.counts["undecided_trips"] += result.role not in (None, "driver")
        self.events.update(facts.counts)
        for name in _SUMMED:
            if (value := getattr(facts, name)) is not None:
                self.sums[name] = self.sums.get(name, 0) + value
        if facts.distance_km and facts.hardest:  # a rate needs both events and a distance
            self.rated_km += facts.distance_km
            self.counts["rated_events"] += len(facts.events)

    def to_json(self) -> State:
        return {
            **{name: self.counts[name] for name in ("trips", "passenger_trips", "undecided_trips")},
            **{name: round(self.sums[name], 3) if name in self.sums else None for name in _SUMMED},
            "events": self.events.total() if self.events else None,
            **{kind: self.events.get(kind) for kind in KINDS},
            "events_per_100_km": per_100_km(self.counts["rated_events"], self.rated_km),
        }


class FleetTotals:
    """Sums results as they come, and keeps none. Passenger trips are counted, but not summed.

    >>> import neurohdc
    >>> fleet = FleetTotals(neurohdc.predict(neurohdc.synthetic_trips(drivers=2, minutes=1)))
    >>> fleet.total["trips"], sorted(row["driver"] for row in fleet.drivers)
    (12, ['D1', 'D2'])
    """

    def __init__(self, outcomes: Iterable[TripResult | Failure] = ()) -> None:
        self._all = _Tally()
        self._drivers: dict[str | None, _Tally] = {}
        for outcome in outcomes:
            self.add(outcome)

    def add(self, outcome: TripResult | Failure) -> None:
        """A recording that shows no driving is not counted."""
        if not (isinstance(outcome, TripResult) and outcome.facts):
            return
        if outcome.facts.hardest or outcome.facts.distance_km is not None:
            self._all.add(outcome)
            self._drivers.setdefault(outcome.driver, _Tally()).add(outcome)

    @property
    def total(self) -> State:
        """None stands for what no trip could show."""
        return self._all.to_json()

    @property
    def drivers(self) -> list[State]:
        """The same for each ``driver``, None for trips that name none; the most events first."""
        rows = [{"driver": name, **tally.to_json()} for name, tally in self._drivers.items()]
        return sorted(rows, key=lambda row: -(row["events_per_100_km"] or 0))

    def to_json(self) -> State:
        return {"totals": self.total, "drivers": self.drivers} if self._drivers else {}
