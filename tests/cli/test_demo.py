from importlib.util import find_spec

import pytest
from support.cli import run_json


def test_the_demo_runs_both_spiking_kinds_on_every_backend(tmp_path):
    for package in ("lava", "nengo_loihi", "nengo_dl"):
        if not find_spec(package):
            pytest.skip(f"{package} is not installed")
    result = run_json("demo", "--out", tmp_path)
    assert [model["kind"] for model in result["models"]] == ["spiking", "spiking-nengo-dl"]
    for model in result["models"]:
        assert model["synthetic"]
        assert model["f1"] > 0.7
        runs = [(run["backend"], run["mismatches"], run["spikes"] > 0) for run in model["backends"]]
        assert runs == [("lava", 0, True), ("nengo-loihi", 0, True)]
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"model.npz", "raster.png", "timeline.png", "dna.html"}
