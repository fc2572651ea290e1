"""Renew results/conversion.json: python benchmarks/conversion.py UAH-DRIVESET-v1 [runs]."""

import json
import sys
from pathlib import Path

from neurohdc import Recipe, read_trips
from neurohdc.backends import get_backend
from neurohdc.evaluation.conversion import VENDORS, measure_conversion
from neurohdc.evaluation.verification import verify
from neurohdc.models.records import machine, save_json

RESULTS = Path(__file__).parent / "results" / "conversion.json"

# The recipe's settings, the split, and the windows for each vendor's simulator.
RUNS = {
    "spiking-nengo-dl-60s": ({"kind": "spiking-nengo-dl", "window": 60}, "driver", 0),
    "spiking-nengo-dl-6.4s": ({"kind": "spiking-nengo-dl", "window": 6.4}, "driver", 0),
    "hdc-snn-random": ({"kind": "hdc-snn", "sensors": "paper"}, "random", 24),
}
WHOLE_TRIP = "spiking-nengo-dl-trip"


def whole_trip(trips):
    """The first trip, on each vendor's simulator, with a model that has not seen its driver."""
    model = Recipe("spiking-nengo-dl").train([t for t in trips if t.driver != trips[0].driver])
    spikes = model.network.encode(model.framing.cut(trips[:1]).windows)[0]
    result = {"trip": trips[0].name, "synthetic": trips[0].synthetic, "steps": spikes.steps}
    for name in VENDORS:
        found = verify(model.network.graph(get_backend(name).targets[0]), spikes, name)
        result[name] = {"spikes": found.spikes, "mismatches": found.mismatches}
    return result


def measure(trips, settings, split, vendor_windows):
    stages = measure_conversion(trips, Recipe(**settings), split, vendor_windows)
    result = settings | {
        "seed": 0,
        "split": split,
        "synthetic": any(trip.synthetic for trip in trips),
        "stages": [stage.summary() for stage in stages],
    }
    return result | {
        "machine": machine("nengo", "nengo-dl", "nengo-loihi", "lava-nc", "tensorflow")
    }


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*RUNS, WHOLE_TRIP}:
        sys.exit(f"{__doc__}\nRuns: {', '.join(RUNS)}, {WHOLE_TRIP}")
    trips = read_trips(sys.argv[1])
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in sys.argv[2:] or [*RUNS, WHOLE_TRIP]:
        results[name] = whole_trip(trips) if name == WHOLE_TRIP else measure(trips, *RUNS[name])
        save_json(RESULTS, results)
        for stage in results[name].get("stages", ()):
            print(name, "{stage}: F1 {f1:.4f}, rate {rate_f1:.4f}, {windows}".format(**stage))
