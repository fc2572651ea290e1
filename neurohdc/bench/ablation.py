"""The default classifier, each time without one of its parts."""

from dataclasses import replace

import numpy as np

from ..compiler.candidates import Candidates
from ..estimators.spiking import SpikingHDCClassifier
from ..estimators.spiking_encoder import EncoderSettings, draw_untuned
from ..estimators.training.selection import Budget, Costs, Selection, Standardised
from ..graph.limits import MAX_DECAY
from ..series.windows import Windows


class _NoFilters(SpikingHDCClassifier):
    """The first layer has no leaks, which leaves thresholds on the input."""

    def _draw(
        self, windows: Windows, settings: EncoderSettings, rng: np.random.Generator
    ) -> Candidates:
        candidates = draw_untuned(windows, rng, settings)
        candidates.neurons.decays[~candidates.neurons.second] = MAX_DECAY + 1, MAX_DECAY
        candidates.tune(windows, True, rng)
        return candidates


class _NoHypervectors(SpikingHDCClassifier):
    def _draw(
        self, windows: Windows, settings: EncoderSettings, rng: np.random.Generator
    ) -> Candidates:
        drawn = super()._draw(windows, settings, rng)
        return replace(drawn, neurons=drawn.neurons[~drawn.neurons.second])


class _NoSelection(SpikingHDCClassifier):
    """The same budget, spent on candidates at random."""

    def _select(
        self, training: Standardised, wanted: np.ndarray, costs: Costs, budget: Budget
    ) -> Selection:
        order = np.random.default_rng(self.random_state).permutation(len(wanted))
        read, kept = order[:0], order[:0]
        for candidate in order:
            feeders = costs.feeders[candidate]
            more = np.append(read, candidate), np.union1d(kept, [candidate, *feeders[feeders >= 0]])
            work = costs.telling[more[0]].sum() + costs.listening[more[1]].sum()
            if len(more[1]) > budget.neurons or work > budget.operations:
                break
            read, kept = more
        return Selection(np.sort(read), kept)


DEFAULT, ONE_INPUT = "default", "one input for each"
VARIANTS = {
    DEFAULT: SpikingHDCClassifier(),
    ONE_INPUT: SpikingHDCClassifier(fan_in=1),
    "no filter neurons": _NoFilters(),
    "no hypervector neurons": _NoHypervectors(),
    "no selection": _NoSelection(),
    "chain": SpikingHDCClassifier(chain=True),
}
"""Unfitted: clone them."""
