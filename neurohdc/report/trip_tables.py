"""The results of trips as rows: for spreadsheets, pages and the terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ..data.facts import KINDS, Event
from ..data.summary import Skipped
from ..models.predict import Failure, TripResult
from ..storage import as_text
from .formats import csv_writer

Writer = Callable[[TripResult | Failure | Skipped], None]
_FACTS = (
    *("distance_km", "moving_seconds", "idle_seconds", "mean_speed_kmh", "top_speed_kmh"),
    *("stops", "handling_seconds", "events_per_100_km"),
)


class Stretch(NamedTuple):
    """Consecutive ``windows`` with the same label and reason. A decision counts from the last."""

    start: float
    end: float
    label: str
    confidence: float | None
    reason: str | None
    windows: range


def decision_starts(result: TripResult) -> list[float]:
    """For each window, where the stretch begins that no earlier window has covered."""
    ends_before = [float("-inf"), *(window.end for window in result.windows)]
    return [max(w.start, end) for w, end in zip(result.windows, ends_before, strict=False)]


def stretches(result: TripResult) -> list[Stretch]:
    windows, starts, found = result.windows, decision_starts(result), []
    gaps, keys = 0, []
    for index, window in enumerate(windows):
        gaps += index > 0 and window.start > windows[index - 1].end
        keys.append((window.label, window.reason, gaps))
    for (label, reason, _), group in groupby(range(len(windows)), keys.__getitem__):
        own = list(group)
        confidence = None if reason else fmean(windows[index].confidence or 0 for index in own)
        span = starts[own[0]], windows[own[-1]].end
        found.append(Stretch(*span, label, confidence, reason, range(own[0], own[-1] + 1)))
    return found


def brief(result: TripResult) -> str:
    """The reason, without the details in brackets."""
    return (result.reason or "").partition(" (")[0]


def remarks(result: TripResult) -> list[str]:
    """What a reader must know about a result: what computed it, on what, and on which terms."""
    ran = f"Model {result.model}, on the {result.backend} backend." if result.backend else None
    synthetic = "The data or the model's training data are synthetic." if result.synthetic else None
    return [text for text in (ran, synthetic, result.licence) if text]


def windows_csv(path: str | Path, classes: Sequence[str]) -> AbstractContextManager[Writer]:
    """Yield a function that adds a row for each window of a trip, or one row with a ``reason``."""
    header = ["start", "end", "label", "confidence", "reason", *(f"p_{name}" for name in classes)]

    def rows(result: TripResult) -> Iterator[list[object]]:
        for *cells, chances in result.windows:
            yield [*cells, *(chances.get(name) if chances else None for name in classes)]
        if not result.windows:
            yield [None, None, result.label, None, result.reason, *(None for _ in classes)]

    return _csv(path, header, rows)


def trips_csv(
    path: str | Path, classes: Sequence[str], driving: bool = True
) -> AbstractContextManager[Writer]:
    """Yield a function that adds a row for a trip, a failure or a skipped file."""
    header = ["seconds", "label", "confidence", "reason", "coverage"]
    header += [*(f"share_{name}" for name in classes), "error"]
    header += ["driver", "role", *_FACTS, "events", *KINDS] * driving

    def rows(result: TripResult) -> Iterator[list[object]]:
        own = result.shares
        shares = (round(share, 4) for share in (result.coverage, *(own.get(n, 0) for n in classes)))
        row: list[object] = [result.seconds, result.label, result.confidence, result.reason]
        row += [*shares, None]
        if driving and (facts := result.facts):
            row += [result.driver, result.role, *(getattr(facts, name) for name in _FACTS)]
            row += [len(facts.events) if facts.hardest else None, *map(facts.counts.get, KINDS)]
        yield row + [None] * (len(header) - len(row))

    return _csv(path, header, rows)


def events_csv(path: str | Path) -> AbstractContextManager[Writer]:
    """Yield a function that adds a row for each harsh event of a trip."""
    header = ["driver", "role", *Event._fields]
    return _csv(path, header, lambda r: ([r.driver, r.role, *event] for event in r.events))


@contextmanager
def _csv(
    path: str | Path, header: list[str], rows: Callable[[TripResult], Iterable[list[object]]]
) -> Iterator[Writer]:
    with csv_writer(path) as writer:
        writer.writerow(["trip", "source", "model", *map(as_text, header)])

        def write(outcome: TripResult | Failure | Skipped) -> None:
            if isinstance(outcome, TripResult):
                first = [as_text(cell) for cell in (outcome.trip, outcome.source, outcome.model)]
                writer.writerows([*first, *map(as_text, row)] for row in rows(outcome))
                return
            if "reason" not in header:
                return
            if isinstance(outcome, Skipped):
                outcome = Failure(outcome.path, f"skipped: {outcome.reason}")
            why = "error" if "error" in header else "reason"
            cells = (outcome.error if name == why else None for name in header)
            writer.writerow(map(as_text, [None, outcome.source, None, *cells]))

        yield write
