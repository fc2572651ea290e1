from pathlib import Path
from typing import Any

import click

from ....report.formats import origin
from ...options.common import FILE, seed_option
from ...options.data import Data, optional_data_options
from ...output import json_option, print_table, progress_bar
from . import cache_option, default_cache, out_option, publish


@click.command("energy")
@optional_data_options
@out_option
@click.option("--quick", is_flag=True, help="Few sizes and little training: a smoke test.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="KIND",
    help="Only this kind; may be repeated.  [default: the spiking kinds, rate-hdc, hdc-ann, lstm]",
)
@click.option(
    "--window",
    type=float,
    metavar="SECONDS",
    help="What one decision covers.  [default: 6.4, and 60 too for our own kinds]",
)
@click.option(
    "--measurement",
    "measurement_paths",
    type=FILE,
    multiple=True,
    help="The measurement.json of a deployed run, to show in the report; may be repeated.",
)
@cache_option
@click.option("--no-training", is_flag=True, help="Leave out models that are not in the cache.")
@seed_option
@json_option
def command(
    data: Data,
    out: Path,
    quick: bool,
    kinds: tuple[str, ...],
    window: float | None,
    measurement_paths: tuple[Path, ...],
    cache: Path | None,
    no_training: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Accuracy, operations, latency and energy of spiking and rate networks.

    Without DATA it runs on synthetic driving. Run it again to resume, or to repeat the timings
    alone: models and counts come from the cache.
    """
    from ....backends.measurement import read_measurement
    from ....bench.energy.plan import FULL, QUICK, plan
    from ....bench.energy.report import energy_page
    from ....bench.energy.run import collect_results, score_entries, time_entries
    from ....data.synthetic import synthetic_trips

    measurements = [read_measurement(path) for path in measurement_paths]
    preset = QUICK if quick else FULL
    if data.paths:
        trips = data.read()
    else:
        trips = synthetic_trips(3, 2.0, seed) if quick else synthetic_trips(seed=seed)
    entries = plan(trips, preset, kinds, window, seed)
    cache = cache or default_cache(out)

    with progress_bar("Training and counting") as progress:
        scored, left_out = score_entries(trips, entries, cache, not no_training, progress)
    with progress_bar("Timing") as progress:
        timings = time_entries(scored, preset, progress)
    results = collect_results(trips, preset, scored, timings, left_out, measurements)
    publish(results, data, lambda found: energy_page(found, scored), out, as_json, _print)


def _print(results: dict[str, Any]) -> None:
    from ....bench.energy.tables import findings, left_out_lines, main_models, overview

    print_table(*overview(main_models(results)))
    click.echo(
        f"\n{origin(results['synthetic']).capitalize()} data, {results['split']} split. Energy is "
        "dynamic, for each second of driving, and modelled: it was not measured on a chip."
    )
    for line in (*findings(results), *left_out_lines(results)):
        click.echo(line)
