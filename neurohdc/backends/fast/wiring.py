"""Connections as operations. Each gets the layout of weights that is quickest for it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import Connection, Convolution, Synapses
from .lanes import LANES
from .memory import Memory, Ring, padded, shares
from .operations import COLUMNS, Opcode

Parts = list[dict[str, int]]
"""The fields of one operation, for each part."""

_DENSE_BYTES_FOR_A_SYNAPSE = 24
"""Up to this, adding whole rows of zeros and weights is quicker than finding each synapse."""
_DENSE_BYTES_FOR_A_SOURCE = 256
_WEIGHT_BITS = 9
_MOST_SYNAPSES_FETCHED_AHEAD = 128


def wire(
    connection: Connection,
    ring: Ring,
    rows: int,
    sender: dict[str, int],
    memory: Memory,
    parts: int,
) -> Iterator[tuple[list[Parts], bool]]:
    """Operations that bring spikes to ``ring``, ``rows`` and their delays later.

    Each run of them comes with whether its parts split the neurons as `shares` does.
    """
    if isinstance(connection, Convolution) and _is_worth_a_kernel(connection):
        into = ring.fields(rows + connection.delays)
        yield _convolution(connection, into, sender, memory, parts)
        return
    synapses = connection.expanded()
    shift, wrap = max(-1 - synapses.exponent, 0), 32 - connection.sum_bits
    if wrap == 1 and not sender["graded"]:
        wrap = 0  # binary spikes cannot fill 31 bits
    apart = bool(shift or wrap)
    too_wide = ring.width * ring.slots > 2 ** (32 - _WEIGHT_BITS)
    for group in _by_delay(synapses) if apart or too_wide else [synapses]:
        delay = rows + int(np.min(group.delays))
        if not apart:
            yield [_matrix(group, ring, delay, sender, memory, parts)], True
            continue
        own = Ring(memory.reserve(ring.size), ring.size, 0, 1)
        delivery = {"kind": Opcode.DELIVER, "state": own.start, "size": COLUMNS} | ring.fields(
            delay
        )
        delivery["settings"] = memory.table([COLUMNS, COLUMNS, 1, wrap, wrap + shift])
        places = [
            {name: padded(bound, COLUMNS) // COLUMNS for name, bound in part.items()}
            for part in shares(ring.size, parts)
        ]
        summing = _matrix(group, own, 0, sender, memory, parts)
        yield [summing, [delivery | part for part in places]], True


def _by_delay(synapses: Synapses) -> list[Synapses]:
    if np.ndim(synapses.delays) == 0:
        return [synapses]
    delays = np.flatnonzero(np.bincount(synapses.delays))
    return [synapses.only(synapses.delays == delay) for delay in delays]


def _in_bytes(weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Weights less an offset, with which those of one sign fit a signed byte."""
    offset = 0 if weights.dtype == np.int8 else 128 if weights.max() > 0 else -127
    return weights - offset, offset


def _padded_columns(weights: np.ndarray) -> np.ndarray:
    wide = np.zeros((*weights.shape[:-1], padded(weights.shape[-1], COLUMNS)), weights.dtype)
    wide[..., : weights.shape[-1]] = weights
    return wide


def _matrix(
    synapses: Synapses, ring: Ring, delay: int, sender: dict[str, int], memory: Memory, parts: int
) -> Parts:
    common = sender | ring.fields(delay) | {"scale": 2 ** max(synapses.exponent + 1, 0)}
    ranges = shares(ring.size, parts)
    room = _DENSE_BYTES_FOR_A_SYNAPSE * len(synapses.targets)
    columns = padded(ring.size, COLUMNS) - _DENSE_BYTES_FOR_A_SOURCE
    if np.ndim(synapses.delays) == 0 and synapses.n_sources * max(columns, 1) <= room:
        weights, offset = _in_bytes(_padded_columns(synapses.to_dense()))
        common |= {"kind": Opcode.DENSE, "offset": offset}
        blocks = [weights[:, part["start"] : padded(part["stop"], COLUMNS)] for part in ranges]
        return [
            common | part | {"weights": memory.table(block, np.int8), "size": block.shape[1]}
            for part, block in zip(ranges, blocks, strict=True)
        ]
    delayed = np.ndim(synapses.delays)
    bits = ((ring.width * ring.slots if delayed else ring.size) - 1).bit_length()
    # Where the word has room, its weight is stored already scaled.
    stored = common["scale"] if common["scale"] <= 2 ** (32 - _WEIGHT_BITS - bits) else 1
    common |= {"kind": Opcode.SPARSE, "size": bits, "which": delayed}
    common["scale"] //= stored
    operations, shortest = [], np.min(synapses.delays)
    for part in ranges:
        inside = (synapses.targets >= part["start"]) & (synapses.targets < part["stop"])
        own = synapses if parts == 1 else synapses.only(inside)
        later = np.int32(own.delays - shortest) * np.int32(ring.width)
        words = (own.weights.astype(np.int32) * stored << bits) + own.targets + later
        tables = {"weights": memory.table(words), "offsets": memory.table(own.offsets)}
        usual_row = min(len(words) // own.n_sources + LANES, _MOST_SYNAPSES_FETCHED_AHEAD)
        operations.append(common | part | tables | {"offset": usual_row})
    return operations


def _is_worth_a_kernel(convolution: Convolution) -> bool:
    """A kernel of groups is filled up with zeros, which pays unless they are nearly all of it."""
    if np.ndim(convolution.delays):
        return False
    outputs = convolution.output_image[2]
    return outputs <= _DENSE_BYTES_FOR_A_SOURCE or convolution.groups <= _DENSE_BYTES_FOR_A_SYNAPSE


def _convolution(
    convolution: Convolution, into: Any, sender: dict[str, int], memory: Memory, parts: int
) -> tuple[list[Parts], bool]:
    """Each part takes some rows of the output, sums them with channels last, and delivers them."""
    (rows, columns, inputs), (out_rows, out_columns, outputs) = (
        convolution.image,
        convolution.output_image,
    )
    kernel = np.moveaxis(convolution.channels_last(convolution.kernel), 0, 3)
    whole = np.zeros((*kernel.shape[:2], inputs, outputs), kernel.dtype)
    ins, outs = inputs // convolution.groups, outputs // convolution.groups
    for group in range(convolution.groups):
        own = slice(group * outs, (group + 1) * outs)
        whole[:, :, group * ins : (group + 1) * ins, own] = kernel[..., own]
    weights, offset = _in_bytes(_padded_columns(whole))
    size = weights.shape[3]
    sums = memory.reserve(out_rows * out_columns * size)

    summing = sender | {"kind": Opcode.CONVOLVE, "ring": sums, "size": size, "offset": offset}
    summing["scale"] = 2 ** (convolution.exponent + 1)
    summing["weights"] = memory.table(weights, np.int8)
    summing["settings"] = memory.table([rows, columns, inputs, convolution.channels_first])
    steps = [1, out_rows * out_columns] if convolution.channels_first else [outputs, 1]
    wrap = 32 - convolution.sum_bits
    delivery = into | {"kind": Opcode.DELIVER, "state": sums, "size": size}
    delivery["settings"] = memory.table([outputs, *steps, wrap, wrap])

    down, across = np.array(convolution.taps(0)), np.array(convolution.taps(1))
    # Rows and columns share one table, in which a tap is its place in the weights and in the sums.
    across = across * [[1], [inputs * size], [size]] + [[rows], [0], [0]]
    convolutions, deliveries = [], []
    for part in shares(out_rows, parts, unit=1):
        kept = down[:, (down[2] >= part["start"]) & (down[2] < part["stop"])]
        taps = np.hstack([kept * [[1], [weights[0].size], [out_columns * size]], across])
        offsets = 2 * np.searchsorted(taps[0], np.arange(rows + columns + 1))
        tables = {"taps": memory.table(taps[1:].T), "offsets": memory.table(offsets)}
        convolutions.append(summing | part | tables)
        deliveries.append(delivery | {name: row * out_columns for name, row in part.items()})
    return [convolutions, deliveries], False
