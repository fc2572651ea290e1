"""Input that may hold real values, in the forms that `neurohdc.simulate` takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import InputError
from ...graph import Graph, Input, LifLayer, Spikes
from ...graph.spikes import input_raster
from .nodes import Shape


def as_cases(given: Any, shapes: dict[str, Shape]) -> tuple[dict[str, np.ndarray], Shape]:
    """Each input shaped (cases, steps, lines); and (steps,) or (cases, steps), as it was given.

    The episodes of `Spikes` become cases, padded with silence to one length.
    """
    inputs = [Input(name, shape) for name, shape in shapes.items()]
    listener = Graph("loihi2", [LifLayer("_".join([*shapes, ""]), [], 0, shape=(1,))], inputs)
    if isinstance(given, Spikes):
        parts, longest = np.split(given.to_raster(), given.episodes[1:-1]), np.diff(given.episodes)
        padded = [np.pad(rows, [(0, longest.max() - len(rows)), (0, 0)]) for rows in parts]
        given = padded if len(padded) > 1 else padded[0]
    raster = input_raster(given, listener)
    if raster.size == 0 or not np.isfinite(raster).all():
        raise InputError("the input must have at least one step, and only finite numbers")
    cases = raster.reshape(-1, *raster.shape[-2:])
    ends = np.cumsum([each.size for each in inputs])[:-1]
    return dict(zip(shapes, np.split(cases, ends, axis=2), strict=True)), raster.shape[:-1]
