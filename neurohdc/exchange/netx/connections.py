"""The connections of a NetX file's dense, convolution and pooling layers."""

from math import prod
from typing import Any

import numpy as np

from ...errors import GraphError
from ...graph import Connection, Convolution, Synapses
from ...graph.limits import MAX_DELAY, MAX_NEURONS
from .entries import Entries
from .weights import as_loaded, in_eight_bits


def flattened(shape: tuple[int, ...], channels_first: bool) -> np.ndarray:
    """For each neuron of an image, its column in a dense matrix. Those are in PyTorch's order."""
    columns = np.arange(prod(shape))
    return columns if channels_first else columns.reshape(shape[::-1]).T.ravel()


def dense(
    entries: Entries, name: str, columns: np.ndarray | None, binary: bool
) -> list[Connection]:
    """``columns`` is `flattened` of the layer before, if there is one."""
    size = prod(entries.sizes("shape"))
    keys = ["weight", "weight_rec"] if entries.text("type") == "dense_rec" else ["weight"]
    stored = [_matrix(entries, key, size) for key in keys]
    if columns is not None and len(columns) != stored[0].shape[1]:
        raise GraphError(f"it takes {stored[0].shape[1]:,} sources, but gets {len(columns):,}")
    matrices, shift = as_loaded(stored)
    for key, before, after in zip(keys, stored, matrices, strict=True):
        if (changed := after != before << shift).any():
            old, new = before[changed], after[changed] / 2**shift
            worst = np.abs(new - old).argmax()
            entries.notes.append(
                f"lava-dl changes {len(old):,} of the {before.size:,} values of its {key!r} as it "
                f"loads them, at worst {old[worst]} to {new[worst]:g}"
            )
    delays = _delays(entries, stored[0].shape)
    if len(keys) > 1 and "delay" in entries:
        if stored[0].shape != stored[1].shape:
            raise GraphError("lava-dl has delays in a recurrent layer only if its matrix is square")
        entries.notes.append(
            f"lava-dl delays its feedback too, and makes its weights {2**shift} times as strong"
        )
        shift = 0
    connections: list[Connection] = []
    for weights, source in zip(matrices, (None, name), strict=False):
        order = slice(None) if source or columns is None else columns
        for mantissas, exponent in in_eight_bits(weights, shift):
            sender = {"source": source, "binary": binary}
            lags = delays.T[order] if np.ndim(delays) else delays
            connections.append(Synapses.from_dense(mantissas.T[order], exponent, lags, **sender))
    return connections


def _matrix(entries: Entries, key: str, size: int) -> np.ndarray:
    if isinstance(entries.tree.get(key), dict):
        raise GraphError("it has complex weights, for resonators of a kind that the graph lacks")
    weights = entries.integers(key)
    if weights.ndim == 1 and size and weights.size % size == 0:
        return weights.reshape(size, -1)
    if weights.ndim != 2 or len(weights) != size:
        raise GraphError(f"its {key!r} is shaped {weights.shape}, but it has {size:,} neurons")
    return weights


def _delays(entries: Entries, shape: tuple[int, ...]) -> Any:
    if "delay" not in entries:
        return 0
    delays = entries.integers("delay")
    if delays.max() > MAX_DELAY:
        entries.notes.append(f"lava-dl cuts its delays of up to {delays.max()} to {MAX_DELAY}")
        delays = np.clip(delays, 0, MAX_DELAY)
    if delays.shape not in ((), shape, shape[:1], shape[1:]):
        raise GraphError(f"its delays are shaped {delays.shape}, and its weights {shape}")
    return np.broadcast_to(delays[:, None] if delays.shape == shape[:1] else delays, shape)


def convolution(
    entries: Entries, image: tuple[int, ...] | None, channels_first: bool, binary: bool
) -> list[Connection]:
    """Of a convolution or a pooling layer. ``image`` is the shape of the layer before."""
    if image is None:
        raise GraphError(
            "the file does not say the shape of its input; give input_shape (--input-shape) as "
            + ("channels, height, width" if channels_first else "width, height, channels")
        )
    if len(image) != 3 or min(image) < 1 or prod(image) > MAX_NEURONS:
        raise GraphError(f"it needs an image of 3 axes, but gets one shaped {image}")
    order: slice = slice(None, None, 1 if channels_first else -1)
    kernel = entries.integers("weight")
    if kernel.ndim < 4 or prod(kernel.shape[4:]) != 1:
        raise GraphError(f"its weights are shaped {kernel.shape}, but a kernel has 4 axes")
    kernel = kernel.reshape(kernel.shape[:4])
    steps = {key: _pair(entries, key) for key in ("stride", "padding", "dilation")}
    if entries.text("type") == "pool":
        channels_then_image = tuple(list(image)[order])
        kernel, groups = _pooling(kernel, channels_then_image, steps), channels_then_image[0]
        entries.notes.append("lava-dl cannot load a pooling layer; it runs as SLAYER defines it")
    else:
        groups = entries.integer("groups")
    if "delay" in entries and entries.integers("delay").any():
        entries.notes.append("its delays are left out, as lava-dl has them only in dense layers")
    options: Any = {key: pair[order] for key, pair in steps.items()}
    options |= {"groups": groups, "channels_first": channels_first, "binary": binary}
    connections: list[Connection] = [
        Convolution(mantissas, image, exponent=exponent, **options)
        for mantissas, exponent in in_eight_bits(
            kernel if channels_first else kernel.transpose(0, 3, 2, 1)
        )
    ]
    found, said = connections[0].target_shape, entries.sizes("shape")[order]
    if found != said:
        raise GraphError(f"an input shaped {image} makes it {found}, but the file says {said}")
    return connections


def _pair(entries: Entries, key: str) -> list[int]:
    values = entries.sizes(key)
    if len(values) > 2:
        raise GraphError(f"its {key!r} must be one number or two")
    return [values[0], values[-1]]


def _pooling(patch: np.ndarray, image: tuple[int, ...], steps: dict[str, list[int]]) -> np.ndarray:
    """The kernel of each channel. The padding in ``steps`` grows with it.

    SLAYER appends ``size % patch`` zeros to each axis, and pools the channels stacked on top of
    each other. Here the zeros are padding on both sides, with taps of 0 for those in front.
    """
    if patch.shape[:2] != (1, 1) or image[0] * patch.size > MAX_NEURONS:
        raise GraphError(f"its weights are shaped {patch.shape}, which is not one small patch")
    added = [size % extent for size, extent in zip(image[1:], patch.shape[2:], strict=True)]
    height = patch.shape[2]
    tiles = [pair[0] for pair in steps.values()] == [height, 0, 1] and 2 * added[0] in (0, height)
    if image[0] > 1 and not tiles:
        raise GraphError("its patches do not tile the image's height, so SLAYER mixes channels")
    if any(added) and steps["dilation"] != [1, 1]:
        raise GraphError("its patches are dilated and do not tile the image")
    steps["padding"] = np.add(steps["padding"], added).tolist()
    return np.pad(patch, [(0, 0), (0, 0), (added[0], 0), (added[1], 0)]).repeat(image[0], axis=0)
