"""Kernels that carry one step's spikes through a connection. Their time follows the spikes."""

from typing import Any

import numpy as np

from .lanes import LANES, bytes_at, load, longs_at, moved, prefetch, store, widened, words_at, zeros
from .operations import COLUMNS, helper, routine

_WIDE = 4 * COLUMNS
_MOST_IN_16_BITS = 255


def _row_adder(columns: int) -> Any:
    @helper
    def add(sums: Any, rows: Any, size: int, spikes: Any, count: int, op: Any) -> None:
        total = zeros(16, columns)
        for spike in range(count):
            total = total + widened(load(rows, spikes[spike] * size, columns), 16)
        added = (widened(total, 32) + count * op.offset) * op.scale
        store(sums, 0, load(sums, 0, columns) + added)

    return add


_add_wide, _add_narrow = _row_adder(_WIDE), _row_adder(COLUMNS)


@helper
def _add_rows(
    sums: Any, rows: Any, columns: int, spikes: Any, count: int, values: Any, op: Any
) -> None:
    """Add the row of each spike. A block of columns stays in registers through all of them."""
    size = op.size
    if op.graded:
        for column in range(0, columns, COLUMNS):
            total, all_values = zeros(32, COLUMNS), 0
            for spike in range(count):
                source = spikes[spike]
                row = widened(load(rows, source * size + column, COLUMNS), 32)
                total, all_values = total + row * values[source], all_values + values[source]
            added = (total + all_values * op.offset) * op.scale
            store(sums, column, load(sums, column, COLUMNS) + added)
        return
    while count > 0:
        some, column = min(count, _MOST_IN_16_BITS), 0
        while column + _WIDE <= columns:
            _add_wide(moved(sums, column), moved(rows, column), size, spikes, some, op)
            column += _WIDE
        while column < columns:
            _add_narrow(moved(sums, column), moved(rows, column), size, spikes, some, op)
            column += COLUMNS
        spikes, count = moved(spikes, some), count - some


@routine
def dense(op: Any, sums: Any, spikes: Any, values: Any) -> None:
    if spikes[0]:
        part, columns = moved(sums, op.start), op.stop - op.start
        _add_rows(part, bytes_at(op.weights), columns, moved(spikes, 1), spikes[0], values, op)


@routine
def sparse(op: Any, ring: Any, slot: int, spikes: Any, values: Any) -> None:
    """A synapse is one word: its weight, above ``op.size`` bits of its place from ``slot`` on.

    With delays of their own, the places go round the ring, which then has just so many bits.
    """
    synapses, offsets, count = words_at(op.weights), words_at(op.offsets), spikes[0]
    scale, graded, bits, mask = op.scale, op.graded, op.size, (1 << op.size) - 1
    usual_row = op.offset
    if not op.which:
        ring, slot = moved(ring, slot), 0
    for spike in range(1, count + 1):
        # Rows lie far apart, and waiting for each in turn would take longer than adding it.
        coming = offsets[spikes[min(spike + 3, count)]]
        for i in range(0, usual_row, LANES):
            prefetch(synapses, coming + i)
        source = spikes[spike]
        first, stop = np.int64(offsets[source]), np.int64(offsets[source + 1])
        factor = scale * values[source] if graded else scale
        if factor == 1 and slot == 0:
            # Two synapses in one load, since loads are what limits this loop.
            pairs = longs_at(op.weights + 4 * first)
            for i in range((stop - first) >> 1):
                low, high = np.int64(np.int32(pairs[i])), pairs[i] >> 32
                ring[low & mask] += low >> bits
                ring[high & mask] += high >> bits
            if (stop - first) & 1:
                ring[synapses[stop - 1] & mask] += synapses[stop - 1] >> bits
        else:
            for i in range(first, stop):
                synapse = np.int64(synapses[i])
                ring[(synapse + slot) & mask] += (synapse >> bits) * factor


@routine
def convolve(op: Any, sums: Any, spikes: Any, values: Any) -> None:
    """The spikes at one place of the image meet each tap of the kernel as a dense matrix."""
    settings, offsets, taps = words_at(op.settings), words_at(op.offsets), words_at(op.taps)
    rows, columns, channels = np.uint32(settings[0]), np.uint32(settings[1]), settings[2]
    channels_first, kernel, size = settings[3], bytes_at(op.weights), op.size
    first, stop = 1, spikes[0] + 1
    while first < stop:
        source, last = np.uint32(spikes[first]), first + 1
        if channels_first:
            channel = np.uint32(source // np.uint32(rows * columns))
            place = np.uint32(source - channel * rows * columns)
            origin = np.int64(source) - np.int64(channel)
        else:
            place = np.uint32(source // np.uint32(channels))
            origin = np.int64(place) * channels
            while last < stop and spikes[last] < origin + channels:
                last += 1
        row = np.int64(place // columns)
        column = np.int64(rows) + np.int64(place) - row * np.int64(columns)
        for i in range(offsets[row], offsets[row + 1], 2):
            for j in range(offsets[column], offsets[column + 1], 2):
                weights = moved(kernel, taps[i] + taps[j] - origin * size)
                into = moved(sums, taps[i + 1] + taps[j + 1])
                _add_rows(into, weights, size, moved(spikes, first), last - first, values, op)
        first = last


@routine
def deliver(op: Any, sums: Any, into: Any) -> None:
    """Wrap and round a connection's own sums, and move them to their neurons."""
    settings, size = words_at(op.settings), op.size
    channels, place_step, channel_step = settings[0], settings[1], settings[2]
    up, down = settings[3], settings[4]
    # A vector may reach into the next place, where it adds zeros, but not into the next part.
    vectors_until = op.stop - 1 - (LANES - 1) // channels if channel_step == 1 else op.start
    for place in range(op.start, op.stop):
        own, neurons = moved(sums, place * size), moved(into, place * place_step)
        if place < vectors_until:
            for i in range(0, channels, LANES):
                store(neurons, i, load(neurons, i, LANES) + ((load(own, i, LANES) << up) >> down))
        else:
            for i in range(channels):
                neurons[i * channel_step] += np.int32(own[i] << up) >> down
        for i in range(0, size, COLUMNS):
            store(own, i, zeros(32, COLUMNS))
