"""How far the layers of an integer graph depart from the float network, and why."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .network import FloatNetwork

Activity = dict[str, np.ndarray]
"""By name, shaped (cases, steps, elements)."""

CAUSES = ("delay", "leaks", "overflow", "rounding")
_LEGEND = """\
departure: the share of both networks' spikes that the other lacks at that step; for a layer
that does not fire, the error of its value over its size. Each cause is the departure that it
adds to those on its left, in that layer or before it.
delay: feedback that arrives late. leaks: rounded or shared time constants. overflow: full
registers. rounding: integer weights, inputs and states."""
_RESET_LEGEND = """
reset: the file does not say how neurons reset. If they subtract the threshold, the float
network itself departs by this much; give the reset to settle it."""


@dataclass(frozen=True)
class LayerDeparture:
    """Shares from 0 to 1, as `FloatComparison` prints them. The causes need not add up.

    Attributes
    ----------
    float_spikes, integer_spikes
        None for a layer that does not fire.
    reset
        None if the kind of reset was given.
    """

    name: str
    neurons: int
    float_spikes: int | None
    integer_spikes: int | None
    departure: float
    delay: float
    leaks: float
    overflow: float
    rounding: float
    reset: float | None

    @property
    def cause(self) -> str | None:
        """The largest of `CAUSES`, if the layer departs at all."""
        return max(CAUSES, key=lambda name: getattr(self, name)) if self.departure else None


@dataclass(frozen=True)
class FloatComparison:
    """The integer graph against the float network, on the same input.

    Attributes
    ----------
    same_class
        The share of cases in which the same element of the first output has the largest sum.
    classes
        How many different elements win in the float network. With one, `same_class` says little.
    """

    layers: tuple[LayerDeparture, ...]
    cases: int
    steps: int
    same_class: float
    classes: int

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        return asdict(self) | {"layers": [asdict(x) | {"cause": x.cause} for x in self.layers]}

    def __str__(self) -> str:
        doubted = any(layer.reset is not None for layer in self.layers)
        shares = ["departure", *CAUSES, *["reset"] * doubted]
        rows = [["layer", "neurons", "float spikes", "integer spikes", *shares]]
        for layer in self.layers:
            counts = layer.neurons, layer.float_spikes, layer.integer_spikes
            cells = ["-" if count is None else f"{count:,}" for count in counts]
            rows.append([layer.name, *cells, *(f"{getattr(layer, x):.2%}" for x in shares)])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
        verdict = (
            f"Same class in {round(self.same_class * self.cases):,} of {self.cases:,} cases of "
            f"{self.steps:,} steps; different classes that win: {self.classes}."
        )
        return "\n".join([*lines, verdict, "", _LEGEND + _RESET_LEGEND * doubted])


def compare(
    network: FloatNetwork,
    changed: dict[str, FloatNetwork],
    other_reset: FloatNetwork | None,
    run_graph: Callable[[Activity], Activity],
    batches: Iterable[Activity],
) -> FloatComparison:
    """``changed`` has, by cause, the float network with that cause and the earlier ones in it."""
    names = [each.name for each in network.populations]
    sums: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(3))

    def tally(column: str, before: Activity, after: Activity) -> None:
        for name in names:
            sums[name, column] += _sizes(before[name], after[name])

    winners, output = [], next(iter(network.outputs.values()))
    for inputs in batches:
        exact = latest = network.run(inputs)
        for cause, variant in changed.items():
            tally(cause, latest, latest := variant.run(inputs))
        if other_reset is not None:
            tally("reset", exact, other_reset.run(inputs))
        integer = run_graph(inputs)
        tally("rounding", latest, integer)
        tally("departure", exact, integer)
        winners.append([each[output].sum(axis=1).argmax(axis=1) for each in (exact, integer)])

    def share(name: str, column: str) -> float:
        apart, *sizes = sums[name, column]
        return float(apart / (sum(sizes) or 1))

    layers = []
    for each in network.populations:
        fires = each.threshold is not None
        first, second = (int(n) if fires else None for n in sums[each.name, "departure"][1:])
        shares = {column: share(each.name, column) for column in ("departure", *CAUSES)}
        reset = None if other_reset is None else share(each.name, "reset")
        layers.append(LayerDeparture(each.name, each.size, first, second, reset=reset, **shares))
    theirs, ours = np.concatenate(winners, axis=1)
    steps, same = exact[output].shape[1], float(np.mean(theirs == ours))
    return FloatComparison(tuple(layers), len(ours), steps, same, len(set(theirs)))


def _sizes(first: np.ndarray, second: np.ndarray) -> list[float]:
    """That of the difference, and of each."""
    if first.dtype == second.dtype == bool:
        return [np.count_nonzero(each) for each in (first != second, first, second)]
    return [np.abs(x).sum() for x in (first.astype(float) - second, first, second)]
