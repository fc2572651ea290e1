"""How fast a user's own recordings are served, as ratios to peers timed in the same run.

The driving is synthetic; the times are measured.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...data.synthetic import synthetic_fleet
from ...data.trip import STANDARD_GRAVITY, Trip
from ...errors import MissingExtraError
from ...models.pretrained import pretrained
from ...models.stream import Stream
from .comparison import Comparison, best_seconds

_PHONE_RATE = 100
_MINUTES_WRITTEN_AT_ONCE = 30
_LSTM_WINDOW = (1, 64, 9)  # the paper's: one case of 64 samples of nine channels


def stream_latency(samples: int = 30_000, windows: int = 300) -> Comparison:
    """The 99th percentile of one `Stream.push`, against the paper's LSTM's median on one window.

    Keras gets its fastest ordinary route, a traced function. Its weights are untrained, which
    does not change its work.
    """
    from ...estimators.baselines.lstm import LSTMClassifier, keras_network
    from ...network.tensorflow_import import import_tensorflow

    stream = Stream(pretrained("all"))
    trip = _drive(samples / stream.model.framing.rate / 60)
    rows = np.column_stack([trip.channels[name] for name in stream.channels]).tolist()
    ours = float(np.percentile([best_seconds(partial(stream.push, row)) for row in rows], 99))
    theirs = None
    with suppress(MissingExtraError):
        tf, (_, steps, channels) = import_tensorflow(), _LSTM_WINDOW
        classes = len(stream.model.classes)
        network = keras_network(tf.keras, channels, LSTMClassifier().units, classes)
        lengths = tf.constant([steps])
        traced = tf.function(lambda window: network([window, lengths]), autograph=False)
        window = np.random.default_rng(0).standard_normal(_LSTM_WINDOW, np.float32)
        seconds = [best_seconds(lambda: traced(window).numpy()) for _ in range(windows)]
        theirs = float(np.median(seconds))
    return Comparison("one streamed sample", "Keras LSTM, one window", "s", ours, theirs)


def report_speed(
    make_report: Callable[[Path, Path], object], hours: Sequence[float] = (1, 10), repeats: int = 4
) -> Iterator[Comparison]:
    """From a phone's CSV at 100 Hz to its report, against `pandas.read_csv` alone.

    Both run in this process, and the best of ``repeats`` counts. ``make_report`` is called with
    the recording and the page to write.
    """
    import pandas as pd

    with TemporaryDirectory() as folder:
        table, page = Path(folder, "drive.csv"), Path(folder, "drive.html")
        for length in hours:
            _write_phone_table(_drive(60 * length), table)
            ours = best_seconds(partial(make_report, table, page), repeats)
            theirs = best_seconds(partial(pd.read_csv, table), repeats)
            work = f"{length:g} h at 100 Hz, CSV to report"
            yield Comparison(work, "pandas.read_csv alone", "s", ours, theirs)


def _drive(minutes: float) -> Trip:
    return synthetic_fleet(drivers=1, trips=1, minutes=minutes)[0]


def _write_phone_table(trip: Trip, path: Path) -> None:
    """Time, speed, and the raw accelerometer and gyroscope of a tilted phone."""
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
