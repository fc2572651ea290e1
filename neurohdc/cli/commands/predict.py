from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...errors import InputError
from ..options.abstention import abstain_option, optional_model_options
from ..options.backend import backend_options, target_option
from ..options.data import Data, data_options
from ..options.jobs import jobs_options, refuse_shared_chip
from ..options.paths import OUTPUT, OutputFolder
from ..output import json_option, progress_bar
from ..terminal import one_line

if TYPE_CHECKING:
    from ...backends import Backend
    from ...models.style import StyleModel
    from ...parallel import Workers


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
    from ...data.reading import search_paths
    from ...models.fleet import predict_fleet, require_a_result
    from ...models.predict import Failure
    from ...models.pretrained import pretrained
    from ...report.trip_tables import trips_csv, windows_csv
    from ..predictions import JsonPrinter, TextPrinter

    refuse_shared_chip(backend, workers)
    if out and out.suffix.lower() in (".csv", ".html"):
        raise InputError(f"--out takes a folder; for {out}, use --csv or --report")
    tables = [(windows_csv, csv)] if csv else []
    tables += [(trips_csv, out / "trips.csv"), (windows_csv, out / "windows.csv")] if out else []
    files = [path for _, path in tables] + ([report] if report else [])
    written = {path.resolve() for path in files}
    written |= {(out / ".done").resolve()} if out else set()
    found, others = search_paths(data.paths)
    recordings = [path for path in found if path.resolve() not in written]
    skipped = [each for each in others if Path(each.path).resolve() not in written]
    folders: set[str] = set()
    printer = JsonPrinter(backend.name) if as_json else TextPrinter()
    failures: list[Failure] = []

    page = None
    if report:
        from ...report.trips import TRIPS_DRAWN, TripReport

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
            on_skip=skipped.append,
            **data.options,
        )
        # Nothing is printed or written until one trip has worked.
        outcomes = require_a_result(stack.enter_context(closing(fleet)))
        classes = (model or pretrained()).classes
        writers = [stack.enter_context(table(path, classes)) for table, path in tables]
        for outcome in outcomes:
            for write in writers:
                write(outcome)
            if page:
                page.add(outcome)
            if isinstance(outcome, Failure):
                failures.append(outcome)
                click.echo(f"Not used: {one_line(outcome.error)}", err=True)
            else:
                printer.add(outcome)
                data.summary.add(outcome.trip, outcome.channels, outcome.notes)
                if outcome.source.lower().endswith(".zip") or Path(outcome.source).is_dir():
                    folders.add(outcome.trip)
        data.summary.skip(skipped)
        for each in data.summary.skipped:
            if _might_be_a_trip(Path(each.path), folders):
                for write in writers:
                    write(each)
    if page and report:
        page.save(report, data.summary.skipped)
    printer.finish(failures, list(map(str, files)), data.facts())


def _might_be_a_trip(skipped: Path, trip_folders: set[str]) -> bool:
    """A table of trips needs no row for a hidden file, or for a judged trip's video."""
    is_within = not trip_folders.isdisjoint([skipped.parent.name, skipped.parent.stem])
    return not (is_within or skipped.name.startswith("."))
