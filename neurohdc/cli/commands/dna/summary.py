from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...options.common import FILE
from ...options.data import Data, data_options
from ...output import json_option, print_json, print_table, progress_bar
from ._shared import profile_options, rule_option

if TYPE_CHECKING:
    from ....dna.profile import Profile


@click.command("summary")
@data_options
@profile_options
@click.option(
    "--style-model",
    type=FILE,
    help="A file written by `train`.  [default: a packaged model, for non-commercial use]",
)
@rule_option
@json_option
def command(
    data: Data, profile: Profile, style_model: Path | None, rule: str, as_json: bool
) -> None:
    """Give a user's shares of each style, without their trips as a passenger."""
    from ....evaluation.dna_summary import summarise_user
    from ....models.style import StyleModel

    style, trips = StyleModel.load(style_model) if style_model else None, data.read()
    with progress_bar("Summarising"):
        summary = summarise_user(profile, trips, style, rule)
    if as_json:
        print_json(summary | data.facts())
        return
    print_table(
        ["trip", "style", "left out because"],
        [[each["trip"], each["label"]] for each in summary["driver_trips"]]
        + [[name, "", "passenger"] for name in summary["passenger_trips"]]
        + [[each["trip"], "", each["reason"]] for each in summary["undecided_trips"]],
    )
    shares = ", ".join(f"{name} {share:.0%}" for name, share in summary["shares"].items())
    click.echo(f"\n{profile.user} as driver: {shares or 'no trip counts'}.")
    if summary["synthetic"]:
        click.echo("The trips or a model's training data are synthetic.")
    if summary["licence"]:
        click.echo(summary["licence"])
