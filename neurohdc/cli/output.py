"""Printing: results on standard output, progress on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from .terminal import Styled, one_line, plain_streams

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_json(result: dict[str, Any]) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are printed as plain text, whatever brackets they hold."""
    from rich import box
    from rich.table import Column, Table

    columns = (Column(one_line(name), overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(one_line, row))
    print_rich(table, markup=False, emoji=False, highlight=False)


def print_rich(drawing: Any, **options: Any) -> None:
    """Print one of rich's objects, in which users' text has been made `one_line`."""
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else 200, **options)
    with console.capture() as captured:
        console.print(drawing)
    sys.stdout.write(Styled(captured.get()))
    sys.stdout.flush()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a ``progress(done, total)`` callback. The bar shows on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(file=getattr(sys.stderr, "stream", sys.stderr))
    # The bar puts a stream of its own in the place of standard error.
    with Progress(console=console, transient=True, redirect_stdout=False) as bar, plain_streams():
        task = bar.add_task(escape(one_line(label)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
