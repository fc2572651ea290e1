"""An HDC design as a scikit-learn transformer and as a classifier."""

import copy
import secrets
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from ..backends import Backend, get_backend
from ..compiler.host_encoder import OUTPUTS
from ..designs import Design
from ..designs.codebook import MOST_DIM, Codebook
from ..designs.host import mean_phasors
from ..designs.network import DesignNetwork
from ..designs.phases import FINE, SPIKING_PHASES, phasors
from ..errors import InputError
from ..network.network import softmax
from ..series.windows import Windows
from ..state import check_shape
from ..storage import State
from .base import WindowClassifier, WindowEncoder, WindowEstimator
from .settings import check_few_classes, check_settings, setting
from .training.prototypes import Prototypes
from .training.ridge import Moments, validate

HOST = "host"

_MOST_RIDGE_DIM = 2**12

_Estimator = TypeVar("_Estimator", bound="_DesignEstimator")


class _DesignEstimator(WindowEstimator):
    """Its `Windows` hold the input lines that the codebook chose, and not the raw values."""

    design: Design | None
    dim: int
    phases: int | None
    backend: str | Backend
    codebook_: Codebook
    _compiled: list[DesignNetwork]
    """Empty until the network is needed. It follows from what was learned, and is not stored."""

    @property
    def network_(self) -> DesignNetwork:
        """The design in spikes. Raises, naming the part, if it cannot compile."""
        self._check_fitted()
        return self._network()

    def __dir__(self) -> list[str]:
        # Whatever looks at every attribute, as a notebook's display does, must not compile.
        hidden = "network_" if self.backend == HOST else ""
        return [name for name in super().__dir__() if name != hidden]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_compiled": []} if "_compiled" in state else state

    def _network(self) -> DesignNetwork:
        if not self._compiled:
            self._compiled.append(DesignNetwork.compile(self.codebook_, *self._head()))
        return self._compiled[0]

    def _head(self) -> tuple[np.ndarray, ...]:
        return ()

    def _check_settings(self) -> None:
        if not isinstance(self.design, Design | None):
            raise InputError(
                f"design must be built from neurohdc.designs, or None, not {self.design!r:.60}"
            )
        if self.phases not in (*SPIKING_PHASES, None):
            raise InputError(f"phases must be in {SPIKING_PHASES} or None, not {self.phases!r}")
        if not isinstance(self.backend, str | Backend):
            raise InputError(f"backend must be a name or a Backend, not {self.backend!r:.60}")

    def _training_windows(self, X: Any) -> Windows:
        self._check_settings()
        self.seed_ = secrets.randbits(32) if self.seed_ is None else self.seed_
        self.codebook_ = Codebook.fit(
            self.design, X, self.dim, int(self.phases or FINE), self.seed_
        )
        self.n_channels_, self.origin_ = self.codebook_.n_channels, None
        return self.codebook_.lines(X)

    def _windows(self, X: Any) -> Windows:
        self._check_fitted()
        return self.codebook_.lines(X)

    def _finish(self) -> None:
        """What cannot compile is refused in training, and not at its first use."""
        self._compiled = []
        if self.backend != HOST:
            get_backend(self.backend)
            self._network()

    def _spiking(self, lines: Windows, backend: str | Backend) -> np.ndarray:
        return self._network().run_spikes(self.codebook_.spikes(lines), backend)[0]

    def to_state(self) -> State:
        plain: Any = copy.copy(self)
        plain.design = self.design.to_state() if isinstance(self.design, Design) else self.design
        return super(_DesignEstimator, plain).to_state()

    @classmethod
    def _unfitted(cls: type[_Estimator], state: State) -> _Estimator:
        estimator: Any = super()._unfitted(state)
        if estimator.design is not None:
            estimator.design = Design.from_state(estimator.design)
        return estimator

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        self._compiled = []

    def _try_out(self) -> None:
        check_settings(self)
        self._check_settings()
        book = self.codebook_
        if self.n_channels_ != book.n_channels or self.origin_ is not None:
            raise InputError("the codebook is for other columns")
        ends = np.array([0, 1])
        mean_phasors(book, Windows(book.first_lines[None, :-1], ends, ends[None]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


@dataclass(eq=False, repr=False)
class DesignEncoder(_DesignEstimator, WindowEncoder):
    """Turns each case into the mean, over its steps, of a design's hypervectors.

    Parameters
    ----------
    design, dim, phases
        As for `DesignClassifier`.
    output
        ``"angles"``, as `neurohdc.hdc` takes them, or ``"complex"``: the real and then the
        imaginary parts, which suit a linear model.
    backend
        ``"host"``, or a backend that runs ``network_``. They give the same vectors.

    Examples
    --------
    >>> from neurohdc import hdc
    >>> from neurohdc.designs import Symbols, ngrams
    >>> texts = ["the quick brown fox", "the quick brown dog", "xof nworb kciuq eht"]
    >>> fox, dog, backwards = DesignEncoder(ngrams(Symbols(), 3)).fit_transform(texts)
    >>> bool(hdc.similarity(fox, dog) > 0.6 > 0.1 > hdc.similarity(fox, backwards))
    True
    """

    design: Design | None = None
    dim: int = setting(2048, most=MOST_DIM)
    phases: int | None = 3
    output: str = setting("angles", choices=OUTPUTS)
    backend: str | Backend = HOST
    random_state: int | None = 0

    def fit(self, X: Any, y: ArrayLike | None = None) -> "DesignEncoder":
        """Learn the symbols, and the ranges of levels."""
        with self._draft() as draft:
            draft._training_windows(X)
            draft._finish()
        return self

    def transform(self, X: Any, backend: str | Backend | None = None) -> np.ndarray:
        """Float32 shaped (cases, dim), or (cases, 2 * dim) if ``output`` is complex."""
        lines, backend, book = self._windows(X), backend or self.backend, self.codebook_
        if backend == HOST:
            parts = mean_phasors(book, lines)
        else:
            means = self._spiking(lines, backend).reshape(-1, book.phases) @ phasors(book.phases)
            means = means.reshape(len(lines), -1)
            parts = np.hstack([means.real, means.imag]).astype(np.float32)
        if self.output == "complex":
            return parts
        # Phasors that cancel leave only rounding, whose angle would differ between backends.
        parts[np.abs(parts) < 0.01 / lines.lengths[:, None]] = 0
        return np.arctan2(parts[:, book.dim :], parts[:, : book.dim])


@dataclass(eq=False, repr=False)
class DesignClassifier(_DesignEstimator, WindowClassifier):
    """Classifies texts, sequences, tables or time series with an HDC design, in spikes.

    A case's hypervector is the mean of the design's over its steps. Training happens on the host.
    ``network_`` computes the same hypervectors in spikes, and sums the head's 8-bit weights.

    Parameters
    ----------
    design
        Built from `neurohdc.designs`. By default, trigrams for texts and otherwise ``record()``.
    dim
        Components of a hypervector.
    phases
        The angles that a component can take: 2, 3, 4 or 6. None gives 256, on the host alone.
    head
        ``"prototypes"``, which can learn from one example and take new classes, or ``"ridge"``.
    refinements
        The most passes in which the prototypes are refined on their errors.
    penalty
        Of the ridge regression. By default it is chosen by validation.
    backend
        What predicts: a backend that runs ``network_``, or ``"host"`` for FHRR in floating point.

    Examples
    --------
    >>> model = DesignClassifier().fit(["the cat and the dog", "le chat et le chien"], [0, 1])
    >>> model = model.partial_fit(["die katze und der hund"], [2])
    >>> model.predict(["and the bird", "und der vogel"]).tolist()
    [0, 2]
    """

    design: Design | None = None
    dim: int = setting(2048, most=MOST_DIM)
    phases: int | None = 3
    head: str = setting("prototypes", choices=("prototypes", "ridge"))
    refinements: int = setting(20, least=0, most=1000)
    penalty: float | None = None
    backend: str | Backend = "fast"
    random_state: int | None = 0

    weights_: np.ndarray = field(init=False)
    intercept_: np.ndarray = field(init=False)
    prototypes_: Prototypes | None = field(init=False)

    @available_if(lambda classifier: classifier.head == "prototypes")
    def partial_fit(
        self, X: Any, y: ArrayLike, classes: ArrayLike | None = None
    ) -> "DesignClassifier":
        """Add a batch, which may bring new classes and symbols. The first one fixes the levels.

        ``classes`` is not needed. Those that it lists are not predicted until they have a case.
        """
        with self._draft() as draft:
            if hasattr(self, "classes_"):
                draft._check_settings()
                draft.codebook_, draft.seed_ = self.codebook_.extended(X), self.seed_
                lines, known, before = draft._windows(X), self.classes_, self.prototypes_
            else:
                lines, known = draft._training_windows(X), None
                before = Prototypes.empty(2 * draft.dim)
            if before is None:
                raise InputError("this classifier was fitted with ridge; fit it anew")
            labels = draft._labels(y, len(lines))
            known = labels[:0] if known is None else known
            listed = [known, labels, labels if classes is None else np.ravel(classes)]
            if len({each.dtype.kind in "OUS" for each in listed}) > 1:
                raise InputError("expected labels that are all text or all numbers, in all batches")
            draft.classes_ = np.unique(np.concatenate(listed))
            check_few_classes(draft.classes_)
            before = before.among(np.searchsorted(draft.classes_, known), len(draft.classes_))
            draft._learn(before, lines, np.searchsorted(draft.classes_, labels))
        return self

    def decision_function(self, X: Any, backend: str | Backend | None = None) -> np.ndarray:
        """Logits; with two classes, that of the second less the first."""
        logits = self._logits(self._windows(X), backend)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: Any, backend: str | Backend | None = None) -> np.ndarray:
        best = self._logits(self._windows(X), backend).argmax(axis=1)
        return self.classes_[best]

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return softmax(self._logits(windows, None))

    def _logits(self, lines: Windows, backend: str | Backend | None) -> np.ndarray:
        if (backend := backend or self.backend) != HOST:
            return self._spiking(lines, backend)
        parts = lines.in_parts(max(2**25 // self.codebook_.dim, 1) * int(lines.lengths.min()))
        logits = [mean_phasors(self.codebook_, part) @ self.weights_ for _, part in parts]
        return np.vstack(logits) + self.intercept_

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.head == "ridge" and self.dim > _MOST_RIDGE_DIM:
            raise InputError(f"ridge takes a dim up to {_MOST_RIDGE_DIM:,}; prototypes take more")

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        classes = len(self.classes_)
        if self.head == "prototypes":
            self._learn(Prototypes.empty(2 * self.dim).among(labels[:0], classes), windows, labels)
            return
        vectors = mean_phasors(self.codebook_, windows)
        best = validate(vectors, labels, groups, classes, self.penalty)
        weights, intercept = Moments.of(vectors, labels, classes).solve(best.penalty)
        self.weights_, self.intercept_ = weights * best.sharpness, intercept * best.sharpness
        self.prototypes_ = None
        self._finish()

    def _learn(self, before: Prototypes, lines: Windows, labels: np.ndarray) -> None:
        vectors = mean_phasors(self.codebook_, lines)
        self.prototypes_ = before.learn(vectors, labels, self.refinements)
        self.weights_, self.intercept_ = self.prototypes_.head()
        self._finish()

    def _head(self) -> tuple[np.ndarray, ...]:
        return self.weights_, self.intercept_

    def _fitted_state(self) -> State:
        if len(self.classes_) < 2:
            raise InputError("a classifier can be saved once it has two classes")
        return super()._fitted_state()

    def _try_out(self) -> None:
        super()._try_out()
        check_shape("the head", self.weights_, 2 * self.codebook_.dim, len(self.classes_))
        check_shape("the intercept", self.intercept_, len(self.classes_))
        if self.prototypes_ is not None:
            check_shape("the prototypes", self.prototypes_.sums, *self.weights_.T.shape)
