import numpy as np
import pytest
from support.graphs import every_probe, random_input, random_network

from neurohdc import Simulation, simulate
from neurohdc.errors import GraphError
from neurohdc.graph import Direct, Graph, LifLayer, Synapses

GRAPH = random_network(1, "loihi2")
RASTER = random_input(GRAPH, 1, (90,)).to_raster()
PROBES = every_probe(GRAPH)
RUN = simulate(GRAPH, RASTER, record=PROBES)


def test_results_have_the_shapes_of_the_layers():
    assert list(RUN.outputs) == list(GRAPH.outputs)
    assert RUN.output.shape == (90, *GRAPH.nodes["layer1"].shape)
    assert RUN["layer4"] is RUN["layer4.voltage"]
    with pytest.raises(KeyError, match="record="):
        simulate(GRAPH, RASTER)["layer0"]


def test_each_case_starts_afresh_and_inputs_go_by_name():
    cases = RASTER.reshape(3, 30, -1)
    named = {"image": cases[..., :40].reshape(3, 30, 4, 5, 2), "lines": cases[..., 40:]}
    together = simulate(GRAPH, named)["layer4"]
    np.testing.assert_array_equal(together, [simulate(GRAPH, case)["layer4"] for case in cases])


def test_only_a_graded_input_takes_values():
    with pytest.raises(GraphError, match="source 0 has 2 at step 0"):
        simulate(GRAPH, 2 * np.eye(47))
    with pytest.raises(GraphError, match=r"shaped \(steps, 47\)"):
        simulate(GRAPH, np.zeros(47))


def test_stepping_gives_the_rows_of_a_run_across_saving_and_restoring(tmp_path):
    simulation = Simulation(GRAPH)
    for step, row in enumerate(RASTER):
        if step == 21:
            snapshot = simulation.snapshot()
            simulation.step(np.ones(47, bool))
            simulation.restore(snapshot)
        if step == 50:
            simulation.save(tmp_path / "paused.npz")
            simulation = Simulation.load(tmp_path / "paused.npz")
        named = {"image": row[:40], "lines": row[40:]}
        np.testing.assert_array_equal(simulation.step(named if step % 2 else row), RUN.output[step])
        for probe in PROBES:
            np.testing.assert_array_equal(simulation.read(probe), RUN[probe][step])


def test_a_snapshot_of_another_graph_changes_nothing():
    simulation = Simulation(GRAPH)
    simulation.step(RASTER[0])
    with pytest.raises(GraphError, match="not one of this graph"):
        simulation.restore(Simulation(random_network(2, "loihi2")).snapshot())
    np.testing.assert_array_equal(simulation.step(RASTER[1]), RUN.output[1])


def test_a_plot_has_each_spike_and_trace_of_its_case():
    run = simulate(GRAPH, RASTER.reshape(3, 30, -1), record=PROBES)
    titles = [panel.get_title("left") for panel in run.plot().axes]
    assert len(titles) == len(run.recorded)
    layer = LifLayer("$one^$", Synapses.from_dense([[50]]), 250, voltage_decay=0)
    cases = np.array([np.zeros((7, 1)), np.ones((7, 1))])
    run = simulate(Graph("loihi2", [layer]), cases, record=["$one^$.voltage"])
    raster, trace = run.plot(case=1).axes
    assert raster.lines[0].get_xdata().tolist() == [2, 5]
    assert trace.lines[0].get_ydata().tolist() == run["$one^$.voltage"][1, :, 0].tolist()


def test_a_plot_of_many_neurons_and_steps_keeps_them_in_their_place(tmp_path):
    rows = np.zeros((2000, 1000), bool)
    rows[1000:, 500:] = True
    run = simulate(Graph("loihi2", [LifLayer("a", Direct(1000), 0)]), rows)
    cells = run.plot(tmp_path / "a.png").axes[0].images[0].get_array()
    np.testing.assert_array_equal(cells, np.kron([[0, 0], [0, 1]], np.ones((80, 400))))
