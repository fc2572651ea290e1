"""`Neurons` as `LifLayer` defines them, run one at a time over `LANES` series at once.

A tap is one multiplication here, where the graph has a synapse for each of its values. A *tape*
has a row for each source, in which step t of lane l is at ``t * LANES + l``.
"""

import numpy as np

from ..graph.limits import MAX_STATE
from ..jit import njit
from .spike_code import SPIKE

LANES = 64
_THRESHOLD = 64

# numba widens every result to 64 bits. Casting each back lets the loops use twice the lanes.
i32 = np.int32


@njit(inline="always")
def _decay(state: np.int32, decay: np.int32) -> np.int32:
    """``state * (4096 - decay) / 4096`` towards zero, within 32 bits."""
    size = i32(abs(state))
    lost = i32(i32(i32(size >> 12) * decay) + i32(i32(i32(i32(size & 4095) * decay) + 4095) >> 12))
    return i32(state - lost) if state > 0 else i32(state + lost)


@njit(cache=True, nogil=True)
def _fill_current(
    tape: np.ndarray,
    sources: np.ndarray,
    delays: np.ndarray,
    gains: np.ndarray,
    decay: np.int32,
    current: np.ndarray,
) -> None:
    """One neuron's. The first `LANES` entries stay zero: they are the step before the first."""
    size = tape.shape[1]
    current[:] = 0
    for tap in range(len(sources)):
        gain, skip = i32(gains[tap]), delays[tap] * LANES
        if gain != 0 and skip < size:
            into, values = current[LANES + skip :], tape[sources[tap]]
            for i in range(size - skip):
                into[i] += i32(i32(i32(gain * values[i]) + 64) & -128)
    if decay < 4096:
        for i in range(size):
            current[i + LANES] += _decay(current[i], decay)


@njit(cache=True, nogil=True)
def sample_drive(
    tape: np.ndarray,
    sources: np.ndarray,
    delays: np.ndarray,
    gains: np.ndarray,
    decays: np.ndarray,
    probes: np.ndarray,
) -> np.ndarray:
    """At ``probes``: each current, low-passed by the voltage's leak, with no bias and no reset."""
    size, out = tape.shape[1], np.empty((len(sources), len(probes)), np.float32)
    current, smooth = np.empty(size + LANES, i32), np.zeros(size + LANES, np.float32)
    for n in range(len(sources)):
        _fill_current(tape, sources[n], delays[n], gains[n], decays[n, 0], current)
        share = np.float32(decays[n, 1] / 4096)
        for i in range(size):
            smooth[i + LANES] = smooth[i] + share * (np.float32(current[i + LANES]) - smooth[i])
        for probe in range(len(probes)):
            out[n, probe] = smooth[probes[probe] + LANES]
    return out


@njit(cache=True, nogil=True)
def count_spikes(
    tape: np.ndarray,
    sources: np.ndarray,
    delays: np.ndarray,
    gains: np.ndarray,
    decays: np.ndarray,
    bias: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Each neuron's spikes in each span. One that has a row of the tape also writes them there."""
    size, out = tape.shape[1], np.empty((len(sources), len(starts)), np.float32)
    current, voltage = np.empty(size + LANES, i32), np.zeros(size + LANES, i32)
    total = np.zeros(size + LANES, i32)
    for n in range(len(sources)):
        _fill_current(tape, sources[n], delays[n], gains[n], decays[n, 0], current)
        added, leak = i32(bias[n] << 7), decays[n, 1]
        voltage[:LANES] = min(added, 0)  # the chip adds the bias once before any input arrives
        for i in range(size):
            now = i32(i32(_decay(voltage[i], leak) + current[i + LANES]) + added)
            now = max(now, i32(-MAX_STATE))
            voltage[i + LANES] = i32(0) if now > _THRESHOLD else now
            total[i + LANES] = total[i] + (now > _THRESHOLD)
        if rows[n] >= 0:
            spikes = tape[rows[n]]
            for i in range(size):
                spikes[i] = SPIKE if total[i + LANES] != total[i] else 0
        for span in range(len(starts)):
            out[n, span] = total[stops[span]] - total[starts[span]]
    return out
