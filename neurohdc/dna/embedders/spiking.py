"""The default embedder: the spiking FHRR encoder under a learned, spiking projection."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...backends import Progress
from ...compiler.head import compile_head
from ...estimators.level_encoder import LevelEncoder
from ...network.network import SpikingNetwork
from ..features import SLOWEST_ACCELEROMETER, mirror_signs
from .base import SIZE, Fitted, Fleet


class _Settings(NamedTuple):
    neurons: int
    memory: float  # seconds; a longer one means fewer spikes
    tolerance: float  # of the head's rounding; a finer ladder costs operations in every step


_FAST, _SLOW = _Settings(768, 1.0, 0.4), _Settings(512, 0.6, 0.25)
_NEURONS_PER_FEATURE, _MOST_NEURONS = 16, 2048
_LEAST_MEMORY = 0.1  # samples
_TRIPS_FOR_LEVELS, _SERIES_TO_CENTRE = 64, 24
_TRIPS_TO_MIRROR = 256


def fit_spiking(
    fleet: Fleet, neurons: int | None, rng: np.random.Generator, progress: Progress
) -> Fitted:
    """Draw an encoder, count its spikes in one pass over the trips, and solve for the projection.

    Some trips are also seen mirrored. That teaches the projection to ignore what a twisted mount
    does, and whether the bends were to the left or to the right.
    """
    from .projection import fit_projection  # it imports SciPy, which embedding does without

    trips, framing = fleet.trips, fleet.framing
    some = framing.cut([trips[i] for i in rng.permutation(len(trips))[:_TRIPS_FOR_LEVELS]]).windows
    settings = _SLOW if framing.rate < SLOWEST_ACCELEROMETER else _FAST
    enough = int(np.clip(_NEURONS_PER_FEATURE * some.n_channels, settings.neurons, _MOST_NEURONS))
    memory = max(settings.memory * framing.rate, _LEAST_MEMORY)
    encoder = LevelEncoder.fit(some, rng, n_neurons=neurons or enough, memory=memory)

    signs = mirror_signs(framing.features)
    is_mirrored = (rng.permutation(len(trips)) < _TRIPS_TO_MIRROR) & (signs < 0).any()
    seen, mirrored = [], []
    for first, cut in framing.batches(trips):
        trip = first + cut.trip
        seen.append((encoder.rates(cut.windows), trip))
        if is_mirrored[trip].any():
            windows = cut.windows[is_mirrored[trip]].trimmed()
            windows = replace(windows, samples=windows.samples * signs)
            mirrored.append((encoder.rates(windows), trip[is_mirrored[trip]]))
        progress(first + len(cut.trips), len(trips))
    rates, trip = map(np.concatenate, zip(*seen, *mirrored, strict=True))

    weights, intercept = fit_projection(rates, fleet.driver[trip], len(trips), SIZE)
    steps = float(np.median(some.lengths))
    raster = encoder.typical_raster(some)
    head, readout = compile_head(weights, intercept, raster, steps, settings.tolerance)
    network = SpikingNetwork.for_both_targets(encoder.code, (encoder.layer, head), readout)
    # Directions are compared about the mean, which the ladder's clipping has moved a little.
    few = some[some.series < _SERIES_TO_CENTRE].trimmed()
    drift = (network.run(few)[0] - encoder.rates(few) @ weights - intercept).mean(axis=0)
    network = replace(network, readout=replace(readout, offset=readout.offset - drift))
    # The head's own rounding is left out of these, to spare the fleet a second pass.
    real = slice(sum(len(trip) for _, trip in seen))
    return Fitted(network, rates[real] @ weights + intercept, trip[real])
