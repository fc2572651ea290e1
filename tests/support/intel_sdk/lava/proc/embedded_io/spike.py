"""Stand-ins for the adapters between host and chip, and the CPU's models as chip models."""

import numpy as np
import stand_in
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU, HostCPU
from lava.magma.core.run_configs import Loihi2HwCfg, Loihi2SimCfg
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol


class Adapter(AbstractProcess):
    def __init__(self, shape, num_message_bits=0):
        super().__init__(graded=num_message_bits > 0)
        self.inp, self.out = InPort(shape=shape), OutPort(shape=shape)


class PyToNxAdapter(Adapter):
    pass


class PyToN3ConvAdapter(Adapter):
    pass


class NxToPyAdapter(Adapter):
    pass


@requires(CPU)
@tag("fixed_pt")
class Relay(PyLoihiProcessModel):
    inp = LavaPyType(PyInPort.VEC_DENSE, np.int32)
    out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def run_spk(self):
        spikes = self.inp.recv()
        self.out.send(spikes if self.proc_params["graded"] else spikes != 0)


@implements(proc=PyToNxAdapter, protocol=LoihiProtocol)
class ToChip(Relay):
    pass


@implements(proc=PyToN3ConvAdapter, protocol=LoihiProtocol)
class ToConv(Relay):
    pass


@implements(proc=NxToPyAdapter, protocol=LoihiProtocol)
class FromChip(Relay):
    pass


def _select(config, process, models):
    kind = type(process).__name__
    if kind.startswith("PyToN") and not hasattr(config, "loaded"):
        config.loaded = True
        stand_in.wait_for_a_board()
        stand_in.note("load")
    if kind.startswith("PyToN"):
        for port in process.out.get_dst_ports():
            if (type(port.process).__name__ == "Conv") != (kind == "PyToN3ConvAdapter"):
                raise NotImplementedError(f"{kind} cannot feed {type(port.process).__name__}")
    model = Loihi2SimCfg(select_tag="fixed_pt").select(process, models)
    if kind.endswith("Adapter") or f"no {kind}" == stand_in.FAULT:
        return model
    probes = [x for x in config.callback_fxs if hasattr(x, "var") and x.var.process is process]

    def run_spk(self):
        model.run_spk(self)
        for probe in probes:
            probe.record(getattr(self, probe.var.name))

    return type(f"Chip{kind}", (model,), {"required_resources": [HostCPU], "run_spk": run_spk})


Loihi2HwCfg.select = _select
