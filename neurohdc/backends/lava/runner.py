"""Runs a job on Lava, inside the child process."""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
import threading
from typing import Any

import numpy as np
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2HwCfg, Loihi2SimCfg

from ...errors import BackendError
from ...graph import LifLayer
from ..hardware import ChipReading
from ..vendor.job import Answers, Job, give_up
from . import lava_network
from .host import Player, PlayerModel, Recorder

_GRADED_SPIKE_BITS = 24


def run(job: Job, answers: Answers) -> None:
    if job.hardware:
        for episode in job.episodes:
            _run_on_chip(job, episode, answers, job.hardware.measure)
    elif job.episodes:
        _simulate(job, answers)


def _simulate(job: Job, answers: Answers) -> None:
    """All episodes in one run: starting Lava takes as long as thousands of steps."""
    network, player = lava_network(job.graph), Player(job, job.episodes)
    network.connect_from(player.s_out)
    state = []
    for layer in network.layers if len(job.episodes) > 1 else ():
        state += [layer.neurons.u, layer.neurons.v, *(part.a_buff for part in layer.connections)]
    outputs = [network.layers[index].neurons.s_out for index, _ in job.probes]
    recorder = Recorder(job, job.episodes, answers, outputs, state)
    config = Loihi2SimCfg(
        select_tag="fixed_pt", exception_proc_model_map=_host_models(player, recorder)
    )
    steps = job.spikes.steps + len(job.episodes) * job.graph.delay
    _run_watched(player, player.compile(config), steps)


def _run_on_chip(job: Job, episode: range, answers: Answers, measure: bool) -> None:
    """Load the chip afresh and run one episode: a host process cannot reset a neuron core."""
    from lava.proc.embedded_io.spike import NxToPyAdapter, PyToNxAdapter

    network, player = lava_network(job.graph), Player(job, [episode])
    to_chip = PyToNxAdapter(shape=player.s_out.shape)
    player.s_out.connect(to_chip.inp)
    network.connect_from(to_chip.out)
    outputs = []
    for index, _ in job.probes:
        layer = job.graph.layers[index]
        bits = 0 if isinstance(layer, LifLayer) else _GRADED_SPIKE_BITS
        from_chip = NxToPyAdapter(shape=(layer.size,), num_message_bits=bits)
        network.layers[index].neurons.s_out.connect(from_chip.inp)
        outputs.append(from_chip.out)
    recorder = Recorder(job, [episode], answers, outputs, state=[])

    steps = len(episode) + job.graph.delay
    probes = _probes(steps) if measure else []
    config = Loihi2HwCfg(
        callback_fxs=probes, exception_proc_model_map=_host_models(player, recorder)
    )
    executable = player.compile(config)
    for stage in network.layers:
        for process in (*stage.connections, stage.neurons):
            # `Loihi2HwCfg` silently takes a CPU model where it finds none for the chip.
            if CPU in process.model_class.required_resources:
                kind = type(process).__name__
                raise BackendError(f"this Lava has no chip model of {kind}, only a simulated one")
    _run_watched(player, executable, steps)
    if measure:
        power, clock = probes
        total, static = (float(np.mean(w)) for w in (power.total_power, power.static_total_power))
        answers.reading(
            ChipReading.from_power(steps, clock.avg_time_per_step, total - static, static)
        )


def _probes(steps: int) -> list[Any]:
    from lava.utils.loihi2_profiler import Loihi2ExecutionTime, Loihi2Power

    return [Loihi2Power(num_steps=steps), Loihi2ExecutionTime()]


def _host_models(player: Player, recorder: Recorder) -> dict[Any, type]:
    """Named by instance, or Lava would run every module of this package in search of models."""
    return {player: PlayerModel, recorder: recorder.model_with_ports()}


def _run_watched(player: Player, executable: Any, steps: int) -> None:
    """Run and stop; give up as soon as one of Lava's processes ends early, which Lava would not."""
    player.create_runtime(executable=executable)
    finished = threading.Event()
    actors: dict[Any, Any] = {child.sentinel: child for child in multiprocessing.active_children()}

    def watch() -> None:
        ended = multiprocessing.connection.wait(list(actors))
        if not finished.is_set():
            # The manager of Lava's shared memory is a child too, and has no `exception`.
            error, _ = getattr(actors[ended[0]], "exception", None) or (None, None)
            give_up(f"{type(error).__name__}: {error}" if error else "one of its processes died")

    threading.Thread(target=watch, daemon=True).start()
    player.run(RunSteps(num_steps=steps, blocking=False))
    player.wait()
    finished.set()
    player.stop()
