"""Comparing two records of a layer, entry by entry. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graph import Graph, Layer, Probe

_MOST_DELAY = 4
_BYTES_AT_ONCE = 2**22


@dataclass(frozen=True)
class LayerComparison:
    """How the ``variable`` of the layer ``name`` differs from what was expected.

    ``spikes`` are the expected ones, and 0 for a current or a voltage. A mismatch is one neuron in
    one row that differs. ``delay`` is set when the first episode has the expected rows, only that
    many steps late (or early, below 0).
    """

    name: str
    variable: str
    spikes: int
    mismatches: int
    first_row: int | None = None
    delay: int | None = None

    def __str__(self) -> str:
        text = f"layer {self.name!r}: {self.mismatches:,} mismatches"
        text += "" if self.variable == "spikes" else f" in {self.variable}"
        text += "" if self.first_row is None else f" from row {self.first_row} on"
        if self.delay is None:
            return text
        late = f"{'late' if self.delay > 0 else 'early'} by {abs(self.delay)}"
        return f"{text}; the first episode has the expected {self.variable}, {late}"


def packed(raster: np.ndarray) -> np.ndarray:
    """Binary spikes as eight neurons to a byte; anything else as it is."""
    return np.packbits(raster, axis=1) if raster.dtype == bool else raster


def unpacked(rows: np.ndarray, layer: Layer) -> np.ndarray:
    return np.unpackbits(rows, axis=1, count=layer.size) if rows.dtype == np.uint8 else rows


def compare(
    graph: Graph,
    probe: Probe,
    expected: np.ndarray,
    recorded: np.ndarray,
    episodes: np.ndarray | None = None,
) -> LayerComparison:
    """Both are rasters, or both `packed`. With ``episodes``, it also looks for a mere delay."""
    layer, spikes, wrong_in_row = graph.layers[probe.layer], 0, [np.zeros(0, int)]
    rows = _BYTES_AT_ONCE // layer.size + 1
    for start in range(0, len(expected), rows):
        ours, theirs = (unpacked(x[start : start + rows], layer) for x in (expected, recorded))
        spikes += int(np.count_nonzero(ours)) if probe.variable == "spikes" else 0
        wrong = ours != theirs
        wrong_in_row.append(wrong.sum(axis=1) if wrong.any() else np.zeros(len(wrong), int))
    wrong = np.concatenate(wrong_in_row)
    if not wrong.any():
        return LayerComparison(layer.name, probe.variable, spikes, 0)
    delay = None if episodes is None else _delay(expected, recorded, episodes[episodes > 0][0])
    first_row = int(wrong.nonzero()[0][0])
    return LayerComparison(layer.name, probe.variable, spikes, int(wrong.sum()), first_row, delay)


def _delay(expected: np.ndarray, recorded: np.ndarray, steps: int) -> int | None:
    """The chips' input and output may add steps that the simulators do not have."""
    rows = np.arange(_MOST_DELAY, steps - _MOST_DELAY)
    expected = expected[rows]
    delays = sorted(range(-_MOST_DELAY, _MOST_DELAY + 1), key=abs) if expected.any() else []
    return next((d for d in delays if np.array_equal(recorded[rows + d], expected)), None) or None
