"""Export a graph in the Neuromorphic Intermediate Representation."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

from ...errors import require
from ...graph import Graph
from ...graph.terms import terms_of
from ...storage import atomic_write
from ..exporting import HOST_KEY, LICENCE_KEY
from .layout import STEP_SECONDS, nir_layout
from .own import GRAPH_KEY, packed


def to_nir(graph: Graph, host: str | None = None, licence: str | None = None) -> Any:
    """A ``nir.NIRGraph``, in which layer i is the node ``neurons_i``, fed by ``synapses_i...``.

    Its metadata holds ``dt``, the kind of ``reset``, the text ``host`` as ``neurohdc``, any terms
    of use as ``licence``, and the chip's integers as ``neurohdc_graph``.
    """
    layout, edges = nir_layout(graph)
    require("nir", extra="export")
    import nir

    nodes = {}
    for name, fields in layout.items():
        kind = getattr(nir, fields.pop("type"))
        nodes[name] = kind(fields["shape"]) if "shape" in fields else kind(**fields)
    metadata = {"dt": STEP_SECONDS, "reset": "zero", GRAPH_KEY: packed(graph)}
    if host is not None:
        metadata[HOST_KEY] = host
    if terms := terms_of(graph, licence):
        metadata[LICENCE_KEY] = terms
    # The check would add an Output to every layer that nothing listens to.
    return nir.NIRGraph(nodes, edges, metadata=metadata, type_check=False)


def write_nir(
    graph: Graph, path: str | Path, host: str | None = None, licence: str | None = None
) -> None:
    """Write `to_nir` of the graph atomically."""
    converted, content = to_nir(graph, host, licence), io.BytesIO()
    import nir

    nir.write(content, converted)
    with atomic_write(path) as out:
        out.write(content.getvalue())
