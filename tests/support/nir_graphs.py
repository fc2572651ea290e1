"""Small NIR graphs, and forward Euler on the equations of NIR's documentation, node by node."""

from collections import defaultdict
from itertools import pairwise

import nir
import numpy as np
from scipy.signal import correlate

DT = 1e-4


def graph_of(nodes, *paths, **metadata):
    """Each path is names with spaces between them."""
    edges = [pair for path in paths for pair in pairwise(path.split())]
    return nir.NIRGraph(nodes, edges, metadata=metadata, type_check=False)


def chain(shape, *nodes, **metadata):
    named = {f"n{index}": node for index, node in enumerate(nodes)}
    named = {"input": nir.Input(np.array(shape)), **named, "output": nir.Output(None)}
    return graph_of(named, " ".join(named), **metadata)


def neurons(kind, shape, keep=0.75, keep_current=0.5, **fields):
    """With a gain of 1 at each step, as snnTorch writes them."""
    usual = {"r": 1 / DT}
    if "LI" in kind:
        tau = "tau_mem" if "Cuba" in kind else "tau"
        usual = {tau: DT / (1 - keep), "r": 1 / (1 - keep), "v_leak": 0}
    if "Cuba" in kind:
        usual |= {"tau_syn": DT / (1 - keep_current), "w_in": 1 / (1 - keep_current)}
    if kind.endswith("F"):
        usual["v_threshold"] = 1
    return getattr(nir, kind)(**{k: np.zeros(shape) + v for k, v in (usual | fields).items()})


def _slide(x, kernel, stride, padding, dilation, groups):
    axes = kernel.ndim - 2
    stride, dilation = np.broadcast_to(stride, axes), np.broadcast_to(dilation, axes)
    wide = np.zeros((*kernel.shape[:2], *(dilation * (np.array(kernel.shape[2:]) - 1) + 1)))
    wide[(..., *(slice(None, None, d) for d in dilation))] = kernel
    if isinstance(padding, str):
        pads = [((n - 1) // 2, n // 2) for n in wide.shape[2:]]
    else:
        pads = [(n, n) for n in np.broadcast_to(padding, axes)]
    parts = np.split(np.pad(x, [(0, 0), *pads]), groups)
    each = len(wide) // groups
    full = [correlate(parts[i // each], k, "valid", "direct")[0] for i, k in enumerate(wide)]
    return np.array(full)[(..., *(slice(None, None, s) for s in stride))]


def _step(node, x, state, reset):
    kind = type(node).__name__
    if kind in ("Affine", "Linear"):
        return node.weight @ x + getattr(node, "bias", 0)
    if kind == "Scale":
        return x * node.scale
    if kind == "Flatten":
        return x.ravel()
    if kind.startswith("Conv"):
        y = _slide(x, node.weight, node.stride, node.padding, node.dilation, node.groups)
        return (y.T + node.bias).T
    if "Pool" in kind:
        kernel = np.ones((len(x), 1, *node.kernel_size))
        y = _slide(x, kernel, node.stride, node.padding, 1, len(x))
        return y / np.prod(node.kernel_size) if kind == "AvgPool2d" else y
    if kind == "Delay":
        past = state.setdefault("past", [])
        past.insert(0, x)
        steps = np.round(node.delay / DT).astype(int)
        return sum(row * (steps == age) for age, row in enumerate(past))
    if kind == "Output":
        return x
    if "Cuba" in kind:
        u = state.get("u", 0)
        x = state["u"] = u + DT / node.tau_syn * (node.w_in * x - u)
    v = state.get("v", getattr(node, "v_leak", 0))
    if kind in ("I", "IF"):
        v = v + DT * node.r * x
    else:
        v = v + DT / (node.tau_mem if "Cuba" in kind else node.tau) * (node.v_leak - v + node.r * x)
    state["v"] = v = v - state.get("owed", 0)
    if not kind.endswith("F"):
        return v
    fired = v > node.v_threshold
    lost = fired * (v - node.v_reset if reset == "zero" else node.v_threshold - node.v_reset)
    state.update({"owed": lost} if reset == "subtract-next" else {"v": v - lost})
    return fired


def euler(graph, inputs, reset="zero"):
    """The rows of every node. They run in their order, so an edge that goes back takes a step."""
    states, latest, rows = defaultdict(dict), {}, defaultdict(list)
    for step in range(len(next(iter(inputs.values())))):
        for name, node in graph.nodes.items():
            if name in inputs:
                latest[name] = inputs[name][step]
            else:
                x = sum(latest.get(a, 0) * 1.0 for a, b in graph.edges if b == name)
                latest[name] = _step(node, x, states[name], reset)
            rows[name].append(latest[name])
    return {name: np.array(each) for name, each in rows.items()}
