"""Follows a port back, through reshaped, joined and hierarchical ports, to what feeds it."""

from typing import Any, NamedTuple

import numpy as np

from ...errors import GraphError
from .discovery import kind_of


class Feed(NamedTuple):
    """Element i of the output of ``process`` arrives at element ``places[i]``, both in C order."""

    process: Any
    places: np.ndarray

    def fills(self, port: Any) -> bool:
        """Whether it is all of ``port``, in the same order."""
        return np.array_equal(self.places, np.arange(port.size))


def feeds(port: Any) -> list[Feed]:
    """What arrives at an ``InPort``, which adds it all up."""
    found = _before(port, np.arange(port.size).reshape(port.shape))
    for index, feed in enumerate(found):
        for other in found[:index]:
            if other.process is feed.process and np.isin(feed.places, other.places).any():
                raise GraphError(
                    f"{feed.process.name!r} reaches {port.name} by two ways, of which Lava keeps "
                    "only one; remove the other, or put a Dense on each"
                )
    return found


def _before(port: Any, places: np.ndarray) -> list[Feed]:
    from lava.magma.core.process.ports import ports

    senders = port.in_connections
    parts = [places] * len(senders)
    if isinstance(port, ports.ConcatPort):
        ends = np.cumsum([each.shape[port.concat_axis] for each in senders])
        parts = np.split(places, ends[:-1], port.concat_axis)
    elif isinstance(port, ports.TransposePort):
        parts = [places.transpose(np.argsort(np.mod(port.axes, places.ndim)))]
    elif isinstance(port, ports.ReshapePort):
        parts = [places.reshape(port.old_shape)]
    elif isinstance(port, ports.AbstractVirtualPort):
        raise GraphError(f"it is fed through a {type(port).__name__}; reshape or transpose instead")
    elif isinstance(port, ports.OutPort) and port.process and kind_of(port.process):
        return [Feed(port.process, places.ravel())]
    return [feed for pair in zip(senders, parts, strict=True) for feed in _before(*pair)]
