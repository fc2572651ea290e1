"""Seeded synthetic driving: drivers, cars, styles and what a phone on the windscreen records.

A driver's habits, a car's traits and each trip are drawn from separate streams of one seed, so
a larger fleet or a shorter list of channels leaves the drivers as they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...jit import njit
from ..resample import hold
from ..trip import CHANNEL_UNITS, RATE, STANDARD_GRAVITY, Trip
from .motion import ROADS, Habits, Motion, Road, simulate

STYLES = ("normal", "aggressive", "drowsy")
MAX_MINUTES = 24 * 60

# Standard deviations of each habit's logarithm, between drivers.
_SPREAD = Habits(
    pace=0.04,
    acceleration=0.3,
    braking=0.25,
    cornering=0.2,
    headway=0.18,
    foot_lag=0.45,
    foot_wander=0.28,
    foot_period=0.4,
    steering_period=0.22,
    steering_damping=0.3,
    sway=0.15,
    hand_jitter=0.4,
    lane_change=0.18,
    impatience=0.5,
    lapses=0.5,
)
_DAY_TO_DAY = 0.25  # of that spread, between the trips of one driver
_STYLE_FACTORS: dict[str, dict[str, float]] = {
    "normal": {},
    "aggressive": {
        "pace": 1.2,
        "acceleration": 1.7,
        "braking": 1.6,
        "cornering": 1.4,
        "headway": 0.4,
        "foot_lag": 0.7,
        "foot_wander": 2.8,
        "lane_change": 0.75,
        "impatience": 2.0,
    },
    "drowsy": {
        "pace": 0.94,
        "headway": 1.2,
        "foot_lag": 1.3,
        "foot_wander": 1.7,
        "steering_period": 1.1,
        "sway": 2.2,
        "hand_jitter": 0.8,
        "impatience": 0.6,
        "lapses": 35.0,
    },
}
_STYLE_MIX = (8.0, 1.2, 0.8)  # Dirichlet weights of a fleet driver's styles
_OWN_CAR_SHARE = 0.6
_DRIVER, _CAR, _TRIP, _PLAN = range(4)


class _Car(NamedTuple):
    """A car with its phone and mount."""

    throttle_lag: float  # s
    power: float  # W/kg
    body_lean: float  # rad per g of acceleration
    vibration: np.ndarray  # m/s² at 25 m/s: longitudinal, lateral, vertical
    rattle: float  # s for which a vibration lasts
    offset: np.ndarray  # m/s², on the same axes
    twist: float  # rad between the phone's forward and the car's
    gyroscope_bias: float  # rad/s
    gps_lag: float  # s
    camera_offset: float  # m from the car's middle


def synthetic_trips(drivers: int = 6, minutes: float = 5.0, seed: int = 0) -> list[Trip]:
    """Six trips for each driver, in a car of their own: each style on each road.

    >>> trips = synthetic_trips(drivers=2, minutes=1)
    >>> len(trips), trips[0].name, trips[0].seconds
    (12, 'synthetic-D1-normal-motorway', 60.0)
    """
    _check(minutes, seed, drivers=drivers)
    return [
        _trip(_Plan(driver, number, driver, style, road), minutes, seed, f"{style}-{road}")
        for driver in range(drivers)
        for number, (style, road) in enumerate(product(STYLES, ROADS))
    ]


def synthetic_fleet(
    drivers: int = 200,
    trips: int = 20,
    minutes: float = 10.0,
    seed: int = 0,
    cars: int | None = None,
    channels: Sequence[str] | None = None,
) -> Sequence[Trip]:
    """``trips`` trips for each driver in turn, each generated only when it is asked for.

    There is one car for four drivers, unless ``cars`` says otherwise. A driver makes about 60% of
    their trips in one car, which others use too, and the rest in any car. Each driver has their
    own mix of styles, on average 80% normal. ``channels`` keeps only those channels.

    >>> fleet = synthetic_fleet(drivers=8, trips=3, minutes=1, channels=["speed"])
    >>> len(fleet), fleet[3].driver, list(fleet[3].channels)
    (24, 'D2', ['speed'])
    """
    cars = max(drivers // 4, 1) if cars is None else cars
    _check(minutes, seed, drivers=drivers, trips=trips, cars=cars)
    if unknown := set(channels or ()) - set(CHANNEL_UNITS):
        raise InputError(f"synthetic trips have no channel {', '.join(sorted(unknown))}")
    plans = []
    for driver in range(drivers):
        rng = np.random.default_rng([seed, _PLAN, driver])
        mix = rng.dirichlet(_STYLE_MIX)
        for number in range(trips):
            car = driver % cars if rng.random() < _OWN_CAR_SHARE else int(rng.integers(cars))
            style, road = STYLES[rng.choice(len(STYLES), p=mix)], list(ROADS)[rng.integers(2)]
            plans.append(_Plan(driver, number, car, style, road))
    return _Fleet(plans, minutes, seed, channels)


class _Plan(NamedTuple):
    driver: int
    number: int
    car: int
    style: str
    road: str


@dataclass(frozen=True)
class _Fleet(Sequence[Trip]):
    plans: list[_Plan]
    minutes: float
    seed: int
    channels: Sequence[str] | None

    def __len__(self) -> int:
        return len(self.plans)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Fleet(self.plans[index], self.minutes, self.seed, self.channels)
        plan = self.plans[index]
        return _trip(plan, self.minutes, self.seed, f"trip{plan.number + 1}", self.channels)


def _check(minutes: float, seed: int, **counts: int) -> None:
    if not 0.1 <= minutes <= MAX_MINUTES:
        raise InputError(f"a synthetic trip lasts from 0.1 to {MAX_MINUTES} minutes, not {minutes}")
    if seed < 0:
        raise InputError(f"the seed must not be negative, but is {seed}")
    for name, count in counts.items():
        if count < 1:
            raise InputError(f"the number of {name} must be at least 1, not {count}")


def _trip(
    plan: _Plan, minutes: float, seed: int, suffix: str, wanted: Sequence[str] | None = None
) -> Trip:
    rng = np.random.default_rng([seed, _TRIP, plan.driver, plan.number])
    time = np.arange(round(minutes * 60 * RATE)) / RATE
    car, road = _draw_car(np.random.default_rng([seed, _CAR, plan.car])), ROADS[plan.road]
    habits = _habits(np.random.default_rng([seed, _DRIVER, plan.driver]), plan.style, time, rng)
    motion = simulate(habits, road, car.throttle_lag, car.power, rng)
    channels = _phone_channels(motion, car, time, rng)
    if wanted is None or not set(wanted) <= set(channels):
        channels |= _camera_channels(motion, car, road, rng)
    driver = f"D{plan.driver + 1}"
    return Trip(
        name=f"synthetic-{driver}-{suffix}",
        rate=RATE,
        time=time,
        channels={name: channels[name] for name in wanted or CHANNEL_UNITS},
        label=plan.style,
        driver=driver,
        road=plan.road,
        car=f"car{plan.car + 1}",
        synthetic=True,
        recorded_rate=RATE,
    )


def _draw_car(rng: np.random.Generator) -> _Car:
    return _Car(
        throttle_lag=0.25 * rng.lognormal(0, 0.3),
        power=55 * rng.lognormal(0, 0.25),
        body_lean=0.07 * rng.lognormal(0, 0.25),
        vibration=np.array([0.16, 0.16, 0.33]) * rng.lognormal(0, 0.15) * rng.lognormal(0, 0.1, 3),
        rattle=rng.uniform(0.02, 0.07),
        offset=rng.normal([-0.03, 0, -0.12], 0.05),
        twist=rng.normal(0, 0.04),
        gyroscope_bias=rng.normal(0, 0.001),
        gps_lag=rng.uniform(0.8, 1.6),
        camera_offset=rng.normal(0, 0.08),
    )


def _habits(
    driver: np.random.Generator, style: str, time: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The habits at each sample. A style is stronger in some drivers, and comes and goes."""
    deviation = driver.standard_normal(len(_SPREAD)).clip(-2.5, 2.5)
    deviation += _DAY_TO_DAY * rng.standard_normal(len(_SPREAD))
    usual = np.array(Habits()) * np.exp(deviation * _SPREAD)
    factors = np.log([_STYLE_FACTORS[style].get(name, 1.0) for name in Habits._fields])
    each_second = int(time[-1]) + 1
    strength = driver.uniform(0.8, 1.2) + 0.25 * _wander(each_second, 40, rng)
    return (usual * np.exp(strength.clip(0, 1.3)[:, None] * factors))[time.astype(int)]


def _phone_channels(
    motion: Motion, car: _Car, time: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    count = len(time)
    roughness = motion.speed / 25 * np.exp(rng.normal(0, 0.1) + 0.2 * _wander(count, 200, rng))
    forward, left, up = (
        offset + rng.normal(0, 0.02) + size * roughness * _wander(count, car.rattle * RATE, rng)
        for offset, size in zip(car.offset, car.vibration, strict=True)
    )
    twist = car.twist + rng.normal(0, 0.02)
    forward += np.cos(twist) * motion.longitudinal + np.sin(twist) * motion.lateral
    left += np.cos(twist) * motion.lateral - np.sin(twist) * motion.longitudinal
    yaw_rate = motion.lateral / motion.speed + car.gyroscope_bias + rng.normal(0, 0.004, count)
    yaw = rng.uniform(-np.pi, np.pi) + np.cumsum(yaw_rate) / RATE
    lean = car.body_lean / STANDARD_GRAVITY

    fixes = np.arange(rng.uniform(-1, 0), time[-1], 1.0)
    fixes = fixes[(rng.random(len(fixes)) > 0.01) | (fixes <= 0)]
    measured = np.interp(fixes - car.gps_lag, time, motion.speed) + rng.normal(0, 0.12, len(fixes))
    return {
        "longitudinal": forward,
        "lateral": left,
        "vertical": up,
        "yaw_rate": yaw_rate,
        "speed": hold(fixes, measured, time, np.inf),
        # The phone lies on its side, as in UAH-DriveSet.
        "roll": -np.pi / 2 + lean * motion.lateral + 0.03 * _wander(count, 400, rng),
        "pitch": lean * motion.longitudinal + 0.035 * _wander(count, 400, rng),
        "yaw": (yaw + np.pi) % (2 * np.pi) - np.pi,
    }


def _camera_channels(
    motion: Motion, car: _Car, road: Road, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    count = len(motion.speed)
    distance = motion.distance_ahead * (1 + 0.05 * _wander(count, 5, rng))
    distance[_wander(count, 15, rng) > 1.5] = np.nan
    others = road.other_vehicles + (0.2 + 0.7 * road.other_vehicles) * _wander(count, 80, rng)
    tracking = _wander(count, 12, rng) < rng.uniform(1.0, 2.0)
    doubt = np.where(tracking, 1.0, 2.5)
    lane = {
        "lane_offset": motion.lane_offset + car.camera_offset,
        "lane_angle": motion.lane_angle + car.twist / 2,
        "lane_width": road.lane_width + 0.15 * _wander(count, 300, rng),
    }
    lost = _wander(count, 30, rng) > 2.3
    for values, error in zip(lane.values(), (0.06, 0.025, 0.08), strict=True):
        values += error * doubt * _wander(count, 5, rng)
        values[lost] = np.nan
    return lane | {
        "distance_ahead": distance,
        "time_to_impact": distance / motion.speed,
        "vehicles": np.isfinite(distance) + others.round().clip(0),
        "lane_tracking": (tracking & ~lost).astype(float),
        "speed_limit": motion.speed_limit.copy(),
    }


def _wander(count: int, memory: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance whose correlation falls to 1/e over ``memory`` samples."""
    return _correlate(rng.standard_normal(count), np.exp(-1 / memory))


@njit(cache=True, nogil=True)
def _correlate(noise: np.ndarray, kept: float) -> np.ndarray:
    fresh = np.sqrt(1 - kept**2)
    for index in range(1, len(noise)):
        noise[index] = kept * noise[index - 1] + fresh * noise[index]
    return noise
