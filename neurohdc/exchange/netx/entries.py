"""The entries of a group in a NetX file, checked as they are read."""

from typing import Any

import numpy as np

from ...errors import GraphError
from ..hdf5 import Tree

STATE_EXPONENT = 6
"""lava-dl gives this ``state_exp`` to every sigma-delta neuron."""


class Entries:
    """A layer's or a neuron's group. ``notes`` gathers where the graph departs from it."""

    def __init__(self, tree: Any, notes: list[str]) -> None:
        if not isinstance(tree, dict):
            raise GraphError("a dataset stands where a group belongs")
        self.tree: Tree = tree
        self.notes = notes

    def __contains__(self, key: str) -> bool:
        return key in self.tree

    def group(self, key: str) -> "Entries":
        return Entries(self._entry(key), self.notes)

    def text(self, key: str) -> str:
        value = np.ravel(self._entry(key))
        if value.dtype.kind != "U" or len(value) != 1:
            raise GraphError(f"its {key!r} is not text")
        return str(value[0])

    def integers(self, key: str) -> np.ndarray:
        """Fractions are cut off, as lava-dl does."""
        values = np.asarray(self._entry(key))
        if values.dtype.kind not in "biuf" or not values.size:
            raise GraphError(f"its {key!r} holds no numbers")
        if not -(2**31) < float(values.min()) <= float(values.max()) < 2**31:
            raise GraphError(f"its {key!r} holds numbers that are not finite, or beyond 32 bits")
        whole = values.astype(np.int32)
        if count := np.count_nonzero(whole != values):
            self.notes.append(f"lava-dl cuts the fractions off {count:,} values of its {key!r}")
        return whole

    def integer(self, key: str, default: int | None = None) -> int:
        if default is not None and key not in self:
            return default
        values = self.integers(key)
        if values.min() != values.max():
            raise GraphError(f"its {key!r} differs by neuron, but lava-dl takes one for a layer")
        return int(values.flat[0])

    def sizes(self, key: str) -> tuple[int, ...]:
        values = self.integers(key)
        if values.size > 8 or values.min() < 0:
            raise GraphError(f"its {key!r} is not a few sizes")
        return tuple(values.ravel().tolist())

    def _entry(self, key: str) -> Any:
        if key not in self:
            raise GraphError(f"it has no {key!r}")
        return self.tree[key]
