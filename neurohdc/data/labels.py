"""Labels and names that differ only in letter case or spaces are one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .trip import Trip

_NO_LABEL = ("nan", "n/a", "#n/a", "<na>", "null")


def tidy(text: str) -> str:
    """Without stray spaces, and "" for a mark of no value. A spreadsheet's 1.0 is 1."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return "" if text.lower() in _NO_LABEL else re.sub(r"^(-?\d+)[.,]0$", r"\1", text)


def label_key(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removesuffix(".")


def are_distinct(texts: Iterable[str]) -> bool:
    """No two different texts would be taken for one."""
    different = set(texts)
    return len({label_key(text) for text in different}) == len(different)


def spellings(counted: Iterable[tuple[str, int]]) -> dict[str, str]:
    """From each text to the commonest way of writing it."""
    counts: Counter[str] = Counter()
    for text, count in counted:
        counts[text] += count
    chosen: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text.swapcase())):
        chosen.setdefault(label_key(text), tidy(text))
    return {text: chosen[label_key(text)] for text in counts}


def unify_labels(trips: Sequence[Trip]) -> list[Trip]:
    """The trips, with one spelling for each label and each driver among all of them."""
    distinct = [_distinct(trip.sample_labels) for trip in trips]
    labels = spellings(
        [(trip.label, 1) for trip in trips if trip.label]
        + [(name, 1) for names in distinct for name in names]
    )
    declared = defaultdict(set)  # a .ts file declares its classes, and may tell "a" from "A"
    for trip in trips:
        if trip.is_case and trip.label:
            declared[trip.name.rpartition("/")[0]].add(trip.label)
    if not all(map(are_distinct, declared.values())):
        labels |= {label: label for own in declared.values() for label in own}
    drivers = spellings((trip.driver, 1) for trip in trips if trip.driver)
    unified = []
    for trip, names in zip(trips, distinct, strict=True):
        per_sample = trip.sample_labels
        if per_sample is not None and any(labels[name] != name for name in names):
            per_sample = np.array([labels[name] for name in names])[
                np.searchsorted(names, per_sample)
            ]
        label, driver = labels.get(trip.label or ""), drivers.get(trip.driver or "")
        trip = replace(trip, label=label or None, driver=driver, sample_labels=per_sample)
        if trip.intervals:
            spelled = (e._replace(label=labels.get(e.label, e.label)) for e in trip.intervals)
            trip = replace(trip, intervals=tuple(spelled))
        unified.append(trip)
    return unified


def _distinct(labels: np.ndarray | None) -> list[str]:
    if labels is None:
        return []
    return sorted(set(labels[np.append(True, labels[1:] != labels[:-1])].tolist()))
