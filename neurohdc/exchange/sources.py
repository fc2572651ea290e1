"""What a file holds, told by its content, and the network inside one of our own."""

import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..graph import Graph
from ..network.network import SpikingNetwork
from ..state import from_state
from ..storage import State, load_state
from .hdf5 import SIGNATURE, read_hdf5

STORED_VERSIONS = {"model": 2, "estimator": 2}
"""The newest formats in which this module can find a network."""

_HOLDERS = ("embedder", "network_", "network", "bank_", "graph_", "graph")
_USER_BLOCKS = (0, 512, 1024, 2048, 4096)  # where HDF5 may begin


class File(NamedTuple):
    """``format`` is ``"nir"``, ``"netx"``, or that of a stored file. The former have a ``tree``."""

    path: Path
    format: str
    tree: Any = None


def open_file(path: Path) -> File:
    try:
        with path.open("rb") as file:
            start = file.read(2 * _USER_BLOCKS[-1])
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    if any(start.startswith(SIGNATURE, place) for place in _USER_BLOCKS):
        tree = read_hdf5(path)
        if "node" not in tree and "layer" not in tree:
            raise InputError(f"{path}: is HDF5, but has neither NIR's 'node' nor NetX's 'layer'")
        return File(path, "nir" if "node" in tree else "netx", tree)
    if format_name := stored_format(path):
        return File(path, format_name)
    advice = ""
    if b"data.pkl" in start[:256] or start.startswith(b"\x80"):
        advice = "; it looks like a pickle, which is never loaded: export it to NIR or NetX"
    raise InputError(
        f"{path}: is damaged or not a neurohdc model, estimator or graph, nor NIR or NetX{advice}"
    )


def stored_format(path: str | Path) -> str | None:
    """The format that one of our stored files names, read without unpacking the rest."""
    damage = OSError, KeyError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error
    with suppress(*damage), zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
        if found := re.search(rb'"format": "([\w ]+)"', header.read(512)):
            return found[1].decode()
    return None


def stored_network(file: File) -> SpikingNetwork | Graph:
    """Of a model or an estimator, without the code that trained it."""

    def build(state: State) -> SpikingNetwork | Graph | str:
        fitted = state.get("fitted", state)
        if "network" in fitted:
            return replace(
                SpikingNetwork.from_state(fitted["network"]), licence=state.get("licence")
            )
        if "bank" in fitted:
            from ..compiler.resonators import ResonatorBank

            return from_state(ResonatorBank, fitted["bank"]).graph
        if "codebook" in fitted and "design" in state["params"]:
            from ..designs.network import DesignNetwork

            return DesignNetwork.from_fitted(fitted)
        return str(state.get("kind") or state["type"])

    found = load_state(file.path, file.format, STORED_VERSIONS[file.format], build)
    if isinstance(found, str):
        raise InputError(f"{file.path}: is a {found} {file.format}, which has no spiking network")
    return found


def held_network(holder: Any) -> SpikingNetwork | Graph | None:
    """Of a model, a fitted estimator, or a part of one."""
    for name in _HOLDERS:
        if isinstance(holder, SpikingNetwork | Graph):
            break
        holder = getattr(holder, name, holder)
    return holder if isinstance(holder, SpikingNetwork | Graph) else None
