"""The integer process graph. NumPy and Python 3.8 only: it travels to chip hosts.

Part of the framework.
"""

from .fit import Breach, Fit, check_fit
from .nodes import TARGETS, Graph, Layer, LifLayer, ResonatorLayer, Synapses
from .placement import CHIPS, Core, deployed_fan_out, place
from .spikes import Spikes

__all__ = [
    "CHIPS",
    "TARGETS",
    "Breach",
    "Core",
    "Fit",
    "Graph",
    "Layer",
    "LifLayer",
    "ResonatorLayer",
    "Spikes",
    "Synapses",
    "check_fit",
    "deployed_fan_out",
    "place",
]
