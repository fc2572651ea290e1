"""All that a model computed on the test windows of an evaluation. Counts only: no costs."""

from collections import Counter, defaultdict
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..graph import check_fit
from ..network.network import SpikingNetwork
from ..network.workload import Workload
from ..series.windows import Windows
from ..storage import State
from .operations import code_workload, conditioning_operations, graph_workload
from .scoring import FoldResult

TARGET = "loihi1"
"""The only chip for which the cost of an operation is published."""

OPERATIONS = (
    "synops",
    "effective_acs",
    "effective_macs",
    "dense_operations",
    "neuron_updates",
    "spikes",
    "conditioning_operations",
    "encoder_operations",
    "readout_operations",
    "host_operations",
)
"""The counts that grow with the length of a drive."""


def count_work(folds: list[FoldResult]) -> State:
    """Totals over ``seconds`` of driving and ``decisions``, for folds that ran on `TARGET`.

    The footprint and the sparsities are means over the folds' models. Only a spiking model has
    ``chip``: its placement, and for each layer the totals of the core with most of its neurons.
    """
    totals: Counter[str] = Counter(dict.fromkeys(OPERATIONS, 0))
    for fold in folds:
        totals.update(_count_fold(fold))
    totals["host_operations"] = sum(
        totals[f"{stage}_operations"] for stage in ("conditioning", "encoder", "readout")
    )
    counts: State = dict(totals)
    counts["footprint_bytes"] = round(counts["footprint_bytes"] / len(folds))
    counts["connection_sparsity"] = counts.pop("zero_weights") / counts.pop("weights")
    counts["activation_sparsity"] = 1 - counts.pop("active_outputs") / counts["neuron_updates"]
    if folds[0].activity:
        counts["chip"] = _chip_use(folds, counts["steps"] / counts["decisions"])
    return counts


def _count_fold(fold: FoldResult) -> State:
    classifier, windows = fold.model.classifier, fold.prediction.cut.windows.trimmed()
    per_sample = conditioning_operations(fold.model.framing.features)
    counts = {
        "seconds": fold.seconds,
        "decisions": len(windows),
        "conditioning_operations": per_sample * len(windows.samples),
    }
    if not isinstance(classifier, SpikingNetwork):
        return counts | asdict(_rate_workload(classifier, windows))
    graph, activity = classifier.graph(TARGET), fold.activity
    work = graph_workload(graph, activity) + code_workload(classifier.code, windows)
    return {
        **counts,
        **asdict(work),
        "steps": activity[0].neuron_updates // graph.layers[0].size,
        "synops": sum(layer.synops for layer in activity),
        "spikes": sum(layer.spikes for layer in activity),
        "input_spikes": activity[0].spikes_in,
        **fold.host_operations(),
    }


def _rate_workload(estimator: Any, windows: Windows) -> Workload:
    """Counted one series at a time, since a network's activations fill much memory."""
    first, *others = (
        estimator.workload(windows[windows.series == series].trimmed())
        for series in np.unique(windows.series)
    )
    stored_once = {"weights": 0, "zero_weights": 0, "footprint_bytes": 0}
    return sum((replace(work, **stored_once) for work in others), first)


def _chip_use(folds: list[FoldResult], steps_per_decision: float) -> State:
    network = folds[0].model.network
    busiest: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    most_cores = 0
    for fold in folds:
        cores = check_fit(fold.model.network.graph(TARGET)).cores
        most_cores = max(most_cores, len(cores))
        neurons = np.zeros((len(cores), len(fold.activity)))
        for core, held in zip(cores, neurons, strict=True):
            for piece in core.pieces:
                held[piece.layer] += piece.use["neurons"]
        # Layers may share a core, which then does its share of the work of each.
        work = [[did.synops, did.neuron_updates, did.spikes] for did in fold.activity]
        loads = neurons / neurons.sum(axis=0) @ work
        for did, fullest in zip(fold.activity, neurons.argmax(axis=0), strict=True):
            busiest[did.name] += loads[fullest]
    # A code that streams has sent all but the last sample when a window ends. Others start then.
    rows_left = 1 if network.code.stream() else steps_per_decision
    return {
        "cores": most_cores,
        "steps_to_answer": rows_left + network.graph(TARGET).delay,
        "busiest_cores": [
            {"synops": synops, "neuron_updates": updates, "spikes": spikes}
            for synops, updates, spikes in np.array([*busiest.values()]).tolist()
        ],
    }
