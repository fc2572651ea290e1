"""The errors that users can cause and mend. The command line prints them without a traceback."""

from __future__ import annotations

import sys
from importlib.util import find_spec

_EXTRAS_FOR_PYTHON_3_10 = ("lava", "nengo-loihi", "nengo-dl")


class NeurohdcError(Exception):
    """Root of all errors raised on purpose."""


class InputError(NeurohdcError, ValueError):
    """A file, an array or a setting cannot be used."""


class GraphError(NeurohdcError, ValueError):
    """A process graph is malformed, or its chip or an export cannot hold it."""


class BackendError(NeurohdcError, RuntimeError):
    """A simulator or a chip failed."""


class MissingExtraError(NeurohdcError, ImportError):
    """An optional package is not installed."""


def require(module: str, extra: str) -> None:
    """Raise, with the install command, unless the top-level ``module`` can be imported."""
    if find_spec(module) is not None:
        return
    remedy = f'in the neurohdc checkout, run: pip install ".[{extra}]"'
    if extra in _EXTRAS_FOR_PYTHON_3_10 and sys.version_info[:2] != (3, 10):
        remedy = f"it needs Python 3.10; with that Python, {remedy}"
    raise MissingExtraError(f"{module} is not installed; {remedy}")
