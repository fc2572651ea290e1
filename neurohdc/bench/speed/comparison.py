"""What the speed benchmarks share."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

from ...storage import State


@dataclass(frozen=True)
class Comparison:
    """Two measurements of the same work. One is None if it needs what is not installed.

    ``unit`` is "s" for a time, and otherwise that of a rate.
    """

    work: str
    peer: str
    unit: str
    ours: float | None
    theirs: float | None

    @property
    def speed_up(self) -> float | None:
        """How many times as fast as the peer we are."""
        if self.ours is None or self.theirs is None:
            return None
        return self.theirs / self.ours if self.unit == "s" else self.ours / self.theirs

    def summary(self) -> State:
        return asdict(self) | {"speed_up": self.speed_up}


def best_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall-clock time of ``repeats`` calls."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)
