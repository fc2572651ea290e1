import os
import socket

import pytest
from support.dask_cluster import local_cluster

from neurohdc import parallel
from neurohdc.errors import BackendError, InputError
from neurohdc.parallel import Workers


def test_work_in_this_process_is_lazy():
    seen = []
    results = Workers().map(seen.append, range(100))
    next(results)
    assert seen == [0]


def test_processes_keep_the_order_take_few_items_ahead_and_pass_errors_on():
    taken = []

    def items():
        for item in range(1000):
            taken.append(item)
            yield item

    def work(item):
        if item == 20:
            raise InputError("item 20 is bad")
        return item * factor, os.getpid()

    factor = 3
    results = Workers(jobs=2).map(work, items())
    values, processes = zip(*(next(results) for _ in range(20)), strict=True)
    assert values == tuple(range(0, 60, 3))
    assert os.getpid() not in processes
    assert len(taken) < 30
    with pytest.raises(InputError, match="item 20 is bad"):
        next(results)


def test_a_worker_that_dies_is_one_error():
    with pytest.raises(BackendError, match="a worker process died"):
        list(Workers(jobs=2).map(os._exit, [1, 1]))


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unheard:  # our own port, on which nothing listens
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: no Dask scheduler"):
            list(Workers(scheduler=address).map(abs, [1]))


def test_a_cluster_without_workers_does_not_hang(monkeypatch):
    monkeypatch.setattr(parallel, "_SECONDS_FOR_A_WORKER", 0.2)
    with local_cluster(workers=0) as address, pytest.raises(BackendError, match="no worker"):
        list(Workers(scheduler=address).map(abs, [1]))
