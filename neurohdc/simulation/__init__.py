"""Run any network that `import_graph` takes: at once, step by step, or on a chip."""

from .run import SimulationResult, simulate

__all__ = ["SimulationResult", "simulate"]
