"""The compiled loop that runs a loaded graph, alone or as one thread of a team."""

from pathlib import Path
from typing import Any

import numpy as np

from ...jit import njit
from .lanes import (
    LANES,
    acquire,
    bytes_at,
    count_ones,
    load,
    longs_at,
    lowest_one,
    mask_bits,
    moved,
    release,
    store,
    take_turn,
    widened,
    words_at,
)
from .neurons import update
from .operations import BLOCK, Opcode, helper, routine
from .synapses import convolve, deliver, dense, sparse

TEAM_WORDS = 32
"""For each part, two counters on cache lines of their own: stages taken, and stages done."""

_DONE = TEAM_WORDS // 2


@routine
def _load(op: Any, state: Any, sources: Any, values: Any, first: int, stop: int) -> None:
    """List the spikes of a row of input that belong to the lines ``op.start:op.stop``."""
    spikes, own, low = moved(state, op.spikes + 1), moved(state, op.values), op.start
    while first < stop and sources[first] < low:
        first += 1
    while first < stop and sources[stop - 1] >= op.stop:
        stop -= 1
    state[op.spikes] = stop - first
    for i in range(stop - first):
        spikes[i] = sources[first + i] - low
    if op.graded:
        for i in range(stop - first):
            own[spikes[i]] = values[first + i]


@routine
def _list(op: Any, sent: Any, spikes: Any) -> None:
    count = 0
    for block in range(op.start, op.stop, BLOCK):
        bits = mask_bits(load(sent, block, BLOCK) != 0)
        at, count = count + 1, count + count_ones(bits)
        # Eight at a time, whether there are so many or not: a wrong guess of a branch costs more.
        while at <= count:
            for i in range(8):
                spikes[at + i] = block + lowest_one(bits)
                bits &= bits - 1
            at += 8
    spikes[0] = count


@routine
def _record(op: Any, values: Any, destination: int, row: int) -> None:
    kind, start, stop = op.kind, op.start, op.stop
    flags = moved(bytes_at(destination), row * op.size)
    words = moved(words_at(destination), row * op.size)
    whole = stop - (stop - start) % LANES
    for i in range(start, whole, LANES):
        vector = load(values, i, LANES)
        if kind == Opcode.RECORD_BITS:
            store(flags, i, vector)
        elif kind == Opcode.RECORD_WORDS:
            store(words, i, vector)
        else:
            store(words, i, load(words, i, LANES) + widened(vector != 0, 32))
    for i in range(whole, stop):
        if kind == Opcode.RECORD_BITS:
            flags[i] = values[i]
        elif kind == Opcode.RECORD_WORDS:
            words[i] = values[i]
        else:
            words[i] += values[i] != 0


@helper
def _operate(op: Any, state: Any, clock: int, row: int, destinations: Any) -> None:
    kind, values = op.kind, moved(state, op.values)
    if kind == Opcode.UPDATE:
        if clock + op.delay >= 0:
            sums = moved(state, op.ring + (clock & op.last_slot) * op.width)
            update(op, sums, moved(state, op.state), values, clock + op.delay)
    elif kind == Opcode.LIST:
        _list(op, values, moved(state, op.spikes))
    elif kind >= Opcode.RECORD_BITS:
        _record(op, values, destinations[op.which], row)
    else:
        ring, slot = moved(state, op.ring), ((clock + op.delay) & op.last_slot) * op.width
        if kind == Opcode.DELIVER:
            deliver(op, moved(state, op.state), moved(ring, slot))
        for segment in range(op.segments):
            spikes = moved(state, op.spikes + segment * op.segment)
            if kind == Opcode.DENSE:
                dense(op, moved(ring, slot), spikes, values)
            elif kind == Opcode.SPARSE:
                sparse(op, ring, slot, spikes, values)
            else:
                convolve(op, ring, spikes, values)


def _compiled(last_change: int) -> Any:
    @njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
    def run(
        operations: np.ndarray,
        stages: np.ndarray,
        memory: np.ndarray,
        first_row: int,
        stop_row: int,
        clock: int,
        member: int,
    ) -> int:
        """Run some rows, and return the clock: the rows since the episode began.

        ``memory`` holds addresses and a size, in the order in which they are read here. Within a
        stage the parts are independent. A thread takes its own part, then any that nobody has
        taken, so a team never waits for a member that the system has put to sleep between stages.
        """
        _ = last_change
        state, loaded, lasting = words_at(memory[0]), words_at(memory[1]), memory[2]
        offsets, sources, values = longs_at(memory[3]), words_at(memory[4]), words_at(memory[5])
        episodes, bins, team = longs_at(memory[6]), longs_at(memory[7]), longs_at(memory[8])
        destinations, parts, turn = longs_at(memory[9]), len(operations), 0
        for row in range(first_row, stop_row):
            while episodes[0] == row:
                episodes, clock = moved(episodes, 1), 0
                for i in range(0, lasting, LANES):
                    store(state, i, load(loaded, i, LANES))
            into = bins[row] if memory[7] else row
            for stage in range(len(stages) - 1):
                for part in range(member, member + parts):
                    part -= parts * (part >= parts)
                    own = moved(team, part * TEAM_WORDS)
                    if parts > 1 and not (acquire(own) == turn and take_turn(own, turn)):
                        continue
                    for index in range(stages[stage], stages[stage + 1]):
                        op = operations[part, index]
                        if op.start >= op.stop:
                            continue
                        if op.kind == Opcode.LOAD:
                            _load(op, state, sources, values, offsets[row], offsets[row + 1])
                        else:
                            _operate(op, state, clock, into, destinations)
                    if parts > 1:
                        release(moved(own, _DONE), turn + 1)
                turn += 1
                for part in range(parts if parts > 1 else 0):
                    while acquire(moved(team, part * TEAM_WORDS + _DONE)) < turn:
                        pass
            clock += 1
        return clock

    return run


# Numba's cache watches only this file, but it tells closures apart by what they hold.
run = _compiled(max(path.stat().st_mtime_ns for path in Path(__file__).parent.glob("*.py")))


@njit(cache=True, nogil=True)
def sum_bins(bins: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each span, the sum of ``bins[start + 1 : stop + 1]``. The bins are used up."""
    for index in range(1, len(bins)):
        total, before = bins[index], bins[index - 1]
        for i in range(len(total)):
            total[i] += before[i]
    counts = np.empty((len(starts), bins.shape[1]), np.int32)
    for span in range(len(starts)):
        count, first, last = counts[span], bins[starts[span]], bins[stops[span]]
        for i in range(len(count)):
            count[i] = last[i] - first[i]
    return counts
