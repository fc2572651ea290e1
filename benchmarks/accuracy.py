"""Fill in results/accuracy.json: python benchmarks/accuracy.py DATA [PATTERN ...]

DATA holds UAH-DRIVESET-v1, uea and sensors. Runs that the file has already are skipped, so delete
it to renew them all. Patterns such as 'uah/*/seed 0' choose runs, in that order.
"""

import json
import sys
from fnmatch import filter as matching
from functools import cache, partial
from pathlib import Path

from neurohdc import Recipe, read_trips
from neurohdc.bench import accuracy
from neurohdc.bench.ablation import DEFAULT, ONE_INPUT, VARIANTS
from neurohdc.bench.peers import peer_scores
from neurohdc.models.records import machine, save_json

RESULTS = Path(__file__).parent / "results" / "accuracy.json"
SEEDS = (0, 1, 2)


def runs(data):
    """Each run's name, and the function that gives its scores."""
    uah = data / "UAH-DRIVESET-v1"
    trips = cache(partial(read_trips, uah))

    def on_trips(score, *arguments, **options):
        return lambda: score(trips(), *arguments, **options)

    def on_task(task, variant, seed):
        return accuracy.case_scores(*accuracy.read_task(data, task), VARIANTS[variant], seed)

    sets = sorted(path.name.removesuffix("_TRAIN.ts") for path in data.glob("uea/*_TRAIN.ts"))
    for seed in SEEDS:
        for window in (60, 6.4):
            for sensors in ("all", "phone"):
                recipe = Recipe(sensors=sensors, window=window, seed=seed)
                options = {"details": sensors == "all", "also_window": 60 if window < 60 else None}
                score = on_trips(accuracy.driving_scores, recipe, VARIANTS[DEFAULT], **options)
                yield f"uah/{sensors}/{window} s/seed {seed}", score
            for kind in ("lightgbm", "minirocket"):
                recipe = Recipe(kind, "all", window, seed=seed)
                yield f"peer/{kind}/{window} s/seed {seed}", on_trips(peer_scores, recipe)
        for variant in [name for name in VARIANTS if name != DEFAULT]:
            recipe = Recipe(sensors="all", window=6.4, seed=seed)
            score = on_trips(accuracy.driving_scores, recipe, VARIANTS[variant], 60)
            yield f"ablation/{variant}/seed {seed}", score
        for group, tasks in (("uea", sets), ("sensors", accuracy.SENSOR_TASKS)):
            for task in tasks:
                for variant in (DEFAULT, ONE_INPUT):
                    name = f"{group}/{task}/{variant}/seed {seed}"
                    yield name, partial(on_task, task, variant, seed)
    yield "from files", partial(accuracy.from_files, uah)
    for backend, target in (("lava", "loihi2"), ("nengo-loihi", "loihi1")):
        yield f"whole trip/{backend}", on_trips(accuracy.whole_trip, backend, target)


def done():
    return json.loads(RESULTS.read_text())["runs"] if RESULTS.exists() else {}


if __name__ == "__main__":
    data, *patterns = sys.argv[1:]
    planned = dict(runs(Path(data)))
    for pattern in patterns or ["*"]:
        for name in matching(planned, pattern):
            if name not in done():
                scores = planned[name]()
                print(name, scores, flush=True)
                so_far = dict(sorted((done() | {name: scores}).items()))
                save_json(RESULTS, machine("aeon") | {"backend": "fast", "runs": so_far})
