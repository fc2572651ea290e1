"""What an embedder costs to train and to run."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...data.framing import Framing
from ...data.trip import Trip
from ...dna.embedders.cnn_lstm import CnnLstmEmbedder
from ...dna.model import DnaModel
from ...dna.recipe import DnaRecipe
from ...storage import State
from ..operations import code_workload, conditioning_operations, count_activity

_TRIPS_TO_COUNT = 12


class EmbedderCosts(NamedTuple):
    """Only the CNN + LSTM has ``training_losses``."""

    training_cpu_seconds: float
    operations_per_segment: float
    training_losses: Sequence[float] | None

    def summary(self) -> State:
        return {name: value for name, value in self._asdict().items() if value is not None}


def train_and_count(
    recipe: DnaRecipe, framing: Framing, training: Sequence[Trip], unseen: Sequence[Trip]
) -> tuple[DnaModel, EmbedderCosts]:
    """A model, the CPU time that training took, and its operations on some ``unseen`` trips."""
    started = time.process_time()
    model = recipe.fit(framing, training)
    seconds, some = time.process_time() - started, unseen[:: len(unseen) // _TRIPS_TO_COUNT + 1]
    losses = model.embedder.losses if isinstance(model.embedder, CnnLstmEmbedder) else None
    return model, EmbedderCosts(seconds, operations_per_segment(model, some), losses)


def operations_per_segment(model: DnaModel, trips: Sequence[Trip]) -> float:
    """For a whole segment, with no credit for the work that overlapping segments share.

    The CNN + LSTM is charged its multiply-accumulates. The spiking embedder is charged its
    synaptic operations, its neuron updates and the host's filters and level code.
    """
    embedder, framing = model.embedder, model.framing
    if isinstance(embedder, CnnLstmEmbedder):
        return embedder.multiply_accumulates
    network, windows = model.network, framing.cut(trips).windows.trimmed()
    spikes, _ = network.encode(windows)
    layers = count_activity(network.graph(), spikes)
    total = sum(layer.synops + layer.neuron_updates for layer in layers)
    total += code_workload(network.code, windows).encoder_operations
    each_step = total / spikes.steps + conditioning_operations(framing.features)
    return each_step * framing.window_samples


def describe_run(recipe: DnaRecipe, framing: Framing, costs: Sequence[EmbedderCosts]) -> State:
    """What both tasks say about the embedder. Medians leave out the first fold's start-up."""
    typical = {
        key: float(np.median([getattr(fold, key) for fold in costs]))
        for key in ("training_cpu_seconds", "operations_per_segment")
    }
    settings = {name: value for name, value in vars(recipe).items() if value is not None}
    return settings | {"channels": framing.channels, "rate": framing.rate} | typical
