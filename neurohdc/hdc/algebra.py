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

_SCORES_AT_ONCE = 2**24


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
    """Finds the stored hypervector that a noisy one stands for.

    >>> a, b = random_vectors(2, 256, seed=0)
    >>> memory = CleanupMemory({"a": a})
    >>> memory.add("b", b)
    >>> memory.recall_many([b + 0.1, a])[0]
    ['b', 'a']
    """

    def __init__(self, items: Mapping[Hashable, ArrayLike] | None = None) -> None:
        self._rows: dict[Hashable, int] = {}
        self._names: list[Hashable] = []
        self._parts = np.empty((0, 0))  # cosines and sines, with room to grow
        for name, vector in (items or {}).items():
            self.add(name, vector)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._rows

    def add(self, name: Hashable, vector: ArrayLike) -> None:
        """Store a hypervector, in place of any that had this name."""
        parts = self._checked(vector, "one hypervector shaped (dim,)", axes=1)
        row = self._rows.setdefault(name, len(self))
        if row == len(self):
            self._names.append(name)
        if row == len(self._parts):
            self._parts = np.resize(self._parts, (2 * row + 1, len(parts)))
        self._parts[row] = parts

    def recall(self, query: ArrayLike) -> tuple[Hashable, float]:
        """The name of the item most similar to one hypervector, and that similarity."""
        if np.ndim(query) != 1:
            raise InputError(
                f"expected one hypervector shaped (dim,), not {np.shape(query)}; "
                "recall_many takes several"
            )
        names, scores = self.recall_many(np.asarray(query)[None])
        return names[0], float(scores[0])

    def recall_many(self, queries: ArrayLike) -> tuple[list[Hashable], np.ndarray]:
        """`recall` for hypervectors shaped (count, dim): the names, and the similarities."""
        if not self._names:
            raise InputError("the clean-up memory is empty; add a hypervector first")
        parts = self._checked(queries, "hypervectors shaped (count, dim)", axes=2)
        names, best = [], []
        for block in np.array_split(parts, len(parts) * len(self) // _SCORES_AT_ONCE + 1):
            scores = block @ self._parts[: len(self)].T
            names += [self._names[row] for row in scores.argmax(axis=1)]
            best.append(scores.max(axis=1))
        return names, np.concatenate(best) / (parts.shape[1] // 2)

    def _checked(self, vectors: ArrayLike, form: str, axes: int) -> np.ndarray:
        angles = np.asarray(vectors)
        if angles.ndim != axes or angles.shape[-1] == 0:
            raise InputError(f"expected {form}, not {angles.shape}")
        if angles.dtype.kind not in "biuf" or not np.isfinite(angles).all():
            raise InputError("a hypervector must hold finite angles")
        if self._names and angles.shape[-1] != (dim := self._parts.shape[1] // 2):
            raise InputError(
                f"expected hypervectors of one dimension: {dim}, not {angles.shape[-1]}"
            )
        return np.concatenate([np.cos(angles, dtype=float), np.sin(angles, dtype=float)], axis=-1)
