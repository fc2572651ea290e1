"""Renew results/accuracy.json: python benchmarks/accuracy.py UAH-DRIVESET-v1 UEA_FOLDER."""

import sys
from pathlib import Path

from neurohdc import read_trips
from neurohdc.bench.accuracy import archive_scores, driving_scores, nested_scores
from neurohdc.models.records import machine, save_json

if __name__ == "__main__":
    data, archive, *out = map(Path, sys.argv[1:])
    trips = read_trips(data)
    results = {
        **machine("aeon"),
        "driving": driving_scores(trips),
        "nested": nested_scores(trips),
        "archive": archive_scores(archive),
    }
    save_json(out[0] if out else Path(__file__).parent / "results" / "accuracy.json", results)
