from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...errors import MissingExtraError
from ..options.common import seed_option
from ..options.paths import OutputFolder
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...evaluation.scoring import Evaluation

_KINDS = ("spiking", "spiking-nengo-dl")
_VENDORS = ("lava", "nengo-loihi")
_FILES = ("model.npz", "raster.png", "timeline.png", "dna.html")
_COMPARED_STEPS = 1200
_DRAWN_STEPS = 600
_DEMO_FLEET = {"drivers": 24, "trips": 8, "minutes": 8}


@click.command("demo")
@click.option("--out", type=OutputFolder(*_FILES), default="neurohdc-demo", show_default=True)
@seed_option
@json_option
def command(out: Path, seed: int, as_json: bool) -> None:
    """Train, compile, run on every backend and draw, on synthetic driving."""
    from ...data.synthetic import synthetic_trips
    from ...evaluation.scoring import evaluate
    from ...models.recipe import Recipe

    trips = synthetic_trips(drivers=8, seed=seed)
    unseen = [trip for trip in trips if trip.driver == trips[-1].driver]
    evaluations, left_out = [], []
    for kind in _KINDS:
        try:
            with progress_bar(f"Training {kind}"):
                recipe = Recipe(kind, seed=seed)
                evaluations.append(evaluate(trips[: -len(unseen)], recipe, test=unseen))
        except MissingExtraError as error:
            left_out.append(f"Not shown: {kind}, since {error}")
    files = _write_files(evaluations[0], out)
    dna = demo_dna(out, seed)
    result = {
        "synthetic": True,
        "models": [_describe(evaluation) for evaluation in evaluations],
        "left_out": left_out,
        "dna": dna,
        "files": [str(path) for path in (*files, dna["file"])],
    }
    (print_json if as_json else _print)(result)


def demo_dna(out: Path, seed: int) -> dict[str, Any]:
    """Train on a small synthetic fleet, test unseen users, and write ``out/dna.html``."""
    from ...data.synthetic import synthetic_fleet
    from ...dna.features import MOTION
    from ...dna.recipe import DnaRecipe
    from ...evaluation.dna.passenger import evaluate_passengers
    from ...report.dna import dna_report
    from ...report.dna_tables import headline

    with progress_bar("Driver DNA"):
        fleet = list(synthetic_fleet(**_DEMO_FLEET, seed=seed, channels=MOTION))
        evaluation = evaluate_passengers(fleet, DnaRecipe(seed=seed), folds=1)
        dna_report(evaluation).save(out / "dna.html")
    summary = evaluation.summary()
    scores = {key: summary[key] for key in ("users", "auc", "precision", "recall", "accuracy")}
    return scores | {"text": f"Driver DNA, {headline(summary)}", "file": str(out / "dna.html")}


def _describe(evaluation: Evaluation) -> dict[str, Any]:
    """A model's scores, and how each vendor's simulator compares with ours on it."""
    from ...backends import get_backend
    from ...evaluation.verification import verify

    fold = evaluation.folds[0]
    network = fold.model.network
    spikes = network.encode(fold.prediction.cut.windows)[0].cut(0, _COMPARED_STEPS)
    backends: list[dict[str, Any]] = []
    for name in _VENDORS:
        try:
            backend = get_backend(name)
        except MissingExtraError as error:
            backends.append({"backend": name, "missing": str(error)})
            continue
        with progress_bar(f"Running on {name}") as progress:
            run = verify(network.graph(backend.targets[0]), spikes, backend, progress)
        backends.append(run.summary())
    return evaluation.summary() | {"backends": backends}


def _write_files(evaluation: Evaluation, out: Path) -> list[Path]:
    from ...backends import get_backend
    from ...report.figures import raster_figure, save_figure, timeline_figure

    model, prediction = evaluation.folds[0].model, evaluation.folds[0].prediction
    graph = model.network.graph()
    spikes = model.network.encode(prediction.cut.windows)[0].cut(0, _DRAWN_STEPS)
    spiking = [layer.name for layer in graph.layers if layer.output == "spikes"]
    rasters = [spikes.to_raster(), *get_backend().run(graph, spikes, spiking).outputs]
    figures = {
        "raster.png": raster_figure(
            dict(zip(["input", *spiking], rasters, strict=True)),
            model.framing.rate,
            "Spikes during one minute of synthetic driving",
        ),
        "timeline.png": timeline_figure(prediction, "Style of an unseen driver (synthetic)"),
    }
    model.save(out / "model.npz")
    for name, figure in figures.items():
        save_figure(figure, out / name)
    return [out / name for name in ("model.npz", *figures)]


def _print(result: dict[str, Any]) -> None:
    click.echo("Synthetic driving: trained on seven drivers, tested on an eighth.")
    for model in result["models"]:
        click.echo(
            "\n{kind}: F1 {f1:.3f}, {trips_right} of {trips} trips right, {synops_per_second:,.0f} "
            "synaptic operations per second, on the fast backend".format(**model)
        )
        if ran := [run for run in model["backends"] if "missing" not in run]:
            keys = ("spikes", "mismatches", "steps_per_second", "fast_steps_per_second")
            print_table(
                ["simulator", "target", "spikes", "differ from fast", "steps/s (measured)", "fast"],
                ([run["backend"], run["target"], *(f"{run[k]:,.0f}" for k in keys)] for run in ran),
            )
        for run in model["backends"]:
            if "missing" in run:
                click.echo(f"Not run on {run['backend']}: {run['missing']}")
    for paragraph in (*result["left_out"], result["dna"]["text"]):
        click.echo(f"\n{paragraph}")
    click.echo(f"\nWrote {', '.join(result['files'])}")
