"""Renew results/conversion.json: python benchmarks/conversion.py UAH-DRIVESET-v1 [runs]."""

import json
import sys
from pathlib import Path

from neurohdc import Recipe, evaluate, read_trips
from neurohdc.evaluation.conversion import measure_conversion
from neurohdc.models.records import machine, save_json

RESULTS = Path(__file__).parent / "results" / "conversion.json"

# The recipe's settings, the split, and the windows for each vendor's simulator.
RUNS = {
    "spiking-nengo-dl-60s": ({"kind": "spiking-nengo-dl", "window": 60}, "driver", 200),
    "spiking-nengo-dl-6.4s": ({"kind": "spiking-nengo-dl", "window": 6.4}, "driver", 200),
    "hdc-snn-random": ({"kind": "hdc-snn", "sensors": "paper"}, "random", 200),
    "hdc-snn-driver": (
        {"kind": "hdc-snn", "sensors": "paper", "params": {"epochs": 40}},
        "driver",
        0,
    ),
}


def measure(trips, settings, split, vendor_windows):
    stages = measure_conversion(trips, Recipe(**settings), split, vendor_windows)
    result = settings | {
        "seed": 0,
        "split": split,
        "synthetic": any(trip.synthetic for trip in trips),
        "stages": [stage.summary() for stage in stages],
    }
    if settings["kind"] == "spiking-nengo-dl":
        result["default_head_f1"] = evaluate(trips, Recipe(window=settings["window"]), split).f1
    return result | {
        "machine": machine("nengo", "nengo-dl", "nengo-loihi", "lava-nc", "tensorflow")
    }


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(RUNS):
        sys.exit(f"{__doc__}\nRuns: {', '.join(RUNS)}")
    trips = read_trips(sys.argv[1])
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in sys.argv[2:] or RUNS:
        results[name] = measure(trips, *RUNS[name])
        save_json(RESULTS, results)
        for stage in results[name]["stages"]:
            print(name, "{stage}: F1 {f1:.4f}, rate {rate_f1:.4f}, {windows}".format(**stage))
