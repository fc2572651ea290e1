"""Renew results/speed. NETWORK is each of the four NetX files of lava-dl's tutorials.

python benchmarks/speed.py UAH-DRIVESET-v1 [--network NETWORK ...] [options of `bench speed`]
"""

import sys
from pathlib import Path

from neurohdc.cli.main import main

if __name__ == "__main__":
    results = Path(__file__).parent / "results" / "speed"
    main(["bench", "speed", "--out", str(results), *sys.argv[1:]])
