"""Operations on FHRR hypervectors. Leading axes broadcast, and angles lie in (-π, π].

>>> from neurohdc import hdc
>>> colour, shape, red, round_ = hdc.random_vectors(4, 1024, seed=0)
>>> apple = hdc.bundle([hdc.bind(colour, red), hdc.bind(shape, round_)])
>>> hdc.CleanupMemory({"red": red, "round": round_}).recall(hdc.unbind(apple, colour))[0]
'red'
"""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError


def _wrap(angles: np.ndarray) -> np.ndarray:
    return np.pi - (np.pi - angles) % (2 * np.pi)


def _pair(a: ArrayLike, b: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    a, b = np.atleast_1d(a), np.atleast_1d(b)
    if a.shape[-1] != b.shape[-1]:
        raise InputError(f"hypervectors differ in dimension: {a.shape[-1]} and {b.shape[-1]}")
    return a, b


def random_vectors(
    count: int, dim: int, seed: int | np.random.Generator | None = None
) -> np.ndarray:
    """``count`` nearly orthogonal hypervectors, shaped (count, dim)."""
    return -np.random.default_rng(seed).uniform(-np.pi, np.pi, (count, dim))


def bind(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """a ⊗ b: add the angles. The result is similar to neither."""
    return _wrap(np.add(*_pair(a, b)))


def unbind(bound: ArrayLike, key: ArrayLike) -> np.ndarray:
    """Undo a binding: ``unbind(bind(a, key), key)`` is ``a``."""
    return _wrap(np.subtract(*_pair(bound, key)))


def bundle(vectors: ArrayLike) -> np.ndarray:
    """Add the complex numbers along the first axis. The result is similar to every part."""
    angles = np.asarray(vectors)
    if angles.ndim < 2 or len(angles) == 0:
        raise InputError(f"expected hypervectors shaped (count, dim), not {angles.shape}")
    return np.arctan2(np.sin(angles).sum(axis=0), np.cos(angles).sum(axis=0))


def permute(vector: ArrayLike, shifts: int = 1) -> np.ndarray:
    """Rotate the components, to mark a position. A negative shift undoes it."""
    return np.roll(vector, shifts, axis=-1)


def fractional_bind(base: ArrayLike, power: ArrayLike) -> np.ndarray:
    """base^power: scale the angles, so that close powers give similar vectors.

    The result has the shape of ``power`` followed by that of ``base``.
    """
    return _wrap(np.multiply.outer(power, base))


def similarity(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """The mean cosine of the angle differences: 1 if equal, near 0 if unrelated."""
    return np.cos(np.subtract(*_pair(a, b))).mean(axis=-1)


class CleanupMemory:
    """Finds the stored hypervector that a noisy one stands for."""

    def __init__(self, items: Mapping[Hashable, ArrayLike]) -> None:
        shapes = {np.shape(vector) for vector in items.values()}
        if len(shapes) != 1 or len(shapes.pop()) != 1:
            raise InputError("a clean-up memory needs one or more hypervectors of one dimension")
        self._names = list(items)
        self._vectors = np.array(list(items.values()))

    def recall(self, query: ArrayLike) -> tuple[Hashable, float]:
        """The name of the item most similar to one hypervector, and that similarity."""
        if np.ndim(query) != 1:
            raise InputError(f"expected one hypervector shaped (dim,), not {np.shape(query)}")
        scores = similarity(self._vectors, query)
        return self._names[scores.argmax()], float(scores.max())
