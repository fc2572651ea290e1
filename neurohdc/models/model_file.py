"""The one file format of models over trips, whatever their task.

Its state has ``task``, ``kind``, ``framing`` and ``synthetic``, and ``network`` if it spikes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..data.framing import Framing
from ..errors import InputError
from ..storage import State, load_state, save_state
from .network import SpikingNetwork

_FORMAT, _VERSION = "model", 1

_Model = TypeVar("_Model")


def save_model_file(path: str | Path, task: str, state: State) -> None:
    save_state(path, _FORMAT, _VERSION, {"task": task, **state})


def load_model_file(path: str | Path, task: str, build: Callable[[State], _Model]) -> _Model:
    def build_for_task(state: State) -> tuple[str, _Model | None]:
        return state["task"], build(state) if state["task"] == task else None

    found, model = load_state(path, _FORMAT, _VERSION, build_for_task)
    if model is None:
        raise InputError(f"{path}: is a {found} model, not a {task} model")
    return model


@dataclass(frozen=True, eq=False)
class SpikingModel:
    """What every spiking model file offers, to be verified, checked, exported or deployed."""

    kind: str
    framing: Framing
    network: SpikingNetwork
    synthetic: bool
    classes: tuple[str, ...]
    """The name of each output; empty unless the model is a classifier."""

    @classmethod
    def load(cls, path: str | Path) -> "SpikingModel":
        def build(state: State) -> "SpikingModel | str":
            if "network" not in state:
                return state["kind"]
            framing = Framing.from_state(state["framing"])
            network = SpikingNetwork.from_state(state["network"])
            classes = tuple(state.get("classes", ()))
            return cls(state["kind"], framing, network, state["synthetic"], classes)

        model = load_state(path, _FORMAT, _VERSION, build)
        if not isinstance(model, cls):
            raise InputError(f"{path}: is a {model} model, which has no spiking network")
        return model
