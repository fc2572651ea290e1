"""The chip's integers in an export's metadata, which count only while its nodes agree with them."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from ...graph import Graph
from ..hdf5 import Tree
from .layout import nir_layout

GRAPH_KEY = "neurohdc_graph"


def packed(graph: Graph) -> Tree:
    """`Graph.to_state` as JSON, with each array an entry of its own."""
    arrays: Tree = {}

    def set_aside(array: np.ndarray) -> Any:
        arrays[key := str(len(arrays))] = array
        return {"$array": key}

    return {"state": json.dumps(graph.to_state(), default=set_aside)} | arrays


def exported_graph(tree: Tree, notes: list[str]) -> Graph | None:
    """The graph in the metadata, if exporting it gives exactly the nodes and edges of ``tree``."""
    metadata = tree.get("metadata")
    if not (isinstance(metadata, dict) and GRAPH_KEY in metadata):
        return None
    entries = metadata[GRAPH_KEY]
    try:
        state = json.loads(
            entries["state"], object_hook=lambda x: entries[x["$array"]] if "$array" in x else x
        )
        graph = Graph.from_state(state)
        if _is_laid_out_as(graph, tree):
            return graph
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        pass
    notes.append(
        "The file was changed after neurohdc exported it, so its nodes are quantised anew and the "
        "integers in its metadata are ignored."
    )
    return None


def _is_laid_out_as(graph: Graph, tree: Tree) -> bool:
    nodes, edges = nir_layout(graph)
    if set(nodes) != set(tree["nodes"]) or set(edges) != set(map(tuple, tree["edges"])):
        return False
    return all(
        np.array_equal(tree["nodes"][name][field], value)
        for name, fields in nodes.items()
        for field, value in fields.items()
        if field not in ("metadata", "input_type")
    )
