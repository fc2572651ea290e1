"""The two Lava processes that stay on the host: one plays the input, and one records.

Lava's own ring buffers hold a whole run as dense arrays, and hand it back one number at a time.
"""

from __future__ import annotations

import time
from typing import Any, Iterator

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort, PyRefPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort, RefPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from ..vendor.job import Answers, Job


def _steps(job: Job, episodes: list[range]) -> Iterator[tuple[range, int]]:
    return ((rows, step) for rows in episodes for step in range(len(rows) + job.graph.delay))


class Player(AbstractProcess):
    """Sends the rows of each episode, then silence until the last layer has answered."""

    def __init__(self, job: Job, episodes: list[range]) -> None:
        super().__init__(job=job, episodes=episodes)
        self.s_out = OutPort(shape=(job.graph.n_inputs,))


@implements(proc=Player, protocol=LoihiProtocol)
@requires(CPU)
class PlayerModel(PyLoihiProcessModel):
    s_out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.job = proc_params["job"]
        self.steps = _steps(self.job, proc_params["episodes"])

    def run_spk(self) -> None:
        rows, step = next(self.steps)
        spikes = np.zeros(self.job.graph.n_inputs, np.int32)
        if step < len(rows):
            spikes[self.job.sources(rows[step])] = 1
        self.s_out.send(spikes)


class Recorder(AbstractProcess):
    """Passes on what the ports ``outputs`` send, and zeroes the Vars ``state`` between episodes."""

    def __init__(
        self,
        job: Job,
        episodes: list[range],
        answers: Answers,
        outputs: list[Any],
        state: list[Any],
    ) -> None:
        self.inputs = [f"input_{index}" for index in range(len(outputs))]
        self.resets = [f"reset_{index}" for index in range(len(state))]
        super().__init__(
            job=job, episodes=episodes, answers=answers, inputs=self.inputs, resets=self.resets
        )
        for name, port in zip(self.inputs, outputs):
            setattr(self, name, InPort(shape=port.shape))
            port.connect(getattr(self, name))
        for name, variable in zip(self.resets, state):
            setattr(self, name, RefPort(shape=variable.shape))
            getattr(self, name).connect_var(variable)

    def model_with_ports(self) -> type:
        """Lava looks a process's ports up as attributes of its model's class."""
        ports = {name: LavaPyType(PyInPort.VEC_DENSE, np.int32) for name in self.inputs}
        ports.update({name: LavaPyType(PyRefPort.VEC_DENSE, np.int32) for name in self.resets})
        return type("RecorderModel", (_RecorderModel,), ports)


@implements(proc=Recorder, protocol=LoihiProtocol)
@requires(CPU)
class _RecorderModel(PyLoihiProcessModel):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.job, self.answers = proc_params["job"], proc_params["answers"]
        self.steps = _steps(self.job, proc_params["episodes"])
        self.unsent: list[list[np.ndarray]] = []
        self.episode_ended = False

    def run_spk(self) -> None:
        rows, step = next(self.steps)
        if step == 0:
            self.since = time.perf_counter()
        self.unsent.append([getattr(self, name).recv() for name in self.proc_params["inputs"]])
        self.episode_ended = step + 1 == len(rows) + self.job.graph.delay
        steps = len(self.unsent)
        if self.episode_ended or self.answers.due(steps, self.since):
            seconds = time.perf_counter() - self.since
            self.answers.rasters(rows, step + 1 - steps, steps, list(zip(*self.unsent)), seconds)
            self.unsent, self.since = [], time.perf_counter()

    def post_guard(self) -> bool:
        return self.episode_ended and bool(self.proc_params["resets"])

    def run_post_mgmt(self) -> None:
        for name in self.proc_params["resets"]:
            port = getattr(self, name)
            port.write(np.zeros(port.shape, np.int32))
            port.wait()
