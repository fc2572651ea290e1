"""Where a loaded graph keeps things: read-only tables, and places in each simulation's state."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import GraphError
from .operations import BLOCK

_CACHE_LINE = 64
_MOST_STATE_WORDS = 2**30


def padded(size: int, multiple: int = BLOCK) -> int:
    return -(-size // multiple) * multiple


def aligned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Memory:
    def __init__(self) -> None:
        self.words = 0
        self._tables: list[np.ndarray] = []

    def reserve(self, words: int) -> int:
        """The place of so many more words of state."""
        start, self.words = self.words, self.words + padded(words)
        if self.words > _MOST_STATE_WORDS:
            raise GraphError(
                f"the graph's neurons and delays need over {_MOST_STATE_WORDS >> 28} GiB of state"
            )
        return start

    def table(self, values: Any, dtype: Any = np.int32) -> int:
        """The address of a copy that lives as long as this object."""
        values = np.asarray(values)
        self._tables.append(aligned(values.shape, dtype))
        self._tables[-1][...] = values
        return self._tables[-1].ctypes.data


@dataclass(frozen=True)
class Ring:
    """Where the input of ``size`` neurons waits: a power of two of ``slots``, ``width`` apart."""

    start: int
    size: int
    width: int
    slots: int

    def fields(self, delay: int) -> dict[str, int]:
        return {
            "ring": self.start,
            "width": self.width,
            "last_slot": self.slots - 1,
            "delay": delay,
        }


def shares(size: int, parts: int, unit: int = BLOCK) -> list[dict[str, int]]:
    """The ``start`` and ``stop`` of equal parts, which begin at multiples of ``unit``."""
    bounds = [min(padded(size * part // parts, unit), size) for part in range(parts + 1)]
    return [{"start": bounds[part], "stop": bounds[part + 1]} for part in range(parts)]
