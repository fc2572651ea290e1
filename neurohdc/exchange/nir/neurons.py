"""NIR's neurons as forward Euler steps, and the length of a step where the file has none."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import lambertw

from .layout import STEP_SECONDS
from .network import Link, Population
from .nodes import NEURONS, NirNode, Shape

_TIME_CONSTANTS = ("tau", "tau_mem", "tau_syn")


def assumed_step(nodes: Iterable[NirNode]) -> tuple[float, str]:
    """The likeliest ``dt``, and why."""
    neurons = [node for node in nodes if node.kind in NEURONS]
    taus = [
        node.numbers(field, infinite=True).min()
        for node in neurons
        for field in _TIME_CONSTANTS
        if field in node.fields
    ]
    if taus and 1 <= min(taus) < np.inf:
        return 1.0, "since the time constants seem to count steps, as Sinabs's do"
    if not taus and neurons and max(node.numbers("r").max() for node in neurons) < 100:
        return 1.0, "since the neurons seem to count in steps"
    steps = {_rockpool_step(node) for node in neurons if node.kind == "CubaLIF"}
    if len(steps) == 1 and (step := steps.pop()):
        return step, "since the resistances are those that Rockpool writes for it"
    return STEP_SECONDS, "as in snnTorch"


def _rockpool_step(node: NirNode) -> float | None:
    """Rockpool writes r = tau / dt * exp(-dt / tau). Only a round dt is believed."""
    tau, r = (node.numbers(field, infinite=True).flat[0] for field in ("tau_mem", "r"))
    if not (0 < r < np.inf and 0 < tau < np.inf):
        return None
    step = tau * lambertw(1 / r).real
    rounded = float(f"{step:.2g}")
    return rounded if abs(step / rounded - 1) < 1e-5 else None


def counts_steps(node: NirNode, dt: float) -> bool:
    """Whether an integrator has the r = 1 with which Sinabs and Norse mean v += input."""
    return node.kind in ("I", "IF") and dt < 0.01 and bool((node.numbers("r") == 1).all())


def neuron_shape(node: NirNode, arriving: Shape) -> Shape:
    """That of the parameters, unless they are shared or only add a batch axis."""
    own = node.numbers("r", infinite=True).shape
    while len(own) > len(arriving) and own[0] == 1:
        own = own[1:]
    return own if own and prod(own) == prod(arriving) else arriving


def population(node: NirNode, shape: Shape, links: Iterable[Link], dt: float) -> Population:
    """The neurons' gain goes into the weights of ``links``."""
    keep_current = np.zeros(prod(shape))
    if node.kind in ("I", "IF"):
        keep_voltage = keep_current + 1
        gain = node.for_each("r", shape) * (1 if counts_steps(node, dt) else dt)
    elif node.kind in ("LI", "LIF"):
        keep_voltage, gain = _euler(node, shape, dt, "tau", "r")
    else:
        keep_voltage, gain = _euler(node, shape, dt, "tau_mem", "r")
        keep_current, input_gain = _euler(node, shape, dt, "tau_syn", "w_in")
        gain = gain * input_gain
    firing: dict[str, Any] = {}
    if node.kind.endswith("IF"):
        threshold, reset_to = (
            node.for_each("v_threshold", shape),
            node.for_each("v_reset", shape, 0),
        )
        if (threshold <= reset_to).any():
            raise node.error("has a v_threshold that is not above its v_reset")
        firing = {"threshold": threshold, "reset_to": reset_to}
    scaled = tuple(replace(each, weights=sparse.diags(gain) @ each.weights) for each in links)
    rest = node.for_each("v_leak", shape, 0)
    return Population(node.name, shape, scaled, keep_current, keep_voltage, rest=rest, **firing)


def _euler(node: NirNode, shape: Shape, dt: float, time: str, factor: str) -> tuple[Any, Any]:
    """What one step keeps of a state, and what it adds for an input of 1."""
    tau = node.for_each(time, shape, infinite=True)
    r = node.for_each(factor, shape, 1 if factor == "w_in" else None, infinite=True)
    if tau.min() <= 0:
        raise node.error(f"has a {time} of {tau.min():g}, but it must be above 0")
    if tau.min() < dt * (1 - 1e-5):
        raise node.error(
            f"has a {time} of {tau.min():g}, which is less than one step of {dt:g}; give the dt "
            "that the network was trained with"
        )
    if (np.isinf(r) & ~np.isinf(tau)).any():
        raise node.error(f"has a value that is not finite in its {factor}")
    leak = np.minimum(dt / tau, 1)
    # Both are infinite where snnTorch has no leak.
    return 1 - leak, np.multiply(r, leak, out=np.ones_like(leak), where=~np.isinf(r))
