"""Driver or passenger, for users that neither the embedder nor the background model has seen.

No public data labels passengers, so a passenger trip is a trip by another unseen driver.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from ...backends import Progress, no_progress
from ...data.framing import Framing
from ...data.trip import Trip
from ...dna.detectors.background import Background
from ...dna.detectors.detection import FEWEST_TRIPS, RULES, Detector, margins
from ...dna.model import LEAST_DRIVING_SECONDS
from ...dna.recipe import DnaRecipe, number_drivers
from ...dna.segments import driving_seconds
from ...errors import InputError
from ...storage import State
from ..folds import Fold, MapFolds, run_folds
from ..repeats import without_repeats
from .costs import EmbedderCosts, describe_run, train_and_count
from .leakage import measure_leakage

PASSENGER_SHARE = 0.2
"""Of the trips at test, for precision and accuracy."""
PUBLISHED = {"precision": 0.73, "recall": 0.76, "accuracy": 0.91}
"""Sentiance's figures, on their private data."""

_MOST_DRIVERS_FOR_PAIRS, _FOLDS = 8, 4
_PROFILES_PER_USER = 10
_PASSENGERS_PER_PROFILE = 16
_LEAST_TRIPS_FOR_SHARES = 15
_COUNTS = {"clean": 0.0, "1 passenger trip": 1, "2 passenger trips": 2}
_SHARES = {"clean": 0, "10% passenger trips": 0.1, "25% passenger trips": 0.25}


@dataclass(frozen=True, eq=False)
class ProfileTrial:
    """One profile and its test. Scores are shaped (trips, `DETECTORS`).

    ``own`` are the user's held-out trips, ``others`` other drivers', and ``same_car`` other
    drivers' in the car that the user drives most.
    """

    user: str
    history: str
    thresholds: np.ndarray
    history_scores: np.ndarray
    own: np.ndarray
    others: np.ndarray
    same_car: np.ndarray
    can_tell: bool = True


@dataclass(frozen=True, eq=False)
class PassengerFold:
    """``dna`` has the segments of each unseen trip, and ``drivers`` who drove it."""

    drivers: np.ndarray
    dna: list[np.ndarray]
    trials: list[ProfileTrial]
    backend: str
    costs: EmbedderCosts
    leakage: State


@dataclass(frozen=True, eq=False)
class PassengerEvaluation:
    folds: list[PassengerFold]
    facts: State

    def trials(self, history: str = "clean") -> list[ProfileTrial]:
        return [trial for fold in self.folds for trial in fold.trials if trial.history == history]

    @property
    def usual_history(self) -> str:
        """Real histories hold passenger trips, so it is the first kind that does, if any."""
        names = (trial.history for fold in self.folds for trial in fold.trials)
        return next((name for name in names if name != "clean"), "clean")

    def summary(self) -> State:
        """At the top, the default rule on the `usual_history`."""
        names = dict.fromkeys(trial.history for fold in self.folds for trial in fold.trials)
        histories = {
            name: {rule: _scores(self.trials(name), rule) for rule in RULES} for name in names
        }
        headline = self.usual_history
        leakage = defaultdict(list)
        for fold in self.folds:
            for key, value in fold.leakage.items():
                leakage[key].append(value)
        return {
            "task": "passenger",
            "history": headline,
            **histories[headline][RULES[0]],
            **self.facts,
            "backend": self.folds[0].backend,
            "histories": histories,
            "leakage": {key: float(np.mean(values)) for key, values in leakage.items()},
            "folds": [_describe(fold, headline) for fold in self.folds],
        }


def evaluate_passengers(
    trips: Sequence[Trip],
    recipe: DnaRecipe | None = None,
    folds: int | None = None,
    map_folds: MapFolds = map,
    progress: Progress = no_progress,
) -> PassengerEvaluation:
    """Hold out each pair of drivers, or each quarter of more than eight; or the first ``folds``.

    Each held-out user gets up to ten profiles, each without a tenth of their trips. A history is
    unlabelled and has 0, 1 or 2 passenger trips, or 0%, 10% or 25% where users have 15 trips.
    """
    recipe = recipe or DnaRecipe()
    number_drivers(trips, least=4)
    trips, repeated = without_repeats(trips)
    usable = [trip for trip in trips if driving_seconds(trip) >= LEAST_DRIVING_SECONDS]
    counts = Counter(trip.driver for trip in usable)
    if max(counts.values(), default=0) <= FEWEST_TRIPS:
        raise InputError(
            f"not enough trips: a user needs {FEWEST_TRIPS} for a history and one to test, each "
            f"with {LEAST_DRIVING_SECONDS} s of driving"
        )
    names, driver = number_drivers(usable, least=4)
    framing = recipe.framing(usable)
    groups = [
        group
        for group in _held_out(len(names), np.random.default_rng(recipe.seed))
        if any(counts[name] > FEWEST_TRIPS for name in names[group])
    ][:folds]
    histories = _SHARES if np.median(np.bincount(driver)) >= _LEAST_TRIPS_FOR_SHARES else _COUNTS
    work = partial(_run_fold, recipe, framing, histories)
    splits = [Fold.testing(np.isin(driver, group)) for group in groups]
    done = run_folds(work, np.array(usable, object), splits, map_folds, progress)
    drivers_by_car = Counter(car for car, _ in {(t.car, t.driver) for t in usable if t.car})
    facts = describe_run(recipe, framing, [fold.costs for fold in done]) | {
        "synthetic": any(trip.synthetic for trip in usable),
        "drivers": len(names),
        "users": len({trial.user for fold in done for trial in fold.trials}),
        "trips": len(usable),
        "trips_too_short": len(trips) - len(usable),
        "repeated": repeated,
        "cars_are_shared": max(drivers_by_car.values(), default=0) > 1,
    }
    return PassengerEvaluation(done, facts)


def _held_out(drivers: int, rng: np.random.Generator) -> list[np.ndarray]:
    if drivers > _MOST_DRIVERS_FOR_PAIRS:
        return np.array_split(rng.permutation(drivers), _FOLDS)
    # Pairs that share no driver come first, for a run of only a few folds.
    pairs = sorted(combinations(range(drivers), 2), key=lambda p: (p[1] - p[0], p[0] % 2))
    return [np.array(pair) for pair in pairs]


def _run_fold(
    recipe: DnaRecipe,
    framing: Framing,
    histories: dict[str, float],
    *sides: np.ndarray,
) -> PassengerFold:
    training, unseen = map(list, sides)
    model, costs = train_and_count(recipe, framing, training, unseen)
    embedded = model.embed(unseen)
    dna = [each.values for each in embedded]
    drivers, cars = (np.array([getattr(t, key) or "" for t in unseen]) for key in ("driver", "car"))
    rng = np.random.default_rng(recipe.seed)
    trials = [
        trial
        for user in np.unique(drivers).tolist()
        for trial in _trials(model.background, dna, user, drivers == user, cars, histories, rng)
    ]
    leakage = measure_leakage(model, unseen, dna, rng)
    return PassengerFold(drivers, dna, trials, embedded[0].backend, costs, leakage)


def _trials(
    background: Background,
    dna: Sequence[np.ndarray],
    user: str,
    is_own: np.ndarray,
    cars: np.ndarray,
    histories: dict[str, float],
    rng: np.random.Generator,
) -> Iterator[ProfileTrial]:
    own = np.flatnonzero(is_own)
    if len(own) <= FEWEST_TRIPS:
        return
    usual_car = Counter(cars[own]).most_common(1)[0][0]
    for held in np.array_split(own, min(len(own), _PROFILES_PER_USER)):
        kept, others = np.setdiff1d(own, held), rng.permutation(np.flatnonzero(~is_own))
        for name, amount in histories.items():
            count = int(amount) if amount >= 1 else round(len(kept) * amount / (1 - amount))
            rest = others[count:]
            if len(rest) == 0:
                continue
            detector = Detector(background, [dna[i] for i in (*kept, *others[:count])])
            in_car = rest[cars[rest] == usual_car] if usual_car else rest[:0]
            tests = [held, rest[:_PASSENGERS_PER_PROFILE], in_car[:_PASSENGERS_PER_PROFILE]]
            scores = detector.scores([dna[i] for i in np.concatenate(tests)])
            parts = np.split(scores, np.cumsum([len(test) for test in tests[:-1]]))
            own_scores, others_scores, in_car_scores = parts
            found = detector.thresholds, detector.history_scores, own_scores, others_scores
            yield ProfileTrial(user, name, *found, in_car_scores, detector.can_tell)


def _scores(trials: Sequence[ProfileTrial], rule: str) -> State:
    """Means over each user's profiles, and then over the users.

    A profile that gives no verdict flags no trip, so it costs recall.
    """
    measures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        own = margins(trial.own, trial.thresholds, rule)
        measures["own_flagged"][trial.user].append((own > 0).mean() * trial.can_tell)
        measures["no_verdict"][trial.user].append(not trial.can_tell)
        for suffix, scores in (("", trial.others), ("_in_same_car", trial.same_car)):
            if len(scores):
                other = margins(scores, trial.thresholds, rule)
                auc = (np.sign(other[:, None] - own).mean() + 1) / 2
                measures[f"auc{suffix}"][trial.user].append(auc)
                measures[f"recall{suffix}"][trial.user].append((other > 0).mean() * trial.can_tell)
    means = {
        name: float(np.mean([np.mean(values) for values in by_user.values()]))
        for name, by_user in measures.items()
    }
    hits, alarms = PASSENGER_SHARE * means["recall"], (1 - PASSENGER_SHARE) * means["own_flagged"]
    precision = hits / (hits + alarms) if hits else 0.0
    return means | {"precision": precision, "accuracy": hits + 1 - PASSENGER_SHARE - alarms}


def _describe(fold: PassengerFold, history: str) -> State:
    names = np.unique(fold.drivers).tolist()
    name = ", ".join(names) if len(names) <= _MOST_DRIVERS_FOR_PAIRS else f"{len(names)} drivers"
    trials = [trial for trial in fold.trials if trial.history == history]
    auc = _scores(trials, RULES[0])["auc"] if trials else None
    return {"unseen": name, "auc": auc, **fold.costs.summary()}
