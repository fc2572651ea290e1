"""Outside tools run NetX and NIR files. `calls.call` these in lava-dl's environment."""

import time

import numpy as np

from ..graph import Spikes
from ..storage import State


def run_netx(
    paths: list[str], inputs: list[np.ndarray], options: list[State] | None = None
) -> State:
    """Run each file on its input, with its arguments for ``netx.hdf5.Network``.

    ``rasters`` has for each file what each layer sent at each of Lava's steps, shaped (steps,
    neurons...). ``voltages`` has the last layer's at each step, if it is of LIF neurons, and
    ``seconds`` the time of all steps but the first, which starts Lava.
    """
    answers = [
        _run_netx(*each) for each in zip(paths, inputs, options or [{}] * len(paths), strict=True)
    ]
    return {key: [answer[key] for answer in answers] for key in answers[0]}


def _run_netx(path: str, rows: np.ndarray, options: State) -> State:
    from lava.lib.dl import netx
    from lava.lib.dl.netx.blocks import models, process
    from lava.magma.core.decorator import implements
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
    from lava.proc.io import sink, source

    # lava-dl loads recurrent layers, but registers no model of them for the CPU.
    recurrent = implements(proc=process.RecurrentDense, protocol=LoihiProtocol)(
        type("Recurrent", (models.AbstractPyBlockModel,), {})
    )
    config = Loihi2SimCfg(
        select_tag="fixed_pt", exception_proc_model_map={process.RecurrentDense: recurrent}
    )
    network = netx.hdf5.Network(path, **options)
    first, last = network.in_layer, network.out_layer.neuron
    rows = rows.reshape(len(rows), *network.inp.shape).astype(int)
    is_input = isinstance(first, process.Input)
    is_biased = is_input and hasattr(first.neuron, "bias_mant")
    if is_biased:
        first.neuron.bias_mant.init = rows[0]
    else:
        player = source.RingBuffer(data=np.moveaxis(rows, 0, -1))
        player.s_out.connect(first.neuron.a_in if is_input else network.inp)
    recorders = [sink.RingBuffer(shape=layer.shape, buffer=len(rows)) for layer in network.layers]
    for layer, recorder in zip(network.layers, recorders, strict=True):
        layer.out.connect(recorder.a_in)
    voltages, seconds = [], 0.0
    for step, row in enumerate(rows):
        if is_biased and step and (row != rows[step - 1]).any():  # Lava sends it value by value
            first.neuron.bias_mant.set(row)
        start = time.perf_counter()
        network.run(RunSteps(1), config)
        seconds += (time.perf_counter() - start) * bool(step)
        if hasattr(last, "v"):
            voltages.append(last.v.get())
    rasters = [np.moveaxis(recorder.data.get(), -1, 0).astype(np.int32) for recorder in recorders]
    network.stop()
    return {"rasters": rasters, "voltages": np.array(voltages, np.int32), "seconds": seconds}


def run_snntorch(paths: list[str], inputs: list[State], lead_in: int = 0) -> State:
    """For each file, the output's rows in answer to a stored `Spikes`. Episodes form the batch.

    Each begins with ``lead_in`` steps of silence, in which the biases charge their currents.
    snnTorch has no ``Delay`` and no ``LI``, so their input is passed on as it is.
    """
    import nir
    import torch
    from snntorch.import_nir import import_from_nir

    rasters = []
    for path, spikes in zip(paths, inputs, strict=True):
        graph = nir.read(path)
        for name, node in graph.nodes.items():
            if isinstance(node, (nir.Delay, nir.LI)):
                graph.nodes[name] = nir.Flatten(node.input_type, -1)
        network, episodes = import_from_nir(graph), spikes["episodes"]
        rows = torch.from_numpy(Spikes(**spikes).to_raster())
        outputs = []
        with torch.no_grad():
            for _ in range(lead_in):
                network(torch.zeros(len(episodes) - 1, rows.shape[1]))
            for step in range(np.diff(episodes).max()):
                batch = rows[np.minimum(episodes[:-1] + step, len(rows) - 1)]
                outputs.append(network(batch.float())[0].numpy())
        by_episode = np.stack(outputs, axis=1)
        rasters.append(by_episode[np.arange(len(outputs)) < np.diff(episodes)[:, None]])
    return {"rasters": rasters}
