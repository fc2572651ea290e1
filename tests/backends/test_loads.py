"""Many episodes in one load of the chip."""

import subprocess
import sys

import numpy as np
import pytest
from support.chips import VENDORS, use_stand_ins, vendor_backend
from support.graphs import random_resonator_graph, random_spikes
from support.reference import reference_rasters

from neurohdc import SpikingHDCClassifier, read_ts
from neurohdc.backends import get_backend
from neurohdc.backends.deploy import deploy
from neurohdc.backends.loads import find_packing
from neurohdc.backends.measurement import graph_digest, read_measurement
from neurohdc.evaluation.verification import verify
from neurohdc.graph import Graph, LifLayer, SumLayer, Synapses
from neurohdc.graph.packing import Packing

CASES = random_spikes(0, (14, 0, 9, 16, 1, 16))


def with_memory(target="loihi1", delay=0, bias=0, **hidden):
    rng = np.random.default_rng(0)
    first, second = (rng.integers(-60, 128, shape) for shape in ((24, 9), (9, 3)))
    layers = [
        LifLayer("hidden", Synapses.from_dense(first), 500, bias, voltage_decay=300, **hidden),
        SumLayer("sum", Synapses.from_dense(second, delays=delay)),
    ]
    return Graph(target, layers)


def loads(events):
    return sum(event["event"] == "load" for event in events())


@pytest.mark.parametrize(
    ("graph", "packing"),
    [
        (with_memory(), Packing(16, (1, 2))),
        (with_memory(delay=20), Packing(64)),
        (with_memory(delay=3, current_decay=5), Packing(32, (-4, 0))),  # it never falls silent
    ],
)
def test_the_resets_let_no_spike_reach_the_next_case(graph, packing):
    assert find_packing(graph, CASES, graph.probes()) == packing
    packed = reference_rasters(packing.graph(graph), packing.spikes(CASES))
    for got, wanted in zip(packed, reference_rasters(graph, CASES), strict=True):
        np.testing.assert_array_equal(got[packing.rows(CASES)], wanted)


@pytest.mark.parametrize(
    ("graph", "lengths", "reason"),
    [
        (with_memory(bias=600), (9, 9), "changes the rows of 'sum'"),
        (with_memory(refractory=2), (9, 9), "cannot reset 'hidden' with its refractory"),
        (random_resonator_graph(0), (9, 9), "resonator neurons of 'bank' have no reset"),
        (with_memory(), (2100, 9, 9), "would idle"),
    ],
)
def test_it_says_why_not(graph, lengths, reason, tmp_path):
    deployed = deploy(graph, random_spikes(0, lengths), tmp_path, 1.0)
    assert deployed.loads == len(lengths)
    assert reason in deployed.why_not_packed


@pytest.mark.parametrize("name", VENDORS)
def test_a_chip_gives_the_rows_of_fresh_loads(name, monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path)
    monkeypatch.setattr("neurohdc.graph.packing._MOST_STEPS_OF_A_LOAD", 48)
    result = verify(with_memory(VENDORS[name]), CASES, vendor_backend(name, hardware=True))
    assert (result.steps, result.mismatches, loads(events)) == (CASES.steps, 0, 2)
    assert [(x.variable, x.spikes > 0) for x in result.layers] == [("spikes", 1), ("voltage", 0)]


def test_verify_notices_a_wrong_voltage():
    class Faulty(type(get_backend())):
        def run(self, *arguments, **options):
            run = super().run(*arguments, **options)
            run.outputs[1][5:7, 2] += 1
            return run

    said = str(verify(with_memory(), CASES, Faulty()).layers[1])
    assert said == "layer 'sum': 2 mismatches in voltage from row 5 on"


def test_a_folder_packs_without_the_fast_backend(monkeypatch, tmp_path):
    events, graph = use_stand_ins(monkeypatch, tmp_path), with_memory(delay=2)
    assert deploy(graph, CASES, tmp_path / "job", 1.0).loads == 1
    subprocess.run([sys.executable, tmp_path / "job" / "run.py"], check=True, timeout=120)
    run = read_measurement(tmp_path / "job" / "measurement.json")
    assert (run.graph, run.steps, run.mismatches) == (graph_digest(graph), CASES.steps, 0)
    assert loads(events) == 1


def test_racket_sports_takes_one_load_for_152_cases(real_data, tmp_path):
    train, test = (read_ts(real_data / "uea" / f"RacketSports_{x}.ts") for x in ("TRAIN", "TEST"))
    network = SpikingHDCClassifier().fit(*train).network_
    spikes, _ = network.encode(test[0])
    assert len(spikes.episodes) - 1 == 152
    for target in VENDORS.values():
        assert deploy(network.graph(target), spikes, tmp_path, 152 * 3.0).loads == 1
