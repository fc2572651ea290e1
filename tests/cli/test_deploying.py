"""`check`, `deploy`, `--hardware`, and the scripts in hardware/."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.chips import needs, use_stand_ins
from support.cli import refusal, run, run_json
from support.hosts import simulate_on_a_fresh_host, use_a_local_login_host
from support.uah import write_uah_trip

from neurohdc.backends.measurement import read_measurement
from neurohdc.graph import Graph, LifLayer, Synapses, check_fit
from neurohdc.report.cores import core_figure

SCRIPTS = Path(__file__).parents[2] / "hardware"


@pytest.fixture(scope="module")
def trip_folder(trips, tmp_path_factory):
    return write_uah_trip(trips[0], tmp_path_factory.mktemp("trip"))


@pytest.fixture(scope="module")
def oversized_path(model, tmp_path_factory):
    """The default model beside 130 more layers, each of which takes a core."""
    network = model.network
    layers = network.graph().layers
    size = network.code.n_sources
    relay = Synapses.from_dense(np.eye(size, dtype=int))
    relays = [LifLayer(f"[/b] $\\x${i}", relay, 1, np.zeros(size, int)) for i in range(130)]
    graphs = {target: Graph(target, (*relays, *layers)) for target in network.graphs}
    path = tmp_path_factory.mktemp("oversized") / "model.npz"
    replace(model, classifier=replace(network, graphs=graphs), usual_rates=None).save(path)
    return path


def test_the_default_model_takes_at_most_four_loihi1_cores(model_path, tmp_path):
    picture = tmp_path / "cores.png"
    result = run_json("check", "--model", model_path, "--backend", "nengo-loihi", "--out", picture)
    assert (result["target"], result["fits"], result["breaches"]) == ("loihi1", True, [])
    assert result["cores"] == len(result["placement"]) <= 4
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_loihi2_check_says_what_is_unpublished(model_path):
    output = run("check", "--model", model_path).stdout
    assert "Not published by Intel" in output
    assert "It fits one Loihi 2 chip." in output


def test_the_figure_shows_the_share_of_each_limit():
    layer = LifLayer("$\\x$", Synapses.from_dense(np.ones((2, 1280), int)), 1, [0] * 1280)
    figure = core_figure(check_fit(Graph("loihi1", [layer])))
    figure.draw_without_rendering()
    assert [bar.get_height() for bar in figure.axes[0].patches] == [1, 0.25]


def test_a_model_that_does_not_fit_is_listed_and_refused(oversized_path, trip_folder, tmp_path):
    result = run("check", "--model", oversized_path)
    assert result.exit_code == 1
    assert "limit of 120; use fewer neurons" in result.stdout
    assert "[/b]" in result.stdout
    message = refusal("deploy", trip_folder, "--model", oversized_path, "--out", tmp_path / "job")
    assert "does not fit one Loihi 2 chip" in message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--hardware"], "--hardware needs --backend lava"),
        (["--backend", "lava", "--partition", "p"], "--partition needs --hardware"),
        (["--backend", "lava", "--hardware"], "needs Intel's Lava extension"),
        (["--backend", "nengo-loihi", "--hardware"], "needs Intel's NxSDK"),
    ],
)
def test_hardware_never_means_a_simulator(options, message, model_path):
    needs("lava")
    needs("nengo-loihi")
    assert message in refusal("predict", "unread", "--model", model_path, *options)


def test_predicting_on_a_chip(model_path, trip_folder, monkeypatch, tmp_path):
    needs("nengo-loihi")
    events = use_stand_ins(monkeypatch, tmp_path, board="b 1")
    common = "predict", trip_folder, "--model", model_path
    chip = "--backend", "nengo-loihi", "--hardware", "--board", "b 1"
    result = run(*common, *chip)
    assert result.stdout.replace("nengo-loihi-hardware", "fast") == run(*common).stdout
    assert "nengo-loihi-hardware" in result.stdout
    assert "Measured on the chip: 20 us a step" in result.stderr
    assert events()[0]["BOARD"] == "b 1"


def test_the_scripts_take_a_model_to_a_host_and_back(
    model_path, trip_folder, monkeypatch, tmp_path
):
    needs("nengo-loihi")
    job, board = tmp_path / "my job", "it's $(touch pwned); b"
    events = use_stand_ins(monkeypatch, tmp_path, board=board)
    use_a_local_login_host(monkeypatch, tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    prepare = ["loihi1", model_path, job, trip_folder, "--max-windows", "1"]
    subprocess.run([SCRIPTS / "prepare.sh", *prepare], check=True)
    submit = ["stand-in", sys.executable, job, "--board", board]
    assert shutil.which("ssh") == str(tmp_path / "bin" / "ssh")
    subprocess.run([SCRIPTS / "submit.sh", *submit], check=True)

    rehearsal, chip = (read_measurement(job / f"{n}.json") for n in ("simulation", "measurement"))
    assert (rehearsal.backend, rehearsal.chip, rehearsal.mismatches) == ("nengo-loihi", None, 0)
    assert (chip.steps, chip.data_seconds, chip.mismatches) == (600, 60, 0)
    assert chip.chip.dynamic_joules > 0
    assert events()[0]["BOARD"] == board
    assert list(tmp_path.rglob("pwned")) == []


@pytest.mark.environments
@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_a_folder_needs_only_its_requirements(target, model, model_path, trip_folder, tmp_path):
    options = "--model", model_path, "--target", target, "--max-windows", "2"
    result = run_json("deploy", trip_folder, *options, "--out", tmp_path / "job")
    measurement = simulate_on_a_fresh_host(tmp_path / "job", target, tmp_path)
    assert measurement.steps == result["steps"] == 700
    assert measurement.layers == [layer.name for layer in model.network.graph(target).layers]
    assert measurement.spikes > 1000
    assert measurement.mismatches == 0
