"""The cells of the paper benchmark's tables, and how much training each preset gives them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...storage import State
from .published import HIDDEN, ROADS, TABLE_1, TABLE_2, TABLE_3
from .trials import BLOCKS, TENSORFLOW_KINDS, Trial

STANDARDISATIONS = {"per trip": True, "over all trips": False}
SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
TODAYS_KINDS = ("spiking", "lightgbm", "minirocket")

_AS_PUBLISHED = {"dim": 2048, "scale": 6, "hidden": 40}
_ATTEMPTS = (
    ("hdc-ann", "real and imaginary parts", {"output": "complex"}),
    ("hdc-ann", "s = 48", {"scale": 48}),
    ("hdc-ann", "fractional time", {"time": "power"}),
    ("hdc-ann", "no time", {"time": "none"}),
    ("hdc-snn", "no time", {"time": "none"}),
)


@dataclass(frozen=True)
class PaperPreset:
    """How much to train. Settings are by kind, and ``ann`` stands for every kind with that head.

    Attributes
    ----------
    seeds, costly_seeds
        Runs of each ANN in Tables I and II, and of all else that is trained by gradient.
    params, driver_params
        Settings in place of the estimators' defaults; the second go on top for unseen drivers,
        which Table II has too.
    headline_params
        They replace ``params`` in Table I for the full set, at the paper's D.
    sparse
        Run a few cells of each table only.
    """

    name: str
    seeds: int
    costly_seeds: int
    params: dict[str, State]
    driver_params: dict[str, State] = field(default_factory=dict)
    headline_params: dict[str, State] = field(default_factory=dict)
    sparse: bool = False


_ANNEALED = {"batch_size": 750, "learning_rate": 0.007, "anneal": True}
_PUBLISHED_LSTM = {
    "epochs": 2000,
    "batch_size": 1500,
    "learning_rate": 0.0025,
    "anneal": False,
    "weight_decay": 0.0015,
}

PRESETS = {
    "quick": PaperPreset(
        "quick",
        seeds=1,
        costly_seeds=1,
        params={
            "ann": {"epochs": 10, **_ANNEALED},
            "hdc-snn": {"epochs": 2, "hidden": 100},
            "lstm": {"epochs": 1, "units": 16},
            "lightgbm": {"n_estimators": 20},
            "minirocket": {"n_kernels": 84, "n_jobs": 1},
        },
        sparse=True,
    ),
    "short": PaperPreset(
        "short",
        seeds=3,
        costly_seeds=1,
        params={
            "ann": {"epochs": 200, **_ANNEALED},
            "hdc-snn": {"epochs": 40},
            "lstm": {"epochs": 6},
            "minirocket": {"n_kernels": 1680, "n_jobs": 1},
        },
        driver_params={"lstm": {"epochs": 3}},
        headline_params={"hdc-ann": {}, "hdc-snn": {}, "lstm": {"epochs": 30}},
    ),
    "full": PaperPreset("full", seeds=10, costly_seeds=10, params={"lstm": _PUBLISHED_LSTM}),
}


@dataclass(frozen=True)
class Cell:
    """One F1 in a table: the mean of ``trial`` over the first ``seeds`` seeds."""

    table: str
    row: str
    column: str
    trial: Trial
    published: float | None = None
    seeds: int = 1

    @property
    def trials(self) -> list[Trial]:
        return [replace(self.trial, seed=seed) for seed in range(self.seeds)]


def plan(preset: PaperPreset) -> list[Cell]:
    """Every cell, in the order of the report."""
    tables = (_table_1, _attempts, _shuffled, _drivers, _table_2, _table_3, _figure_6)
    cells = [cell for table in tables for cell in table(preset)]
    if preset.sparse:
        cells = list(filter(_is_worth_a_smoke_test, cells))
    return [replace(cell, seeds=_seeds(preset, cell)) for cell in cells]


def _trial(preset: PaperPreset, kind: str, own: State | None = None, **protocol: Any) -> Trial:
    params = dict(preset.params.get("ann" if kind.endswith("-ann") else kind, {}))
    if protocol.get("split", "random") != "random":
        params |= preset.driver_params.get(kind, {})
    # Settings at their defaults are left out, so that equal trials are run once.
    params |= {k: v for k, v in (own or {}).items() if v not in (None, _AS_PUBLISHED.get(k))}
    return Trial(kind, params, **protocol)


def _name(kind: str, dim: int | None) -> str:
    return f"{kind}, D = {dim}" if dim else kind


def _table_1(preset: PaperPreset) -> Iterator[Cell]:
    for standardised, per_trip in STANDARDISATIONS.items():
        for (kind, dim), scores in TABLE_1.items():
            for roads, published in zip(ROADS, scores, strict=True):
                trial = _trial(preset, kind, {"dim": dim}, roads=roads, per_trip=per_trip)
                if kind in preset.headline_params and roads == "full" and "dim" not in trial.params:
                    trial = replace(trial, params=preset.headline_params[kind])
                yield Cell(f"I, {standardised}", _name(kind, dim), roads, trial, published)


def _attempts(preset: PaperPreset) -> Iterator[Cell]:
    for kind, change, own in _ATTEMPTS:
        for standardised, per_trip in STANDARDISATIONS.items():
            trial = _trial(preset, kind, own, per_trip=per_trip)
            yield Cell("attempts", f"{kind}, {change}", standardised, trial)


def _shuffled(preset: PaperPreset) -> Iterator[Cell]:
    for standardised, per_trip in STANDARDISATIONS.items():
        for shuffled, labels in ((False, "true labels"), (True, "shuffled labels")):
            for split, column in (("random", "random split"), ("driver", "unseen drivers")):
                trial = _trial(preset, "hdc-ann", split=split, per_trip=per_trip, shuffled=shuffled)
                yield Cell("shuffled", f"{standardised}, {labels}", column, trial)


def _drivers(preset: PaperPreset) -> Iterator[Cell]:
    unseen: State = {"split": "driver", "per_trip": False}
    for kind in TODAYS_KINDS:
        for sensors, channels in ((None, "conditioned channels"), ("phone", "phone alone")):
            for window in (6.4, 60.0):
                trial = _trial(preset, kind, sensors=sensors, window=window, **unseen)
                yield Cell("drivers", f"{kind}, {channels}", f"{window:g} s", trial)
    # Of each kind, the first that Table I lists.
    for kind, dim in reversed(dict(reversed(TABLE_1)).items()):
        yield Cell(
            "drivers", _name(kind, dim), "6.4 s", _trial(preset, kind, {"dim": dim}, **unseen)
        )


def _table_2(preset: PaperPreset) -> Iterator[Cell]:
    for (kind, dim), scores in TABLE_2.items():
        for block, published in zip(BLOCKS, scores, strict=True):
            trial = _trial(preset, kind, {"dim": dim}, split=block)
            yield Cell("II", _name(kind, dim), block, trial, published)


def _table_3(preset: PaperPreset) -> Iterator[Cell]:
    for (dim, scale), scores in TABLE_3.items():
        for hidden, published in zip(HIDDEN, scores, strict=True):
            trial = _trial(preset, "hdc-ann", {"dim": dim, "scale": scale, "hidden": hidden})
            yield Cell("III", f"D = {dim}, s = {scale}", str(hidden), trial, published)


def _figure_6(preset: PaperPreset) -> Iterator[Cell]:
    for kind in ("hdc-ann", "lstm"):
        for share in SHARES:
            yield Cell("figure 6", kind, f"{share:.0%}", _trial(preset, kind, share=share))


def _seeds(preset: PaperPreset, cell: Cell) -> int:
    if cell.trial.kind.endswith("-ann"):
        return preset.seeds if cell.published and cell.table != "III" else preset.costly_seeds
    return preset.costly_seeds if cell.trial.kind in TENSORFLOW_KINDS else 1


def _is_worth_a_smoke_test(cell: Cell) -> bool:
    trial = cell.trial
    if trial.kind in TENSORFLOW_KINDS:  # each costs seconds, however small
        return (cell.table, cell.column) == ("I, per trip", "full") and "dim" not in trial.params
    if trial.sensors == "phone":
        return False
    if cell.table == "III":
        return "scale" not in trial.params and int(cell.column) <= 40
    return trial.roads == "full" or trial.kind == "hdc-ann"
