"""Synthetic vibration and sensor noise, so that a model cannot learn the phone or its mount."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .conditioning import condition
from .framing import TripWindows
from .trip import Trip

VIBRATION_FROM = 1.0
"""In Hz. A car's own motion is slower."""

_SECONDS_OF_ONE_DEVICE = 60
_PEAKS, _LOG_WIDTHS = (1.0, 5.0), (0.2, 1.0)


class _Largest(NamedTuple):
    """Standard deviations of a sample, in the channel's unit."""

    noise: float
    vibration: float


LARGEST = {
    "longitudinal": _Largest(0.1, 0.5),
    "lateral": _Largest(0.1, 0.5),
    "yaw_rate": _Largest(0.015, 0.06),
    "speed": _Largest(0.15, 0.0),
}
NOISY_CHANNELS = tuple(LARGEST)


def shaken(trip: Trip, rng: np.random.Generator) -> Trip:
    """The trip as if another made-up device had recorded each minute of it.

    Each keeps a random share of the trip's own vibration, and adds white noise and a resonance of
    random size, pitch and width. Small sizes are the likeliest.
    """
    length, spell = len(trip.time), max(round(_SECONDS_OF_ONE_DEVICE * trip.rate), 2)
    shape = (-(-length // spell), 1)
    hertz = np.fft.rfftfreq(spell, 1 / trip.rate)
    channels = dict(trip.channels)
    for name in filter(channels.__contains__, NOISY_CHANNELS):
        values, largest = channels[name], LARGEST[name]
        sizes = largest.noise * rng.random(shape) ** 2
        if largest.vibration and hertz[-1] > VIBRATION_FROM:
            peak, width = rng.uniform(*_PEAKS, shape), rng.uniform(*_LOG_WIDTHS, shape)
            colour = np.exp(-0.5 * (np.log(hertz.clip(1e-9) / peak) / width) ** 2) * _fast(hertz)
            colour /= np.sqrt(np.square(colour).mean(axis=1, keepdims=True))
            sizes = np.hypot(sizes, colour * largest.vibration * rng.random(shape) ** 2)
            lost = np.repeat(rng.random(shape), spell)[:length]
            values = values - lost * vibration_of(values, trip.rate)
        spectra = np.fft.rfft(rng.normal(size=(shape[0], spell))) * sizes
        channels[name] = values + np.fft.irfft(spectra, spell).ravel()[:length]
    return replace(trip, channels=channels)


def shaken_windows(cut: TripWindows, rng: np.random.Generator) -> TripWindows:
    """The same windows, of `shaken` trips."""
    samples = cut.windows.samples.copy()
    firsts = np.cumsum([0] + [len(trip.time) for trip in cut.trips])
    for index in np.unique(cut.trip):
        own = slice(firsts[index], firsts[index + 1])
        samples[own] = condition(shaken(cut.trips[index], rng), cut.features)
    return replace(cut, windows=replace(cut.windows, samples=samples))


def vibration_of(values: np.ndarray, rate: float) -> np.ndarray:
    """The part above 1 Hz, without a delay. So it looks ahead, and is never a model's input."""
    known = np.where(np.isfinite(values), values, 0)
    size = 1 << (len(values) + round(rate)).bit_length()
    spectrum = np.fft.rfft(known, size) * _fast(np.fft.rfftfreq(size, 1 / rate))
    return np.fft.irfft(spectrum, size)[: len(values)]


def _fast(hertz: np.ndarray) -> np.ndarray:
    """The gain of a 4th-order Butterworth high-pass that runs forwards and backwards."""
    return 1 - 1 / (1 + (hertz / VIBRATION_FROM) ** 8)
