"""The ``neurohdc`` program."""

import signal
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from .. import __version__
from ..errors import BackendError, NeurohdcError
from .options.paths import guarded
from .terminal import one_line, plain_streams

_FAILED, _BAD_INPUT, _INTERRUPTED, _TERMINATED = 1, 2, 130, 143


class LazyCommands(click.Group):
    """The commands in the public modules of ``package``, imported when called."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = iter_modules(import_module(self.package).__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return guarded(import_module(f"{self.package}.{cmd_name}").command)


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does, so that workers and unfinished files go."""


def _terminate(*_: object) -> None:
    raise _Terminated


class _Program(LazyCommands):
    """Turns our errors, and those of the system, into one message."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with plain_streams(), ExitStack() as stack:
            with suppress(ValueError):  # only the main thread has signals
                earlier = signal.signal(signal.SIGTERM, _terminate)
                stack.callback(signal.signal, signal.SIGTERM, earlier)
            try:
                return super().main(*args, **kwargs)
            except BackendError as error:
                message, status = str(error), _FAILED
            except (NeurohdcError, OSError) as error:
                message, status = one_line(error), _BAD_INPUT
            with suppress(NeurohdcError):
                click.echo(f"Error: {message}", err=True)
            sys.exit(status)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as stop:
            click.echo("Interrupted.", err=True)
            ctx.exit(_TERMINATED if isinstance(stop, _Terminated) else _INTERRUPTED)


@click.group(
    cls=_Program,
    package=f"{__package__}.commands",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Classify car trips and other time series with spiking hyperdimensional networks."""
