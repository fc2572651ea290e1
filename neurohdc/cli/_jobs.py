"""The options that spread work over processes or a cluster."""

from typing import Any

import click

from ._options import bundle_options


def _workers(jobs: int, scheduler: str | None) -> Any:
    from ..cluster import Workers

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
