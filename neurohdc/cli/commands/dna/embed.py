from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...options.backend import backend_options, target_option
from ...options.data import Data, data_options
from ...options.paths import OUTPUT
from ...output import json_option, print_json, print_table
from ._shared import dna_model_option, embed

if TYPE_CHECKING:
    from ....backends import Backend
    from ....dna.model import TripDna

_VALUES_SHOWN = 5


@click.command("embed")
@data_options
@dna_model_option
@click.option("--out", type=OUTPUT, metavar="FILE.csv", help="Write a row for each segment.")
@backend_options
@target_option
@json_option
def command(
    data: Data,
    model_path: Path,
    out: Path | None,
    backend: Backend,
    target: str | None,
    as_json: bool,
) -> None:
    """Give 50 values for each 4-minute segment."""
    from ....dna.model import DnaModel
    from ....report.dna_tables import segments, write_dna_csv

    model, trips = DnaModel.load(model_path), data.read(keep_repeats=True)
    dna = embed(model, trips, backend, target)
    if out:
        write_dna_csv(out, trips, dna)
    pairs = list(zip(trips, dna, strict=True))
    if as_json:
        listed = [{"trip": trip.name, "segments": segments(each)} for trip, each in pairs]
        facts = {"embedder": model.name, "backend": dna[0].backend, "synthetic": model.synthetic}
        print_json(facts | {"trips": listed} | data.facts())
        return
    print_table(
        ["trip", "segments", "mean DNA begins"],
        ([trip.name, len(each.values), _beginning(each)] for trip, each in pairs),
    )
    click.echo(f"Embedder {model.name}, on the {dna[0].backend} backend.")
    click.echo(f"Wrote {out}" if out else "For all the values, use --out or --json.")


def _beginning(dna: TripDna) -> str:
    from ....dna.profile import TOO_SHORT

    if not len(dna.values):
        return TOO_SHORT
    return " ".join(f"{value:+.2f}" for value in dna.values.mean(axis=0)[:_VALUES_SHOWN])
