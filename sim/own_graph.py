"""Build a graph by hand, and run it on every backend that is installed."""

import numpy as np

from neurohdc.backends import get_backend, installed_backends
from neurohdc.graph import Graph, LifLayer, Spikes, Synapses

# A coincidence detector: one input adds 2 * 50 to the voltage, and only two pass the threshold.
detector = LifLayer("detector", Synapses.from_dense(np.array([[50], [50]])), 150, np.array([0]))
spikes = Spikes.from_raster(np.array([[1, 0], [1, 1], [0, 1], [0, 0], [1, 1]]))

for name in installed_backends():
    backend = get_backend(name)
    run = backend.run(Graph(backend.targets[0], (detector,)), spikes)
    print(f"{run.backend}: fired in steps {np.flatnonzero(run.outputs[0]).tolist()}")
