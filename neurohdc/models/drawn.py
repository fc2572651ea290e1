"""A trip's signals, reduced to what a picture can show."""

from collections.abc import Sequence

import numpy as np

from ..data.facts.motion import Motion
from ..data.trip import Trip
from ..storage import State

_POINTS = 800
_MOST_CHANNELS = 10
_GAP_SHARE = 0.03
_PUSHES = {
    "longitudinal": ("longitudinal", (-4, 4)),
    "lateral": ("lateral", (-4, 4)),
    "level": ("level acceleration", (0, 4)),
}
"""The name of each push's lane, and the least that it spans."""


def drawn_signals(trip: Trip, used: Sequence[str], motion: Motion | None, judged: bool) -> State:
    """The lowest and highest value of each signal in equal spans of time; None for no value.

    A drive shows its speed and the ``motion`` in which its events were found, then what the model
    ``used``. If none of it was ``judged`` and it is mostly gaps, those are shortened: ``knots``
    then holds moments, and where each is drawn.
    """
    points = min(_POINTS, round(trip.seconds * (motion or trip).rate) or 1)
    edges = trip.time[0] + trip.seconds * np.arange(points + 1) / points
    squeezed = {}
    if not judged and len(trip.time) / trip.rate < trip.seconds / 2:
        bounds = trip.stretches
        ends = trip.time[bounds[:-1]], trip.time[bounds[1:] - 1] + 1 / trip.rate
        moments = np.column_stack(ends).ravel()
        widths = np.diff(moments, prepend=moments[0])
        widths[::2] = np.minimum(widths[::2], _GAP_SHARE * len(trip.time) / trip.rate)
        places = np.cumsum(widths)
        edges = np.interp(np.linspace(0, places[-1], points + 1), places, moments)
        squeezed = {"knots": [moments.tolist(), places.tolist()]}

    def lane(clock: Trip | Motion, values: np.ndarray, unit: str) -> State:
        rows = np.searchsorted(clock.time, edges - 0.5 / clock.rate)
        filled = np.diff(rows) > 0
        found = np.full((2, points), np.nan)
        found[:, filled] = [how.reduceat(values, rows[:-1][filled]) for how in (np.fmin, np.fmax)]
        low, high = np.where(np.isfinite(found), found, None).tolist()  # type: ignore[call-overload]
        return {"unit": unit, "low": low, "high": high}

    lanes = {}
    if motion and trip.unit("speed") == "m/s" and "speed" in trip.channels:
        lanes["speed"] = lane(trip, trip.channels["speed"], "m/s") | {"span": (0, 30)}
    for push, values in motion.pushes.items() if motion else ():
        if not np.isnan(values).all():
            name, span = _PUSHES[push]
            lanes[name] = lane(motion, values, "m/s²") | {"span": span}  # type: ignore[arg-type]
    if motion and motion.yaw_rate is not None:
        lanes["yaw_rate"] = lane(motion, motion.yaw_rate, "rad/s")
    names = [name for name in used if name in trip.channels]
    for name in names if lanes or (names and judged) else trip.channels:
        if name not in lanes and len(lanes) < _MOST_CHANNELS:
            lanes[name] = lane(trip, trip.channels[name], trip.unit(name))
    return {"start": float(edges[0]), "end": float(edges[-1]), "channels": lanes} | squeezed
