"""What every input code offers, and the one list of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ..errors import InputError
from ..graph import Spikes
from ..series.windows import Windows
from ..state import Storable
from ..storage import State

# Our codes and their modules. Each is imported only when a file names it.
_HOMES = {
    "LevelCode": ".level_code",
    "RateCode": ".rate_code",
    "SpikeCode": ".spike_code",
}
_DEFINED: dict[str, type["InputCode"]] = {}


class CodeStream(Protocol):
    """An input code at work on one series, which gives a step of spikes for each sample."""

    def push(self, sample: np.ndarray) -> np.ndarray:
        """From float32 shaped (1, channels) to the sources that spike, rising, as int32."""

    def reset(self) -> None:
        """Start another series."""


class InputCode(Storable, ABC):
    """What the host does before the graph: a frozen dataclass, stored under its class's name."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _DEFINED[cls.__name__] = cls

    @property
    @abstractmethod
    def n_channels(self) -> int:
        """Of the samples that it takes."""

    @property
    @abstractmethod
    def n_sources(self) -> int:
        """The lines on which it sends spikes."""

    @property
    @abstractmethod
    def footprint_bytes(self) -> int:
        """What the host stores."""

    @abstractmethod
    def operations(self, windows: Windows) -> int:
        """What the host computes in `encode`, counted as `Workload` says."""

    @abstractmethod
    def encode(self, windows: Windows) -> tuple[Spikes, np.ndarray]:
        """The input spikes, and for each case the rows over which its output is summed."""

    def stream(self) -> CodeStream | None:
        """A new stream that gives the spikes of `encode`; None if it needs each window whole."""
        return None

    def input_names(self, channels: Sequence[str]) -> list[str]:
        """For each of some equal runs of sources, the channel that it tells of.

        Empty if the sources mix the channels. No decision can then be traced to those.
        """
        return []


def code_from_state(name: str, state: State) -> InputCode:
    """The code of the class ``name``. A file can make us import no module but our own."""
    if name in _HOMES:
        import_module(_HOMES[name], __package__)
    if name not in _DEFINED:
        raise InputError(f"its input code {name!r} is unknown; import the module that defines it")
    return _DEFINED[name].from_state(state)
