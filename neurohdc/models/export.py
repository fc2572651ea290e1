"""A spiking model as a file for another toolchain, with what its host must do."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError
from ..exchange.netx.write import write_netx
from ..exchange.nir.write import write_nir
from ..network.network import SpikingNetwork
from ..storage import State

_WRITERS = {"netx": write_netx, "nir": write_nir}
_HOST_VERSION = 1


def export(model: Any, path: str | Path, format: str) -> None:
    """Write the Loihi 2 graph of a spiking model, classifier or network, as netx or nir.

    The file also holds `host_description` as JSON, under the name ``neurohdc``.
    """
    if format not in _WRITERS:
        raise InputError(f"unknown format {format!r}; choose {' or '.join(_WRITERS)}")
    host = json.dumps(host_description(model), default=lambda array: array.tolist())
    network = _network_of(model)
    _WRITERS[format](network.graph(), path, host, network.licence)


def host_description(model: Any) -> State:
    """How samples become input spikes, how output spikes become a decision, and on what terms."""
    network = _network_of(model)
    host = {
        "version": _HOST_VERSION,
        "neurohdc": __version__,
        "code": {"type": type(network.code).__name__, **network.code.to_state()},
        "readout": asdict(network.readout),
    }
    if network.origin is not None:
        host["origin"] = network.origin
    if network.licence:
        host["licence"] = network.licence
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


def _network_of(model: Any) -> SpikingNetwork:
    holder = getattr(model, "embedder", model)
    network = getattr(holder, "network_", None) or getattr(holder, "network", holder)
    if not isinstance(network, SpikingNetwork):
        raise InputError(
            "export takes a spiking StyleModel or DnaModel, a fitted spiking classifier, or its "
            f"network_; this {type(model).__name__} has no spiking network"
        )
    return network
