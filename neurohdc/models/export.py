"""A spiking model as a file for another toolchain, with what its host must do."""

import json
from dataclasses import asdict
from pathlib import Path

from .. import __version__
from ..backends.netx import write_netx
from ..backends.nir import write_nir
from ..errors import InputError
from ..storage import State
from .model_file import SpikingModel
from .network import SpikingNetwork
from .style import StyleModel

Exportable = StyleModel | SpikingModel | SpikingNetwork

_WRITERS = {"netx": write_netx, "nir": write_nir}
_HOST_VERSION = 1


def export(model: Exportable, path: str | Path, format: str) -> None:
    """Write the Loihi 2 graph of a model, or of an estimator's ``network_``, as netx or nir.

    The file also holds `host_description` as JSON, under the name ``neurohdc``.
    """
    if format not in _WRITERS:
        raise InputError(f"unknown format {format!r}; choose {' or '.join(_WRITERS)}")
    network = model if isinstance(model, SpikingNetwork) else model.network
    host = json.dumps(host_description(model), default=lambda array: array.tolist())
    _WRITERS[format](network.graph(), path, host)


def host_description(model: Exportable) -> State:
    """How samples become input spikes, and how output spikes become a decision."""
    if not isinstance(model, SpikingNetwork):
        return host_description(model.network) | {
            "kind": model.kind,
            "synthetic": model.synthetic,
            "classes": model.classes,
            "framing": model.framing.to_state(),
        }
    return {
        "version": _HOST_VERSION,
        "neurohdc": __version__,
        "code": {"type": type(model.code).__name__, **model.code.to_state()},
        "readout": asdict(model.readout),
    }
