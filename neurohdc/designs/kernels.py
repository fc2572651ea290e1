"""The inner loops of a design on the host. A phase is one byte, so a vector register holds many.

A product of hypervectors is given by ``rows``, shaped (steps, factors), which index ``vectors``
and are negative where a factor is silent, and by ``shifts``, which permute the factors.

A tally sums phasors. With few phases it counts each one, in a row of its own. With `FINE` phases
it has two rows, the real and the imaginary parts.
"""

import numpy as np

from ..jit import njit
from .phases import FINE

# Polynomials in the square of a signed phase, lowest power first. Unlike a table, they vectorise.
_SIGNED = np.arange(1, FINE // 2 + 1.0)
_COSINE, _SINE = (
    tuple(np.polynomial.polynomial.polyfit(_SIGNED**2, values, 4).astype(np.float32))
    for values in (np.cos(_SIGNED * 2 * np.pi / FINE), np.sin(_SIGNED * 2 * np.pi / FINE) / _SIGNED)
)
_STEPS_IN_A_BYTE = 255

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
# For the pieces of a step, which allocate nothing. Counting references would be much of their time.
_piece = njit(nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False)


@_kernel
def add_products(
    vectors: np.ndarray, rows: np.ndarray, shifts: np.ndarray, phases: int, tally: np.ndarray
) -> None:
    """Add each step's product to ``tally``."""
    product, counts = np.empty(vectors.shape[1], np.uint8), np.zeros(tally.shape, np.uint8)
    for first in range(0, len(rows), _STEPS_IN_A_BYTE):
        for factors in rows[first : first + _STEPS_IN_A_BYTE]:
            if _multiply(vectors, factors, shifts, phases, product):
                _add(product, phases, counts, tally)
        _carry(counts.ravel(), tally.ravel())


@_kernel
def bundle_products(
    vectors: np.ndarray,
    rows: np.ndarray,
    shifts: np.ndarray,
    bounds: np.ndarray,
    scores: np.ndarray,
    lifts: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """Write each step's bundle of products to ``out``, and return where it is not silent.

    ``bounds`` cut the factors into products. ``scores`` is `agreement`, and ``lifts`` is
    `precedence`, scaled to below 1.
    """
    phases, dim = len(scores), vectors.shape[1]
    tally = np.empty((2 if phases == FINE else phases, dim), np.float32)
    best, score = np.empty(dim, np.float32), np.empty(dim, np.float32)
    product, counts = np.empty(dim, np.uint8), np.zeros(tally.shape, np.uint8)
    heard = np.zeros(len(rows), np.bool_)
    for step in range(len(rows)):
        tally.fill(0)
        for term in range(len(bounds) - 1):
            first, last = bounds[term], bounds[term + 1]
            if _multiply(vectors, rows[step, first:last], shifts[first:last], phases, product):
                _add(product, phases, counts, tally)
                heard[step] = True
            if (len(bounds) - 2 - term) % _STEPS_IN_A_BYTE == 0:
                _carry(counts.ravel(), tally.ravel())
        chosen = out[step]
        if phases == FINE:
            for i in range(dim):
                turns = np.arctan2(tally[1, i], tally[0, i]) / (2 * np.pi)
                chosen[i] = np.int64(np.rint(turns * FINE)) % FINE
            continue
        best[:] = -np.inf
        for phase in range(phases):
            _weigh(score, lifts[phase], tally, scores[phase])
            _keep_better(best, chosen, score, np.uint8(phase))
    return heard


@_piece
def _multiply(
    vectors: np.ndarray, rows: np.ndarray, shifts: np.ndarray, phases: int, product: np.ndarray
) -> bool:
    """Write one step's product, unless it is silent."""
    for row in rows:
        if row < 0:
            return False
    dim = len(product)
    for factor, shift in enumerate(shifts):
        vector = vectors[rows[factor]]
        _turn(product[shift:], vector[: dim - shift], phases, factor == 0)
        _turn(product[:shift], vector[dim - shift :], phases, factor == 0)
    return True


@_piece
def _add(product: np.ndarray, phases: int, counts: np.ndarray, tally: np.ndarray) -> None:
    """Few phases are counted in bytes, which `_carry` must move to the tally in time."""
    if phases != FINE:
        for phase in range(phases):
            _count(counts[phase], product, np.uint8(phase))
        return
    real, imaginary, c, s = tally[0], tally[1], _COSINE, _SINE
    for i in range(len(product)):
        x = np.float32(np.int8(product[i]))
        xx = x * x
        real[i] += c[0] + xx * (c[1] + xx * (c[2] + xx * (c[3] + xx * c[4])))
        imaginary[i] += x * (s[0] + xx * (s[1] + xx * (s[2] + xx * (s[3] + xx * s[4]))))


@_kernel
def _carry(counts: np.ndarray, tally: np.ndarray) -> None:
    for i in range(len(counts)):
        tally[i] += np.float32(counts[i])
        counts[i] = 0


@_piece
def _turn(product: np.ndarray, vector: np.ndarray, phases: int, is_first: bool) -> None:
    if is_first:
        for i in range(len(product)):
            product[i] = vector[i]
        return
    whole_turn = np.uint8(phases)
    for i in range(len(product)):
        total = np.uint8(product[i] + vector[i])
        # Below a whole turn, the difference wraps around and is the larger.
        product[i] = min(total, np.uint8(total - whole_turn))


@_piece
def _count(counts: np.ndarray, product: np.ndarray, phase: np.uint8) -> None:
    for i in range(len(counts)):
        counts[i] += np.uint8(product[i] == phase)


@_kernel
def _weigh(score: np.ndarray, lift: np.ndarray, tally: np.ndarray, weights: np.ndarray) -> None:
    for i in range(len(score)):
        score[i] = lift[i]
    for phase, weight in enumerate(weights):
        for i in range(len(score)):
            score[i] += weight * tally[phase, i]


@_kernel
def _keep_better(best: np.ndarray, chosen: np.ndarray, score: np.ndarray, phase: np.uint8) -> None:
    for i in range(len(best)):
        chosen[i] = phase if score[i] > best[i] else chosen[i]
        best[i] = max(best[i], score[i])
