"""The one file format of models over trips, whatever their task.

Its state has ``task``, ``kind``, ``framing`` and ``synthetic``, and ``network`` if it spikes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ..consistency import check_shape, check_stored
from ..data.framing import Framing
from ..errors import InputError
from ..network.network import SpikingNetwork
from ..storage import State, load_state, save_state

_FORMAT, _VERSION = "model", 1
_MOST_SAMPLES_IN_A_WINDOW = 2**27

_Model = TypeVar("_Model")


def save_model_file(path: str | Path, task: str, state: State) -> None:
    save_state(path, _FORMAT, _VERSION, {"task": task, **state})


def load_model_file(path: str | Path, task: str, build: Callable[[State], _Model]) -> _Model:
    def build_for_task(state: State) -> tuple[str, _Model | None]:
        return state["task"], _checked(build(state), state) if state["task"] == task else None

    found, model = load_state(path, _FORMAT, _VERSION, build_for_task)
    if model is None:
        raise InputError(f"{path}: is a {found} model, not a {task} model")
    return model


def _checked(model: Any, state: State) -> Any:
    """The ``model``, unless the parts of the ``state`` that it was built from do not fit."""
    check_stored(model)
    framing = model.framing
    if max(framing.window_samples, framing.hop_samples) > _MOST_SAMPLES_IN_A_WINDOW:
        raise InputError(f"a window cannot be sampled at {framing.rate:g} Hz")
    if "network" in state:
        network = getattr(model, "embedder", model).network
        channels, outputs = network.code.n_channels, len(network.readout.offset)
    elif "estimator" in state:
        channels, outputs = state["estimator"]["n_channels"], len(state["estimator"]["classes"])
    else:
        embedder = state["cnn_lstm"]
        channels, outputs = len(embedder["scaling"]["mean"]), len(embedder["centre"])
    if channels != len(framing.features):
        raise InputError(f"it has {len(framing.features)} features for {channels} inputs")
    if state["task"] == "dna":
        _check_background(state["background"], outputs)
    elif not len(set(state["classes"])) == len(state["classes"]) == outputs:
        raise InputError(f"it needs a different class for each of its {outputs} outputs")
    return model


def _check_background(background: State, values: int) -> None:
    mixture = background["mixture"]
    components = len(mixture["weights"])
    check_shape("the mixture's weights", mixture["weights"], components)
    for name in ("means", "variances"):
        check_shape(f"the mixture's {name}", mixture[name], components, values)
    if not (background["cohort"] and min(mixture["weights"].min(), mixture["variances"].min()) > 0):
        raise InputError("the background needs a cohort, and positive weights and variances")
    for trip in background["cohort"]:
        check_shape("a trip of the cohort", trip, max(len(trip), 1), values)


@dataclass(frozen=True, eq=False)
class SpikingModel:
    """What every spiking model file offers, to be verified, checked, exported or deployed."""

    kind: str
    framing: Framing
    network: SpikingNetwork
    synthetic: bool
    classes: tuple[str, ...]
    """The name of each output; empty unless the model is a classifier."""
    licence: str | None = None
    """Terms that the training data puts on the model, to go with whatever is made from it."""

    @classmethod
    def load(cls, path: str | Path) -> "SpikingModel":
        def build(state: State) -> "SpikingModel | str":
            if "network" not in state:
                return state["kind"]
            framing = Framing.from_state(state["framing"])
            licence = state.get("licence")
            network = replace(SpikingNetwork.from_state(state["network"]), licence=licence)
            classes = tuple(state.get("classes", ()))
            model = cls(state["kind"], framing, network, state["synthetic"], classes, licence)
            return _checked(model, state)

        model = load_state(path, _FORMAT, _VERSION, build)
        if not isinstance(model, cls):
            raise InputError(f"{path}: is a {model} model, which has no spiking network")
        return model
