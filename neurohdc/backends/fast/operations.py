"""The operations that a loaded graph consists of, as the kernels read them.

Each operation is split into parts, one for each thread, by the neurons that it writes to.
"""

from enum import IntEnum

import numpy as np
from numba.extending import register_jitable

BLOCK = 64
"""Arrays of neurons are padded to this. A padding neuron gets no input, and never fires."""
COLUMNS = 32
"""Rows of dense weights are padded to this."""

helper = register_jitable(error_model="numpy", forceinline=True, _nrt=False)
"""For a piece of a kernel. Only the one that Python calls is cached."""
routine = register_jitable(error_model="numpy", _nrt=False)


class Opcode(IntEnum):
    LOAD = 0
    DENSE = 1
    SPARSE = 2
    CONVOLVE = 3
    DELIVER = 4
    UPDATE = 5
    LIST = 6
    RECORD_BITS = 7
    RECORD_WORDS = 8
    COUNT = 9


_FIELDS = {
    "kind": "A `Opcode`.",
    "start": "The part's first neuron, input line or place.",
    "stop": "One past its last.",
    # Words from the start of a simulation's state.
    "values": "What each neuron of a node sent in this step, or the state that is recorded.",
    "spikes": "For each part, how many of its neurons sent something, and then which.",
    "state": "Rows of `size` words: a layer's variables. For a delivery, the sums.",
    "ring": "Where sums wait for their step: `last_slot` + 1 slots of `width` words.",
    # Addresses.
    "weights": "Dense rows, sparse synapses, a kernel, or constants for each neuron.",
    "offsets": "Where each source's synapses, or each row's and column's taps, begin.",
    "taps": "For each tap of a kernel, its place in the weights and in the sums.",
    "settings": "Words that the kind of operation or of neuron defines.",
    # Numbers.
    "size": "Neurons of the layer, columns of the weights, or bits of a sparse place.",
    "width": "Words in a slot of the ring.",
    "last_slot": "A power of two, less one.",
    "delay": "Rows until the sums count. For an update, the layer's lag.",
    "segment": "Words from one part's list of spikes, or one port's ring, to the next.",
    "segments": "The number of those lists.",
    "graded": "Whether spikes have values.",
    "scale": "Multiplies the sums.",
    "offset": "Added to dense weights, so that they fit a byte. Of sparse ones, a usual row.",
    "which": "The type of neuron, the index of a recording, or whether synapses have delays.",
}
OPERATION = np.dtype([(name, np.int64) for name in _FIELDS])
