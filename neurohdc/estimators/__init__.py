"""scikit-learn estimators over arrays shaped (cases, channels, time). Part of the framework."""

ESTIMATORS = (
    "FHRREncoder",
    "HDCSNNClassifier",
    "LSTMClassifier",
    "LightGBMClassifier",
    "MiniRocketClassifier",
    "NengoDLClassifier",
    "PaperClassifier",
    "RateHDCClassifier",
    "ResonatorEncoder",
    "SlayerClassifier",
    "SpikingHDCClassifier",
)
"""The names of all public estimators: the only classes that a stored file can ask for."""
