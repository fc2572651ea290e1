"""The options that `predict` and `stream` share."""

from pathlib import Path
from typing import Any

import click

from ...errors import InputError
from .common import FILE, bundle_options


def _model(model_path: Path | None, sensors: str | None) -> Any:
    from ...models.pretrained import pretrained
    from ...models.style import StyleModel

    if model_path and sensors:
        raise InputError("--sensors picks a packaged model, so it cannot go with --model")
    if model_path:
        return StyleModel.load(model_path)
    return pretrained(sensors) if sensors else None


optional_model_options = bundle_options(
    "model",
    _model,
    click.option(
        "--model",
        "model_path",
        type=FILE,
        help="A file written by `train`.  [default: a packaged model, for non-commercial use]",
    ),
    click.option(
        "--sensors",
        type=click.Choice(["all", "phone", "gps"]),
        help="Which packaged model.  [default: the best for the channels]",
    ),
)

abstain_option = click.option(
    "--abstain/--no-abstain",
    default=True,
    help="Answer unknown where the input is unlike the training data.  [default: abstain]",
)
