"""The spiking encoder as heads see it while they train."""

from dataclasses import dataclass, replace

import numpy as np

from ..backends import get_backend
from ..compiler.encoder import compile_encoder
from ..compiler.level_code import LevelCode, octave_bands
from ..errors import InputError
from ..graph import Graph, LifLayer
from ..network.network import SpikingNetwork
from ..series.windows import Windows
from .settings import check_setting

_RASTER_ROWS, _FEWEST_RASTER_CASES, _SETTLING_STEPS = 2**13, 16, 16
_MOST_RASTER_VALUES, _MOST_THINNED_VALUES = 3 * 2**25, 2**24
_INPUT_SPIKES_IN_A_PART = 2**23
_INPUT_AXONS = 4096
"""Of one Loihi 1 core. Bands and levels that are not asked for by number stay within them."""
_FEWEST_LEVELS, _FINEST_LEVELS = 16, 32
_MOST_NEURONS, _MOST_LEVELS, _MOST_MEMORY_OR_TURNS = 2**13, 256, 100

SETTINGS_FOR_CASES = {"n_neurons": 2048, "memory": 0.5, "turns": 0.5, "bands": True}
"""Separate cases come unconditioned, are short, and have few samples to average over."""


@dataclass(frozen=True, eq=False)
class LevelEncoder:
    """A level code and the LIF layer that it feeds."""

    code: LevelCode
    layer: LifLayer

    @classmethod
    def fit(
        cls,
        windows: Windows,
        rng: np.random.Generator,
        n_neurons: int = 512,
        levels: int | None = None,
        fan_in: int = 2,
        memory: float = 6.0,
        turns: float = 1.6,
        bands: bool = False,
        clock: bool = False,
    ) -> "LevelEncoder":
        """Fit the levels to ``windows``, and draw a codebook. No label is used."""
        room = _INPUT_AXONS // _FEWEST_LEVELS - clock
        most_bands = max(room // windows.n_channels - 1, 0) if bands else 0
        filters = octave_bands(int(np.median(windows.lengths)), most_bands)
        if levels is None:
            inputs = windows.n_channels * (1 + len(filters)) + clock
            finest = _FINEST_LEVELS if bands else _FEWEST_LEVELS
            levels = int(np.clip(_INPUT_AXONS // inputs, _FEWEST_LEVELS, finest))
        check_setting("n_neurons", n_neurons, int, most=_MOST_NEURONS)
        check_setting("levels", levels, int, least=2, most=_MOST_LEVELS)
        check_setting("fan_in", fan_in, int, most=64)
        check_setting("memory", memory, float, most=_MOST_MEMORY_OR_TURNS)
        check_setting("turns", turns, float, most=_MOST_MEMORY_OR_TURNS)
        code = LevelCode.fit(windows, levels, filters, clock)
        return cls(code, compile_encoder(code, n_neurons, fan_in, memory, turns, rng))

    @classmethod
    def of(cls, network: SpikingNetwork) -> "LevelEncoder":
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
        return np.divide(self._counts(windows), windows.lengths[:, None], dtype=np.float32)

    def typical_raster(self, windows: Windows) -> np.ndarray:
        """The spikes in some of the cases, one after another: some thousands of rows.

        Of very long cases it has a random share of the rows, one in `thinning`.
        """
        some = _typical_cases(windows).separated(lead_in=_SETTLING_STEPS)
        if (thinning := self.thinning(windows)) == 1:
            spikes, _ = self.code.encode(some)
            return get_backend().run(self.graph, spikes).outputs[0][some.covered]
        rows = np.flatnonzero(some.covered)
        rows = np.sort(np.random.default_rng(0).choice(rows, len(rows) // thinning, replace=False))
        return self._counts(replace(some, spans=rows[:, None] + [0, 1])).astype(bool)

    def thinning(self, windows: Windows) -> int:
        values = int(_typical_cases(windows).lengths.sum()) * self.layer.size
        return 1 if values <= _MOST_RASTER_VALUES else -(-values // _MOST_THINNED_VALUES)

    def _counts(self, windows: Windows) -> np.ndarray:
        counts = np.empty((len(windows), self.layer.size), np.int32)
        for cases, part in windows.in_parts(_INPUT_SPIKES_IN_A_PART // self.code.n_inputs + 1):
            counts[cases] = get_backend().count(self.graph, *self.code.encode(part)).outputs[0]
        return counts


def _typical_cases(windows: Windows) -> Windows:
    count = _RASTER_ROWS // int(windows.lengths.mean()) + _FEWEST_RASTER_CASES
    return windows[np.unique(np.linspace(0, len(windows) - 1, count).astype(int))]
