"""Measuring a trained model on this machine's processor."""

import time
from collections.abc import Sequence

import numpy as np

from ...data.trip import Trip
from ...models.style import StyleModel
from ...storage import State


def time_model(
    model: StyleModel, trips: Sequence[Trip], target: str, calls: int, seconds: float
) -> State:
    """Time `StyleModel.predict`, conditioning and encoding included, once it is warm.

    Latency is that of ``calls`` calls with one window each. Throughput is that of whole ``trips``,
    repeated for at least ``seconds``.
    """

    def duration(some: Sequence[Trip]) -> float:
        started = time.perf_counter()
        model.predict(some, target=target, abstain=False)
        return time.perf_counter() - started

    cut = model.framing.cut(trips)
    windows = [(trip, span) for trip in trips for span in model.framing.spans(trip)]
    spread = np.linspace(0, len(windows) - 1, calls).astype(int)
    pieces = [trip.slice(*span) for trip, span in (windows[index] for index in spread)]
    duration(pieces[:1])
    latencies = [duration([piece]) for piece in pieces]

    replays: list[float] = []
    while sum(replays) < seconds:
        replays.append(duration(trips))
    driving = len(cut.windows.samples) / model.framing.rate
    return {
        "latency_median_seconds": float(np.median(latencies)),
        "latency_p99_seconds": float(np.percentile(latencies, 99)),
        "calls": calls,
        "decisions_per_second": len(cut) / float(np.median(replays)),
        "times_real_time": driving / float(np.median(replays)),
    }
