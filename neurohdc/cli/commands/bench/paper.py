from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ....report.formats import origin
from ...options.data import Data, optional_data_options
from ...options.jobs import jobs_options
from ...output import json_option, print_table, progress_bar
from . import cache_option, default_cache, out_option, publish

if TYPE_CHECKING:
    from ....parallel import Workers


@click.command("paper")
@optional_data_options
@out_option
@click.option(
    "--preset",
    type=click.Choice(["quick", "short", "full"]),
    help="quick is a smoke test, short takes half an hour of one core, and full trains as the "
    "paper did, for weeks.  [default: short; quick without DATA]",
)
@click.option("--quick", is_flag=True, help="The same as --preset quick.")
@click.option("--kind", "kinds", multiple=True, metavar="KIND", help="Only this; may be repeated.")
@cache_option
@jobs_options
@json_option
def command(
    data: Data,
    out: Path,
    preset: str | None,
    quick: bool,
    kinds: tuple[str, ...],
    cache: Path | None,
    workers: Workers,
    as_json: bool,
) -> None:
    """The tables of Schlegel et al. (2021), and the same models on unseen drivers.

    DATA is UAH-DriveSet; without it, synthetic driving is used. Run it again to resume.
    """
    from ....bench.paper.plan import PRESETS
    from ....bench.paper.report import paper_page
    from ....bench.paper.run import run_paper_benchmark
    from ....data.synthetic import synthetic_trips

    if quick and preset not in (None, "quick"):
        raise click.UsageError(f"give either --quick or --preset {preset}")
    chosen = PRESETS[preset or ("short" if data.paths and not quick else "quick")]
    if data.paths:
        trips = data.read()
    else:
        trips = synthetic_trips(2, 1.5) if chosen.sparse else synthetic_trips()
    cache = cache or default_cache(out)

    with progress_bar("Trials") as progress:
        results = run_paper_benchmark(trips, chosen, cache.resolve(), kinds, workers, progress)
    publish(results, data, paper_page, out, as_json, _print)


def _print(results: dict[str, Any]) -> None:
    from ....bench.paper.report import score_table, training_notes

    for table, corner in (
        ("I, per trip", "random split, standardised per trip"),
        ("I, over all trips", "random split, standardised over all trips"),
        ("drivers", "unseen drivers"),
    ):
        header, rows = score_table(results, table, corner)
        if rows:
            print_table(header, rows)
            click.echo()
    click.echo(
        f"Weighted F1 on {origin(results['synthetic'])} data, with the paper's in brackets. The "
        "random split rewards recognising the trip."
    )
    for note in training_notes(results):
        click.echo(note)
