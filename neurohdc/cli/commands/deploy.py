from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options.backend import chip_options, hardware_options
from ..options.common import model_option
from ..options.data import Data, data_options
from ..options.paths import OutputFolder
from ..output import json_option, print_json, progress_bar

if TYPE_CHECKING:
    from ...backends import Hardware


@click.command("deploy")
@data_options
@model_option
@click.option(
    "--out", type=OutputFolder(), required=True, help="New, empty, or an earlier deployment."
)
@chip_options
@hardware_options
@click.option(
    "--max-windows",
    type=click.IntRange(1),
    metavar="N",
    help="Take only the input of the first N decisions.  [default: all]",
)
@json_option
def command(
    data: Data,
    model_path: Path,
    out: Path,
    target: str | None,
    hardware: Hardware,
    max_windows: int | None,
    as_json: bool,
) -> None:
    """Write a folder that runs a model on a Loihi chip's host."""
    from ...backends.deploy import PYTHON, deploy
    from ...models.trip_model import TripModel

    model = TripModel.load(model_path, spiking=True)
    graph = model.network.graph(target or "loihi2")
    windows = model.framing.cut(data.read()).windows[:max_windows].trimmed()
    spikes, spans = model.network.encode(windows)
    samples = len(windows.samples)
    if max_windows:
        spikes, samples = spikes.cut(0, spans.max()), int(windows.spans.max())
    seconds = samples / model.framing.rate
    with progress_bar("Computing the expected spikes") as progress:
        fit = deploy(
            graph, spikes, out, seconds, model_path.name, hardware, progress, licence=model.licence
        )
    loads = len(spikes.episodes) - 1
    if as_json:
        sizes = {"steps": spikes.steps, "data_seconds": seconds, "chip_loads": loads}
        result = {"out": str(out), "python": PYTHON[graph.target], **sizes, **fit.to_json()}
        print_json(result | {"licence": model.licence} | data.facts())
        return
    if model.licence:
        click.echo(model.licence)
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
