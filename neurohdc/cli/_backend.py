"""The options that choose where a graph runs."""

from typing import Any

import click

from ._options import bundle_options

target_option = click.option(
    "--target",
    type=click.Choice(["loihi2", "loihi1"]),
    help="Whose arithmetic to use.  [default: loihi2, or the vendor backend's]",
)


def _backend(backend_name: str) -> Any:
    from ..backends import get_backend

    return get_backend(backend_name)


backend_options = bundle_options(
    "backend",
    _backend,
    click.option(
        "--backend",
        "backend_name",
        type=click.Choice(["fast", "lava", "nengo-loihi"]),
        default="fast",
        show_default=True,
    ),
)
