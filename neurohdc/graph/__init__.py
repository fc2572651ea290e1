"""The integer process graph. NumPy and Python 3.8 only: it travels to chip hosts.

Part of the framework.
"""

from .chips import CHIPS
from .columns import deployed_fan_out
from .delays import Lowering, lower_delays
from .fit import Breach, Fit, check_fit
from .graph import Edge, Graph, Probe, Probes
from .limits import TARGETS
from .nodes import (
    Connection,
    Convolution,
    DeltaLayer,
    Direct,
    Input,
    Layer,
    LifLayer,
    ResonatorLayer,
    SigmaDeltaLayer,
    SigmaLayer,
    SumLayer,
    Synapses,
)
from .placement import Core, Piece, place
from .spikes import Spikes

__all__ = [
    "CHIPS",
    "TARGETS",
    "Breach",
    "Connection",
    "Convolution",
    "Core",
    "DeltaLayer",
    "Direct",
    "Edge",
    "Fit",
    "Graph",
    "Input",
    "Layer",
    "LifLayer",
    "Lowering",
    "Piece",
    "Probe",
    "Probes",
    "ResonatorLayer",
    "SigmaDeltaLayer",
    "SigmaLayer",
    "Spikes",
    "SumLayer",
    "Synapses",
    "check_fit",
    "deployed_fan_out",
    "lower_delays",
    "place",
]
