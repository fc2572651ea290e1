"""What stays on the host: a process that plays the input, one that records, and direct wires.

Lava's own ring buffers hold a whole run as dense arrays, and hand it back one number at a time.
"""

from __future__ import annotations

import time
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort, PyRefPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import (
    AbstractPort,
    AbstractVirtualPort,
    InPort,
    OutPort,
    RefPort,
)
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from ...graph import Direct
from ..vendor.job import Answers, Job


class Slot(NamedTuple):
    """The ``steps`` of a run that belong to the episode with the input ``rows``."""

    rows: range
    steps: int


def _steps(slots: list[Slot]) -> Iterator[tuple[Slot, int]]:
    return ((slot, step) for slot in slots for step in range(slot.steps))


def _with_ports(model: type, process: AbstractProcess) -> type:
    """Lava looks a process's ports up as attributes of its model's class."""
    kinds = (
        (process.in_ports, PyInPort),
        (process.out_ports, PyOutPort),
        (process.ref_ports, PyRefPort),
    )
    types = {
        name: LavaPyType(kind.VEC_DENSE, np.int32)
        for ports, kind in kinds
        for name in ports.member_names
    }
    return type(model.__name__, (model,), types)


def host_models(player: Player, recorder: Recorder) -> dict[Any, type]:
    """Named by instance, or Lava would run every module of this package in search of models."""
    return {
        player: _with_ports(_PlayerModel, player),
        recorder: _with_ports(_RecorderModel, recorder),
    }


class Player(AbstractProcess):
    """Sends the rows of each episode, and then silence. ``ports`` has one for each input."""

    def __init__(self, job: Job, slots: list[Slot]) -> None:
        super().__init__(job=job, slots=slots)
        self.ports = {each.name: OutPort(shape=(each.size,)) for each in job.graph.inputs}
        for index, port in enumerate(self.ports.values()):
            setattr(self, f"output_{index}", port)


@implements(proc=Player, protocol=LoihiProtocol)
@requires(CPU)
class _PlayerModel(PyLoihiProcessModel):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        graph, self.spikes = proc_params["job"].graph, proc_params["job"].spikes
        self.lines = {f"output_{i}": graph.lines(each) for i, each in enumerate(graph.inputs)}
        self.steps = _steps(proc_params["slots"])

    def run_spk(self) -> None:
        (rows, _), step = next(self.steps)
        spikes = self.spikes
        row = np.zeros(spikes.n_sources, np.int32)
        if step < len(rows):
            sent = slice(spikes.offsets[rows[step]], spikes.offsets[rows[step] + 1])
            row[spikes.sources[sent]] = 1 if spikes.values is None else spikes.values[sent]
        for name, lines in self.lines.items():
            getattr(self, name).send(row[lines.start : lines.stop])


class Recorder(AbstractProcess):
    """Records the OutPorts and Vars ``probed``, and zeroes the Vars ``state`` after each slot.

    It hands what it has to ``send``, which takes the arguments of `Answers.rasters`.
    """

    def __init__(
        self,
        slots: list[Slot],
        delay: int,
        send: Callable[..., None],
        probed: Sequence[Any],
        state: Sequence[Any] = (),
    ) -> None:
        members = dict.fromkeys([*probed, *state])
        names = {member: f"port_{index}" for index, member in enumerate(members)}
        super().__init__(
            slots=slots,
            delay=delay,
            send=send,
            probed=[names[each] for each in probed],
            received={names[each] for each in probed if not isinstance(each, Var)},
            state=[names[each] for each in state],
        )
        for member, name in names.items():
            if isinstance(member, Var):
                setattr(self, name, RefPort(shape=member.shape))
                getattr(self, name).connect_var(member)
            else:
                setattr(self, name, InPort(shape=member.shape))
                member.connect(getattr(self, name))


@implements(proc=Recorder, protocol=LoihiProtocol)
@requires(CPU)
class _RecorderModel(PyLoihiProcessModel):
    """Vars answer only in the phase after a step, which is asked for only where it is needed."""

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.probed, self.received = proc_params["probed"], proc_params["received"]
        self.read = set(self.probed) - self.received
        self.steps = _steps(proc_params["slots"])
        self.unsent: list[list[np.ndarray]] = []

    def run_spk(self) -> None:
        self.slot, self.step = next(self.steps)
        if self.step == 0:
            self.since = time.perf_counter()
            self.recorded_steps = len(self.slot.rows) + self.proc_params["delay"]
        self.values = {name: getattr(self, name).recv() for name in self.received}
        if not self.read:
            self._keep()

    def post_guard(self) -> bool:
        return bool(self.read or (self.step + 1 == self.slot.steps and self.proc_params["state"]))

    def run_post_mgmt(self) -> None:
        if self.read:
            self.values.update((name, getattr(self, name).read()) for name in self.read)
            self._keep()
        if self.step + 1 == self.slot.steps:
            for name in self.proc_params["state"]:
                port = getattr(self, name)
                port.write(np.zeros(port.shape, np.int32))
                port.wait()

    def _keep(self) -> None:
        done = self.step + 1
        if done > self.recorded_steps:
            return
        self.unsent.append([self.values[name] for name in self.probed])
        steps = len(self.unsent)
        if done == self.recorded_steps or Answers.due(steps, self.since):
            seconds = time.perf_counter() - self.since
            outputs = list(zip(*self.unsent))
            self.proc_params["send"](self.slot.rows, done - steps, steps, outputs, seconds)
            self.unsent, self.since = [], time.perf_counter()


class WiringPort(AbstractVirtualPort):
    """What ``wires`` carry from ``source``. Lava's own virtual ports only reshape and transpose."""

    def __init__(self, source: Any, wires: list[Direct], shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self._wires = [(each.expanded().targets, each.binary) for each in wires]
        self._connect_backward([source], AbstractPort, [None], assert_same_shape=False)

    def _carry(self, sent: np.ndarray) -> np.ndarray:
        arriving = np.zeros(self.size, np.int32)
        for targets, binary in self._wires:
            np.add.at(arriving, targets, (sent != 0 if binary else sent).ravel())
        return arriving.reshape(self.shape)

    def get_transform_func_fwd(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._carry

    def get_transform_func_bwd(self) -> None:
        """Only a RefPort reads backwards."""
