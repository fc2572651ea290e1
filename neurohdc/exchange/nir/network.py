"""A network in floating point and discrete time, and its plain run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ...graph.limits import ACCUMULATOR_BITS, STATE_BITS
from .nodes import Shape

ONE = ""
"""The source of biases: one line, which is 1 from row 0 on."""
_NEXT_TO_NOTHING = 2.0**-100


class Window(NamedTuple):
    """Where a link that may be one convolution looks. Images are (channels, rows, columns)."""

    image: Shape
    channels: int
    extent: Shape
    stride: Shape
    padding: Shape


@dataclass(frozen=True, eq=False)
class Link:
    """Row t gets ``weights``, sparse and shaped (targets, sources), times row t - ``rows``."""

    source: str
    rows: int
    weights: Any
    window: Window | None = None
    direct: bool = False


@dataclass(frozen=True, eq=False)
class Population:
    """Neurons with a current u, from 0, and a voltage v, from ``rest``. One step is::

        u = keep_current * u + the sum of the links
        v = keep_voltage * v + (1 - keep_voltage) * rest + u

    With a ``threshold`` they send whether v is above it, and then reset. Without one they send v.
    ``room`` is the value at which the chip's registers overflow, if that is to be shown.
    """

    name: str
    shape: Shape
    links: tuple[Link, ...]
    keep_current: np.ndarray
    keep_voltage: np.ndarray
    threshold: np.ndarray | None = None
    rest: Any = 0.0
    reset_to: Any = 0.0
    room: np.ndarray | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @classmethod
    def memoryless(
        cls, name: str, shape: Shape, links: tuple[Link, ...], spiking: bool = False
    ) -> Population:
        """Sends the sum of its links, as a spike if ``spiking``."""
        nothing = np.zeros(prod(shape))
        return cls(name, shape, links, nothing, nothing, nothing + 0.5 if spiking else None)


class Step(NamedTuple):
    """A population in one row. Each array is shaped (neurons, cases)."""

    population: Population
    arriving: np.ndarray
    current: np.ndarray
    voltage: np.ndarray
    sent: np.ndarray


@dataclass(frozen=True, eq=False)
class FloatNetwork:
    """A link of no rows comes from an earlier population. ``outputs`` name their populations."""

    inputs: dict[str, Shape]
    populations: tuple[Population, ...]
    outputs: dict[str, str]
    reset: str = "zero"
    narrow_accumulators: bool = False

    def run(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What each population sends. All arrays are shaped (cases, steps, elements)."""
        rows: dict[str, list[np.ndarray]] = {each.name: [] for each in self.populations}
        for step in self.steps(inputs):
            spiking = step.population.threshold is not None
            rows[step.population.name].append(step.sent.T.astype(bool if spiking else float))
        return {name: np.stack(each, axis=1) for name, each in rows.items()}

    def steps(self, inputs: dict[str, np.ndarray]) -> Iterator[Step]:
        cases, steps, _ = next(iter(inputs.values())).shape
        links = [link for each in self.populations for link in each.links]
        weights = {link: _fastest_form(link.weights) for link in links}
        depth = 1 + max((link.rows for link in links), default=0)
        history: deque[dict[str, np.ndarray]] = deque(maxlen=depth)
        states = [
            (np.zeros((each.size, cases)), np.zeros((each.size, cases)) + _column(each.rest))
            for each in self.populations
        ]
        for row in range(steps):
            now = {name: np.ascontiguousarray(x[:, row].T, float) for name, x in inputs.items()}
            history.appendleft(now | {ONE: np.ones((1, cases))})
            for population, (current, voltage) in zip(self.populations, states, strict=True):
                arriving = np.zeros_like(current)
                for link in population.links:
                    if link.rows <= row:
                        arriving += weights[link] @ history[link.rows][link.source]
                sent = self._advance(population, arriving, current, voltage)
                history[0][population.name] = sent
                yield Step(population, arriving, current, voltage, sent)

    def _advance(
        self, each: Population, arriving: np.ndarray, u: np.ndarray, v: np.ndarray
    ) -> np.ndarray:
        room, keep = each.room, np.maximum(_column(each.keep_voltage), _NEXT_TO_NOTHING)
        if room is not None and self.narrow_accumulators:
            arriving = _wrapped(arriving, room / 2 ** (STATE_BITS - ACCUMULATOR_BITS))
        u *= _column(each.keep_current)
        u += arriving
        if room is not None:
            u[:] = _wrapped(u, room)
        v *= keep
        v += u
        v += (1 - keep) * _column(each.rest)
        if room is not None:
            np.maximum(v, -_column(room), out=v)
        if each.threshold is None:
            if room is not None:
                v[v > _column(room)] = 0
            return v.copy()
        fired, reset_to = v > _column(each.threshold), _column(each.reset_to)
        if self.reset == "zero":
            np.copyto(v, reset_to, where=fired)
        elif self.reset == "subtract":
            v -= fired * (_column(each.threshold) - reset_to)
        else:
            v -= fired * (_column(each.threshold) - reset_to) / keep  # as if after the next leak
        return fired.astype(float)


def _column(values: Any) -> np.ndarray:
    return np.reshape(values, (-1, 1))


def _wrapped(values: np.ndarray, room: np.ndarray) -> np.ndarray:
    span = 2 * _column(room)
    return values - span * np.round(values / span)


def _fastest_form(weights: Any) -> Any:
    return weights.toarray() if prod(weights.shape) < 8 * weights.nnz + 4096 else weights
