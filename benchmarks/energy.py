"""Renew results/energy: python benchmarks/energy.py UAH-DRIVESET-v1 [options of `bench energy`]."""

import sys
from pathlib import Path

from neurohdc.cli.main import main

if __name__ == "__main__":
    results = Path(__file__).parent / "results" / "energy"
    main(["bench", "energy", "--out", str(results), *sys.argv[1:]])
