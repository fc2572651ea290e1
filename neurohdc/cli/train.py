from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ._backend import target_option
from ._data import Data, data_options
from ._options import FILE, recipe_options
from ._output import json_option, origin, print_json, progress_bar

if TYPE_CHECKING:
    from ..models.recipe import Recipe


@click.command("train")
@data_options
@click.option("--out", type=FILE, required=True, help="The model file to write.")
@recipe_options
@target_option
@json_option
def command(data: Data, out: Path, recipe: Recipe, target: str | None, as_json: bool) -> None:
    """Fit a model to labelled trips, and compile it for both chips."""
    from ..models.network import SpikingNetwork

    trips = data.read()
    with progress_bar("Training"):
        model = recipe.train(trips)
    layers = []
    if isinstance(model.classifier, SpikingNetwork):
        graph = model.classifier.graph(target or "loihi2")
        layers = [{"name": layer.name, "neurons": layer.size} for layer in graph.layers]
    model.save(out)
    if as_json:
        print_json(
            {
                "model": str(out),
                "kind": model.kind,
                "classes": model.classes,
                "trips": len(trips),
                "synthetic": model.synthetic,
                "layers": layers,
            }
        )
        return
    click.echo(f"Trained a {model.kind} model on {len(trips)} {origin(model.synthetic)} trips.")
    click.echo(f"Classes: {', '.join(model.classes)}")
    if layers:
        click.echo("Layers: " + ", ".join("{name} ({neurons} LIF)".format(**n) for n in layers))
    click.echo(f"Wrote {out}")
