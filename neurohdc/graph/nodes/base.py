"""What every input, layer and connection says about itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar, Iterator, Sequence, Tuple, Union

import numpy as np

from ...errors import GraphError
from ..limits import check_name, set_field, set_flags, set_shape

if TYPE_CHECKING:
    from .synapses import Synapses

Peak = Tuple[str, float, int]
"""A register, the most that it could have to hold, and the most that it can."""

NODE_TYPES: dict[str, type[Node]] = {}
"""Each type of node by its ``kind``. Defining a subclass with a ``kind`` adds it."""


def optional(default: Any) -> Any:
    """A field that is stored only where it differs from its default."""
    return field(default=default, metadata={"optional": True})


class Node:
    """A frozen dataclass of integers, which is stored under its ``kind``."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            NODE_TYPES[cls.kind] = cls

    def obstacle(self, target: str) -> str | None:
        """Why ``target`` cannot hold this node, and the remedy; None if it can."""
        return None


@dataclass(frozen=True, eq=False)
class Input(Node):
    """Lines on which the host sends spikes: 0 or 1, or if ``graded`` integers of 24 bits."""

    kind = "input"

    name: str
    shape: tuple[int, ...]
    graded: bool = optional(False)

    def __post_init__(self) -> None:
        check_name(self)
        set_shape(self, "shape")
        set_flags(self, "graded")

    @property
    def size(self) -> int:
        return prod(self.shape)

    def obstacle(self, target: str) -> str | None:
        if self.graded and target == "loihi1":
            return "it is graded; send each value as one of several binary lines"
        return None


class Connection(Node, ABC):
    """Carries the spikes of an input or a layer to the layer that lists it.

    Attributes
    ----------
    source
        The name of the sender. None means the layer before, or for the first layer the first input.
    binary
        Take every spike as 1, even if the source's spikes are graded.
    delays
        A spike sent at step t arrives at step t + ``latency`` + its synapse's delay. This is one
        int if all synapses have the same.
    """

    latency: ClassVar[int] = 1

    source: str | None
    binary: bool
    delays: Any
    exponent: int

    if TYPE_CHECKING:

        @property
        def n_sources(self) -> int: ...

        @property
        def n_targets(self) -> int: ...

    @abstractmethod
    def expanded(self) -> Synapses:
        """The same connection as a list of synapses."""

    @property
    def fan_out(self) -> np.ndarray:
        """Synaptic operations that one spike of each source costs."""
        return self.expanded().fan_out

    @property
    def target_shape(self) -> tuple[int, ...]:
        return (self.n_targets,)

    @property
    def source_shape(self) -> tuple[int, ...]:
        return (self.n_sources,)

    @property
    def sum_bits(self) -> int:
        """A neuron's sum of one step wraps to this many bits, before any shift down."""
        return 32

    def _check_sender(self) -> None:
        set_flags(self, "binary")
        if self.source is not None:
            check_name(self, "source")


Connections = Union[Connection, Sequence[Connection]]


class Layer(Node):
    """A population of neurons of one type, with the connections that feed it.

    A neuron's *input* in a step is the sum of what all connections give it. ``shape`` arranges the
    neurons, in C order; by default it is that of the first connection.

    Attributes
    ----------
    ports
        The fields that hold connections. Each gives the neurons an input of its own.
    variables
        The state of a neuron that can be probed, beside its spikes.
    output
        What the host reads by default. Only a layer whose output is spikes can be a source.
    graded
        Whether a spike carries an integer.
    """

    ports: ClassVar[tuple[str, ...]] = ("synapses",)
    variables: ClassVar[tuple[str, ...]] = ("current", "voltage")
    output: ClassVar[str] = "spikes"
    graded: ClassVar[bool] = False

    name: str
    synapses: Any
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        check_name(self)
        for port in self.ports:
            given = getattr(self, port)
            if isinstance(given, list):
                set_field(self, port, tuple(given))
            if not all(isinstance(each, Connection) for each in self.connections_at(port)):
                raise GraphError(
                    f"{self.name}.{port} must be a connection or a list of them, "
                    "such as Synapses.from_dense(weights)"
                )
        if np.size(self.shape) == 0:
            if not self.connections:
                raise GraphError(f"layer {self.name!r} has no connection, so it needs a shape")
            set_field(self, "shape", self.connections[0].target_shape)
        set_shape(self, "shape")
        for connection in self.connections:
            if connection.n_targets != self.size:
                raise GraphError(
                    f"layer {self.name!r} has {self.size} neurons, "
                    f"but one of its connections reaches {connection.n_targets}"
                )

    @property
    def size(self) -> int:
        return prod(self.shape)

    def connections_at(self, port: str) -> tuple[Connection, ...]:
        given = getattr(self, port)
        return given if isinstance(given, tuple) else (given,)

    @property
    def connections(self) -> tuple[Connection, ...]:
        """Those of all ports."""
        return tuple(each for port in self.ports for each in self.connections_at(port))

    def dtype(self, variable: str) -> np.dtype:
        """The type in which ``variable``, or ``"spikes"``, is recorded."""
        return np.dtype(bool if variable == "spikes" and not self.graded else np.int32)

    def peaks(self, inputs: list[np.ndarray], target: str) -> Iterator[Peak]:
        """The registers that could wrap around.

        ``inputs`` has for each port the lowest and the highest input, shaped (2, neurons).
        """
        return iter(())
