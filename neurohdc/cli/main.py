"""The ``neurohdc`` program. Each public module beside this one holds one click ``command``."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import click

from .. import __version__
from ..errors import BackendError, NeurohdcError

_FAILED, _BAD_INPUT, _INTERRUPTED = 1, 2, 130


class LazyCommands(click.Group):
    """The commands in the modules whose names start with ``prefix``, imported when called."""

    def __init__(self, *args: Any, prefix: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in iter_modules([str(Path(__file__).parent)]))
        names = (name.removeprefix(self.prefix) for name in modules if name.startswith(self.prefix))
        return sorted(name for name in names if name != "main" and not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__package__}.{self.prefix}{cmd_name}").command


class _Program(LazyCommands):
    """Turns our errors into one message."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NeurohdcError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(_FAILED if isinstance(error, BackendError) else _BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Classify car trips and other time series with spiking hyperdimensional networks."""
