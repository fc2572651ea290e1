"""Time reading and aligning a 100 Hz phone table, as a ratio to pandas.read_csv on the same file.

Usage: python benchmarks/reading.py [HOURS ...]   (default: 1 10)
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.spatial.transform import Rotation

from neurohdc import read_trips, synthetic_fleet
from neurohdc.data.trip import STANDARD_GRAVITY


def write_drive(path: Path, hours: float) -> None:
    """Synthetic driving, as a tilted phone would log it."""
    (trip,) = synthetic_fleet(drivers=1, trips=1, minutes=60 * hours)
    seconds = np.arange(round(hours * 360_000)) / 100
    forward, left, up, yaw_rate, speed = (
        np.interp(seconds, trip.time, trip.channels[name])
        for name in ("longitudinal", "lateral", "vertical", "yaw_rate", "speed")
    )
    mount = Rotation.from_euler("xyz", [1.1, 0.3, 2.0])
    accel = mount.apply(np.column_stack([forward, left, up + STANDARD_GRAVITY]))
    gyro = np.outer(yaw_rate, mount.apply([0, 0, 1]))
    columns = {"time (s)": seconds, "speed (m/s)": speed}
    for at, axis in enumerate("xyz"):
        columns |= {f"accel_{axis} (m/s2)": accel[:, at], f"gyro_{axis} (rad/s)": gyro[:, at]}
    pyarrow.csv.write_csv(pa.table({name: x.round(6) for name, x in columns.items()}), path)


def cpu_seconds(work) -> float:
    """The best of three runs, which leaves out imports and compilation."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    print("hours     MB  pandas s  neurohdc s  ratio")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "drive.csv"
        for hours in map(float, sys.argv[1:] or (1, 10)):
            write_drive(file, hours)
            peer, ours = (cpu_seconds(partial(read, file)) for read in (pd.read_csv, read_trips))
            size = file.stat().st_size / 1e6
            print(f"{hours:5g} {size:6.0f} {peer:9.3f} {ours:11.3f} {ours / peer:6.2f}")
