"""How many of the chip's integer units stand for 1.0 in each neuron and input."""

from __future__ import annotations

from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np

from ....graph.limits import ACCUMULATOR_BITS, INPUT_SHIFT, MAX_EXPONENT, MAX_THRESHOLD, MAX_WEIGHT
from ..layout import TIE
from ..network import ONE, FloatNetwork, Population
from .stages import sends_values
from .timing import FEEDBACK_BITS

_ACCUMULATOR = 2 ** (ACCUMULATOR_BITS - INPUT_SHIFT) - 1
_LARGEST_WEIGHT = MAX_WEIGHT * 2 ** (MAX_EXPONENT + 1)
_HEADROOM = 2
_ROUNDING_ROOM = 0.99
_THRESHOLDS_BELOW_ZERO = 32
_SAMPLE_CASES = 32


class _Peaks(NamedTuple):
    """The largest size of each neuron's input in one step, current and voltage."""

    arriving: np.ndarray
    current: np.ndarray
    voltage: np.ndarray


def input_scale(network: FloatNetwork, name: str, values: np.ndarray) -> float:
    """For graded input: 1 if it is small whole numbers, or else a power of two."""
    peak = float(np.abs(values).max())
    if peak <= 2**12 and (values == values.round()).all():
        return 1.0
    return 2.0 ** np.floor(np.log2(_graded_peak(network, name) / peak))


def _graded_peak(network: FloatNetwork, name: str, memory: float = 1) -> float:
    """Values and their weights share the accumulator's bits; this gives each as many."""
    heard = [abs(x.weights) for each in network.populations for x in each.links if x.source == name]
    fan_in = max((x.sum(axis=1).max() / x.max() for x in heard if x.nnz), default=1)
    return np.sqrt(_ACCUMULATOR * 2**FEEDBACK_BITS * memory / fan_in)


def choose_scales(
    network: FloatNetwork,
    input_scales: dict[str, float],
    sample: dict[str, np.ndarray] | None,
    weight_bits: int,
    notes: list[str],
) -> dict[str, np.ndarray]:
    """The largest scales at which no register overflows, for each element of each sender.

    ``input_scales`` has the graded inputs. The neurons of a spiking population are scaled to one
    threshold. Their spikes have the scale 1.
    """
    peaks = _peaks(network, input_scales, sample, notes)
    sent = {name: input_scales.get(name, 1.0) for name in (*network.inputs, ONE)}
    sent |= {each.name: 1.0 for each in network.populations}
    by_name = {each.name: each for each in network.populations}
    feeders = {link.source for each in by_name.values() for link in each.links if link.direct}
    scales: dict[str, np.ndarray] = {}
    for each in by_name.values():
        if each.name in feeders:
            continue
        stages = [each, *(by_name[link.source] for link in each.links if link.direct)]
        unit = np.ones(each.size) if each.threshold is None else each.threshold
        most = min(_most_units(stage, peaks[stage.name], unit) for stage in stages)
        if sends_values(each, network) and each.name not in network.outputs.values():
            most = min(most, _most_for_listeners(network, each, peaks[each.name]))
        links = [link for stage in stages for link in stage.links if not link.direct]
        ratios = [
            x.weights.data / sent[x.source] / np.repeat(unit, np.diff(x.weights.indptr))
            for x in links
        ]
        largest = [np.abs(each).max(initial=0) for each in ratios]
        most = min(most, _LARGEST_WEIGHT / max([*largest, 1e-30]))
        if weight_bits == 8:
            sizes = [size for link, size in zip(links, largest, strict=True) if link.source != ONE]
            most = _filling_8_bits(most, max(sizes, default=0), any(x.window for x in links))
        scale = _round_units(each, most, ratios) / unit
        scales |= dict.fromkeys([stage.name for stage in stages], scale)
        if each.threshold is None:
            sent[each.name] = scale[0]
    return scales


def _most_units(each: Population, peaks: _Peaks, unit: np.ndarray) -> float:
    voltage = peaks.voltage
    if each.threshold is not None:
        # Below zero the voltage saturates, which matters only if it comes all the way back.
        needed = np.maximum(_THRESHOLDS_BELOW_ZERO * unit, peaks.current)
        voltage = np.maximum(np.minimum(voltage, needed), unit)
    shares = peaks.arriving / _ACCUMULATOR, peaks.current / MAX_THRESHOLD, voltage / MAX_THRESHOLD
    return _ROUNDING_ROOM / (np.max(np.array(shares) / unit) or 1 / MAX_THRESHOLD)


def _most_for_listeners(network: FloatNetwork, each: Population, peaks: _Peaks) -> float:
    memory = 1 / max(1 - each.keep_voltage.max(), 2.0**-FEEDBACK_BITS)
    if not any(x.source == each.name for other in network.populations for x in other.links):
        return np.inf
    return _HEADROOM * _graded_peak(network, each.name, memory) / (peaks.voltage.max() or 1)


def _filling_8_bits(most: float, largest: float, has_kernel: bool) -> float:
    """A kernel has no exponent to speak of."""
    if not largest:
        return most
    exponent = np.floor(np.log2(most * largest / MAX_WEIGHT))
    return MAX_WEIGHT * 2.0 ** (min(exponent, 1) if has_kernel else exponent) / largest


def _round_units(each: Population, most: float, ratios: list[np.ndarray]) -> float:
    """The units of a threshold, or else of 1.0. Weights that can be whole numbers become so."""
    if each.threshold is not None and (each.threshold == int(each.threshold[0]) + TIE).all():
        return each.threshold[0]  # already in the chip's units
    values = np.concatenate([[0], *(x[:: len(x) // 256 + 1] for x in ratios)])
    common = 1
    for value in np.unique(values):
        fraction = Fraction(value).limit_denominator(2**12)
        common = lcm(common, fraction.denominator)
        if common > most or abs(fraction - value) > 3e-7 * abs(value):
            if each.threshold is not None:
                # A whole voltage passes a whole threshold only half a unit above it.
                whole = np.isin([each.keep_current, each.keep_voltage], (0, 1)).all()
                return np.floor(most) + whole / 2 if most >= 1 else most
            common = 1
            break
    return common * 2.0 ** np.floor(np.log2(most / common))


def _peaks(
    network: FloatNetwork,
    graded: dict[str, float],
    sample: dict[str, np.ndarray] | None,
    notes: list[str],
) -> dict[str, _Peaks]:
    """Those of the worst possible input, or if lower a few times those of the sample."""
    seen = None if sample is None else _observed(network, sample)
    signed = {name: _HEADROOM * np.abs(sample[name]).max() for name in graded} if sample else {}
    valued = {each.name for each in network.populations if each.threshold is None}
    peaks, unbounded = {}, []
    for each in network.populations:
        if seen is not None and each.name in valued:
            signed[each.name] = _HEADROOM * seen[each.name].voltage.max()
    for each in network.populations:
        extremes, strongest = np.zeros((2, each.size)), np.zeros(each.size)
        for link in each.links:
            known = link.source in signed or link.source not in valued
            sizes = abs(link.weights) * signed.get(link.source, 1.0)
            total, net = (np.ravel(x.sum(axis=1)) for x in (sizes, link.weights))
            extremes += total if link.source in signed else [(total + net) / 2, (total - net) / 2]
            strongest = np.maximum(strongest, sizes.max(axis=1).toarray().ravel())
            if not known:
                unbounded.append(each.name)
        arriving = extremes.max(axis=0)
        # Without a leak there is no bound: allow for 64 steps of the worst input, and for 1,024
        # of the strongest synapse.
        horizon = np.maximum(64, 1024 * strongest / np.maximum(arriving, 1e-30))
        gains = [1 / np.maximum(1 - k, 1e-9) for k in (each.keep_current, each.keep_voltage)]
        current = arriving * np.minimum(gains[0], horizon)
        worst = _Peaks(arriving, current, current * np.minimum(gains[1], horizon))
        wrapping = gains if each.threshold is None else gains[:1]
        lasting = [gain > horizon for gain in wrapping]
        if np.any(lasting):
            unbounded.append(each.name)
        if seen is not None:
            roomy = _HEADROOM * np.maximum(seen[each.name], strongest)
            bounded = np.minimum(worst, roomy)
            worst = _Peaks(*(np.maximum(bounded, roomy) if np.any(lasting) else bounded))
        peaks[each.name] = worst
        if each.threshold is None:
            signed[each.name] = worst.voltage.max()
    _note_basis(sample is not None, list(dict.fromkeys(unbounded)), notes)
    return peaks


def _note_basis(sampled: bool, unbounded: list[str], notes: list[str]) -> None:
    notes.append(
        f"The scales leave room for {_HEADROOM} times the peaks of the sample input."
        if sampled
        else "There was no sample input: inputs are spikes, and the scales allow for the worst."
    )
    if unbounded:
        notes.append(
            f"The state of {', '.join(map(repr, unbounded))} can grow over many steps, so a long "
            "run can overflow it. Give sample input as long as the runs will be."
        )


def _observed(network: FloatNetwork, sample: dict[str, np.ndarray]) -> dict[str, _Peaks]:
    """On the strongest cases, and as many others."""
    strength = sum(np.abs(x, dtype=np.float32).sum(axis=(1, 2)) for x in sample.values())
    order = np.argsort(strength)[::-1]
    half = _SAMPLE_CASES // 2
    cases = np.union1d(order[:half], order[:: len(order) // half + 1])
    peaks = {each.name: np.zeros((3, each.size)) for each in network.populations}
    for population, *states, _ in network.steps({name: x[cases] for name, x in sample.items()}):
        for peak, state in zip(peaks[population.name], states, strict=True):
            np.maximum(peak, np.abs(state).max(axis=1), out=peak)
    return {name: _Peaks(*each) for name, each in peaks.items()}
