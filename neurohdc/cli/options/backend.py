"""The options that choose where a graph runs."""

from functools import reduce
from operator import add
from typing import Any

import click

from ...backends import backend_names, get_backend
from ...errors import InputError
from .common import bundle_options

_VENDOR_TARGETS = {"lava": "loihi2", "nengo-loihi": "loihi1"}

target_option = click.option(
    "--target",
    type=click.Choice(list(_VENDOR_TARGETS.values())),
    help="Whose arithmetic to use.  [default: loihi2, or the vendor backend's]",
)

_PLACE_OPTIONS = (
    click.option("--partition", help="SLURM partition of the chip."),
    click.option("--board", help="SLURM board of the chip."),
    click.option("--host", help="Address of a board's host, to reach the chip without SLURM."),
    click.option("--host-binary", metavar="PATH", help="nx_driver_server on that host (Loihi 2)."),
    click.option("--generation", metavar="NAME", help="Revision of Loihi 2.  [default: N3B3]"),
)


class _BackendChoice(click.Choice):
    """Reads the names when it is used, so that it has those registered after this import."""

    def __init__(self) -> None:
        self.case_sensitive = True

    choices = property(lambda self: tuple(backend_names()))


def _hardware(**fields: Any) -> Any:
    from ...backends import Hardware

    return Hardware(**fields)


def _backend(
    backend_name: str, hardware: bool, no_measure: bool, timeout: float | None, **place: str | None
) -> Any:
    given = [name for name, value in {**place, "no_measure": no_measure}.items() if value]
    if given and not hardware:
        raise InputError(f"--{given[0].replace('_', '-')} needs --hardware")
    if backend_name not in _VENDOR_TARGETS:
        if hardware:
            raise InputError(
                "--hardware needs --backend lava (Loihi 2) or --backend nengo-loihi (Loihi 1)"
            )
        return get_backend(backend_name)
    chip = _hardware(**place, measure=not no_measure) if hardware else None
    backend: Any = get_backend(backend_name, hardware=chip, timeout=timeout)

    @click.get_current_context().call_on_close
    def report_readings() -> None:
        if backend.readings:
            click.echo(f"Measured on the chip: {reduce(add, backend.readings)}.", err=True)

    return backend


def _chip(target: str | None, vendor: str | None) -> str | None:
    if vendor and target not in (None, _VENDOR_TARGETS[vendor]):
        raise InputError(f"the {vendor} backend runs {_VENDOR_TARGETS[vendor]}, not {target}")
    return _VENDOR_TARGETS[vendor] if vendor else target


backend_options = bundle_options(
    "backend",
    _backend,
    click.option(
        "--backend",
        "backend_name",
        type=_BackendChoice(),
        default="fast",
        show_default=True,
    ),
    click.option("--hardware", is_flag=True, help="Run on the vendor's chip, or not at all."),
    *_PLACE_OPTIONS,
    click.option(
        "--no-measure", is_flag=True, help="Attach no time and energy probes to the chip."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 1e6, min_open=True),
        metavar="SECONDS",
        help="Longest wait for a vendor's next sign of life.  [default: 300; none for a chip]",
    ),
)

hardware_options = bundle_options(
    "hardware",
    _hardware,
    *_PLACE_OPTIONS,
    click.option(
        "--timeout",
        type=click.FloatRange(0, 1e6, min_open=True),
        metavar="SECONDS",
        help="Longest wait for the chip's next sign of life, SLURM's queue included.",
    ),
)

chip_options = bundle_options(
    "target",
    _chip,
    target_option,
    click.option(
        "--backend",
        "vendor",
        type=click.Choice(list(_VENDOR_TARGETS)),
        help="Another way to name the target.",
    ),
)
