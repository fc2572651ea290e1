import click

from ...main import LazyCommands


@click.group("dna", cls=LazyCommands, package=__name__)
def command() -> None:
    """Embed how someone drives, and tell their own trips from those as a passenger."""
