"""A port for a summing layer, whose stock process keeps its voltage to itself. CPU only."""

from __future__ import annotations

from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.ports import PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.lif.models import AbstractPyLifModelFixed
from lava.proc.lif.process import LIF


class VoltageSender(LIF):
    """The twin of a ``LIF`` or ``LIFReset``, which sends its voltage in place of its spikes."""

    def __init__(self, original: Any) -> None:
        names = ("du", "dv", "bias_mant", "bias_exp", "vth")
        settings = {name: getattr(original, name).init for name in names}
        super().__init__(shape=original.a_in.shape, **settings)
        for name, never in (("reset_interval", 1), ("reset_offset", -1)):
            self.proc_params[name] = original.proc_params.get(name, never)


@implements(proc=VoltageSender, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class VoltageSenderModel(AbstractPyLifModelFixed):
    s_out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)
    vth = LavaPyType(int, np.int32)

    def run_spk(self) -> None:
        arriving = self.a_in.recv()
        if self.time_step % self.proc_params["reset_interval"] == self.proc_params["reset_offset"]:
            self.u[:] = self.v[:] = 0
        self.scale_bias()
        self.subthr_dynamics(activation_in=arriving)
        self.reset_voltage(spike_vector=self.v > self.vth << self.vth_shift)
        self.s_out.send(np.array(self.v))
