"""The DATA argument, and the options that say how to read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ._options import bundle_options
from ._output import progress_bar

if TYPE_CHECKING:
    from ..data.trip import Trip


@dataclass(frozen=True)
class Data:
    """Paths from the command line, and keyword arguments for `read_recording`."""

    paths: Sequence[Path]
    options: dict[str, Any]

    def read(self) -> list["Trip"]:
        from ..data.reading import read_trips

        with progress_bar("Reading") as progress:
            return read_trips(self.paths, progress=progress, **self.options)


def _data(paths: Sequence[Path], columns: Sequence[str], **options: Any) -> Data:
    mapped: dict[str, str] = {}
    for column in columns:
        name, _, header = column.partition("=")
        name = name.strip().lower()
        if not header or name in mapped:
            raise InputError(f"--column {column}: give each NAME once, as NAME=HEADER[:UNIT]")
        mapped[name] = header
    options["columns"] = mapped or None
    return Data(paths, {name: value for name, value in options.items() if value is not None})


_COLUMN_OPTIONS = (
    click.option("--label", metavar="COLUMN", help="A table's labels, for each row or each trip."),
    click.option("--driver", metavar="COLUMN", help="Who drove, or whoever was recorded."),
    click.option("--trip", metavar="COLUMN", help="What tells the trips of one table apart."),
    click.option("--time", metavar="COLUMN", help="Seconds, dates or clock times."),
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
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=HEADER[:UNIT]",
        help="What a column holds, such as speed=v:km/h or accel_x=ax:g.",
    ),
)

data_options, optional_data_options = (
    bundle_options(
        "data",
        _data,
        click.argument("paths", nargs=-1, required=required, type=Path, metavar=metavar),
        *_COLUMN_OPTIONS,
    )
    for required, metavar in ((True, "DATA..."), (False, "[DATA]..."))
)
