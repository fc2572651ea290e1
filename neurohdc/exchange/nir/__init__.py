"""The Neuromorphic Intermediate Representation, both ways."""

from importlib import import_module
from typing import Any

_HOMES = {
    "FloatComparison": "comparison",
    "Conversion": "conversion",
    "LayerDeparture": "comparison",
    "convert_nir": "conversion",
    "from_nir": "conversion",
    "to_nir": "write",
    "write_nir": "write",
}
RESETS = ("zero", "subtract", "subtract-next")
__all__ = ["RESETS", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
