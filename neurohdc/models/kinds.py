"""The kinds of model that can be trained on trips."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_PAPER_WINDOW = 6.4


@dataclass(frozen=True)
class Kind:
    """An estimator that `neurohdc` exports, its settings, and its default window in seconds.

    One that is ``filtered`` has no memory of its own, so the host filters the channels for it.
    """

    estimator: str
    params: Mapping[str, Any] = field(default_factory=dict)
    window: float = 60.0
    filtered: bool = True


KINDS = {
    "spiking": Kind("SpikingHDCClassifier", filtered=False),
    "spiking-nengo-dl": Kind("NengoDLClassifier", filtered=False),
    "spiking-slayer": Kind("SlayerClassifier", filtered=False),
    "rate-hdc": Kind("RateHDCClassifier", filtered=False),
    "hdc-snn": Kind("HDCSNNClassifier", window=_PAPER_WINDOW),
    **{
        f"{features}-{head}": Kind(
            "PaperClassifier", {"features": features, "head": head}, _PAPER_WINDOW
        )
        for features in ("hdc", "concat", "spect")
        for head in ("ann", "svm", "knn")
    },
    "lstm": Kind("LSTMClassifier", window=_PAPER_WINDOW),
    "minirocket": Kind("MiniRocketClassifier"),
    "lightgbm": Kind("LightGBMClassifier"),
}
