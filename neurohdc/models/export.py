"""Any network as a file for another toolchain, with what a model's host must do."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError
from ..exchange.importing import Imported, import_network
from ..exchange.netx.write import write_netx
from ..exchange.nir.write import write_nir
from ..exchange.sources import stored_format
from ..graph.terms import terms_of
from ..storage import State

_WRITERS = {"netx": write_netx, "nir": write_nir}
_HOST_VERSION = 1


def export(model: Any, path: str | Path, format: str, **options: Any) -> None:
    """Write the graph of whatever `import_graph` takes, with its ``options``, as netx or nir.

    The file also holds `host_description` as JSON, under the name ``neurohdc``.
    """
    if format not in _WRITERS:
        raise InputError(f"unknown format {format!r}; choose {' or '.join(_WRITERS)}")
    write_imported(model, import_network(model, **options).announced(), path, format)


def write_imported(source: Any, imported: Imported, path: str | Path, format: str) -> None:
    """`export`, for a ``source`` that is already imported."""
    host = json.dumps(host_description(source, imported), default=lambda array: array.tolist())
    _WRITERS[format](imported.graph, path, host)


def host_description(source: Any, imported: Imported | None = None) -> State:
    """How samples become input spikes, how output spikes become a decision, and on what terms."""
    imported = imported or import_network(source)
    host = {**(imported.host or {}), "version": _HOST_VERSION, "neurohdc": __version__}
    if terms := terms_of(imported.graph):
        host["licence"] = terms
    if (network := imported.network) is None:
        return host
    host["code"] = {"type": type(network.code).__name__, **network.code.to_state()}
    host["readout"] = asdict(network.readout)
    if network.origin is not None:
        host["origin"] = network.origin
    model = _loaded(source) if isinstance(source, str | os.PathLike) else source
    if hasattr(model, "classes_"):
        host["classes"] = model.classes_
    if hasattr(model, "framing"):
        host |= {
            "kind": model.kind,
            "synthetic": model.synthetic,
            "classes": getattr(model, "classes", ()),
            "framing": model.framing.to_state(),
        }
    return host


def _loaded(path: Any) -> Any:
    if stored_format(path) == "model":
        from .trip_model import TripModel

        return TripModel.load(path, spiking=True)
    from ..estimators.base import WindowEstimator

    return WindowEstimator.load(path)
