"""The models of Schlegel et al. (2021) that pair fixed features with a head."""

from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from ...compiler.host_encoder import HostEncoder
from ...errors import InputError
from ...network.network import softmax
from ...network.workload import Workload
from ...series.case_grid import CaseGrid
from ...series.scaling import Scaling
from ...series.windows import Windows
from ...state import check_shape, check_stored
from ..fhrr_encoder import FHRREncoder
from ..incremental import IncrementalClassifier
from ..settings import setting
from .ann import Adam, Ann, AnnTrainer
from .neighbours import Neighbours

_FEATURES = {"hdc": HostEncoder, "concat": CaseGrid, "spect": CaseGrid}
_HEADS = {"ann": Ann, "svm": np.ndarray, "knn": Neighbours}
_SVM_TOLERANCE = 1e-3


@dataclass(eq=False, repr=False)
class PaperClassifier(IncrementalClassifier):
    """HDC-ANN, and the paper's other pairs of features and head. The defaults are the paper's.

    Channels are standardised on the training cases, and for the ANN and the SVM so is each
    feature. The ANN and the kNN have `partial_fit`.

    Parameters
    ----------
    features
        ``hdc``: the hypervector of `FHRREncoder`. ``concat``: all samples in a row. ``spect``:
        the magnitudes of each channel's Fourier transform.
    head
        ``ann``: dropout, one ReLU layer and a softmax. ``svm``: linear; its probabilities are the
        softmax of its margins. ``knn``: by FHRR similarity, or else by city-block distance.
    dim, scale, time, output
        Of the `FHRREncoder`.
    hidden, dropout, epochs, batch_size, learning_rate
        Of the ANN. Each call of `partial_fit` trains for ``epochs`` too.
    anneal
        Lower the learning rate to zero over the epochs, so that a few at a high rate are enough.
    neighbours
        Of the kNN. By default 1 for ``spect``, and otherwise 3.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 3, 40)) * np.tile([1, 3], 30)[:, None, None]
    >>> y = np.tile(["calm", "rough"], 30)
    >>> PaperClassifier("spect", "svm").fit(X[:40], y[:40]).score(X[40:], y[40:])
    1.0
    """

    features: str = setting("hdc", choices=_FEATURES)
    head: str = setting("ann", choices=_HEADS)
    dim: int = 2048
    scale: float = 6
    time: str = "random"
    output: str = "angles"
    hidden: int = setting(40, most=2**13)
    dropout: float = setting(0.75, share=True)
    epochs: int = 2000
    batch_size: int = 1500
    learning_rate: float = 0.001
    anneal: bool = False
    neighbours: int | None = None
    random_state: int | None = 0

    front_: HostEncoder | CaseGrid = field(init=False)
    scaling_: Scaling = field(init=False)
    head_: Ann | Neighbours | np.ndarray = field(init=False)
    adam_: Adam = field(init=False)

    def workload(self, windows: Windows) -> Workload:
        """What predicting ``windows`` computes, for HDC-ANN."""
        windows = self._windows(windows)
        if not (isinstance(self.head_, Ann) and isinstance(self.front_, HostEncoder)):
            raise InputError(f"operations are counted for hdc-ann, not {self.features}-{self.head}")
        inputs = self.scaling_(self._features(windows))
        return self.head_.workload(inputs) + Workload(
            encoder_operations=self.front_.operations(windows) + inputs.size,
            footprint_bytes=self.front_.footprint_bytes + 2 * self.scaling_.mean.nbytes,
        )

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        rng, n_classes = np.random.default_rng(self.random_state), len(self.classes_)
        if self.features == "hdc":
            settings = {name: getattr(self, name) for name in ("dim", "scale", "time", "output")}
            encoder = FHRREncoder(**settings, random_state=int(rng.integers(2**32)))
            self.front_ = encoder.fit(windows).encoder_
        else:
            self.front_ = CaseGrid.fit(windows)
        features = self._features(windows)
        width = features.shape[1]
        self.scaling_ = Scaling.identity(width) if self.head == "knn" else Scaling.fit([features])
        features = self.scaling_(features)
        self.adam_ = Adam()
        if self.head == "ann":
            self.head_ = Ann.draw(width, self.hidden, n_classes, rng)
            self._train(self.head_, features, labels, rng)
        elif self.head == "svm":
            self.head_ = _linear_svm(features, labels)
        else:
            count = self.neighbours or (1 if self.features == "spect" else 3)
            angles = self.features == "hdc" and self.output == "angles"
            self.head_ = Neighbours(features, labels, n_classes, count, angles)

    def _can_continue(self) -> bool:
        return self.head != "svm"

    def _continue(self, windows: Windows, labels: np.ndarray) -> None:
        features, head = self.scaling_(self._features(windows)), self.head_
        if isinstance(head, Neighbours):
            cases, labels = np.vstack([head.cases, features]), np.append(head.labels, labels)
            self.head_ = replace(head, cases=cases, labels=labels)
        elif isinstance(head, Ann):
            self.head_, self.adam_ = deepcopy((head, self.adam_))  # training changes them in place
            self._train(self.head_, features, labels, np.random.default_rng(self.adam_.steps))

    def _train(
        self, ann: Ann, features: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> None:
        trainer = AnnTrainer(ann, features, labels, self.dropout, self.batch_size, rng)
        # The products are so small that threads would only wait for each other.
        with threadpool_limits(1, "blas"):
            for epoch in range(self.epochs):
                share = 1 - epoch / self.epochs if self.anneal else 1
                trainer.epoch(self.adam_, self.learning_rate * share)

    def _features(self, windows: Windows) -> np.ndarray:
        if isinstance(self.front_, HostEncoder):
            return self.front_(windows)
        cases = (
            self.front_.map(_spectra, windows) if self.features == "spect" else self.front_(windows)
        )
        return cases.reshape(len(cases), -1)

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        features = self.scaling_(self._features(windows))
        if isinstance(self.head_, np.ndarray):
            return softmax(features @ self.head_[:-1] + self.head_[-1])
        return self.head_.probabilities(features)

    def _case_length(self) -> int:
        return self.front_.length if isinstance(self.front_, CaseGrid) else super()._case_length()

    def _try_out(self) -> None:
        check_stored(self.front_, _FEATURES[self.features], "the front")
        check_stored(self.head_, _HEADS[self.head], "the head")
        check_shape("the scaling", self.front_.scaling.mean, self.n_channels_)
        if isinstance(self.head_, Ann):
            shapes = [array.shape for array in self.head_.arrays] if self.adam_.steps else []
            for moments in (self.adam_.means, self.adam_.squares):
                if self.adam_.steps < 0 or [array.shape for array in moments] != shapes:
                    raise InputError("the optimiser's state does not fit the weights")
        super()._try_out()


def _spectra(cases: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.fft(cases)).astype(np.float32)


def _linear_svm(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights shaped (features, classes), with the intercepts as one more row."""
    from sklearn.svm import LinearSVC

    # This C is 1 for features of unit length. A weaker penalty is many times slower to solve.
    svm = LinearSVC(C=1 / features.shape[1], dual=False, tol=_SVM_TOLERANCE).fit(features, labels)
    weights = np.vstack([svm.coef_.T, svm.intercept_])
    return np.hstack([-weights, weights]) if weights.shape[1] == 1 else weights
