"""Finds the processes of a Lava network, and looks inside the hierarchical ones."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from ...errors import GraphError

SOURCE, SINK = "source", "sink"

_STOCK = {
    "lava.proc.lif.process": ("LIF", "LIFReset"),
    "lava.proc.resfire.process": ("RFZero",),
    "lava.proc.sdn.process": ("Sigma", "Delta", "SigmaDelta"),
    "lava.proc.dense.process": ("Dense", "DelayDense"),
    "lava.proc.sparse.process": ("Sparse", "DelaySparse"),
    "lava.proc.conv.process": ("Conv",),
}
_KINDS = {(module, name): name for module, names in _STOCK.items() for name in names} | {
    (f"lava.proc.io.{kind}", "RingBuffer"): kind for kind in (SOURCE, SINK)
}

_READS_STATE = 'leave it out, and give simulate record=["NAME.voltage"] or record=["NAME"]'
_LEARNS = "a graph does not learn; put the learned weights into a Dense, between plain LIF neurons"
_ADAPTS = "import the network as it is wired for the CPU; --hardware adds the adapters"
_REMEDIES = {
    "Monitor": _READS_STATE,
    "Read": _READS_STATE,
    "Reset": "use LIFReset, or give simulate each case apart, shaped (cases, steps, inputs...)",
    "RF": "use RFZero, the resonator that the chip has",
    "LIFRefractory": "it has no fixed-point model in Lava; use LIF",
    "Injector": "feed the network from a source RingBuffer",
    "Extractor": "read the network with a sink RingBuffer",
    **dict.fromkeys(("LearningDense", "LearningSparse", "LearningLIF"), _LEARNS),
    **dict.fromkeys(("PyToNxAdapter", "NxToPyAdapter", "PyToN3ConvAdapter"), _ADAPTS),
}


def kind_of(process: Any) -> str | None:
    """The name of a process that a graph can hold. A subclass is none: it has models of its own."""
    return _KINDS.get((type(process).__module__, type(process).__name__))


@dataclass
class LiveNetwork:
    """The processes that compute, oldest first, each with a name that no other has."""

    leaves: list[Any] = field(default_factory=list)
    names: dict[Any, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def label(self, process: Any) -> str:
        return f"{type(process).__name__} {self.names.get(process, process.name)!r}"

    def name(self, owner: Any, wanted: str) -> str:
        """Give ``owner`` the name ``wanted``, with a number if that is taken."""
        taken, name, number = set(self.names.values()), wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}_{number}"
        return self.names.setdefault(owner, name)


@contextmanager
def opened(start: Any) -> Iterator[LiveNetwork]:
    """The network of ``start``, with each hierarchical process wired up as Lava's compiler would.

    That wiring is undone afterwards, or the compiler would add it a second time.
    """
    network, roots = LiveNetwork(), [start]
    seen: set[Any] = set()
    with ExitStack() as undo:
        while new := sorted(_connected(roots) - seen, key=lambda process: process.id):
            seen.update(new)
            for process in new:
                network.name(process, process.name)
                if kind_of(process):
                    _check_model(process, network)
                    network.leaves.append(process)
                else:
                    roots += _open(process, network, undo)
        yield network


def _ports(process: Any) -> list[Any]:
    groups = process.in_ports, process.out_ports, process.ref_ports, process.var_ports
    return [port for group in groups for port in group.members]


def _connected(roots: list[Any]) -> set[Any]:
    processes, ports = set(roots), set()
    waiting = [port for root in roots for port in _ports(root)]
    while waiting:
        if (port := waiting.pop()) in ports:
            continue
        ports.add(port)
        waiting += [*port.in_connections, *port.out_connections]
        if port.process is not None and port.process not in processes:
            processes.add(port.process)
            waiting += _ports(port.process)
    return processes


def _check_model(process: Any, network: LiveNetwork) -> None:
    """A network that has been compiled shows which models its user meant."""
    model = process.model_class
    if model is None:
        return
    if not model.__module__.startswith("lava."):
        raise GraphError(
            f"{network.label(process)} ran with a model of your own, {model.__name__}; "
            "a graph has the arithmetic of Lava's fixed-point models only"
        )
    if "floating_pt" in model.tags and kind_of(process) not in (SOURCE, SINK):
        raise floating_point(f"{network.label(process)} ran with {model.__name__}")


def floating_point(sign: str) -> GraphError:
    return GraphError(
        f"{sign}, so this is a floating-point network; scale its parameters to integers, "
        'until it runs in Lava with select_tag="fixed_pt"'
    )


def _open(process: Any, network: LiveNetwork, undo: ExitStack) -> list[Any]:
    """Wire up a hierarchical process, and return the children that its model made."""
    from lava.magma.core.model.sub.model import AbstractSubProcessModel

    models = [process.model_class] if process.model_class else _models(type(process))
    hierarchical = [model for model in models if issubclass(model, AbstractSubProcessModel)]
    if not hierarchical:
        raise _refusal(process, network, has_model=bool(models))
    if process.model_class:
        made = set(process.procs.member_names) - set(vars(process))
        children = {name: getattr(process.procs, name) for name in made}
    else:
        model = max(hierarchical, key=lambda each: "fixed_pt" in each.tags)
        if len(hierarchical) < len(models):
            network.notes.append(f"{network.label(process)} was read from {model.__name__}.")
        _restore_later(process, undo)
        children = model(process).find_sub_procs()
    for attribute, child in children.items():
        if child.name == f"Process_{child.id}":
            network.name(child, f"{network.names[process]}.{attribute}")
    return list(children.values())


def _models(kind: type) -> list[Any]:
    """The models of a type of process, newest first.

    Lava's own search would run every script in the folder that defines the process.
    """
    from lava.magma.core.model.model import AbstractProcessModel

    package, _, _ = kind.__module__.rpartition(".")
    if package:
        with suppress(ModuleNotFoundError):
            import_module(f"{package}.models")
    classes = [AbstractProcessModel]
    for each in classes:
        classes += each.__subclasses__()
    return [each for each in reversed(classes) if each.implements_process is kind]


def _refusal(process: Any, network: LiveNetwork, has_model: bool) -> GraphError:
    held = ", ".join(name for names in _STOCK.values() for name in names)
    remedy = f"build it from {held} and ring buffers"
    if type(process).__module__.startswith("lava."):
        remedy = _REMEDIES.get(type(process).__name__, remedy)
    elif not has_model:
        remedy += "; if it has an AbstractSubProcessModel, import that first"
    return GraphError(f"a graph cannot hold the Lava process {network.label(process)}: {remedy}")


def _restore_later(process: Any, undo: ExitStack) -> None:
    """A model may change its process, and the children that the process's constructor made."""
    from lava.magma.core.process.process import AbstractProcess

    family = [process]
    for each in family:
        for value in vars(each).values():
            held = value if isinstance(value, list | tuple) else [value]
            family += [x for x in held if isinstance(x, AbstractProcess) and x not in family]
        groups = each.procs, each.vars, each.var_ports
        for part in (each, each.proc_params, *groups, *each.vars.members, *_ports(each)):
            values = dict(vars(part))
            contents = [(x, copy(x)) for x in values.values() if isinstance(x, list | dict)]
            undo.callback(_restore, vars(part), values, contents)


def _restore(attributes: dict[str, Any], values: dict[str, Any], contents: list[Any]) -> None:
    for container, content in [(attributes, values), *contents]:
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(content)
