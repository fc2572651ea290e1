"""Networks as Lava's users write them. As a script, it imports each and then runs them in Lava.

It is alone in its folder, since Lava runs every file beside a process in search of its models.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.conv.process import Conv
from lava.proc.dense.process import DelayDense, Dense
from lava.proc.io.sink import RingBuffer as Sink
from lava.proc.io.source import RingBuffer as Source
from lava.proc.lif.process import LIF, LIFReset
from lava.proc.resfire.process import RFZero
from lava.proc.sdn.process import ActivationMode, Delta, Sigma, SigmaDelta
from lava.proc.sparse.process import DelaySparse, Sparse
from lava.utils.weightutils import SignMode
from scipy.sparse import csr_matrix

from neurohdc.exchange.lava import from_lava

STEPS = 36
rng = np.random.default_rng(int(sys.argv[2]) if sys.argv[2:] else 0)


def spikes(*shape):
    return Source(data=(rng.random((*shape, STEPS)) < 0.4).astype(int))


def values(*shape):
    return Source(data=rng.integers(-30, 30, (*shape, STEPS)))


def weights(*shape, low=-120, high=200):
    return rng.integers(low, high, shape)


def chain(*processes):
    for before, after in pairwise(processes):
        before.out_ports.members[0].connect(after.in_ports.members[0])


def record(port):
    sink = Sink(shape=port.shape, buffer=STEPS)
    port.connect(sink.a_in)
    return sink


def recurrent():
    source = spikes(6)
    hidden = LIF(shape=(8,), du=2000, dv=400, vth=500, bias_mant=5000, bias_exp=1, name="hidden")
    out = LIFReset(
        shape=(3,), du=900, vth=400, bias_mant=[-999, 0, 999], bias_exp=[-2, 0, 2],
        reset_interval=5, reset_offset=7, name="out",
    )  # fmt: skip
    chain(source, Dense(weights=weights(8, 6, low=-300, high=400), name="clipped"), hidden)
    delays = rng.integers(0, 6, (8, 8))
    back = DelayDense(weights=weights(8, 8, low=-200), delays=delays, max_delay=3, name="back")
    chain(hidden, back, hidden)
    sparse = csr_matrix(weights(3, 8) * (rng.random((3, 8)) < 0.7))
    chain(hidden, DelaySparse(weights=sparse, delays=2, num_weight_bits=5, weight_exp=1), out)
    return [source], [record(out.s_out), record(hidden.s_out)]


def sign_modes():
    """Connections alone, read without neurons."""
    source = values(5)
    graded = {"num_message_bits": 16}
    delays = csr_matrix(rng.integers(0, 3, (4, 5)))
    connections = [
        Dense(weights=weights(4, 5), sign_mode=SignMode.EXCITATORY, num_weight_bits=6, **graded),
        Sparse(weights=-weights(4, 5, low=0, high=300), weight_exp=-3, **graded),
        Dense(weights=rng.normal(0, 60, (4, 5)), weight_exp=-2, name="fractions"),
        DelaySparse(weights=csr_matrix(weights(4, 5)), delays=delays, weight_exp=-4, **graded),
    ]
    source.s_out.connect([each.s_in for each in connections])
    return [source], [record(each.a_out) for each in connections]


def convolutional():
    source = spikes(6, 5, 2)
    conv = Conv(
        weight=weights(4, 3, 2, 1, low=-200), input_shape=(6, 5, 2), stride=(2, 1), padding=1,
        dilation=(1, 2), groups=2, weight_exp=2, name="conv",
    )  # fmt: skip
    maps = LIF(shape=conv.output_shape, du=4095, dv=1000, vth=200)
    chain(source, conv, maps)
    dense = Dense(weights=weights(6, maps.s_out.size, low=-60, high=70))
    maps.s_out.transpose([2, 1, 0]).flatten().connect(dense.s_in)
    grid = LIF(shape=(3, 2), du=3000, dv=100, vth=150)
    dense.a_out.reshape((2, 3)).transpose().connect(grid.a_in)
    turned = Conv(weight=2 * weights(2, 2, 2, 6, high=120), input_shape=(5, 2, 6))
    source.s_out.transpose([1, 2, 0]).connect(turned.s_in)
    return [source], [record(grid.s_out.flatten()), record(turned.a_out.transpose([2, 0, 1]))]


def sigma_delta():
    source, delta = values(4), Delta(shape=(4,), vth=5, spike_exp=2, state_exp=3, cum_error=True)
    dense = Dense(weights=weights(5, 4), num_message_bits=24, weight_exp=-2)
    hidden = SigmaDelta(shape=(5,), vth=2.5, bias=np.arange(5), spike_exp=2, state_exp=4)
    linear = SigmaDelta(shape=(5,), vth=40, bias=-7, act_mode=ActivationMode.UNIT)
    sigma = Sigma(shape=(5,))
    chain(source, delta, dense, hidden, linear, sigma)
    return [source], [record(sigma.s_out)]


def resonators():
    source = spikes(3)
    bank = RFZero(shape=(4,), freqs=np.array([60, 110, 200, 330]), decay_tau=0.02, uth=20)
    for port in (bank.u_in, bank.v_in):
        dense = Dense(weights=weights(4, 3))
        source.s_out.connect(dense.s_in)
        dense.a_out.connect(port)
    return [source], [record(bank.s_out)]


def joined():
    """Several ports into one: a binary Dense hears either, and a graded one their sum."""
    left, right, drive = spikes(4), spikes(4), values(3)
    either = Dense(weights=weights(3, 4))
    summed = Dense(weights=weights(3, 4), num_message_bits=8)
    rounded = Dense(weights=weights(4, 4), num_message_bits=8, weight_exp=-5)
    for dense in (either, summed, rounded):
        dense.s_in.connect_from([left.s_out, right.s_out])
    second = Dense(weights=weights(3, 4), num_message_bits=24)
    chain(rounded, second)
    lif = LIF(shape=(3,), du=4095, dv=300, vth=900)
    lif.a_in.connect_from([either.a_out, summed.a_out, second.a_out, drive.s_out])
    total = record(either.a_out)
    total.a_in.connect_from([lif.s_out, summed.a_out])
    return [left, right, drive], [total, record(lif.s_out)]


class DenseLayer(AbstractProcess):
    def __init__(self, **settings):
        super().__init__(**settings)
        outputs, inputs = settings["weights"].shape
        self.s_in, self.s_out = InPort(shape=(inputs,)), OutPort(shape=(outputs,))
        self.v = Var(shape=(outputs,), init=0)


@implements(proc=DenseLayer, protocol=LoihiProtocol)
class SubDenseLayerModel(AbstractSubProcessModel):
    def __init__(self, proc):
        self.dense = Dense(weights=proc.proc_params["weights"])
        self.lif = LIF(shape=proc.s_out.shape, du=3000, dv=200, vth=300)
        proc.in_ports.s_in.connect(self.dense.in_ports.s_in)
        self.dense.out_ports.a_out.connect(self.lif.in_ports.a_in)
        self.lif.out_ports.s_out.connect(proc.out_ports.s_out)
        proc.vars.v.alias(self.lif.vars.v)


class Stage(AbstractProcess):
    """Wires its children in its constructor, as NetX's blocks do."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.synapse = Dense(weights=weights(outputs, inputs, low=-40))
        self.neuron = LIF(shape=(outputs,), du=4095, dv=100, vth=250)
        self.inp, self.out = InPort(shape=(inputs,)), OutPort(shape=(outputs,))
        self.inp.connect(self.synapse.s_in)
        chain(self.synapse, self.neuron)
        self.neuron.s_out.connect(self.out)


@implements(proc=Stage, protocol=LoihiProtocol)
class StageModel(AbstractSubProcessModel):
    def __init__(self, proc):
        pass


class Block(AbstractProcess):
    """Keeps its children in a list, as a NetX network does."""

    def __init__(self, sizes):
        super().__init__()
        self.layers = [Stage(*pair) for pair in pairwise(sizes)]
        self.inp, self.out = InPort(shape=(sizes[0],)), OutPort(shape=(sizes[-1],))
        self.inp.connect(self.layers[0].inp)
        chain(*self.layers)
        self.layers[-1].out.connect(self.out)


@implements(proc=Block, protocol=LoihiProtocol)
@requires(CPU)
class BlockModel(AbstractSubProcessModel):
    def __init__(self, proc):
        pass


def hierarchical():
    source, layer = spikes(5), DenseLayer(weights=weights(6, 5), name="first")
    second = DenseLayer(weights=weights(4, 6), name="first")
    chain(source, layer, second)
    return [source], [record(second.s_out)]


def blocks():
    source, block = spikes(5), Block([5, 6, 3])
    chain(source, block)
    return [source], [record(block.out)]


NETWORKS = (
    recurrent,
    sign_modes,
    convolutional,
    sigma_delta,
    resonators,
    joined,
    hierarchical,
    blocks,
)


def main(folder):
    built = {build.__name__: build() for build in NETWORKS}
    for name, (sources, sinks) in built.items():
        from_lava(sources[0])
        from_lava(sinks[-1]).save(folder / f"{name}.graph")

    # Lava runs only what is connected, and one start is enough for all.
    hub = Sink(shape=(1,), buffer=1)
    for sources, _ in built.values():
        tap = Dense(weights=np.zeros((1, sources[0].s_out.size), int))
        sources[0].s_out.flatten().connect(tap.s_in)
        chain(tap, hub)
    with hub:
        hub.run(RunSteps(STEPS), Loihi2SimCfg(select_tag="fixed_pt"))
        for name, (sources, sinks) in built.items():
            data = {f"input {each.name}": each.data.init for each in sources}
            data |= {f"output {index}": each.data.get() for index, each in enumerate(sinks)}
            np.savez(folder / name, **{key: np.moveaxis(x, -1, 0) for key, x in data.items()})
    from_lava(hub).save(folder / "after the run.graph")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
