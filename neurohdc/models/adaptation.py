"""Moving a trained model towards a few labelled trips of its user."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..data.trip import Trip
from ..errors import InputError
from ..estimators.spiking_encoder import SpikingEncoder
from ..graph import SumLayer
from ..graph.limits import INPUT_SHIFT
from ..network.network import SpikingNetwork
from ..series.windows import as_windows
from .abstention import AbstentionLimits
from .recipe import Recipe, labelled_windows
from .style import StyleModel, as_trips

_PENALTY, _SPREAD_FLOOR = 300.0, 0.02
_INTERCEPT_PENALTY = 1.0
_ADAPTED = "-adapted"


def adapt(model: StyleModel, trips: Sequence[Trip], seed: int = 0) -> StyleModel:
    """A copy of a ``spiking`` model whose head has also learned from these labelled ``trips``.

    They must show two or more of its classes. The encoder and the licence stay, and the limits of
    abstention widen to take in the trips.

    >>> import neurohdc
    >>> trips = neurohdc.synthetic_trips(drivers=1, minutes=2)
    >>> adapt(neurohdc.pretrained("phone"), trips).name
    'uah-phone-noncommercial-adapted'
    """
    encoder, weights = _encoder_and_head(model)
    cut = labelled_windows(model.framing, as_trips(trips))
    shown, labels = np.unique(cut.labels, return_inverse=True)
    if others := sorted(set(shown.tolist()) - set(model.classes)):
        raise InputError(
            f"the model has no class {others[0]!r}, only {', '.join(model.classes)}; "
            "for other classes, use train"
        )
    if len(shown) < 2:
        raise InputError(
            f"all these trips are {shown[0]}, so the model would learn to call everything that; "
            f"add a trip of another class ({', '.join(model.classes)})"
        )
    if model.limits is not None:
        for trip in cut.trips:
            if reason := model.limits.rate_reason(trip) or model.limits.unit_reason(trip):
                raise InputError(f"{trip.name}: {reason}")

    examples, network = Recipe(seed=seed).examples(cut), model.network
    rates = encoder.rates(as_windows(examples.windows, network.sizes[0], network.origin)).astype(
        float
    )
    columns, intercept = (
        [model.classes.index(name) for name in shown],
        network.readout.offset.copy(),
    )
    logits = (rates @ weights + intercept)[:, columns]
    separate_windows = cut.windows.covered.sum() / cut.windows.lengths.mean()
    change, shift = _correction(rates, logits, labels, separate_windows)
    weights[:, columns] += change
    intercept[columns] += shift

    # The same shift for all classes changes no probability, and makes one weight zero.
    weights -= np.sort(weights)[:, [len(intercept) // 2]]
    adapted = encoder.summed(weights, intercept, rates.mean(axis=0), network.origin)
    limits = model.limits
    return replace(
        model,
        classifier=replace(adapted, readout=replace(adapted.readout, early=network.readout.early)),
        limits=limits and limits.including(AbstentionLimits.fit(model.framing, cut, examples)),
        synthetic=model.synthetic or any(trip.synthetic for trip in cut.trips),
        name=model.name and model.name.removesuffix(_ADAPTED) + _ADAPTED,
    )


def _encoder_and_head(model: StyleModel) -> tuple[SpikingEncoder, np.ndarray]:
    """The head is what turns the encoder's rates into logits, shaped (neurons, classes)."""
    if not isinstance(model, StyleModel):
        raise InputError(f"adapt takes a StyleModel, not a {type(model).__name__}")
    network = model.classifier
    if model.kind != "spiking" or not isinstance(network, SpikingNetwork):
        raise InputError(f"only a spiking model can be adapted, and this is a {model.kind} model")
    graph, encoder = network.graph(), SpikingEncoder.of(network)
    if not isinstance(graph.layers[-1], SumLayer):
        raise InputError("this model is of an earlier release, and cannot be adapted; train anew")
    parts = {layer.name: np.zeros((layer.size, len(model.classes))) for layer in encoder.layers}
    for edge in graph.edges:
        if edge.target is graph.layers[-1]:
            synapses = edge.connection.expanded()
            parts[edge.source.name][synapses.sources, synapses.targets] = synapses.weights
    return encoder, np.vstack(list(parts.values())) * network.readout.gain * 2 ** (INPUT_SHIFT + 1)


def _correction(
    rates: np.ndarray, logits: np.ndarray, labels: np.ndarray, evidence: float
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and intercepts to add: a logistic regression that is drawn towards no change.

    The windows count as ``evidence`` separate ones, shared evenly among the classes.
    """
    classes = logits.shape[1]
    truth, worth = np.eye(classes)[labels], evidence / classes / np.bincount(labels)[labels, None]
    mean, spread = rates.mean(axis=0), rates.std(axis=0) + _SPREAD_FLOOR
    scaled = (rates - mean) / spread / np.sqrt(_PENALTY)
    inputs = np.column_stack([scaled, np.full(len(rates), _INTERCEPT_PENALTY**-0.5)])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances = log_softmax(logits + inputs @ flat.reshape(-1, classes), axis=1)
        slope = inputs.T @ (worth * (np.exp(log_chances) - truth))
        return flat @ flat / 2 - (worth * truth * log_chances).sum(), flat + slope.ravel()

    start = np.zeros(inputs.shape[1] * classes)
    found = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(-1, classes)
    change = found[:-1] / spread[:, None] / np.sqrt(_PENALTY)
    return change, found[-1] * _INTERCEPT_PENALTY**-0.5 - mean @ change
