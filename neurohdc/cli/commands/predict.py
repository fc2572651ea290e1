from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...errors import InputError
from ..options.abstention import abstain_option, optional_model_options
from ..options.backend import backend_options, target_option
from ..options.common import FILE
from ..options.data import Data, data_options
from ..options.jobs import jobs_options, refuse_shared_chip
from ..options.paths import OUTPUT, OutputFolder
from ..output import json_option, progress_bar
from ..terminal import one_line

if TYPE_CHECKING:
    from ...backends import Backend
    from ...models.predict import Passengers
    from ...models.style import StyleModel
    from ...parallel import Workers


@click.command("predict")
@data_options
@optional_model_options
@abstain_option
@click.option("--report", type=OUTPUT, metavar="FILE.html", help="Write a page with pictures.")
@click.option("--csv", type=OUTPUT, metavar="FILE.csv", help="Write a row for each window.")
@click.option("--events", type=OUTPUT, metavar="FILE.csv", help="Write a row for each harsh event.")
@click.option(
    "--out",
    type=OutputFolder("trips.csv", "windows.csv", "events.csv", "drivers.csv"),
    metavar="DIR",
    help="Write every table here, and keep each result so that a rerun skips it.",
)
@click.option(
    "--profiles",
    "folder",
    type=Path,
    metavar="DIR",
    help="Leave passenger trips out of the totals, by the profiles that `dna enroll` wrote here.",
)
@click.option(
    "--embedder", type=FILE, help="The `dna train` file that the profiles were made with."
)
@click.option("--user", metavar="ID", help="Whose trips are those that name no driver.")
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
    events: Path | None,
    out: Path | None,
    folder: Path | None,
    embedder: Path | None,
    user: str | None,
    workers: Workers,
    backend: Backend,
    target: str | None,
    as_json: bool,
) -> None:
    """Give each drive's distance, speeds and harsh events, and a model's label over time.

    A recording that cannot be used is reported, and the others go on.
    """
    from ...data.reading import search_paths
    from ...data.terms import DRIVING, terms_for
    from ...models.fleet import predict_fleet, require_a_result
    from ...models.predict import Failure
    from ...models.pretrained import SENSORS, pretrained
    from ...models.totals import FleetTotals
    from ...report.fact_tables import write_drivers_csv
    from ...report.trip_tables import events_csv, trips_csv, windows_csv
    from ..predictions import JsonPrinter, TextPrinter

    refuse_shared_chip(backend, workers)
    if out and out.suffix.lower() in (".csv", ".html"):
        raise InputError(f"--out takes a folder; for {out}, use --csv or --report")
    passengers = _passengers(folder, embedder, user)
    models = [model] if model else map(pretrained, SENSORS)
    classes = list(dict.fromkeys(name for each in models for name in each.classes))
    driving = model is None or terms_for(model.framing.channels) is DRIVING
    windows_table = partial(windows_csv, classes=classes)
    wanted: list[tuple[Callable[[Path], Any], Path | None]] = [
        (windows_table, csv),
        (events_csv, events),
        (partial(trips_csv, classes=classes, driving=driving), out and out / "trips.csv"),
        (windows_table, out and out / "windows.csv"),
        (events_csv, out / "events.csv" if out and driving else None),
    ]
    tables = [(table, path) for table, path in wanted if path]
    drivers = out / "drivers.csv" if out and driving else None
    files = [path for _, path in tables] + [path for path in (drivers, report) if path]
    written = {path.resolve() for path in files}
    written |= {(out / ".done").resolve()} if out else set()
    found, others = search_paths(data.paths)
    recordings = [path for path in found if path.resolve() not in written]
    skipped = [each for each in others if Path(each.path).resolve() not in written]
    folders: set[str] = set()
    totals = FleetTotals()
    printer = JsonPrinter(backend.name, totals) if as_json else TextPrinter(totals)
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
            passengers=passengers,
            **data.options,
        )
        # Nothing is printed or written until one trip has worked.
        outcomes = require_a_result(stack.enter_context(closing(fleet)))
        writers = [stack.enter_context(table(path)) for table, path in tables]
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
                totals.add(outcome)
                data.summary.add(outcome.trip, outcome.channels, outcome.notes)
                if outcome.source.lower().endswith(".zip") or Path(outcome.source).is_dir():
                    folders.add(outcome.trip)
        data.summary.skip(skipped)
        for each in data.summary.skipped:
            if _might_be_a_trip(Path(each.path), folders):
                for write in writers:
                    write(each)
    if drivers:
        write_drivers_csv(drivers, totals)
    if page and report:
        page.save(report, data.summary.skipped)
    printer.finish(failures, list(map(str, files)), data.facts())


def _passengers(
    profiles: Path | None, embedder: Path | None, user: str | None
) -> Passengers | None:
    if not (profiles or embedder or user):
        return None
    if not (profiles and embedder):
        raise InputError("to leave out passenger trips, give both --profiles and --embedder")
    from ...dna.passengers import PassengerFilter

    return PassengerFilter(profiles, embedder, user)


def _might_be_a_trip(skipped: Path, trip_folders: set[str]) -> bool:
    """A table of trips needs no row for a hidden file, or for a judged trip's video."""
    is_within = not trip_folders.isdisjoint([skipped.parent.name, skipped.parent.stem])
    return not (is_within or skipped.name.startswith("."))
