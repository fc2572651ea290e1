"""The apps whose exports are recognised, described as data.

Patterns are matched against headers without their unit, reduced to lower-case letters and digits
(`units.split_header`), both alone and after the name of their file: "gyroscope" + "x".
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    """Where a quantity is found. A vector's pattern has {} in place of its axis.

    Of several ``patterns``, the first that has values is used. ``unit`` holds unless the header
    names one; None has it guessed.
    """

    patterns: tuple[str, ...]
    unit: str | None = None


@dataclass(frozen=True)
class App:
    """``signature`` is searched for in the sorted names of one file's columns, joined by spaces.

    ``sign`` is +1 if an accelerometer at rest points up, -1 if down, and None if that depends on
    the phone.
    """

    name: str
    signature: str
    readings: Mapping[str, Reading] = field(default_factory=dict)
    sign: int | None = 1
    negative_is_invalid: bool = False  # of a speed or a heading


def _reading(patterns: str, unit: str | None = None) -> Reading:
    return Reading(tuple(patterns.split()), unit)


SENSOR_LOGGER = App(
    "Sensor Logger",
    r"\bsecondselapsed\b.*\b(x y z|speed)\b|\baccelerometerx\b.*\bsecondselapsed\b",
    {
        "time": _reading("secondselapsed", "s"),
        "accel": _reading("totalacceleration{}", "m/s²"),
        "linear": _reading("accelerometer{}", "m/s²"),
        "gravity": _reading("gravity{}", "m/s²"),
        "gyro": _reading("gyroscope{} gyroscopeuncalibrated{}", "rad/s"),
        "speed": _reading("location(gps)?speed", "m/s"),
        "heading": _reading("location(gps)?bearing", "deg"),
    },
    sign=None,  # Metadata.csv tells
    negative_is_invalid=True,
)
PHYPHOX = App(
    "phyphox",
    r"^absolute(acceleration)? (linear)?(acceleration|gyroscope)x\b|"
    r"\bdirection\b.*\bhorizontalaccuracy\b.*\bvelocity\b|"
    r"\bdirection (distance )?horizontalaccuracy latitude\b.*\bspeed time verticalaccuracy\b",
    {
        "time": _reading("time t", "s"),
        "accel": _reading("acceleration{} (accelerometer|accelerationwithg)(acc)?{}", "m/s²"),
        "linear": _reading("linearaccelera(tion|tor|tionsensor){} linearaccelerometer{}", "m/s²"),
        "gravity": _reading("gravity{}", "m/s²"),
        "gyro": _reading("gyroscope{} rotationrate{}", "rad/s"),
        "speed": _reading("velocity speed", "m/s"),
        "heading": _reading("direction", "deg"),
    },
)
SENSORLOG = App(
    "SensorLog",
    r"\b(loggingtime|accelerometeraccelerationx|motionuseraccelerationx)\b",
    {
        "time": _reading("loggingtime (accelerometer|motion)timestampsincereboot"),
        "accel": _reading("accelerometeracceleration{}", "g"),
        "linear": _reading("motionuseracceleration{}", "g"),
        "gravity": _reading("motiongravity{}", "g"),
        "gyro": _reading("motionrotationrate{} gyrorotation{}", "rad/s"),
        "speed": _reading("locationspeed", "m/s"),
        "heading": _reading("locationcourse", "deg"),
    },
    sign=-1,
)
PHYSICS_TOOLBOX = App(
    "Physics Toolbox",
    r"\bgfx\b|\bat(otal)? ax ay az\b",
    {
        "time": _reading("time", "s"),
        "accel": _reading("gf{}", "g"),
        "linear": _reading("a{}", "m/s²"),
        "gyro": _reading("w{}", "rad/s"),
        "speed": _reading("speed", "m/s"),
        "heading": _reading("direction", "deg"),
    },
    sign=None,
)
ANDROSENSOR = App(
    "AndroSensor",
    r"\b(timesincestartin|yyyymoddhhmisssss)\b",
    {
        "time": _reading("timesincestartin yyyymoddhhmisssss", "ms"),
        "accel": _reading("accelerometer{}", "m/s²"),
        "linear": _reading("linearacceleration{}", "m/s²"),
        "gravity": _reading("gravity{}", "m/s²"),
        "gyro": _reading("gyroscope{}", "rad/s"),
        "speed": _reading("locationspeed", "km/h"),
        "heading": _reading("locationorientation", "deg"),
    },
)
TORQUE = App(
    "Torque",
    r"\bdevicetime\b.*\b(gpstime|gcalibrated|speedobd|speedgps|gpsspeed)\b",
    {
        "time": _reading("devicetime gpstime"),
        "accel": _reading("g{}", "m/s²"),  # G(x) is not in g
        "speed": _reading("speedobd speedgps gpsspeed"),
        "heading": _reading("bearing gpsbearing", "deg"),
    },
)
APPS = (SENSOR_LOGGER, PHYPHOX, SENSORLOG, PHYSICS_TOOLBOX, ANDROSENSOR, TORQUE)

_ACCELERATION = "(a|acc|accel|acceleration|accelerometer)"
_ROTATION = "(gyr|gyro|gyroscope|rotationrate|angularvelocity)"
PLAIN = App(
    "table",
    "",
    {
        "time": _reading(
            "(time|timestamp|t)(stamp|utc|unix)? datetime(utc)? (unix|epoch|utc)(time|timestamp)? "
            "(elapsed)?(time|seconds|secs?)(elapsed)? elapsed timesincestart (ms|millis) date"
        ),
        "accel": _reading(f"(total|raw)?{_ACCELERATION}{{}} {{}}{_ACCELERATION}"),
        "linear": _reading(f"(lin|linear|user){_ACCELERATION}{{}}"),
        "gravity": _reading("grav(ity)?{}"),
        "gyro": _reading(f"({_ROTATION}|g|w){{}} {{}}{_ROTATION}"),
        "speed": _reading("speed (vehicle|obd|gps|location)speed speed(obd|gps) velocity"),
        "heading": _reading("(gps|location)?(heading|bearing|course)"),
    },
    sign=None,
)
"""Any other table. Each name in `CHANNEL_UNITS` is recognised too."""
