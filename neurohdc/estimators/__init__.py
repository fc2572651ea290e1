"""scikit-learn estimators over arrays shaped (cases, channels, time). Part of the framework."""

from .. import _HOMES

ESTIMATORS = tuple(name for name, home in _HOMES.items() if home.startswith("estimators."))
"""The names of all public estimators: the only classes that a stored file can ask for."""
