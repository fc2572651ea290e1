"""Loihi 1 through nengo-loihi. NumPy, nengo-loihi and Python 3.8 only: it travels to chip hosts."""

from __future__ import annotations

from typing import Any

from ...errors import GraphError, require
from ...graph import Graph, Probes, lower_delays
from ...graph.placement import OUTPUTS
from ..vendor.backend import VendorBackend


class NengoLoihiBackend(VendorBackend):
    """nengo-loihi's integer emulator of Loihi 1, or the chip."""

    name = "nengo-loihi"
    targets = ("loihi1",)
    package = "nengo_loihi"
    runner = f"{__name__}.runner"
    sdk = ("nxsdk", "NxSDK")


def loihi_model(graph: Graph, layers: Probes = OUTPUTS) -> Any:
    """A ``nengo_loihi.builder.Model`` with one integer block for each core of a ``loihi1`` graph.

    It has a probe for each of ``layers``, by default the outputs. Its one ``SpikeInput`` takes
    ``lower_delays(graph).spikes(spikes)``. Periodic resets are left to its user. Give it to an
    ``EmulatorInterface`` or a ``HardwareInterface``: a ``Simulator`` would discretise it again.
    """
    if graph.target != "loihi1":
        raise GraphError(f"nengo-loihi runs loihi1 graphs, not {graph.target}")
    require("nengo_loihi", extra="nengo-loihi")
    from .blocks import Blocks

    probes = graph.probes(graph.outputs if layers is OUTPUTS else layers)
    return Blocks(lower_delays(graph).graph, probes).model
