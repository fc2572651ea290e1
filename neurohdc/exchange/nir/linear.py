"""Each of NIR's linear nodes as one sparse matrix and a bias."""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...errors import InputError
from ...graph.limits import MAX_NEURONS
from .network import Window
from .nodes import NirNode, Shape

MAX_WEIGHTS = 2**26
"""In one import, with every convolution written out: over four times what a chip holds."""


class LinearMap(NamedTuple):
    """``weights`` are None where the values only pass through."""

    shape: Shape
    weights: Any = None
    bias: np.ndarray | None = None
    window: Window | None = None


def check_weights(count: float, name: str) -> None:
    if count > MAX_WEIGHTS:
        raise InputError(
            f"needs more than {MAX_WEIGHTS:,} synapses by node {name!r}, "
            "which is far more than a chip holds"
        )


def linear_map(node: NirNode, shape: Shape) -> LinearMap:
    """What ``node`` does to values of ``shape``."""
    if node.kind in ("Affine", "Linear"):
        return _dense(node, shape)
    if node.kind == "Scale":
        return LinearMap(shape, sparse.diags(node.for_each("scale", shape), format="csr"))
    if node.kind in ("Conv1d", "Conv2d"):
        return _convolution(node, shape)
    if node.kind in ("SumPool2d", "AvgPool2d"):
        return _pooling(node, shape)
    if node.kind == "Flatten":
        return LinearMap(_flattened(node, shape))
    return LinearMap(shape)


def _flattened(node: NirNode, shape: Shape) -> Shape:
    (start,), (end,) = node.whole("start_dim", 1, -9, 1), node.whole("end_dim", 1, -9, -1)
    start, end = (min(max(x + len(shape) * (x < 0), 0), len(shape) - 1) for x in (start, end))
    if start > end:
        raise node.error("has its start_dim after its end_dim")
    return (*shape[:start], prod(shape[start : end + 1]), *shape[end + 1 :])


def _dense(node: NirNode, shape: Shape) -> LinearMap:
    weight = node.numbers("weight")
    if weight.ndim < 2:
        raise node.error(f"has weights shaped {weight.shape}, which are no matrix")
    *stack, outputs, inputs = weight.shape
    if prod(stack) > 1 and prod(stack) * inputs == prod(shape):
        leading = tuple(stack)
    elif prod(stack) == 1 and inputs in (shape[-1], prod(shape)):
        leading = shape[:-1] if inputs == shape[-1] else ()
    else:
        raise node.error(f"has weights shaped {weight.shape}, but gets values shaped {shape}")
    result = _checked(node, (*leading, outputs))
    check_weights(np.count_nonzero(weight) * prod(leading) / prod(stack), node.name)
    blocks = [sparse.csr_matrix(each) for each in weight.reshape(-1, outputs, inputs)]
    matrix = sparse.block_diag(blocks, "csr") if len(blocks) > 1 else blocks[0]
    matrix = _repeated(matrix, prod(leading) // len(blocks))
    return LinearMap(result, matrix, node.for_each("bias", result, 0))


def _convolution(node: NirNode, shape: Shape) -> LinearMap:
    axes, kernel = int(node.kind[4]), node.numbers("weight")
    (groups,) = node.whole("groups", 1, 1, 1)
    if kernel.ndim != axes + 2 or len(kernel) % groups:
        raise node.error(f"has a kernel shaped {kernel.shape} in {groups} groups")
    channels = kernel.shape[1] * groups
    if len(shape) <= axes or shape[-axes - 1] != channels:
        declared = (channels, *node.whole("input_shape", axes, 1, 1))
        if prod(declared) == prod(shape):
            shape = declared
        elif channels == 1 and len(shape) == axes:
            shape = (1, *shape)
        else:
            raise node.error(f"expects {channels} channels, but gets values shaped {shape}")
    stride, dilation = (node.whole(field, axes, 1, 1) for field in ("stride", "dilation"))
    given = node.fields.get("padding")
    if isinstance(given, str) and given in ("same", "valid"):
        reach = [d * (k - 1) for d, k in zip(dilation, kernel.shape[2:], strict=True)]
        padding = [(n // 2, n - n // 2) if given == "same" else (0, 0) for n in reach]
    else:
        padding = [(n, n) for n in node.whole("padding", axes, 0, 0)]
    if axes == 1:
        as_rows = (*shape[:-1], 1, shape[-1]), kernel[:, :, None], groups
        result = _slide(node, *as_rows, (1, *stride), [(0, 0), *padding], (1, *dilation))
        result = result._replace(shape=(*result.shape[:-2], result.shape[-1]))
    else:
        result = _slide(node, shape, kernel, groups, stride, padding, dilation)
    bias = node.for_each("bias", (len(kernel),), 0).reshape(-1, *[1] * axes)
    return result._replace(bias=np.broadcast_to(bias, result.shape).ravel())


def _pooling(node: NirNode, shape: Shape) -> LinearMap:
    if len(shape) < 2:
        raise node.error(f"needs an image, but gets values shaped {shape}")
    size = node.whole("kernel_size", 2, 1)
    stride, padding = node.whole("stride", 2, 1, size), node.whole("padding", 2, 0, 0)
    image = shape if len(shape) > 2 else (1, *shape)
    check_weights(image[-3] * prod(size), node.name)
    kernel = np.full((image[-3], 1, *size), 1 / prod(size) if node.kind == "AvgPool2d" else 1.0)
    result = _slide(node, image, kernel, image[-3], stride, [(n, n) for n in padding], (1, 1))
    return result._replace(shape=result.shape[-len(shape) :])


def _slide(
    node: NirNode,
    shape: Shape,
    kernel: np.ndarray,
    groups: int,
    stride: Shape,
    padding: list[tuple[int, int]],
    dilation: Shape,
) -> LinearMap:
    leading, image = shape[:-3], shape[-3:]
    extent = tuple(dilation[a] * (kernel.shape[2 + a] - 1) + 1 for a in (0, 1))
    places = [(image[1 + a] + sum(padding[a]) - extent[a]) // stride[a] + 1 for a in (0, 1)]
    if min(places) < 1:
        raise node.error(f"has a kernel that is larger than its input, shaped {shape}")
    result = _checked(node, (*leading, len(kernel), *places))
    check_weights(kernel.size * prod(places) * prod(leading), node.name)
    # Shaped (output channel, row, column, input channel, kernel row, kernel column).
    output, row, column, channel, i, j = np.ix_(
        *(np.arange(n) for n in (len(kernel), *places, *kernel.shape[1:]))
    )
    channel = channel + output // (len(kernel) // groups) * kernel.shape[1]
    row = row * stride[0] + i * dilation[0] - padding[0][0]
    column = column * stride[1] + j * dilation[1] - padding[1][0]
    weights = kernel[:, None, None]
    kept = (row >= 0) & (row < image[1]) & (column >= 0) & (column < image[2]) & (weights != 0)
    sources = ((channel * image[1] + row) * image[2] + column)[kept]
    offsets = np.concatenate([[0], np.cumsum(kept.sum(axis=(3, 4, 5)))])
    lists = np.broadcast_to(weights, kept.shape)[kept], sources, offsets
    matrix = sparse.csr_matrix(lists, shape=(len(offsets) - 1, prod(image)))
    window = Window(image, len(kernel), extent, stride, (padding[0][0], padding[1][0]))
    return LinearMap(result, _repeated(matrix, prod(leading)), None, window)


def _repeated(matrix: Any, times: int) -> Any:
    return matrix if times == 1 else sparse.kron(sparse.identity(times), matrix, "csr")


def _checked(node: NirNode, shape: Shape) -> Shape:
    if prod(shape) > MAX_NEURONS:
        raise node.error(f"gives more than {MAX_NEURONS:,} values")
    return shape


def joined(first: Window | None, then: Window | None) -> Window | None:
    """The window of one convolution after another. Whether they make one is tested later."""
    if first is None or then is None:
        return first or then
    step = np.array(first.stride)
    sizes = (
        first.extent + step * (np.array(then.extent) - 1),
        step * then.stride,
        first.padding + step * then.padding,
    )
    return Window(first.image, then.channels, *(tuple(each.tolist()) for each in sizes))
