"""Costs applied to counts. Every figure here is modelled, from ``energy_constants.json``."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from math import ceil

from ..graph import CHIPS
from ..storage import State

HOST = "arm"
"""The processor that does the host's share beside a Loihi."""

_CORES_IN_A_TILE = 4


@cache
def constants() -> State:
    """The data file: each constant with its value, source and note."""
    return json.loads(files(__package__).joinpath("energy_constants.json").read_text("utf-8"))


def values(group: State) -> State:
    """A group of `constants`, without the sources."""
    return {name: constant["value"] for name, constant in group.items()}


@dataclass(frozen=True)
class Events:
    """What a chip, or one of its cores, does."""

    synops: float
    neuron_updates: float
    spikes: float


@dataclass(frozen=True)
class Loihi:
    """Loihi 1. Intel has published no energy for an operation on Loihi 2.

    Examples
    --------
    >>> events = Events(synops=1000, neuron_updates=100, spikes=0)
    >>> round(Loihi.published().joules(events) * 1e9, 1)
    31.7
    """

    synop_joules: float
    update_joules: float
    spike_joules: float
    synop_seconds: float
    update_seconds: float
    spike_seconds: float
    barrier_one_tile_seconds: float
    barrier_all_tiles_seconds: float
    static_watts: float

    @classmethod
    def published(cls) -> "Loihi":
        return cls(**values(constants()["loihi"]))

    @classmethod
    def fitted(cls) -> "Loihi":
        """With SANA-FE's energies, to show how much a result owes to the choice of constants."""
        return replace(cls.published(), **values(constants()["loihi_fitted"]))

    def joules(self, events: Events) -> float:
        """Dynamic energy. Every neuron is charged as active in every step."""
        return (
            events.synops * self.synop_joules
            + events.neuron_updates * self.update_joules
            + events.spikes * self.spike_joules
        )

    def step_seconds(self, loads: Iterable[Events], steps: float, cores: int) -> float:
        """Cores work side by side: a step lasts as long as the busiest, and then the barrier.

        ``loads`` are totals over ``steps``, each of one core.
        """
        busiest = max(
            load.synops * self.synop_seconds
            + load.neuron_updates * self.update_seconds
            + load.spikes * self.spike_seconds
            for load in loads
        )
        more_tiles = ceil(cores / _CORES_IN_A_TILE) - 1
        share = more_tiles / (CHIPS["loihi1"].cores / _CORES_IN_A_TILE - 1)
        least, most = self.barrier_one_tile_seconds, self.barrier_all_tiles_seconds
        return busiest / steps + least + share * (most - least)


@dataclass(frozen=True)
class Processor:
    """A CPU, GPU or ARM core, on which all operations cost the same."""

    operation_joules: float
    operations_per_second: float
    static_watts: float

    @classmethod
    def named(cls, name: str) -> "Processor":
        return cls(**values(constants()["processors"][name]))


def chip_events(counts: State) -> Events:
    """Those of a spiking model's `count_work`. Input spikes are routed like any other."""
    spikes = counts["spikes"] + counts["input_spikes"]
    return Events(counts["synops"], counts["neuron_updates"], spikes)


def modelled_costs(counts: State) -> State:
    """Energy and time on each device that can run the model which made ``counts``.

    Each device has ``per_second`` of driving and ``per_decision``, and each of those has:

    - ``network_joules`` and ``host_joules``, both dynamic, and their sum ``dynamic_joules``
    - ``static_real_time_joules``: the device idles through the whole drive
    - ``replay_seconds`` and ``static_replay_joules``: it runs through a recording at full speed
    """
    # Only operations with no zero in them, the fewest that any program could do: rate networks
    # are not charged for work that they could skip.
    operations = counts["effective_macs"] + counts["effective_acs"] + counts["neuron_updates"]
    costs = {}
    if "chip" in counts:
        costs["loihi"] = _on_loihi(counts)
    for name in constants()["processors"]:
        processor = Processor.named(name)
        costs[name] = _shares(
            counts,
            network_joules=operations * processor.operation_joules,
            host_joules=counts["host_operations"] * processor.operation_joules,
            busy_seconds=(operations + counts["host_operations"]) / processor.operations_per_second,
            static_watts=processor.static_watts,
        )
    return costs


def _on_loihi(counts: State) -> State:
    loihi, chip = Loihi.published(), counts["chip"]
    loads = [Events(**load) for load in chip["busiest_cores"]]
    step_seconds = loihi.step_seconds(loads, counts["steps"], chip["cores"])
    shares = _shares(
        counts,
        network_joules=loihi.joules(chip_events(counts)),
        host_joules=counts["host_operations"] * Processor.named(HOST).operation_joules,
        busy_seconds=step_seconds * counts["steps"],
        static_watts=loihi.static_watts,
    )
    latency = step_seconds * chip["steps_to_answer"]
    return shares | {"step_seconds": step_seconds, "latency_seconds": latency}


def _shares(
    counts: State,
    network_joules: float,
    host_joules: float,
    busy_seconds: float,
    static_watts: float,
) -> State:
    totals = {
        "network_joules": network_joules,
        "host_joules": host_joules,
        "dynamic_joules": network_joules + host_joules,
        "static_real_time_joules": static_watts * counts["seconds"],
        "static_replay_joules": static_watts * busy_seconds,
        "replay_seconds": busy_seconds,
    }
    return rates(totals, counts)


def rates(totals: State, counts: State) -> State:
    """``totals`` for each second of driving in ``counts``, and for each decision."""
    return {
        basis: {name: total / counts[unit] for name, total in totals.items()}
        for basis, unit in (("per_second", "seconds"), ("per_decision", "decisions"))
    }
