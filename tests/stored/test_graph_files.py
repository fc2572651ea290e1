"""Graphs and paused simulations in each format. Version 1's graph was written by release 0.1.0."""

from pathlib import Path

import numpy as np
import pytest

from neurohdc import Simulation, simulate
from neurohdc.graph import Graph

HERE = Path(__file__).parent


def every_seventh(graph):
    return np.arange(60 * graph.n_inputs).reshape(60, -1) % 7 == 0


@pytest.mark.parametrize(
    ("version", "places"),
    [(1, [4015144, 837549, 43260]), (2, [31916, 17539, 286770, 86, 20587, 6096, 87990])],
)
def test_a_graph_gives_the_spikes_that_it_gave(version, places):
    graph = Graph.load(HERE / f"version-{version}" / "graph.npz")
    run = simulate(graph, every_seventh(graph), record=None)
    assert [np.flatnonzero(run[layer.name]).sum() for layer in graph.layers] == places


def test_a_paused_simulation_goes_on():
    simulation = Simulation.load(HERE / "version-1" / "simulation.npz")
    rows, last = every_seventh(simulation.graph), simulation.graph.layers[-1].name
    expected = simulate(simulation.graph, rows)[last]
    assert simulation.steps == 30
    for step in range(30, 60):
        simulation.step(rows[step])
        np.testing.assert_array_equal(simulation.read(last), expected[step])
