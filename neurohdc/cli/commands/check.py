from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options.backend import chip_options
from ..options.network import Network, network_option
from ..options.paths import OUTPUT
from ..output import json_option, print_json, print_rich

if TYPE_CHECKING:
    from ...graph import Fit

_PICTURES = (".png", ".svg", ".pdf")


@click.command("check")
@chip_options
@click.option("--out", type=OUTPUT, help="Also draw the cores into this PNG, SVG or PDF file.")
@network_option
@json_option
def command(network: Network, target: str | None, out: Path | None, as_json: bool) -> None:
    """Place a model or any network on the cores of its chip, and check every known limit.

    Exits with 1 if it does not fit.
    """
    from ...graph import check_fit

    if out and out.suffix.lower() not in _PICTURES:
        raise click.BadParameter(f"{out} must end in {', '.join(_PICTURES)}", param_hint="--out")
    fit = check_fit(network.load(target).graph)
    if out:
        from ...report.cores import core_figure
        from ...report.figures import save_figure

        save_figure(core_figure(fit), out)
    if as_json:
        print_json(fit.to_json() | {"notes": network.notes})
    else:
        _print(fit)
    if not fit.fits:
        raise click.exceptions.Exit(1)


def _print(fit: Fit) -> None:
    from ...report.cores import core_table

    print_rich(core_table(fit))
    click.echo("Every weight, threshold, bias and decay is within the chip's bit widths.")
    if not fit.overflows:
        click.echo("No input can overflow a register.")
    lists = {
        "The worst input, every source of one sign firing at every step, overflows:": fit.overflows,
        "Not published by Intel, and so not checked:": fit.chip.unpublished,
        "Breaches:": fit.breaches,
    }
    for heading, items in lists.items():
        if items:
            click.echo("\n  - ".join([heading, *map(str, items)]))
    click.echo(f"It {'fits' if fit.fits else 'does not fit'} one {fit.chip.name} chip.")
