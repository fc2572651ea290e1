"""The nodes and edges of a NIR graph as checked plain data, with nested graphs laid flat."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.limits import MAX_NEURONS
from ..hdf5 import MAX_DEPTH, Tree

Shape = tuple[int, ...]

NEURONS = ("I", "LI", "CubaLI", "IF", "LIF", "CubaLIF")
LINEAR = ("Affine", "Linear", "Scale", "Conv1d", "Conv2d", "SumPool2d", "AvgPool2d", "Flatten")
KINDS = ("Input", "Output", "Identity", "Delay", *LINEAR, *NEURONS)
MAX_NODES = 4096


@dataclass(frozen=True)
class NirNode:
    name: str
    kind: str
    fields: Tree

    def error(self, problem: str) -> InputError:
        return InputError(f"node {self.name!r} ({self.kind}) {problem}")

    def numbers(self, field: str, default: Any = None, infinite: bool = False) -> np.ndarray:
        given = self.fields.get(field)
        if given is None and default is None:
            raise self.error(f"has no {field}")
        values = np.asarray(default if given is None else given)
        if values.dtype.kind not in "biuf" or values.size == 0:
            raise self.error(f"has no numbers in its {field}")
        if (np.isnan(values) if infinite else ~np.isfinite(values)).any():
            raise self.error(f"has a value that is not finite in its {field}")
        return values.astype(float)

    def whole(self, field: str, count: int, low: int, default: Any = None) -> Shape:
        """``count`` integers, for which one may stand."""
        values = self.numbers(field, default).ravel()
        if len(values) not in (1, count) or not _whole_from(values, low):
            raise self.error(f"needs {count} whole numbers from {low} as its {field}")
        return tuple(int(each) for each in np.broadcast_to(values, count))

    def shape(self) -> Shape:
        sizes = self.numbers("shape").ravel()
        if len(sizes) > 8 or not _whole_from(sizes, 1) or sizes.prod() > MAX_NEURONS:
            raise self.error(f"needs a shape of 1 to 8 axes and 1 to {MAX_NEURONS:,} elements")
        return tuple(int(each) for each in sizes)

    def for_each(self, field: str, shape: Shape, default: Any = None, **options: Any) -> np.ndarray:
        """A flat parameter for each element of ``shape``. Exporters leave batch axes in some."""
        values = self.numbers(field, default, **options)
        if values.size == prod(shape):
            return values.ravel()
        while values.ndim > len(shape) and (values == values[0]).all():
            values = values[0]
        try:
            return np.broadcast_to(values, shape).ravel()
        except ValueError:
            raise self.error(
                f"has a {field} shaped {values.shape}, but gets values shaped {shape}"
            ) from None


def _whole_from(values: np.ndarray, low: int) -> bool:
    return bool(((values == values.round()) & (values >= low) & (values <= MAX_NEURONS)).all())


def as_tree(node: Any, depth: int = 0) -> Tree:
    """One of the nir package's objects, as its file would hold it."""
    if depth > MAX_DEPTH:
        raise InputError(f"its graphs are nested more than {MAX_DEPTH} deep")
    kind = type(node).__name__
    tree = {
        field: value.detach().cpu().numpy() if hasattr(value, "detach") else value
        for field, value in getattr(node, "__dict__", {}).items()
    }
    if kind == "NIRGraph":
        tree["nodes"] = {name: as_tree(each, depth + 1) for name, each in node.nodes.items()}
    elif kind in ("Input", "Output"):
        tree["shape"] = next(iter(node.output_type.values()))
    return tree | {"type": kind}


def kind_of(tree: Any) -> str:
    return str(tree.get("type")) if isinstance(tree, dict) else "None"


def flatten(tree: Tree, notes: list[str]) -> tuple[dict[str, NirNode], dict[str, list[str]]]:
    """The nodes, and the sources of each. Those of a nested graph are named ``OUTER.INNER``."""
    if kind_of(tree) != "NIRGraph":
        raise InputError("holds no NIR graph")
    nodes: dict[str, NirNode] = {}
    ends: dict[tuple[str, str], list[str]] = {}
    edges: list[tuple[str, str]] = []
    _gather(tree, "", nodes, ends, edges)
    if unknown := [f"{x.name!r} ({x.kind})" for x in nodes.values() if x.kind not in KINDS]:
        raise InputError(
            f"cannot import node {', '.join(unknown[:5])}; the supported types are "
            f"{', '.join((*LINEAR, 'Delay', *NEURONS))} and nested graphs"
        )

    def meant(name: str, end: str) -> str:
        found = [name] if name in nodes else ends.get((name, end), [])
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"an edge meets the nested graph {name!r}, which has several {end}s; "
                f"name one, such as {found[0]!r}"
            )
        raise InputError(f"an edge names {name!r}, which is no node, or a graph with no {end}")

    sources: dict[str, list[str]] = {name: [] for name in nodes}
    if len(set(edges)) < len(edges):
        notes.append("An edge that is listed twice counts once, as in snnTorch.")
    for start, end in dict.fromkeys(edges):
        sources[meant(end, "Input")].append(meant(start, "Output"))
    return nodes, sources


def _gather(
    graph: Tree,
    prefix: str,
    nodes: dict[str, NirNode],
    ends: dict[tuple[str, str], list[str]],
    edges: list[tuple[str, str]],
) -> None:
    members, pairs = graph.get("nodes"), np.asarray(graph.get("edges", ()))
    if not isinstance(members, dict) or (pairs.size and pairs.shape[1:] != (2,)):
        raise InputError("is damaged: a graph needs nodes, and edges that are pairs of names")
    if len(nodes) + len(members) > MAX_NODES or len(edges) + len(pairs) > 4 * MAX_NODES:
        raise InputError(f"has more than {MAX_NODES:,} nodes or {4 * MAX_NODES:,} edges")
    edges += [(f"{prefix}{start}", f"{prefix}{end}") for start, end in pairs.reshape(-1, 2)]
    for key, fields in members.items():
        name, kind = f"{prefix}{key}", kind_of(fields)
        if kind == "NIRGraph":
            _gather(fields, f"{name}.", nodes, ends, edges)
            continue
        if name in nodes:
            raise InputError(f"has two nodes named {name!r}")
        if prefix and kind in ("Input", "Output"):
            ends.setdefault((prefix[:-1], kind), []).append(name)
            kind = "Identity"
        nodes[name] = NirNode(name, kind, fields)
