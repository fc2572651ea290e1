from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...options.data import Data, data_options
from ...options.paths import OUTPUT
from ...output import json_option, origin, print_json, progress_bar
from ._shared import dna_recipe_options, for_channels

if TYPE_CHECKING:
    from ....dna.recipe import DnaRecipe


@click.command("train")
@data_options
@click.option("--out", type=OUTPUT, required=True, help="The model file to write.")
@dna_recipe_options
@json_option
def command(data: Data, out: Path, recipe: DnaRecipe, as_json: bool) -> None:
    """Fit an embedder and a background model to trips whose drivers are known.

    It uses longitudinal and lateral acceleration and yaw rate, or all of --channels.
    """
    from ....dna.segments import without_parked
    from ....report.dna_tables import channel_remark

    read = data.read()
    trips = without_parked(read)
    with progress_bar("Training") as progress:
        model = for_channels(recipe, data).train(trips, progress)
    model.save(out)
    result = {
        "model": str(out),
        "kind": model.kind,
        "embedder": model.name,
        "drivers": len({trip.driver for trip in trips}),
        "trips": len(trips),
        "trips_too_short": len(read) - len(trips),
        "channels": model.framing.channels,
        "rate": model.framing.rate,
        "components": len(model.background.mixture.weights),
        "synthetic": model.synthetic,
    }
    if as_json:
        print_json(result | data.facts())
        return
    click.echo(
        "Trained {embedder} on {trips} {origin} trips by {drivers} drivers; components in the "
        "background model: {components}.".format(**result, origin=origin(model.synthetic))
    )
    click.echo(channel_remark(model.framing.channels, model.framing.rate))
    if result["trips_too_short"]:
        click.echo(f"Trips left out, with too little driving: {result['trips_too_short']}.")
    click.echo(f"Wrote {out}")
