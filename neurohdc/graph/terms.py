"""The terms of use that go wherever a model's graph is written."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from .graph import Graph
    from .nodes import Layer

# By layer, so that they also bind a graph that reuses some of a model's layers.
_TERMS: WeakKeyDictionary[Layer, str] = WeakKeyDictionary()


def attach_terms(graph: Graph, licence: str) -> None:
    """From now on, each file or folder that holds a layer of ``graph`` carries ``licence``."""
    _TERMS.update(dict.fromkeys(graph.layers, licence))


def terms_of(graph: Graph, licence: str | None = None) -> str:
    """``licence`` and the terms attached to ``graph``, each once."""
    texts = [licence, *(_TERMS.get(layer) for layer in graph.layers)]
    return "\n\n".join(dict.fromkeys(filter(None, texts)))
