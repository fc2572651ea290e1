"""Run a graph. Each backend is imported on first use, with its vendor's package.

Part of the framework. Importing this much needs no NumPy, so that help texts can list the backends.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..errors import InputError, require

if TYPE_CHECKING:
    from .hardware import ChipReading, Hardware
    from .interface import Backend, Progress, Run, no_progress

__all__ = [
    "Backend",
    "ChipReading",
    "Hardware",
    "Progress",
    "Run",
    "backend_names",
    "get_backend",
    "installed_backends",
    "no_progress",
    "register_backend",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = ".hardware" if name in ("ChipReading", "Hardware") else ".interface"
    return getattr(import_module(home, __name__), name)


def _ours(module: str, name: str) -> Callable[..., Backend]:
    return lambda **options: getattr(import_module(module, __name__), name)(**options)


# Name: what makes it, and the package that it needs.
_BACKENDS: dict[str, tuple[Callable[..., Backend], str]] = {
    "fast": (_ours(".fast", "FastBackend"), "numba"),
    "lava": (_ours(".lava", "LavaBackend"), "lava"),
    "nengo-loihi": (_ours(".nengo_loihi", "NengoLoihiBackend"), "nengo_loihi"),
}


def register_backend(name: str, make: Callable[..., Backend]) -> None:
    """From now on in this process, ``name`` stands for ``make(**options)``, such as a class."""
    if name in _BACKENDS:
        raise InputError(f"there already is a backend called {name!r}")
    _BACKENDS[name] = make, "numpy"


def get_backend(backend: str | Backend = "fast", **options: Any) -> Backend:
    """The backend called ``backend``, made with ``options``. An instance is passed through."""
    from .interface import Backend

    if isinstance(backend, Backend):
        return backend
    if backend not in _BACKENDS:
        raise InputError(f"unknown backend {backend!r}; choose from {', '.join(_BACKENDS)}")
    make, package = _BACKENDS[backend]
    require(package, extra=backend)
    return make(**options)


def backend_names() -> list[str]:
    """Of all backends, installed or not."""
    return list(_BACKENDS)


def installed_backends() -> list[str]:
    return [name for name, (_, package) in _BACKENDS.items() if find_spec(package)]
