import json
import subprocess
import sys
from pathlib import Path

import pytest

from neurohdc.bench.speed.comparison import Comparison

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "speed.py"


def test_a_speed_up_is_above_one_where_we_are_faster():
    assert Comparison("work", "peer", "s", 2, 10).speed_up == 5
    assert Comparison("work", "peer", "steps/s", 10, 2).speed_up == 5
    assert Comparison("work", "peer", "s", 2, None).speed_up is None


@pytest.mark.environments
def test_a_quick_run_measures_every_peer(tmp_path):
    subprocess.run([sys.executable, SCRIPT, "--quick", "--out", tmp_path], check=True)
    results = json.loads((tmp_path / "results.json").read_text())
    rows = [row for part in results["parts"].values() for row in part["rows"]]
    missing = {row["peer"] for row in rows if row["theirs"] is None}
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")
    peers = {
        "lava",
        "nengo-loihi",
        "brian2-loihi",
        "snnTorch",
        "torchhd",
        "minirocket",
        "hdc-snn",
        "import numpy",
    }
    assert peers <= {row["peer"] for row in rows}
    assert results["synthetic"]
    assert "figures mean nothing" in (tmp_path / "report.html").read_text("utf-8")
