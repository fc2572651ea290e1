"""A design as FHRR on the host."""

from typing import NamedTuple

import numpy as np

from ..parallel import thread_map, worker_count
from ..series.windows import Windows
from .codebook import Codebook, split_keys
from .kernels import add_products, bundle_products
from .operations import Bundle, Delay, NGrams, Permute, Record
from .parts import Design
from .phases import FINE, agreement, phasors, precedence

_BYTES_OF_A_BLOCK = 2**24


class _Factor(NamedTuple):
    """For each step a row of the block's vectors, or -1; and how far it is permuted."""

    rows: np.ndarray
    shift: int = 0


def mean_phasors(book: Codebook, lines: Windows, jobs: int | None = None) -> np.ndarray:
    """Each case's mean over its steps, as float32: the real parts, then the imaginary parts."""
    out = np.zeros((len(lines), 2, book.dim), np.float32)
    parts = np.eye(2) if book.phases == FINE else phasors(book.phases).view(float).reshape(-1, 2).T
    parts, plan = np.ascontiguousarray(parts, np.float32), _Plan(book)

    def encode(cases: np.ndarray) -> None:
        block = _Block(plan, lines)
        spans = lines.spans[cases]
        for start in range(spans[0, 0], spans[-1, 1], plan.steps):
            stop = min(start + plan.steps, spans[-1, 1])
            rows, shifts = block.product(start, stop)
            within = np.clip(spans, start, stop) - start
            for index in np.flatnonzero(within[:, 0] < within[:, 1]):
                tally = np.zeros((parts.shape[1], book.dim), np.float32)
                add_products(block.vectors, rows[slice(*within[index])], shifts, book.phases, tally)
                out[cases[index]] += parts @ tally

    threads = min(worker_count(jobs), len(lines), len(lines.samples) // plan.steps + 1)
    thread_map(encode, np.array_split(np.arange(len(lines)), threads), threads)
    out /= lines.lengths[:, None, None]
    return out.reshape(len(lines), -1)


class _Plan:
    """The design's distinct parts, each after its operands, and where their vectors are kept."""

    def __init__(self, book: Codebook) -> None:
        self.book = book
        self.order: list[tuple[Design, list[int]]] = []
        self._places: dict[Design, int] = {}
        self.columns = {part: index for index, part in enumerate(book.sources)}
        self.keys: list[np.ndarray] = []
        self.key_rows: dict[int, int] = {}
        self.result = self._add(book.design)
        self.bundles = sum(isinstance(part, Bundle) for part, _ in self.order)
        bytes_of_a_step = book.dim * max(self.bundles, 1) + 32 * book.design.size
        self.steps = max(_BYTES_OF_A_BLOCK // bytes_of_a_step, 16)
        self.scores = agreement(book.phases).astype(np.float32)
        few = min(book.phases, 8)
        self.lifts = (precedence(few, book.dim) / 8).astype(np.float32)

    def _add(self, part: Design) -> int:
        if isinstance(part, NGrams | Record):
            return self._add(part.written_out())
        if part not in self._places:
            keys, operands = split_keys(part)
            self.order.append((part, list(map(self._add, operands))))
            self._places[part] = len(self.order) - 1
            if keys:
                self.key_rows[self._places[part]] = self.book.n_sources + len(self.keys)
                turn = np.sum([self.book.key(key) for key in keys], axis=0) % self.book.phases
                self.keys.append(turn.astype(np.uint8))
        return self._places[part]


class _Block:
    """Works out some steps at a time. Only a bundle's vectors are ever written down."""

    def __init__(self, plan: _Plan, lines: Windows) -> None:
        self.plan, self.lines, book = plan, lines, plan.book
        self.fixed = book.n_sources + len(plan.keys)
        room = plan.bundles * min(plan.steps + book.design.reach, len(lines.samples))
        self.vectors = np.empty((self.fixed + room, book.dim), np.uint8)
        self.vectors[: self.fixed] = np.vstack([book.vectors, *plan.keys])

    def product(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The design's factors at these steps, as the kernels take them."""
        plan, episodes, free = self.plan, self.lines.episodes, self.fixed
        steps = np.arange(max(start - plan.book.design.reach, 0), stop)
        in_case = steps - episodes[np.searchsorted(episodes, steps, side="right") - 1]
        age = np.minimum(in_case, steps - steps[0])
        products: list[list[_Factor]] = []
        for place, (part, operands) in enumerate(plan.order):
            factors = [factor for each in operands for factor in products[each]]
            if isinstance(part, Permute):
                factors = [_Factor(rows, shift + part.shifts) for rows, shift in factors]
            elif isinstance(part, Delay):
                factors = [
                    _Factor(np.where(age < part.steps, -1, np.roll(rows, part.steps)), shift)
                    for rows, shift in factors
                ]
            elif isinstance(part, Bundle):
                bounds = np.cumsum([0, *(len(products[each]) for each in operands)])
                out = self.vectors[free : free + len(steps)]
                tables = bounds, plan.scores, plan.lifts
                heard = bundle_products(self.vectors, *self._stacked(factors), *tables, out)
                factors = [_Factor(np.where(heard, free + np.arange(len(steps)), -1))]
                free += len(steps)
            elif not operands:
                factors = [_Factor(self.lines.samples[steps, plan.columns[part]])]
            elif place in plan.key_rows:
                factors.append(_Factor(np.full(len(steps), plan.key_rows[place])))
            products.append(factors)
        rows, shifts = self._stacked(products[plan.result])
        return rows[start - steps[0] :], shifts

    def _stacked(self, factors: list[_Factor]) -> tuple[np.ndarray, np.ndarray]:
        rows, shifts = zip(*factors, strict=True)
        return np.stack(rows, axis=1, dtype=np.int64), np.array(shifts) % self.plan.book.dim
