"""Renew results/dna: python benchmarks/dna.py UAH-DRIVESET-v1 DRIVERS.csv [names of runs]."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from neurohdc import read_trips
from neurohdc.data.synthetic import synthetic_fleet
from neurohdc.dna.features import MOTION
from neurohdc.dna.profile import Profile
from neurohdc.dna.recipe import DnaRecipe
from neurohdc.evaluation.dna.identify import evaluate_identification as identify
from neurohdc.evaluation.dna.passenger import evaluate_passengers as passenger
from neurohdc.models.records import machine, save_json

FLEET = {"drivers": 80, "trips": 16, "minutes": 8, "channels": MOTION}


def other_fleet(sets):
    """Verdicts on strangers' trips, from UAH profiles under an embedder that never saw UAH.

    A new background is fitted to all of UAH without labels, so it holds the tested trips.
    """
    trips, model, found = sets["uah"], DnaRecipe().train(sets["drivers"]), {}
    dna = dict(zip(trips, model.embed(trips), strict=True))
    for name, each in (("as_trained", model), ("new_background", model.with_background(trips))):
        found[name] = Counter()
        with TemporaryDirectory() as folder:
            for user in sorted({trip.driver for trip in trips}):
                own = [trip for trip in trips if trip.driver == user]
                others = [trip for trip in trips if trip.driver != user]
                profile = Profile(folder, user, each)
                profile.enroll(own, [dna[trip] for trip in own])
                for side, some in (("own", own), ("strangers", others)):
                    verdicts = profile.classify(some, dna=[dna[trip] for trip in some])
                    found[name].update(f"{side}: {verdict.role}" for verdict in verdicts)
    return {name: dict(sorted(counts.items())) for name, counts in found.items()}


RUNS = {
    "drivers": lambda sets: passenger(sets["drivers"]).summary(),
    "other-fleet": other_fleet,
    "drivers-identify": lambda sets: identify(sets["drivers"]).summary(),
    "uah": lambda sets: passenger(sets["uah"]).summary(),
    "fleet": lambda _: passenger(list(synthetic_fleet(**FLEET)), folds=1).summary(),
}

if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(RUNS):
        sys.exit(f"{__doc__}\nRuns: {', '.join(RUNS)}")
    sets = {"uah": read_trips(sys.argv[1]), "drivers": read_trips(sys.argv[2])}
    for name in sys.argv[3:] or RUNS:
        summary = RUNS[name](sets) | {"machine": machine()}
        save_json(Path(__file__).parent / "results" / "dna" / f"{name}.json", summary)
        print(name, summary.get("auc", summary.get("trip_accuracy", "")), flush=True)
