"""What each stage from a NengoDL-trained rate network to a vendor's simulator costs in F1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..backends import Progress, get_backend, installed_backends, no_progress
from ..backends.verify import compare
from ..data.framing import TripWindows
from ..data.trip import Trip
from ..errors import InputError
from ..estimators.nengo_dl.conversion import ConvertedClassifier
from ..graph import TARGETS
from ..models.recipe import Recipe, labelled_windows
from ..network.network import SpikingNetwork
from ..network.to_nengo import import_nengo_loihi
from ..series.windows import Cases, Windows, as_windows
from ..storage import State
from .folds import run_folds
from .scoring import weighted_f1
from .splits import make_folds

VENDORS = ("nengo-loihi", "lava")

_CASES_IN_A_ROW = 4


@dataclass(frozen=True, eq=False)
class Stage:
    """The decisions of one form of the network, beside the rate network's on the same windows.

    On a vendor's backend, ``spikes`` are those of `fast` in all layers, and ``mismatches`` the
    neurons and steps in which the vendor differs, in a spike or in the output's voltage.
    """

    name: str
    target: str | None
    truth: np.ndarray
    rate: np.ndarray
    predicted: np.ndarray
    spikes: int | None = None
    mismatches: int | None = None

    def __add__(self, other: "Stage") -> "Stage":
        """Pooled over the windows of both."""
        pooled: State = {
            name: np.append(getattr(self, name), getattr(other, name))
            for name in ("truth", "rate", "predicted")
        }
        for name in () if self.spikes is None else ("spikes", "mismatches"):
            pooled[name] = getattr(self, name) + getattr(other, name)
        return replace(self, **pooled)

    def summary(self) -> State:
        return {
            "stage": self.name,
            "target": self.target,
            "windows": len(self.truth),
            "f1": weighted_f1(self.truth, self.predicted),
            "rate_f1": weighted_f1(self.truth, self.rate),
            "changed": int(np.count_nonzero(self.predicted != self.rate)),
            "spikes": self.spikes,
            "mismatches": self.mismatches,
        }


def conversion_stages(
    estimator: ConvertedClassifier,
    X: Cases,
    y: np.ndarray,
    vendor_cases: int = 200,
    nengo_network: bool = False,
    progress: Progress = no_progress,
) -> list[Stage]:
    """Score each stage: rate, spiking, quantised for each target, and each installed vendor.

    The vendors' simulators are slow, so they run only ``vendor_cases`` of the cases. With
    ``nengo_network`` those also run through `SpikingNetwork.to_nengo` in ``nengo_loihi.Simulator``.
    """
    windows, truth = as_windows(X), np.asarray(y)
    if truth.shape != (len(windows),):
        raise InputError(f"expected labels shaped ({len(windows)},), not {truth.shape}")
    rate = estimator.float_logits(windows)
    network, classes = estimator.network_, estimator.classes_

    def stage(name: str, target: str | None, logits: np.ndarray, cases: np.ndarray) -> Stage:
        decisions = classes[rate[cases].argmax(axis=1)], classes[logits.argmax(axis=1)]
        return Stage(name, target, truth[cases], *decisions)

    every = np.arange(len(windows))
    stages = [
        stage("rate", None, rate, every),
        stage("spiking", None, estimator.float_logits(windows, spiking=True), every),
        *(stage("quantised", t, network.run(windows, target=t)[0], every) for t in TARGETS),
    ]
    if vendor_cases < 1:
        return stages
    some = _early_cases(windows, truth, vendor_cases)
    early = _until_last_case(windows[some])
    for name in (name for name in VENDORS if name in installed_backends()):
        logits, spikes, mismatches = _on_vendor(network, early, name, progress)
        scored = stage(name, get_backend(name).targets[0], logits, some)
        stages.append(replace(scored, spikes=spikes, mismatches=mismatches))
    if nengo_network:
        net = network.to_nengo(early)
        with import_nengo_loihi().Simulator(net, target="sim", progress_bar=False) as simulator:
            simulator.run_steps(net.n_steps)
        stages.append(stage("nengo.Network", "loihi1", net.logits(simulator.data[net.probe]), some))
    return stages


def measure_conversion(
    trips: Sequence[Trip], recipe: Recipe, split: str, vendor_cases: int = 200
) -> list[Stage]:
    """Every stage on the test windows of ``split``, pooled over its folds."""
    if not isinstance(recipe.estimator(), ConvertedClassifier):
        raise InputError(f"a {recipe.kind} model is not trained in NengoDL, so it is not converted")
    cut = labelled_windows(recipe.framing(trips), trips)
    folds = make_folds(cut, split, recipe.seed)

    def stages(training: TripWindows, test: TripWindows) -> list[Stage]:
        estimator, share = recipe.fit_estimator(training), -(-vendor_cases // len(folds))
        assert isinstance(estimator, ConvertedClassifier)
        return conversion_stages(estimator, test.windows, test.labels, share, True)

    by_fold = run_folds(stages, cut, folds)
    return [sum(rest, first) for first, *rest in zip(*by_fold, strict=True)]


def _early_cases(windows: Windows, labels: np.ndarray, count: int) -> np.ndarray:
    """Cases of all classes that take few steps to reach: a series must run from its start."""
    series = windows.series
    place = _rank_within(series, windows.spans[:, 0])
    # The series of each class are shuffled, and then the classes take turns.
    first = np.flatnonzero(place == 0)
    turn = np.zeros(series.max() + 1, int)
    turn[series[first]] = _rank_within(labels[first], np.random.default_rng(0).random(len(first)))
    return np.sort(np.lexsort([place, series, turn[series], place // _CASES_IN_A_ROW])[:count])


def _rank_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    groups = np.unique(groups, return_inverse=True)[1]
    order = np.lexsort([keys, groups])
    return (np.arange(len(order)) - np.searchsorted(groups[order], groups[order]))[order.argsort()]


def _until_last_case(windows: Windows) -> Windows:
    """The same cases, with each series cut off after its last one."""
    windows = windows.trimmed()
    starts, series = windows.episodes[:-1], windows.series
    stops = starts.copy()
    np.maximum.at(stops, series, windows.spans[:, 1])
    short = replace(windows, spans=np.column_stack([starts, stops])).separated()
    return replace(short, spans=windows.spans + (short.episodes[:-1] - starts)[series, None])


def _on_vendor(
    network: SpikingNetwork, windows: Windows, name: str, progress: Progress
) -> tuple[np.ndarray, int, int]:
    """The logits from the vendor's own output, the spikes on `fast`, and the mismatches."""
    backend = get_backend(name)
    graph, (spikes, spans) = network.graph(backend.targets[0]), network.encode(windows)
    theirs = backend.run(graph, spikes, progress=progress).outputs
    ours = get_backend().run(graph, spikes).outputs
    compared = [compare(graph, *each) for each in zip(graph.probes(), ours, theirs, strict=True)]
    sums = np.array([theirs[-1][start:stop].sum(axis=0, dtype=np.int64) for start, stop in spans])
    return (
        network.readout(sums, spans[:, 1] - spans[:, 0]),
        sum(layer.spikes for layer in compared),
        sum(layer.mismatches for layer in compared),
    )
