"""Write trips in the layout of UAH-DriveSet."""

from pathlib import Path

import numpy as np

from neurohdc.data.trip import STANDARD_GRAVITY


def write_uah_trip(trip, parent, name=None):
    """Write a trip that has every channel as a folder in ``parent``, and return the folder."""
    name = name or f"20240101120000-10km-{trip.driver}-{trip.label}-{trip.road}-synthetic".upper()
    folder = Path(parent) / name
    folder.mkdir(parents=True)

    def write(file, *columns, every=1, formats="%.5f"):
        rows = np.column_stack(np.broadcast_arrays(trip.time, *columns))
        np.savetxt(folder / file, rows[::every], formats)

    def get(*names, missing=-1):
        return [np.nan_to_num(trip.channels[name], nan=missing) for name in names]

    forward, left, up = np.array(get("longitudinal", "lateral", "vertical")) / STANDARD_GRAVITY
    speed, limit = np.array(get("speed", "speed_limit")) * 3.6
    lane = get("lane_offset", "lane_angle", "lane_width", missing=-9)
    write("RAW_ACCELEROMETERS.txt", 1, *[up, -left, forward] * 2, *get("roll", "pitch", "yaw"))
    write("RAW_GPS.txt", speed, *[0] * 10, every=10)
    write("PROC_VEHICLE_DETECTION.txt", *get("distance_ahead", "time_to_impact", "vehicles"), speed)
    write("PROC_LANE_DETECTION.txt", *lane, 1 + trip.channels["lane_tracking"])
    map_row = "%.2f %.0f 1 motorway 2 1 0 0 0.1 %.1f"
    write("PROC_OPENSTREETMAP_DATA.txt", limit, speed, every=50, formats=map_row)
    return folder


def write_uah_set(trips, root):
    """Write each trip under ``root/<driver>/``, and return ``root``."""
    for trip in trips:
        write_uah_trip(trip, Path(root) / trip.driver)
    return Path(root)
