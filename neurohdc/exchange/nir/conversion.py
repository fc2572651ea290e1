"""Import a NIR graph: the integer graph, with what ties it to the float network."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...backends import get_backend
from ...errors import GraphError, InputError
from ...graph import TARGETS, Graph
from ...graph.limits import INPUT_SHIFT, MAX_THRESHOLD
from ...graph.spikes import as_spikes
from ...graph.terms import attach_terms
from ..exporting import LICENCE_KEY
from ..hdf5 import Tree, read_hdf5
from . import RESETS
from .comparison import Activity, FloatComparison, compare
from .layout import STEP_SECONDS, arrangement
from .network import FloatNetwork
from .neurons import assumed_step, counts_steps
from .nodes import NirNode, as_tree, flatten
from .own import exported_graph
from .quantising.quantiser import LayerPart, Quantiser
from .quantising.scales import choose_scales, input_scale
from .quantising.stages import in_chip_terms, sends_values
from .quantising.timing import with_chip_decays, with_lags
from .samples import as_cases
from .tracing import trace

_MOST_WEIGHTS_TO_DOUBLE = 2**21
_ELEMENTS_AT_ONCE = 2**24


@dataclass(frozen=True, eq=False)
class Conversion:
    """An imported NIR graph. Inputs are whatever `neurohdc.simulate` takes, or real values.

    Attributes
    ----------
    graph
        The integer graph. Its ``notes`` say what was assumed and approximated.
    dt, reset
        As given, read from the file, or assumed.
    input_scales
        For each graded input, the integer that stands for 1.0.
    """

    graph: Graph
    dt: float
    reset: str
    input_scales: dict[str, float]
    _network: FloatNetwork = field(repr=False)
    _readings: dict[str, LayerPart] = field(repr=False)
    _changed: dict[str, FloatNetwork] = field(repr=False)
    _reset_is_known: bool = field(repr=False)

    @property
    def output_scales(self) -> dict[str, float]:
        """For each Output node, what its layer gives for 1.0."""
        return {name: self._readings[x].scale for name, x in self._network.outputs.items()}

    def encode(self, inputs: Any) -> dict[str, np.ndarray]:
        """The graph's input, by name: real values are scaled and rounded."""
        cases, leading = self._cases(inputs)
        whole = self._whole(cases)
        return {x.name: whole[x.name].reshape(*leading, *x.shape) for x in self.graph.inputs}

    def decode(self, run: Any) -> dict[str, np.ndarray]:
        """Each Output node's spikes or real values, from the result of `neurohdc.simulate`."""
        decoded = {}
        for output, name in self._network.outputs.items():
            parts, scale = self._readings[name].parts, self._readings[name].scale
            rows = run[next(iter(parts)) if len(parts) == 1 else name]
            decoded[output] = rows if rows.dtype == bool else rows / scale
        return decoded

    def run_float(self, inputs: Any) -> dict[str, np.ndarray]:
        """What each node of neurons and each Output gives in floating point, by name."""
        cases, leading = self._cases(inputs)
        sent = self._network.run(self._in_nir_order(cases))
        shaped = {
            x.name: sent[x.name].reshape(*leading, *x.shape) for x in self._network.populations
        }
        return shaped | {output: shaped[name] for output, name in self._network.outputs.items()}

    def compare(self, inputs: Any) -> FloatComparison:
        """Run the float network and, on ``fast``, the graph."""
        other = None if self._reset_is_known else replace(self._network, reset="subtract")
        batches = self._batches(self._in_nir_order(self._cases(inputs)[0]))
        return compare(self._network, self._changed, other, self._run_graph, batches)

    def _cases(self, inputs: Any) -> tuple[Activity, tuple[int, ...]]:
        return as_cases(inputs, {each.name: each.shape for each in self.graph.inputs})

    def _orders(self) -> Iterator[tuple[str, str, Any]]:
        """Each input's name here and in NIR, and the line here of each of NIR's elements."""
        named = {next(iter(self._readings[x].parts)): x for x in self._network.inputs}
        for each in self.graph.inputs:
            yield each.name, named[each.name], self._readings[named[each.name]].parts[each.name]

    def _in_nir_order(self, cases: Activity) -> Activity:
        return {theirs: cases[ours][..., np.argsort(x)] for ours, theirs, x in self._orders()}

    def _whole(self, cases: Activity) -> Activity:
        for each in self.graph.inputs:
            if not each.graded and not _is_spikes(cases[each.name]):
                raise InputError(
                    f"input {each.name!r} was imported as spikes of 0 and 1; "
                    "to send it other values, import it with such values as the sample"
                )
        return cases | {x: np.round(cases[x] * scale) for x, scale in self.input_scales.items()}

    def _batches(self, cases: Activity) -> Iterator[Activity]:
        count, steps, _ = next(iter(cases.values())).shape
        size = _ELEMENTS_AT_ONCE // (steps * sum(x.size for x in self.graph.nodes.values())) + 1
        for start in range(0, count, size):
            yield {name: x[start : start + size] for name, x in cases.items()}

    def _run_graph(self, cases: Activity) -> Activity:
        leading = next(iter(cases.values())).shape[:2]
        given = self._whole({ours: cases[theirs][..., x] for ours, theirs, x in self._orders()})
        rows = get_backend().run(self.graph, as_spikes(given, self.graph)).outputs
        by_layer = dict(zip((x.name for x in self.graph.layers), rows, strict=True))
        activity = {}
        for each in self._network.populations:
            reading = self._readings[each.name]
            together = np.concatenate([by_layer[name] for name in reading.parts], axis=1)
            ordered = together[:, np.argsort(np.concatenate(list(reading.parts.values())))]
            values = ordered if ordered.dtype == bool else ordered / reading.scale
            activity[each.name] = values.reshape(*leading, -1)
        return activity


def from_nir(source: Any, **options: Any) -> Graph:
    """The graph of `convert_nir`, which takes the same options."""
    return convert_nir(source, **options).graph


def convert_nir(
    source: Any,
    *,
    dt: float | None = None,
    reset: str | None = None,
    sample: Any = None,
    target: str = "loihi2",
    weight_bits: int | None = None,
    max_groups: int = 32,
) -> Conversion:
    """Quantise the path of a NIR file, or a ``nir.NIRGraph``, for ``target``.

    Parameters
    ----------
    dt
        The length of a step, in the unit of the time constants.
    reset
        After a spike the voltage goes to ``v_reset`` (``"zero"``), or loses the threshold at once
        (``"subtract"``) or after the next step's leak (``"subtract-next"``, snnTorch's default).
    sample
        Typical input. It allows finer scales, and makes an input graded unless it is all 0 and 1.
    weight_bits
        16 gives each weight a second synapse for its remainder. 8 does not, and shares kernels.
        The default is 16 for up to two million weights.
    max_groups
        The most layers into which a node is split whose time constants differ by neuron.
    """
    _check_options(dt, reset, target, weight_bits, max_groups)
    is_path = isinstance(source, (str, os.PathLike))
    tree = read_hdf5(source) if is_path else source
    try:
        tree = tree.get("node", tree) if isinstance(tree, Mapping) else as_tree(tree)
        with np.errstate(over="raise", invalid="raise"):
            return _convert(tree, dt, reset, sample, target, weight_bits, max_groups)
    except (InputError, GraphError, FloatingPointError) as error:
        kind = GraphError if isinstance(error, GraphError) else InputError
        problem = "has numbers that overflow" if isinstance(error, FloatingPointError) else error
        raise kind(f"{source if is_path else 'the NIR graph'}: {problem}") from None


def _check_options(dt: Any, reset: Any, target: Any, weight_bits: Any, max_groups: Any) -> None:
    if dt is not None and not _is_step(dt):
        raise InputError(f"dt must be a number above 0, not {dt!r}")
    if not (isinstance(max_groups, Integral) and int(max_groups) > 0):
        raise InputError(f"max_groups must be a whole number from 1, not {max_groups!r}")
    for name, given, known in (
        ("reset", reset or "zero", RESETS),
        ("target", target, TARGETS),
        ("weight_bits", weight_bits or 8, (8, 16)),
    ):
        if given not in known:
            raise InputError(f"{name} must be {' or '.join(map(str, known))}, not {given!r}")


def _is_step(dt: Any) -> bool:
    return isinstance(dt, Real) and 0 < float(dt) < np.inf


def _is_spikes(values: np.ndarray) -> bool:
    return values.dtype == bool or bool(((values == 0) | (values == 1)).all())


def _convert(
    tree: Tree,
    dt: float | None,
    reset: str | None,
    sample: Any,
    target: str,
    weight_bits: int | None,
    max_groups: int,
) -> Conversion:
    notes: list[str] = []
    nodes, sources = flatten(tree, notes)
    metadata = tree["metadata"] if isinstance(tree.get("metadata"), dict) else {}
    dt = _step(dt, metadata, nodes, notes)
    if reset is None and str(metadata.get("reset")) in RESETS:
        reset = metadata["reset"]
    network = replace(trace(nodes, sources, dt, notes), reset=reset or "zero")
    if (dt, network.reset) == (STEP_SECONDS, "zero") and (own := exported_graph(tree, notes)):
        conversion = _as_exported(replace(own, target=target), network, dt)
    else:
        known = reset is not None or all(x.threshold is None for x in network.populations)
        if not known:
            notes.append(
                "The file does not say how neurons reset: to v_reset is assumed, as NIR has it. "
                "If the network subtracts the threshold, as snnTorch, Sinabs and Rockpool do by "
                "default, give the reset as subtract or subtract-next."
            )
        cases = None if sample is None else as_cases(sample, network.inputs)[0]
        conversion = _quantised(network, dt, known, cases, target, weight_bits, max_groups, notes)
    if isinstance(licence := metadata.get(LICENCE_KEY), str):
        attach_terms(conversion.graph, licence)
    return conversion


def _step(
    given: float | None, metadata: Tree, nodes: dict[str, NirNode], notes: list[str]
) -> float:
    dt = metadata.get("dt") if given is None else given
    if dt is None:
        dt, reason = assumed_step(nodes.values())
        notes.append(f"The file does not say dt: {dt:g} is assumed, {reason}. Give dt if not.")
    elif not _is_step(dt):
        raise InputError("the dt in its metadata is not one number above 0; give dt")
    if stepwise := [repr(name) for name, node in nodes.items() if counts_steps(node, dt)]:
        notes.append(
            f"With r = 1, {', '.join(stepwise)} add their whole input at each step, as in Sinabs, "
            "and not dt times it."
        )
    return float(dt)


def _quantised(
    network: FloatNetwork,
    dt: float,
    reset_is_known: bool,
    cases: Activity | None,
    target: str,
    weight_bits: int | None,
    max_groups: int,
    notes: list[str],
) -> Conversion:
    valued = {name: x for name, x in (cases or {}).items() if not _is_spikes(x)}
    graded = {name: input_scale(network, name, x) for name, x in valued.items()}
    stages = in_chip_terms(network, graded, notes)
    timed, lags = with_lags(stages, notes)
    leaky = with_chip_decays(timed, target, max_groups, notes)
    if weight_bits is None:
        count = sum(link.weights.nnz for each in stages.populations for link in each.links)
        weight_bits = 16 if count <= _MOST_WEIGHTS_TO_DOUBLE else 8
        if weight_bits == 8:
            notes.append(
                f"Its {count:,} weights keep 8 bits, to save cores; weight_bits=16 is finer."
            )
    scales = choose_scales(leaky, graded, cases, weight_bits, notes)
    quantiser = Quantiser(leaky, scales, lags, graded, target, weight_bits)
    graph = quantiser.graph(notes)
    bounded = tuple(
        x if sends_values(x, leaky) else replace(x, room=(MAX_THRESHOLD + 1) / scales[x.name])
        for x in leaky.populations
    )
    changed = {} if timed is stages else {"delay": timed}
    changed["leaks"] = leaky
    changed["overflow"] = replace(
        leaky, populations=bounded, narrow_accumulators=target == "loihi1"
    )
    readings = quantiser.readings | {
        name: LayerPart({name: np.arange(prod(shape))}) for name, shape in network.inputs.items()
    }
    return Conversion(graph, dt, network.reset, graded, network, readings, changed, reset_is_known)


def _as_exported(graph: Graph, network: FloatNetwork, dt: float) -> Conversion:
    readings = {}
    for name, placed in arrangement(graph).items():
        sums = getattr(graph.nodes[name], "output", None) == "voltage"
        readings[placed.node] = LayerPart(
            {name: np.argsort(placed.order)}, 2.0 ** (INPUT_SHIFT * sums)
        )
    graded = {each.name: 1.0 for each in graph.inputs if each.graded}
    return Conversion(graph, dt, "zero", graded, network, readings, {}, True)
