"""What the two embedders have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.framing import Framing
from ...data.trip import Trip

SIZE = 50
"""Values in the DNA of one segment."""


@dataclass(frozen=True, eq=False)
class Fleet:
    """Training trips; ``driver`` numbers each one's driver from 0."""

    trips: Sequence[Trip]
    driver: np.ndarray
    framing: Framing


@dataclass(frozen=True, eq=False)
class Fitted:
    """An embedder, the DNA of its training segments, and the index of the trip of each."""

    embedder: Any
    values: np.ndarray
    trip: np.ndarray
