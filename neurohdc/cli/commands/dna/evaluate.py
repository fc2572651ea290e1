from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...options.data import Data, data_options
from ...options.jobs import jobs_options
from ...options.paths import OUTPUT
from ...output import json_option, print_json, print_table, progress_bar
from ._shared import dna_recipe_options, for_channels

if TYPE_CHECKING:
    from ....dna.recipe import DnaRecipe
    from ....parallel import Workers


@click.command("evaluate")
@data_options
@click.option(
    "--task",
    type=click.Choice(["passenger", "identify"]),
    default="passenger",
    show_default=True,
    help="Passenger trips of unseen users, or the driver of unseen trips.",
)
@click.option("--folds", type=click.IntRange(1), metavar="N", help="Run only the first N folds.")
@click.option("--report", type=OUTPUT, metavar="FILE.html", help="Write a page with pictures.")
@dna_recipe_options
@jobs_options
@json_option
def command(
    data: Data,
    task: str,
    folds: int | None,
    report: Path | None,
    recipe: DnaRecipe,
    workers: Workers,
    as_json: bool,
) -> None:
    """Train, and score on users or trips that the embedder has not seen.

    It uses longitudinal and lateral acceleration and yaw rate, or all of --channels.
    """
    from ....evaluation.dna.identify import evaluate_identification
    from ....evaluation.dna.passenger import evaluate_passengers
    from ....report import dna_tables as tables

    trips = data.read()
    evaluate: Any = evaluate_passengers if task == "passenger" else evaluate_identification
    with progress_bar("Folds") as progress:
        evaluation = evaluate(trips, for_channels(recipe, data), folds, workers.map, progress)
    if report:
        from ....report.dna import dna_report

        page = dna_report(evaluation)
        page.reading(data.summary.lines())
        page.save(report)
    summary = evaluation.summary()
    if as_json:
        print_json(summary | data.facts())
        return
    if task == "passenger":
        print_table(tables.PASSENGER_HEADER, tables.passenger_rows(summary))
    else:
        print_table(tables.DRIVER_HEADER, tables.driver_rows(summary))
    click.echo("\n".join(["", tables.headline(summary), *tables.remarks(summary)]))
    if report:
        click.echo(f"Wrote {report}")
