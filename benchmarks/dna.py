"""Renew results/dna: python benchmarks/dna.py UAH-DRIVESET-v1 DRIVERS.csv [names of runs]."""

import sys
from pathlib import Path

from neurohdc import read_trips
from neurohdc.data.synthetic import synthetic_fleet
from neurohdc.dna.features import MOTION
from neurohdc.dna.recipe import DnaRecipe
from neurohdc.evaluation.dna.identify import evaluate_identification as identify
from neurohdc.evaluation.dna.passenger import evaluate_passengers as passenger
from neurohdc.models.records import machine, save_json

# The set, the task, the recipe and the folds. The CNN + LSTM runs on pairs that share no driver.
RUNS = {
    "uah": ("uah", passenger, DnaRecipe(), None),
    "uah-1-hz-cutoff": ("uah", passenger, DnaRecipe(cutoff=1), None),
    "drivers": ("drivers", passenger, DnaRecipe(), None),
    "drivers-identify": ("drivers", identify, DnaRecipe(), None),
    "fleet": ("fleet", passenger, DnaRecipe(), 2),
    "uah-3-folds": ("uah", passenger, DnaRecipe(), 3),
    "uah-3-folds-cnn-lstm": ("uah", passenger, DnaRecipe("cnn-lstm", epochs=20), 3),
    "drivers-2-folds": ("drivers", passenger, DnaRecipe(), 2),
    "drivers-2-folds-cnn-lstm": ("drivers", passenger, DnaRecipe("cnn-lstm", epochs=12), 2),
}

if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(RUNS):
        sys.exit(f"{__doc__}\nRuns: {', '.join(RUNS)}")
    sets = {"uah": read_trips(sys.argv[1]), "drivers": read_trips(sys.argv[2])}
    for name in sys.argv[3:] or RUNS:
        data, evaluate, recipe, folds = RUNS[name]
        trips = sets.get(data) or list(synthetic_fleet(channels=MOTION))
        summary = evaluate(trips, recipe, folds).summary() | {"machine": machine("tensorflow")}
        save_json(Path(__file__).parent / "results" / "dna" / f"{name}.json", summary)
        print(name, summary.get("auc", summary.get("trip_accuracy")), flush=True)
