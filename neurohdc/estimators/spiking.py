"""The default model: a selected spiking encoder under one summing neuron for each class."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..compiler.candidates import Candidates
from ..compiler.spike_code import MOST_LEVELS
from ..errors import InputError
from ..graph.columns import DENSE_FROM
from ..series.windows import Cases, Windows
from ..state import check_shape
from ..storage import State
from .base import SpikingClassifier
from .incremental import IncrementalClassifier
from .settings import setting
from .spiking_encoder import (
    CASES,
    LONGEST_MEMORY,
    STEPS,
    WINDOWS,
    EncoderSettings,
    SpikingEncoder,
    draw_candidates,
    layout_of,
    usual_candidates,
)
from .steps import StepLabels
from .training.calibration import Calibration
from .training.examples import in_pieces, label_runs, with_variations
from .training.ridge import Moments
from .training.selection import VARIANCE_FLOOR, Budget, Costs, Selection, Standardised

_MOST_NEURONS, _MOST_MEMORY, _MOST_ROWS = 2**13, 1000, 20_000
_PENALTY_FOR_ONE_RUN, _PENALTY_RANGE = 30, (0.03, 1)
_STUDENT_PENALTY = {WINDOWS: 1 / 2, CASES: 1 / 3, STEPS: 1 / 3}
"""Of the teacher's. With next to none, the few neurons would chase its every wiggle."""
_SAMPLES_FOR_A_CANDIDATE = 20
_CORE, _MOST_OPERATIONS = 1024, 4700
_WINDOW_BUDGET_FOR_A_CLASS = Budget(100, 63)
_OPERATIONS_FOR_A_CLASS, _OPERATIONS_FOR_A_CASE = 375, 300_000
_FORMAT_1_SETTINGS = ("turns", "bands", "pieces")


@dataclass(eq=False, repr=False)
class SpikingHDCClassifier(StepLabels, SpikingClassifier, IncrementalClassifier):
    """Classifies time series with a small integer spiking network that fits on Loihi.

    The host turns each channel's changes and levels into spikes; samples that are all 0 or 1 go in
    as they are. `fit` draws thousands of neurons that filter those with their leaks and delays, and
    keeps the few that matter most for their cost. One neuron for each class sums their spikes.
    Predictions come from that integer network, ``network_``.

    ``y`` has a label for each case, or is shaped (cases, time) with one for each step and -1 for
    none. A setting left at None is chosen by `fit`, from the training data alone.

    Parameters
    ----------
    n_neurons, operations
        The budget: the most neurons, those of the head included, and the synaptic operations of an
        average step of the training data. Raising one alone raises the other in proportion.
    candidates
        Neurons that are drawn to choose from.
    levels
        Of each channel's value: 63.
    fan_in
        Inputs of each neuron that bundles.
    memory
        The longest time constant, in samples. By default 0.15 of a separate case, and otherwise
        half the time that a label usually lasts.
    clock
        Whether some neurons count only during a part of a separate case, so that order counts.
    penalty
        Of the ridge regression, relative to each neuron's variance.
    longest_memory
        In samples, the limit of the time constants that `fit` chooses.
    chain
        Let each layer hear only the one before it, without delays, so that NetX can carry the
        network. That costs accuracy.
    slow_filters
        For sliding windows: the time constant, in samples, of a second set of filter neurons.
        The first has 6, which at a high sample rate sees little but vibration.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3, 40)) * np.tile([1, 3], 30)[:, None, None]
    >>> y = np.tile(["calm", "rough"], 30)
    >>> SpikingHDCClassifier(n_neurons=128).fit(X[:40], y[:40]).score(X[40:], y[40:])
    1.0
    """

    n_neurons: int | None = setting(None, most=_MOST_NEURONS)
    levels: int | None = setting(None, least=2, most=MOST_LEVELS)
    fan_in: int | None = setting(None, most=32)
    memory: float | None = setting(None, most=_MOST_MEMORY)
    operations: float | None = None
    candidates: int | None = setting(None, most=2 * _MOST_NEURONS)
    clock: bool | None = None
    penalty: float | None = None
    longest_memory: float = setting(LONGEST_MEMORY, most=_MOST_MEMORY)
    chain: bool = False
    slow_filters: float | None = setting(None, most=LONGEST_MEMORY)
    random_state: int | None = 0

    read_: np.ndarray = field(init=False)
    """The encoder's neurons that the head reads. The others only feed those."""
    moments_: Moments = field(init=False)
    penalty_: float = field(init=False)
    sharpness_: float = field(init=False)

    @property
    def encoder_(self) -> SpikingEncoder:
        return SpikingEncoder.of(self.network_)

    def predict_early(self, X: Cases, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """Each case's class as soon as its probability reaches ``confidence``, or else at its end;
        and the number of samples that this took."""
        if getattr(self, "per_step_", False):
            raise InputError("this classifier labels each step, so it has nothing to wait for")
        windows = self._windows(X)
        logits, steps = self.network_.run_early(windows, confidence)
        return self.classes_[logits.argmax(axis=1)], steps

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        rng, n_classes = np.random.default_rng(self.random_state), len(self.classes_)
        layout, runs = layout_of(windows), label_runs(windows, labels)
        budget = self._budget(layout, float(np.median(windows.lengths)))
        candidates = self._draw(windows, self._encoder_settings(layout, budget, runs), rng)

        examples, origins = _examples(windows, candidates.code.events, rng)
        weight = (len(windows) if layout == CASES else len(examples)) / min(
            len(origins), _MOST_ROWS
        )
        rows = np.sort(rng.permutation(len(origins))[:_MOST_ROWS])
        examples, origins = examples[rows], origins[rows]
        calibration = Calibration(windows, labels, groups, rng)
        spans = np.vstack([examples.spans, calibration.beginnings.spans])
        rates, beginnings = np.split(candidates.rates(replace(examples, spans=spans)), [len(rows)])
        training, targets = Standardised(rates), np.eye(n_classes)[labels[origins]]

        penalty = self.penalty or float(np.clip(_PENALTY_FOR_ONE_RUN / len(runs), *_PENALTY_RANGE))
        self.penalty_ = penalty * _STUDENT_PENALTY[layout]
        teacher = training.teacher(targets, penalty)
        # One weight of each neuron is zero, which saves a synapse unless the matrix is dense.
        outputs = n_classes - (n_classes - 1 < DENSE_FROM * n_classes)
        costs = Costs.of(candidates, examples, training.mean, outputs)
        # The first batch of `partial_fit` may lack classes, and cannot tell what they will need.
        wanted = teacher if targets.any(axis=0).all() else training.blends(rng)
        read, kept = self._select(training, wanted, costs, budget)

        self.read_ = np.searchsorted(kept, read)
        self.moments_ = _taught_moments(training, teacher, read, targets.sum(axis=0) * weight)
        sharpness = calibration.sharpness(beginnings, training, origins, penalty)
        self.sharpness_ = float(sharpness[-1])
        early = np.array([calibration.steps, sharpness / sharpness[-1]])[:, :-1]
        self._compile(SpikingEncoder.keeping(candidates, kept), early)

    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        if layout_of(windows) == WINDOWS:
            windows, origins = in_pieces(windows)
            labels = labels[origins]
        rates = self.encoder_.rates(windows)[:, self.read_]
        self.moments_ += Moments.of(rates, labels, len(self.classes_))
        self._compile(self.encoder_, self.network_.readout.early)

    def _draw(
        self, windows: Windows, settings: EncoderSettings, rng: np.random.Generator
    ) -> Candidates:
        return draw_candidates(windows, rng, settings)

    def _select(
        self, training: Standardised, wanted: np.ndarray, costs: Costs, budget: Budget
    ) -> Selection:
        return training.select(wanted, costs, budget, self.penalty_)

    def _budget(self, layout: str, length: float) -> Budget:
        """Of the encoder: the head's neurons are taken off."""
        classes = len(self.classes_)
        neurons, operations = _CORE, float(_MOST_OPERATIONS)
        if layout == WINDOWS:
            neurons = min(_WINDOW_BUDGET_FOR_A_CLASS.neurons * max(classes, 3), neurons)
            operations = min(_WINDOW_BUDGET_FOR_A_CLASS.operations * max(classes, 3), operations)
        elif layout == CASES:
            enough = max(_OPERATIONS_FOR_A_CLASS * classes, _OPERATIONS_FOR_A_CASE / length)
            operations = min(enough, operations)
        neurons = max(neurons, 2 * classes)
        more = max((self.n_neurons or 0) / neurons, (self.operations or 0) / operations, 1)
        neurons = self.n_neurons or int(min(neurons * more, _MOST_NEURONS))
        if neurons <= classes:
            raise InputError(f"n_neurons must be over {classes}: the head takes one for each class")
        return Budget(neurons - classes, self.operations or operations * more)

    def _encoder_settings(self, layout: str, budget: Budget, runs: np.ndarray) -> EncoderSettings:
        memory = self.memory
        if memory is None and layout != CASES:
            usual_run = float(np.median(np.repeat(runs, runs)))
            memory = min(max(usual_run / 2, 2), self.longest_memory)
        count = self.candidates or usual_candidates(layout, budget.neurons)
        if layout == WINDOWS and not self.candidates:
            # With few examples, most of a wide draw would be chosen for fitting their noise.
            count = min(
                count, max(int(runs.sum()) // _SAMPLES_FOR_A_CANDIDATE, budget.neurons // 2)
            )
        return EncoderSettings(
            count,
            self.levels,
            self.fan_in,
            memory,
            self.clock,
            self.longest_memory,
            bool(self.chain),
            self.slow_filters,
        )

    def _compile(self, encoder: SpikingEncoder, early: np.ndarray | None) -> None:
        """Solve for the head, and put it on top of the encoder."""
        found, intercept = self.moments_.solve(self.penalty_, VARIANCE_FLOOR)
        weights, mean = np.zeros((encoder.size, len(intercept))), np.zeros(encoder.size)
        weights[self.read_], mean[self.read_] = found, self.moments_.centred()[0]
        # The same shift for all classes changes no probability, and makes one weight zero.
        shift = np.sort(weights)[:, len(intercept) // 2]
        weights, intercept = weights - shift[:, None], intercept + mean @ shift
        sharp = self.sharpness_
        network = encoder.summed(weights * sharp, intercept * sharp, mean, self.origin_)
        self.network_ = replace(network, readout=replace(network.readout, early=early))

    def _try_out(self) -> None:
        super()._try_out()
        check_shape("the sums", self.moments_.class_sums, self.read_.size, len(self.classes_))
        among = np.intersect1d(self.read_, np.arange(self.encoder_.size))
        is_index = self.read_.dtype.kind == "i" and np.array_equal(among, self.read_)
        if not (is_index and self.penalty_ > 0 and self.sharpness_ > 0):
            raise InputError("its head does not fit its encoder")

    @classmethod
    def _unfitted(cls, state: State) -> Any:
        params = {k: v for k, v in state["params"].items() if k not in _FORMAT_1_SETTINGS}
        return super()._unfitted(state | {"params": params})

    def _restore(self, fitted: State) -> None:
        if "validation" in fitted:  # format 1, whose head read every neuron
            read = np.arange(len(fitted["moments"]["products"]))
            fitted = fitted | fitted["validation"] | {"read": read, "per_step": False}
        super()._restore(fitted)


def _examples(
    windows: Windows, events: bool, rng: np.random.Generator
) -> tuple[Windows, np.ndarray]:
    if layout_of(windows) == CASES:
        return with_variations(windows, events, rng)
    return in_pieces(windows)


def _taught_moments(
    training: Standardised, teacher: np.ndarray, read: np.ndarray, counts: np.ndarray
) -> Moments:
    """The sums over ``counts`` cases of each class, with the teacher's outputs for their labels."""
    mean, spread = training.mean[read].astype(float), training.spread[read, None].astype(float)
    cross = teacher[read] * spread
    cross -= cross.mean(axis=1, keepdims=True)  # but for rounding, it is zero
    products = training.gram[np.ix_(read, read)] * spread * spread.T + np.outer(mean, mean)
    return Moments(counts, cross * counts.sum() + np.outer(mean, counts), products * counts.sum())
