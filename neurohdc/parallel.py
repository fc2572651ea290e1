"""The one way to spread work over threads, local processes or a Dask cluster."""

import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from math import inf
from typing import Any, TypeVar

from .errors import BackendError, InputError, require

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_TASKS_AHEAD_PER_WORKER = 2  # what loky's queue holds
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 120


def worker_count(jobs: int | None = None) -> int:
    """``jobs`` if it is positive, otherwise every core that this process may use."""
    if jobs is not None and jobs > 0:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(sizes: Sequence[float], enough: float, most: float = inf) -> Iterator[slice]:
    """Runs of items, each ending once their ``sizes`` add up to ``enough``, or at ``most`` items.

    >>> [(run.start, run.stop) for run in batched([5, 1, 1, 1, 1], enough=4, most=3)]
    [(0, 1), (1, 4), (4, 5)]
    """
    start, total = 0, 0.0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= enough or stop - start >= most or stop == len(sizes):
            yield slice(start, stop)
            start, total = stop, 0


def thread_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int | None = None
) -> list[_Result]:
    """``[work(item) for item in items]``, on up to ``jobs`` threads, for kernels without the GIL.

    Numba's own ``parallel=True`` is avoided: depending on the threading layer that it finds, it
    aborts when two threads call it or after a fork.
    """
    workers = min(worker_count(jobs), len(items))
    if workers <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))


@dataclass(frozen=True)
class Workers:
    """Where independent pieces of work run. By default, in this process.

    Parameters
    ----------
    jobs
        Local processes; 0 or -1 for one on each core.
    scheduler
        The address of a Dask scheduler, whose workers have neurohdc installed. It overrides
        ``jobs``.

    Examples
    --------
    >>> list(Workers().map(abs, [-1, 2, -3]))
    [1, 2, 3]
    """

    jobs: int = 1
    scheduler: str | None = None

    @property
    def is_this_process(self) -> bool:
        return self.scheduler is None and worker_count(self.jobs) == 1

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """Like the built-in ``map``: lazy, in order, and raising whatever ``work`` raises.

        Only a few items for each worker are under way at a time, so memory does not grow with
        their number. ``work`` may be a closure; bind what all items share into it.
        """
        items = iter(items)
        first = list(islice(items, 2))
        items = chain(first, items)
        if self.scheduler is not None and first:
            yield from _on_cluster(work, items, self.scheduler)
        elif self.is_this_process or len(first) < 2:
            yield from map(work, items)
        else:
            yield from _on_processes(work, items, worker_count(self.jobs))


def _in_order(submit: Callable[[Any], Any], items: Iterator[Any], workers: int) -> Iterator[Any]:
    futures = deque(map(submit, islice(items, _TASKS_AHEAD_PER_WORKER * workers)))
    while futures:
        result = futures.popleft().result()
        futures.extend(map(submit, islice(items, 1)))
        yield result


def _on_processes(work: Callable[[Any], Any], items: Iterator[Any], jobs: int) -> Iterator[Any]:
    # Unlike the standard library's, these workers neither fork nor run the user's script again.
    # joblib.Parallel would run ahead of a slow reader without limit, and keep its workers after.
    from joblib.externals.loky import ProcessPoolExecutor

    threads = str(max(worker_count() // jobs, 1))
    limits = {f"{library}_NUM_THREADS": threads for library in ("OMP", "OPENBLAS", "MKL")}
    pool = ProcessPoolExecutor(jobs, initializer=_end_with, initargs=(os.getpid(),), env=limits)

    def submit(item: Any) -> Any:
        # loky prints a traceback if it is stopped before it has queued a task.
        future = pool.submit(work, item)
        while not (future.running() or future.done()):
            time.sleep(0.001)
        return future

    try:
        yield from _in_order(submit, items, jobs)
    except BrokenExecutor as error:
        raise BackendError("a worker process died; if memory ran out, use fewer jobs") from error
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """End this worker when its parent is killed. loky then frees their shared memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


def _on_cluster(work: Callable[[Any], Any], items: Iterator[Any], address: str) -> Iterator[Any]:
    require("distributed", extra="dask")
    import asyncio

    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler can be reached there ({error})") from error
    with client:
        # A task rather than scattered data: it wakes an adaptive cluster, and outlives a worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(partial(_same, work), pure=False)
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except (TimeoutError, asyncio.TimeoutError) as error:
            raise BackendError(f"{address}: no worker came in {_SECONDS_FOR_A_WORKER} s") from error
        try:
            # Items are bound, not passed, or Dask would search them for tasks of its own.
            yield from _in_order(
                lambda item: client.submit(partial(_apply, item), shared, pure=False),
                items,
                max(sum(client.nthreads().values()), 1),
            )
        except (KilledWorker, CancelledError) as error:
            raise BackendError(f"{address}: the cluster lost a task ({error})") from error


def _same(work: Any) -> Any:
    return work


def _apply(item: Any, work: Callable[[Any], Any]) -> Any:
    return work(item)
