"""The options that the `dna` commands share."""

from pathlib import Path
from typing import Any

import click

from .common import FILE, FOLDER, bundle_options, seed_option
from .paths import OutputFolder

dna_model_option = click.option(
    "--model", "model_path", type=FILE, required=True, help="A file written by `dna train`."
)
rule_option = click.option(
    "--rule",
    type=click.Choice(["likeness", "forest", "mixture", "either"]),
    default="likeness",
    show_default=True,
    help="What decides. either is the published rule: the forest or the mixture.",
)


def _recipe(**values: Any) -> Any:
    from ...dna.recipe import DnaRecipe

    return DnaRecipe(**values)


dna_recipe_options = bundle_options(
    "recipe",
    _recipe,
    click.option(
        "--kind", type=click.Choice(["spiking", "cnn-lstm"]), default="spiking", show_default=True
    ),
    click.option(
        "--cutoff",
        type=float,
        default=2.0,
        show_default=True,
        metavar="HZ",
        help="Faster motion is removed as vibration.",
    ),
    click.option("--neurons", type=int, help="The most in the spiking encoder.  [default: 768]"),
    click.option("--epochs", type=int, help="Of cnn-lstm.  [default: 20]"),
    click.option(
        "--loss", type=click.Choice(["softmax", "triplet"]), help="Of cnn-lstm.  [default: softmax]"
    ),
    seed_option,
)


def _profile(model_path: Path, folder: Path, user: str) -> Any:
    from ...dna.model import DnaModel
    from ...dna.profile import Profile

    return Profile(folder, user, DnaModel.load(model_path))


profile_options, written_profile_options = (
    bundle_options(
        "profile",
        _profile,
        dna_model_option,
        click.option("--user", required=True, metavar="ID", help="Whose trips these are."),
        click.option(
            "--profiles",
            "folder",
            type=kind,
            default="profiles",
            show_default=True,
            metavar="DIR",
            help="The folder that holds a file for each user.",
        ),
    )
    for kind in (FOLDER, OutputFolder("{user}.npz"))
)
