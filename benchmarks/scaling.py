"""Time and peak memory of each command and estimator, at a usual size and at ten times that.

python benchmarks/scaling.py benchmarks/results/scaling.json [NAME ...]

Each runs in a new interpreter, on synthetic data, so start-up is included. It needs Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from neurohdc.models.records import machine, save_json

# In order, since later commands use the models of earlier ones.
COMMANDS = (
    "inspect {fleet}",
    "train {fleet} --label style --out model.npz",
    "evaluate {fleet} --label style",
    "predict {fleet} --model model.npz",
    "predict trip.csv --model model.npz --report trip.html",
    "stream --model model.npz < trip.csv",
    "convert trip.csv --out converted.csv",
    "verify trip.csv --model model.npz --backend nengo-loihi",
    "check --model model.npz",
    "export --model model.npz --format nir --out model.nir",
    "deploy trip.csv --model model.npz --target loihi1 --out job",
    "dna train {fleet} --out dna.npz",
    "dna embed {fleet} --model dna.npz",
    "dna enroll {user} --model dna.npz",
    "dna classify {user} --model dna.npz",
    "dna summary {user} --model dna.npz",
    "dna evaluate {fleet}",
)
PARTS = {
    "fleet": "fleet.parquet --trip trip --driver driver",
    "user": "user.parquet --trip trip --user ann --profiles profiles",
}
ESTIMATORS = (
    "SpikingHDCClassifier()",
    "RateHDCClassifier()",
    "FHRREncoder()",
    "ResonatorEncoder()",
    "PaperClassifier(epochs=20)",
    "NengoDLClassifier(updates=200)",
    "SlayerClassifier(updates=20)",
    "HDCSNNClassifier(epochs=2)",
    "LSTMClassifier(epochs=1)",
    "MiniRocketClassifier()",
    "LightGBMClassifier()",
)
FIT_AND_USE = """
import numpy as np, neurohdc
y = np.arange({cases}) % 3
X = np.random.default_rng(0).standard_normal((len(y), 9, 64), "f") * (1 + y[:, None, None])
fitted = neurohdc.{estimator}.fit(X, y)
(getattr(fitted, "predict", None) or fitted.transform)(X)
"""
USUAL = {"drivers": 6, "trips_each": 8, "trip_minutes": 10, "cases": 500}


def write_data(folder, times):
    import pandas as pd

    from neurohdc import synthetic_fleet

    def table(drivers, trips, minutes):
        return pd.concat(
            pd.DataFrame({"time": t.time, **t.channels}).assign(
                trip=t.name, driver=t.driver, style=t.label
            )
            for t in synthetic_fleet(drivers, trips, minutes)
        )

    drivers, trips, minutes, _ = USUAL.values()
    table(drivers * times, trips, minutes).to_parquet(folder / "fleet.parquet")
    table(1, 2 * trips * times, minutes).drop(columns="driver").to_parquet(folder / "user.parquet")
    one = table(1, 1, minutes * times).drop(columns=["trip", "driver", "style"])
    one.to_csv(folder / "trip.csv", index=False)


def measure(arguments, folder):
    if "<" in arguments:
        *arguments, _, source = arguments
    else:
        source = os.devnull
    with Path(folder, source).open() as stdin:
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdin=stdin, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    seconds = time.perf_counter() - started
    return {"seconds": round(seconds, 2), "peak_megabytes": round(usage.ru_maxrss / 1024)}


def jobs(times):
    for command in COMMANDS:
        name = command.split(" {")[0].split(" --")[0].removesuffix(" trip.csv")
        name += " --report" * ("--report" in command)
        yield name, ["-m", "neurohdc", *command.format(**PARTS).split()]
    for estimator in ESTIMATORS:
        cases = USUAL["cases"] * times
        yield estimator, ["-c", FIT_AND_USE.format(cases=cases, estimator=estimator)]


if __name__ == "__main__":
    out, *wanted = sys.argv[1:]
    results = {}
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            # Apart, since a child's peak memory starts at that of its parent.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_data, (Path(folder), times))
            for name, arguments in jobs(times):
                if not wanted or name.split("(")[0] in wanted:
                    results.setdefault(name, {})[f"{times}x"] = found = measure(arguments, folder)
                    print(f"{times:2}x {name:32} {found}", flush=True)
    save_json(out, {"synthetic": True, "usual": USUAL, **machine(), "jobs": results})
