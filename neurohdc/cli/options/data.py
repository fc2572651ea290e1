"""The DATA argument, and the options that say how to read it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...data.summary import ReadSummary
from ...errors import InputError
from ..output import progress_bar
from .common import FILE, Command, bundle_options

if TYPE_CHECKING:
    from ...data.trip import Trip


@dataclass(frozen=True)
class Data:
    """Paths from the command line, keyword arguments for `read_trips`, and what came of them.

    Whatever is in ``summary`` is printed for people when the command ends.
    """

    paths: Sequence[Path]
    options: dict[str, Any]
    summary: ReadSummary = field(default_factory=ReadSummary)

    def read(self, apart_from: Sequence[Path] = (), keep_repeats: bool = False) -> list["Trip"]:
        from ...data.reading import read_trips

        with progress_bar("Reading") as progress:
            trips = read_trips(
                self.paths,
                apart_from=apart_from,
                keep_repeats=keep_repeats,
                progress=progress,
                **self.options,
            )
        for trip in trips:
            self.summary.add(trip.name, trip.channels, trip.notes)
        self.summary.skip(trips.skipped)
        return trips

    def facts(self) -> dict[str, Any]:
        """The keys to add to the command's JSON."""
        return self.summary.to_json()


def parse_data(paths: Sequence[Path], columns: Sequence[str], **options: Any) -> Data:
    mapped: dict[str, str] = {}
    for column in columns:
        name, _, header = column.partition("=")
        name = name.strip().lower()
        if not header or name in mapped:
            raise InputError(f"--column {column}: give each NAME once, as NAME=HEADER[:UNIT]")
        mapped[name] = header
    options["columns"] = mapped or None
    return Data(paths, {name: value for name, value in options.items() if value is not None})


time_option = click.option("--time", metavar="COLUMN", help="Seconds, dates or clock times.")
column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=HEADER[:UNIT]",
    help="What a column holds, such as speed=v:km/h or accel_x=ax:g.",
)
_COLUMN_OPTIONS = (
    click.option("--label", metavar="COLUMN", help="A table's labels, for each row or each trip."),
    click.option(
        "--blank-label",
        metavar="NAME",
        help="The class of rows whose label is blank.  [default: they are left out]",
    ),
    click.option(
        "--intervals",
        type=FILE,
        help="A table of label, start and end.  [default: labels.csv beside each recording]",
    ),
    click.option("--driver", metavar="COLUMN", help="Who drove, or whoever was recorded."),
    click.option("--trip", metavar="COLUMN", help="What tells the trips of one table apart."),
    time_option,
    click.option(
        "--channels",
        metavar="A,B",
        help="The channels to use.  [default: all but times, ids, positions and labels]",
    ),
    click.option(
        "--rate",
        type=float,
        metavar="HZ",
        help="Rows per second of a table without times, or else the rate to resample to.",
    ),
    column_option,
)


def _data_options(required: bool, metavar: str) -> Callable[[Command], Command]:
    paths = click.argument("paths", nargs=-1, required=required, type=Path, metavar=metavar)
    add_options = bundle_options("data", parse_data, paths, *_COLUMN_OPTIONS)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_summary(data: Data, **values: Any) -> None:
            try:
                command(data=data, **values)
            except click.exceptions.Exit:  # a verdict such as "the spikes differ", not an error
                _print_summary(data.summary)
                raise
            _print_summary(data.summary)

        return add_options(with_summary)

    return decorate


def _print_summary(summary: ReadSummary) -> None:
    if not click.get_current_context().params.get("as_json") and (lines := summary.lines()):
        click.echo("\n".join(["", *lines]))


data_options = _data_options(True, "DATA...")
optional_data_options = _data_options(False, "[DATA]...")
