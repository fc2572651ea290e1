"""How fast a user's own recordings are served, as ratios to peers timed in the same run.

The driving is synthetic; the times are measured.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..data.synthetic import synthetic_fleet
from ..data.trip import STANDARD_GRAVITY, Trip
from ..models.pretrained import pretrained
from ..models.stream import Stream
from ..storage import State

Clock = Callable[[], float]

_PHONE_RATE = 100
_MINUTES_WRITTEN_AT_ONCE = 30
_SHORTEST_MINUTES = 2
_LSTM_WINDOW = (1, 64, 9)  # the paper's: one case of 64 samples of nine channels


def stream_latency(
    samples: int = 30_000, windows: int = 300, clock: Clock = time.perf_counter
) -> State:
    """Seconds for one `Stream.push`, against the paper's LSTM on one window in Keras.

    Keras gets its fastest ordinary route, a traced function. Its weights are untrained, which
    does not change its work. ``ratio`` is its median over the stream's 99th percentile.
    """
    from ..models.lstm import LSTMClassifier, keras_network
    from ..models.tensorflow_import import import_tensorflow

    tf = import_tensorflow()
    stream = Stream(pretrained("all"))
    trip = _drive(samples / stream.model.framing.rate / 60)
    rows = np.column_stack([trip.channels[name] for name in stream.channels]).tolist()
    pushes, decisions = [], []
    for row in rows:
        started = clock()
        decided = stream.push(row)
        pushes.append(clock() - started)
        if decided:
            decisions.append(pushes[-1])

    _, steps, channels = _LSTM_WINDOW
    network = keras_network(tf.keras, channels, LSTMClassifier().units, len(stream.model.classes))
    lengths = tf.constant([steps])
    traced = tf.function(lambda window: network([window, lengths]), autograph=False)
    window = np.random.default_rng(0).standard_normal(_LSTM_WINDOW, np.float32)
    lstm = [_seconds(lambda: traced(window).numpy(), clock) for _ in range(windows + 5)][5:]
    return {
        "model": stream.model.name,
        "samples": len(pushes),
        "push_median_seconds": float(np.median(pushes)),
        "push_p99_seconds": float(np.percentile(pushes, 99)),
        "deciding_push_median_seconds": float(np.median(decisions)),
        "lstm_windows": len(lstm),
        "lstm_median_seconds": float(np.median(lstm)),
        "lstm_p99_seconds": float(np.percentile(lstm, 99)),
        "ratio": float(np.median(lstm) / np.percentile(pushes, 99)),
    }


def report_speed(
    make_report: Callable[[Path, Path], object],
    hours: Sequence[float] = (1, 10),
    repeats: int = 3,
    clock: Clock = time.perf_counter,
) -> State:
    """Seconds from a phone's CSV at 100 Hz to its report, against `pandas.read_csv` alone.

    Both run warm, in this process, and the best of ``repeats`` counts. ``shortest_seconds`` is the
    same for two minutes of driving: what any report costs, mostly for drawing.

    Parameters
    ----------
    make_report
        Called with the recording and the page to write: `neurohdc.report.trips.write_report`.
    """
    import pandas as pd

    sizes = []
    with TemporaryDirectory() as folder:
        table, page = Path(folder, "drive.csv"), Path(folder, "drive.html")

        def best(work: Callable[[], object], count: int = repeats) -> float:
            return min(_seconds(work, clock) for _ in range(count))

        _write_phone_table(_drive(_SHORTEST_MINUTES), table)
        shortest = best(lambda: make_report(table, page), repeats + 1)
        for length in hours:
            rows = _write_phone_table(_drive(60 * length), table)
            ours, theirs = best(lambda: make_report(table, page)), best(lambda: pd.read_csv(table))
            sizes.append(
                {
                    "hours": length,
                    "rows": rows,
                    "megabytes": round(table.stat().st_size / 1e6, 1),
                    "report_seconds": ours,
                    "pandas_seconds": theirs,
                    "ratio": ours / theirs,
                }
            )
    growth = sizes[-1]["report_seconds"] / sizes[0]["report_seconds"]
    return {"shortest_seconds": shortest, "sizes": sizes, "growth": growth}


def _seconds(work: Callable[[], object], clock: Clock) -> float:
    started = clock()
    work()
    return clock() - started


def _drive(minutes: float) -> Trip:
    return synthetic_fleet(drivers=1, trips=1, minutes=minutes)[0]


def _write_phone_table(trip: Trip, path: Path) -> int:
    """Time, speed, and the raw accelerometer and gyroscope of a tilted phone. Returns the rows."""
    import pyarrow as pa
    from pyarrow.csv import CSVWriter

    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((3, 3)))[0]
    axes *= np.linalg.det(axes)  # a rotation, not a mirror
    headers = ["time (s)", "speed (m/s)"]
    headers += [f"accel_{axis} (m/s2)" for axis in "xyz"] + [
        f"gyro_{axis} (rad/s)" for axis in "xyz"
    ]
    rows, block = round(trip.seconds * _PHONE_RATE), _MINUTES_WRITTEN_AT_ONCE * 60 * _PHONE_RATE
    with CSVWriter(str(path), pa.schema(dict.fromkeys(headers, pa.float64()))) as writer:
        for first in range(0, rows, block):
            seconds = np.arange(first, min(first + block, rows)) / _PHONE_RATE
            forward, left, up, turn, speed = (
                np.interp(seconds, trip.time - trip.time[0], trip.channels[name])
                for name in ("longitudinal", "lateral", "vertical", "yaw_rate", "speed")
            )
            force = np.column_stack([forward, left, up + STANDARD_GRAVITY]) @ axes
            force += rng.normal(0, 0.05, force.shape)
            spin = np.outer(turn, axes[2]) + rng.normal(0, 0.002, force.shape)
            columns = np.round([seconds, speed, *force.T, *spin.T], 6)
            writer.write_table(pa.table(list(columns), names=headers))
    return rows
