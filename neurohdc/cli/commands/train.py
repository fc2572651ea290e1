from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...data.terms import terms_for
from ...errors import InputError
from ...report.formats import origin
from ..options.backend import target_option
from ..options.common import recipe_options
from ..options.data import Data, data_options
from ..options.paths import OUTPUT
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...data.framing import TripWindows
    from ...estimators.nengo_dl.conversion import ConvertedClassifier
    from ...models.recipe import Recipe

_MOST_TRAINING_WINDOWS_TO_SCORE = 2000


@click.command("train")
@data_options
@click.option("--out", type=OUTPUT, required=True, help="The model file to write.")
@recipe_options
@target_option
@click.option(
    "--test",
    multiple=True,
    type=Path,
    metavar="DATA",
    help="NengoDL kinds: score each stage of the conversion on this.  [default: training data]",
)
@click.option(
    "--vendor-windows",
    type=click.IntRange(0, 10_000),
    default=24,
    show_default=True,
    metavar="N",
    help="NengoDL kinds: how many windows each vendor's simulator runs.",
)
@json_option
def command(
    data: Data,
    out: Path,
    recipe: Recipe,
    target: str | None,
    test: tuple[Path, ...],
    vendor_windows: int,
    as_json: bool,
) -> None:
    """Fit a model to labelled recordings, and compile it for both chips.

    For a kind that NengoDL trains, also print F1 after each stage of the conversion to spikes.
    Exits with 1 if a vendor's simulator then differs from the fast backend.
    """
    from ...estimators.nengo_dl.conversion import ConvertedClassifier
    from ...evaluation.splits import count_once, held_out_fold
    from ...models.recipe import labelled_windows
    from ...network.network import SpikingNetwork

    if test and not isinstance(recipe.estimator(), ConvertedClassifier):
        raise InputError(
            f"--test scores the stages of a conversion, and a {recipe.kind} model has none; "
            "use `neurohdc evaluate --test`"
        )
    trips = data.read(apart_from=test)
    test_trips = replace(data, paths=test).read() if test else []
    trips, test_trips, notes, repeats = count_once(trips, test_trips)
    framing = recipe.framing(trips)
    cut, held_out = labelled_windows(framing, [*trips, *test_trips]), None
    if test:
        fold = held_out_fold(cut, len(trips), repeats.of(cut.trips))
        cut, held_out = cut[fold.train], cut[fold.test]
    with progress_bar("Training"):
        estimator = recipe.fit_estimator(cut)
        model = recipe.model(framing, cut, estimator)
    layers = []
    if isinstance(model.classifier, SpikingNetwork):
        graph = model.classifier.graph(target or "loihi2")
        layers = [{"name": layer.name, "neurons": layer.size} for layer in graph.layers]
    model.save(out)
    result: dict[str, Any] = {
        "model": str(out),
        "kind": model.kind,
        "classes": model.classes,
        "trips": len(trips),
        "synthetic": model.synthetic,
        "layers": layers,
        "channels": framing.channels,
        "notes": notes,
        **data.facts(),
    }
    if isinstance(estimator, ConvertedClassifier):
        result["conversion"] = _conversion(estimator, cut, held_out, vendor_windows)
    (print_json if as_json else _print)(result)
    if any(stage["mismatches"] for stage in result.get("conversion", {}).get("stages", ())):
        raise click.exceptions.Exit(1)


def _conversion(
    estimator: ConvertedClassifier,
    training: TripWindows,
    held_out: TripWindows | None,
    vendor_windows: int,
) -> dict[str, Any]:
    import numpy as np

    from ...backends import installed_backends
    from ...evaluation.conversion import VENDORS, conversion_stages

    stride = len(training) // _MOST_TRAINING_WINDOWS_TO_SCORE + 1
    cut = held_out or training[np.arange(0, len(training), stride)]
    with progress_bar("Scoring the conversion") as progress:
        stages = conversion_stages(
            estimator, cut.windows, cut.labels, vendor_windows, progress=progress
        )
    return {
        "scored_on": "test" if held_out else "training",
        "synthetic": any(trip.synthetic for trip in cut.trips),
        "stages": [stage.summary() for stage in stages],
        "not_installed": [name for name in VENDORS if name not in installed_backends()],
    }


def _print(result: dict[str, Any]) -> None:
    trips = terms_for(result["channels"]).trips(result["trips"], origin(result["synthetic"]))
    click.echo(f"Trained a {result['kind']} model on {trips}.")
    click.echo(f"Classes: {', '.join(result['classes'])}")
    click.echo(f"Channels used: {', '.join(result['channels'])}")
    for note in result["notes"]:
        click.echo(note)
    if result["layers"]:
        layers = ("{name} ({neurons} LIF)".format(**layer) for layer in result["layers"])
        click.echo(f"Layers: {', '.join(layers)}")
    if "conversion" in result:
        _print_conversion(result["conversion"])
    click.echo(f"Wrote {result['model']}")


def _print_conversion(conversion: dict[str, Any]) -> None:
    data = f"{origin(conversion['synthetic'])} {conversion['scored_on']} windows"
    click.echo(f"\nF1 after each stage, on {data}:")
    print_table(
        ["stage", "target", "windows", "F1", "rate F1", "decisions changed", "spikes unlike fast"],
        (
            [
                stage["stage"],
                stage["target"] or "",
                stage["windows"],
                f"{stage['f1']:.3f}",
                f"{stage['rate_f1']:.3f}",
                stage["changed"],
                "" if stage["spikes"] is None else "{mismatches:,} of {spikes:,}".format(**stage),
            ]
            for stage in conversion["stages"]
        ),
    )
    for name in conversion["not_installed"]:
        click.echo(f"Not run on {name}: it is not installed.")
    if conversion["scored_on"] == "training":
        click.echo("The model has seen these windows. For scores on others, give --test DATA.")
    click.echo()
