"""Runs a job on Lava, inside the child process."""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
import threading
from math import gcd
from typing import Any, Iterator

import numpy as np
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2HwCfg, Loihi2SimCfg
from lava.proc.conv.process import Conv

from ...child.supervisor import give_up
from ...errors import BackendError
from ...graph import Input, Probe
from ..hardware import ChipReading
from ..vendor.job import Answers, Job
from .chip import CONV_INPUT_BITS
from .host import Player, Recorder, Slot, host_models
from .network import LavaNetwork, lava_network
from .processes import GRADED_SPIKE_BITS

_STEPS_PER_START = 2000
"""Lava takes about as long to start as to run this many steps."""


def run(job: Job, answers: Answers) -> None:
    if job.hardware:
        for episode in job.episodes:
            _run_on_chip(job, episode, answers, job.hardware.measure)
    else:
        for slots in _runs(job):
            _simulate(job, slots, answers)


def _runs(job: Job) -> Iterator[list[Slot]]:
    """The episodes of each run of the simulator.

    Nothing sets back the clock of a ``LIFReset``, so an episode waits until every reset interval
    has come round, or else starts a new run.
    """
    period = 1
    for layer in job.graph.layers:
        interval = getattr(layer, "reset_interval", 0) or 1
        period *= interval // gcd(period, interval)
    slots, episodes = [], job.episodes
    for rows in episodes:
        steps = len(rows) + job.graph.delay
        wait = -steps % period
        last = wait > _STEPS_PER_START or rows is episodes[-1]
        slots.append(Slot(rows, steps if last else steps + wait))
        if last:
            yield slots
            slots = []


def _simulate(job: Job, slots: list[Slot], answers: Answers) -> None:
    network, player = lava_network(job.graph), Player(job, slots)
    for name, port in player.ports.items():
        network.connect_from(port, name)
    state = [each for layer in network.layers for each in layer.state] if slots[1:] else []
    probed = [network.probed(probe) for probe in job.probes]
    recorder = Recorder(slots, job.graph.delay, answers.rasters, probed, state)
    config = Loihi2SimCfg(
        select_tag="fixed_pt", exception_proc_model_map=host_models(player, recorder)
    )
    _run_watched(recorder, recorder.compile(config), sum(slot.steps for slot in slots))


def _run_on_chip(job: Job, episode: range, answers: Answers, measure: bool) -> None:
    """Load the chip afresh and run one episode: a host process cannot reset a neuron core."""
    graph, steps = job.graph, len(episode) + job.graph.delay
    slots = [Slot(episode, steps)]
    network, player = lava_network(graph), Player(job, slots)
    for each in graph.inputs:
        _feed_chip(network, each, player.ports[each.name])
    states = [_state_probe(network, probe) for probe in job.probes]

    def send_spikes(rows: range, step: int, count: int, outputs: Any, seconds: float) -> None:
        spikes = [None if state else output for state, output in zip(states, outputs)]
        answers.rasters(rows, step, count, spikes, seconds, final=not any(states))

    # Lava runs only what is connected, so the host also hears the layers whose state it wants.
    heard = {index: _hear_chip(network, index) for index in {index for index, _ in job.probes}}
    recorder = Recorder(slots, graph.delay, send_spikes, [heard[index] for index, _ in job.probes])
    meters = _meters(steps) if measure else []
    config = Loihi2HwCfg(
        callback_fxs=[*meters, *filter(None, states)],
        exception_proc_model_map=host_models(player, recorder),
    )
    executable = recorder.compile(config)
    _require_chip_models(network)
    _run_watched(recorder, executable, steps)
    if any(states):
        series = [state and np.reshape(state.time_series, (-1, steps)).T for state in states]
        answers.rasters(episode, 0, steps, series, 0.0)
    if measure:
        power, clock = meters
        total, static = (float(np.mean(w)) for w in (power.total_power, power.static_total_power))
        answers.reading(
            ChipReading.from_power(steps, clock.avg_time_per_step, total - static, static)
        )


def _feed_chip(network: LavaNetwork, sender: Input, port: Any) -> None:
    """A ``Conv`` takes input from an adapter of its own kind; the other connections share one."""
    from lava.proc.embedded_io import spike

    shared = None
    for listener in network.listeners[sender.name]:
        if isinstance(listener.port.process, Conv):
            bits = CONV_INPUT_BITS if listener.port.process.num_message_bits.init else 0
            adapter = spike.PyToN3ConvAdapter(shape=listener.port.shape, num_message_bits=bits)
            listener.arrange(port).connect(adapter.inp)
            adapter.out.connect(listener.port)
            continue
        if shared is None:
            bits = GRADED_SPIKE_BITS if sender.graded else 0
            shared = spike.PyToNxAdapter(shape=port.shape, num_message_bits=bits)
            port.connect(shared.inp)
        listener.connect_from(shared.out)


def _hear_chip(network: LavaNetwork, index: int) -> Any:
    from lava.proc.embedded_io.spike import NxToPyAdapter

    layer = network.graph.layers[index]
    bits = GRADED_SPIKE_BITS if layer.graded else 0
    adapter = NxToPyAdapter(shape=layer.shape, num_message_bits=bits)
    network.layers[index].neurons.s_out.connect(adapter.inp)
    return adapter.out


def _state_probe(network: LavaNetwork, probe: Probe) -> Any:
    """After the run, its ``time_series`` has all steps of one neuron, then those of the next."""
    if probe.variable == "spikes":
        return None
    from lava.utils.loihi2_state_probes import StateProbe

    return StateProbe(network.probed(probe))


def _meters(steps: int) -> list[Any]:
    from lava.utils.loihi2_profiler import Loihi2ExecutionTime, Loihi2Power

    return [Loihi2Power(num_steps=steps), Loihi2ExecutionTime()]


def _require_chip_models(network: LavaNetwork) -> None:
    """`Loihi2HwCfg` silently takes a CPU model where it finds none for the chip."""
    for layer in network.layers:
        for process in (*layer.connections, layer.neurons):
            if process.model_class and CPU in process.model_class.required_resources:
                raise BackendError(
                    f"this Lava has no chip model of {type(process).__name__}, only a simulated "
                    f"one, for layer {layer.neurons.name!r}"
                )


def _run_watched(recorder: Recorder, executable: Any, steps: int) -> None:
    """Run and stop; give up as soon as one of Lava's processes ends early, which Lava would not."""
    earlier = set(multiprocessing.active_children())  # those of the last run may still be ending
    recorder.create_runtime(executable=executable)
    finished = threading.Event()
    children = set(multiprocessing.active_children()) - earlier
    actors: dict[Any, Any] = {child.sentinel: child for child in children}

    def watch() -> None:
        ended = multiprocessing.connection.wait(list(actors))
        if not finished.is_set():
            # The manager of Lava's shared memory is a child too, and has no `exception`.
            error, _ = getattr(actors[ended[0]], "exception", None) or (None, None)
            give_up(f"{type(error).__name__}: {error}" if error else "one of its processes died")

    threading.Thread(target=watch, daemon=True).start()
    recorder.run(RunSteps(num_steps=steps, blocking=False))
    recorder.wait()
    finished.set()
    recorder.stop()
