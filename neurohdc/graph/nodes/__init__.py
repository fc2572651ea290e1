"""The nodes of a process graph. "Exact" for a backend means agreement with their docstrings.

All state starts at zero, and every layer is updated at every step from step 0. Sums and products
are those of 32-bit integers in two's complement, unless a docstring gives another width.
"""

from .base import Connection, Input, Layer, Node
from .convolution import Convolution
from .lif import LifLayer, SumLayer
from .resonator import ResonatorLayer
from .sigma_delta import DeltaLayer, SigmaDeltaLayer, SigmaLayer
from .synapses import Direct, Synapses

__all__ = [
    "Connection",
    "Convolution",
    "DeltaLayer",
    "Direct",
    "Input",
    "Layer",
    "LifLayer",
    "Node",
    "ResonatorLayer",
    "SigmaDeltaLayer",
    "SigmaLayer",
    "SumLayer",
    "Synapses",
]
