"""The paper benchmark: run the trials that are not done yet, and gather the tables."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from ...backends import Progress, no_progress
from ...data.trip import Trip
from ...errors import InputError, MissingExtraError
from ...models.records import Records, machine, trips_digest
from ...parallel import Workers
from ...storage import State
from .plan import Cell, PaperPreset, plan
from .published import ROADS
from .trials import Trial, run_trial, trial_folds, trial_windows


def run_paper_benchmark(
    trips: Sequence[Trip],
    preset: PaperPreset,
    cache: Path,
    kinds: Sequence[str] = (),
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> State:
    """Every cell of every table, or those of ``kinds``, as plain data.

    Each trial is kept in ``cache`` when it is done, and never run twice. A kind whose package is
    not installed is left out, and named.
    """
    cells = _cells(trips, preset, kinds)
    records, digest = Records(cache / "records"), trips_digest(trips)
    trials = {_name(trial): trial for cell in cells for trial in cell.trials}
    keys = {name: _key(trips, digest, trial) for name, trial in trials.items()}
    done = {name: found for name, key in keys.items() if (found := records.find(key))}
    waiting = [name for name in trials if name not in done]
    left_out = {}
    progress(len(done), len(trials))
    outcomes = (workers or Workers()).map(partial(_attempt, trips, cache), map(trials.get, waiting))
    for count, (name, outcome) in enumerate(zip(waiting, outcomes, strict=True), len(done) + 1):
        if isinstance(outcome, str):
            left_out[trials[name].kind] = outcome
        else:
            done[name] = records.store(keys[name], outcome)
        progress(count, len(trials))

    finished = [cell for cell in cells if all(_name(trial) in done for trial in cell.trials)]
    if not finished:
        raise InputError(f"no model could be run: {'; '.join(left_out.values())}")
    return {
        "benchmark": "paper",
        "synthetic": any(trip.synthetic for trip in trips),
        "trips": len(trips),
        "drivers": len({trip.driver for trip in trips}),
        "trips_digest": digest,
        "preset": asdict(preset),
        "machine": machine("tensorflow", "nengo-dl", "aeon", "lightgbm"),
        "left_out": left_out,
        "cells": [_summary(cell, [done[_name(t)] for t in cell.trials]) for cell in finished],
    }


def _cells(trips: Sequence[Trip], preset: PaperPreset, kinds: Sequence[str]) -> list[Cell]:
    """The cells that these trips can fill. Unfit trips are refused now, not after hours."""
    cells = plan(preset)
    known = list(dict.fromkeys(cell.trial.kind for cell in cells))
    for kind in kinds:
        if kind not in known:
            raise InputError(f"this benchmark has no kind {kind!r}; choose from {', '.join(known)}")
    for trip in trips:
        if trip.label is None:
            raise InputError(f"{trip.name}: this benchmark needs one label for each trip")
    roads = {"full"} | {r for r in ROADS if len({t.label for t in trips if t.road == r}) > 1}
    cells = [c for c in cells if c.trial.roads in roads and c.trial.kind in (kinds or known)]
    for sensors, window in dict.fromkeys((c.trial.sensors, c.trial.window) for c in cells):
        trial = Trial("spiking", split="driver", per_trip=False, sensors=sensors, window=window)
        trial_folds(trial_windows(trips, trial)[1], trial)
    return cells


def _name(trial: Trial) -> str:
    return json.dumps(asdict(trial), sort_keys=True)


def _key(trips: Sequence[Trip], digest: str, trial: Trial) -> State:
    framing = trial.recipe.framing(trips).to_state()
    return {"benchmark": "paper", "trips": digest, "trial": asdict(trial), "framing": framing}


def _attempt(trips: Sequence[Trip], cache: Path, trial: Trial) -> State | str:
    try:
        return run_trial(trips, cache, trial)
    except MissingExtraError as error:
        return str(error)


def _summary(cell: Cell, runs: list[State]) -> State:
    """The means over the seeds, beside each seed's F1."""
    trial = {name: value for name, value in asdict(cell.trial).items() if name != "seed"}
    return {
        "table": cell.table,
        "row": cell.row,
        "column": cell.column,
        "published": cell.published,
        **{name: round(float(np.mean([run[name] for run in runs])), 4) for name in runs[0]},
        "f1_by_seed": [round(run["f1"], 4) for run in runs],
        "trial": trial,
    }
