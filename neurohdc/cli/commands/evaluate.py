from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...errors import InputError
from ..options.backend import backend_options, target_option
from ..options.common import recipe_options
from ..options.data import Data, data_options
from ..options.jobs import jobs_options, refuse_shared_chip
from ..options.paths import OUTPUT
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
@click.option(
    "--report", type=OUTPUT, metavar="FILE.html", help="Draw the confusion, and labels over time."
)
@recipe_options
@backend_options
@target_option
@jobs_options
@json_option
def command(
    data: Data,
    split: str | None,
    test: tuple[Path, ...],
    report: Path | None,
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
    if report:
        from ...report.evaluation import write_evaluation

        write_evaluation(evaluation, report, data.summary.lines())
    files = [str(report)] if report else []
    (print_json if as_json else print_scores)(
        evaluation.summary() | data.facts() | {"files": files}
    )


def print_scores(scores: dict[str, Any]) -> None:
    from ...report.score_tables import class_table, confusion_table, fold_table, score_sentences

    for table in (fold_table, confusion_table, class_table):
        print_table(*table(scores))
        click.echo()
    for line in [*score_sentences(scores), *(f"Wrote {name}" for name in scores.get("files", ()))]:
        click.echo(line)
