"""What the two embedders have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...backends import Backend
from ...data.framing import Framing
from ...data.trip import Trip
from ...series.windows import Windows
from ...storage import State

SIZE = 50
"""Values in the DNA of one segment."""


class Embedder(Protocol):
    def embed(
        self, windows: Windows, backend: str | Backend, target: str | None
    ) -> tuple[np.ndarray, str]:
        """The DNA shaped (segments, `SIZE`), and the name of the backend that ran."""

    def to_state(self) -> State:
        """Its keys in a model file."""


@dataclass(frozen=True, eq=False)
class Fleet:
    """Training trips; ``driver`` numbers each one's driver from 0."""

    trips: Sequence[Trip]
    driver: np.ndarray
    framing: Framing


@dataclass(frozen=True, eq=False)
class Fitted:
    """An embedder, the DNA of its training segments, and the index of the trip of each."""

    embedder: Embedder
    values: np.ndarray
    trip: np.ndarray
