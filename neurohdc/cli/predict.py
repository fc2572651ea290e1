from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ._backend import backend_options, target_option
from ._data import Data, data_options
from ._jobs import jobs_options, refuse_shared_chip
from ._judging import abstain_option, optional_model_options
from ._output import json_option, progress_bar
from ._paths import OUTPUT, OutputFolder
from ._predictions import JsonPrinter, TextPrinter

if TYPE_CHECKING:
    from ..backends import Backend
    from ..cluster import Workers
    from ..models.style import StyleModel


@click.command("predict")
@data_options
@optional_model_options
@abstain_option
@click.option("--report", type=OUTPUT, metavar="FILE.html", help="Write a page with pictures.")
@click.option("--csv", type=OUTPUT, metavar="FILE.csv", help="Write a row for each window.")
@click.option(
    "--out",
    type=OutputFolder("trips.csv", "windows.csv"),
    metavar="DIR",
    help="Write trips.csv and windows.csv here, and keep each result so that a rerun skips it.",
)
@jobs_options
@backend_options
@target_option
@json_option
def command(
    data: Data,
    model: StyleModel | None,
    abstain: bool,
    report: Path | None,
    csv: Path | None,
    out: Path | None,
    workers: Workers,
    backend: Backend,
    target: str | None,
    as_json: bool,
) -> None:
    """Tell the style of each trip, and over time.

    A trip that cannot be used is reported, and the others go on.
    """
    from ..data.reading import find_recordings
    from ..evaluation.fleet import predict_fleet, require_a_result
    from ..evaluation.trip_results import Failure
    from ..models.pretrained import pretrained
    from ..report.trip_tables import trips_csv, windows_csv

    refuse_shared_chip(backend, workers)
    if out and out.suffix.lower() in (".csv", ".html"):
        raise InputError(f"--out takes a folder; for {out}, use --csv or --report")
    tables = [(windows_csv, csv)] if csv else []
    tables += [(trips_csv, out / "trips.csv"), (windows_csv, out / "windows.csv")] if out else []
    files = [path for _, path in tables] + ([report] if report else [])
    written = {path.resolve() for path in files}
    recordings = [path for path in find_recordings(data.paths) if path.resolve() not in written]
    printer = JsonPrinter(backend.name) if as_json else TextPrinter()
    failures: list[Failure] = []

    page = None
    if report:
        from ..report.trips import TRIPS_DRAWN, TripReport

        page = TripReport()

    with ExitStack() as stack:
        fleet = predict_fleet(
            recordings,
            model,
            backend,
            target,
            abstain,
            workers,
            keep=out and out / ".done",
            detailed=TRIPS_DRAWN if page else 0,
            progress=stack.enter_context(progress_bar("Predicting")),
            **data.options,
        )
        # Nothing is printed or written until one trip has worked.
        outcomes = require_a_result(stack.enter_context(closing(fleet)))
        classes = (model or pretrained()).classes
        sinks = [stack.enter_context(table(path, classes)) for table, path in tables]
        sinks += [page.add] if page else []
        for outcome in outcomes:
            for sink in sinks:
                sink(outcome)
            if isinstance(outcome, Failure):
                failures.append(outcome)
                click.echo(f"Not used: {outcome.error}", err=True)
            else:
                printer.add(outcome)
    if page and report:
        page.save(report)
    printer.finish(failures, list(map(str, files)))
