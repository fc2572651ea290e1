from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options.backend import chip_options, hardware_options
from ..options.data import Data, data_options
from ..options.network import Network, network_option
from ..options.paths import OutputFolder
from ..output import json_option, print_json, progress_bar

if TYPE_CHECKING:
    from ...backends import Hardware


@click.command("deploy")
@data_options
@network_option
@click.option(
    "--out", type=OutputFolder(), required=True, help="New, empty, or an earlier deployment."
)
@chip_options
@hardware_options
@click.option(
    "--max-windows",
    type=click.IntRange(1),
    metavar="N",
    help="Take only the input of the first N decisions or cases.  [default: all]",
)
@json_option
def command(
    data: Data,
    network: Network,
    out: Path,
    target: str | None,
    hardware: Hardware,
    max_windows: int | None,
    as_json: bool,
) -> None:
    """Write a folder that runs a model or any network on a Loihi chip's host.

    DATA is what the model reads, or a .npy file of input spikes.
    """
    from ...backends.deploy import PYTHON, deploy
    from ...graph.terms import terms_of

    imported, spikes, seconds = network.with_input(data, target, max_windows)
    graph, licence = imported.graph, terms_of(imported.graph) or None
    with progress_bar("Computing the expected spikes") as progress:
        fit = deploy(graph, spikes, out, seconds, network.path.name, hardware, progress)
    loads = fit.loads
    if as_json:
        sizes = {"steps": spikes.steps, "data_seconds": seconds}
        result = {"out": str(out), "python": PYTHON[graph.target], **sizes, **fit.to_json()}
        print_json(result | {"licence": licence, "notes": network.notes} | data.facts())
        return
    if licence:
        click.echo(licence)
    if fit.why_not_packed:
        click.echo(fit.why_not_packed)
    for overflow in fit.overflows:
        click.echo(f"The worst input would overflow {overflow}.")
    click.echo(
        f"Wrote {out}: {len(fit.cores)} of {fit.chip.cores} {fit.chip.name} cores, "
        f"{spikes.steps:,} steps, {loads:,} load{'s' * (loads != 1)} of the chip.\n"
        f"With Python {PYTHON[graph.target]}:\n"
        f"  cd {shlex.quote(str(out.absolute()))}\n"
        "  python -m pip install -r requirements.txt\n"
        "  python run.py --simulate\n"
        "  ./job.sh    # on a host with Intel's SDK; this path has not yet run on a real chip"
    )
