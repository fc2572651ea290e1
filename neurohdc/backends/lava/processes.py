"""The stock Lava process of each kind of node. Call `import_lava` before building one."""

from __future__ import annotations

from typing import Any, Callable, Iterator, NamedTuple

import numpy as np

from ...graph import (
    Convolution,
    DeltaLayer,
    LifLayer,
    ResonatorLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    Synapses,
)
from ...graph.columns import is_dense, keeps_kernel

GRADED_SPIKE_BITS = 24


def _lif(layer: LifLayer) -> Any:
    from lava.proc.lif.process import LIF, LIFReset

    exponent = layer.bias_exponent
    settings = {
        "shape": layer.shape,
        "du": layer.current_decay,
        "dv": layer.voltage_decay,
        "bias_mant": _shaped(layer.bias, layer),
        "bias_exp": _shaped(exponent, layer) if np.ndim(exponent) else exponent,
        "vth": layer.threshold,
    }
    if not layer.reset_interval:
        return LIF(**settings)
    offset = (layer.reset_offset + 1) % layer.reset_interval  # Lava counts steps from 1
    return LIFReset(reset_interval=layer.reset_interval, reset_offset=offset, **settings)


def _resonator(layer: ResonatorLayer) -> Any:
    from lava.proc.resfire.process import RFZero

    neurons = RFZero(shape=layer.shape, freqs=0.0, decay_tau=1.0, uth=layer.threshold)
    # Its constructor takes frequencies, and would round them to coefficients in its own way.
    neurons.lct.init, neurons.lst.init = _shaped(layer.cos, layer), _shaped(layer.sin, layer)
    return neurons


def _sigma(layer: SigmaLayer) -> Any:
    from lava.proc.sdn.process import Sigma

    return Sigma(shape=layer.shape)


def _delta(layer: DeltaLayer) -> Any:
    from lava.proc.sdn.process import Delta

    neurons = Delta(
        shape=layer.shape,
        vth=layer.threshold >> layer.input_exponent,
        cum_error=layer.cumulative,
        spike_exp=layer.input_exponent - layer.state_exponent,
        state_exp=layer.state_exponent,
    )
    neurons.vth.init = layer.threshold  # with the low bits, which the constructor cannot give
    return neurons


def _sigma_delta(layer: SigmaDeltaLayer) -> Any:
    from lava.proc.sdn.process import ActivationMode, SigmaDelta

    bias = _shaped(layer.bias, layer)
    neurons = SigmaDelta(
        shape=layer.shape,
        vth=layer.threshold >> layer.state_exponent,
        bias=bias >> layer.state_exponent,
        act_mode=ActivationMode.RELU if layer.relu else ActivationMode.UNIT,
        cum_error=layer.cumulative,
        state_exp=layer.state_exponent,
    )
    neurons.vth.init, neurons.bias.init = layer.threshold, bias
    return neurons


def _shaped(values: np.ndarray, layer: Any) -> np.ndarray:
    return values.reshape(layer.shape).copy()


class NeuronBuilder(NamedTuple):
    """How a kind of layer is built, and what its process calls its in-ports and its state.

    ``probed`` names the Var of each of the layer's variables; ``hidden`` is the rest of its state.
    """

    build: Callable[[Any], Any]
    ports: tuple[str, ...]
    probed: dict[str, str]
    hidden: tuple[str, ...] = ()


_U_AND_V = {"current": "u", "voltage": "v"}
_UNSENT = ("residue", "error")

NEURONS = {
    "lif": NeuronBuilder(_lif, ("a_in",), _U_AND_V),
    "sum": NeuronBuilder(_lif, ("a_in",), _U_AND_V),
    "resonator": NeuronBuilder(_resonator, ("u_in", "v_in"), _U_AND_V),
    "sigma": NeuronBuilder(_sigma, ("a_in",), {"voltage": "sigma"}),
    "delta": NeuronBuilder(_delta, ("a_in",), {"voltage": "act"}, _UNSENT),
    "sigma-delta": NeuronBuilder(
        _sigma_delta, ("a_in",), {"current": "sigma", "voltage": "act"}, _UNSENT
    ),
}


class LavaConnection(NamedTuple):
    """A connection process. ``buffer`` is the Var that holds what it has yet to deliver.

    With ``channels_first``, its ports have the channels last and the graph has them first.
    """

    process: Any
    buffer: Any
    channels_first: bool = False


def _synapses(synapses: Synapses, message_bits: int) -> Iterator[LavaConnection]:
    from lava.proc.dense.process import DelayDense, Dense
    from lava.proc.sparse.process import DelaySparse, Sparse

    factor, settings = _encoding(synapses)
    settings.update(num_weight_bits=8, num_message_bits=message_bits)
    for part in _each_pair_once(synapses):
        longest = int(np.max(part.delays))
        # DelayDense alone sums in 64 bits, which shows if a graded sum overflows and shifts down.
        dense = is_dense(part) and not (longest and message_bits and settings["weight_exp"] < 0)
        weights = _matrix(part, factor * part.weights.astype(np.int32), dense)
        if longest:
            delays = _matrix(part, np.broadcast_to(part.delays, part.targets.shape), dense)
            process = (DelayDense if dense else DelaySparse)(
                weights=weights, delays=delays.astype(int), max_delay=longest, **settings
            )
        else:
            process = (Dense if dense else Sparse)(weights=weights, **settings)
        yield LavaConnection(process, process.a_buff)


def _encoding(synapses: Synapses) -> tuple[int, dict[str, Any]]:
    """What to multiply the weights by, and the settings under which Lava keeps all their bits."""
    from lava.utils.weightutils import SignMode

    negative, positive = (synapses.weights < 0).any(), (synapses.weights > 0).any()
    if (negative and positive) or (synapses.weights.dtype == np.int8 and synapses.exponent >= 0):
        return 2, {"weight_exp": synapses.exponent, "sign_mode": SignMode.MIXED}
    sign = SignMode.INHIBITORY if negative else SignMode.EXCITATORY
    return 1, {"weight_exp": synapses.exponent + 1, "sign_mode": sign}


def _matrix(synapses: Synapses, values: np.ndarray, dense: bool) -> Any:
    from scipy.sparse import csc_matrix

    shape = synapses.n_targets, synapses.n_sources
    matrix = csc_matrix((values, synapses.targets, synapses.offsets), shape)
    return matrix.toarray() if dense else matrix.tocsr()


def _each_pair_once(synapses: Synapses) -> list[Synapses]:
    """A Lava process has one weight and one delay for each source and target."""
    if not np.ndim(synapses.delays):
        return [synapses]
    pairs = synapses.sources * np.int64(synapses.n_targets) + synapses.targets
    parts = np.arange(len(pairs)) - np.searchsorted(pairs, pairs)
    if parts.any() and synapses.exponent < 0:
        parts = _whole_delays(pairs, synapses.delays)
    return [synapses.only(parts == part) for part in np.unique(parts)]


def _whole_delays(pairs: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """The part of each synapse, such that those of one delay stay together: they shift as one."""
    parts = np.full(len(pairs), -1)
    for delay in np.unique(delays):
        taken = parts[np.isin(pairs, pairs[delays == delay])]
        parts[delays == delay] = np.setdiff1d(np.arange(taken.max() + 2), taken)[0]
    return parts


def _convolution(convolution: Convolution, message_bits: int) -> Iterator[LavaConnection]:
    from lava.proc.conv.process import Conv

    if not keeps_kernel(convolution, "loihi2"):
        yield from _synapses(convolution.expanded(), message_bits)
        return
    # Conv flips its kernel, and its CPU model ignores weight_exp.
    kernel = convolution.channels_last(convolution.kernel)[:, ::-1, ::-1].astype(np.int32)
    process = Conv(
        weight=kernel << (convolution.exponent + 1),
        input_shape=convolution.image,
        stride=convolution.stride,
        padding=convolution.padding,
        dilation=convolution.dilation,
        groups=convolution.groups,
        num_message_bits=message_bits,
    )
    yield LavaConnection(process, process.a_buf, convolution.channels_first)


LINKS: dict[str, Callable[[Any, int], Iterator[LavaConnection]]] = {
    "synapses": _synapses,
    "convolution": _convolution,
}
"""By kind. A connection that takes no step is a wire between ports, and has no process."""
