from __future__ import annotations

from pathlib import Path

import click

from ..options.backend import chip_options
from ..options.network import Network, network_option
from ..options.paths import OUTPUT
from ..output import json_option, print_json, print_rich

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
        from ...report.cores import core_table, fit_text

        print_rich(core_table(fit))
        click.echo(fit_text(fit))
    if not fit.fits:
        raise click.exceptions.Exit(1)
