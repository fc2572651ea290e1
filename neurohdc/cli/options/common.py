"""Options that several commands share."""

import functools
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ...models.kinds import KINDS

Command = Callable[..., None]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, metavar="N"
)


def bundle_options(
    name: str, build: Callable[..., Any], *options: Any
) -> Callable[[Command], Command]:
    """A decorator that adds ``options``, and passes ``build(**their values)`` on as ``name``."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_bundle(**values: Any) -> None:
            own = {parameter: values.pop(parameter) for parameter in names}
            command(**values, **{name: build(**own)})

        for option in reversed(options):
            option(with_bundle)
        added = with_bundle.__dict__["__click_params__"][-len(options) :]
        names = [parameter.name for parameter in added]
        return with_bundle

    return decorate


def _recipe(settings: tuple[str, ...], **values: Any) -> Any:
    from ...models.recipe import Recipe

    params: dict[str, Any] = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"{setting!r} is not NAME=VALUE", param_hint="--set")
        params[name] = text
        # Where a setting takes words, "none" is one of them.
        if isinstance(Recipe(values["kind"]).estimator().get_params().get(name), str):
            continue
        with suppress(ValueError):
            params[name] = json.loads(text.lower().replace("none", "null"))
    return Recipe(params=params, **values)


recipe_options = bundle_options(
    "recipe",
    _recipe,
    click.option("--kind", type=click.Choice(list(KINDS)), default="spiking", show_default=True),
    click.option(
        "--sensors",
        type=click.Choice(["all", "phone", "gps", "paper"]),
        help="phone is IMU and GPS speed; gps is speed alone, at 1 Hz.  "
        "[default: all that the recordings have]",
    ),
    click.option(
        "--window",
        type=float,
        metavar="SECONDS",
        help="What one decision covers.  [default: 60; 6.4 for the paper's kinds; less "
        "where labels change sooner]",
    ),
    click.option(
        "--hop",
        type=float,
        metavar="SECONDS",
        help="Time between decisions.  [default: half a window, at most 10]",
    ),
    seed_option,
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        help="A setting of the kind's estimator, such as n_neurons=256.",
    ),
)
