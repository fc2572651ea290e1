"""The spiking encoder as heads see it while they train."""

from dataclasses import dataclass

import numpy as np

from ..backends import get_backend
from ..compiler.encoder import compile_encoder
from ..compiler.level_code import LevelCode, octave_bands
from ..data.windows import Windows
from ..errors import InputError
from ..graph import Graph, LifLayer
from .network import SpikingNetwork

_RASTER_ROWS = 2**13
_MOST_NEURONS, _MOST_LEVELS = 2**13, 256


@dataclass(frozen=True, eq=False)
class SpikingEncoder:
    """A level code and the LIF layer that it feeds."""

    code: LevelCode
    layer: LifLayer

    @classmethod
    def fit(
        cls,
        windows: Windows,
        rng: np.random.Generator,
        n_neurons: int = 512,
        levels: int = 16,
        fan_in: int = 2,
        memory: float = 6.0,
        bands: bool = False,
        clock: bool = False,
    ) -> "SpikingEncoder":
        """Fit the levels to ``windows``, and draw a codebook. No label is used."""
        for name, value, low, high in (
            ("n_neurons", n_neurons, 1, _MOST_NEURONS),
            ("levels", levels, 2, _MOST_LEVELS),
            ("fan_in", fan_in, 1, 64),
            ("memory", memory, 0.01, 100),
        ):
            if not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}")
        filters = octave_bands(int(np.median(windows.lengths))) if bands else ()
        code = LevelCode.fit(windows, levels, filters, clock)
        return cls(code, compile_encoder(code, n_neurons, fan_in, memory, rng))

    @classmethod
    def of(cls, network: SpikingNetwork) -> "SpikingEncoder":
        """The encoder inside a compiled network."""
        code, layer = network.code, network.graph().layers[0]
        if not (isinstance(code, LevelCode) and isinstance(layer, LifLayer)):
            raise InputError("this model encodes on the host, not in spikes")
        return cls(code, layer)

    @property
    def graph(self) -> Graph:
        return Graph("loihi2", (self.layer,))

    def rates(self, windows: Windows) -> np.ndarray:
        """Each case's hypervector: spikes for each step, as float32 shaped (cases, neurons)."""
        counts = get_backend().count(self.graph, *self.code.encode(windows)).outputs[0]
        return np.divide(counts, windows.lengths[:, None], dtype=np.float32)

    def typical_raster(self, windows: Windows) -> np.ndarray:
        """Some thousands of rows of spikes, from pieces of cases spread over all of them."""
        piece = int(min(windows.lengths.mean(), 64)) if not windows.are_whole_series else None
        count = _RASTER_ROWS // (piece or int(windows.lengths.mean())) + 8
        some = windows[np.unique(np.linspace(0, len(windows) - 1, count).astype(int))]
        if piece:
            ends = np.minimum(some.spans[:, 0] + piece, some.spans[:, 1])
            some = Windows(some.samples, some.episodes, np.column_stack([some.spans[:, 0], ends]))
        some = some.separated(lead_in=16)
        spikes, _ = self.code.encode(some)
        return get_backend().run(self.graph, spikes).outputs[0][some.covered]
