"""Runs a job on nengo-loihi, inside the child process."""

from __future__ import annotations

import time
import warnings
from typing import Any

from nengo_loihi.builder.validate import validate_model
from nengo_loihi.emulator import EmulatorInterface
from nengo_loihi.hardware import HardwareInterface

from ..hardware import ChipReading
from ..vendor.job import Answers, Job
from . import loihi_model

_PROBE_BUFFER = 1024
_STEPS_PER_PIECE = 1024
"""NxSDK has hung with more than about 5,000 steps of input handed over at once."""


def run(job: Job, answers: Answers) -> None:
    warnings.filterwarnings("ignore", "Overflow")  # wrapping is part of the graph's meaning
    model = loihi_model(job.graph, [probe.layer for probe in job.probes])
    (source,) = model.inputs
    if job.hardware:
        validate_model(model)
    # Neither interface can be reset, so each episode gets a new one.
    for episode in job.episodes:
        if job.hardware:
            _run_on_chip(model, job, episode, answers, job.hardware.measure)
        else:
            for time_step, row in enumerate(episode, start=1):
                source.add_spikes(time_step, job.sources(row))
            _emulate(model, episode, len(episode) + job.graph.delay, answers)


def _emulate(model: Any, episode: range, steps: int, answers: Answers) -> None:
    with EmulatorInterface(model, seed=0) as emulator:
        sent, since = 0, time.perf_counter()
        for done in range(1, steps + 1):
            emulator.step()
            if done == steps or answers.due(done - sent, since):
                seconds = time.perf_counter() - since
                outputs = [emulator.collect_probe_output(probe) for probe in model.probes]
                answers.rasters(episode, sent, done - sent, outputs, seconds)
                sent, since = done, time.perf_counter()


def _run_on_chip(model: Any, job: Job, episode: range, answers: Answers, measure: bool) -> None:
    # This is what `Simulator(target="loihi")` makes. Snips would drop input beyond 50 spikes a
    # step; without them, input is handed over before the steps that use it.
    (source,), steps = model.inputs, len(episode) + job.graph.delay
    chip = HardwareInterface(model, use_snips=False, seed=0, n_chips=1)
    board = chip.nxsdk_board  # closing the interface forgets it
    if measure:
        _attach_energy_probe(board, steps)
    with chip:
        for done in range(0, steps, _STEPS_PER_PIECE):
            piece = min(_STEPS_PER_PIECE, steps - done)
            rows = enumerate(episode[done : done + piece], start=done + 1)
            chip.host2chip([(source, step, job.sources(row)) for step, row in rows], errors=[])
            since = time.perf_counter()
            chip.run_steps(piece)
            seconds = time.perf_counter() - since
            outputs = [chip.collect_probe_output(probe) for probe in model.probes]
            assert all(len(output) == piece for output in outputs), "the probes missed some steps"
            answers.rasters(episode, done, piece, outputs, seconds)
    if measure:
        stats = board.energyTimeMonitor.powerProfileStats
        dynamic, static = (stats.power[part] / 1000 for part in ("dynamic", "static"))
        answers.reading(ChipReading.from_power(steps, stats.timePerTimestep, dynamic, static))


def _attach_energy_probe(board: Any, steps: int) -> None:
    from nxsdk.api.enums.api_enums import ProbeParameter
    from nxsdk.graph.monitor.probes import PerformanceProbeCondition

    # Bins of a power of two, so wide that the buffer need not be emptied during the run.
    bin_size = 1 << (steps // _PROBE_BUFFER).bit_length()
    condition = PerformanceProbeCondition(
        tStart=1, tEnd=steps, bufferSize=_PROBE_BUFFER, binSize=bin_size
    )
    board.probe(ProbeParameter.ENERGY, condition)
