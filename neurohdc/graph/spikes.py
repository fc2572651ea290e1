"""The input of a graph."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Mapping

import numpy as np

from ..errors import GraphError
from .graph import Graph
from .limits import MAX_NEURONS, MAX_STATE, check_offsets, rises_in_runs, set_integers

_FORM = "input spikes must be Spikes, or an array of 0 and 1 shaped (steps, sources)"
_ELEMENTS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Spikes:
    """``sources[offsets[t]:offsets[t + 1]]`` fire in row t, in rising order.

    Episode e is rows ``episodes[e]:episodes[e + 1]``. Each one runs as if the graph had just been
    loaded, so that one run can cover many trips. Graded spikes have ``values``; without them each
    spike is 1. ``dataclasses.asdict`` gives its stored form.
    """

    n_sources: int
    offsets: np.ndarray
    sources: np.ndarray
    episodes: np.ndarray
    values: np.ndarray | None = None

    def __post_init__(self) -> None:
        set_integers(self, "n_sources", 0, MAX_NEURONS)
        set_integers(self, "offsets", 0, len(self.sources), np.int64)
        set_integers(self, "sources", 0, self.n_sources - 1, np.int32)
        set_integers(self, "episodes", 0, len(self.offsets), np.int64)
        check_offsets(self.offsets, len(self.sources), "Spikes.offsets")
        check_offsets(self.episodes, self.steps, "Spikes.episodes")
        if not rises_in_runs(self.offsets, self.sources):
            raise GraphError("the sources of each row of spikes must rise strictly")
        if self.values is not None:
            set_integers(self, "values", -MAX_STATE - 1, MAX_STATE, np.int32)
            if len(self.values) != len(self.sources) or not self.values.all():
                raise GraphError("graded spikes need one value for each source, and none of 0")

    @classmethod
    def from_raster(cls, raster: Any, episodes: Any = None) -> Spikes:
        """From whole numbers shaped (steps, sources). Any but 0 and 1 make the spikes graded."""
        raster = _numbers(raster)
        if raster.ndim != 2:
            raise GraphError(f"{_FORM}, not an array shaped {raster.shape}")
        steps, width = raster.shape
        rows = _ELEMENTS_AT_ONCE // max(width, 1) + 1
        lines = np.tile(np.arange(width, dtype=np.int32), min(rows, steps))
        offsets, sources, values = np.zeros(steps + 1, np.int64), [lines[:0]], []
        # In blocks, whose lists of 64-bit places stay in the cache.
        for start in range(0, steps if width else 0, rows):
            block = raster[start : start + rows].ravel()
            places = np.flatnonzero(block if block.dtype == bool else block != 0)
            ends = np.searchsorted(places, np.arange(width, len(block) + 1, width))
            offsets[start + 1 : start + 1 + len(ends)] = offsets[start] + ends
            sources.append(lines[places])
            if block.dtype != bool:
                values.append(_whole(block[places], places + start * width, width))
        graded = np.concatenate(values) if any((each != 1).any() for each in values) else None
        bounds = np.array([0, steps]) if episodes is None else episodes
        return cls(width, offsets, np.concatenate(sources), bounds, graded)

    @property
    def steps(self) -> int:
        return len(self.offsets) - 1

    def to_raster(self) -> np.ndarray:
        """The array shaped (steps, sources): bool, or int32 if the spikes are graded."""
        raster = np.zeros((self.steps, self.n_sources), bool if self.values is None else np.int32)
        rows = np.repeat(np.arange(self.steps), np.diff(self.offsets))
        raster[rows, self.sources] = True if self.values is None else self.values
        return raster

    def cut(self, start: int, stop: int) -> Spikes:
        """Rows ``start:stop``; an episode that is cut starts anew."""
        offsets = self.offsets[start : stop + 1]
        episodes = np.unique(np.clip(self.episodes, start, min(stop, self.steps))) - start
        kept = slice(offsets[0], offsets[-1])
        values = None if self.values is None else self.values[kept]
        return Spikes(self.n_sources, offsets - offsets[0], self.sources[kept], episodes, values)


def as_spikes(given: Any, graph: Graph) -> Spikes:
    """Whatever `input_spikes` takes, without telling cases apart."""
    return input_spikes(given, graph)[0]


def input_spikes(given: Any, graph: Graph) -> tuple[Spikes, tuple[int, ...]]:
    """Checked input for ``graph``, which has values if and only if an input is graded.

    It is `Spikes`; an array shaped (steps, lines...) or (cases, steps, lines...); such an array for
    each input, by name; or a number of silent steps. Each case is an episode. The second result is
    (steps,) or (cases, steps).
    """
    leading: tuple[int, ...]
    if isinstance(given, Spikes):
        spikes, leading = given, (given.steps,)
    else:
        raster = input_raster(given, graph)
        *cases, steps, width = raster.shape
        episodes = np.arange((cases[0] if cases else 1) + 1) * steps
        spikes = Spikes.from_raster(raster.reshape(episodes[-1], width), episodes)
        leading = raster.shape[:-1]
    if spikes.n_sources != graph.n_inputs:
        raise GraphError(f"the graph has {graph.n_inputs} inputs, not {spikes.n_sources}")
    graded = [each.graded for each in graph.inputs]
    if spikes.values is None:
        if any(graded):
            spikes = replace(spikes, values=np.ones(len(spikes.sources), np.int32))
        return spikes, leading
    if not all(graded):
        binary = ~np.repeat(graded, [each.size for each in graph.inputs])
        for wrong in np.flatnonzero(binary[spikes.sources] & (spikes.values != 1))[:1]:
            step = np.searchsorted(spikes.offsets, wrong, side="right") - 1
            raise GraphError(
                f"spikes are 0 or 1, but source {spikes.sources[wrong]} has {spikes.values[wrong]} "
                f"at step {step}; turn values into spikes first, as with raster > 0, or on loihi2 "
                "give the graph a graded Input"
            )
    return spikes if any(graded) else replace(spikes, values=None), leading


def input_raster(given: Any, graph: Graph) -> np.ndarray:
    """The arrays that `input_spikes` takes, shaped (steps, lines) or (cases, steps, lines)."""
    if isinstance(given, (int, np.integer)) and given >= 0:
        return np.zeros((given, graph.n_inputs), bool)
    if not (isinstance(given, Mapping) and given):
        only = len(graph.inputs) == 1
        return _flattened(given, graph.inputs[0].shape if only else (graph.n_inputs,))
    if set(given) != {each.name for each in graph.inputs}:
        names = ", ".join(each.name for each in graph.inputs) or "none"
        raise GraphError(f"the graph's inputs are {names}, not {', '.join(map(str, given))}")
    parts = [_flattened(given[each.name], each.shape) for each in graph.inputs]
    if len({part.shape[:-1] for part in parts}) > 1:
        raise GraphError("all inputs must have the same number of cases and steps")
    return np.concatenate(parts, axis=-1)


def _flattened(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    array, size = _numbers(given), prod(shape)
    for lines in (shape, (size,), *([()] if size == 1 and array.ndim == 1 else [])):
        leading = array.ndim - len(lines)
        if leading in (1, 2) and array.shape[leading:] == lines:
            return array.reshape(*array.shape[:leading], size)
    axes = ", ".join(map(str, shape))
    width = f"the graph has {size} inputs, not {array.shape[1]}: " if array.ndim == 2 else ""
    raise GraphError(
        f"{width}{_FORM}: here shaped (steps, {axes}) or (cases, steps, {axes}), not {array.shape}"
    )


def _numbers(given: Any) -> np.ndarray:
    kind = f"a {type(given).__name__}"
    try:
        array = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise GraphError(f"{_FORM}, not {kind} of uneven or other parts") from error
    if array.dtype.kind not in "biuf":
        raise GraphError(f"{_FORM}, not {kind}{f' of {array.dtype}' if array.ndim else ''}")
    return array


def _whole(values: np.ndarray, places: np.ndarray, width: int) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int32)
    wrong = (whole != values) | (whole > MAX_STATE) | (whole < -MAX_STATE - 1)
    if wrong.any():
        step, source = divmod(int(places[wrong.argmax()]), width)
        raise GraphError(
            f"spikes are 0 or 1, or if graded whole numbers of 24 bits, but source {source} has "
            f"{values[wrong.argmax()]:g} at step {step}"
        )
    return whole
