"""Outside tools run our exported files. `calls.call` these in lava-dl's environment."""

import numpy as np

from ..graph import Spikes
from ..storage import State


def run_netx(paths: list[str], inputs: list[np.ndarray]) -> State:
    """For each file, the raster of each layer in answer to an input raster, delays taken out."""
    from lava.lib.dl import netx
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc.io import sink, source

    rasters = []
    for path, rows in zip(paths, inputs, strict=True):
        network = netx.hdf5.Network(path)
        steps = len(rows) + len(network)
        player = source.RingBuffer(data=np.pad(rows, [(0, len(network)), (0, 0)]).T.astype(int))
        player.s_out.connect(network.inp)
        recorders = [sink.RingBuffer(shape=layer.shape, buffer=steps) for layer in network.layers]
        for layer, recorder in zip(network.layers, recorders, strict=True):
            layer.out.connect(recorder.a_in)
        network.run(RunSteps(steps), Loihi2SimCfg(select_tag="fixed_pt"))
        recorded = [recorder.data.get().T != 0 for recorder in recorders]
        rasters.append([raster[i + 1 :][: len(rows)] for i, raster in enumerate(recorded)])
        network.stop()
    return {"rasters": rasters}


def run_snntorch(paths: list[str], inputs: list[State]) -> State:
    """For each file, the output raster in answer to a stored `Spikes`. Episodes form the batch."""
    import nir
    import torch
    from snntorch.import_nir import import_from_nir

    rasters = []
    for path, spikes in zip(paths, inputs, strict=True):
        network, episodes = import_from_nir(nir.read(path)), spikes["episodes"]
        rows = torch.from_numpy(Spikes(**spikes).to_raster())
        outputs = []
        with torch.no_grad():
            for step in range(np.diff(episodes).max()):
                batch = rows[np.minimum(episodes[:-1] + step, len(rows) - 1)]
                outputs.append(network(batch.float())[0].bool().numpy())
        by_episode = np.stack(outputs, axis=1)
        rasters.append(by_episode[np.arange(len(outputs)) < np.diff(episodes)[:, None]])
    return {"rasters": rasters}
