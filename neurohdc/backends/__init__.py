"""Run a graph. Each backend is imported on first use, with its vendor's package."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..errors import InputError, require
from .hardware import ChipReading, Hardware
from .interface import Backend, Progress, Run, no_progress

__all__ = [
    "Backend",
    "ChipReading",
    "Hardware",
    "Progress",
    "Run",
    "get_backend",
    "installed_backends",
    "no_progress",
]

# Name: our module, its class, and the package that it needs.
_BACKENDS = {
    "fast": ("fast", "FastBackend", "numba"),
    "lava": ("lava", "LavaBackend", "lava"),
    "nengo-loihi": ("nengo_loihi", "NengoLoihiBackend", "nengo_loihi"),
}


def get_backend(backend: str | Backend = "fast", **options: Any) -> Backend:
    """The backend called ``backend``, made with ``options``. An instance is passed through."""
    if isinstance(backend, Backend):
        return backend
    if backend not in _BACKENDS:
        raise InputError(f"unknown backend {backend!r}; choose from {', '.join(_BACKENDS)}")
    module, class_name, package = _BACKENDS[backend]
    require(package, extra=backend)
    return getattr(import_module(f"{__name__}.{module}"), class_name)(**options)


def installed_backends() -> list[str]:
    return [name for name, (_, _, package) in _BACKENDS.items() if find_spec(package)]
