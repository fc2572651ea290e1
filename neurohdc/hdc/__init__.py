"""FHRR algebra: a hypervector is D unit complex numbers, stored as angles in the last axis.

Part of the framework.
"""

from .algebra import (
    CleanupMemory,
    bind,
    bundle,
    fractional_bind,
    permute,
    random_vectors,
    similarity,
    unbind,
)

__all__ = [
    "CleanupMemory",
    "bind",
    "bundle",
    "fractional_bind",
    "permute",
    "random_vectors",
    "similarity",
    "unbind",
]
