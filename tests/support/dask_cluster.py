"""A real Dask cluster on loopback."""

from contextlib import contextmanager

import pytest


@contextmanager
def local_cluster(workers=1, threads=2):
    """Yield the scheduler's address. The workers are processes of their own."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=workers, threads_per_worker=threads, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address
