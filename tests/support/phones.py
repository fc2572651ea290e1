"""What a phone would record on a trip, and the files in which each app would save it."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from neurohdc.data.trip import STANDARD_GRAVITY as G

START = pd.Timestamp("2024-03-09 23:58:30")
LATITUDE, LONGITUDE = 48.137154, 11.576124


@dataclass(frozen=True)
class Phone:
    """Android's conventions and SI units. Vectors are (rows, 3); the heading is in degrees."""

    time: np.ndarray
    linear: np.ndarray
    gravity: np.ndarray
    gyro: np.ndarray
    speed: np.ndarray
    heading: np.ndarray

    @property
    def accel(self):
        return self.linear + self.gravity

    def turned(self, rotation, after=-np.inf):
        """With the axes rotated from ``after`` seconds on."""
        later = (self.time >= after)[:, None]
        vectors = {name: getattr(self, name) for name in ("linear", "gravity", "gyro")}
        return replace(
            self, **{k: np.where(later, rotation.apply(v), v) for k, v in vectors.items()}
        )

    def frame(self):
        """As a user's own table, with units in the headers."""
        return pd.DataFrame(
            {"time (s)": self.time, "speed (m/s)": self.speed, "heading (deg)": self.heading}
            | _axes("accel_{} (m/s2)", self.accel)
            | _axes("gyro_{} (rad/s)", self.gyro)
        )


def random_rotation(seed):
    return Rotation.from_quat(np.random.default_rng(seed).standard_normal(4))


def phone_on(trip, rate=100, seed=0):
    """A phone in a random orientation, with the trip's channels interpolated linearly."""
    time = np.arange(0, trip.time[-1] - trip.time[0], 1 / rate)

    def at(name):
        return np.interp(time, trip.time - trip.time[0], trip.channels[name])

    zero = np.zeros(len(time))
    level = Phone(
        time,
        np.column_stack([at("longitudinal"), at("lateral"), at("vertical")]),
        np.column_stack([zero, zero, zero + G]),
        np.column_stack([zero, zero, at("yaw_rate")]),
        at("speed"),
        (355 - np.degrees(np.cumsum(at("yaw_rate")) / rate)) % 360,
    )
    return level.turned(random_rotation(seed))


def _axes(pattern, values, axes="xyz"):
    return {pattern.format(axis): values[:, "xyz".index(axis.lower())] for axis in axes}


def _save(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False, **{"float_format": "%.8g", **options})
    return path


def _clock(phone, spelling, cut=3):
    moments = START + pd.to_timedelta(phone.time.round(3), "s")
    return moments.strftime(spelling).str[:-cut]


def _fixes(phone):
    return np.unique(np.floor(phone.time + 1e-9), return_index=True)[1]


def write_sensor_logger(phone, folder, platform="android", standardised=False):
    folder = Path(folder) / "drive"
    sign = -1 if platform == "ios" and not standardised else 1
    clock = {"time": START.value + (phone.time * 1e9).astype(int), "seconds_elapsed": phone.time}
    files = {"Accelerometer": sign * phone.linear, "Gravity": sign * phone.gravity}
    for name, values in (files | {"Gyroscope": phone.gyro}).items():
        _save(folder / f"{name}.csv", clock | _axes("{}", values, "zyx"))
    fixes = clock | {"speed": phone.speed, "bearing": phone.heading}
    position = {"longitude": LONGITUDE, "latitude": LATITUDE}
    _save(folder / "Location.csv", {k: v[_fixes(phone)] for k, v in fixes.items()} | position)
    facts = {"platform": platform, "sensors": "A|B", "standardisation": str(standardised).lower()}
    _save(folder / "Metadata.csv", {"version": [3]} | facts)
    (folder / "Annotation.csv").touch()
    return folder


def write_phyphox(phone, folder, **options):
    folder = Path(folder) / "drive"
    clock = {"Time (s)": phone.time}
    vectors = {"Accelerometer": ("Acceleration {} (m/s^2)", phone.accel)}
    for name, axes in (vectors | {"Gyroscope": ("Gyroscope {} (rad/s)", phone.gyro)}).items():
        _save(folder / f"{name}.csv", clock | _axes(*axes), **options)
    fixes = clock | {"Velocity (m/s)": phone.speed, "Direction (°)": phone.heading}
    rest = {"Latitude (°)": LATITUDE, "Horizontal Accuracy (m)": 4.5}
    _save(
        folder / "Location.csv", {k: v[_fixes(phone)] for k, v in fixes.items()} | rest, **options
    )
    _save(folder / "meta/device.csv", {"property": ["version"], "value": ["1.2.0"]}, **options)
    return folder


def write_sensorlog(phone, folder):
    return _save(
        Path(folder) / "drive.csv",
        {
            "loggingTime(txt)": _clock(phone, "%Y-%m-%d %H:%M:%S.%f") + " +0100",
            "locationLatitude(WGS84)": LATITUDE,
            "locationSpeed(m/s)": phone.speed,
            "locationCourse(°)": phone.heading,
            **_axes("accelerometerAcceleration{}(G)", -phone.accel / G, "XYZ"),
            **_axes("gyroRotation{}(rad/s)", phone.gyro, "XYZ"),
            "label(N)": 0,
        },
    )


def write_physics_toolbox(phone, folder):
    columns = {"time": _clock(phone, "%H:%M:%S:%f", cut=2)}
    columns |= _axes("gF{}", phone.accel / G) | _axes("w{}", phone.gyro)
    columns |= {"Latitude": LATITUDE, "Longitude": LONGITUDE, "Speed (m/s)": phone.speed}
    return _save(Path(folder) / "drive.csv", columns, sep=";", decimal=",")


def write_androsensor(phone, folder):
    return _save(
        Path(folder) / "drive.csv",
        {
            **_axes("ACCELEROMETER {} (m/s²)", phone.accel, "XYZ"),
            **_axes("GYROSCOPE {} (°/s)", np.degrees(phone.gyro), "XYZ"),
            "LOCATION Latitude : ": LATITUDE,
            "LOCATION Speed ( mph)": np.where(phone.time < 1, np.nan, phone.speed / 0.44704),
            "Satellites in range": "7 / 19",
            "Time since start in ms ": (phone.time * 1000).round().astype(int),
            "YYYY-MO-DD HH-MI-SS_SSS": _clock(phone, "%Y-%m-%d %H:%M:%S:%f"),
        },
        sep=";",
    )


def write_torque(phone, folder):
    return _save(
        Path(folder) / "drive.csv",
        {
            "GPS Time": "-",
            " Device Time": _clock(phone, "%d-%b-%Y %H:%M:%S.%f"),
            " Latitude": LATITUDE,
            "GPS Speed (Meters/second)": "-",
            " Bearing": phone.heading,
            **_axes(" G({})", phone.accel),
            "Miles Per Gallon(Instant)(mpg)": "∞",
            "Speed (OBD)(km/h)": phone.speed * 3.6,
        },
    )


WRITERS = {
    "Sensor Logger": write_sensor_logger,
    "phyphox": write_phyphox,
    "SensorLog": write_sensorlog,
    "Physics Toolbox": write_physics_toolbox,
    "AndroSensor": write_androsensor,
    "Torque": write_torque,
}


def zipped(path, top=""):
    """A zip beside a file or a folder, with its files under ``top``."""
    archive = path.with_suffix(".zip")
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for file in path.rglob("*") if path.is_dir() else [path]:
            out.write(file, top + str(file.relative_to(path if path.is_dir() else path.parent)))
    return archive
