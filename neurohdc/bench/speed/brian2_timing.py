"""A graph of LIF layers in brian2-loihi, compiled to C++: the fastest other exact simulator."""

import tempfile
import warnings
from typing import Any

import numpy as np

from ...errors import require
from ...graph import Graph, Spikes

_REPEATS = 3


def time_brian2(graph: Graph, spikes: Spikes) -> tuple[np.ndarray, float]:
    """The last layer's spikes in one episode, and the seconds of stepping alone.

    The graph must have no bias and no delay.
    """
    require("brian2_loihi", extra="peers")
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")
        import brian2

        brian2.BrianLogger.log_level_error()
        brian2.set_device("cpp_standalone", directory=folder, with_output=False)
        try:
            network, monitor = _network(graph, spikes)
            network.run(spikes.steps)
            seconds = [brian2.device._last_run_time]
            for _ in range(_REPEATS - 1):
                brian2.device.run(with_output=False)
                seconds.append(brian2.device._last_run_time)
            raster = np.zeros((spikes.steps, graph.layers[-1].size), bool)
            raster[np.rint(1000 * monitor.t_[:]).astype(int), monitor.i[:]] = True
        finally:
            brian2.device.reinit()
            brian2.set_device("runtime")
    return raster, min(seconds)


def _network(graph: Graph, spikes: Spikes) -> tuple[Any, Any]:
    import brian2_loihi as loihi

    steps = np.repeat(np.arange(spikes.steps), np.diff(spikes.offsets))
    source = loihi.LoihiSpikeGeneratorGroup(graph.n_inputs, spikes.sources, steps)
    groups = {graph.inputs[0].name: source}
    layer: Any
    for layer in graph.layers:
        decays = {"decay_v": layer.voltage_decay, "decay_I": layer.current_decay + 1}
        groups[layer.name] = loihi.LoihiNeuronGroup(
            layer.size, threshold_v_mant=layer.threshold, **decays
        )
    connections = []
    for edge in graph.edges:
        listed = edge.connection.expanded()
        ends = groups[edge.source.name], groups[edge.target.name]
        mixed = loihi.synapse_sign_mode.MIXED
        synapses = loihi.LoihiSynapses(*ends, w_exp=listed.exponent, sign_mode=mixed)
        synapses.connect(i=listed.sources, j=listed.targets)
        synapses.w = 2 * listed.weights.astype(int)
        connections.append(synapses)
    monitor = loihi.LoihiSpikeMonitor(groups[graph.layers[-1].name])
    return loihi.LoihiNetwork(*groups.values(), *connections, monitor), monitor
