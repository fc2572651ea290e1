"""Build a graph by hand, and run it on every backend that is installed."""

import numpy as np

from neurohdc import simulate
from neurohdc.backends import installed_backends
from neurohdc.graph import Graph, LifLayer, Synapses

# A coincidence detector: one input adds 2 * 50 to the voltage, and only two pass the threshold.
graph = Graph("loihi2", [LifLayer("detector", Synapses.from_dense([[50], [50]]), threshold=150)])
spikes = [[1, 0], [1, 1], [0, 1], [0, 0], [1, 1]]

for backend in installed_backends():
    run = simulate(graph, spikes, backend)
    print(f"{run.backend}: fired in steps {np.flatnonzero(run.output).tolist()}")
