"""Threads for kernels that release the GIL.

Numba's own ``parallel=True`` is avoided: depending on the threading layer that it finds, it
aborts when two threads call it or after a fork.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def worker_count(jobs: int | None = None) -> int:
    """``jobs`` if it is positive, otherwise every core that this process may use."""
    if jobs is not None and jobs > 0:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int | None = None
) -> list[_Result]:
    """``[work(item) for item in items]``, on up to ``jobs`` threads."""
    workers = min(worker_count(jobs), len(items))
    if workers <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))
