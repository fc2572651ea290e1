"""The way to the chips, as far as stand-ins for Intel's SDKs can show it."""

import os

import numpy as np
import pytest
from support.chips import VENDORS, needs, use_stand_ins, vendor_backend
from support.graphs import random_graph, random_resonator_graph, random_spikes
from support.reference import reference_rasters

from neurohdc.backends import ChipReading, Hardware, get_backend
from neurohdc.errors import BackendError, GraphError, InputError, MissingExtraError
from neurohdc.graph import Graph, LifLayer, Spikes, Synapses


@pytest.mark.parametrize(("name", "sdk"), [("lava", "Lava extension"), ("nengo-loihi", "NxSDK")])
def test_without_the_sdk_it_stops_at_once(name, sdk):
    needs(name)
    with pytest.raises(MissingExtraError, match=f"needs Intel's {sdk}"):
        get_backend(name, hardware=True)


def test_without_slurm_it_stops_at_once(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BackendError, match="srun is not on the PATH"):
        vendor_backend("nengo-loihi", hardware=True)


@pytest.mark.parametrize("name", VENDORS)
def test_spikes_and_readings_come_from_the_chip(name, monkeypatch, tmp_path, capfd):
    events = use_stand_ins(monkeypatch, tmp_path)
    graph, spikes = random_graph(1, VENDORS[name], extreme=True), random_spikes(1, (40, 14))
    run = vendor_backend(name, hardware=Hardware("a partition", "board-7")).run(graph, spikes)
    for got, wanted in zip(run.outputs, reference_rasters(graph, spikes), strict=True):
        np.testing.assert_array_equal(got, wanted)
    assert run.backend == f"{name}-hardware"
    # 54 rows and twice 3 steps of delay, at the stand-in's 20 us, 30 mW and 200 mW.
    assert run.chip.steps == 60
    readings = run.seconds, run.chip.dynamic_joules, run.chip.static_joules
    assert readings == pytest.approx((1.2e-3, 36e-6, 240e-6))
    load = {"event": "load", "SLURM": "1", "PARTITION": "a partition", "BOARD": "board-7"}
    load |= {"LOIHI_GEN": "N3B3"} if name == "lava" else {}
    assert [event for event in events() if event["event"] == "load"] == [load, load]
    assert capfd.readouterr() == ("", "")


def test_loihi1_drops_no_input_spike(monkeypatch, tmp_path):
    """nengo-loihi's default passes 50 spikes a step. This neuron needs all 300."""
    events = use_stand_ins(monkeypatch, tmp_path)
    layer = LifLayer("all", Synapses.from_dense(np.ones((300, 1), int)), 599, [0])
    raster = np.ones((3, 300), bool)
    raster[1, 17] = False
    backend = vendor_backend("nengo-loihi", hardware=Hardware(measure=False))
    run = backend.run(Graph("loihi1", [layer]), Spikes.from_raster(raster))
    assert run.outputs[0][:, 0].tolist() == [True, False, True]
    assert run.chip is None
    assert [event["event"] for event in events()] == ["load", "disconnect"]


def test_loihi2_keeps_graded_spikes(monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path)
    graph, spikes = random_resonator_graph(0), random_spikes(0, (40,))
    run = vendor_backend("lava", hardware=True).run(graph, spikes)
    assert run.outputs[0].max() > 1
    np.testing.assert_array_equal(run.outputs[0], reference_rasters(graph, spikes)[0])


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [("lava", "no LIF", "no chip model of LIF"), ("nengo-loihi", "no board", "no board answers")],
)
def test_it_never_falls_back_to_a_simulator(name, fault, message, monkeypatch, tmp_path):
    use_stand_ins(monkeypatch, tmp_path, fault)
    with pytest.raises(BackendError, match=f"{name}-hardware failed: .*{message}"):
        vendor_backend(name, hardware=True).run(random_graph(0, VENDORS[name]), random_spikes(0))


def test_an_interrupted_run_lets_slurm_cancel_its_job(monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path, "interrupted in the queue")
    backend = vendor_backend("nengo-loihi", hardware=True)
    with pytest.raises(BackendError, match="ended early"):
        backend.run(random_graph(0, "loihi1"), random_spikes(0))
    assert events() == [{"event": "cancelled"}]


def test_a_graph_that_does_not_fit_never_reaches_the_board(monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path)
    layer = LifLayer("wide", Synapses.from_dense(np.ones((4097, 1), int)), 1, [0])
    with pytest.raises(GraphError, match="input axons: 4,097"):
        vendor_backend("nengo-loihi", hardware=True).run(
            Graph("loihi1", [layer]), random_spikes(0, sources=4097)
        )
    assert events() == []


@pytest.mark.parametrize(
    ("before", "hardware", "after"),
    [
        ({}, Hardware(), {"SLURM": "1"}),
        ({"PARTITION": "p"}, Hardware(board="b"), {"SLURM": "1", "PARTITION": "p", "BOARD": "b"}),
        ({"SLURM": "1", "BOARD": "b"}, Hardware(host="h"), {"NOSLURM": "1", "NXSDKHOST": "h"}),
        ({"NXSDKHOST": "h"}, Hardware(), {"NOSLURM": "1", "NXSDKHOST": "h"}),
        ({"NOSLURM": "1", "NXSDKHOST": "h"}, Hardware("p"), {"SLURM": "1", "PARTITION": "p"}),
    ],
)
def test_options_win_over_the_environment(before, hardware, after, monkeypatch):
    monkeypatch.setattr(os, "environ", before)
    assert hardware.environment("loihi1") == after


@pytest.mark.parametrize(
    "options",
    [
        {"host": "h", "board": "b"},
        {"generation": "N9"},
        {"board": "a\nb"},
        {"host": "-o"},
        {"timeout": 0},
        {"timeout": np.nan},
    ],
)
def test_senseless_settings_are_refused(options):
    with pytest.raises(InputError):
        Hardware(**options)


@pytest.mark.parametrize("figures", [(0, 1, 1), (5, np.nan, 1)])
def test_an_empty_reading_is_no_measurement(figures):
    with pytest.raises(BackendError, match="no reading"):
        ChipReading.from_power(10, *figures)
