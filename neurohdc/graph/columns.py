"""What a connection takes of a core that holds some of its targets."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .chips import CHIPS, WORD_BITS
from .nodes import Connection, Convolution, Direct, Synapses

DENSE_FROM = 0.9
"""Synapses that list this share of their matrix are deployed whole, without indices."""
WEIGHT_BITS = 8
BASES = 256
"""On Loihi 1 an axon adds a base below this to the indices of its row."""

# Loihi 1 keeps each axon's synapses in blocks with a header, each padded to whole words.
_SYNAPSES_PER_BLOCK = 64
_HEADER_BITS = 10
_MOST_CONV_SETTING = 127  # Lava's Conv holds the groups and the kernel's size in 8 bits


def is_dense(synapses: Connection) -> bool:
    """Whether both chips get the whole matrix, with zeros for the synapses that are not listed."""
    return (
        isinstance(synapses, Synapses)
        and len(synapses.targets) >= DENSE_FROM * synapses.n_sources * synapses.n_targets
        and np.ndim(synapses.delays) == 0
    )


def keeps_kernel(connection: Connection, target: str) -> bool:
    """Whether a core holds the kernel itself, zeros included, and no list of synapses."""
    if target != "loihi2" or not isinstance(connection, Convolution) or np.any(connection.delays):
        return False
    extents = connection.channels_last(connection.kernel).shape[1:3]
    return max(connection.groups, *extents) <= _MOST_CONV_SETTING


def whole_fan_out(convolution: Convolution) -> np.ndarray:
    """Its ``fan_out`` if no weight were zero."""
    return replace(convolution, kernel=np.ones_like(convolution.kernel)).fan_out


def deployed_fan_out(connection: Connection, target: str = "loihi1") -> np.ndarray:
    """Synaptic operations that a spike of each source costs, with the zeros that are deployed."""
    if isinstance(connection, Direct):
        return np.zeros(connection.n_sources, np.int64)
    if isinstance(connection, Convolution) and keeps_kernel(connection, target):
        return whole_fan_out(connection)
    if is_dense(connection):
        return np.full(connection.n_sources, connection.n_targets)
    return connection.fan_out


class Load(NamedTuple):
    """A connection on one core.

    It has an axon from each source that is ``heard``. ``rows`` has the length of each stored row,
    ``highest`` is the last index in any, and ``fixed_bits`` are stored in no row.
    """

    heard: np.ndarray
    rows: np.ndarray = np.zeros(0, np.int64)
    highest: int = 0
    fixed_bits: int = 0


class Columns:
    """A connection by target, with the targets in ``order``."""

    def __init__(self, connection: Connection, order: np.ndarray, target: str) -> None:
        self.connection, self.order, self.chip = connection, order, CHIPS[target]
        self.dense, self.kernel = is_dense(connection), keeps_kernel(connection, target)
        self.shares_rows = isinstance(connection, Convolution) and target == "loihi1"
        self.delay_bits = int(np.max(connection.delays)).bit_length()
        if self.dense or self.kernel:
            return
        synapses = connection.expanded()
        # Sorting numbers that end in their own index is several times quicker than `argsort`.
        keys = (np.argsort(order) << 32)[synapses.targets]
        keys |= np.arange(len(keys), dtype=np.int32)
        keys.sort()
        self._offsets = np.searchsorted(keys, np.arange(len(order) + 1) << 32)
        keys &= 2**32 - 1
        sources = np.repeat(np.arange(synapses.n_sources, dtype=np.int32), synapses.fan_out)
        self._sources, self._weights = sources[keys], synapses.weights[keys]

    def load(self, start: int, stop: int) -> Load:
        if self.kernel:
            return self._kernel_load(self.order[start:stop])
        if self.dense:
            heard = np.arange(self.connection.n_sources)
            return Load(heard, np.full(len(heard), stop - start), stop - start - 1)
        first, last = self._offsets[start], self._offsets[stop]
        heard, rows = np.unique(self._sources[first:last], return_counts=True)
        if isinstance(self.connection, Direct) or first == last:
            return Load(heard)
        if self.shares_rows:
            rows = self._different_rows(start, stop, rows)
        return Load(heard, rows, int(np.searchsorted(self._offsets, last)) - 1 - start)

    def bits(self, load: Load, index_bits: int) -> int:
        """The memory that ``load`` takes, if the core's indices are this wide."""
        index_bits = max(0 if self.dense else index_bits, self.chip.index_bits)
        each = WEIGHT_BITS + self.delay_bits + index_bits

        def words(synapses: np.ndarray | int) -> np.ndarray | int:
            return -(-(synapses * each + _HEADER_BITS) // WORD_BITS)

        full, rest = np.divmod(load.rows, _SYNAPSES_PER_BLOCK)
        total = np.sum(full * words(_SYNAPSES_PER_BLOCK) + words(rest) * (rest > 0))
        return int(total) * WORD_BITS + load.fixed_bits

    def _different_rows(self, start: int, stop: int, lengths: np.ndarray) -> np.ndarray:
        """Rows that differ only in their base are stored once. A hash tells them apart."""
        span = slice(self._offsets[start], self._offsets[stop])
        by_source = np.argsort(self._sources[span], kind="stable")
        targets = np.repeat(np.arange(stop - start), np.diff(self._offsets[start : stop + 1]))
        targets, firsts = targets[by_source], np.cumsum(lengths) - lengths
        targets -= np.repeat(targets[firsts] % BASES, lengths)
        hashes = np.add.reduceat(_random_words()[targets] * self._weights[span][by_source], firsts)
        return lengths[np.unique(hashes, return_index=True)[1]]

    def _kernel_load(self, neurons: np.ndarray) -> Load:
        """The kernels of the channels that the core holds, and the patch of input that they see."""
        convolution = self.connection
        assert isinstance(convolution, Convolution)
        places = np.unravel_index(neurons, convolution.target_shape)
        places = (*places[1:], places[0]) if convolution.channels_first else places
        channels, seen = np.unique(places[2]), []
        for axis in (0, 1):
            inputs, _, outputs = convolution.taps(axis)
            seen.append(np.unique(inputs[np.isin(outputs, places[axis])]))
        groups = channels * convolution.groups // convolution.output_image[2]
        inputs = np.arange(convolution.image[2]).reshape(convolution.groups, -1)
        seen.append(inputs[np.unique(groups)].ravel())
        seen = [seen[2], *seen[:2]] if convolution.channels_first else seen
        heard = np.ravel_multi_index(np.ix_(*seen), convolution.input_shape).ravel()
        return Load(heard, fixed_bits=len(channels) * convolution.kernel[0].size * WEIGHT_BITS)


@lru_cache(maxsize=None)
def _random_words() -> np.ndarray:
    return np.random.default_rng(0).integers(2**63, size=CHIPS["loihi1"].per_core["neurons"])
