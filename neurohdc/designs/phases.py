"""Few-phase FHRR: what the host and the compiler must agree on.

Phase p of P stands for the phasor exp(2πi·p / P).
"""

import numpy as np

SPIKING_PHASES = (2, 3, 4, 6)
"""With these, twice the cosine between two phasors is whole, so a chip bundles exactly."""
FINE = 256
"""Phases that stand in for continuous angles, on the host alone."""


def phasors(phases: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(phases) / phases).round(15)


def agreement(phases: int) -> np.ndarray:
    """Twice the cosine between each two phases. A bundle takes the phase with the highest sum."""
    return np.rint(2 * np.outer(phasors(phases), phasors(phases).conj()).real).astype(np.int32)


def precedence(phases: int, dim: int) -> np.ndarray:
    """Shaped (phases, dim): the higher wins a tie. It rotates, so that no phase is favoured."""
    return np.add.outer(np.arange(phases), np.arange(dim)) % phases
