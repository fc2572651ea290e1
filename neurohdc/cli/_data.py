"""The DATA argument, and the options that say how to read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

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
        from ..data.reading import find_recordings, read_recording

        trips = []
        with progress_bar("Reading") as progress:
            recordings = find_recordings(self.paths)
            for done, path in enumerate(recordings, 1):
                trips += read_recording(path, **self.options)
                progress(done, len(recordings))
        return trips


data_options = bundle_options(
    "data",
    lambda paths, **options: Data(paths, options),
    click.argument("paths", nargs=-1, required=True, type=Path, metavar="DATA..."),
)
