"""HDC designs: one description that runs on the host as FHRR, and compiles to spikes.

>>> from neurohdc.designs import Levels, Symbols, ngrams, record
>>> ngrams(Symbols(), 3)
ngrams(Symbols(), 3)
>>> ngrams(record(Levels(8)), 2)
ngrams(record(Levels(count=8)), 2)
"""

from .operations import bind, bundle, delay, ngrams, permute, record
from .parts import Design, Fractional, Key, Levels, Position, Symbols

__all__ = [
    "Design",
    "Fractional",
    "Key",
    "Levels",
    "Position",
    "Symbols",
    "bind",
    "bundle",
    "delay",
    "ngrams",
    "permute",
    "record",
]
