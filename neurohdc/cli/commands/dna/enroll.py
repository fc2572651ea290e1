from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ...options.backend import backend_options, target_option
from ...options.data import Data, data_options
from ...output import json_option, print_json, print_table
from ._shared import embed, written_profile_options

if TYPE_CHECKING:
    from ....backends import Backend
    from ....dna.profile import Profile


@click.command("enroll")
@data_options
@written_profile_options
@backend_options
@target_option
@json_option
def command(
    data: Data, profile: Profile, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Add a user's trips to their profile. They need no labels, but most must be as driver."""
    from ....dna.detectors.detection import FEWEST_TRIPS

    trips = data.read(keep_repeats=True)
    dna = embed(profile.model, trips, backend, target)
    rows = list(zip((trip.name for trip in trips), profile.enroll(trips, dna), strict=True))
    history = len(profile.trip_names())
    if as_json:
        print_json(
            {
                "user": profile.user,
                "profile": str(profile.path),
                "embedder": profile.model.name,
                "backend": dna[0].backend,
                "history": history,
                "ready": history >= FEWEST_TRIPS,
                "trips": [{"trip": name, "outcome": outcome} for name, outcome in rows],
                **data.facts(),
            }
        )
        return
    print_table(["trip", "outcome"], rows)
    lacking = f"; not enough trips to classify, which takes {FEWEST_TRIPS}" * (
        history < FEWEST_TRIPS
    )
    click.echo(f"Trips in {profile.path}: {history}{lacking}.")
