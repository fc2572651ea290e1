"""The integer process graph. NumPy and Python 3.8 only: it travels to chip hosts."""

from .nodes import TARGETS, Graph, Layer, LifLayer, ResonatorLayer, Synapses
from .spikes import Spikes

__all__ = ["TARGETS", "Graph", "Layer", "LifLayer", "ResonatorLayer", "Spikes", "Synapses"]
