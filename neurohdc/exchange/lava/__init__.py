"""A live Lava network as a graph."""

from typing import Any

from ...backends.lava import import_lava
from ...errors import InputError
from ...graph import Graph
from .assembly import assemble
from .discovery import opened


def from_lava(process: Any) -> Graph:
    """The graph of the Lava network that ``process`` is part of. The network is left as it is.

    Source ring buffers become the inputs and sink ring buffers the outputs, in the order in which
    they were made. The graph computes what Lava does under ``select_tag="fixed_pt"``, and its rows
    are Lava's steps. `Graph.notes` lists what Lava changes of the values that it was given.
    """
    import_lava()
    from lava.magma.core.process.process import AbstractProcess

    if not isinstance(process, AbstractProcess):
        raise InputError(f"give any process of a Lava network, not {type(process).__name__}")
    with opened(process) as network:
        return assemble(network)
