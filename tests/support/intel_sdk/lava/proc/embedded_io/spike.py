"""Stand-ins for the adapters between host processes and the chip."""

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol


class Adapter(AbstractProcess):
    def __init__(self, shape, num_message_bits=0):
        super().__init__(graded=num_message_bits > 0)
        self.inp, self.out = InPort(shape=shape), OutPort(shape=shape)


class PyToNxAdapter(Adapter):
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


@implements(proc=NxToPyAdapter, protocol=LoihiProtocol)
class FromChip(Relay):
    pass
