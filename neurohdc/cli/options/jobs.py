"""The options that spread work over processes or a cluster."""

from typing import Any

import click

from ...errors import InputError
from .common import bundle_options


def _workers(jobs: int, scheduler: str | None) -> Any:
    from ...parallel import Workers

    return Workers(jobs, scheduler)


jobs_options = bundle_options(
    "workers",
    _workers,
    click.option(
        "--jobs",
        type=click.IntRange(-1, 1024),
        default=1,
        show_default=True,
        metavar="N",
        help="Local processes; 0 for one on each core.",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on the Dask cluster at this address, such as tcp://10.0.0.5:8786.",
    ),
)


def refuse_shared_chip(backend: Any, workers: Any) -> None:
    """Workers would compete for the board, and their readings would be lost."""
    if getattr(backend, "hardware", None) and not workers.is_this_process:
        raise InputError("--hardware runs in one process; leave out --jobs and --scheduler")
