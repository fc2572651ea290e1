from pathlib import Path

import click

from ..options.data import Data
from ..options.paths import OutputFolder
from ..output import json_option, print_json, progress_bar

_FILES = [f"uah-{sensors}-noncommercial.npz" for sensors in ("all", "phone", "gps")]


@click.command("pretrain")
@click.argument("dataset", type=Path, metavar="UAH_FOLDER")
@click.option(
    "--out", type=OutputFolder(*_FILES), help="Where to write.  [default: into the package]"
)
@json_option
def command(dataset: Path, out: Path | None, as_json: bool) -> None:
    """Rebuild the packaged models from UAH-DriveSet."""
    from ...models import pretrained

    data = Data([dataset], {})
    trips = data.read()
    with progress_bar("Training"):
        paths = pretrained.rebuild(trips, out or pretrained.FOLDER)
    if as_json:
        print_json({"models": list(map(str, paths)), "licence": pretrained.LICENCE} | data.facts())
    else:
        click.echo("\n".join(data.summary.lines()))
        click.echo(f"Wrote {', '.join(map(str, paths))}\n{pretrained.LICENCE}")
