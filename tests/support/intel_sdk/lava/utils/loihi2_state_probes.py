"""A stand-in for the probe of a Var on the chip."""

import tempfile

import numpy as np


class StateProbe:
    """As in its users' scripts, the series is flat: all steps of one neuron, then the next's."""

    def __init__(self, var):
        self.var = var
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def record(self, values):
        self._file.write(values.astype(np.int32).tobytes())

    @property
    def time_series(self):
        self._file.seek(0)
        return np.frombuffer(self._file.read(), np.int32).reshape(-1, self.var.size).T.ravel()
