"""Training that is done once: each fitted model is kept in a folder."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..data.conditioning import needed_channels
from ..data.framing import Framing, TripWindows
from ..models.recipe import Recipe
from ..models.style import StyleModel


@dataclass(frozen=True)
class StoredRecipe(Recipe):
    """A `Recipe` that loads a model from ``folder`` if it has fitted the same one before.

    A stored spiking model loads without the packages that trained it.
    """

    folder: str | Path = "models"

    def path(self, framing: Framing, cut: TripWindows) -> Path:
        """The model's file, named by the settings and by the training windows."""
        framed = needed_channels(framing.features), framing.rate, framing.window, framing.hop
        settings = [__version__, self.seed, dict(self.params), framed]
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        windows = cut.windows.trimmed()
        for values in (windows.samples, windows.spans, cut.labels, cut.drivers):
            digest.update(values.tobytes())
        return Path(self.folder) / f"{self.kind}-{digest.hexdigest()[:20]}.npz"

    def fit(self, framing: Framing, cut: TripWindows) -> StyleModel:
        path = self.path(framing, cut)
        if not path.exists():
            super().fit(framing, cut).save(path)
        return StyleModel.load(path)
