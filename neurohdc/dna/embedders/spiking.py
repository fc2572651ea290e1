"""The default embedder: the spiking encoder under one summing neuron for each value."""

from dataclasses import replace

import numpy as np

from ...backends import Progress
from ...compiler.candidates import Candidates
from ...compiler.drawing import delay_neurons, filter_neurons, hypervector_neurons
from ...compiler.spike_code import SpikeCode
from ...estimators.spiking_encoder import SpikingEncoder
from ...estimators.training.selection import Budget, Costs, Standardised, solve_ridge
from ...series.windows import Windows
from ..features import SLOWEST_ACCELEROMETER, mirror_signs
from .base import SIZE, Fitted, Fleet
from .projection import fit_projection

_NEURONS, _DRAWN_FOR_ONE_KEPT, _MOST_SPARE = 768, 2, 1024
_OPERATIONS_FOR_A_NEURON, _LEAST_OPERATIONS = 16, 2000
_PENALTY = 0.01
# In steps. Who drives shows within a second or two, and the road over many.
_FILTER_TIMES, _MEMORY, _REACH = np.array([2.0, 0]), 2.0, 10
_FEEDERS, _DELAYED_TAPS, _DELAYED_SHARE = 2, 3, 0.55
_TRIPS_TO_TUNE, _TRIPS_TO_MIRROR = 64, 256


def fit_spiking(
    fleet: Fleet, neurons: int | None, rng: np.random.Generator, progress: Progress
) -> Fitted:
    """Draw many neurons, find the projection of their rates, and keep those that reproduce it."""
    trips, framing, neurons = fleet.trips, fleet.framing, neurons or _NEURONS
    some = framing.cut([trips[i] for i in rng.permutation(len(trips))[:_TRIPS_TO_TUNE]]).windows
    count = min(_DRAWN_FOR_ONE_KEPT * neurons, neurons + _MOST_SPARE)
    candidates = _draw(some, count, framing.rate >= SLOWEST_ACCELEROMETER, rng)
    rates, trip, real = _rates(candidates, fleet, rng, progress)

    seen = Standardised(rates)
    taught = seen.gram @ fit_projection(seen.rates, seen.gram, fleet.driver[trip], len(trips), SIZE)
    budget = Budget(neurons, max(_OPERATIONS_FOR_A_NEURON * neurons, _LEAST_OPERATIONS))
    costs = Costs.of(candidates, some, seen.mean, SIZE)
    read, kept = seen.select(taught.astype(np.float32), costs, budget, _PENALTY)
    found = solve_ridge(seen.gram[np.ix_(read, read)].astype(float), taught[read], _PENALTY)

    weights, mean = np.zeros((len(kept), SIZE)), seen.mean[kept]
    weights[np.searchsorted(kept, read)] = found / seen.spread[read, None]
    network = SpikingEncoder.keeping(candidates, kept).summed(weights, -mean @ weights, mean)
    # The head's own rounding is left out of these, to spare the fleet a second pass.
    return Fitted(network, seen.rates[:real, read] @ found, trip[:real])


def _draw(windows: Windows, count: int, is_fast: bool, rng: np.random.Generator) -> Candidates:
    """Fast samples hold the shape of a movement, which takes delays and a fine step to see."""
    code = SpikeCode.fit(windows, cases=is_fast)
    delayed = round(_DELAYED_SHARE * count) * is_fast
    first = filter_neurons(code, (count - delayed) // 2, _FILTER_TIMES, rng)
    if delayed:
        first += delay_neurons(code, delayed, _DELAYED_TAPS, np.zeros((1, 2)), _REACH, rng)
    second = hypervector_neurons(code, len(first), count - len(first), _FEEDERS, _MEMORY, rng)
    candidates = Candidates(code, first + second)
    candidates.tune(windows, True, rng)
    return candidates


def _rates(
    candidates: Candidates, fleet: Fleet, rng: np.random.Generator, progress: Progress
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each segment's rates and trip, and how many come before the mirrored copies of some.

    Those teach the projection to ignore what a twisted mount does, and whether the bends were to
    the left or to the right.
    """
    trips, signs = fleet.trips, mirror_signs(fleet.framing.features)
    is_mirrored = (rng.permutation(len(trips)) < _TRIPS_TO_MIRROR) & (signs < 0).any()
    seen, mirrored = [], []
    for first, cut in fleet.framing.batches(trips):
        trip = first + cut.trip
        seen.append((candidates.rates(cut.windows), trip))
        if is_mirrored[trip].any():
            windows = cut.windows[is_mirrored[trip]].trimmed()
            windows = replace(windows, samples=windows.samples * signs)
            mirrored.append((candidates.rates(windows), trip[is_mirrored[trip]]))
        progress(first + len(cut.trips), len(trips))
    rates, trip = map(np.concatenate, zip(*seen, *mirrored, strict=True))
    return rates, trip, sum(len(trip) for _, trip in seen)
