from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from ...options.backend import backend_options, target_option
from ...options.data import Data, data_options
from ...output import json_option, print_json, print_table
from ._shared import embed, profile_options, rule_option

if TYPE_CHECKING:
    from ....backends import Backend
    from ....dna.profile import Profile


@click.command("classify")
@data_options
@profile_options
@rule_option
@backend_options
@target_option
@json_option
def command(
    data: Data, profile: Profile, rule: str, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Tell whether the user drove each trip. The profile is not changed."""
    from ....dna.detectors.detection import detectors_of

    history, trips = len(profile.trip_names()), data.read(keep_repeats=True)
    dna = embed(profile.model, trips, backend, target)
    verdicts = profile.classify(trips, rule, dna)
    if as_json:
        print_json(
            {
                "user": profile.user,
                "history": history,
                "rule": rule,
                "backend": dna[0].backend,
                "synthetic": profile.model.synthetic,
                "trips": [asdict(verdict) for verdict in verdicts],
                **data.facts(),
            }
        )
        return
    names = detectors_of(rule)
    print_table(
        ["trip", "role", *(f"{name} score (threshold)" for name in names)],
        (
            [each.trip, each.role]
            + [
                f"{each.scores[name]:.2f} ({each.thresholds[name]:.2f})"
                for name in names
                if each.scores and each.thresholds
            ]
            for each in verdicts
        ),
    )
    trained = " The embedder was trained on synthetic driving." if profile.model.synthetic else ""
    click.echo(f"Trips in {profile.path}: {history}. Ran on the {dna[0].backend} backend.{trained}")
