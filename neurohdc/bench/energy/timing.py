"""Measuring a trained model on this machine's processor."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...data.trip import Trip
from ...models.style import StyleModel
from ...storage import State

POWERCAP = Path("/sys/class/powercap")
"""Where Linux shows RAPL's energy counters. Most systems let only root read them."""


class EnergyMeter:
    """RAPL's counters of all processor packages. They include whatever else is running."""

    def __init__(self, zones: Sequence[Path]) -> None:
        self._counters = [zone / "energy_uj" for zone in zones]
        self._ranges = np.array([int((zone / "max_energy_range_uj").read_text()) for zone in zones])
        self._read()

    @classmethod
    def find(cls) -> "EnergyMeter | None":
        """None where RAPL is absent or may not be read."""
        try:
            # The other zones are parts of a package or hold it, and would count it twice.
            zones = sorted(POWERCAP.glob("intel-rapl:*"))
            zones = [zone for zone in zones if (zone / "name").read_text().startswith("package")]
            return cls(zones) if zones else None
        except (OSError, ValueError):
            return None

    def watts(self, work: Callable[[], object]) -> float:
        """The mean power while ``work`` runs."""
        before, started = self._read(), time.perf_counter()
        work()
        microjoules = ((self._read() - before) % self._ranges).sum()
        return float(microjoules / 1e6 / (time.perf_counter() - started))

    def _read(self) -> np.ndarray:
        return np.array([int(counter.read_text()) for counter in self._counters])


def time_model(
    model: StyleModel, trips: Sequence[Trip], target: str, calls: int, seconds: float
) -> State:
    """Time `StyleModel.predict`, conditioning and encoding included, once it is warm.

    Latency is that of ``calls`` calls with one window each. Throughput is that of whole ``trips``,
    repeated for at least ``seconds``. ``rapl`` is None where it cannot be read.
    """

    def duration(some: Sequence[Trip]) -> float:
        started = time.perf_counter()
        model.predict(some, target=target, abstain=False)
        return time.perf_counter() - started

    def replay() -> None:
        while sum(replays) < seconds:
            replays.append(duration(trips))

    cut = model.framing.cut(trips)
    windows = [(trip, span) for trip in trips for span in model.framing.spans(trip)]
    spread = np.linspace(0, len(windows) - 1, calls).astype(int)
    pieces = [trip.slice(*span) for trip, span in (windows[index] for index in spread)]
    duration(pieces[:1])
    latencies = [duration([piece]) for piece in pieces]

    replays: list[float] = []
    meter, rapl = EnergyMeter.find(), None
    driving = len(cut.windows.samples) / model.framing.rate
    if meter:
        idle, running = meter.watts(lambda: time.sleep(seconds)), meter.watts(replay)
        dynamic = (running - idle) * float(np.mean(replays))
        rapl = {
            "idle_watts": idle,
            "running_watts": running,
            "dynamic_joules_per_second": dynamic / driving,
            "dynamic_joules_per_decision": dynamic / len(cut),
        }
    else:
        replay()
    return {
        "latency_median_seconds": float(np.median(latencies)),
        "latency_p99_seconds": float(np.percentile(latencies, 99)),
        "calls": calls,
        "decisions_per_second": len(cut) / float(np.median(replays)),
        "times_real_time": driving / float(np.median(replays)),
        "rapl": rapl,
    }
