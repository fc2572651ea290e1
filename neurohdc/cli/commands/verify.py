from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options.backend import backend_options, target_option
from ..options.common import model_option
from ..options.data import Data, data_options
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...backends import Backend


@click.command("verify")
@data_options
@model_option
@backend_options
@target_option
@json_option
def command(
    data: Data, model_path: Path, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Compare a vendor's backend with the fast one, spike by spike.

    Exits with 1 if any spike differs.
    """
    from ...evaluation.verification import verify
    from ...models.trip_model import TripModel

    if backend.name == "fast":
        raise click.UsageError("say what to compare with: --backend lava or --backend nengo-loihi")
    model = TripModel.load(model_path, spiking=True)
    graph = model.network.graph(target or backend.targets[0])
    spikes, _ = model.network.encode(model.framing.cut(data.read()).windows)
    with progress_bar(f"Running on {backend.name}") as progress:
        result = verify(graph, spikes, backend, progress)
    if as_json:
        print_json(result.summary() | data.facts())
    else:
        print_table(
            ["layer", "spikes", "mismatches"],
            ([layer.name, f"{layer.spikes:,}", f"{layer.mismatches:,}"] for layer in result.layers),
        )
        verdict = "differs from" if result.mismatches else "matches"
        click.echo(
            f"{result.backend} {verdict} fast over {result.steps:,} steps of {result.target}."
        )
    if result.mismatches:
        raise click.exceptions.Exit(1)
