"""The group of benchmarks, and what they share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...main import LazyCommands
from ...options.data import Data
from ...options.paths import OutputFolder
from ...output import print_json

if TYPE_CHECKING:
    from ....report.page import Page

out_option = click.option(
    "--out",
    type=OutputFolder("results.json", "report.html"),
    required=True,
    help="Gets results.json and report.html.",
)
cache_option = click.option(
    "--cache",
    type=OutputFolder(".gitignore"),
    help="Keeps finished work.  [default: cache, under --out]",
)


@click.group("bench", cls=LazyCommands, package=__name__)
def command() -> None:
    """Run a benchmark, and write its results and a report."""


def default_cache(out: Path) -> Path:
    from ....storage import write_text

    write_text(out / "cache" / ".gitignore", "*\n")
    return out / "cache"


def publish(
    results: dict[str, Any],
    data: Data,
    make_page: Callable[[dict[str, Any]], Page],
    out: Path,
    as_json: bool,
    print_text: Callable[[dict[str, Any]], None],
) -> None:
    """The results are saved first, so that a failure in drawing cannot lose them."""
    from ....models.records import save_json

    results = results | data.facts() if data.paths else results
    save_json(out / "results.json", results)
    page = make_page(results)
    page.reading(data.summary.lines())
    page.save(out / "report.html")
    if as_json:
        print_json(results)
    else:
        print_text(results)
        click.echo(f"Wrote {out / 'results.json'} and {out / 'report.html'}")
