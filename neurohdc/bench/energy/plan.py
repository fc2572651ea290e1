"""Which models the energy benchmark compares."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...data.conditioning import needed_channels
from ...data.sensors import SENSOR_SETS
from ...data.trip import Trip
from ...errors import InputError
from ...models.kinds import KINDS
from ...models.recipe import Recipe
from ...storage import State

OURS = "spiking"
OUR_KINDS = (OURS, "spiking-nengo-dl", "spiking-slayer", "rate-hdc")
PAPER_KINDS = ("hdc-snn", "hdc-ann", "lstm")

_SWEPT_KINDS = (OURS, "rate-hdc")


@dataclass(frozen=True)
class Preset:
    """How much to train and to time. ``params`` holds the settings of each kind."""

    name: str
    sizes: tuple[int, ...]
    params: dict[str, State]
    latency_calls: int
    replay_seconds: float


# The paper's kinds keep their full size in both. They train for less long than in the paper,
# which bears on their F1 and little on their operations.
FULL = Preset(
    "full",
    sizes=(32, 64, 128, 256, 512, 1024, 2048),
    params={
        "hdc-snn": {"epochs": 40},
        "hdc-ann": {"epochs": 200, "batch_size": 750, "learning_rate": 0.007, "anneal": True},
        "lstm": {"epochs": 3},
    },
    latency_calls=300,
    replay_seconds=0.5,
)
QUICK = Preset(
    "quick",
    sizes=(64, 256),
    params={
        "spiking-nengo-dl": {"updates": 100},
        "spiking-slayer": {"updates": 20},
        "hdc-snn": {"epochs": 3},
        "hdc-ann": {"epochs": 20},
        "lstm": {"epochs": 1},
    },
    latency_calls=20,
    replay_seconds=0.05,
)


@dataclass(frozen=True)
class Entry:
    """One model. A ``swept`` one is there to draw the frontier over network sizes."""

    name: str
    recipe: Recipe
    swept: bool = False


def plan(
    trips: Sequence[Trip],
    preset: Preset,
    kinds: Sequence[str] = (),
    window: float | None = None,
    seed: int = 0,
) -> list[Entry]:
    """Every kind, or those in ``kinds``, at ``window`` or else at the paper's window.

    Without a ``window``, the full preset also runs our kinds at their own. Where the trips have
    the paper's nine channels the paper's kinds get those, and so does a second `OURS`, so that
    the effect of the inputs can be told from that of the model.
    """
    for kind in kinds:
        if kind not in OUR_KINDS + PAPER_KINDS:
            choices = ", ".join(OUR_KINDS + PAPER_KINDS)
            raise InputError(f"this benchmark has no kind {kind!r}; choose from {choices}")
    shared = KINDS[PAPER_KINDS[0]].window if window is None else window
    windows = [shared, KINDS[OURS].window] if window is None and preset is FULL else [shared]
    channels = set(needed_channels(SENSOR_SETS["paper"]))
    paper = "paper" if all(channels <= set(trip.channels) for trip in trips) else None

    def recipe(kind: str, span: float, sensors: str | None = None, **params: int) -> Recipe:
        return Recipe(kind, sensors, span, seed=seed, params=preset.params.get(kind, {}) | params)

    entries = [Entry(kind, recipe(kind, span)) for span in windows for kind in OUR_KINDS]
    if paper:
        entries.append(Entry(f"{OURS}, paper's inputs", recipe(OURS, shared, paper)))
    entries += [Entry(kind, recipe(kind, shared, paper)) for kind in PAPER_KINDS]
    entries += [
        Entry(f"{kind} {size}", recipe(kind, span, n_neurons=size), swept=True)
        for span in windows
        for kind in _SWEPT_KINDS
        for size in preset.sizes
    ]
    return [entry for entry in entries if not kinds or entry.recipe.kind in kinds]
