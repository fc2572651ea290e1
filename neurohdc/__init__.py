"""Hyperdimensional encoding and spiking classification of sensor time series."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without scikit-learn or numba.
_HOMES = {
    "DnaModel": "dna.model",
    "DnaRecipe": "dna.recipe",
    "FHRREncoder": "models.fhrr_encoder",
    "HDCSNNClassifier": "models.hdc_snn",
    "LSTMClassifier": "models.lstm",
    "LightGBMClassifier": "models.peers",
    "MiniRocketClassifier": "models.peers",
    "NengoDLClassifier": "models.spiking_nengo_dl",
    "NeurohdcError": "errors",
    "PaperClassifier": "models.paper",
    "Profile": "dna.profile",
    "RateHDCClassifier": "models.rate_hdc",
    "Recipe": "models.recipe",
    "ResonatorEncoder": "models.resonator_encoder",
    "Simulation": "backends.fast",
    "SlayerClassifier": "models.spiking_slayer",
    "SpikingHDCClassifier": "models.spiking",
    "Stream": "models.stream",
    "StyleModel": "models.style",
    "Trip": "data.trip",
    "Workers": "cluster",
    "evaluate": "evaluation.scoring",
    "export": "models.export",
    "predict": "evaluation.fleet",
    "predict_fleet": "evaluation.fleet",
    "pretrained": "models.pretrained",
    "read_trips": "data.reading",
    "read_ts": "data.ts",
    "simulate": "simulation",
    "synthetic_fleet": "data.synthetic",
    "synthetic_trips": "data.synthetic",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'neurohdc' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
