"""Nodes as plain data."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from ..storage import State
from .nodes import Layer, Node, Synapses
from .nodes.base import NODE_TYPES


def node_to_state(node: Any) -> State:
    state: State = {} if node.kind == Synapses.kind else {"type": node.kind}
    for field in fields(node):
        value = getattr(node, field.name)
        usual: Any = field.default
        if field.name == "shape" and isinstance(node, Layer) and node.connections:
            usual = node.connections[0].target_shape
        if field.init and not (field.metadata.get("optional") and np.array_equal(value, usual)):
            state[field.name] = _plain(value)
    return state


def node_from_state(state: State) -> Any:
    parts = {name: _restored(value) for name, value in state.items() if name != "type"}
    return NODE_TYPES[state.get("type", Synapses.kind)](**parts)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return node_to_state(value) if isinstance(value, Node) else value


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored(item) for item in value]
    return node_from_state(value) if isinstance(value, dict) else value
