"""A NetX file as the graph that lava-dl 0.6.0 would make of it. Reading needs only h5py."""

import json
from dataclasses import dataclass, replace
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from ...errors import GraphError, InputError
from ...graph import (
    Connection,
    DeltaLayer,
    Direct,
    Graph,
    Input,
    Layer,
    LifLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    SumLayer,
)
from ...graph.limits import INPUT_SHIFT, MAX_BIAS, MAX_DECAY, MAX_LAYERS, MAX_THRESHOLD
from ...graph.terms import attach_terms
from ..exporting import HOST_KEY, LICENCE_KEY
from ..hdf5 import Tree
from .connections import convolution, dense, flattened
from .entries import STATE_EXPONENT, Entries
from .weights import spare_bits

GRAPH_KEY = "graph"
"""The part of our own description that holds what NetX has no place for."""

_NO_NEURON = {"type": "CUBA", "iDecay": 0, "vDecay": MAX_DECAY + 1, "vThMant": MAX_THRESHOLD + 1}
_IGNORED = {"refDelay": 1, "gradedSpike": 0, "wgtExp": 0, "weight_exp": 0, "messageBits": 0}
_ARRANGING = ("num_layers", "skip_layers", "channels_first")
_TYPES = ("input", "dense", "dense_rec", "conv", "pool", "flatten")


@dataclass(frozen=True)
class NetxOptions:
    """The arguments of lava-dl's ``netx.hdf5.Network``, with its defaults.

    With ``channels_first``, images are in PyTorch's order (channels, height, width) instead of
    lava-dl's (width, height, channels).
    """

    num_layers: int | None = None
    skip_layers: int = 0
    input_message_bits: int = 0
    input_shape: tuple[int, ...] | None = None
    reset_interval: int | None = None
    reset_offset: int = 0
    spike_exp: int = 6
    channels_first: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            values = np.ravel(np.array(value, object)) if name == "input_shape" else [value]
            if value is None and getattr(NetxOptions, name) is None:
                continue
            low = int(getattr(NetxOptions, name) is None)
            high = 8 if name == "spike_exp" else 2**30
            if not all(isinstance(each, Integral) and low <= int(each) <= high for each in values):
                raise InputError(f"{name} takes whole numbers from {low} to {high:,}, not {value}")


def from_netx(tree: Tree, **options: Any) -> Graph:
    """The graph of a file that `read_hdf5` has read. The ``options`` are `NetxOptions`."""
    own = _own_description(tree)
    try:
        settings = NetxOptions(**{**(own or {}).get("options", {}), **options})
        graph = _Reader(settings).graph(tree.get("layer"))
        as_written = NetxOptions(**own["options"]) if own else NetxOptions()
        is_whole = all(getattr(settings, x) == getattr(as_written, x) for x in _ARRANGING)
        if own and is_whole:
            graph = _restored(graph, own, () if settings == as_written else graph.notes)
        elif own is not None and is_whole:  # written before exports held their lags
            graph = replace(graph, lags=None)
    except (LookupError, TypeError, AttributeError) as error:
        if not own:
            raise
        raise GraphError(f"its {HOST_KEY!r} entry is damaged ({error})") from error
    if isinstance(tree.get(LICENCE_KEY), str):
        attach_terms(graph, tree[LICENCE_KEY])
    return graph


def _own_description(tree: Tree) -> dict[str, Any] | None:
    if HOST_KEY not in tree:
        return None
    try:
        return dict(json.loads(tree[HOST_KEY]).get(GRAPH_KEY, {}))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise GraphError(f"its {HOST_KEY!r} entry is damaged ({error})") from error


def _restored(graph: Graph, own: dict[str, Any], notes: Any) -> Graph:
    """With the names, shapes, lags and outputs that it had before we exported it."""
    if len(own["layers"]) != len(graph.layers):
        raise IndexError("it describes other layers")
    layers = []
    for layer, said in zip(graph.layers, own["layers"], strict=True):
        settings = {name: value for name, value in vars(layer).items() if name != "synapses"}
        settings |= {"name": said["name"], "shape": said["shape"]}
        kind = type(layer)
        if isinstance(layer, LifLayer):
            kind = SumLayer if said["output"] == SumLayer.output else LifLayer
            settings["threshold"] = layer.threshold  # a SumLayer's is not among its vars
            if kind is SumLayer:
                del settings["threshold"]
        synapses = [
            replace(each, source=each.source and said["name"])  # type: ignore[type-var]
            for each in layer.connections
        ]
        layers.append(kind(synapses=synapses[0] if len(synapses) == 1 else synapses, **settings))  # type: ignore[call-arg]
    inputs = [replace(graph.inputs[0], name=own["input"]["name"], shape=own["input"]["shape"])]
    return Graph(graph.target, layers, inputs, own["outputs"], own["lags"], [*own["notes"], *notes])


class _Reader:
    """Walks through the file's layers, and keeps what each next one depends on."""

    def __init__(self, options: NetxOptions) -> None:
        self.options = options
        self.layers: list[Layer] = []
        self.notes: list[str] = []
        self.image = options.input_shape and tuple(np.ravel(options.input_shape).tolist())
        self.graded = self.graded_input = options.input_message_bits > 0

    def graph(self, groups: Any) -> Graph:
        if not isinstance(groups, dict) or set(groups) != set(map(str, range(len(groups)))):
            raise GraphError("its 'layer' is not a group of layers numbered from 0")
        count = min(len(groups), self.options.num_layers or len(groups))
        if count > MAX_LAYERS:
            raise GraphError(f"a graph holds at most {MAX_LAYERS:,} layers, not {count:,}")
        for index in range(count):
            notes: list[str] = []
            try:
                skipped = index < self.options.skip_layers
                self._add(Entries(groups[str(index)], notes), skipped, index == count - 1)
            except GraphError as error:
                raise GraphError(f"layer/{index}: {error}") from error
            label = self.layers[-1].name if self.layers else f"layer/{index}"
            self.notes += [f"{label}: {note}." for note in dict.fromkeys(notes)]
        if not self.layers:
            raise GraphError("it has no layer of neurons to import")
        first = self.layers[0]
        shape = first.connections[0].source_shape
        if isinstance(first.connections[0], Direct):
            shape = first.shape
        inputs = [Input("input", shape, self.graded_input)]
        return Graph("loihi2", self.layers, inputs, lags=0, notes=self.notes)

    def _add(self, entries: Entries, skipped: bool, last: bool) -> None:
        kind, channels_first = entries.text("type"), bool(self.options.channels_first)
        if kind not in _TYPES:
            raise GraphError(f"its type is {kind!r}; those that are read are {', '.join(_TYPES)}")
        if kind == "flatten":
            return
        if kind == "input" and self.layers:
            raise GraphError("an input layer must come first")
        shape = None
        if "shape" in entries or kind != "input":
            shape = entries.sizes("shape")[:: 1 if channels_first else -1]
        if kind == "input" and "neuron" not in entries:
            self.image = shape or self.image
            return
        neuron = entries.group("neuron") if "neuron" in entries else None
        name, binary = f"{kind}{len(self.layers)}", not self.graded
        connections: list[Connection]
        if skipped:
            self.graded_input = neuron is not None and neuron.text("type") == "SDNN"
            self.graded, self.image = self.graded_input, shape
            return
        if kind == "input":
            connections, self.graded_input = [Direct(prod(entries.sizes("shape")))], True
        elif kind in ("conv", "pool"):
            connections = convolution(entries, self.image, channels_first, False)
        else:
            columns = flattened(self.layers[-1].shape, channels_first) if self.layers else None
            connections = dense(entries, name, columns, binary)
            shape = connections[0].target_shape
        layer = self._neurons(entries, neuron, name, connections, shape or (), last)
        self.layers.append(layer)
        self.graded, self.image = layer.graded, layer.shape

    def _neurons(
        self,
        entries: Entries,
        neuron: Entries | None,
        name: str,
        connections: list[Connection],
        shape: tuple[int, ...],
        last: bool,
    ) -> Layer:
        if neuron is None:
            entries.notes.append("it has no neurons, so lava-dl gives it some that only sum")
            neuron = Entries(_NO_NEURON, entries.notes)
        kind, is_input = neuron.text("type"), entries.text("type") == "input"
        if kind not in ("CUBA", "LOIHI", "SDNN"):
            raise GraphError(f"its neurons are {kind!r}; those that are read are CUBA, LOIHI, SDNN")
        for key, usual in _IGNORED.items():
            if key in neuron and (neuron.integers(key) != usual).any():
                neuron.notes.append(f"its {key!r} is left out, as lava-dl does not apply it")
        if is_input and (kind != "SDNN" or "weight" in entries or "bias" in entries):
            weight, offset = entries.integer("weight", 64), entries.integer("bias", 0)
            use = "its value" if kind == "SDNN" else "its bias in that step"
            entries.notes.append(
                f"give each neuron {use}, as a whole number: {weight} * x + {offset} for the x "
                "that the network was trained on"
            )
        bias = 0 if is_input else self._bias(entries, shape)
        common = name, connections[0] if len(connections) == 1 else connections
        if kind == "SDNN":
            return self._sigma_delta(neuron, common, shape, bias, is_input)
        return self._lif(neuron, common, shape, bias, is_input, last)

    def _bias(self, entries: Entries, shape: tuple[int, ...]) -> Any:
        if "bias" not in entries:
            return 0
        bias = entries.integers("bias").astype(np.int64)
        in_lava = shape[::-1] if self.options.channels_first else shape
        if bias.size > 1 and bias.shape not in (in_lava, in_lava[-1:]):
            raise GraphError(f"its biases are shaped {bias.shape}, and its neurons {in_lava}")
        each = np.broadcast_to(bias.ravel() if bias.size == 1 else bias, in_lava)
        return each.T if self.options.channels_first else each

    def _lif(
        self, neuron: Entries, common: Any, shape: Any, bias: Any, is_input: bool, last: bool
    ) -> Layer:
        halved = int(np.abs(bias).max() > MAX_BIAS and spare_bits(bias, 1))
        settings: Any = {
            "bias": bias >> halved,
            "bias_exponent": INPUT_SHIFT + halved,
            "current_decay": neuron.integer("iDecay") - 1,
            "voltage_decay": neuron.integer("vDecay"),
            "shape": shape,
        }
        if is_input and settings["current_decay"] != MAX_DECAY:
            neuron.notes.append("its 'iDecay' is left out, as lava-dl's input bypasses the current")
            settings["current_decay"] = MAX_DECAY
        if interval := self.options.reset_interval:
            offset = (self.options.reset_offset + len(self.layers)) % interval
            settings |= {"reset_interval": interval, "reset_offset": offset}
        threshold = neuron.integer("vThMant")
        if threshold > MAX_THRESHOLD:
            neuron.notes.append(
                f"its threshold of {threshold:,} is lowered to the chip's {MAX_THRESHOLD:,}, so a "
                "voltage above 2**23 - 64 returns to 0 where Lava's simulator holds it"
            )
        if last and threshold >= MAX_THRESHOLD:
            neuron.notes.append("it is not meant to fire, so the output is its voltage")
            return SumLayer(*common, **settings)
        return LifLayer(*common, min(threshold, MAX_THRESHOLD), **settings)  # type: ignore[call-arg]

    def _sigma_delta(
        self, neuron: Entries, common: Any, shape: Any, bias: Any, is_input: bool
    ) -> Layer:
        if self.options.reset_interval:
            neuron.notes.append("it is not reset, as lava-dl resets no sigma-delta neurons")
        if "sigma_output" in neuron and not is_input:
            if np.any(bias):
                raise GraphError("it has a bias, which lava-dl's summing output cannot take")
            return SigmaLayer(*common, shape=shape)  # type: ignore[misc]
        exponent = self.options.spike_exp + STATE_EXPONENT
        settings: Any = {"state_exponent": STATE_EXPONENT, "shape": shape}
        settings["threshold"] = neuron.integer("vThMant") << exponent
        if is_input:
            return DeltaLayer(*common, **settings | {"input_exponent": exponent})
        if "activation" in neuron and (activation := neuron.text("activation")) != "relu":
            neuron.notes.append(f"lava-dl replaces its activation {activation!r} by relu")
        return SigmaDeltaLayer(*common, **settings | {"bias": bias << exponent})
