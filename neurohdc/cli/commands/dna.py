from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...report.formats import origin
from ..options.backend import backend_options, target_option
from ..options.common import FILE, seed_option
from ..options.data import Data, data_options
from ..options.dna import (
    dna_model_option,
    dna_recipe_options,
    profile_options,
    rule_option,
    written_profile_options,
)
from ..options.jobs import jobs_options
from ..options.paths import OUTPUT
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...backends import Backend
    from ...data.trip import Trip
    from ...dna.model import DnaModel, TripDna
    from ...dna.profile import Profile
    from ...dna.recipe import DnaRecipe
    from ...parallel import Workers

_VALUES_SHOWN = 5


@click.group("dna")
def command() -> None:
    """Embed how someone drives, and tell their own trips from those as a passenger."""


@command.command()
@data_options
@click.option("--out", type=OUTPUT, required=True, help="The model file to write.")
@dna_recipe_options
@json_option
def train(data: Data, out: Path, recipe: DnaRecipe, as_json: bool) -> None:
    """Fit an embedder and a background model to trips whose drivers are known.

    It uses longitudinal and lateral acceleration and yaw rate, or all of --channels.
    """
    from ...dna.segments import without_parked
    from ...report.dna_tables import channel_remark

    read = data.read()
    trips = without_parked(read)
    with progress_bar("Training") as progress:
        model = _for_channels(recipe, data).train(trips, progress)
    model.save(out)
    result = {
        "model": str(out),
        "kind": model.kind,
        "embedder": model.name,
        "drivers": len({trip.driver for trip in trips}),
        "trips": len(trips),
        "trips_too_short": len(read) - len(trips),
        "channels": model.framing.channels,
        "rate": model.framing.rate,
        "components": len(model.background.mixture.weights),
        "synthetic": model.synthetic,
    }
    if as_json:
        print_json(result | data.facts())
        return
    click.echo(
        "Trained {embedder} on {trips} {origin} trips by {drivers} drivers; components in the "
        "background model: {components}.".format(**result, origin=origin(model.synthetic))
    )
    click.echo(channel_remark(model.framing.channels, model.framing.rate))
    if result["trips_too_short"]:
        click.echo(f"Trips left out, with too little driving: {result['trips_too_short']}.")
    click.echo(f"Wrote {out}")


@command.command()
@data_options
@dna_model_option
@click.option("--out", type=OUTPUT, required=True, help="The model file to write.")
@seed_option
@json_option
def background(data: Data, model_path: Path, out: Path, seed: int, as_json: bool) -> None:
    """Fit a model's background to your own fleet, from unlabelled trips by several people.

    The embedder stays as it is, so its profiles work with the new file.
    """
    from ...backends import get_backend
    from ...dna.model import DnaModel

    model, trips = DnaModel.load(model_path), data.read()
    dna = _embed(model, trips, get_backend(), None)
    model.with_background(trips, seed, dna).save(out)
    used = sum(each.is_long_enough for each in dna)
    result = {"model": str(out), "embedder": model.name, "trips": used}
    if as_json:
        print_json(result | {"trips_too_short": len(trips) - used} | data.facts())
        return
    click.echo(f"Fitted the background of {model.name} to {used} of {len(trips)} trips.")
    click.echo(f"Wrote {out}")


@command.command()
@data_options
@dna_model_option
@click.option("--out", type=OUTPUT, metavar="FILE.csv", help="Write a row for each segment.")
@backend_options
@target_option
@json_option
def embed(
    data: Data,
    model_path: Path,
    out: Path | None,
    backend: Backend,
    target: str | None,
    as_json: bool,
) -> None:
    """Give 50 values for each 4-minute segment."""
    from ...dna.model import DnaModel
    from ...report.dna_tables import segments, write_dna_csv

    model, trips = DnaModel.load(model_path), data.read(keep_repeats=True)
    dna = _embed(model, trips, backend, target)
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
    from ...dna.profile import TOO_SHORT

    if not len(dna.values):
        return TOO_SHORT
    return " ".join(f"{value:+.2f}" for value in dna.values.mean(axis=0)[:_VALUES_SHOWN])


@command.command()
@data_options
@written_profile_options
@backend_options
@target_option
@json_option
def enroll(
    data: Data, profile: Profile, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Add a user's trips to their profile. They need no labels, but most must be as driver."""
    from ...dna.detectors.detection import FEWEST_TRIPS

    trips = data.read(keep_repeats=True)
    dna = _embed(profile.model, trips, backend, target)
    rows = list(zip((trip.name for trip in trips), profile.enroll(trips, dna), strict=True))
    history = len(profile.trip_names())
    if as_json:
        result = {"user": profile.user, "profile": str(profile.path), "history": history}
        result |= {"embedder": profile.model.name, "backend": dna[0].backend}
        listed = [{"trip": name, "outcome": outcome} for name, outcome in rows]
        print_json(result | {"ready": history >= FEWEST_TRIPS, "trips": listed} | data.facts())
        return
    print_table(["trip", "outcome"], rows)
    lacking = f"; not enough trips to classify, which takes {FEWEST_TRIPS}" * (
        history < FEWEST_TRIPS
    )
    click.echo(f"Trips in {profile.path}: {history}{lacking}.")


@command.command()
@data_options
@profile_options
@rule_option
@backend_options
@target_option
@json_option
def classify(
    data: Data, profile: Profile, rule: str, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Tell whether the user drove each trip. The profile is not changed."""
    from ...dna.detectors.detection import detectors_of

    history, trips = len(profile.trip_names()), data.read(keep_repeats=True)
    dna = _embed(profile.model, trips, backend, target)
    verdicts = profile.classify(trips, rule, dna)
    if as_json:
        result = {"user": profile.user, "history": history, "rule": rule}
        result |= {"backend": dna[0].backend, "synthetic": profile.model.synthetic}
        print_json(result | {"trips": [asdict(each) for each in verdicts]} | data.facts())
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
    _advise(each.role for each in verdicts)


@command.command()
@data_options
@profile_options
@click.option(
    "--style-model",
    type=FILE,
    help="A file written by `train`.  [default: a packaged model, for non-commercial use]",
)
@rule_option
@json_option
def summary(
    data: Data, profile: Profile, style_model: Path | None, rule: str, as_json: bool
) -> None:
    """Give a user's shares of each style, without their trips as a passenger."""
    from ...evaluation.dna_summary import summarise_user
    from ...models.style import StyleModel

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
    _advise(each["reason"] for each in summary["undecided_trips"])
    if summary["synthetic"]:
        click.echo("The trips or a model's training data are synthetic.")
    if summary["licence"]:
        click.echo(summary["licence"])


@command.command()
@data_options
@click.option(
    "--task",
    type=click.Choice(["passenger", "identify"]),
    default="passenger",
    show_default=True,
    help="Passenger trips of unseen users, or the driver of unseen trips.",
)
@click.option("--folds", type=click.IntRange(1), metavar="N", help="Run only the first N folds.")
@click.option("--report", type=OUTPUT, metavar="FILE.html", help="Write a page with pictures.")
@dna_recipe_options
@jobs_options
@json_option
def evaluate(
    data: Data,
    task: str,
    folds: int | None,
    report: Path | None,
    recipe: DnaRecipe,
    workers: Workers,
    as_json: bool,
) -> None:
    """Train, and score on users or trips that the embedder has not seen.

    It uses longitudinal and lateral acceleration and yaw rate, or all of --channels.
    """
    from ...evaluation.dna.identify import evaluate_identification
    from ...evaluation.dna.passenger import evaluate_passengers
    from ...report import dna_tables as tables

    trips = data.read()
    run: Any = evaluate_passengers if task == "passenger" else evaluate_identification
    with progress_bar("Folds") as progress:
        evaluation = run(trips, _for_channels(recipe, data), folds, workers.map, progress)
    if report:
        from ...report.dna import dna_report

        page = dna_report(evaluation)
        page.reading(data.summary.lines())
        page.save(report)
    summary = evaluation.summary()
    if as_json:
        print_json(summary | data.facts())
        return
    print_table(*tables.score_table(summary))
    click.echo("\n".join(["", tables.headline(summary), *tables.remarks(summary)]))
    if report:
        click.echo(f"Wrote {report}")


def _advise(roles: Iterable[str]) -> None:
    from ...dna.profile import CANNOT_TELL

    if CANNOT_TELL in roles:
        click.echo(
            "With this model, the profile cannot tell its user from other people. Fit the model to "
            "your fleet: `dna background` takes unlabelled trips by several people, and `dna train`"
            ", which does better, takes trips whose drivers are known."
        )


def _for_channels(recipe: DnaRecipe, data: Data) -> DnaRecipe:
    """Channels that the user has named are all used. Otherwise only motion is."""
    return replace(recipe, every_channel="channels" in data.options)


def _embed(
    model: DnaModel, trips: Sequence[Trip], backend: Backend, target: str | None
) -> list[TripDna]:
    with progress_bar("Embedding") as progress:
        return model.embed(trips, backend, target, progress)
