"""Any network as a graph."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import GraphError, InputError
from ..graph import Graph, Spikes
from ..network.network import SpikingNetwork
from ..storage import State
from .exporting import HOST_KEY
from .netx.read import GRAPH_KEY, NetxOptions, from_netx
from .sources import STORED_VERSIONS, File, held_network, open_file, stored_network


class UnknownOptionError(InputError):
    """An ``option`` was given that this ``kind`` of source does not have."""

    kind: str
    option: str


@dataclass(frozen=True, eq=False)
class Imported:
    """A graph, with what its source says beyond it.

    Attributes
    ----------
    notes
        Those of the graph's notes that its user has yet to see.
    network
        Of a model or an estimator: how the host encodes and reads out.
    conversion
        Of a NIR graph: its scales, and its floating-point original.
    host
        What one of our exports says about the host.
    """

    graph: Graph
    notes: tuple[str, ...] = ()
    network: SpikingNetwork | None = None
    conversion: Any = None
    host: State | None = None

    def encode(self, inputs: Any) -> Any:
        """The source's input as the graph's. Only NIR's real values differ."""
        if self.conversion is None or isinstance(inputs, Spikes | int):
            return inputs
        return self.conversion.encode(inputs)

    def announced(self) -> "Imported":
        """Log each note as a warning, which Python prints unless logging is set up otherwise."""
        for note in self.notes:
            logging.getLogger("neurohdc").warning("Note: %s", note)
        return replace(self, notes=())


def import_graph(source: Any, **options: Any) -> Graph:
    """The graph of a network from anywhere. Whatever had to change is logged, and in its ``notes``.

    Parameters
    ----------
    source
        The path of a graph file, a model, a saved estimator, a NIR file or a NetX file; a `Graph`,
        a spiking model or a fitted spiking estimator; a ``nir.NIRGraph``; or any process of a
        connected Lava network.
    options
        ``target`` for any source. For NIR, ``dt``, ``reset``, ``sample``, ``weight_bits`` and
        ``max_groups``. For NetX, lava-dl's arguments as in `NetxOptions`.

    Examples
    --------
    >>> from neurohdc import pretrained
    >>> import_graph(pretrained(), target="loihi1").target
    'loihi1'
    """
    return import_network(source, **options).announced().graph


def import_network(
    source: Any, inputs: Any = None, /, target: str | None = None, **options: Any
) -> Imported:
    """`import_graph`, silent and with more. ``inputs`` are the default ``sample`` for NIR."""
    if isinstance(source, str | os.PathLike):
        source = open_file(Path(source))
    label = f"{source.path}: " if isinstance(source, File) else ""
    importer = next((each for each in _IMPORTERS if each.takes(source)), None)
    if importer is None:
        raise InputError(_refusal(source))
    for name in options.keys() - importer.options:
        known = ", ".join(("target", *importer.options))
        unknown = UnknownOptionError(
            f"{label}{importer.name} has no option {name!r}; it has {known}"
        )
        unknown.kind, unknown.option = importer.name, name
        raise unknown
    if "sample" in importer.options and not isinstance(inputs, Spikes | int):
        options.setdefault("sample", inputs)
    try:
        imported = importer.load(source, target, **options)
        if target not in (None, imported.graph.target):
            imported = replace(imported, graph=replace(imported.graph, target=target))
    except (GraphError, InputError) as error:
        if str(error).startswith(label):
            raise
        raise type(error)(label + str(error).removeprefix("the NIR graph: ")) from error
    return imported


def _refusal(source: Any) -> str:
    if isinstance(source, File):
        return f"{source.path}: holds a neurohdc {source.format}, not a network"
    return (
        "a network is a file's path, a Graph, a spiking model, a fitted spiking estimator, a "
        f"nir.NIRGraph or a Lava process; this {type(source).__name__} has no spiking network"
    )


def _ours(network: Any, target: str | None) -> Imported:
    if isinstance(network, Graph):
        return Imported(network)
    return Imported(network.graph(target or "loihi2"), network=network)


def _noted(graph: Graph, **more: Any) -> Imported:
    return Imported(graph, tuple(graph.notes), **more)


def _nir(source: Any, target: str | None, **options: Any) -> Imported:
    from .nir import convert_nir

    is_file = isinstance(source, File)
    conversion = convert_nir(
        source.tree if is_file else source, target=target or "loihi2", **options
    )
    metadata = source.tree["node"].get("metadata") if is_file else source.metadata
    return _noted(conversion.graph, conversion=conversion, host=_host(metadata))


def _netx(file: File, target: str | None, **options: Any) -> Imported:
    return _noted(from_netx(file.tree, **options), host=_host(file.tree))


def _lava(process: Any, target: str | None) -> Imported:
    from .lava import from_lava

    return _noted(from_lava(process))


def _host(entries: Any) -> State | None:
    if isinstance(entries, Mapping):
        with suppress(KeyError, TypeError, ValueError, AttributeError, RecursionError):
            return {k: v for k, v in json.loads(entries[HOST_KEY]).items() if k != GRAPH_KEY}
    return None


def _is_file(source: Any, *formats: str) -> bool:
    return isinstance(source, File) and source.format in formats


def _is_a(source: Any, package: str, name: str) -> bool:
    """Without importing ``package``, which may be missing."""
    kinds = type(source).__mro__
    return any(k.__name__ == name and k.__module__.split(".")[0] == package for k in kinds)


class _Importer(NamedTuple):
    name: str
    takes: Callable[[Any], bool]
    load: Callable[..., Imported]
    options: tuple[str, ...] = ()


_IMPORTERS = (
    _Importer(
        "a graph file",
        lambda source: _is_file(source, "graph"),
        lambda file, target: _noted(Graph.load(file.path)),
    ),
    _Importer(
        "a stored model",
        lambda source: _is_file(source, *STORED_VERSIONS),
        lambda file, target: _ours(stored_network(file), target),
    ),
    _Importer(
        "NetX",
        lambda source: _is_file(source, "netx"),
        _netx,
        tuple(field.name for field in fields(NetxOptions)),
    ),
    _Importer(
        "NIR",
        lambda source: _is_file(source, "nir") or _is_a(source, "nir", "NIRNode"),
        _nir,
        ("dt", "reset", "sample", "weight_bits", "max_groups"),
    ),
    _Importer("a Lava network", lambda source: _is_a(source, "lava", "AbstractProcess"), _lava),
    _Importer(
        "a graph or a model",
        lambda source: held_network(source) is not None,
        lambda source, target: _ours(held_network(source), target),
    ),
)
