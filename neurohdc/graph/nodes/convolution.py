"""Connections that share one kernel among all places of an image."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ...errors import GraphError
from ..limits import (
    MAX_NEURONS,
    MAX_SYNAPSES,
    STATE_BITS,
    integers,
    set_field,
    set_flags,
    set_integers,
    set_shape,
)
from .base import Connection
from .synapses import Synapses, set_delays, set_weights, shifted_sum_bits, weights_obstacle

_MOST_STRIDE = 127  # Lava holds these settings in 8 bits


@dataclass(frozen=True, eq=False)
class Convolution(Connection):
    """A 2-D cross-correlation, as in PyTorch and Keras, with zeros as padding.

    Images are shaped (rows, columns, channels) and the kernel (output channels, rows, columns,
    input channels / groups). With ``channels_first`` they are in PyTorch's order: (channels, rows,
    columns) and (output channels, input channels / groups, rows, columns).

    Weights are as in `Synapses`, with an ``exponent`` of 0 or -1. ``delays`` is one integer or
    shaped like the kernel. Without delays, the sum wraps to 24 bits, as in Lava's ``Conv``.
    """

    kind = "convolution"

    kernel: np.ndarray
    input_shape: tuple[int, ...]
    stride: Any = 1
    padding: Any = 0
    dilation: Any = 1
    groups: int = 1
    exponent: int = 0
    delays: Any = 0
    channels_first: bool = False
    source: str | None = None
    binary: bool = False

    def __post_init__(self) -> None:
        self._check_sender()
        set_flags(self, "channels_first")
        set_weights(self, "kernel")
        set_shape(self, "input_shape")
        set_integers(self, "groups", 1, MAX_NEURONS)
        set_integers(self, "exponent", -1, 0)
        set_delays(self, self.kernel.shape)
        for field, low in (("stride", 1), ("padding", 0), ("dilation", 1)):
            values = integers(self, field, low, _MOST_STRIDE)
            if values.shape not in ((), (2,)):
                raise GraphError(f"Convolution.{field} must be one integer or two")
            set_field(self, field, tuple(np.broadcast_to(values, 2).tolist()))
        if self.kernel.ndim != 4 or len(self.input_shape) != 3 or self.kernel.size == 0:
            raise GraphError("a convolution needs a kernel of 4 axes and an input of 3")
        outputs, _, _, inputs = self.channels_last(self.kernel).shape
        if inputs * self.groups != self.image[2] or outputs % self.groups:
            raise GraphError(
                f"a kernel shaped {self.kernel.shape} in {self.groups} groups does not fit an "
                f"input shaped {self.input_shape}; is channels_first={self.channels_first} right?"
            )
        if min(self.output_image) < 1 or self.n_targets > MAX_NEURONS:
            raise GraphError(f"a convolution's output cannot be shaped {self.target_shape}")

    @classmethod
    def pooling(
        cls,
        input_shape: tuple[int, ...],
        size: Any,
        weight: int = 1,
        channels_first: bool = False,
        **options: Any,
    ) -> Convolution:
        """The sum over patches of ``size`` in each channel. By default they do not overlap."""
        patch = tuple(np.broadcast_to(size, 2).tolist())
        channels = input_shape[0 if channels_first else -1]
        kernel = np.full((channels, 1, *patch) if channels_first else (channels, *patch, 1), weight)
        options = {"stride": patch, "groups": channels, "channels_first": channels_first, **options}
        return cls(kernel, input_shape, **options)

    def channels_last(self, like_kernel: np.ndarray) -> np.ndarray:
        """The kernel or its delays, shaped (output channels, rows, columns, input channels)."""
        return np.moveaxis(like_kernel, 1, 3) if self.channels_first else like_kernel

    @property
    def image(self) -> tuple[int, ...]:
        """The rows, columns and channels of the input."""
        shape = self.input_shape
        return (*shape[1:], shape[0]) if self.channels_first else shape

    @property
    def output_image(self) -> tuple[int, ...]:
        """The rows, columns and channels of the output."""
        channels, *extents, _ = self.channels_last(self.kernel).shape
        axes = zip(self.image, extents, self.stride, self.padding, self.dilation)
        return (*((n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in axes), channels)

    @property
    def source_shape(self) -> tuple[int, ...]:
        return self.input_shape

    @property
    def target_shape(self) -> tuple[int, ...]:
        image = self.output_image
        return (image[2], *image[:2]) if self.channels_first else image

    @property
    def n_sources(self) -> int:
        return prod(self.input_shape)

    @property
    def n_targets(self) -> int:
        return prod(self.output_image)

    @property
    def sum_bits(self) -> int:
        if np.any(self.delays):
            return shifted_sum_bits(self.kernel, self.exponent)
        return STATE_BITS + 1

    def taps(self, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Along the rows (0) or columns (1): each input, kernel and output index that meet."""
        extent = self.channels_last(self.kernel).shape[1 + axis]
        if extent * self.output_image[axis] > MAX_SYNAPSES:
            raise GraphError(f"a kernel shaped {self.kernel.shape} is too large for its image")
        output, tap = np.indices((self.output_image[axis], extent)).reshape(2, -1)
        place = output * self.stride[axis] + tap * self.dilation[axis] - self.padding[axis]
        order = np.argsort(place, kind="stable")
        order = order[(place[order] >= 0) & (place[order] < self.image[axis])]
        return place[order], tap[order], output[order]

    @property
    def fan_out(self) -> np.ndarray:
        """Zero weights of the kernel are left out, as in `expanded`."""
        used = self.channels_last(self.kernel) != 0
        rows, columns = (np.zeros((self.image[axis], used.shape[1 + axis])) for axis in (0, 1))
        for axis, meets in enumerate((rows, columns)):
            meets[self.taps(axis)[:2]] = 1
        by_group = used.reshape(self.groups, -1, *used.shape[1:]).sum(axis=1)
        counts = np.einsum("ri,cj,gijk->rcgk", rows, columns, by_group, optimize=True)
        counts = counts.reshape(self.image).astype(np.int64)
        return (np.moveaxis(counts, 2, 0) if self.channels_first else counts).ravel()

    def expanded(self) -> Synapses:
        """One synapse for each non-zero weight at each place. Their sum does not wrap."""
        if self.fan_out.sum() > MAX_SYNAPSES:
            raise GraphError(f"the convolution has too many synapses to list: {MAX_SYNAPSES:,}")
        kernel = self.channels_last(self.kernel)
        delays = self.channels_last(np.broadcast_to(np.int8(self.delays), self.kernel.shape))
        sources, targets = (self._indices(shape) for shape in (self.input_shape, self.target_shape))
        (rows, row_taps, out_rows), (columns, column_taps, out_columns) = map(self.taps, (0, 1))
        parts = []
        for i, j in np.ndindex(*kernel.shape[1:3]):
            outputs, inputs = np.nonzero(kernel[:, i, j])
            channels = inputs + outputs // (len(kernel) // self.groups) * kernel.shape[3]
            down, across = row_taps == i, column_taps == j
            lists = np.broadcast_arrays(
                sources[np.ix_(rows[down], columns[across], channels)],
                targets[np.ix_(out_rows[down], out_columns[across], outputs)],
                kernel[outputs, i, j, inputs],
                delays[outputs, i, j, inputs],
            )
            parts.append([each.ravel() for each in lists])
        starts, ends, weights, delays = map(np.concatenate, zip(*parts))
        shape, sender = (
            (self.n_sources, self.n_targets),
            {"source": self.source, "binary": self.binary},
        )
        return Synapses.from_lists(shape, starts, ends, weights, self.exponent, delays, **sender)

    def _indices(self, shape: tuple[int, ...]) -> np.ndarray:
        """The flat index of each (row, column, channel)."""
        indices = np.arange(prod(shape), dtype=np.int32).reshape(shape)
        return np.moveaxis(indices, 0, 2) if self.channels_first else indices

    def obstacle(self, target: str) -> str | None:
        return weights_obstacle(self.kernel, self.exponent, target)
