"""The default embedder: the spiking encoder under one summing neuron for each value."""

from dataclasses import replace

import numpy as np

from ...backends import Progress
from ...compiler.candidates import Candidates
from ...compiler.drawing import filter_neurons, hypervector_neurons
from ...compiler.spike_code import SpikeCode
from ...series.windows import Windows
from ..features import mirror_signs
from .base import SIZE, Fitted, Fleet

_NEURONS, _NEURONS_PER_FEATURE, _MOST_NEURONS = 768, 32, 2048
_FILTER_TIMES, _MEMORY, _FEEDERS = np.array([2.0, 0]), 3.0, 3
_TRIPS_TO_TUNE, _TRIPS_TO_MIRROR = 64, 256


def fit_spiking(
    fleet: Fleet, neurons: int | None, rng: np.random.Generator, progress: Progress
) -> Fitted:
    """Draw an encoder, count its spikes in one pass over the trips, and solve for the projection.

    Some trips are also seen mirrored. That teaches the projection to ignore what a twisted mount
    does, and whether the bends were to the left or to the right.
    """
    # These import SciPy, which embedding does without.
    from ...estimators.spiking_encoder import SpikingEncoder
    from .projection import fit_projection

    trips, framing = fleet.trips, fleet.framing
    some = framing.cut([trips[i] for i in rng.permutation(len(trips))[:_TRIPS_TO_TUNE]]).windows
    enough = int(np.clip(_NEURONS_PER_FEATURE * some.n_channels, _NEURONS, _MOST_NEURONS))
    candidates = _draw(some, neurons or enough, rng)

    signs = mirror_signs(framing.features)
    is_mirrored = (rng.permutation(len(trips)) < _TRIPS_TO_MIRROR) & (signs < 0).any()
    seen, mirrored = [], []
    for first, cut in framing.batches(trips):
        trip = first + cut.trip
        seen.append((candidates.rates(cut.windows), trip))
        if is_mirrored[trip].any():
            windows = cut.windows[is_mirrored[trip]].trimmed()
            windows = replace(windows, samples=windows.samples * signs)
            mirrored.append((candidates.rates(windows), trip[is_mirrored[trip]]))
        progress(first + len(cut.trips), len(trips))
    rates, trip = map(np.concatenate, zip(*seen, *mirrored, strict=True))

    weights, intercept = fit_projection(rates, fleet.driver[trip], len(trips), SIZE)
    encoder = SpikingEncoder.keeping(candidates, np.arange(len(candidates)))
    network = encoder.summed(weights, intercept, rates.mean(axis=0))
    # The head's own rounding is left out of these, to spare the fleet a second pass.
    real = slice(sum(len(trip) for _, trip in seen))
    return Fitted(network, rates[real] @ weights + intercept, trip[real])


def _draw(windows: Windows, count: int, rng: np.random.Generator) -> Candidates:
    """With short memories: who drives shows within a second, and the road over many."""
    code = SpikeCode.fit(windows, cases=False)
    first = filter_neurons(code, count // 2, _FILTER_TIMES, rng)
    second = hypervector_neurons(code, len(first), count - len(first), _FEEDERS, _MEMORY, rng)
    candidates = Candidates(code, first + second)
    candidates.tune(windows, True, rng)
    return candidates
