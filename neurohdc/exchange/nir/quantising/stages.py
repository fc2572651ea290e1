"""Rewrite a float network, without changing what it sends, in the terms that Loihi has.

Each population of the result rests at 0 and resets to 0, and no link is longer than a synapse.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse

from ..network import ONE, FloatNetwork, Link, Population

_RELAY_ROWS = 48
"""Below a synapse's longest delay, which must also make up for branches of unequal depth."""


def in_chip_terms(network: FloatNetwork, graded: Collection[str], notes: list[str]) -> FloatNetwork:
    """``graded`` names the inputs that are not spikes."""
    spiking = {name for name in network.inputs if name not in graded}
    spiking |= {each.name for each in network.populations if each.threshold is not None}
    stages = []
    for each in network.populations:
        if each.threshold is None and _passes_spikes_on(each, spiking):
            stages.append(Population.memoryless(each.name, each.shape, each.links, spiking=True))
        elif each.threshold is None and sends_values(each, network):
            stages += _current_apart(_from_zero(each), direct=False)
        elif each.threshold is not None and network.reset != "zero":
            stages += _subtracting(_from_zero(each), network.reset)
            if each.keep_current.any():
                notes.append(
                    f"To subtract on reset, {each.name!r} takes two neurons for each: "
                    f"'{each.name}/current' sends the current as graded spikes."
                )
        else:
            stages.append(_from_zero(each))
    return _with_relays(replace(network, populations=tuple(stages), reset="zero"), spiking, notes)


def sends_values(each: Population, network: FloatNetwork) -> bool:
    """Whether neurons that do not fire need graded spikes, as a `SumLayer` will not do."""
    heard = any(link.source == each.name for other in network.populations for link in other.links)
    alike = all(np.ptp(keep) < 1e-6 for keep in (each.keep_current, each.keep_voltage))
    return each.threshold is None and (heard or not alike)


def _passes_spikes_on(each: Population, spiking: set[str]) -> bool:
    if not each.links or each.keep_current.any() or each.keep_voltage.any() or np.any(each.rest):
        return False
    ones = all(link.source in spiking and (link.weights.data == 1).all() for link in each.links)
    return ones and np.max(sum(np.diff(link.weights.indptr) for link in each.links)) == 1


def _from_zero(each: Population) -> Population:
    """Count the voltage from its reset value, and let the current supply its resting value."""
    rest = np.broadcast_to(each.rest - each.reset_to, each.size)
    # The current must hold `rest` in row 0, and the leak's share of it from then on.
    later, keep = rest * (1 - each.keep_voltage), each.keep_current
    changes = np.diff([0 * rest, rest, later - keep * rest, later * (1 - keep)], axis=0)
    biases = [Link(ONE, row, sparse.csr_matrix(x[:, None])) for row, x in enumerate(changes)]
    links = (*each.links, *(link for link in biases if link.weights.nnz))
    threshold = None if each.threshold is None else each.threshold - each.reset_to
    return replace(each, links=links, threshold=threshold, rest=0.0, reset_to=0.0)


def _current_apart(each: Population, direct: bool) -> list[Population]:
    """Two populations of one state each."""
    if not each.keep_current.any():
        return [each]
    name, nothing = f"{each.name}/current", np.zeros(each.size)
    wire = Link(name, 0, sparse.identity(each.size, format="csr"), direct=direct)
    return [
        Population(name, each.shape, each.links, nothing, each.keep_current),
        replace(each, links=(wire,), keep_current=nothing),
    ]


def _subtracting(each: Population, reset: str) -> list[Population]:
    """Loihi does not reset the current. So that holds the potential, and a spike inhibits it."""
    *current, firing = _current_apart(each, direct=True)
    assert firing.threshold is not None
    lost = firing.threshold * (firing.keep_voltage if reset == "subtract" else 1)
    links = (*firing.links, Link(each.name, 1, sparse.diags(-lost, format="csr")))
    keep, nothing = firing.keep_voltage, np.zeros(each.size)
    return [*current, replace(firing, links=links, keep_current=keep, keep_voltage=nothing)]


def _with_relays(network: FloatNetwork, spiking: set[str], notes: list[str]) -> FloatNetwork:
    relays: dict[str, list[Population]] = {}

    def shortened(link: Link) -> Link:
        hops = (link.rows - 8) // _RELAY_ROWS
        if hops < 1 or link.source == ONE:
            return link
        chain, size = relays.setdefault(link.source, []), link.weights.shape[1]
        while len(chain) < hops:
            source = chain[-1].name if chain else link.source
            wire = Link(source, _RELAY_ROWS, sparse.identity(size, format="csr"))
            name = f"{link.source}/delayed {(len(chain) + 1) * _RELAY_ROWS}"
            chain.append(Population.memoryless(name, (size,), (wire,), link.source in spiking))
        return replace(link, source=chain[hops - 1].name, rows=link.rows - hops * _RELAY_ROWS)

    stages = [replace(x, links=tuple(map(shortened, x.links))) for x in network.populations]
    notes += [f"Relay neurons carry the long delays from {name!r}." for name in relays]
    ordered = [relay for name in network.inputs for relay in relays.get(name, ())]
    for each in stages:
        ordered += [each, *relays.get(each.name, ())]
    return replace(network, populations=tuple(ordered))
