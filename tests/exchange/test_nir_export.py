import numpy as np
import pytest
from support.graphs import random_spikes, random_synapses

from neurohdc.backends import get_backend
from neurohdc.exchange.nir import to_nir
from neurohdc.exchange.nir.layout import STEP_SECONDS
from neurohdc.graph import Graph, LifLayer

nir = pytest.importorskip("nir")


def step_nir(synapses, neurons, rows):
    """Forward Euler on the equations in NIR's own documentation."""
    current, voltage, fired = 0, 0, []
    for drive in rows @ synapses.weight.T + synapses.bias:
        if isinstance(neurons, nir.IF):
            voltage = voltage + STEP_SECONDS * neurons.r * drive
        else:
            if isinstance(neurons, nir.CubaLIF):
                current = current + STEP_SECONDS / neurons.tau_syn * (
                    neurons.w_in * drive - current
                )
                drive = current
            tau = neurons.tau if isinstance(neurons, nir.LIF) else neurons.tau_mem
            voltage = voltage + STEP_SECONDS / tau * (neurons.v_leak - voltage + neurons.r * drive)
        fired.append(voltage > neurons.v_threshold)
        voltage = np.where(fired[-1], neurons.v_reset, voltage)
    return np.array(fired)


@pytest.mark.parametrize(
    ("current_decay", "voltage_decay", "node"),
    [(4095, 4095, "LIF"), (4095, 700, "LIF"), (4095, 0, "IF"), (1000, 700, "CubaLIF")],
)
def test_nir_equations_give_the_same_rates(current_decay, voltage_decay, node):
    rng = np.random.default_rng(1)
    bias = rng.integers(-800, 1600, 30)
    layer = LifLayer("a", random_synapses(rng, 24, 30), 300, bias, 3, current_decay, voltage_decay)
    graph, spikes = Graph("loihi2", (layer,)), random_spikes(1, [500])
    nodes = to_nir(graph).nodes
    assert type(nodes["neurons_0"]).__name__ == node
    theirs = step_nir(nodes["synapses_0"], nodes["neurons_0"], spikes.to_raster())
    (ours,) = get_backend().run(graph, spikes).outputs
    assert 0.1 < ours.mean() < 0.9
    np.testing.assert_allclose(theirs.mean(axis=0), ours.mean(axis=0), atol=0.01)
