from __future__ import annotations

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ._backend import backend_options, target_option
from ._data import Data, data_options
from ._jobs import jobs_options, refuse_shared_chip
from ._judging import abstain_option, optional_model_options
from ._options import FILE, FOLDER
from ._output import json_option, progress_bar
from ._predictions import JsonPrinter, TextPrinter

if TYPE_CHECKING:
    from ..backends import Backend
    from ..cluster import Workers
    from ..models.style import StyleModel


@click.command("predict")
@data_options
@optional_model_options
@abstain_option
@click.option("--report", type=FILE, metavar="FILE.html", help="Write a page with pictures.")
@click.option("--csv", type=FILE, metavar="FILE.csv", help="Write a row for each window.")
@click.option(
    "--out",
    type=FOLDER,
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
    recordings = _inputs_apart_from(files, [csv, report], data)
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


def _inputs_apart_from(outputs: list[Path], named: list[Path | None], data: Data) -> list[Path]:
    """The recordings, without our own earlier output.

    No input is overwritten, and no other file that the user has not ``named``.
    """
    from ..data.reading import find_recordings

    resolved = {path.resolve() for path in outputs}
    if len(resolved) < len(outputs):
        raise InputError("two of --csv, --report and --out would write the same file")
    recordings = {path.resolve(): path for path in find_recordings(data.paths)}
    model_path = click.get_current_context().params["model_path"]
    inputs = {*recordings, model_path and model_path.resolve()}
    for path in outputs:
        is_input = not inputs.isdisjoint([path.resolve(), *path.resolve().parents])
        if path.exists() and (is_input or path not in named) and not _is_our_output(path):
            what = "belongs to the input" if is_input else "is not an earlier result"
            raise InputError(f"{path}: {what}, so it is not overwritten")
    return [path for place, path in recordings.items() if place not in resolved]


def _is_our_output(path: Path) -> bool:
    from ..data.files import open_file
    from ..report.trip_tables import CSV_START

    with open_file(path, limit=sys.maxsize) as file:
        return (
            file.read(64).decode("utf-8-sig", "replace").startswith((CSV_START, "<!doctype html>"))
        )
