"""Hyperdimensional encoding and spiking classification of sensor time series."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without scikit-learn or numba.
_HOMES = {
    "DesignClassifier": "estimators.designs",
    "DesignEncoder": "estimators.designs",
    "DnaModel": "dna.model",
    "DnaRecipe": "dna.recipe",
    "FHRREncoder": "estimators.fhrr_encoder",
    "FleetTotals": "models.totals",
    "HDCSNNClassifier": "estimators.nengo_dl.hdc_snn",
    "LSTMClassifier": "estimators.baselines.lstm",
    "LightGBMClassifier": "estimators.baselines.peers",
    "MiniRocketClassifier": "estimators.baselines.peers",
    "NengoDLClassifier": "estimators.nengo_dl.classifier",
    "NeurohdcError": "errors",
    "PaperClassifier": "estimators.baselines.paper",
    "PassengerFilter": "dna.passengers",
    "Profile": "dna.profile",
    "RateHDCClassifier": "estimators.baselines.rate_hdc",
    "Recipe": "models.recipe",
    "ResonatorEncoder": "estimators.resonator_encoder",
    "Simulation": "simulation.stepping",
    "SlayerClassifier": "estimators.slayer",
    "SpikingHDCClassifier": "estimators.spiking",
    "Stream": "models.stream",
    "StyleModel": "models.style",
    "Trip": "data.trip",
    "Workers": "parallel",
    "adapt": "models.adaptation",
    "check_fit": "simulation.chip",
    "deploy": "simulation.chip",
    "drive_facts": "data.facts",
    "evaluate": "evaluation.scoring",
    "export": "models.export",
    "import_graph": "exchange.importing",
    "predict": "models.fleet",
    "predict_fleet": "models.fleet",
    "pretrained": "models.pretrained",
    "read_trips": "data.reading",
    "read_ts": "data.readers.ts",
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
