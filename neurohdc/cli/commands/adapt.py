from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options.abstention import optional_model_options
from ..options.data import Data, data_options
from ..options.paths import OUTPUT
from ..output import json_option, print_json, progress_bar

if TYPE_CHECKING:
    from ...models.style import StyleModel


@click.command("adapt")
@data_options
@click.option("--out", type=OUTPUT, required=True, help="The model file to write.")
@optional_model_options
@json_option
def command(data: Data, out: Path, model: StyleModel | None, as_json: bool) -> None:
    """Adapt a packaged model, or your own, with a few labelled trips.

    The trips must show two or more of the model's classes. Its terms of use carry over.
    """
    from ...models.adaptation import adapt
    from ...models.pretrained import SENSORS, pretrained, pretrained_for

    trips = data.read()
    if model is None:  # the one that the least equipped trip can have
        model = max(map(pretrained_for, trips), key=[*map(pretrained, SENSORS)].index)
    with progress_bar("Adapting"):
        adapted = adapt(model, trips)
    adapted.save(out)
    source, labels = model.name or model.kind, Counter(trip.label for trip in trips if trip.label)
    if as_json:
        facts = {"model": str(out), "adapted_from": source, "trips": len(trips)}
        print_json(facts | {"classes": adapted.classes, "licence": adapted.licence} | data.facts())
        return
    counts = ", ".join(f"{count} {label}" for label, count in sorted(labels.items()))
    click.echo(f"Adapted {source} with {len(trips)} trips{f' ({counts})' * bool(counts)}")
    click.echo("\n".join(filter(None, [f"Wrote {out}", adapted.licence])))
