from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...errors import InputError
from ...report.formats import origin
from ..options.backend import backend_options, target_option
from ..options.common import recipe_options
from ..options.data import Data, data_options
from ..options.jobs import jobs_options, refuse_shared_chip
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...backends import Backend
    from ...models.recipe import Recipe
    from ...parallel import Workers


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
    from ...evaluation.scoring import evaluate

    refuse_shared_chip(backend, workers)
    if test and split:
        raise InputError("give either --test or --split, not both")
    trips = data.read(apart_from=test)
    test_trips = replace(data, paths=test).read() if test else None
    with progress_bar("Folds") as progress:
        evaluation = evaluate(
            trips, recipe, split, test_trips, backend, target, progress, workers.map
        )
    (print_json if as_json else print_scores)(evaluation.summary() | data.facts())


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
    click.echo()
    keys = ("precision", "recall", "f1")
    print_table(
        ["class", "windows", "precision", "recall", "F1"],
        (
            [row["class"], row["windows"], *(f"{row[key]:.3f}" for key in keys)]
            for row in scores["per_class"]
        ),
    )
    line = "F1 {f1:.3f}, macro F1 {macro_f1:.3f}, accuracy {accuracy:.3f}"
    trips = "; {trips_right} of {trips} trips right" if scores["trips"] else ""
    click.echo(f"\nWeighted {line}{trips}.".format(**scores))
    always = f"Always giving the commonest class, {{class}}, scores weighted {line}."
    click.echo(always.format(**scores["baseline"]))
    if scores["macro_f1"] <= scores["baseline"]["macro_f1"]:
        click.echo("The model does no better than that.")
    click.echo(f"Every window is scored; `predict` would judge {scores['coverage']:.1%} of them.")
    if scores["synops_per_second"] is not None:
        click.echo(
            "{neurons:,} neurons; {synops_per_second:,.0f} synaptic operations per second of data, "
            "and {host_operations_per_second:,.0f} on the host.".format(**scores)
        )
    click.echo(
        f"Kind {scores['kind']}, {origin(scores['synthetic'])} data, {scores['split']} split, "
        f"{scores['backend']} backend."
    )
    click.echo(f"Channels used: {', '.join(scores['channels'])}")
    for note in scores["notes"]:
        click.echo(note)
    if scores["split"] == "random":
        click.echo("Test windows overlap training windows, so these scores are inflated.")
