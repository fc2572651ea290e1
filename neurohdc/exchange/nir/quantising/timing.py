"""Fit a network's time to the chip's: a step for each connection, and decays of few bits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....graph.limits import DECAY_BITS, MIN_EXPONENT
from ..network import ONE, FloatNetwork, Link, Population
from .stages import sends_values

FEEDBACK_BITS = -MIN_EXPONENT - 1
"""Neurons that send values leak through a weight onto themselves, which is this fine."""


def with_lags(network: FloatNetwork, notes: list[str]) -> tuple[FloatNetwork, dict[str, int]]:
    """The least lags at which every link is on time. Feedback that cannot be is made later."""
    names = [*network.inputs, *(each.name for each in network.populations)]
    index = {name: i for i, name in enumerate(names)}
    # How much longer the lag of each column must be than that of each row.
    behind = np.where(np.eye(len(names), dtype=bool), 0, -np.inf)

    def demand(source: int, target: int, steps: float) -> None:
        if steps > behind[source, target]:
            np.maximum(behind, behind[:, source, None] + steps + behind[target], out=behind)

    links = [
        (link, index[link.source], index[each.name])
        for each in network.populations
        for link in each.links
        if link.source != ONE
    ]
    late: dict[Link, int] = {}
    for link, source, target in sorted(links, key=lambda x: (not x[0].direct, x[1] >= x[2])):
        if link.direct:
            demand(source, target, 0)
            demand(target, source, 0)
            continue
        late[link] = steps = int(max(behind[target, source] + 1 - link.rows, 0))
        demand(source, target, 1 - link.rows - steps)
        if steps:
            notes.append(
                f"Feedback from {link.source!r} to {names[target]!r} takes {link.rows + steps} "
                f"steps, not {link.rows}: on Loihi each layer of a loop takes one. Train with "
                "that delay, as a Delay node, to lose nothing."
            )
    least = np.array([name not in network.inputs for name in names])
    lags = dict(zip(names, (behind + least[:, None]).max(axis=0).astype(int).tolist(), strict=True))
    if not any(late.values()):
        return network, lags
    populations = tuple(
        replace(each, links=tuple(replace(x, rows=x.rows + late.get(x, 0)) for x in each.links))
        for each in network.populations
    )
    return replace(network, populations=populations), lags


def with_chip_decays(
    network: FloatNetwork, target: str, max_groups: int, notes: list[str]
) -> FloatNetwork:
    """Round the decays, and let no population have more than ``max_groups`` pairs of them."""
    populations = []
    for each in network.populations:
        exact = 1 - np.stack([each.keep_current, each.keep_voltage], axis=1)
        values = sends_values(each, network)
        steps = 2 ** (FEEDBACK_BITS if values else DECAY_BITS)
        leaks = (exact * steps).round()
        if target == "loihi1":
            leaks = leaks.clip([1, 0], [steps, steps - 1])
        if each.threshold is None and not values:
            leaks[:] = leaks[0]
        elif not values and (pairs := len(np.unique(leaks, axis=0))) > 1:
            leaks = _grouped(leaks, max_groups) if pairs > max_groups else leaks
            groups = len(np.unique(leaks, axis=0))
            notes.append(
                f"{each.name!r} has {pairs} pairs of time constants, and a layer has one: it runs "
                f"as {groups} layers, each on at least one core (max_groups={max_groups})."
            )
        leaks /= steps
        error = np.max(np.abs(leaks - exact) / np.maximum(np.maximum(exact, leaks), 1e-12))
        if error > 0.005:
            notes.append(f"The leaks of {each.name!r} are rounded, by up to {error:.1%}.")
        keep = 1 - leaks
        populations.append(replace(each, keep_current=keep[:, 0], keep_voltage=keep[:, 1]))
    return replace(network, populations=tuple(populations))


def _grouped(leaks: np.ndarray, count: int) -> np.ndarray:
    """Cut the most varied group in two until there are ``count``. Each then shares its mean."""
    logs, groups = np.log1p(leaks), [np.arange(len(leaks))]
    while len(groups) < count:
        spreads = np.array([logs[group].var(axis=0) * len(group) for group in groups])
        widest, axis = np.unravel_index(spreads.argmax(), spreads.shape)
        group = groups.pop(widest)
        low = logs[group, axis] <= logs[group, axis].mean()
        groups += [group[low], group[~low]]
    shared = np.empty_like(leaks)
    for group in groups:
        shared[group] = np.expm1(logs[group].mean(axis=0)).round()
    return shared


def groups_of(each: Population) -> list[np.ndarray]:
    """The neurons that share each pair of decays."""
    pairs = np.stack([each.keep_current, each.keep_voltage], axis=1)
    _, labels = np.unique(pairs, axis=0, return_inverse=True)
    return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
