"""The default model's encoder, for the kinds that put another head on it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..series.windows import Windows
from .spiking import SpikingHDCClassifier


def default_classifier(owner: Any, more: Mapping[str, Any] | None = None) -> SpikingHDCClassifier:
    """With those of ``owner``'s settings that it has too, and then ``more``."""
    default = SpikingHDCClassifier()
    known, more = default.get_params(), more or {}
    if not (isinstance(more, Mapping) and set(more) <= set(known)):
        raise InputError(f"encoder must be a dict with keys from {', '.join(known)}")
    shared = {name: getattr(owner, name) for name in known if hasattr(owner, name)}
    return default.set_params(**{**shared, **more})


def fit_default(
    owner: Any, windows: Windows, labels: np.ndarray, groups: np.ndarray
) -> SpikingHDCClassifier:
    """`default_classifier`, fitted. ``labels`` may lack some of ``owner``'s classes."""
    default, classes = default_classifier(owner), np.arange(len(owner.classes_))
    if np.isin(classes, labels).all():
        return default.fit(windows, labels, groups)
    return default.partial_fit(windows, labels, classes)
