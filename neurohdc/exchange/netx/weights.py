"""What becomes of a NetX file's weights in lava-dl 0.6.0 and Lava 0.10.0."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...errors import GraphError
from ...graph.limits import MAX_UNSIGNED_WEIGHT, MAX_WEIGHT

LOWEST, HIGHEST = -2 * (MAX_WEIGHT + 1), 2 * MAX_WEIGHT


def as_loaded(matrices: Sequence[np.ndarray]) -> tuple[list[np.ndarray], int]:
    """The dense matrices of one layer as Lava uses them, and the bits that it shifts sums down by.

    lava-dl clips the weights, scales them up to fill 8 bits, and counts the low bits that none
    needs. Lava then clips again and clears those bits, by a sign mode that it finds for itself.
    The two differ on whether 0 has a sign, and NumPy turns a shift by a negative count into 0.
    """
    low, high = min(int(x.min()) for x in matrices), max(int(x.max()) for x in matrices)
    if low == high == 0:
        return list(matrices), 0
    if (high > HIGHEST and low < 0) or (low < LOWEST and high > 0):
        matrices = [np.clip(x, LOWEST, HIGHEST) for x in matrices]
        low, high = max(low, LOWEST), min(high, HIGHEST)
    signed = low < 0 <= high
    above = (HIGHEST if signed else MAX_UNSIGNED_WEIGHT) // high if high > 0 else np.inf
    below = LOWEST // low if low < 0 else np.inf
    shift = int(min(above, below)).bit_length() - 1
    if shift < 0:
        return [np.zeros_like(x) for x in matrices], 0
    unused = shift + min(spare_bits(x) for x in matrices) - signed
    return [_in_lava(x << shift, unused) for x in matrices], shift


def _in_lava(weights: np.ndarray, unused: int) -> np.ndarray:
    if weights.min() < 0 < weights.max():
        return weights
    if unused < 0:
        return np.zeros_like(weights)
    return np.sign(weights) * (np.minimum(np.abs(weights), MAX_UNSIGNED_WEIGHT) >> unused << unused)


def spare_bits(values: np.ndarray, most: int = 8) -> int:
    """How many low bits are 0 in all of the values."""
    bits = int(np.bitwise_or.reduce(values, axis=None)) | 1 << most
    return (bits & -bits).bit_length() - 1


def in_eight_bits(weights: np.ndarray, shift: int = 0) -> Iterator[tuple[np.ndarray, int]]:
    """Mantissas and exponents that add up to ``weights / 2**shift``.

    Lava's simulator keeps odd weights of 9 bits, which take two connections.
    """
    spare = spare_bits(weights, shift + 1)
    weights, exponent = weights >> spare, spare - shift - 1
    if _fits(weights):
        yield weights, exponent
    elif exponent == -1 and _fits(weights >> 1):
        yield weights >> 1, 0
        yield weights & 1, -1
    else:
        strongest = int(np.abs(weights).max() * 2.0 ** (exponent + 1))
        raise GraphError(f"it has a weight of {strongest:,}, which no chip's 8 bits can hold")


def _fits(weights: np.ndarray) -> bool:
    low, high = weights.min(), weights.max()
    if low < 0 < high:
        return bool(low >= -MAX_WEIGHT - 1 and high <= MAX_WEIGHT)
    return bool(max(-low, high) <= MAX_UNSIGNED_WEIGHT)
