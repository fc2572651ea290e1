"""Runs a job on nengo-loihi, inside the child process."""

from __future__ import annotations

import time
import warnings
from typing import Any

from nengo_loihi.builder.validate import validate_model
from nengo_loihi.emulator import EmulatorInterface
from nengo_loihi.hardware import HardwareInterface

from ...graph import Spikes, lower_delays
from ..hardware import ChipReading
from ..vendor.job import Answers, Job
from .blocks import Blocks

_PROBE_BUFFER = 1024
_STEPS_PER_PIECE = 1024
"""NxSDK has hung with more than about 5,000 steps of input handed over at once."""


def run(job: Job, answers: Answers) -> None:
    warnings.filterwarnings("ignore", "Overflow")  # wrapping is part of the graph's meaning
    lowering = lower_delays(job.graph)
    blocks = Blocks(lowering.graph, job.probes)
    if job.hardware:
        validate_model(blocks.model)
    # Neither interface can start again, so each episode gets a new one.
    for episode in job.episodes:
        spikes = lowering.spikes(job.spikes.cut(episode.start, episode.stop))
        steps = len(episode) + job.graph.delay
        if job.hardware:
            _run_on_chip(blocks, spikes, episode, steps, answers, job.hardware.measure)
        else:
            _emulate(blocks, spikes, episode, steps, answers)


def _input(blocks: Blocks, spikes: Spikes, start: int, stop: int) -> list[Any]:
    """For ``host2chip``, which counts steps from 1."""
    return [
        (source, row + 1, spikes.sources[spikes.offsets[row] : spikes.offsets[row + 1]])
        for source in blocks.model.inputs
        for row in range(start, min(stop, spikes.steps))
    ]


def _emulate(blocks: Blocks, spikes: Spikes, episode: range, steps: int, answers: Answers) -> None:
    with EmulatorInterface(blocks.model, seed=0) as emulator:
        # The last step's input would arrive too late, and be left over for the next episode.
        emulator.host2chip(_input(blocks, spikes, 0, steps - 1), errors=[])
        state, sent, since = emulator.compartment, 0, time.perf_counter()
        for done in range(1, steps + 1):
            for block, span in blocks.reset_in(done - 1):
                for values in (state.current, state.voltage, state.ref_count):
                    values[emulator.block_info.slices[block]][span] = 0
            emulator.step()
            if done == steps or answers.due(done - sent, since):
                seconds = time.perf_counter() - since
                outputs = [emulator.collect_probe_output(probe) for probe in blocks.model.probes]
                answers.rasters(episode, sent, done - sent, outputs, seconds)
                sent, since = done, time.perf_counter()


def _run_on_chip(
    blocks: Blocks, spikes: Spikes, episode: range, steps: int, answers: Answers, measure: bool
) -> None:
    # This is what `Simulator(target="loihi")` makes. Snips would drop input beyond 50 spikes a
    # step; without them, input is handed over before the steps that use it.
    chip = HardwareInterface(blocks.model, use_snips=False, seed=0, n_chips=1)
    board = chip.nxsdk_board  # closing the interface forgets it
    if measure:
        _attach_energy_probe(board, steps)
    starts = [s for s in range(steps) if s % _STEPS_PER_PIECE == 0 or blocks.reset_in(s)]
    with chip:
        for start, stop in zip(starts, [*starts[1:], steps]):
            for block, span in blocks.reset_in(start) if start else ():
                _reset_on_chip(chip, block, span)
            chip.host2chip(_input(blocks, spikes, start, stop), errors=[])
            since = time.perf_counter()
            chip.run_steps(stop - start)
            seconds = time.perf_counter() - since
            outputs = [chip.collect_probe_output(probe) for probe in blocks.model.probes]
            assert all(len(each) == stop - start for each in outputs), "the probes missed steps"
            answers.rasters(episode, start, stop - start, outputs, seconds)
    if measure:
        stats = board.energyTimeMonitor.powerProfileStats
        dynamic, static = (stats.power[part] / 1000 for part in ("dynamic", "static"))
        answers.reading(ChipReading.from_power(steps, stats.timePerTimestep, dynamic, static))


def _reset_on_chip(chip: Any, block: Any, span: slice) -> None:
    """nengo-loihi has no reset, but between runs NxSDK lets the host write a neuron's state."""
    chip_index, core_index, _, compartments, _ = chip.board.find_block(block)
    chip.nxsdk_board.sync = True
    core = chip.nxsdk_board.n2Chips[chip_index].n2Cores[core_index]
    for compartment in compartments[span].tolist():
        state = core.cxState[compartment]
        state.u = state.v = 0


def _attach_energy_probe(board: Any, steps: int) -> None:
    from nxsdk.api.enums.api_enums import ProbeParameter
    from nxsdk.graph.monitor.probes import PerformanceProbeCondition

    # Bins of a power of two, so wide that the buffer need not be emptied during the run.
    bin_size = 1 << (steps // _PROBE_BUFFER).bit_length()
    condition = PerformanceProbeCondition(
        tStart=1, tEnd=steps, bufferSize=_PROBE_BUFFER, binSize=bin_size
    )
    board.probe(ProbeParameter.ENERGY, condition)
