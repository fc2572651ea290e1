from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._backend import backend_options, target_option
from ._data import Data, data_options
from ._jobs import jobs_options, refuse_shared_chip
from ._options import recipe_options
from ._output import json_option, origin, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ..backends import Backend
    from ..cluster import Workers
    from ..models.recipe import Recipe


@click.command("evaluate")
@data_options
@click.option(
    "--split",
    type=click.Choice(["driver", "trip", "time", "random"]),
    help="What the test windows do not share with training.  [default: the first that applies]",
)
@click.option("--test", multiple=True, type=Path, metavar="DATA", help="Score on this instead.")
@recipe_options
@backend_options
@target_option
@jobs_options
@json_option
def command(
    data: Data,
    split: str | None,
    test: tuple[Path, ...],
    recipe: Recipe,
    backend: Backend,
    target: str | None,
    workers: Workers,
    as_json: bool,
) -> None:
    """Train, and score on data that the model has not seen."""
    from ..evaluation.scoring import evaluate

    refuse_shared_chip(backend, workers)
    trips = data.read()
    test_trips = replace(data, paths=test).read() if test else None
    with progress_bar("Folds") as progress:
        evaluation = evaluate(
            trips, recipe, split, test_trips, backend, target, progress, workers.map
        )
    (print_json if as_json else print_scores)(evaluation.summary())


def print_scores(scores: dict[str, Any]) -> None:
    print_table(
        ["held out", "windows", "F1", "coverage"],
        (
            [fold["name"], fold["windows"], f"{fold['f1']:.3f}", f"{fold['coverage']:.1%}"]
            for fold in scores["folds"]
        ),
    )
    click.echo()
    print_table(
        ["true \\ predicted", *scores["classes"]],
        ([name, *row] for name, row in zip(scores["classes"], scores["confusion"], strict=True)),
    )
    click.echo(
        "\nWeighted F1 {f1:.3f}, macro F1 {macro_f1:.3f}, accuracy {accuracy:.3f}; "
        "{trips_right} of {trips} trips right.".format(**scores)
    )
    click.echo(f"Every window is scored; `predict` would judge {scores['coverage']:.1%} of them.")
    if scores["synops_per_second"] is not None:
        click.echo(f"{scores['synops_per_second']:,.0f} synaptic operations per second of data.")
    click.echo(
        f"Kind {scores['kind']}, {origin(scores['synthetic'])} data, {scores['split']} split, "
        f"{scores['backend']} backend."
    )
    if scores["split"] == "random":
        click.echo("Test windows overlap training windows, so these scores are inflated.")
