"""What all models over trips share, whatever their task: one file format, and a network."""

from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from ..backends import Backend, get_backend
from ..data.framing import Framing
from ..errors import InputError
from ..network.network import SpikingNetwork
from ..state import Storable
from ..storage import State, digest, load_state, save_state

HOST = "cpu"
"""The backend that results name for a model that does not spike."""

_FORMAT, _VERSION = "model", 2
_TASKS = {"style": "StyleModel", "dna": "DnaModel"}

_Model = TypeVar("_Model", bound="TripModel")


class TripModel(Storable, ABC):
    """A `Framing`, and a core that turns its windows into outputs.

    A spiking one can be verified, checked, exported and deployed.

    Attributes
    ----------
    synthetic
        Whether it was trained on synthetic driving.
    licence
        Terms that the training data puts on the model, to go with whatever is made from it.
    """

    task: ClassVar[str]
    _host_key: ClassVar[str]
    """Under which a core that does not spike is stored."""

    kind: str
    framing: Framing
    synthetic: bool
    licence: str | None = None

    @property
    @abstractmethod
    def core(self) -> Any:
        """A `SpikingNetwork`, or what runs on the host in its place."""

    @property
    def network(self) -> SpikingNetwork:
        if not isinstance(self.core, SpikingNetwork):
            raise InputError(f"a {self.kind} model has no spiking network")
        return self.core

    def digest(self) -> str:
        """Changes whenever anything in the model does."""
        return digest(self.to_state())

    def save(self, path: str | Path) -> None:
        """Write the model atomically."""
        save_state(path, _FORMAT, _VERSION, self.to_state())

    @classmethod
    def load(cls: type[_Model], path: str | Path, spiking: bool = False) -> _Model:
        """Read a file written by `save`. No code in it is run.

        `TripModel` itself takes any task. With ``spiking``, a model without a network is refused.
        """

        def model_or_refusal(state: State) -> Any:
            if state["task"] != getattr(cls, "task", state["task"]):
                return f"is a {state['task']} model, not a {cls.task} model"
            if spiking and "network" not in state:
                return f"is a {state['kind']} model, which has no spiking network"
            home = import_module("..", __package__)
            kind: Any = getattr(home, _TASKS[state["task"]]) if cls is TripModel else cls
            return kind.from_state(state)

        model = load_state(path, _FORMAT, _VERSION, model_or_refusal)
        if isinstance(model, str):
            raise InputError(f"{path}: {model}")
        return model

    def to_state(self) -> State:
        key = "network" if isinstance(self.core, SpikingNetwork) else self._host_key
        return {"task": self.task, **super().to_state(), key: self.core.to_state()}

    def _check_channels(self, channels: int) -> None:
        if channels != len(self.framing.features):
            raise InputError(f"it has {len(self.framing.features)} features for {channels} inputs")

    def _require_host(self, backend: str | Backend) -> None:
        if get_backend(backend).name != "fast":
            raise InputError(f"a {self.kind} model does not spike, so it runs on the CPU alone")
