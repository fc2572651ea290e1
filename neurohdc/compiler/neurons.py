"""A table of neurons, each a few taps and two leaks, and the layers that it compiles to."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..graph import LifLayer, Synapses
from ..graph.limits import DECAY_BITS, INPUT_SHIFT, MAX_BIAS, MAX_DECAY
from .spike_code import SPIKE, SpikeCode

INPUT, FILTER, HYPERVECTOR = "input", "filter", "hypervector"
"""The name of the graph's input, and what the names of the encoder's layers start with."""
GAIN_BITS = 7


@dataclass(frozen=True, eq=False)
class Neurons:
    """A row for each neuron, in the order of their layers, and a column for each tap.

    Attributes
    ----------
    sources, delays, gains
        A tap adds ``round(gain * value / 128)`` of its source, ``delay`` steps late. The sources
        are the code's signals and then, for the ``second`` layer, the first layer's neurons.
    decays
        The 4096ths that current and voltage lose in a step.
    quantile, bias
        Every threshold is 1, so the bias alone sets where a neuron fires. It is tuned so that this
        is above the given quantile of its drive. Only the decays then divide the layers.
    """

    sources: np.ndarray
    delays: np.ndarray
    gains: np.ndarray
    decays: np.ndarray
    quantile: np.ndarray
    bias: np.ndarray
    second: np.ndarray

    @classmethod
    def of(
        cls,
        sources: np.ndarray,
        delays: Any,
        gains: np.ndarray,
        times: Any,
        quantile: np.ndarray,
        second: bool = False,
    ) -> "Neurons":
        """``times`` are the time constants of current and voltage, in steps."""
        count = len(sources)
        with np.errstate(divide="ignore"):
            leaks = -np.expm1(-1 / np.broadcast_to(times, (count, 2)).astype(float))
        # Up, so that no time constant is longer than was asked for.
        decays = np.ceil(leaks * 2**DECAY_BITS).clip(1, [MAX_DECAY + 1, MAX_DECAY]).astype(np.int32)
        sources, delays, gains = (
            np.broadcast_to(part, sources.shape).astype(np.int32)
            for part in (sources, delays, np.rint(gains))
        )
        bias, layer = np.zeros(count, np.int32), np.full(count, second)
        drawn = cls(sources, delays, gains, decays, quantile, bias, layer)
        return drawn[np.lexsort(decays.T[::-1])]

    def __len__(self) -> int:
        return len(self.bias)

    def __getitem__(self, rows: np.ndarray) -> "Neurons":
        return Neurons(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __add__(self, other: "Neurons") -> "Neurons":
        taps = max(self.gains.shape[1], other.gains.shape[1])
        both = self._with_taps(taps), other._with_taps(taps)
        return Neurons(*(np.concatenate([getattr(n, f.name) for n in both]) for f in fields(self)))

    def feeders(self, n_signals: int) -> np.ndarray:
        """For each tap, the neuron that it hears, or -1."""
        return np.where(self.gains != 0, self.sources - n_signals, -1).clip(-1)

    def only(self, kept: np.ndarray, n_signals: int) -> "Neurons":
        """The neurons ``kept``, in rising order. They must include all that feed them."""
        renumbered = np.arange(n_signals + len(self), dtype=np.int32)
        renumbered[n_signals + kept] = n_signals + np.arange(len(kept))
        few = self[kept]
        return replace(few, sources=renumbered[few.sources] * (few.gains != 0))

    def layers(self, code: SpikeCode) -> tuple[LifLayer, ...]:
        """One for each run of neurons with the same decays."""
        kinds = np.column_stack([self.second, self.decays])
        firsts = np.flatnonzero(np.diff(kinds, axis=0).any(axis=1)) + 1
        senders, layers = {INPUT: code.lines}, []
        for members in np.split(np.arange(len(self)), firsts):
            second, current_decay, voltage_decay = kinds[members[0]].tolist()
            name = HYPERVECTOR if second else FILTER
            if alike := sum(sender.startswith(name) for sender in senders):
                name += str(alike + 1)
            own = self[members]
            heard = [own._synapses(sender, *lines) for sender, lines in senders.items()]
            heard = [each for each in heard if len(each.targets)] or heard[:1]
            # NetX knows only the usual exponent.
            exponent = INPUT_SHIFT if np.abs(own.bias).max() <= MAX_BIAS // 2 else GAIN_BITS
            bias = own.bias << (GAIN_BITS - exponent)
            layers.append(
                LifLayer(name, heard, 1, bias, exponent, current_decay - 1, voltage_decay)
            )
            senders[name] = len(code.kinds) + members, np.full(len(members), SPIKE)
        return tuple(layers)

    def _synapses(self, sender: str, signals: np.ndarray, values: np.ndarray) -> Synapses:
        """From a sender whose lines stand for these ``values`` of these rising ``signals``."""
        first, last = (np.searchsorted(signals, self.sources.ravel(), s) for s in ("left", "right"))
        counts = last - first
        tap = np.repeat(np.arange(len(counts)), counts)
        line = np.arange(len(tap)) - (np.cumsum(counts) - last)[tap]
        weights = (self.gains.ravel()[tap] * values[line] + 2 ** (GAIN_BITS - 1)) >> GAIN_BITS
        line, tap, weights = (part[weights != 0] for part in (line, tap, weights))
        lists = line, tap // self.gains.shape[1], weights
        delays = self.delays.ravel()[tap]
        return Synapses.from_lists((len(signals), len(self)), *lists, 0, delays, source=sender)

    def _with_taps(self, taps: int) -> "Neurons":
        padding = [(0, 0), (0, taps - self.gains.shape[1])]
        names = "sources", "delays", "gains"
        return replace(self, **{name: np.pad(getattr(self, name), padding) for name in names})
