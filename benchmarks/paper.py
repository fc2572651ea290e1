"""Renew results/paper: python benchmarks/paper.py UAH-DRIVESET-v1 [options of `bench paper`]."""

import sys
from pathlib import Path

from neurohdc.cli.main import main

if __name__ == "__main__":
    results = Path(__file__).parent / "results" / "paper"
    main(["bench", "paper", "--out", str(results), *sys.argv[1:]])
