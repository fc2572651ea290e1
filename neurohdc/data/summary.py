"""What was read, guessed and skipped, gathered over any number of trips."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .notes import Note
from .terms import terms_for

_EXAMPLES = 3
_MOST_CHANNELS = 24
_MOST_LINES = 12  # of each sort
_HEADINGS = {"guessed": "Guessed", "derived": "Derived"}


class Skipped(NamedTuple):
    """A file or folder that gave no trip."""

    path: str
    reason: str
    failed: bool = False  # it looks like a recording, but could not be read


@dataclass
class _Group:
    """Notes that say the same of several trips, but for their figures."""

    first: Note
    examples: list[str] = field(default_factory=list)
    trips: int = 0
    varies: bool = False

    def to_json(self) -> dict[str, Any]:
        note = {"text": str(self.first), "kind": self.first.kind}
        return note | {"subjects": list(self.first.subjects), "trips": self.trips}


class ReadSummary:
    """It keeps no trip, so it suits a fleet."""

    def __init__(self) -> None:
        self.trips = 0
        self.channels = Counter[str]()
        self.skipped: list[Skipped] = []
        self._groups: dict[object, _Group] = {}

    def add(self, trip: str, channels: Iterable[str], notes: Iterable[str]) -> None:
        self.trips += 1
        self.channels.update(list(channels))
        own = (note if isinstance(note, Note) else Note(note) for note in notes)
        for key, note in {_sameness(note): note for note in own}.items():
            group = self._groups.setdefault(key, _Group(note))
            group.trips += 1
            group.varies |= note != group.first
            group.examples += [trip][: _EXAMPLES - len(group.examples)]

    def skip(self, skipped: Iterable[Skipped]) -> None:
        self.skipped = list(dict.fromkeys([*self.skipped, *skipped]))

    def _sorted_groups(self) -> tuple[list[_Group], list[_Group]]:
        groups = sorted(self._groups.values(), key=lambda group: -group.trips)
        guesses = [group for group in groups if group.first.kind in _HEADINGS]
        return guesses, [group for group in groups if group.first.kind not in _HEADINGS]

    def to_json(self) -> dict[str, Any]:
        guesses, others = self._sorted_groups()
        return {
            "channels_read": list(self.channels),
            "guesses": [group.to_json() for group in guesses],
            "reading_notes": [group.to_json() for group in others],
            "skipped": [each._asdict() for each in self.skipped],
        }

    def lines(self) -> list[str]:
        """For people: a few lines, however many trips there are."""
        lines = []
        if self.channels:
            names = [
                name if count == self.trips else f"{name} (in {count:,})"
                for name, count in self.channels.items()
            ]
            trips = terms_for(self.channels).trips(self.trips)
            lines.append(f"Read {trips} with {some(names, _MOST_CHANNELS)}")
        for groups in self._sorted_groups():
            lines += _at_most([self._line(group) for group in groups])
        return lines + skipped_lines(self.skipped)

    def _line(self, group: _Group) -> str:
        heading = _HEADINGS.get(group.first.kind, "Note")
        if group.varies:
            heading += f" ({group.examples[0]}, and likewise {group.trips - 1:,} more)"
        elif group.trips < self.trips:
            heading += f" ({some(group.examples, _EXAMPLES, group.trips)})"
        return f"{heading}: {group.first}"


def _sameness(note: Note) -> object:
    """Guesses that differ are all shown."""
    alike = note.subjects and note.kind in ("mended", "left out")
    return (note.kind, note.subjects, note.translate(_NO_DIGITS)) if alike else str(note)


_NO_DIGITS = str.maketrans("", "", "0123456789.,")


def _at_most(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"... and {len(lines) - _MOST_LINES:,} more; --json lists all"]


def skipped_lines(skipped: Iterable[Skipped]) -> list[str]:
    """One line for each failure, and one for each other reason. A reason's detail follows ": "."""
    lines, by_reason = [], defaultdict(list)
    for path, reason, failed in skipped:
        if failed:
            lines.append(f"Cannot be read: {path}: {reason}")
        else:
            by_reason[reason.partition(": ")[0]].append(_short(Path(path)))
    return lines + [
        f"Skipped {len(names):,} ({reason}): {some(sorted(set(names)), _EXAMPLES)}"
        for reason, names in by_reason.items()
    ]


def _short(path: Path) -> str:
    """A file in a zip must not pass for its namesake beside the zip."""
    zips = [part for part in path.parts[:-1] if part.lower().endswith(".zip")]
    return " in ".join([path.name, *zips])


def some(names: Sequence[str], most: int, total: int = 0) -> str:
    """The first of ``total`` names.

    >>> some(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    more = (total or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")
