"""Probes that fail, boards that are busy or absent, and runs that outgrow the chip's I/O."""

import subprocess
import sys

import numpy as np
import pytest
from support.chips import VENDORS, use_stand_ins, vendor_backend
from support.graphs import random_graph, random_spikes
from support.reference import reference_rasters

from neurohdc.backends import Hardware, get_backend
from neurohdc.backends.deploy import deploy
from neurohdc.errors import BackendError, GraphError
from neurohdc.graph import Graph, LifLayer, Synapses


@pytest.mark.parametrize(
    ("name", "fault", "lengths"),
    [
        ("lava", "probe is empty", (20, 9)),
        ("lava", "probe cannot attach", (20,)),
        ("nengo-loihi", "probe is empty", (20,)),
        ("nengo-loihi", "probe fails midway", (1100, 9)),
    ],
)
def test_a_failed_probe_costs_only_the_reading(name, fault, lengths, monkeypatch, tmp_path, caplog):
    use_stand_ins(monkeypatch, tmp_path, fault)
    graph, spikes = random_graph(0, VENDORS[name]), random_spikes(0, lengths)
    spans = np.array([[0, spikes.steps], [3, 17], [spikes.steps - 5, spikes.steps]])
    backend = vendor_backend(name, hardware=True)
    run = backend.count(graph, spikes, spans, layers=None)
    for counts, raster in zip(run.outputs, reference_rasters(graph, spikes), strict=True):
        np.testing.assert_array_equal(counts, [raster[a:b].sum(axis=0) for a, b in spans])
    assert (run.chip, backend.readings) == (None, [])
    assert "No time or energy is measured" in caplog.text


@pytest.mark.parametrize(
    ("fault", "hardware", "message"),
    [
        ("", Hardware("oheogulhc"), "no partition 'oheogulhc'; it has .*oheogulch"),
        ("", Hardware(board="og-09"), "no board 'og-09'; it has .*og-01"),
        ("", Hardware("kp", "og-01"), "no board 'og-01' in partition kp"),
        ("", Hardware(board="og-02"), r"og-02 is down\*"),
        ("", Hardware("kp"), "kp-01 is drain"),
        ("", Hardware("closed"), "partition closed is down"),
        ("no controller", Hardware(), "Unable to contact slurm controller"),
    ],
)
def test_slurm_is_asked_first(fault, hardware, message, monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path, fault)
    with pytest.raises(BackendError, match=message):
        vendor_backend("lava", hardware=hardware)
    assert events() == []


def test_the_wait_for_a_busy_board_is_shown_and_ends(monkeypatch, tmp_path, caplog):
    use_stand_ins(monkeypatch, tmp_path, "busy")
    monkeypatch.setattr("neurohdc.child._SECONDS_TO_FIRST_NOTICE", 0.1)
    backend = vendor_backend("nengo-loihi", hardware=Hardware(timeout=1))
    with pytest.raises(BackendError, match="no sign of life for 1 s"):
        backend.run(random_graph(0, "loihi1"), random_spikes(0))
    assert "og-01 is alloc" in caplog.text
    assert "time limit of 2:00" in caplog.text
    assert "Waiting for the chip" in caplog.text


def test_the_script_takes_a_timeout(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path, "busy")
    deploy(random_graph(0, "loihi1"), random_spikes(0), tmp_path / "job", 1)
    command = [sys.executable, tmp_path / "job" / "run.py", "--timeout", "0.5"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "og-01 is alloc" in result.stderr
    assert "no sign of life for 0.5 s" in result.stderr


def test_an_error_of_srun_ends_the_wait(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path, "refused")
    backend = vendor_backend("nengo-loihi", hardware=True, timeout=40)
    with pytest.raises(BackendError, match="failed: srun: error: Unable to allocate resources"):
        backend.run(random_graph(0, "loihi1"), random_spikes(0))


def test_a_long_trip_reaches_loihi1_in_pieces_of_one_load(monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path)
    graph, spikes = random_graph(0, "loihi1"), random_spikes(0, (5999,))
    run = vendor_backend("nengo-loihi", hardware=True, timeout=40).run(graph, spikes)
    for got, wanted in zip(run.outputs, get_backend().run(graph, spikes).outputs, strict=True):
        np.testing.assert_array_equal(got, wanted)
    assert run.chip.steps == 6002
    assert [event["event"] for event in events()] == ["load", "disconnect"]


def test_reading_too_many_neurons_never_reaches_the_board(monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path)
    layers = [
        LifLayer(f"{b}", Synapses.from_dense(np.ones((a, b), int)), 1, [0] * b)
        for a, b in [(24, 4096), (4096, 8)]
    ]
    with pytest.raises(GraphError, match="spike counters: 4,104 against a limit of 2,700"):
        vendor_backend("nengo-loihi", hardware=True).run(Graph("loihi1", layers), random_spikes(0))
    assert events() == []
