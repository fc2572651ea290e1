"""Strong conventional classifiers, to compare with on the same conditioned channels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from ...errors import InputError, require
from ...network.network import softmax
from ...parallel import worker_count
from ...series.case_grid import CaseGrid
from ...series.scaling import Scaling
from ...series.windows import Windows
from ...state import check_shape, check_stored, from_state
from ...storage import State
from ..base import WindowClassifier
from ..settings import check_setting, setting
from ..training.ridge import validate

_SHORTEST_FOR_MINIROCKET, _MOST_KERNELS = 9, 2**14
_QUANTILES = np.array([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
_VALUES_IN_A_BATCH = 2**20
_LARGEST_LEAF, _LEAST_LEAVES = 20, 10


@dataclass(eq=False, repr=False)
class MiniRocketClassifier(WindowClassifier):
    """aeon's MiniRocket (Dempster et al., 2021) on standardised channels, under a ridge head.

    The penalty is validated as for our own model, on groups such as people. Cases of unequal
    length are padded.
    """

    n_kernels: int = setting(10_000, most=_MOST_KERNELS)
    n_jobs: int | None = None
    random_state: int | None = 0

    grid_: CaseGrid = field(init=False)
    weights_: np.ndarray = field(init=False)
    intercept_: np.ndarray = field(init=False)

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        rng, n_classes = np.random.default_rng(self.random_state), len(self.classes_)
        self.grid_ = CaseGrid.fit(windows)
        # Each kernel takes its biases from one case, so a sample serves as well as all of them.
        sample = windows[rng.permutation(len(windows))[: max(self.n_kernels // 10, 84)]]
        self.rocket_ = self._rocket(self.grid_(sample), int(rng.integers(2**31)))
        features = self._features(windows)
        validation = validate(features, labels, groups, n_classes)
        scaling = Scaling.fit([features])
        # Unlike our own head, this solves for the cases where they are fewer than the features.
        ridge = Ridge(validation.penalty * len(labels), copy_X=False)
        ridge.fit(scaling(features), validation.sharpness * np.eye(n_classes)[labels])
        self.weights_ = ridge.coef_.T / scaling.deviation[:, None].astype(float)
        self.intercept_ = ridge.intercept_ - scaling.mean @ self.weights_

    def _rocket(self, cases: np.ndarray, seed: int) -> Any:
        require("aeon", "peers")
        from aeon.transformations.collection.convolution_based import MiniRocket

        global_state = np.random.get_state()  # noqa: NPY002
        try:
            rocket = MiniRocket(self.n_kernels, n_jobs=worker_count(self.n_jobs), random_state=seed)
            return rocket.fit(_long_enough(cases))
        finally:
            # aeon seeds the generator that the user's own code draws from.
            np.random.set_state(global_state)  # noqa: NPY002

    def _features(self, windows: Windows) -> np.ndarray:
        return self.grid_.map(lambda cases: self.rocket_.transform(_long_enough(cases)), windows)

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return softmax(self._features(windows) @ self.weights_ + self.intercept_)

    def _case_length(self) -> int:
        return self.grid_.length

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"kernels": list(self.rocket_.parameters)}

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        kernels = from_state(list[np.ndarray], fitted["kernels"], "kernels")
        check_shape("the scaling", self.grid_.scaling.mean, self.n_channels_)
        check_setting("n_kernels", self.n_kernels, int, most=_MOST_KERNELS)
        # aeon has no public way to be given kernels, so it draws some that are then replaced.
        noise = np.random.default_rng(0).normal(size=(1, self.n_channels_, self.grid_.length))
        self.rocket_ = self._rocket(noise, 0)
        _check_kernels(kernels, self.rocket_.parameters, self.n_channels_)
        self.rocket_.parameters = tuple(kernels)


def _long_enough(cases: np.ndarray) -> np.ndarray:
    return np.pad(cases, [(0, 0), (0, 0), (0, max(_SHORTEST_FOR_MINIROCKET - cases.shape[2], 0))])


def _check_kernels(stored: list[np.ndarray], drawn: tuple[np.ndarray, ...], channels: int) -> None:
    """aeon's compiled loops check no index, so a damaged file must not reach them."""
    counts, indices, *layout, biases = stored
    if not (
        all(map(np.array_equal, layout, drawn[2:4]))
        and (counts.shape, biases.shape) == (drawn[0].shape, drawn[4].shape)
        and counts.min() > 0
        and indices.shape == (counts.sum(),)
        and 0 <= indices.min() <= indices.max() < channels
    ):
        raise InputError("its MiniRocket kernels do not fit its channels and length")


@dataclass(eq=False, repr=False)
class LightGBMClassifier(WindowClassifier):
    """LightGBM (Ke et al., 2017) on `window_statistics`."""

    n_estimators: int = setting(200, most=2**16)
    learning_rate: float = 0.05
    num_leaves: int = setting(15, most=2**16)
    random_state: int | None = 0

    def _fit(self, windows: Windows, labels: np.ndarray, groups: np.ndarray) -> None:
        lightgbm = _import_lightgbm()
        settings = {
            "objective": "multiclass",
            "num_class": len(self.classes_),
            "learning_rate": self.learning_rate,
            "num_leaves": max(self.num_leaves, 2),
            "min_data_in_leaf": int(np.clip(len(windows) // _LEAST_LEAVES, 1, _LARGEST_LEAF)),
            "feature_fraction": 0.3,
            "max_bin": 63,
            "seed": int(np.random.default_rng(self.random_state).integers(2**31)),
            "deterministic": True,
            "force_col_wise": True,
            # On a busy machine OpenMP's threads wait for each other, and take twenty times as long.
            "num_threads": 1,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(window_statistics(windows), labels)
        self.booster_ = lightgbm.train(settings, data, self.n_estimators)

    def _predict_proba(self, windows: Windows) -> np.ndarray:
        return self.booster_.predict(window_statistics(windows), num_threads=1)

    def _try_out(self) -> None:
        if self.booster_.num_feature() != window_statistics(self._made_up_case()).shape[1]:
            raise InputError("its trees are for other channels")
        super()._try_out()

    def _fitted_state(self) -> State:
        return {"trees": self.booster_.model_to_string()}

    def _restore(self, fitted: State) -> None:
        check_stored(fitted["trees"], str, "trees")
        lightgbm = _import_lightgbm()
        try:
            self.booster_ = lightgbm.Booster(model_str=fitted["trees"])
        except lightgbm.basic.LightGBMError as error:
            raise InputError(f"its trees cannot be read: {error}") from error


def _import_lightgbm() -> Any:
    require("lightgbm", "peers")
    import lightgbm

    return lightgbm


def window_statistics(windows: Windows) -> np.ndarray:
    """Shaped (cases, 11 * channels): each channel's mean, standard deviation, mean magnitude,
    mean step between samples, and seven quantiles from its least to its greatest value."""
    statistics = np.empty((len(windows), windows.n_channels, 4 + len(_QUANTILES)), np.float32)
    for length in np.unique(windows.lengths):
        same = np.flatnonzero(windows.lengths == length)
        size = max(_VALUES_IN_A_BATCH // (length * windows.n_channels), 1)
        for cases in np.split(same, np.arange(size, len(same), size)):
            x = windows[cases].to_array()
            step = np.abs(np.diff(x)).sum(axis=2) / max(length - 1, 1)
            quantiles = np.sort(x)[..., np.rint(_QUANTILES * (length - 1)).astype(int)]
            statistics[cases] = np.dstack([x.mean(2), x.std(2), np.abs(x).mean(2), step, quantiles])
    return statistics.reshape(len(windows), -1)
