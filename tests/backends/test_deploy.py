"""Deployed folders, run as their users run them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support.chips import needs, use_stand_ins
from support.graphs import (
    random_graph,
    random_input,
    random_network,
    random_resonator_graph,
    random_spikes,
)
from support.hosts import simulate_on_a_fresh_host
from support.reference import reference_rasters

from neurohdc.backends import ChipReading, Hardware
from neurohdc.backends import deploy as deploy_module
from neurohdc.backends.deploy import deploy
from neurohdc.backends.deploy.folder import Deployment
from neurohdc.backends.measurement import Measurement, graph_digest, read_measurement
from neurohdc.backends.verify import unpacked
from neurohdc.errors import GraphError, InputError
from neurohdc.graph import Direct, Graph, LifLayer, Synapses
from neurohdc.report.cores import fit_text

HOSTILE = """a b; touch pwned '$(touch pwned)' "`touch pwned`" $HOME * {x}"""


def deployed(folder, target="loihi1", **options):
    graph, spikes = random_graph(0, target), random_spikes(0, (40, 9))
    deploy(graph, spikes, folder, data_seconds=4.9, **options)
    return graph, spikes


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


@pytest.mark.parametrize("graph", [random_graph(0, "loihi1"), random_resonator_graph(0)])
def test_expected_spikes_follow_the_semantics(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(deploy_module, "_ROWS_AT_ONCE", 30)
    spikes = random_spikes(0, (20, 0, 15, 40, 1, 0))
    deploy(graph, spikes, tmp_path, data_seconds=7.6)
    expected = Deployment.load(tmp_path).expected
    wanted = reference_rasters(graph, spikes)
    for rows, layer, raster in zip(expected, graph.layers, wanted, strict=True):
        np.testing.assert_array_equal(unpacked(rows, layer), raster)


def test_the_job_script_measures_and_keeps_names_as_text(tmp_path, monkeypatch):
    needs("nengo-loihi")
    events = use_stand_ins(monkeypatch, tmp_path, partition=HOSTILE, board=HOSTILE + "2")
    monkeypatch.setenv("PYTHON", sys.executable)
    folder = tmp_path / HOSTILE
    graph, spikes = deployed(folder, model=HOSTILE, hardware=Hardware(HOSTILE, HOSTILE + "2"))
    (folder / "measurement.json").write_text("an earlier result")

    result = call(folder / "job.sh", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert (events()[0]["PARTITION"], events()[0]["BOARD"]) == (HOSTILE, HOSTILE + "2")
    assert list(tmp_path.rglob("pwned")) == []
    assert (folder / "measurement.json").read_text() == "an earlier result"
    assert "the SDK chatters" in (folder / "measurement-2.log").read_text()
    run = read_measurement(folder / "measurement-2.json")
    assert (run.model, run.graph, run.backend) == (
        HOSTILE,
        graph_digest(graph),
        "nengo-loihi-hardware",
    )
    assert (run.steps, run.data_seconds, run.layers, run.mismatches) == (49, 4.9, ["layer2"], 0)
    assert run.spikes == reference_rasters(graph, spikes)[-1].sum() > 0
    assert run.chip.static_joules == pytest.approx(55 * 20e-6 * 0.2)


def test_wrong_spikes_are_counted_kept_and_explained(tmp_path, monkeypatch):
    needs("nengo-loihi")
    use_stand_ins(monkeypatch, tmp_path, fault="late")
    weights = np.random.default_rng(0).integers(-127, 128, (24, 11))
    graph = Graph("loihi1", [LifLayer("only", Synapses.from_dense(weights), 99, [0] * 11)])
    spikes = random_spikes(0, (30,))
    deploy(graph, spikes, tmp_path / "out", data_seconds=3)

    result = call(sys.executable, tmp_path / "out" / "run.py")
    (wanted,) = reference_rasters(graph, spikes)
    mismatches = np.count_nonzero(np.diff(wanted, axis=0, prepend=0))
    assert result.returncode == 1
    assert f"{mismatches} mismatches from row 0 on" in result.stdout
    assert "late by 1" in result.stdout
    assert read_measurement(tmp_path / "out" / "measurement.json").mismatches == mismatches
    assert (tmp_path / "out" / "measurement.npz").exists()


def test_without_the_sdk_the_script_says_so(tmp_path):
    needs("lava")
    deployed(tmp_path, "loihi2")
    result = call(sys.executable, tmp_path / "run.py")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "Lava extension" in result.stderr
    assert list(tmp_path.glob("measurement*")) == []


def test_a_graph_that_does_not_fit_writes_nothing(tmp_path):
    layer = LifLayer("wide", Synapses.from_dense(np.ones((4097, 1), int)), 1, [0])
    with pytest.raises(GraphError, match="does not fit one Loihi 1 chip"):
        deploy(Graph("loihi1", [layer]), random_spikes(0, sources=4097), tmp_path / "out", 1.0)
    assert list(tmp_path.iterdir()) == []


def test_it_says_when_only_the_simulator_will_run_a_folder(tmp_path, caplog):
    graph = Graph("loihi2", [LifLayer("frame", Direct(24), 1)])
    assert "must change before" in fit_text(deploy(graph, random_spikes(0), tmp_path, 1.0))
    assert "to 'frame'" in caplog.text
    assert "only with --simulate" in caplog.text


def test_only_an_earlier_deployment_is_replaced_and_its_results_stay(tmp_path):
    (tmp_path / "run.py").write_text("mine")
    with pytest.raises(InputError, match="neither empty nor an earlier deployment"):
        deployed(tmp_path)
    with pytest.raises(InputError, match="cannot be written"):
        deployed(tmp_path / "run.py")
    assert (tmp_path / "run.py").read_text() == "mine"

    deployed(tmp_path / "out")
    (tmp_path / "out" / "measurement.json").write_text("a result")
    deployed(tmp_path / "out", "loihi2")
    assert Deployment.load(tmp_path / "out").graph.target == "loihi2"
    assert (tmp_path / "out" / "measurement.json").read_text() == "a result"


def test_damaged_and_mixed_folders_are_refused(tmp_path):
    deployed(tmp_path / "a")
    deployed(tmp_path / "b", "loihi2")
    shutil.copy(tmp_path / "b" / "graph.npz", tmp_path / "a")
    with pytest.raises(InputError, match="from different deployments"):
        Deployment.load(tmp_path / "a")
    os.truncate(tmp_path / "b" / "input.npz", 200)
    with pytest.raises(InputError, match=r"input\.npz: is damaged"):
        Deployment.load(tmp_path / "b")


def deploy_any_graph(folder, target):
    """With cycles, delays, a voltage as output and, on loihi2, graded input."""
    graph = random_network(7, target, most_neurons=15)
    layers = [
        replace(x, reset_interval=0, reset_offset=0) if isinstance(x, LifLayer) else x
        for x in graph.layers
    ]
    graph = replace(graph, layers=layers)
    assert graph.inputs[1].graded == (target == "loihi2")
    assert any(np.any(edge.connection.delays) for edge in graph.edges)
    spikes = random_input(graph, 0, (30, 9))
    deploy(graph, spikes, folder, 3.9)
    spiking = [f"{layer.name}.spikes" for layer in graph.layers[:-1]]
    return sum(map(np.count_nonzero, reference_rasters(graph, spikes, spiking)))


def test_a_chip_is_compared_on_the_outputs_of_any_graph(tmp_path, monkeypatch):
    use_stand_ins(monkeypatch, tmp_path)
    deploy_any_graph(tmp_path / "job", "loihi1")
    assert call(sys.executable, tmp_path / "job" / "run.py").returncode == 0
    run = read_measurement(tmp_path / "job" / "measurement.json")
    assert (run.layers, run.mismatches) == (["layer1", "layer4"], 0)


@pytest.mark.environments
@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
def test_any_graph_is_exact_on_a_fresh_host(target, tmp_path):
    spikes = deploy_any_graph(tmp_path / "job", target)
    run = simulate_on_a_fresh_host(tmp_path / "job", target, tmp_path)
    assert (len(run.layers), run.spikes, run.mismatches) == (5, spikes, 0)


@pytest.mark.parametrize(
    ("graph", "digest"),
    [
        (random_graph(0, "loihi1"), "832ab068d94308c9ed9f3dc9cfc8b39f4be4447b9d5e920a"),
        (random_graph(0, "loihi2"), "0e871c46f63e7e917afe6213da9cb549c29705ad0a2548a2"),
        (random_resonator_graph(0), "475caae317bb266eeea09b50423ef17d864ed5190f63d268"),
    ],
)
def test_a_graph_keeps_the_digest_that_released_measurements_hold(graph, digest):
    assert graph_digest(graph).startswith(digest)


MEASUREMENT = Measurement(
    "m", "0" * 64, "loihi2", "lava-hardware", "", 9, 0.9, ["a"], 5, 0, 1.0, ChipReading(11, 1, 2, 3)
)


@pytest.mark.parametrize("measurement", [MEASUREMENT, replace(MEASUREMENT, chip=None)])
def test_measurements_survive_a_note_from_a_windows_editor(measurement, tmp_path):
    path = tmp_path / "m.json"
    measurement.save(path)
    edited = path.read_text().replace("{", '{"note": "mine",', 1)
    path.write_bytes(edited.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_measurement(path) == measurement


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "new": 1}, "newer neurohdc"),
        ({"format": "other"}, "another format"),
        ({"steps": "9"}, "steps is not a number"),
        ({"data_seconds": 0}, "data_seconds is not positive"),
        ({"seconds": float("nan")}, "seconds is not a number"),
        ({"chip": {"steps": 1}}, "lacks 'seconds'"),
    ],
)
def test_bad_measurements_get_one_message(change, message, tmp_path):
    path = tmp_path / "m.json"
    MEASUREMENT.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=rf"m\.json: .*{message}"):
        read_measurement(path)
