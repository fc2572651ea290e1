"""What the `dna` commands share, and the DNA part of `demo`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...options.common import FILE, FOLDER, bundle_options, seed_option
from ...options.data import Data
from ...options.paths import OutputFolder
from ...output import progress_bar

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ....backends import Backend
    from ....data.trip import Trip
    from ....dna.model import DnaModel, TripDna
    from ....dna.recipe import DnaRecipe

_DEMO_FLEET = {"drivers": 24, "trips": 8, "minutes": 8}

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
    from ....dna.recipe import DnaRecipe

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
    click.option(
        "--neurons", type=int, help="Of the spiking encoder.  [default: to suit the data]"
    ),
    click.option("--epochs", type=int, help="Of cnn-lstm.  [default: 20]"),
    click.option(
        "--loss", type=click.Choice(["softmax", "triplet"]), help="Of cnn-lstm.  [default: softmax]"
    ),
    seed_option,
)


def _profile(model_path: Path, folder: Path, user: str) -> Any:
    from ....dna.model import DnaModel
    from ....dna.profile import Profile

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


def for_channels(recipe: DnaRecipe, data: Data) -> DnaRecipe:
    """Channels that the user has named are all used. Otherwise only motion is."""
    return replace(recipe, every_channel="channels" in data.options)


def embed(
    model: DnaModel, trips: Sequence[Trip], backend: Backend, target: str | None
) -> list[TripDna]:
    with progress_bar("Embedding") as progress:
        return model.embed(trips, backend, target, progress)


def demo_dna(out: Path, seed: int) -> dict[str, Any]:
    """Train on a small synthetic fleet, test unseen users, and write ``out/dna.html``."""
    from ....data.synthetic import synthetic_fleet
    from ....dna.features import MOTION
    from ....dna.recipe import DnaRecipe
    from ....evaluation.dna.passenger import evaluate_passengers
    from ....report.dna import dna_report
    from ....report.dna_tables import headline

    with progress_bar("Driver DNA"):
        fleet = list(synthetic_fleet(**_DEMO_FLEET, seed=seed, channels=MOTION))
        evaluation = evaluate_passengers(fleet, DnaRecipe(seed=seed), folds=1)
        dna_report(evaluation).save(out / "dna.html")
    summary = evaluation.summary()
    scores = {key: summary[key] for key in ("users", "auc", "precision", "recall", "accuracy")}
    return scores | {"text": f"Driver DNA, {headline(summary)}", "file": str(out / "dna.html")}
