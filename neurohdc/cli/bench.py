import click

from .main import LazyCommands


@click.group("bench", cls=LazyCommands, prefix="_bench_")
def command() -> None:
    """Run a benchmark, and write its results and a report."""
