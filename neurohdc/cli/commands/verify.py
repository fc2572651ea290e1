from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ..options.backend import backend_options, target_option
from ..options.data import Data, data_options
from ..options.network import Network, network_option
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...backends import Backend


@click.command("verify")
@data_options
@network_option
@backend_options
@target_option
@json_option
def command(
    data: Data, network: Network, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Compare a vendor's backend with the fast one, spike by spike.

    DATA is what the model reads, or a .npy file of input spikes. Exits with 1 if any spike differs.
    """
    from ...evaluation.verification import verify

    if backend.name == "fast":
        raise click.UsageError("say what to compare with: --backend lava or --backend nengo-loihi")
    imported, spikes, _ = network.with_input(data, target or backend.targets[0])
    with progress_bar(f"Running on {backend.name}") as progress:
        result = verify(imported.graph, spikes, backend, progress)
    if as_json:
        print_json(result.summary() | {"notes": network.notes} | data.facts())
    else:
        print_table(
            ["layer", "spikes", "mismatches"],
            (
                [
                    x.name,
                    f"{x.spikes:,}" if x.variable == "spikes" else f"its {x.variable}",
                    f"{x.mismatches:,}",
                ]
                for x in result.layers
            ),
        )
        verdict = "differs from" if result.mismatches else "matches"
        click.echo(
            f"{result.backend} {verdict} fast over {result.steps:,} steps of {result.target}."
        )
    if result.mismatches:
        raise click.exceptions.Exit(1)
