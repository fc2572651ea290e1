"""Scoring event by event, where the labels are a list of intervals."""

from typing import NamedTuple

import numpy as np

from ..data.framing import TripWindows
from ..models.abstention import UNKNOWN
from ..models.style import Prediction


class ScoredEvent(NamedTuple):
    """A labelled interval, and the class that is likeliest on average over its windows.

    ``predicted`` is "unknown" for an interval that fills most of no window, which counts as wrong.
    ``learnable`` says whether the model was trained on its class at all.
    """

    trip: str
    start: float
    end: float
    label: str
    predicted: str
    learnable: bool


def interval_numbers(cut: TripWindows) -> np.ndarray | None:
    """For each window, the interval nearest to its middle, counted through all the trips.

    None unless every trip's labels came as intervals.
    """
    if not all(trip.intervals for trip in cut.trips):
        return None
    numbers, before, middle = np.zeros(len(cut), int), 0, (cut.start + cut.end) / 2
    for index, trip in enumerate(cut.trips):
        own, (starts, ends, _) = cut.trip == index, zip(*trip.intervals, strict=True)
        borders = np.add(ends[:-1], starts[1:]) / 2
        numbers[own] = before + np.searchsorted(borders, middle[own])
        before += len(trip.intervals)
    return numbers


def score_events(predictions: list[Prediction], whole_trips: bool) -> list[ScoredEvent]:
    """Each tested interval, from the folds' predictions, whose windows share one list of trips.

    With ``whole_trips``, every interval of a tested trip is tested, even one without a window.
    """
    trips = predictions[0].cut.trips
    listed = [(at, each) for at, trip in enumerate(trips) for each in trip.intervals]
    found: dict[int, str] = {}
    classes: dict[int, tuple[str, ...]] = {}
    known: dict[int, tuple[str, ...]] = {}
    for prediction in predictions:
        if (numbers := interval_numbers(prediction.cut)) is None:
            return []
        totals = np.zeros((len(listed), len(prediction.classes)))
        np.add.at(totals, numbers, prediction.probabilities)
        for number in np.unique(numbers).tolist():
            found[number] = prediction.classes[totals[number].argmax()]
            known[number] = classes[listed[number][0]] = prediction.classes
    return [
        ScoredEvent(
            trips[at].name,
            *interval,
            found.get(number, UNKNOWN),
            interval.label in known.get(number, classes[at]),
        )
        for number, (at, interval) in enumerate(listed)
        if number in found or (whole_trips and at in classes)
    ]
