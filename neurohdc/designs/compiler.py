"""A design as layers of neurons without memory, which take one step of the input in each step.

A hypervector is a *population* in which one neuron of each component fires, and so tells its phase.

- Permuting, binding to a key and delaying are wiring: other targets, or a synaptic delay.
- Binding two populations takes a coincidence detector for each component and pair of phases.
- Bundling takes a neuron for each pair of phases, which compares their support, and a neuron for
  each phase, which fires if that phase wins all its comparisons.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ..errors import GraphError
from ..graph import LifLayer, Synapses
from ..graph.limits import MAX_DELAY, MAX_LAYERS, MAX_NEURONS, MAX_WEIGHT
from .codebook import Codebook, split_keys
from .operations import Bind, Bundle, Delay, NGrams, Permute, Record
from .parts import Design
from .phases import FINE, SPIKING_PHASES, agreement, precedence

INPUT, RESULT = "input", "hypervector"

_MOST_SYNAPSES = 2**25
"""Ten times what a chip holds."""
_MOST_SUPPORT = 2**11
"""From here on, the 4,096th of its voltage that a neuron keeps could decide a tie."""


@dataclass(frozen=True, eq=False)
class _Population:
    """Neuron ``senders[i]`` of ``name`` says that ``components[i]`` has ``phases[i]``.

    It fires ``lag`` steps after the input that it stands for.
    """

    name: str
    size: int
    lag: int
    senders: np.ndarray
    components: np.ndarray
    phases: np.ndarray


@dataclass(frozen=True, eq=False)
class _Signal:
    """A population that its listeners permute, turn by some phases, and hear late."""

    population: _Population
    turn: np.ndarray
    shift: int = 0
    delay: int = 0

    def entries(self, n_phases: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The senders, components and phases, as the listeners take them."""
        own = self.population
        components = (own.components + self.shift) % len(self.turn)
        return own.senders, components, (own.phases + self.turn[components]) % n_phases


_Wires = tuple[_Signal, Any, Any, Any]
"""A signal with its senders, their targets and the weights, which broadcast."""


def compile_design(book: Codebook) -> tuple[list[LifLayer], list[int]]:
    """Layers and their lags. The last has a neuron for each component and phase, in C order."""
    if book.phases == FINE:
        raise GraphError(
            "phases=None cannot compile to spikes, since each phase needs neurons of its own; "
            f"choose from {SPIKING_PHASES}, or stay on the host with backend='host'"
        )
    compiler = _Compiler(book)
    signal = compiler.signal(book.design)
    if signal is not compiler.latest_decoded:
        compiler.relay(signal, RESULT)
    return [*compiler.layers[:-1], replace(compiler.layers[-1], name=RESULT)], compiler.lags


class _Compiler:
    def __init__(self, book: Codebook) -> None:
        self.book, self.dim, self.n_phases = book, book.dim, book.phases
        self.layers: list[LifLayer] = []
        self.lags: list[int] = []
        self.latest_decoded: _Signal | None = None
        self._signals: dict[Design, _Signal] = {}
        self._relays: dict[_Population, _Population] = {}
        self._names: Counter[str] = Counter()
        self._sources = {part: index for index, part in enumerate(book.sources)}
        self._at_work, self._synapses, self._neurons = book.design, 0, book.n_sources

    def signal(self, part: Design, as_written: Design | None = None) -> _Signal:
        """``as_written`` is the n-gram or record that ``part`` spells out, for messages."""
        if isinstance(part, NGrams | Record):
            return self.signal(part.written_out(), part)
        if part not in self._signals:
            self._signals[part] = self._build(part, as_written or part)
        return self._signals[part]

    def _build(self, part: Design, as_written: Design) -> _Signal:
        keys, operands = split_keys(part)
        heard = [self.signal(each) for each in operands]
        self._at_work = as_written
        if isinstance(part, Permute):
            (one,), shifts = heard, part.shifts % self.dim
            return replace(one, shift=one.shift + shifts, turn=np.roll(one.turn, shifts))
        if isinstance(part, Delay):
            return replace(heard[0], delay=heard[0].delay + part.steps)
        if isinstance(part, Bundle):
            return self._bundle(heard)
        if isinstance(part, Bind):
            product = reduce(self._bind, heard)
            return replace(product, turn=sum(map(self.book.key, keys), product.turn))
        return self._lines(part)

    def _lines(self, part: Design) -> _Signal:
        first, last = self.book.first_lines[self._sources[part] :][:2]
        self._spend(synapses=int(last - first) * self.dim)
        lines, components = np.indices((last - first, self.dim), np.int32).reshape(2, -1)
        phases = self.book.vectors[first:last].ravel()
        return self._plain(
            _Population(INPUT, self.book.n_sources, 0, first + lines, components, phases)
        )

    def relay(self, signal: _Signal, kind: str) -> _Signal:
        """One neuron for each component and phase."""
        senders, components, phases = signal.entries(self.n_phases)
        wires = signal, senders, components * self.n_phases + phases, 1
        return self._decoded(self._layer(kind, self.dim * self.n_phases, [wires], needed=1))

    def _bind(self, left: _Signal, right: _Signal) -> _Signal:
        n, wires = self.n_phases, []
        for signal, own_stride, other_stride in ((left, n, 1), (right, 1, n)):
            signal = self._with_few_senders(signal)
            senders, components, phases = signal.entries(n)
            first = components * n * n + phases * own_stride
            wires.append(
                (signal, senders[:, None], first[:, None] + other_stride * np.arange(n), 1)
            )
        name, size, lag = self._layer("bind", self.dim * n * n, wires, needed=2)
        components, a, b = np.indices((self.dim, n, n)).reshape(3, -1)
        return self._plain(_Population(name, size, lag, np.arange(size), components, (a + b) % n))

    def _with_few_senders(self, signal: _Signal) -> _Signal:
        """Many input lines are gathered once, and not by every coincidence detector."""
        population = signal.population
        if len(population.senders) <= self.dim * self.n_phases**2:
            return signal
        if population not in self._relays:
            self._relays[population] = self.relay(self._plain(population), "lookup").population
        return replace(signal, population=self._relays[population])

    def _bundle(self, terms: list[_Signal]) -> _Signal:
        n, dim = self.n_phases, self.dim
        # Ranks order a component's phases by precedence. The lower of a pair must win outright.
        low, high = np.array(list(combinations(range(n), 2))).T
        by_rank = precedence(n, dim).argsort(axis=0).T
        support = agreement(n)[:, :, None] - agreement(n)[:, None, :]
        support //= np.gcd.reduce(support, axis=None)
        if len(terms) * support.max() >= _MOST_SUPPORT:
            raise self._refusal(f"a neuron cannot weigh {len(terms):,} terms; nest smaller bundles")
        self._spend(synapses=sum(len(term.population.senders) for term in terms) * len(low))
        pairs = np.arange(dim * len(low)).reshape(dim, -1)
        awake = pairs.size  # one more neuron, which tells that some term is not silent
        wires: list[_Wires] = []
        for term in terms:
            senders, components, phases = term.entries(n)
            ranked = by_rank[components]
            weights = support[phases[:, None], ranked[:, low], ranked[:, high]].astype(np.int8)
            wires.append((term, senders[:, None], pairs[components].astype(np.int32), weights))
            wires.append((term, senders[components == 0], awake, 1))
        name, size, lag = self._layer("compare", awake + 1, wires, needed=1)

        upsets = self._plain(_Population(name, size, lag, pairs, pairs, pairs))
        winners = np.arange(dim)[:, None] * n + by_rank
        wires = [
            (upsets, pairs, winners[:, low], 1),
            (upsets, pairs, winners[:, high], -1),
            (upsets, awake, winners[:, -1], 1),
        ]
        needed = np.maximum(n - 1 - precedence(n, dim).T.ravel(), 1)
        return self._decoded(self._layer("bundle", dim * n, wires, needed))

    def _layer(
        self, kind: str, size: int, wires: list[_Wires], needed: Any
    ) -> tuple[str, int, int]:
        """Add neurons that fire when their weighted spikes reach ``needed``."""
        lag = 1 + max(signal.population.lag for signal, *_ in wires)
        groups = defaultdict(list)
        for signal, *lists in wires:
            own = signal.population
            delay = signal.delay + lag - 1 - own.lag
            if delay > MAX_DELAY:
                raise self._refusal(
                    f"it needs a delay of {delay} steps, and a synapse has at most {MAX_DELAY}"
                )
            groups[own.name, own.size, delay].append(np.broadcast_arrays(*lists))
        connections = []
        for (source, n_sources, delay), parts in groups.items():
            senders, targets, weights = (np.concatenate(x, None) for x in zip(*parts, strict=True))
            matrix = csr_matrix((weights, (senders, targets)), (n_sources, size), np.int32)
            matrix.eliminate_zeros()
            if np.abs(matrix.data).max(initial=0) > MAX_WEIGHT:
                raise self._refusal("it repeats one term too often for weights of 8 bits")
            rows = matrix.indptr, matrix.indices, matrix.data
            connections.append(Synapses(size, *rows, delays=delay, source=source))
        self._spend(neurons=size)
        self._names[kind] += 1
        name = f"{kind}{self._names[kind]}"
        # The input is twice the weights' sum, so an odd threshold lies between two sums.
        self.layers.append(LifLayer(name, connections, threshold=1, bias=2 - 2 * needed))
        self.lags.append(lag)
        return name, size, lag

    def _plain(self, population: _Population) -> _Signal:
        return _Signal(population, np.zeros(self.dim, np.int32))

    def _decoded(self, layer: tuple[str, int, int]) -> _Signal:
        neurons = np.arange(layer[1])
        population = _Population(*layer, neurons, *np.divmod(neurons, self.n_phases))
        self.latest_decoded = self._plain(population)
        return self.latest_decoded

    def _spend(self, neurons: int = 0, synapses: int = 0) -> None:
        self._neurons += neurons
        self._synapses += synapses
        for what, used, most in (
            ("neurons", self._neurons, MAX_NEURONS // 2),
            ("synapses", self._synapses, _MOST_SYNAPSES),
            ("layers", len(self.layers), MAX_LAYERS - 4),
        ):
            if used > most:
                raise self._refusal(f"the graph would pass {most:,} {what}; lower dim, or simplify")

    def _refusal(self, reason: str) -> GraphError:
        return GraphError(
            f"{self._at_work!r:.200} cannot compile to spikes: {reason}. "
            "With backend='host' it runs on the host"
        )
