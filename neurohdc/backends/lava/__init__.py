"""Loihi 2 through Lava. NumPy and Lava only: it travels to chip hosts."""

from __future__ import annotations

from ...graph import Graph, Probe, Spikes
from ..vendor.backend import VendorBackend
from .chip import check_for_chip
from .network import LavaLayer, LavaNetwork, import_lava, lava_network

__all__ = ["LavaBackend", "LavaLayer", "LavaNetwork", "import_lava", "lava_network"]


class LavaBackend(VendorBackend):
    """Lava's fixed-point simulation of Loihi 2, or the chip."""

    name = "lava"
    targets = ("loihi2",)
    package = "lava"
    runner = f"{__name__}.runner"
    sdk = ("lava.utils.loihi2_profiler", "Lava extension for Loihi")

    def _check_for_chip(self, graph: Graph, spikes: Spikes, probes: list[Probe]) -> None:
        check_for_chip(graph, spikes)
        super()._check_for_chip(graph, spikes, probes)
