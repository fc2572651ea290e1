"""Renew results/devices.json: python benchmarks/devices.py DATA [OUT.json].

DATA holds UAH-DRIVESET-v1 and the other devices' recordings; see docs/packaged-models.md.
"""

import sys
from pathlib import Path

from neurohdc import Recipe, pretrained, read_trips
from neurohdc.bench import devices
from neurohdc.models.pretrained import labelled_for
from neurohdc.models.records import machine, save_json

RUNS = (("phone", 0), ("gps", 0), ("all", 0), ("phone", 1), ("phone", 2))
GYROSCOPE_NOISE = (0.01, 0.015, 0.02)

if __name__ == "__main__":
    data, *out = map(Path, sys.argv[1:])
    trips = read_trips(data / "UAH-DRIVESET-v1")
    variants = {"UAH": trips}
    for device, vibration in devices.real_vibrations(data).items():
        variants[device] = [devices.with_vibration(trip, vibration) for trip in trips]
    for size in GYROSCOPE_NOISE:
        variants[f"gyroscope {size}"] = devices.with_gyroscope_noise(trips, size)

    packaged = {
        sensors: {
            name: devices.labels_of_normal_trips(pretrained(sensors), each)
            for name, each in variants.items()
        }
        for sensors in ("phone", "all")
    }
    (minute,) = pretrained().predict(read_trips(data / "comma2k19"), abstain=False).decisions()
    runs = {}
    results = {"runs": runs, "normal_trips": packaged, "comma2k19": minute.probabilities}
    path = out[0] if out else Path(__file__).parent / "results" / "devices.json"
    for sensors, seed in RUNS:
        own = {"UAH": labelled_for(sensors, trips)} if sensors == "gps" else variants
        models = devices.models_without_each_driver(own["UAH"], Recipe(sensors=sensors, seed=seed))
        run = {"devices": {n: devices.unseen_driver_scores(models, t) for n, t in own.items()}}
        if sensors != "gps":  # with its two classes, one driver shows only one on some roads
            run["adaptation"] = devices.adaptation_scores(models, trips)
        runs[f"{sensors}/seed {seed}"] = run
        save_json(path, machine() | {"backend": "fast", "synthetic": False} | results)
