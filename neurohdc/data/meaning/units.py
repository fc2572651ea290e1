"""Units as headers spell them, and guesses for the columns that have none."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from ..resample import quantile
from ..trip import STANDARD_GRAVITY

# By SI unit, the spellings of each factor. U+FFFD stands for ² or ° in a header that is not UTF-8.
_SPELLINGS = {
    "s": {
        "s sec secs second seconds": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us μs micros microseconds": 1e-6,
        "ns nanos nanoseconds": 1e-9,
        "min minutes": 60.0,
        "h hours": 3600.0,
    },
    "m/s²": {
        "m/s2 m/s/s ms-2 ms2 mps2 m/s\ufffd": 1.0,
        "g": STANDARD_GRAVITY,
        "mg": STANDARD_GRAVITY / 1000,
        "ft/s2": 0.3048,
    },
    "rad/s": {
        "rad/s radians/s rad/sec rads radps": 1.0,
        "deg/s degrees/s deg/sec dps \ufffd/s": np.pi / 180,
    },
    "m/s": {
        "m/s mps meters/second metres/second": 1.0,
        "km/h kmh kph kmph km/hr": 1 / 3.6,
        "mph mi/h": 0.44704,
        "kn kt kts knots": 1852 / 3600,
        "ft/s": 0.3048,
    },
    "rad": {"rad radians": 1.0, "deg degree degrees \ufffd": np.pi / 180},
    "m": {"m metres meters": 1.0, "cm": 0.01, "ft": 0.3048},
}
_FACTORS = {
    si: {name: factor for names, factor in factors.items() for name in names.split()}
    for si, factors in _SPELLINGS.items()
}
AS_IS = "as is"
"""As a header's unit: the column is a channel of that name, whatever else the name suggests."""
_BRACKETED = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]*)[)\]]")
_NOT_UNITS = ("x", "y", "z", "calibrated", "obd", "gps")  # in brackets, but part of the name
_SUFFIXED = re.compile(r"(.*[^\s_])[\s_]+([^\s_]+)")


@lru_cache(4096)
def factor(unit: str, si: str) -> float | None:
    """What turns ``unit`` into ``si``, or None if nothing does. "-g" also reverses the sign."""
    name = re.sub(r"[\s^]", "", unicodedata.normalize("NFKC", unit).lower().replace("°", "deg"))
    size = _FACTORS.get(si, {}).get(name.removeprefix("-"))
    return -size if size and name.startswith("-") else size


def is_unit(text: str) -> bool:
    return any(factor(text, si) for si in _FACTORS)


def known_units(si: str) -> str:
    return ", ".join(names.split()[0] for names in _SPELLINGS.get(si, {})) or "none"


@lru_cache(4096)
def split_header(header: str) -> tuple[str, str | None]:
    """A header's name, reduced to lower-case letters and digits, and its unit.

    >>> split_header("LOCATION Speed ( Kmh)"), split_header("time_ms"), split_header("gFx")
    (('locationspeed', 'Kmh'), ('time', 'ms'), ('gfx', None))
    """
    header = header.replace("（", "(").replace("）", ")")
    match = _BRACKETED.fullmatch(header)
    if match and match[2].lower() in _NOT_UNITS:
        match = None
    if not match and (suffixed := _SUFFIXED.fullmatch(header)) and is_unit(suffixed[2]):
        match = suffixed
    return (squash(match[1]), match[2].strip() or None) if match else (squash(header), None)


def words(header: str) -> list[str]:
    """In lower case.

    >>> words("GPSTime_2 (s)"), words("altimeter")
    (['gps', 'time', '2', 's'], ['altimeter'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)", " ", header)
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(4096)
def squash(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def guess_unit(si: str, values: np.ndarray, step: float) -> str:
    """The likeliest unit of a car's signal, from its size. Rows are ``step`` seconds apart."""
    per_second = max(round(1 / step), 1)
    size = np.linalg.norm(values, axis=1) if values.ndim == 2 else np.abs(values)
    if si == "m/s²" and values.ndim == 2 and quantile(size, 0.5) < 1.3 and holds_gravity(values):
        return "g"
    if si == "rad/s" and quantile(size, 0.95) > 2:
        return "deg/s"
    if si == "m/s":
        change = np.abs(size[per_second:] - size[:-per_second]) / (per_second * step)
        return "km/h" if quantile(size, 0.99) > 60 or quantile(change, 0.98) > 4.5 else si
    if si == "rad" and quantile(size, 1) > 2 * np.pi + 0.01:
        return "deg"
    return si


def holds_gravity(vectors: np.ndarray) -> bool:
    """In any unit: gravity keeps its size, and motion alone does not."""
    size = np.linalg.norm(vectors, axis=1)
    size = size[size > 0]
    return quantile(size, 0.25) > max(0.7 * quantile(size, 0.75), 0.6)
