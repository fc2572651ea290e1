"""The energy benchmark: train, count and time each model, then apply the costs."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ...backends import Progress, no_progress
from ...backends.measurement import Measurement
from ...data.trip import Trip
from ...errors import InputError, MissingExtraError
from ...evaluation.energy import Loihi, chip_events, constants, modelled_costs, rates
from ...evaluation.scoring import evaluate
from ...evaluation.splits import make_folds, strictest_split
from ...evaluation.work_counts import OPERATIONS, TARGET, count_work
from ...models.recipe import labelled_windows
from ...models.records import Records, StoredRecipe, machine, trips_digest
from ...models.style import StyleModel
from ...storage import State, digest
from .checks import check_energy_model, unexplained_step_joules
from .plan import OURS, Entry, Preset
from .timing import time_model


@dataclass(frozen=True, eq=False)
class Scored:
    """An entry's ``record`` of scores and counts, with its first fold's model and test trips."""

    entry: Entry
    record: State
    model: StyleModel
    trips: list[Trip]


def score_entries(
    trips: Sequence[Trip],
    entries: Sequence[Entry],
    cache: Path,
    train: bool = True,
    progress: Progress = no_progress,
) -> tuple[list[Scored], list[State]]:
    """The entries that were scored on the strictest split, and those left out, with the reason.

    Each model and each record is kept in ``cache`` as soon as it is done, and never made twice.
    """
    for trip in trips:
        if trip.is_case:
            raise InputError(f"{trip.name}: is a separate case; this benchmark needs recordings")
    # Trips that some entry cannot use are refused now, and not after hours of training.
    for framing in {entry.recipe.framing(trips) for entry in entries}:
        labelled_windows(framing, trips)

    scored, left_out = [], []
    for done, entry in enumerate(entries):
        progress(done, len(entries))
        try:
            outcome = _score(trips, entry, cache, train) or "it has not been trained"
        except MissingExtraError as error:
            outcome = str(error)
        if isinstance(outcome, Scored):
            scored.append(outcome)
        else:
            left_out.append({"name": entry.name, "window": entry.recipe.window, "reason": outcome})
    if not scored:
        raise InputError(f"no model could be run; {left_out[0]['name']}: {left_out[0]['reason']}")
    return scored, left_out


def _score(trips: Sequence[Trip], entry: Entry, cache: Path, train: bool) -> Scored | None:
    recipe = StoredRecipe(**asdict(entry.recipe), folder=cache)
    framing = recipe.framing(trips)
    cut = labelled_windows(framing, trips)
    folds = make_folds(cut, strictest_split(cut), recipe.seed)
    paths = [recipe.path(framing, cut[fold.train]) for fold in folds]

    def measure() -> State:
        evaluation = evaluate(trips, recipe, target=TARGET)
        return {"scores": evaluation.summary(), "counts": count_work(evaluation.folds)}

    trained = all(path.exists() for path in paths)
    if not (trained or train):
        return None
    fresh = None if trained else measure()
    # Keyed by the models' content, so that a record cannot outlive a model that is trained anew.
    models = [digest(path.read_bytes()) for path in paths]
    key = {"benchmark": "energy", "trips": trips_digest(trips), "models": models}
    test_trips = [trips[index] for index in sorted(set(cut.trip[folds[0].test]))]
    record = Records(cache / "records").get(key, lambda: fresh or measure())
    return Scored(entry, record, StyleModel.load(paths[0]), test_trips)


def time_entries(
    scored: Sequence[Scored], preset: Preset, progress: Progress = no_progress
) -> list[State | None]:
    """Measure all but the swept entries, in one go and never from a cache, so that they compare."""
    timings: list[State | None] = []
    for done, one in enumerate(scored):
        progress(done, len(scored))
        settings = TARGET, preset.latency_calls, preset.replay_seconds
        timings.append(None if one.entry.swept else time_model(one.model, one.trips, *settings))
    return timings


def collect_results(
    trips: Sequence[Trip],
    preset: Preset,
    scored: Sequence[Scored],
    timings: Sequence[State | None],
    left_out: list[State],
    measurements: Sequence[Measurement] = (),
) -> State:
    """All results as plain data. ``counts`` are counted, and ``measured`` is from this machine."""
    models = [_describe(*pair) for pair in zip(scored, timings, strict=True)]
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else None
    return {
        "format": "neurohdc energy benchmark",
        "version": 1,
        "preset": preset.name,
        "synthetic": any(trip.synthetic for trip in trips),
        "trips": len(trips),
        "drivers": len({trip.driver for trip in trips if trip.driver}),
        "split": models[0]["scores"]["split"],
        "seed": scored[0].entry.recipe.seed,
        "target": TARGET,
        "machine": machine("tensorflow", "nengo-dl") | {"load_average": load},
        "ratios": compare(models),
        "models": models,
        "left_out": left_out,
        "deployed_runs": list(map(asdict, measurements)),
        "model_checks": check_energy_model(),
        "constants": constants(),
    }


def _describe(one: Scored, timing: State | None) -> State:
    recipe, counts = one.entry.recipe, one.record["counts"]
    return {
        "name": one.entry.name,
        "kind": recipe.kind,
        "window": recipe.window,
        "hop": one.model.framing.hop,
        "sensors": recipe.sensors,
        "inputs": len(one.model.framing.features),
        "params": dict(recipe.params),
        "swept": one.entry.swept,
        "scores": one.record["scores"],
        "counts": counts | rates({name: counts[name] for name in OPERATIONS}, counts),
        "modelled": modelled_costs(counts),
        "measured": timing,
    }


def compare(models: Sequence[State]) -> list[State]:
    """Each other model's energy for a second of driving, over that of `OURS` at the same window.

    `OURS` is on Loihi, and so is any other spiking model; a rate network is on each processor.
    ``network`` and ``with_host`` are dynamic energy, and ``replayed`` and ``real_time`` add
    static energy. For ``same_device``, `OURS` runs where the other does, the host's share included.
    """
    ours = {model["window"]: model for model in models if model["name"] == OURS}
    ratios = []
    for other in sorted(models, key=lambda model: model["window"]):
        base = ours.get(other["window"])
        if base is None or base is other or other["swept"]:
            continue
        spiking = "loihi" in other["modelled"]
        for device in ["loihi"] if spiking else other["modelled"]:
            own, theirs = _scopes(base, "loihi"), _scopes(other, device)
            ratios.append(
                {"name": other["name"], "window": other["window"], "device": device}
                | {"f1": other["scores"]["f1"], "our_f1": base["scores"]["f1"]}
                | {scope: theirs[scope] / own[scope] for scope in own if scope in theirs}
                | {"same_device": theirs["with_host"] / _scopes(base, device)["with_host"]}
            )
    return ratios


def _scopes(model: State, device: str) -> dict[str, float]:
    cost, counts = model["modelled"][device]["per_second"], model["counts"]
    scopes = {
        "network": cost["network_joules"],
        "with_host": cost["dynamic_joules"],
        "replayed": cost["dynamic_joules"] + cost["static_replay_joules"],
        "real_time": cost["dynamic_joules"] + cost["static_real_time_joules"],
    }
    if device == "loihi":
        fitted = Loihi.fitted().joules(chip_events(counts))
        overhead = unexplained_step_joules() * counts["steps"]
        scopes["network_fitted_constants"] = fitted / counts["seconds"]
        scopes["network_with_step_overhead"] = scopes["network"] + overhead / counts["seconds"]
    return scopes
